"""How well a model fits, in labelled figures."""

import math
from typing import NamedTuple

from regpoly.analysis.anova import lack_of_fit, why_untested
from regpoly.fitted.adequacy import Adequacy, spelled_freedom
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.info import Certificate
from regpoly.fitted.wording import error_name, fitted_target, is_centred


class Figure(NamedTuple):
    label: str
    value: str
    remark: str = ""
    """What follows the value on its line."""
    meaning: str = ""
    """For a page with room to explain. Without one, the page gives it among its checks."""


def figures(model: Fitted) -> list[Figure]:
    info, adequacy = model.info, model.info.adequacy
    explained = f"({_explained(model)})"
    found = [
        Figure("Training RMSE", f"{info.train_rmse:#.5g}", explained, "the error on fitted rows"),
        *_held_out(model),
        _deviation(model),
    ]
    if info.chi_squared:
        found.append(Figure("Chi-squared", str(info.chi_squared)))
    if adequacy:
        worst = f"{adequacy.max_error:#.5g}", f"at {adequacy.max_error_row}"
        found.append(Figure("Largest error", *worst, "of the fitted rows"))
        if test := _lack_of_fit(model, adequacy):
            found.append(Figure("Lack of fit", test))
    return [*found, Figure("Solver", _verdict(info.certificate))]


def share(r_squared: float) -> str:
    """With enough places that a near-perfect fit does not print as a perfect one."""
    if r_squared < -100:
        return f"{r_squared:.3g}"
    decimals = max(4, 1 - math.floor(math.log10(max(1 - r_squared, 1e-14))))
    return f"{r_squared:.{decimals}f}" if r_squared < 1 - 1e-14 else "1"


def _held_out(model: Fitted) -> list[Figure]:
    """Where rows depend on each other, it says what it is for, and gives the other too."""
    info = model.info
    if info.cv_rmse is None:
        return []
    value, meaning = f"{info.cv_rmse:#.5g}", "the error on rows held out of the fit"
    if info.loss != "squared":
        return [Figure(f"Cross-validated {error_name(model)}", value, "", meaning)]
    remark = ""
    if info.new_rmse is not None and model.effects is None:
        unit = "group" if info.reading.groups else "setting of the inputs"
        remark = f"for a new {unit}"
    elif info.new_rmse is not None and info.known_rmse is not None:
        cases = {"a known subject": info.known_rmse, "a new subject": info.new_rmse}
        first, second = sorted(cases, key=lambda case: cases[case] != info.cv_rmse)
        remark = f"for {first}; {cases[second]:#.5g} for {second}"
    return [Figure("Cross-validated RMSE", value, remark, meaning)]


def _explained(model: Fitted) -> str:
    info = model.info
    name = "R^2" if is_centred(model) else "uncentred R^2"
    how = "weighted; " * bool(info.reading.weights or info.uncertainties)
    how += "discounted rows in full; " * bool(info.huber)
    parts = [f"{how}{name} {share(info.r_squared)}"]
    if info.adjusted_r_squared is not None:
        parts.append(f"adjusted {share(info.adjusted_r_squared)}")
    if info.adequacy and info.predicted_r_squared is not None:
        about = "about " * info.adequacy.sampled
        parts.append(f"predicted {about}{share(info.predicted_r_squared)}")
    return ", ".join(parts)


def _deviation(model: Fitted) -> Figure:
    info, uncertainty, label = model.info, model.uncertainty, "Residual deviation"
    if uncertainty.sigma is None:
        return Figure(label, "unknown", "as no degree of freedom is left", "the scatter of one row")
    count = spelled_freedom(uncertainty.freedom)
    remarks = {
        f"on {count} degree{'s' * (count != '1')} of freedom": uncertainty.spread is not None,
        f"in {fitted_target(model)}": not model.target_transform.is_identity,
        "at weight 1": info.reading.weights,
        "times the stated uncertainties": info.uncertainties,
        "times what the link and the noise give": model.link.name != "identity",
        "where the noise is typical": model.noise and model.link.name == "identity",
    }
    remark = ", ".join(filter(remarks.get, remarks))
    return Figure(label, f"{uncertainty.sigma:#.5g}", remark, "the scatter of one row")


def _lack_of_fit(model: Fitted, adequacy: Adequacy) -> str | None:
    """Nothing where no row repeats, as in most tables."""
    if adequacy.repeats is None and not adequacy.too_many_settings:
        return None
    if (test := lack_of_fit(model)) is None:
        return f"not tested: {why_untested(model)}"
    return f"{'significant' if test.p_value < 0.05 else 'not significant'}: {test}"


def _verdict(certificate: Certificate) -> str:
    """It vouches for the arithmetic. Whether the terms are the right ones, the others say."""
    gap = f"(gap {certificate.gap:.0e})" if certificate.gap else "(gap 0)"
    if certificate.optimal:
        return f"certified optimal for these terms {gap}"
    if certificate.violation:
        return f"NOT certified: a constraint is broken by {certificate.violation:.3g} {gap}"
    return f"NOT certified: it may be short of the optimum {gap}"
