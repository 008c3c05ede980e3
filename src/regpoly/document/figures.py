"""How well a model fits, in labelled figures."""

import math

from regpoly.analysis.anova import lack_of_fit, why_untested
from regpoly.fitted.adequacy import Adequacy, spelled_freedom
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.info import Certificate
from regpoly.fitted.wording import error_name, fitted_target, is_centred


def figures(model: Fitted) -> list[tuple[str, str]]:
    info, adequacy = model.info, model.info.adequacy
    is_rmse = info.loss == "squared"
    rows = {
        "Training RMSE": f"{info.train_rmse:#.5g}  ({_explained(model)})",
        "Cross-validated RMSE" if is_rmse else "Cross-validated": _held_out(model),
        "Residual deviation": _deviation(model),
        "Chi-squared": info.chi_squared and str(info.chi_squared),
        "Largest error": adequacy and f"{adequacy.max_error:#.5g}  at {adequacy.max_error_row}",
        "Lack of fit": adequacy and _lack_of_fit(model, adequacy),
        "Solver": _verdict(info.certificate),
    }
    return [(label, value) for label, value in rows.items() if value]


def share(r_squared: float) -> str:
    """With enough places that a near-perfect fit does not print as a perfect one."""
    if r_squared < -100:
        return f"{r_squared:.3g}"
    decimals = max(4, 1 - math.floor(math.log10(max(1 - r_squared, 1e-14))))
    return f"{r_squared:.{decimals}f}" if r_squared < 1 - 1e-14 else "1"


def _held_out(model: Fitted) -> str | None:
    info = model.info
    if info.cv_rmse is None:
        return None
    return f"{info.cv_rmse:#.5g}" + f"  ({error_name(model)})" * (info.loss != "squared")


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


def _deviation(model: Fitted) -> str | None:
    info, uncertainty, transform = model.info, model.uncertainty, model.target_transform
    if uncertainty.is_known:
        return None
    if uncertainty.sigma is None:
        return "unknown: no degree of freedom is left"
    count = spelled_freedom(uncertainty.freedom)
    parts = [f"{uncertainty.sigma:#.5g}"]
    if uncertainty.spread is not None:
        parts[0] += f"  on {count} degree{'' if count == '1' else 's'} of freedom"
    if not transform.is_identity:
        parts.append(f"in {fitted_target(model)}")
    if info.reading.weights:
        parts.append("at weight 1")
    return ", ".join(parts)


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
