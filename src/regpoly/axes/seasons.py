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


def natural_periods(unit: str, values: Floats) -> list[float]:
    """In a date's unit: those that its values span twice, and step through in under a third."""
    steps = np.diff(np.unique(values))
    periods = (days * PER_DAY[unit] for days in DAYS.values())
    return [
        period
        for period in periods
        if len(steps) and 3 * np.median(steps) <= period <= steps.sum() / 2
    ]
