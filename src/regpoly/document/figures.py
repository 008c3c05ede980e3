"""How well a model fits, in labelled figures."""

from typing import NamedTuple

from regpoly.analysis.anova import lack_of_fit, why_untested
from regpoly.analysis.sensitivity import Effects, sensitivity
from regpoly.document.spelling import share
from regpoly.fitted.adequacy import spelled_freedom
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.wording import error_name, fitted_target, is_centred
from regpoly.support.errors import RegpolyError


class Figure(NamedTuple):
    label: str
    value: str
    remark: str = ""
    """What follows the value on its line."""
    meaning: str = ""
    """For a page with room to explain. Without one, the page gives it among its checks."""


def figures(model: Fitted, on_page: bool = False) -> list[Figure]:
    """A page has named the source already, and is not confined to ASCII."""
    info, adequacy = model.info, model.info.adequacy
    explained = f"({_explained(model, 'R²' if on_page else 'R^2')})"
    found = [
        Figure("Training RMSE", f"{info.train_rmse:#.5g}", explained, "the error on fitted rows"),
        *_held_out(model),
        _deviation(model),
    ]
    if info.chi_squared:
        found.append(Figure("Chi-squared", str(info.chi_squared)))
    if adequacy:
        where = f"at {place(model, adequacy.max_error_row) if on_page else adequacy.max_error_row}"
        largest = f"{adequacy.max_error:#.5g}"
        found.append(Figure("Largest error", largest, where, "of the fitted rows"))
        if adequacy.repeats is not None or adequacy.too_many_settings:
            found.append(Figure("Lack of fit", lack_of_fit_finding(model)))
    return [*found, Figure("Solver", solver_finding(model))]


def place(model: Fitted, row: str) -> str:
    """Where a row is, without the name of its source."""
    return row.removesuffix(f" of {model.info.reading.source}")


def effects(model: Fitted) -> Effects | None:
    """Each input's share of the variance, if there are several to compare."""
    if len(model.columns) < 2:
        return None
    try:
        found = sensitivity(model, None)
    except RegpolyError:  # Such as the shares of a mixture, which cannot vary one at a time.
        return None
    return found if len(found) > 1 and any(row.total for row in found) else None


def _held_out(model: Fitted) -> list[Figure]:
    """Where rows depend on each other, it says what it is for, and gives the other too."""
    info = model.info
    if info.cv_rmse is None:
        return []
    value, meaning = f"{info.cv_rmse:#.5g}", "the error on rows held out of the fit"
    remark = ""
    if info.new_rmse is not None and model.effects is None:
        unit = "group" if info.reading.groups else "setting of the inputs"
        remark = f"for a new {unit}"
    elif info.new_rmse is not None and info.known_rmse is not None:
        cases = {"a known subject": info.known_rmse, "a new subject": info.new_rmse}
        remarks = (
            f"for {case}" if error == info.cv_rmse else f"{error:#.5g} for {case}"
            for case, error in sorted(cases.items(), key=lambda pair: pair[1] != info.cv_rmse)
        )
        remark = "for a next row; " * (info.cv_rmse not in cases.values()) + "; ".join(remarks)
    return [Figure(f"Cross-validated {error_name(info.loss)}", value, remark, meaning)]


def _explained(model: Fitted, symbol: str) -> str:
    info = model.info
    name = symbol if is_centred(model) else f"uncentred {symbol}"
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


def lack_of_fit_finding(model: Fitted) -> str:
    if (test := lack_of_fit(model)) is None:
        return f"not tested: {why_untested(model)}"
    return f"{'significant' if test.p_value < 0.05 else 'not significant'}: {test}"


def solver_finding(model: Fitted) -> str:
    """It vouches for the arithmetic. Whether the terms are the right ones, the others say."""
    certificate = model.info.certificate
    gap = f"(gap {certificate.gap:.0e})" if certificate.gap else "(gap 0)"
    if certificate.optimal:
        return f"certified optimal for these terms {gap}"
    if certificate.violation:
        return f"NOT certified: a constraint is broken by {certificate.violation:.3g} {gap}"
    return f"NOT certified: it may be short of the optimum {gap}"
