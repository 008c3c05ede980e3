"""The lowest point of a function within bounds, some of whose axes may share a fixed total.

A polynomial can have many local optima, so the search is wide first and exact last: thousands of
points, the best few hundred swept along each axis in turn, and the best of those polished. Every
scale comes from where the training rows are, so that wide bounds hide nothing there.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from regpoly.support.compiled import Floats
from regpoly.support.lazy import lazy

Cost = Callable[[Floats], Floats]
"""From points × axes to a value for each."""

_SAMPLES, _SWEPT, _SWEEPS, _POLISHED = 4096, 192, 3, 8
# Multiplications that the sweeps may take. A large model gets fewer starting points.
_SWEEP_WORK = 2e9


class Marks(NamedTuple):
    """Along one axis: where the slope may jump, and what a sweep must look at besides its grid."""

    corners: Floats
    stops: Floats


@dataclass(frozen=True, eq=False)
class Box:
    low: Floats
    high: Floats
    usual_low: Floats
    usual_high: Floats
    """With `usual_low`, the training ranges."""
    shares: np.ndarray
    """Which axes add up to `total`."""
    total: float
    marks: Sequence[Marks]

    @lazy
    def inner(self) -> "Box":
        """The part in the training ranges, or the part nearest to them."""
        width = self.usual_high - self.usual_low
        width = np.where((width > 0) & ~self.shares, width, np.inf)
        low = np.where(self.high <= self.usual_low, self.high - width, self.usual_low)
        high = np.where(self.low >= self.usual_high, self.low + width, self.usual_high)
        low, high = np.where(np.isinf(width), [self.low, self.high], [low, high])
        return replace(self, low=np.maximum(low, self.low), high=np.minimum(high, self.high))

    @lazy
    def widths(self) -> Floats:
        return self.inner.high - self.inner.low

    @property
    def free(self) -> list[int]:
        return list(np.flatnonzero(self.low < self.high).tolist())

    @lazy
    def middle(self) -> Floats:
        return self.admitted((self.inner.low + self.inner.high)[None] / 2)[0]

    def holding(self, axes: Any, point: Floats) -> "Box":
        low, high = self.low.copy(), self.high.copy()
        low[axes] = high[axes] = point[axes]
        return replace(self, low=low, high=high)

    def admitted(self, points: Floats) -> Floats:
        """The nearest point within the bounds, and on the total, to each."""
        result = np.clip(points, self.low, self.high)
        if self.shares.any():
            x, low, high = points[:, self.shares], self.low[self.shares], self.high[self.shares]
            least, most = (low - x).min(axis=1), (high - x).max(axis=1)
            for _ in range(56):
                shift = (least + most) / 2
                is_short = np.clip(x + shift[:, None], low, high).sum(axis=1) < self.total
                least, most = np.where(is_short, shift, least), np.where(is_short, most, shift)
            result[:, self.shares] = self._snapped(x + most[:, None], low, high)
        return result

    def _snapped(self, x: Floats, low: Floats, high: Floats) -> Floats:
        near = 1e-13 * abs(self.total)
        return np.where(x <= low + near, low, np.where(x >= high - near, high, x))

    def samples(self, count: int = _SAMPLES, steps: Any = None) -> Floats:
        """Always the same points, many of them on the bounds; with `steps`, on such a lattice."""
        shares = np.random.default_rng(0).uniform(-0.15, 1.15, (count, len(self.low)))
        shares = shares if steps is None else np.round(shares * steps) / steps
        points = np.where(shares >= 1, self.high, self.low + shares * (self.high - self.low))
        return self.admitted(points)

    def lines(self, points: Floats, axis: int, degree: int) -> Floats:
        """For each point, itself and then a grid along an axis: points × grid × axes."""
        inner, count = self.inner, 4 * degree + 5
        grid = np.linspace(inner.low[axis], inner.high[axis], count)
        for end, bound in (grid[0], self.low[axis]), (grid[-1], self.high[axis]):
            if end != bound:
                steps = np.geomspace(min(self.widths[axis] / abs(bound - end), 1) / 4, 1, count)
                grid = np.concatenate([grid, end + (bound - end) * steps[:-1], [bound]])
        grid = np.append(grid, np.clip(self.marks[axis].stops, self.low[axis], self.high[axis]))
        lines = np.repeat(points[:, None], len(grid) + 1, axis=1)
        lines[:, 1:, axis] = grid
        if self.shares[axis]:
            return self.admitted(lines.reshape(-1, lines.shape[2])).reshape(lines.shape)
        return lines

    def cornered(self, point: Floats) -> tuple[Floats, list[int]]:
        """The point on the corners that it is all but on, and their axes."""
        point, axes = point.copy(), list[int]()
        for axis in self.free:
            corners = self.marks[axis].corners
            for corner in corners[np.abs(corners - point[axis]) < 1e-3 * self.widths[axis]][:1]:
                point[axis], axes = corner, [*axes, axis]
        return self.holding(axes, point).admitted(point[None])[0], axes

    def distance(self, points: Floats) -> Floats:
        """Squared, from the middle, in widths."""
        return np.square((points - self.middle) / np.where(self.widths > 0, self.widths, 1)).sum(1)


def along(cost: Cost, lines: Floats) -> Floats:
    values = cost(lines.reshape(-1, lines.shape[2])).reshape(lines.shape[:2])
    return np.where(np.isnan(values), np.inf, values)


def lowest(
    cost: Cost, box: Box, polish: Callable[[Box, Floats], Floats], degree: int, terms: int
) -> Floats:
    """`polish` goes to the bottom of a point's basin. `degree` and `terms` are the cost's."""
    points = box.inner.samples()
    if (box.widths < box.high - box.low).any():
        points = np.stack([points, box.samples()], axis=1).reshape(-1, len(box.low))
    ranked = points[np.argsort(cost(points), kind="stable")]
    if not box.free:
        return ranked[0]
    swept = sum(4 * degree + 6 + len(box.marks[axis].stops) for axis in box.free)
    work = 2 * _SWEEPS * swept * (terms + 4 * len(box.low))
    count = int(np.clip(_SWEEP_WORK / work, 2, _SWEPT))
    # The best samples crowd into one basin, so as many again are taken as they come.
    starts = np.vstack([ranked[:count], points[:count]])
    for axis in box.free * _SWEEPS:
        lines = box.lines(starts, axis, degree)
        starts = lines[np.arange(len(starts)), along(cost, lines).argmin(axis=1)]
    _, distinct = np.unique(cost(starts), return_index=True)
    starts = starts[distinct[:_POLISHED]]
    found = [polish(box, start) for start in starts]
    # A search by slopes stalls on a corner, so there it goes on along the other axes.
    for point, axes in list(map(box.cornered, found)):
        if axes:
            rest = box.holding(axes, point)
            found.append(polish(rest, point) if rest.free else point)
    ends = np.array([*found, starts[0]])
    return ends[along(cost, ends[None])[0].argmin()]


class Steps:
    """Moves from a start along the free axes, in widths, as SciPy's local searches want them."""

    def __init__(self, box: Box, start: Floats) -> None:
        self._box, self._start, self.free = box, start, box.free
        self.widths = box.widths[self.free]
        self._ends = (np.array([box.low, box.high]) - start)[:, self.free] / self.widths

    def point(self, steps: Floats) -> Floats:
        """A step to within rounding of a bound gives the bound itself."""
        box, free, point = self._box, self.free, self._start.copy()
        steps = steps[: len(free)]
        near = 1e-12 * np.maximum(np.abs(self._ends), 1)
        point[free] = np.select(
            [steps <= self._ends[0] + near[0], steps >= self._ends[1] - near[1]],
            [box.low[free], box.high[free]],
            point[free] + steps * self.widths,
        )
        return point

    def slopes(self, slopes_at: Callable[[Floats, list[int]], Floats], steps: Floats) -> Floats:
        """In steps, from a function of points and axes."""
        return slopes_at(self.point(steps)[None], self.free)[0] * self.widths

    def search(
        self,
        cost: Callable[[Floats], tuple[float, Floats]],
        constraints: Sequence[dict[str, Any]] = (),
        extra: Sequence[tuple[float, float]] = (),
    ) -> Floats:
        """`cost` gives a value and slopes. `extra` unknowns follow the steps: (start, most)."""
        from scipy.optimize import minimize

        start = np.append(np.zeros(len(self.free)), [first for first, _ in extra])
        bounds = [*zip(*self._ends, strict=True), *((None, most) for _, most in extra)]
        summed = np.append(self._box.shares[self.free] * self.widths, np.zeros(len(extra)))
        if summed.any():
            summed /= summed.max()
            total = {"type": "eq", "fun": lambda steps: summed @ steps, "jac": lambda _: summed}
            constraints = [*constraints, total]
        method, options = "L-BFGS-B", {"ftol": 0, "gtol": 1e-13, "maxiter": 500}
        if constraints:
            method, options = "SLSQP", {"ftol": 1e-15, "maxiter": 200}
        with np.errstate(all="ignore"), warnings.catch_warnings():
            # SLSQP oversteps a bound by a rounding error at times, and says so.
            warnings.filterwarnings("ignore", "Values in x were outside bounds", RuntimeWarning)
            found = minimize(
                cost, start, jac=True, method=method, bounds=bounds,
                constraints=constraints, options=options,
            ).x  # fmt: skip
        if not np.isfinite(found).all():
            return self._start
        return self._box.admitted(self.point(found)[None])[0]
