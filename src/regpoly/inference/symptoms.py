"""What residuals can show: outliers, a spread that grows, and a pattern where noise should be.

Each test asks for both significance and size. The first keeps a correct model quiet, and the
second a large table, where the slightest departure is significant.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from regpoly.support.compiled import Floats

MOST_OUTLIERS = 10
# A Bonferroni p-value, and how many times the next residual a row must be at that p-value.
_CLEAR = ((0.03, 1.6), (0.003, 1.3))
# Once the worst row is out, what is left is no longer a fair sample, and flatters the next.
_LATER_LEVEL = 2e-4
_SPREAD_LEVEL, _SPREAD_RATIO = 0.004, 2.0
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


def outliers(residuals: Residuals) -> Outliers | None:
    """Leaves out the worst row again and again, so that outliers cannot hide each other.

    Rows count only if a gap parts them from the rest, which heavy tails alone seldom leave.
    """
    rows, sizes = _peeled(residuals)
    for k in reversed(range(len(rows) - 1)):
        p_value = 2 * (residuals.count - k) * stdtr(residuals.freedom - k - 1, -sizes[k])
        gap = sizes[k] / max(sizes[k + 1], 1e-150)
        if any(p_value < level and gap > least for level, least in _CLEAR):
            alone = all(_is_significant(residuals, j, sizes[j]) for j in range(k))
            if p_value < _LATER_LEVEL or alone:
                return Outliers(rows[: k + 1], sizes[k], gap)
    return None


def _is_significant(residuals: Residuals, step: int, size: float) -> bool:
    return bool(2 * residuals.count * stdtr(residuals.freedom - step - 1, -size) < _CLEAR[0][0])


def _peeled(residuals: Residuals) -> tuple[list[int], list[float]]:
    """Rows in the order of their removal, and the externally studentized residual of each.

    Leaving out a row subtracts a multiple of its column of I − H from the residuals.
    """
    values, room, whitened = residuals.values, residuals.room, residuals.whitened
    unseen = max(residuals.squares - values @ values, 0.0) * (len(values) < residuals.count)
    freedom, steps = residuals.freedom, min(MOST_OUTLIERS, int(residuals.freedom / 5))
    rows: list[int] = []
    found: list[float] = []
    removed: list[Floats] = []
    for step in range(max(steps, 1) + 1 if freedom >= 3 else 0):
        sizes = _sizes(values, room)
        row = int(np.argmax(sizes))
        if not sizes[row]:
            return [*rows, row], [*found, 0.0]
        column = -(whitened[:, row] @ whitened)
        column[row] += 1
        for earlier in removed:
            column -= earlier[row] * earlier
        column /= math.sqrt(room[row])
        values = values - column * (values[row] / math.sqrt(room[row]))
        room, freedom = room - column**2, max(freedom - column @ column, 1.0)
        deviation = math.sqrt((values @ values + unseen) / freedom)
        rows.append(row)
        found.append(float(sizes[row] / max(deviation, 1e-16 * sizes[row])))
        removed.append(column)
        if not _is_significant(residuals, step, found[-1]) and sizes[row] < 4 * _noise(sizes):
            break
    return rows, found


def _noise(sizes: Floats) -> float:
    """A deviation that outliers do not move."""
    return float(np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]) / _MEDIAN_OF_NOISE


def wild_share(sizes: Floats, deviation: float) -> float:
    """The share of rows that lie far out, if they make up most of the error. Else 0."""
    noise = _noise(sizes)
    share = float(np.mean(sizes > 5 * noise))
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
    r = _correlation(ranks - ranks.mean(), ordered - ordered.mean())
    t = r * math.sqrt((count - 2) / max(1 - r * r, 1e-16))
    return high / max(low, 1e-6 * high) if stdtr(count - 2, -t) < _SPREAD_LEVEL else None


def likeness(x: Floats, values: Floats) -> float:
    """The correlation of residuals at neighbouring settings: 0 for noise, 1 for a smooth misfit.

    It is 0 too where noise could have given as much.
    """
    if x.shape[1] == 1:
        order = np.argsort(x[:, 0])
        apart = x[order[1:], 0] != x[order[:-1], 0]
        rows, neighbours = order[:-1][apart], order[1:][apart]
    else:
        rows = np.arange(0, len(x), -(-len(x) // 300))
        neighbours = _nearest(x, rows)
    r = _correlation(values[rows], values[neighbours])
    return r if r * math.sqrt(len(rows)) > 3 else 0.0


def _nearest(x: Floats, rows: np.ndarray) -> np.ndarray:
    u = x - x.mean(axis=0)
    u /= np.maximum(u.std(axis=0), 1e-300)
    lengths = np.square(u).sum(axis=1)
    distances = lengths[rows, None] + lengths - 2 * u[rows] @ u.T
    return np.argmin(np.where(distances > 1e-10, distances, np.inf), axis=1)


def _correlation(a: Floats, b: Floats) -> float:
    lengths = math.sqrt(a @ a) * math.sqrt(b @ b)
    return float(a @ b) / lengths if lengths else 0.0
