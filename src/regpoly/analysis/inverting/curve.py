"""A model as curves along one input: where they take given values, and where their bands do.

All of it is in the input's own variable. Every scale comes from the training range, so that
bounds choose among the solutions and change none of them.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.polynomial import chebyshev

from regpoly.axes import Variable
from regpoly.fitted.fitted import Fitted
from regpoly.predict.intervals import band
from regpoly.predict.points import Points, fitted_at, slopes_at
from regpoly.predict.precision import Noise
from regpoly.predict.sections import corners_of, moved, resolved, to_input
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import RegpolyError
from regpoly.support.parallel import spans

# In training ranges. An interval that is still open at the last is taken to have no end.
_STEPS = np.geomspace(1e-3, 1e6, 160)
_STEPS_AT_ONCE, _MOST_POINTS = 16, 200_000
# SciPy's solver for arrays takes as long to start as this many roots take one by one.
_SOLVED_ALONE = 4


class Curves:
    """One for each encoded row in `held`. Wherever `of` is asked for, it numbers them."""

    def __init__(
        self, model: Fitted, position: int, ends: tuple[float, float], held: Floats
    ) -> None:
        self._model, self._held, self._ends = model, held, ends
        self._variable = variable = Variable(position, model.columns[position])
        self._low, self._high = variable.low, variable.high
        self._width = self._high - self._low or abs(self._low) or 1.0
        with np.errstate(all="ignore"):
            far = self._width * 4.0 ** np.arange(250)
            self._far = np.append(self._low - far, self._high + far)
            self.turns = self._turning_points()
            """Curves × points, between which none turns. Further points do no harm."""

    def points(self, x: Floats, of: Ints) -> Points:
        x, of = np.broadcast_arrays(x, of)
        values = to_input(self._variable, x.ravel())
        return moved(self._model, self._held[of.ravel()], self._variable.position, values)

    def __call__(self, x: Floats, of: Ints) -> Floats:
        return fitted_at(self._model, self.points(x, of)).reshape(np.broadcast(x, of).shape)

    def _slopes(self, x: Floats, of: Ints) -> Floats:
        slopes = slopes_at(self._model, self.points(x, of))[:, self._variable.position]
        return slopes.reshape(np.broadcast(x, of).shape)

    def _turning_points(self) -> Floats:
        """A polynomial's are the roots of its slope. Any other shape's are bracketed on a grid."""
        model, variable, every = self._model, self._variable, np.arange(len(self._held))[:, None]
        degree = max(model.polynomial.terms.degree, 1)
        nodes = chebyshev.chebpts1(degree + 1)
        values = np.nan_to_num(self(self._low + self._width * (nodes + 1) / 2, every))
        slopes = chebyshev.chebder(chebyshev.chebfit(nodes, values.T, degree))
        turns = [self._low + self._width * (chebyshev.chebroots(s).real + 1) / 2 for s in slopes.T]
        grid = self._grid()
        parts = spans(len(every), _MOST_POINTS // len(grid) or 1)
        rises = np.vstack([self._slopes(grid, every[part]) > 0 for part in parts])
        of, after = np.nonzero(rises[:, 1:] != rises[:, :-1])
        found = zeros(self._slopes, grid[after], grid[after + 1], self._width, of)
        turns = list(map(np.append, turns, np.split(found, of.searchsorted(every[1:, 0]))))
        corners = variable.transform.forward(corners_of(model, variable.position))
        padded = np.full((len(turns), 1 + max(map(len, turns))), self._low)
        for row, points in zip(padded, turns, strict=True):
            row[: len(points)] = points
        return np.hstack([padded, np.tile(corners, (len(turns), 1))])

    def _grid(self) -> Floats:
        variable, steps = self._variable, self._width * _STEPS
        outer = np.clip([*(self._low - steps), *(self._high + steps)], *self._ends)
        grid = to_input(variable, np.append(np.linspace(self._low, self._high, 200), outer))
        grid = resolved(self._model, variable.position, grid[np.isfinite(grid)], _MOST_POINTS)
        if len(grid) >= _MOST_POINTS:
            raise RegpolyError(
                f"the model turns too often along {variable.column.name!r} to list its solutions. "
                "Narrow the bounds."
            )
        # At a corner the slope is that of one side, so the other is looked at too.
        corners = corners_of(self._model, variable.position)
        beside = np.add.outer(corners, 1e-12 * np.ptp(variable.scale.ends) * np.array([-1, 1]))
        grid = variable.transform.forward(np.append(grid, beside))
        return np.unique(grid[np.isfinite(grid)])

    def knots(self) -> tuple[Floats, Floats]:
        """For each curve, points from end to end between which it does not turn, and its values."""
        shared = np.unique(np.clip([*self._far, *self._ends], *self._ends))
        x = np.hstack([self.turns, np.tile(shared, (len(self.turns), 1))])
        x = np.sort(np.clip(x, *self._ends))
        values = self(x, np.arange(len(x))[:, None])
        return x, np.where(np.isfinite(values), values, np.nan)

    def roots(self, y: Floats, of: Ints) -> tuple[Ints, Floats]:
        """Each x at which a curve is y, on the fit's scale, and the position of that y."""
        (knots, values), every = self.knots(), np.arange(len(self._held))[:, None]
        polynomial, centre = self._model.polynomial, self._model.polynomial.basis.centre
        absolute = replace(polynomial, coef=np.abs(polynomial.coef))
        with np.errstate(all="ignore"):
            sizes = absolute(centre + np.abs(self.points(knots, every).x - centre))
            usual = np.abs(self(np.array([self._low, self._high]), every)).max(axis=1)
            rounding = 4e-16 * np.fmin(sizes, 1e300).reshape(knots.shape) + 1e-14 * usual[:, None]
        is_level = np.fmin.reduce(values, axis=1) == np.fmax.reduce(values, axis=1)
        values[is_level & (self._ends[0] < self._ends[1])] = np.nan
        misses = values[of] - y[:, None]
        signs = np.sign(misses) * (np.abs(misses) > rounding[of] + 1e-14 * np.abs(y[:, None]))
        # Neighbouring knots that both touch the value are one flat root.
        touches = signs == 0
        touches[:, 1:] &= signs[:, :-1] != 0
        touched, at = np.nonzero(touches)
        crossed, after = np.nonzero(signs[:, :-1] * signs[:, 1:] < 0)
        a, b = knots[of[crossed], after], knots[of[crossed], after + 1]
        found = zeros(lambda x, y, of: self(x, of) - y, a, b, self._width, y[crossed], of[crossed])
        return np.append(touched, crossed), np.append(knots[of[touched], at], found)

    def edges(
        self, roots: Floats, y: Floats, of: Ints, level: float, noise: Noise, stated: Floats,
        added: Floats,
    ) -> Floats:  # fmt: skip
        """Fieller's interval: the stretch around each root whose own intervals hold its y.

        y is in the target's units, and has the `stated` noise and what `noise` gives. `added` is
        as for `band`.
        """

        def slack(x: Floats, root: Ints) -> Floats:
            points, each = self.points(x, of[root]), np.broadcast_to(root, x.shape).ravel()
            fitted = fitted_at(self._model, points)
            whole = stated[each] + noise(points.encoded)
            low, high = band(self._model, points, fitted, level, whole, added[each])
            return np.fmin(np.minimum(y[each] - low, high - y[each]), 1e300).reshape(x.shape)

        # Noise that follows the input, and transforms, change fastest near zero.
        small = self._width * np.append(np.geomspace(1e-12, 1e-2, 11), 0)
        stops = np.hstack([self.turns[of], np.tile([*small, *-small], (len(of), 1))])
        edges = np.tile([-np.inf, np.inf], (len(roots), 1))
        for edge, way in zip(edges.T, (-1, 1), strict=True):
            ahead = way * (stops - roots[:, None])
            steps = np.tile(np.append(0, self._width * _STEPS), (len(of), 1))
            steps = np.hstack([steps, np.where(ahead > 0, ahead, np.inf)])
            path = roots[:, None] + way * np.sort(np.minimum(steps, self._width * _STEPS[-1]))
            beyond = np.zeros(len(roots), dtype=np.int64)
            for start in range(1, path.shape[1], _STEPS_AT_ONCE):
                if not len(root := np.flatnonzero(beyond == 0)):
                    break
                with np.errstate(all="ignore"):
                    misses = slack(path[root, start : start + _STEPS_AT_ONCE], root[:, None]) < 0
                beyond[root] = (start + misses.argmax(axis=1)) * misses.any(axis=1)
            root = np.flatnonzero(beyond)
            a, b = path[root, beyond[root] - 1], path[root, beyond[root]]
            edge[root] = zeros(slack, a, b, self._width, root)
        return edges


def zeros(
    function: Callable[..., Floats], a: Floats, b: Floats, width: float, *args: np.ndarray
) -> Floats:
    """Between each a and b, to the precision of `width`. If rounding hides it, it is a."""
    from scipy.optimize import brentq
    from scipy.optimize.elementwise import find_root

    low, high, tolerance = np.minimum(a, b), np.maximum(a, b), 1e-17 * width

    def alone(i: int) -> float:
        def value(x: float) -> float:
            return float(function(np.array([x]), *(values[i : i + 1] for values in args))[0])

        if not np.sign(value(low[i])) * np.sign(value(high[i])) <= 0:
            return float(a[i])
        return float(brentq(value, low[i], high[i], xtol=tolerance, maxiter=2000))

    with np.errstate(all="ignore"):
        if len(a) <= _SOLVED_ALONE:
            return np.array([alone(i) for i in range(len(a))], dtype=np.float64)
        found = find_root(function, (low, high), args=args, tolerances={"xatol": tolerance})
    return np.where(found.success, found.x, a)
