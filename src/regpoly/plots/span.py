"""The stretch of an input that a picture covers, and the axis that shows it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, DateFormatter

from regpoly.axes import Date, Factor, Number, Variable
from regpoly.export.cells import is_clock
from regpoly.plots import style
from regpoly.plots.slices import Input
from regpoly.predict.ranges import range_of
from regpoly.support.compiled import Floats


@dataclass(frozen=True)
class Span:
    along: Input
    low: float
    high: float
    is_log: bool

    @classmethod
    def of(cls, along: Input, places: Floats, given: Any = None) -> "Span":
        """The training range and all the rows, unless a range is `given`."""
        column = along.column
        assert not isinstance(column, Factor)
        low, high = min(column.low, places.min()), max(column.high, places.max())
        if given is not None:
            variable = Variable(along.position, column)
            ends = range_of(variable, given, (column.low, column.high))
            low, high = np.sort(variable.transform.inverse(np.array(ends)))
        if low == high:
            low, high = style.padded(low, high)
        if not isinstance(column, Number) or low <= 0:
            return cls(along, low, high, False)
        is_logged = not column.transform.power and not column.transform.shift and high > 4 * low
        return cls(along, low, high, is_logged or style.spans_decades(places))

    def grid(self, count: int) -> Floats:
        return (np.geomspace if self.is_log else np.linspace)(self.low, self.high, count)

    def lay_out(self, ax: Axes, side: str, margin: float = 0.0) -> None:
        """Scale, ticks and limits, on the side "x" or "y"."""
        axis, column = getattr(ax, f"{side}axis"), self.along.column
        if self.is_log:
            style.logarithmic(ax, side, self.high / self.low)
        elif isinstance(column, Date):
            locator = AutoDateLocator(minticks=3, maxticks=7)
            axis.set_major_locator(locator)
            axis.set_major_formatter(
                ConciseDateFormatter(locator, show_offset=not is_clock(column))
            )
            if is_clock(column) and column.unit == "hours":
                axis.set_major_formatter(DateFormatter("%H:%M"))
        limits = np.array(style.padded(self.low, self.high, margin, self.is_log))
        ax.set(**{f"{side}lim": tuple(self.along.shown(limits))})
