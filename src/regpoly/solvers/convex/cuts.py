"""Constraints as the limits of a step.

A direction holds at infinitely many points. Steps are limited at a few, the cuts, and wherever one
turns the wrong way between them, that point becomes a cut and the step is taken again.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from regpoly.solvers.constraints import Constraints, Infeasible
from regpoly.solvers.convex.dips import lowest
from regpoly.solvers.convex.frame import Frame
from regpoly.solvers.convex.slopes import Slope
from regpoly.solvers.convex.steps import Limits, Step
from regpoly.support import lapack
from regpoly.support.compiled import Floats
from regpoly.support.lazy import lazy

_MOST_ROUNDS, _ROUGH_ROUNDS = 300, 12
# As shares of the residuals' size: how far above zero slopes are held, so that they clear it
# between the cuts too, and how far below it a fold's may be.
MARGIN, _ROUGH = 1e-8, 1e-2
# After a step this many times the residuals' size another follows, so it need not be exact.
_FAR = 10
_MOST_NEW = 96


class Multipliers(NamedTuple):
    of_points: Floats
    of_cuts: tuple[tuple[Floats, Floats], ...]
    """For each direction, its cuts and their multipliers."""


class Cuts:
    def __init__(self, frame: Frame, constraints: Constraints, sparse: bool) -> None:
        """With `sparse`, slopes get no margin, which would give zero coefficients a trace."""
        self.constraints, self._frame = constraints, frame
        self.slopes = [Slope(frame, constraints, direction) for direction in constraints.directions]
        self.through = frame.columns(constraints.x).T
        self._independent = _independent(self.through @ frame.whitener.T)
        self.fixed = len(self._independent)
        """How many coefficients the points decide."""
        points = constraints.cuts or [slope.grid[:0] for slope in self.slopes]
        self._rows = [slope.rows(x) for slope, x in zip(self.slopes, points, strict=True)]
        self._has_margin, self._is_exact, self.margin = not sparse, False, 0.0
        of_cuts = tuple((x, np.zeros(len(x))) for x in points)
        self.multipliers = Multipliers(np.zeros(len(constraints.y)), of_cuts)
        self._check_points()

    def step(self, solve: Callable[[Limits], Step], z: Floats, size: float, rough: bool) -> Step:
        """The step that `solve` takes within the constraints. It may add limits after these, and
        unknowns after z's. Only those limits' multipliers are returned."""
        count = len(z)
        for _ in range(_ROUGH_ROUNDS if rough else _MOST_ROUNDS):
            rounding = max((slope.rounding(z) for slope in self.slopes), default=0.0)
            self.margin = MARGIN * size + 32 * rounding
            # A margin would show in the last digits of an exact law.
            self._is_exact = MARGIN * size < 32 * rounding
            step = self._within(solve, z, self.margin * (self._least > 0 and not rough))
            moved = z + step.change[:count]
            if rough or step.length > _FAR * size:
                found = [_worst(slope, moved) for slope in self.slopes]
                least = -_ROUGH * max(size, step.length) - self.margin
            else:
                pairs = zip(self.slopes, self.multipliers.of_cuts, strict=True)
                found = [lowest(slope, moved, x[held > 0]) for slope, (x, held) in pairs]
                least = self._least
            if not self._add(found, least):
                break
        return step

    @lazy
    def swing(self) -> Floats:
        """A root whose product with a step measures how far it moves the slopes in the box."""
        rows = [slope.on_grid / len(slope.grid) ** 0.5 for slope in self.slopes]
        every = np.vstack([np.zeros((1, len(self._frame))), *rows])
        return lapack.triangulate(np.array(every.T, order="C")).T

    @property
    def _points(self) -> list[Floats]:
        return [x for x, _ in self.multipliers.of_cuts]

    @property
    def resumed(self) -> Constraints:
        """The constraints, with these cuts."""
        return replace(self.constraints, cuts=tuple(self._points))

    def look_closer(self, z: Floats) -> bool:
        """Whether a thorough search finds more to cut."""
        pairs = zip(self.slopes, self._points, strict=True)
        return self._add([lowest(slope, z, x, seed=1) for slope, x in pairs], self._least)

    def flat(self, z: Floats) -> list[bool]:
        """For each direction, whether the margin is all the slope that is left."""
        return [np.abs(slope.on_grid @ z).max() <= 8 * self.margin for slope in self.slopes]

    @property
    def _least(self) -> float:
        return self.margin / 4 if self._has_margin and not self._is_exact else -self.margin / 4

    def _within(self, solve: Callable[[Limits], Step], z: Floats, margin: float) -> Step:
        independent, misses = self._independent, self.constraints.y - self.through @ z
        limits = Limits(self.through[independent], misses[independent], len(independent))
        for rows, (_, held) in zip(self._rows, self.multipliers.of_cuts, strict=True):
            limits = limits.plus(rows, margin - rows @ z, held)
        try:
            step = solve(limits)
        except Infeasible:
            if not margin:
                raise
            # Some slope can only be zero, as between two points of equal height.
            self._has_margin = False
            return self._within(solve, z, 0.0)
        ends = np.cumsum([len(independent), *map(len, self._points)])
        of_independent, *of_cuts, others = np.split(step.multipliers, ends)
        of_points = np.zeros(len(self.through))
        of_points[independent] = of_independent
        self.multipliers = Multipliers(of_points, tuple(zip(self._points, of_cuts, strict=True)))
        return Step(step.change, others, step.length)

    def _add(self, found: list[tuple[Floats, Floats]], least: float) -> bool:
        added, most = False, min(4 * len(self._frame), _MOST_NEW)
        of_cuts, self._rows = list(self.multipliers.of_cuts), list(self._rows)
        for at, (points, values) in enumerate(found):
            slope, rows, (old, held) = self.slopes[at], self._rows[at], of_cuts[at]
            new = points[values < least]
            new = new[~(new[:, None] == old).all(axis=2).any(axis=1)][:most]
            if len(new):
                if not len(old):
                    new = np.vstack([slope.grid[:: -(-len(slope.grid) // most)], new])
                elif (held <= 0).sum() > 4 * most:
                    kept = (held > 0) | (np.arange(len(old)) >= len(old) - 2 * most)
                    old, rows, held = old[kept], rows[kept], held[kept]
                of_cuts[at] = np.vstack([old, new]), np.pad(held, (0, len(new)))
                self._rows[at], added = np.vstack([rows, slope.rows(new)]), True
        self.multipliers = self.multipliers._replace(of_cuts=tuple(of_cuts))
        return added

    def _check_points(self) -> None:
        """Those that the others decide must agree with them."""
        rows, y = self.through @ self._frame.whitener.T, self.constraints.y
        if len(independent := self._independent) < len(y):
            misses = rows @ np.linalg.lstsq(rows[independent], y[independent])[0] - y
            if np.abs(misses).max() > 1e-12 * np.abs(y).max():
                raise Infeasible


def _worst(slope: Slope, z: Floats) -> tuple[Floats, Floats]:
    values = slope.on_grid @ z
    order = np.argsort(values, kind="stable")
    order = order[values[order] < 0][::2]
    return slope.grid[order], values[order]


def _independent(rows: Floats) -> np.ndarray:
    """The places of as many rows as are independent."""
    kept: list[int] = []
    unit = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
    for at in range(len(rows)):
        if rows.shape[1] and np.linalg.matrix_rank(unit[[*kept, at]], 1e-11) > len(kept):
            kept.append(at)
    return np.array(kept, dtype=np.int64)
