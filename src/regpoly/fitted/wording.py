"""How a fit is named, alike in the summary, the pictures and the report."""

from regpoly.fitted.fitted import Fitted
from regpoly.fitted.placement import plateau_of
from regpoly.solvers.fit import Discounted

PENALTY_NAMES = {"ridge": "ridge", "lasso": "lasso", "elasticnet": "elastic net"}
_LOSS_NAMES = {"huber": "the Huber loss", "max": "the least largest error"}
_SOLVER_NAMES = {"gd": "by gradient descent", "sgd": "by stochastic gradient descent"}


def fitted_target(model: Fitted) -> str:
    """The target after its transform, as it stands alone."""
    transform, text = model.target_transform, model.scale.written(model.target)
    return text if transform.is_identity or transform.power in (0, 0.5) else text[1:-1]


def is_centred(model: Fitted) -> bool:
    """Whether R² is about the target's mean. Through the origin it is about zero."""
    info = model.info
    return info.fit_intercept or bool(info.mixture) or not model.target_transform.is_identity


def stated_uncertainties(model: Fitted) -> str:
    known = model.info.uncertainties.items()
    return ", ".join(f"u({name}) = {u.column or format(u.typical, 'g')}" for name, u in known)


def penalty_name(penalty: str, alpha: float, loss: str) -> str:
    if not alpha:
        return "least squares" if loss == "squared" else "no penalty"
    return f"{PENALTY_NAMES[penalty]}, alpha {alpha:.3g}"


def threshold_of(huber: Discounted, is_reweighted: bool) -> str:
    """Where rows differ in their noise, it is no one number in the target's units."""
    return "1.345 deviations of their noise" if is_reweighted else f"{huber.threshold:.3g}"


def error_name(loss: str) -> str:
    """What a search's candidates were scored by."""
    return {"max": "largest error", "huber": "Huber error"}.get(loss, "RMSE")


def terms_name(model: Fitted) -> str:
    if plateau := plateau_of(model.columns):
        return f"{'an' if plateau.name[0] == 'e' else 'a'} {plateau.name} curve"
    source = model.info.term_source
    return f"degree {model.info.degree}" if source == "complete" else f"{source} terms"


def method(model: Fitted) -> str:
    """The terms and how they were fitted, in a phrase."""
    info = model.info
    if info.term_source == "adaptive":
        parts = [f"adaptive terms up to degree {info.degree}, each with its own penalty"]
    else:
        parts = ["the " * (info.term_source == "listed") + terms_name(model)]
        if info.alpha or info.loss == "squared":
            parts.append(penalty_name(info.penalty, info.alpha, info.loss))
        if info.alpha and info.refit:
            parts.append("refitted without the penalty")
    if info.uncertainties.keys() - {model.target}:
        parts.append("by generalised distance regression")
    others = _LOSS_NAMES.get(info.loss), _SOLVER_NAMES.get(info.solver)
    return ", ".join([*parts, *filter(None, others)])


def label(model: Fitted) -> str:
    """As `method`, short enough for a legend."""
    info = model.info
    parts = [terms_name(model)]
    if info.alpha and info.term_source != "adaptive":
        parts.append(penalty_name(info.penalty, info.alpha, info.loss))
    if info.loss in _LOSS_NAMES:
        parts.append(_LOSS_NAMES[info.loss].removeprefix("the "))
    return ", ".join(parts + ["constrained"] * bool(info.constraints))
