"""The slope that a direction constrains, at any point of the box."""

from typing import NamedTuple

import numpy as np

from regpoly.polynomial.expansion import expand
from regpoly.solvers.constraints import Constraints, Direction
from regpoly.solvers.convex.frame import Frame
from regpoly.summary.precision import EPS
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy
from regpoly.terms import Terms, covering

_GRID, _BLOCK = 1_024, 2_048


class Line(NamedTuple):
    """Some values of one input's variables. A term is its `part` in those, times the rest."""

    variables: Ints
    values: Floats
    part: Ints
    table: Floats
    """Parts × values."""


class Slope:
    """The signed slope times half the variable's range, so that it has the target's units."""

    def __init__(self, frame: Frame, constraints: Constraints, direction: Direction) -> None:
        scaling = frame.scaling
        self.constraints, self.direction = constraints, direction
        self.terms, self.basis = scaling.terms, scaling.basis
        self.half = (constraints.high - constraints.low) / 2
        placed = np.zeros((len(scaling.terms), len(frame)))
        of_terms = np.arange(len(scaling.ids)) + scaling.intercept
        placed[scaling.ids, of_terms] = direction.sign / scaling.deviation
        if (powers := scaling.powers) is not None:
            self.terms, places = covering(powers.monomials, len(self.half), closed=True)
            self.basis = powers.basis
            placed = (powers.of_terms.T @ placed)[np.argsort(places)]
        self.powers = self.terms.powers()
        self.matrix = self.along(direction.variable, placed)
        """From z to the slope's coefficients, on the same tree of terms."""
        for hinge, _ in direction.knots:  # Its term stands for a step: see `stepped`.
            term = self.powers[:, hinge] > 0
            self.matrix[term] = placed[term] * self.half[direction.variable]
        self.columns = np.flatnonzero(self.matrix.any(axis=0))
        used = self.powers[self.matrix.any(axis=1)]
        self.varies = used.any(axis=0) & (self.half > 0)
        """The variables that the slope depends on."""
        for hinge, _ in direction.knots:
            self.varies[[hinge, direction.variable]] = False, True
        numbers = self.varies.copy()
        for variables, _ in constraints.levels:
            numbers[variables] = False
        self.axes = np.flatnonzero(numbers)
        self._degree = int(used[:, self.axes].sum(axis=1).max(initial=0))

    def rows(self, x: Floats) -> Floats:
        """Points × z."""
        return self.values(self.matrix, x)

    def rounding(self, z: Floats) -> float:
        return EPS * float((np.abs(self.matrix) @ np.abs(z)).sum())

    @lazy
    def grid(self) -> Floats:
        """Points that cover the box."""
        return self.points(_GRID, 0)

    @lazy
    def on_grid(self) -> Floats:
        return self.rows(self.grid)

    @lazy
    def sides(self) -> Floats:
        """Of each knot in turn: the last value before it sets in, and the first after."""
        return np.array([x for _, k in self.direction.knots for x in (k, np.nextafter(k, np.inf))])

    def pieces(self, x: Floats) -> Ints:
        return np.searchsorted(self.sides[::2], x[:, self.direction.variable])

    def stepped(self, x: Floats) -> Floats:
        """With each hinge's slope in its place."""
        x = x.copy()
        for hinge, knot in self.direction.knots:
            x[:, hinge] = x[:, self.direction.variable] > knot
        return x

    def values(self, coef: Floats, x: Floats) -> Floats:
        x = self.stepped(x)
        blocks = np.split(x, range(_BLOCK, len(x), _BLOCK))
        return np.concatenate([expand(self.terms, self.basis, part).T @ coef for part in blocks])

    def along(self, variable: int, coef: Floats) -> Floats:
        """The derivative in half ranges, of each column of coefficients."""
        used = np.flatnonzero(self.powers[:, variable])
        factor = self.powers[used, variable] * self.half[variable] / self.basis.scale[variable]
        result = np.zeros(coef.shape)
        result[_lowered(self.terms, used, variable)] = (coef[used].T * factor).T
        return result

    def points(self, count: int, seed: int) -> Floats:
        """Crowded toward the ends, where polynomials swing, and many of them on the faces."""
        low, high, levels = self.constraints.low, self.constraints.high, self.constraints.levels
        random = np.random.default_rng(seed)
        if self.varies.sum() == len(self.axes) <= 1:
            angles = np.linspace(0, 1, 16 * self._degree + 1)[:, None]
        else:
            angles = np.clip(random.uniform(-0.15, 1.15, (count, len(low))), 0, 1)
            angles[::8] = np.round(angles[::8])
        points = np.clip(low + self.half * (1 - np.cos(np.pi * angles)), low, high)
        for variables, values in levels:
            points[:, variables] = values[random.integers(len(values), size=len(points))]
        return np.vstack([points, self.moved_to(points[0], self.sides)])

    def moved_to(self, point: Floats, values: Floats) -> Floats:
        """The point, moved to each of these values of the constrained variable."""
        points = np.tile(point, (len(values), 1))
        points[:, self.direction.variable] = values
        return points

    @lazy
    def lines(self) -> list[Line]:
        """One for each input that the slope depends on."""
        low, high, levels = self.constraints.low, self.constraints.high, self.constraints.levels
        blocks = [
            (variables, values) for variables, values in levels if self.varies[variables].any()
        ]
        for v in self.axes.tolist():
            angles = np.linspace(0, np.pi, 8 * self.powers[:, v].max() + 1)
            values = np.clip(low[v] + self.half[v] * (1 - np.cos(angles)), low[v], high[v])
            if v == self.direction.variable:
                variables = np.array([v, *(hinge for hinge, _ in self.direction.knots)])
                x = self.stepped(self.moved_to(low, np.append(values, self.sides)))
                blocks.append((variables, x[:, variables]))
            else:
                blocks.append((np.array([v]), values[:, None]))
        lines = []
        for variables, values in blocks:
            u = (values - self.basis.centre[variables]) / self.basis.scale[variables]
            parts, part = np.unique(self.powers[:, variables], axis=0, return_inverse=True)
            lines.append(Line(variables, values, part, (u ** parts[:, None]).prod(axis=2)))
        return lines


def _lowered(terms: Terms, which: Ints, variable: int) -> Ints:
    """The places of these terms, each divided by the variable."""
    monomials = terms.monomials(which)
    passed = np.logical_or.accumulate(monomials == variable, axis=1)
    shifted = np.column_stack([monomials, np.full(len(which), -1)])[:, 1:]
    return terms.locate(np.where(passed, shifted, monomials))
