"""The models that a picture is of, however they were handed over."""

from collections.abc import Mapping
from typing import Any

from regpoly.fitted.wording import label
from regpoly.model.model import Model
from regpoly.model.models import Models
from regpoly.plots.text import shortened
from regpoly.support.errors import RegpolyError, listed


def model_of(subject: Any) -> Model:
    model = getattr(subject, "model_", subject)
    if isinstance(model, Model):
        return model
    kind = type(subject).__name__
    if isinstance(model, Models):
        raise RegpolyError("this picture is of one model. Pick one of the Models by its key.")
    if kind.startswith(("PolynomialRegressor", "AdaptiveRegressor")):
        raise RegpolyError(f"this {kind} is not fitted yet. Call its fit first.")
    raise RegpolyError(f"give a regpoly Model or a fitted regpoly estimator, not a {kind}.")


def labelled_models(subjects: Any) -> list[tuple[str, Model]]:
    """From one model, a list of them, or a mapping from labels to them."""
    if isinstance(subjects, Models) and len(subjects.targets) > 1:
        raise RegpolyError("models of different targets cannot share an axis. Draw them apart.")
    if isinstance(subjects, Mapping):
        found = [(shortened(str(name)), model_of(model)) for name, model in subjects.items()]
    else:
        several = subjects if isinstance(subjects, list | tuple) else [subjects]
        found = [(label(model), model) for model in map(model_of, several)]
    if not found:
        raise RegpolyError("there is nothing to draw. Give at least one model.")
    return found


def check_comparable(first: Model, other: Model) -> None:
    def outline(model: Model) -> list[object]:
        return [(c.name, type(c), getattr(c, "levels", ())) for c in model.columns]

    if outline(first) != outline(other):
        raise RegpolyError(
            "models that are drawn together need the same inputs and levels, but one has "
            f"{listed(first.features)} and another {listed(other.features)}. Draw them apart."
        )
