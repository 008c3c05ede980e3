"""Whether rows lie far from all the training rows, though each input may be in its range."""

import numpy as np

from regpoly.axes import variables_of
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.footprint import Footprint
from regpoly.fitted.outline import spread_over
from regpoly.predict.points import Points
from regpoly.predict.precision import ruled_noise
from regpoly.support.compiled import Floats
from regpoly.support.errors import ExtrapolationWarning, RegpolyError, counted, warn

CHECKED_ROWS = 10_000
"""Of each batch. Checking more would take longer than predicting."""
# The corners of a Box–Behnken design have twice the leverage of its rows, and are commonly used.
_FAR_LEVERAGE = 3


def footprint_of(model: Fitted) -> Footprint | None:
    footprint = model.info.footprint
    if footprint is not None and len(footprint.degrees) != model.polynomial.terms.variables:
        raise RegpolyError(
            "the model is damaged: the footprint of its rows does not match its inputs. "
            "Restore it from a copy, or fit it again."
        )
    return footprint


class FarRows:
    """Is shown the rows of one call, and counts those that are far."""

    def __init__(self, model: Fitted) -> None:
        footprint = footprint_of(model)
        self._outline = footprint.outline if footprint else None
        self._training_rows = model.info.rows
        self._seen = self._checked = self._far = 0
        self._first: int | None = None

    def __call__(self, x: Floats, skip: np.ndarray) -> None:
        """`skip` marks the rows that are incomplete, or are warned of as out of range."""
        if self._outline is None or not self._outline.excludes_any:
            return
        which = spread_over(len(x), CHECKED_ROWS)
        far = self._outline.excludes(x[which]) & ~skip[which]
        if self._first is None and far.any():
            self._first = self._seen + int(np.arange(len(x))[which][far.argmax()])
        self._seen += len(x)
        self._checked += len(far)
        self._far += int(far.sum())

    def warn(self) -> None:
        if not self._far or self._outline is None:
            return
        # An outline drawn from a sample leaves out a few of the training rows themselves.
        is_sampled = self._outline.rows < self._training_rows
        if is_sampled and self._far <= 5 * self._checked / self._outline.rows:
            return
        among = f"{self._seen:,}"
        if self._checked < self._seen:
            among = f"the {self._checked:,} that were checked, among {among},"
        lie, first = ("lies", "it is") if self._far == 1 else ("lie", "the first is")
        warn(
            f"{counted(self._far, 'row')} of {among} {lie} far from the training rows, though "
            f"each input is in range; {first} row {self._first:,} (counting from 0). The model "
            "has seen no such combination of inputs, and a polynomial can be far off there.",
            ExtrapolationWarning,
        )


def is_far(model: Fitted, x: Floats) -> bool:
    """For one row of variables: it is outside the outline, or far less certain than any row."""
    footprint, spread = footprint_of(model), model.uncertainty.spread
    if footprint and footprint.outline and footprint.outline.excludes(x[None])[0]:
        return True
    if spread is None:
        return False
    usual = footprint.leverage * (len(spread.mean) + 1) if footprint else _most_leverage(model, x)
    return bool(spread.leverage(x[None])[0] > _FAR_LEVERAGE * usual)


def _most_leverage(model: Fitted, x: Floats) -> float:
    """Without a footprint: a row is never less certain than a measurement of its own."""
    variables, uncertainty = variables_of(model.columns), model.uncertainty
    most = float(model.info.rows)
    if ruled := ruled_noise(model):
        raw = [
            variable.transform.inverse(value) for variable, value in zip(variables, x, strict=True)
        ]
        most = max(most, uncertainty.weight * float(ruled(np.array([raw]))[0]))
    if len(model.columns) == 1 and uncertainty.spread is not None:
        # With one input, the ends of a range and every level are rows, whatever their weight.
        ends = np.array(variables[0].scale.ends)[:, None]
        ends = Points.at(model.columns, ends).x if variables[0].level is None else x[None]
        most = max(most, float(uncertainty.spread.leverage(ends).max()))
    return most
