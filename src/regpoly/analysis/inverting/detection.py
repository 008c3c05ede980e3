"""The smallest amounts that a calibration can tell from none, by ISO 11843-2 and DIN 32645."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regpoly.analysis.inverting.curve import Curve
from regpoly.axes import Number
from regpoly.fitted.exactness import why_inexact
from regpoly.fitted.fitted import Fitted
from regpoly.predict.precision import even_noise, noise_of, ruled_noise, stated_noise
from regpoly.support.checks import is_number, is_whole, require
from regpoly.support.compiled import Floats
from regpoly.support.errors import ExtrapolationWarning, RegpolyError, warn
from regpoly.support.names import printable


@dataclass(frozen=True)
class DetectionLimits:
    """In the input's units. A limit is infinite if no amount reaches it."""

    feature: str
    decision: float
    """A blank reads as more than this with the probability `alpha`."""
    detection: float
    """This amount reads as less than `decision` with the probability `beta`."""
    quantification: float
    """From here on, an amount's interval is within one part in `k` of it."""
    signal: float
    """The reading at the decision limit, in the target's units."""
    alpha: float
    beta: float
    k: float
    replicates: int
    notes: tuple[str, ...]

    def __str__(self) -> str:
        name = self.feature
        lines = [
            f"Decision limit        {name} = {self.decision:.5g}  "
            f"(alpha {self.alpha:g}; a reading of {self.signal:.6g})",
            f"Detection limit       {name} = {self.detection:.5g}  (beta {self.beta:g})",
            f"Quantification limit  {name} = {self.quantification:.5g}  (within 1 in {self.k:g})",
        ]
        return "\n".join(map(printable, [*lines, *self.notes]))


def detection_limits(
    model: Fitted, alpha: float, beta: float | None, k: float,
    replicates: int, weight: float | None,
) -> DetectionLimits:  # fmt: skip
    beta = alpha if beta is None else beta
    require(is_number(alpha, 1e-12) and alpha < 0.5, "alpha", "between 0 and 0.5", alpha)
    require(is_number(beta, 1e-12, 0.5), "beta", "over 0, and at most 0.5", beta)
    require(is_number(k, 1), "k", "a number from 1 up, such as 3", k)
    require(is_whole(replicates, 1), "replicates", "a whole number from 1 up", replicates)
    curve = Curve(model, "a detection limit")
    variable, column = curve.variable, _amount(curve)
    blank = variable.of(np.zeros(1))
    if weight is None and ruled_noise(model):
        raise RegpolyError(
            f"by the weights {model.info.reading.weights!r} a blank has no noise, so every limit "
            "would be too low. Give the weight of a reading near zero, such as that of the lowest "
            "standard, as weight= or --weight."
        )
    noise = noise_of(model)(blank[:, None]) if weight is None else stated_noise(weight, 1)

    def half_widths(x: Floats, level: float) -> Floats:
        return curve.half_widths(x, level, even_noise, float(noise[0]) / replicates)

    amounts = np.append(0, column.high * np.geomspace(1e-12, 1 if column.held else 1e3, 1500))
    start, top = curve(np.append(blank, variable.of(column.high)))
    way = np.sign(top - start)
    if not way:
        raise RegpolyError("the model does not change with its input, so it detects nothing.")
    decided = float(half_widths(blank, 1 - 2 * alpha)[0])
    detected = decided + (float(half_widths(blank, 1 - 2 * beta)[0]) if beta < 0.5 else 0.0)
    derivative = model.polynomial.derivative(0)

    def beyond(height: float) -> float:
        return _first(curve, lambda x: way * (curve(variable.of(x)) - start) - height, amounts)

    def precision(x: Floats) -> Floats:
        at = variable.of(x)
        slope = np.nan_to_num(x * derivative(at[:, None]) * variable.slope(x))
        return way * slope - k * half_widths(at, 1 - alpha)

    limits = beyond(decided), beyond(detected), _first(curve, precision, amounts)
    signal = float(model.target_transform.inverse(start + way * decided))
    notes = _notes(model, column, limits, replicates)
    return DetectionLimits(model.features[0], *limits, signal, alpha, beta, k, replicates, notes)


def _amount(curve: Curve) -> Number:
    """The input, which must be one that a blank has none of."""
    column = curve.variable.column
    if not isinstance(column, Number) or column.high <= 0:
        raise RegpolyError(
            f"a detection limit is of an amount, and {column.name!r} is not a positive number."
        )
    if column.transform.refuses(0.0) or (column.held and column.held[0] > 0):
        raise RegpolyError(
            f"the model does not reach down to a blank, {column.name!r} = 0, because it holds or "
            "transforms that input. Fit the low standards with degree=1, and no transform."
        )
    return column


def _first(curve: Curve, function: Callable[[Floats], Floats], amounts: Floats) -> float:
    """The least amount at which a function is no longer negative."""
    with np.errstate(all="ignore"):
        reached = np.flatnonzero(function(amounts) >= 0)
    if not len(reached) or not reached[0]:
        return 0.0 if len(reached) else math.inf
    before, after = amounts[reached[0] - 1 : reached[0] + 1, None]
    return float(curve.zeros(function, before, after)[0])


def _notes(
    model: Fitted, column: Number, limits: tuple[float, ...], replicates: int
) -> tuple[str, ...]:
    notes = [f"For the mean of {replicates:,} readings."] * (replicates > 1)
    if why := why_inexact(model):
        notes.append(f"Approximate, because {why}.")
    if column.high > 10 * limits[0]:
        notes.append(
            "The highest standard is over ten times the decision limit, so the noise near zero "
            "may be smaller than the model's. Standards nearer to the limits give better ones."
        )
    if max(limits) > column.high:
        warn(
            f"a limit lies above the highest standard, {column.name!r} = {column.high:.8g}: the "
            "calibration is too noisy for its range. Measure more standards, or higher ones.",
            ExtrapolationWarning,
        )
    return tuple(notes)
