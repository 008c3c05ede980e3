"""A model of one input as a curve: where it takes given values, and where its band does.

All of it is in the polynomial's own variable and values. Every scale comes from the training
range, so that bounds choose among the solutions and change none of them.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev, polynomial
from scipy.optimize import brentq
from scipy.optimize.elementwise import find_root

from regpoly.axes import Factor, variables_of
from regpoly.fitted.fitted import Fitted
from regpoly.predict.precision import Noise, even_noise
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import RegpolyError, listed
from regpoly.support.parallel import spans

# An interval that is still open this many training ranges away is taken to have no end.
_FURTHEST = 1e6
# SciPy's solver for arrays takes as long to start as this many roots take one by one.
_SOLVED_ALONE = 4


class Curve:
    def __init__(self, model: Fitted, purpose: str) -> None:
        if len(model.columns) != 1 or isinstance(model.columns[0], Factor):
            raise RegpolyError(
                f"{purpose} needs a model of one numeric input, and this one has "
                f"{listed(model.features)}. Fit it with one feature."
            )
        self._model, self.variable = model, variables_of(model.columns)[0]
        self._low, self._high = self.variable.low, self.variable.high
        self.width = self._high - self._low or abs(self._low) or 1.0
        self._turns = self._turning_points()

    def __call__(self, x: Floats) -> Floats:
        return self._model.polynomial(x.reshape(-1, 1)).reshape(x.shape)

    def reach(self) -> tuple[float, float]:
        """The values that the variable can take."""
        if self.variable.held:
            return self._low, self._high
        return -np.inf if self.variable.transform.power in (0, 1) else 0.0, np.inf

    def _turning_points(self) -> Floats:
        """With others, which do no harm. Chebyshev's basis is for those among the rows."""
        own = self._model.polynomial
        if own.terms.degree < 2:
            return np.zeros(0)
        domain = [self._low, self._low + self.width]
        inner = Chebyshev.interpolate(self, own.terms.degree, domain).deriv().trim().roots().real
        slope = polynomial.polyder(own.coef)
        outer = polynomial.polyroots(polynomial.polytrim(slope, 1e-200 * np.abs(slope).max())).real
        outer = own.basis.centre[0] + own.basis.scale[0] * outer
        is_inner = (self._low <= inner) & (inner <= self._high)
        return np.append(inner[is_inner], outer[(outer <= self._low) | (outer >= self._high)])

    def knots(self, low: float, high: float) -> tuple[Floats, Floats]:
        """Points from low to high between which the curve does not turn, and its values there."""
        with np.errstate(over="ignore"):
            steps = self.width * 4.0 ** np.arange(250)
        x = np.concatenate([self._turns, self._low - steps, self._high + steps])
        x = np.unique([low, *x[(low < x) & (x < high)], high])
        values = self(x)
        return x[np.isfinite(values)], values[np.isfinite(values)]

    def roots(self, y: Floats, low: float, high: float) -> tuple[Ints, Floats]:
        """Each solution, in order, and the position of the value that it is for."""
        knots, values = self.knots(low, high)
        if not len(knots) or (low < high and np.ptp(values) == 0):
            return np.zeros(0, dtype=np.int64), np.zeros(0)
        own = self._model.polynomial
        with np.errstate(over="ignore"):
            u = np.abs(knots - own.basis.centre[0]) / own.basis.scale[0]
            sizes = np.minimum(polynomial.polyval(u, np.abs(own.coef)), 1e300)
        usual = np.abs(self(np.array([self._low, self._high]))).max()
        misses = values - y[:, None]
        rounding = 4e-16 * sizes + 1e-14 * (usual + np.abs(y[:, None]))
        signs = np.sign(misses) * (np.abs(misses) > rounding)
        # Neighbouring knots that both touch the value are one flat root.
        touches = signs == 0
        touches[:, 1:] &= signs[:, :-1] != 0
        touched, at = np.nonzero(touches)
        crossed, after = np.nonzero(signs[:, :-1] * signs[:, 1:] < 0)
        found = self.zeros(lambda x, y: self(x) - y, knots[after], knots[after + 1], y[crossed])
        which, x = np.append(touched, crossed), np.append(knots[at], found)
        order = np.lexsort((x, which))
        return which[order], x[order]

    def zeros(self, function: Callable[..., Floats], a: Floats, b: Floats, *args: Floats) -> Floats:
        """Between each a and b. Where rounding hides the change of sign, it is a."""
        low, high, tolerance = np.minimum(a, b), np.maximum(a, b), 1e-17 * self.width

        def alone(own: slice) -> float:
            def at(x: float) -> float:
                return float(function(np.array([x]), *(values[own] for values in args))[0])

            ends = low[own.start], high[own.start]
            if not np.sign(at(ends[0])) * np.sign(at(ends[1])) <= 0:
                return float(a[own.start])
            return float(brentq(at, *ends, xtol=tolerance, maxiter=2000))

        with np.errstate(all="ignore"):
            if len(a) <= _SOLVED_ALONE:
                return np.array([alone(slice(i, i + 1)) for i in range(len(a))], dtype=np.float64)
            found = find_root(function, (low, high), args=args, tolerances={"xatol": tolerance})
        return np.where(found.success, found.x, a)

    def grid(self) -> Floats:
        """Points close enough together to see where a band first lets go of a value."""
        steps = np.geomspace(1e-3, _FURTHEST, 200) * self.width
        # Noise that follows the input, and transforms, change fastest near zero.
        small = np.geomspace(1e-12, 1, 120) * self.width
        inner = np.linspace(self._low, self._high, 500)
        x = np.concatenate(
            [inner, self._turns, self._low - steps, self._high + steps, small, -small, [0.0]]
        )
        least, most = self.reach()
        x = np.unique(x[(least <= x) & (x <= most)])
        return x[np.abs(x - self._low) <= 2 * _FURTHEST * self.width]

    def half_widths(self, x: Floats, level: float, noise: Noise, share: Floats | float) -> Floats:
        """For the mean of measurements whose noise is `share` times that which `noise` gives."""
        with np.errstate(all="ignore"):
            own = share * noise(self.variable.transform.inverse(x)[:, None])
            uncertainty = self._model.uncertainty
            variance = uncertainty.variance(x[:, None]) + uncertainty.deviation**2 * own
            return uncertainty.reach(level) * np.sqrt(variance)

    def edges(self, roots: Floats, y: Floats, level: float, noise: Noise, share: Floats) -> Floats:
        """Fieller's interval: the stretch around each root whose own intervals hold its y."""

        def slack(x: Floats, y: Floats, share: Floats) -> Floats:
            return np.fmin(self.half_widths(x, level, noise, share), 1e300) - np.abs(self(x) - y)

        grid, edges = self.grid(), np.tile([-np.inf, np.inf], (len(roots), 1))
        beyond = self._first_beyond(grid, roots, y, level, noise, share)
        root, side = np.nonzero(beyond >= 0)
        at = beyond[root, side]
        before = grid[np.clip(at + 1 - 2 * side, 0, len(grid) - 1)]
        # The grid point on the near side may lie past the root, which is then the nearer start.
        is_between = (before - roots[root]) * (grid[at] - before) > 0
        start = np.where(is_between, before, roots[root])
        edges[root, side] = self.zeros(slack, start, grid[at], y[root], share[root])
        return edges

    def _first_beyond(
        self, grid: Floats, roots: Floats, y: Floats, level: float, noise: Noise, share: Floats
    ) -> Ints:
        """Below and above each root, the nearest grid point whose interval misses y, or -1."""
        values, found = self(grid), np.empty((len(roots), 2), dtype=np.int64)
        with np.errstate(all="ignore"):
            of_mean = self.half_widths(grid, level, even_noise, 0.0) ** 2
            raw = self.variable.transform.inverse(grid)[:, None]
            of_noise = self._model.uncertainty.quantile(level) ** 2 * noise(raw)
            for rows in spans(len(roots), 200):
                misses = np.square(values - y[rows, None]) > of_mean + share[rows, None] * of_noise
                below = (misses & (grid < roots[rows, None]))[:, ::-1]
                above = misses & (grid > roots[rows, None])
                found[rows, 0] = np.where(below.any(axis=1), len(grid) - 1 - below.argmax(1), -1)
                found[rows, 1] = np.where(above.any(axis=1), above.argmax(axis=1), -1)
        return found
