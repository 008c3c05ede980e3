"""The slope that a direction constrains, and the search for the points where it is lowest."""

from typing import NamedTuple

import numpy as np

from regpoly.polynomial.expansion import expand
from regpoly.solvers.constraints import Constraints, Direction
from regpoly.solvers.convex.frame import Frame
from regpoly.summary.precision import EPS
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy
from regpoly.terms import Terms, covering

_NEWTON_STEPS = 25
_FRACTIONS = np.array([1, 1 / 4, 1 / 16, 1 / 256, 0])
# Points to look at and to go downhill from, in a quick search and in a thorough one.
_QUICK, _THOROUGH = (1_024, 48), (16_384, 384)
_BLOCK = 2_048


class _Line(NamedTuple):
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
        self._constraints, self.direction = constraints, direction
        self._terms, self._basis = scaling.terms, scaling.basis
        self._half = (constraints.high - constraints.low) / 2
        placed = np.zeros((len(scaling.terms), len(frame)))
        of_terms = np.arange(len(scaling.ids)) + scaling.intercept
        placed[scaling.ids, of_terms] = direction.sign / scaling.deviation
        if (powers := scaling.powers) is not None:
            self._terms, places = covering(powers.monomials, len(self._half), closed=True)
            self._basis = powers.basis
            placed = (powers.of_terms.T @ placed)[np.argsort(places)]
        self._powers = self._terms.powers()
        self.matrix = self._along(direction.variable, placed)
        """From z to the slope's coefficients, on the same tree of terms."""
        for hinge, _ in direction.knots:  # Its term stands for a step: see `_stepped`.
            term = self._powers[:, hinge] > 0
            self.matrix[term] = placed[term] * self._half[direction.variable]
        self.columns = np.flatnonzero(self.matrix.any(axis=0))
        used = self._powers[self.matrix.any(axis=1)]
        self.varies = used.any(axis=0) & (self._half > 0)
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
        return self._values(self.matrix, x)

    def rounding(self, z: Floats) -> float:
        return EPS * float((np.abs(self.matrix) @ np.abs(z)).sum())

    @lazy
    def grid(self) -> Floats:
        """Points that cover the box."""
        return self._points(_QUICK[0], 0)

    @lazy
    def on_grid(self) -> Floats:
        return self.rows(self.grid)

    def lowest(self, z: Floats, near: Floats, seed: int | None = None) -> tuple[Floats, Floats]:
        """Local minima and their values, lowest first. Some searches start from `near`.

        With a `seed` the search is thorough, and has points of its own.
        """
        coef, (count, most) = self.matrix @ z, _QUICK if seed is None else _THOROUGH
        points = self.grid if seed is None else self._points(count, seed)
        order = np.argsort(self._values(coef, points), kind="stable")
        # The lowest points crowd into one basin, so as many again are spread over the box.
        starts = np.vstack([points[order[:most]], points[:: -(-len(points) // most)]])
        starts = np.vstack(
            [self._swept(coef, starts), near, self._moved_to(starts[0], self._sides)]
        )
        ends = self._downhill(coef, starts) if len(self.axes) else starts
        values = self._values(coef, ends)
        order = np.argsort(values, kind="stable")
        cells = np.round(ends[order][:, self.varies] / self._half[self.varies] * 1e3) + 0.0
        cells = np.column_stack([cells, self._pieces(ends[order])])
        kept = order[np.sort(np.unique(cells, axis=0, return_index=True)[1])]
        return ends[kept], values[kept]

    @lazy
    def _sides(self) -> Floats:
        """Of each knot in turn: the last value before it sets in, and the first after."""
        return np.array([x for _, k in self.direction.knots for x in (k, np.nextafter(k, np.inf))])

    def _pieces(self, x: Floats) -> Ints:
        return np.searchsorted(self._sides[::2], x[:, self.direction.variable])

    def _stepped(self, x: Floats) -> Floats:
        """With each hinge's slope in its place."""
        x = x.copy()
        for hinge, knot in self.direction.knots:
            x[:, hinge] = x[:, self.direction.variable] > knot
        return x

    def _values(self, coef: Floats, x: Floats) -> Floats:
        x = self._stepped(x)
        blocks = np.split(x, range(_BLOCK, len(x), _BLOCK))
        return np.concatenate([expand(self._terms, self._basis, part).T @ coef for part in blocks])

    def _along(self, variable: int, coef: Floats) -> Floats:
        """The derivative in half ranges, of each column of coefficients."""
        used = np.flatnonzero(self._powers[:, variable])
        factor = self._powers[used, variable] * self._half[variable] / self._basis.scale[variable]
        result = np.zeros(coef.shape)
        result[_lowered(self._terms, used, variable)] = (coef[used].T * factor).T
        return result

    def _points(self, count: int, seed: int) -> Floats:
        """Crowded toward the ends, where polynomials swing, and many of them on the faces."""
        low, high, levels = self._constraints.low, self._constraints.high, self._constraints.levels
        random = np.random.default_rng(seed)
        if self.varies.sum() == len(self.axes) <= 1:
            angles = np.linspace(0, 1, 16 * self._degree + 1)[:, None]
        else:
            angles = np.clip(random.uniform(-0.15, 1.15, (count, len(low))), 0, 1)
            angles[::8] = np.round(angles[::8])
        points = np.clip(low + self._half * (1 - np.cos(np.pi * angles)), low, high)
        for variables, values in levels:
            points[:, variables] = values[random.integers(len(values), size=len(points))]
        return np.vstack([points, self._moved_to(points[0], self._sides)])

    def _moved_to(self, point: Floats, values: Floats) -> Floats:
        """The point, moved to each of these values of the constrained variable."""
        points = np.tile(point, (len(values), 1))
        points[:, self.direction.variable] = values
        return points

    @lazy
    def _lines(self) -> list[_Line]:
        """One for each input that the slope depends on."""
        low, high, levels = self._constraints.low, self._constraints.high, self._constraints.levels
        blocks = [
            (variables, values) for variables, values in levels if self.varies[variables].any()
        ]
        for v in self.axes.tolist():
            angles = np.linspace(0, np.pi, 8 * self._powers[:, v].max() + 1)
            values = np.clip(low[v] + self._half[v] * (1 - np.cos(angles)), low[v], high[v])
            if v == self.direction.variable:
                variables = np.array([v, *(hinge for hinge, _ in self.direction.knots)])
                x = self._stepped(self._moved_to(low, np.append(values, self._sides)))
                blocks.append((variables, x[:, variables]))
            else:
                blocks.append((np.array([v]), values[:, None]))
        lines = []
        for variables, values in blocks:
            u = (values - self._basis.centre[variables]) / self._basis.scale[variables]
            parts, part = np.unique(self._powers[:, variables], axis=0, return_inverse=True)
            lines.append(_Line(variables, values, part, (u ** parts[:, None]).prod(axis=2)))
        return lines

    def _swept(self, coef: Floats, points: Floats) -> Floats:
        """Each input in turn goes to its lowest level or value, over any hill. A point keeps one of
        its inputs, or all would end in the same dip: every other one the constrained input."""
        points, basis = self._stepped(points), self._basis
        turns, is_odd = np.divmod(np.arange(len(points)), 2)
        for at, (variables, values, part, table) in enumerate(self._lines):
            is_own = variables[0] == self.direction.variable
            moving = np.where(is_odd, turns % len(self._lines) != at, not is_own)
            x = points[moving]
            x[:, variables] = (basis.centre + basis.scale)[variables]
            by_part = coef[:, None] * (part[:, None] == np.arange(len(table)))
            heights = expand(self._terms, basis, x).T @ by_part @ table
            x[:, variables] = values[heights.argmin(axis=1)]
            points[moving] = x
        return points

    def _downhill(self, coef: Floats, points: Floats) -> Floats:
        """Newton's method from every point at once, within its piece and at its levels."""
        axes, count, half = self.axes, len(self.axes), self._half[self.axes]
        box, along = self._constraints, self.direction.variable
        ends = np.array([box.low[along], *self._sides, box.high[along]]).reshape(-1, 2)
        starts, stops = ends[self._pieces(points)].T
        lows, highs = self._moved_to(box.low, starts), self._moved_to(box.high, stops)
        first = np.column_stack([self._along(v, coef) for v in axes.tolist()])
        second = np.hstack([self._along(v, first) for v in axes.tolist()])
        points, going = points.copy(), np.arange(len(points))
        noise = EPS * np.abs(coef).sum()
        for _ in range(_NEWTON_STEPS):
            x, low, high = points[going], lows[going][:, axes], highs[going][:, axes]
            gradient, at = self._values(first, x), x[:, axes]
            free = ~(((at <= low) & (gradient > 0)) | ((at >= high) & (gradient < 0)))
            hessian = self._values(second, x).reshape(-1, count, count)
            bends, ways = np.linalg.eigh(hessian * free[:, None] * free[:, :, None])
            pulls = np.einsum("pvw,pv->pw", ways, gradient * free)
            # Along a way that bends down or not at all, go as far as the box is wide.
            pulls /= np.maximum(bends, np.maximum(np.abs(pulls) / 2, noise + 1e-300))
            moves = np.einsum("pvw,pw->pv", ways, pulls) * free * half
            trials = np.repeat(x[:, None], len(_FRACTIONS), axis=1)
            reached = at[:, None] - _FRACTIONS[:, None] * moves[:, None]
            trials[:, :, axes] = np.clip(reached, low[:, None], high[:, None])
            values = self._values(coef, trials.reshape(-1, x.shape[1])).reshape(len(x), -1)
            points[going] = trials[np.arange(len(x)), values.argmin(axis=1)]
            if not len(going := going[values[:, -1] - values.min(axis=1) > noise]):
                break
        return points


def _lowered(terms: Terms, which: Ints, variable: int) -> Ints:
    """The places of these terms, each divided by the variable."""
    monomials = terms.monomials(which)
    passed = np.logical_or.accumulate(monomials == variable, axis=1)
    shifted = np.column_stack([monomials, np.full(len(which), -1)])[:, 1:]
    return terms.locate(np.where(passed, shifted, monomials))
