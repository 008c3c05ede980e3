"""A season: what comes round again after a period."""

from collections.abc import Iterable
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

from regpoly.axes.axis import Axis, Ends, Scale
from regpoly.axes.steps import Step
from regpoly.support.compiled import Floats

DAYS = {"year": 365.25, "week": 7.0, "day": 1.0}
"""The periods that a date offers."""
PER_DAY = {"days": 1, "hours": 24, "minutes": 1_440, "seconds": 86_400}
MOST_HARMONICS = 12


class Wave(Axis, frozen=True, tag="wave"):
    """The sine or cosine of one harmonic. It is never held, so it goes on past the rows."""

    period: Annotated[float, Meta(gt=0)]
    harmonic: Annotated[int, Meta(ge=1)]
    cosine: bool

    # A power of a wave is a sum of other harmonics.
    highest_power: ClassVar[int] = 1
    is_centred: ClassVar[bool] = False

    def admission(self, scale: Scale) -> list[Step]:
        return []

    def arithmetic(self, scale: Scale) -> list[Step]:
        return [Step("cos" if self.cosine else "sin", (2.0 * self.harmonic, self.period))]

    def ends(self, scale: Scale) -> Ends:
        return -1.0, 1.0


def waves(period: float, values: Floats, most: int) -> tuple[Wave, ...]:
    """The harmonics that these values can show: each takes two more distinct phases."""
    phases = np.unique(np.round(values / period % 1, 6) % 1)
    count = min(most, (len(phases) - 1) // 2)
    return tuple(Wave(period, k, cosine) for k in range(1, count + 1) for cosine in (False, True))


def is_cyclic(axes: Iterable[Axis], width: float) -> bool:
    """Whether an input of this range only goes round, as an angle does, and so has no trend."""
    return any(isinstance(axis, Wave) and width <= axis.period for axis in axes)


def natural_waves(unit: str, values: Floats) -> list[Wave]:
    """Of the periods that a date's values span twice, and step through in under a third.

    Where it shows both the day and the week, the week's harmonics go as fine as the day's, so that
    each day of it can have its own course.
    """
    steps, found = np.diff(np.unique(values)), {}
    for name, days in DAYS.items():
        period = days * PER_DAY[unit]
        if len(steps) and 3 * np.median(steps) <= period <= steps.sum() / 2:
            found[name] = waves(period, values, MOST_HARMONICS)
    if {"week", "day"} <= found.keys():
        fine = waves(7.0 * PER_DAY[unit], values, 7 * MOST_HARMONICS)
        found["week"] = tuple(wave for wave in fine if wave.harmonic % 7)
    return [wave for season in found.values() for wave in season]


def order_of(wave: Wave, axes: Iterable[Axis]) -> int:
    """How rough it is. Beside a season that fits r times into its own, its harmonic m·r ± j is a
    product of their harmonics m and j."""
    ratios = {wave.period / axis.period for axis in axes if isinstance(axis, Wave)} | {1.0}
    splits = ((round(wave.harmonic / r), r) for r in ratios if r.is_integer())
    return min(m + int(abs(wave.harmonic - m * r)) for m, r in splits)
