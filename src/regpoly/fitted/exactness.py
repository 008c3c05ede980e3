"""Why a model's standard errors and intervals are not exact."""

from regpoly.fitted.fitted import Fitted


def why_inexact(model: Fitted) -> str | None:
    """A clause that can follow "because". None for least squares on terms fixed beforehand."""
    if model.uncertainty.exact:
        return None
    info = model.info
    is_penalised = bool(info.alpha) and not info.refit
    was_searched = info.search is not None and len(info.search.candidates) > 1
    reasons = {
        "is penalised": is_penalised,
        "was chosen on these data": was_searched or info.refit or info.term_source == "adaptive",
        "has a link": model.link.name != "identity",
        f"minimises the {info.loss} loss": info.loss != "squared",
        "is constrained": bool(info.constraints),
        "is not certified to be at the optimum": not info.certificate.optimal,
    }
    # What is left is a choice of terms or of a transform, which leaves no trace of its own.
    *others, last = [why for why, holds in reasons.items() if holds] or ["was chosen on these data"]
    return f"the model {', '.join(others)}{' and ' * bool(others)}{last}"


def has_tests(model: Fitted) -> bool:
    """Whether p-values mean anything: they do without a penalty, if at most a degree was chosen."""
    info = model.info
    return model.uncertainty.exact or info.chosen_least_squares or info.maximum_likelihood
