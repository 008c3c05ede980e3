"""The smallest amounts that a calibration can tell from none, by ISO 11843-2 and DIN 32645."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regpoly.analysis.inverting.curve import zeros
from regpoly.axes import Factor, Number
from regpoly.fitted.exactness import why_inexact
from regpoly.fitted.fitted import Fitted
from regpoly.predict.intervals import band
from regpoly.predict.points import Points, fitted_at, slopes_at, variance_at, working_noise
from regpoly.predict.precision import noise_of, ruled_noise, stated_noise
from regpoly.predict.sections import reach_of
from regpoly.support.checks import is_number, is_whole, require
from regpoly.support.compiled import Floats
from regpoly.support.errors import ExtrapolationWarning, RegpolyError, listed, warn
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
    column = _amount(model)
    if weight is None and ruled_noise(model):
        raise RegpolyError(
            f"by the weights {model.info.reading.weights!r} a blank has no noise, so every limit "
            "would be too low. Give the weight of a reading near zero, such as that of the lowest "
            "standard, as weight= or --weight."
        )

    def at(x: Floats) -> Points:
        return Points.at(model.columns, x[:, None])

    blank = at(np.zeros(1))
    of_one = noise_of(model)(blank.encoded) if weight is None else stated_noise(weight, 1)
    noise, scale = float(of_one[0]) / replicates, model.scale
    start, top = fitted_at(model, at(np.array([0, column.high])))
    if not (way := np.sign(top - start)):
        raise RegpolyError("the model does not change with its input, so it detects nothing.")
    ahead = int((way > 0) == scale.is_rising)
    signal = float(band(model, blank, np.array([start]), 1 - 2 * alpha, noise)[ahead][0])

    def passed(level: float) -> Callable[[Floats], Floats]:
        """How far the near end of an amount's readings lies past the signal.

        As in the standards, the fit's own error is that at the blank.
        """

        def margin(x: Floats) -> Floats:
            points = at(x)
            fitted = fitted_at(model, points)
            as_blank = points._replace(x=np.repeat(blank.x, len(x), axis=0))
            near = band(model, as_blank, fitted, level, noise)[1 - ahead] if level else None
            return (2 * ahead - 1) * ((scale.inverse(fitted) if near is None else near) - signal)

        return margin

    def precision(x: Floats) -> Floats:
        points = at(x)
        scatter = noise * working_noise(model, points, fitted_at(model, points))
        half = model.uncertainty.reach(1 - alpha) * np.sqrt(variance_at(model, points) + scatter)
        return way * np.nan_to_num(x * slopes_at(model, points)[:, 0]) - k * half

    furthest = 1e3 if np.isinf(reach_of(model, 0)).any() else 1
    amounts = np.append(0, column.high * np.geomspace(1e-12, furthest, 1500))
    decision, detection = (_first(passed(level), amounts) for level in (0, 1 - 2 * beta))
    limits = decision, detection, _first(precision, amounts)
    notes = _notes(model, column, limits, replicates)
    return DetectionLimits(model.features[0], *limits, signal, alpha, beta, k, replicates, notes)


def _amount(model: Fitted) -> Number:
    """The input, which must be one that a blank has none of."""
    column = model.columns[0]
    if len(model.columns) != 1 or isinstance(column, Factor):
        raise RegpolyError(
            "a detection limit needs a model of one numeric input, and this one has "
            f"{listed(model.features)}. Fit it with one feature."
        )
    if not isinstance(column, Number) or column.high <= 0:
        raise RegpolyError(
            f"a detection limit is of an amount, and {column.name!r} is not a positive number."
        )
    is_undefined = not np.isfinite(Points.at([column], np.zeros((1, 1))).x).all()
    if is_undefined or (column.held and column.held[0] > 0):
        raise RegpolyError(
            f"the model does not reach down to a blank, {column.name!r} = 0, because it holds or "
            "transforms that input. Fit the low standards with degree=1, and no transform."
        )
    return column


def _first(function: Callable[[Floats], Floats], amounts: Floats) -> float:
    """The least amount at which a function is no longer negative."""
    with np.errstate(all="ignore"):
        reached = np.flatnonzero(function(amounts) >= 0)
    if not len(reached) or not reached[0]:
        return 0.0 if len(reached) else math.inf
    before, after = amounts[reached[0] - 1 : reached[0] + 1, None]
    return float(zeros(function, before, after, after[0])[0])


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
