"""What residuals can show: outliers, and a spread that grows.

Each test asks for both significance and size. The first keeps a correct model quiet, and the
second a large table, where the slightest departure is significant.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from regpoly.support.compiled import Floats

MOST_OUTLIERS, OUTLIER_LEVEL = 10, 0.05
# How many times the next residual an outlier must be.
_GAP = 1.3
# Once the worst row is out, what is left is no longer a fair sample, and flatters the next.
_LATER_LEVEL = 2e-4
_SPREAD_LEVEL, _SPREAD_RATIO = 0.005, 2.0
_MEDIAN_OF_NOISE = 0.6745
LEAST_ROOM = 1e-8
"""A row whose leverage is this near to 1 is fitted whatever its value."""


class Outliers(NamedTuple):
    rows: list[int]
    """The worst first."""
    size: float
    """The studentized residual of the last of them, among the rows that are no outliers."""
    gap: float
    """How many times the next residual that is."""


@dataclass(frozen=True)
class Residuals:
    """Of some or all of a fit's rows, each scaled to a weight of 1."""

    values: Floats
    whitened: Floats
    """Terms × rows: its Gram matrix is these rows' part of the hat matrix."""
    room: Floats
    """1 less the leverage."""
    count: int
    squares: float
    freedom: float
    """This and the two before it are of all the rows."""

    def sizes(self) -> Floats:
        """Equal in distribution, if the model is right."""
        return _sizes(self.values, self.room)


def _sizes(values: Floats, room: Floats) -> Floats:
    return np.abs(values) / np.sqrt(np.where(room > LEAST_ROOM, room, np.inf))


def outliers(residuals: Residuals, level: float) -> Outliers | None:
    """Leaves out the worst row again and again, so that outliers cannot hide each other.

    Rows count only if a gap parts them from the rest, which heavy tails alone seldom leave.
    """
    rows, sizes, p_values = _peeled(residuals, level)
    for k in reversed(range(len(rows) - 1)):
        gap = sizes[k] / max(sizes[k + 1], 1e-150)
        if gap > _GAP and (max(p_values[: k + 1]) < level or p_values[k] < _LATER_LEVEL):
            return Outliers(rows[: k + 1], sizes[k], gap)
    return None


def _peeled(residuals: Residuals, level: float) -> tuple[list[int], list[float], list[float]]:
    """Rows in the order of their removal, their studentized residuals and Bonferroni p-values.

    Leaving out a row subtracts a multiple of its column of I − H from the residuals.
    """
    values, room, whitened = residuals.values, residuals.room, residuals.whitened
    unseen = max(residuals.squares - float(values @ values), 0.0) * (len(values) < residuals.count)
    freedom, steps = residuals.freedom, min(MOST_OUTLIERS, int(residuals.freedom / 5))
    rows: list[int] = []
    found: list[float] = []
    p_values: list[float] = []
    removed: list[Floats] = []
    for _ in range(max(steps, 1) + 1 if freedom >= 3 else 0):
        sizes = _sizes(values, room)
        row = int(np.argmax(sizes))
        if not sizes[row]:
            return [*rows, row], [*found, 0.0], [*p_values, 1.0]
        column = -(whitened[:, row] @ whitened)
        column[row] += 1
        for earlier in removed:
            column -= earlier[row] * earlier
        column /= math.sqrt(room[row])
        values = values - column * (values[row] / math.sqrt(room[row]))
        room, freedom = room - column**2, max(freedom - float(column @ column), 1.0)
        deviation = math.sqrt((values @ values + unseen) / freedom)
        rows.append(row)
        found.append(float(sizes[row] / max(deviation, 1e-16 * sizes[row])))
        removed.append(column)
        p_values.append(2 * residuals.count * float(stdtr(freedom, -found[-1])))
        if p_values[-1] >= level and not _may_be_hidden(sizes[row], values, residuals.count):
            break
    return rows, found, p_values


def _may_be_hidden(size: float, values: Floats, count: int) -> bool:
    """By others like it. Among many rows, a few cannot widen the deviation enough for that."""
    return count < 50 * MOST_OUTLIERS and size > 3.5 * _median(_offsets(values)) / _MEDIAN_OF_NOISE


def _offsets(values: Floats) -> Floats:
    """From the median, which outliers do not drag along as they do the fit."""
    return np.abs(values - _median(values))


def _median(values: Floats) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def wild_share(values: Floats, deviation: float) -> float:
    """The share of rows that lie far out, if they make up most of the error. Else 0."""
    offsets = _offsets(values)
    noise = _median(offsets) / _MEDIAN_OF_NOISE
    share = float(np.mean(offsets > 5 * noise))
    return share if deviation > 3 * noise and share < 0.25 else 0.0


def growth(sizes: Floats, level: Floats) -> float | None:
    """How many times the lowest third's spread the highest third's is, if it clearly grows."""
    count, third = len(sizes), len(sizes) // 3
    if count < 12 or not sizes.any():
        return None
    order = np.argsort(level)
    ordered = sizes[order]
    # Capped, so that no single row decides.
    ordered = np.minimum(ordered, 3 * math.sqrt(ordered @ ordered / count))
    low, high = float(ordered[:third].sum()), float(ordered[-third:].sum())
    if high < _SPREAD_RATIO * low:
        return None
    # Rows with one prediction share a rank, or their order in the file would count.
    level = level[order]
    ranks = np.searchsorted(level, level) + np.searchsorted(level, level, "right")
    r = correlation(ranks - ranks.mean(), ordered - ordered.mean())
    t = r * math.sqrt((count - 2) / max(1 - r * r, 1e-16))
    return high / max(low, 1e-6 * high) if stdtr(count - 2, -t) < _SPREAD_LEVEL else None


def correlation(a: Floats, b: Floats) -> float:
    lengths = math.sqrt(a @ a) * math.sqrt(b @ b)
    return float(a @ b) / lengths if lengths else 0.0
