"""How uncertain a fit is.

Weights are precisions: a row of weight w has the variance σ²/w. With z the standardised terms in
the model, W the total weight and UᵀU their Gram matrix plus the ridge part of the penalty, the
fitted value has the variance σ²·(1 + ‖U⁻ᵀz‖²)/W. For least squares that is exact. Otherwise it
is the posterior of the Gaussian prior that the ridge part stands for, given the chosen terms.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import stdtrit

from regpoly.fitted.leverage_polynomial import leverage_polynomial
from regpoly.polynomial import Basis, BasisChange, Polynomial
from regpoly.polynomial.expansion import expand
from regpoly.support import lapack
from regpoly.support.checks import is_number, require
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import RegpolyError
from regpoly.support.lazy import lazy
from regpoly.support.parallel import linear_algebra, parallel_map, spans
from regpoly.terms import Terms, covering

# Leverage's polynomial repays its making from this many rows, and takes memory like terms².
_MANY_ROWS, _MOST_SQUARED_TERMS = 20_000, 2_000


@dataclass(frozen=True, eq=False)
class Spread:
    """The terms in the model, how they were standardised, and U."""

    basis: Basis
    monomials: Ints
    mean: Floats
    deviation: Floats
    factor: Floats
    intercept: bool

    @lazy
    def _tree(self) -> tuple[Terms, Ints]:
        return covering(self.monomials, len(self.basis.centre))

    def whitened(self, x: Floats) -> Floats:
        """U⁻ᵀz, as terms × rows."""
        terms, places = self._tree
        z = expand(terms, self.basis, x)[places] - self.mean[:, None]
        z /= self.deviation[:, None]
        rows, count = np.ascontiguousarray(z.T), len(z)
        if rows.size:
            factor = np.ascontiguousarray(self.factor)
            lapack.call("dtrtrs", "L", "N", "N", count, len(rows), factor, count, rows, count)
        return rows.T

    def leverage(self, x: Floats) -> Floats:
        """1 + ‖U⁻ᵀz‖² for each row, without the 1 for a fit through the origin."""
        result = np.full(len(x), float(self.intercept))

        def add(rows: slice) -> None:
            whitened = self.whitened(x[rows])
            result[rows] += np.einsum("tr,tr->r", whitened, whitened)

        with linear_algebra(None):
            if len(x) >= _MANY_ROWS and self._leverage_polynomial is not None:
                return self._leverage_polynomial(x)
            parallel_map(add, spans(len(x), max(256, 250_000 // len(self._tree[0]))))
        return result

    @lazy
    def _leverage_polynomial(self) -> Polynomial | None:
        if not 0 < len(self.mean) <= _MOST_SQUARED_TERMS:
            return None
        sizes = np.append(1.0, np.hypot(self.mean, self.deviation))
        monomials = np.pad(self.monomials, ((1, 0), (0, 0)), constant_values=-1)
        scaled = np.triu(self.factor) * (self.deviation / sizes[1:])
        means = np.append(1.0, self.mean / sizes[1:])
        gram_norm = float(np.abs(scaled.T @ scaled).sum(axis=1).max() + means @ means)
        return leverage_polynomial(self.basis, monomials, sizes, self._root(), gram_norm)

    def _root(self) -> Floats:
        """R with leverage = ‖Rᵀ·terms‖², where the constant comes first among the terms."""
        count = len(self.mean)
        root = np.zeros((count + 1, count + 1))
        if count:
            root[1:, :-1] = solve_triangular(self.factor, np.eye(count)) / self.deviation[:, None]
            root[0, :-1] = -self.mean @ root[1:, :-1]
        root[0, -1] = self.intercept
        return root

    def _tree_with(self, others: Ints, closed: bool) -> tuple[Terms, Ints]:
        """A tree for our terms and then these, and the places of both."""
        width = max(self.monomials.shape[1], others.shape[1])
        both = [
            np.pad(block, ((0, 0), (0, width - block.shape[1])), constant_values=-1)
            for block in (self.monomials, others)
        ]
        return covering(np.vstack(both), len(self.basis.centre), closed)

    def of_coefficients(self, basis: Basis, wanted: Ints) -> Floats:
        """As `_root`, for the coefficients of the monomials `wanted` in another basis."""
        count = len(self.mean)
        moves = not basis.same_as(self.basis)
        terms, places = self._tree_with(wanted, closed=moves)
        root = np.zeros((len(terms), count + 1))
        root[np.append(0, places[:count])] = self._root()
        if moves:
            root = BasisChange(terms, old=basis, new=self.basis).of_columns(root)
        return root[places[count:]]


@dataclass(frozen=True, eq=False)
class Uncertainty:
    exact: bool
    """Whether the model is least squares on terms that were fixed beforehand."""
    sigma: float | None
    freedom: float
    weight: float
    spread: Spread | None
    typical_leverage: float
    """Stands in everywhere for the spread of a model with too many terms to keep one."""
    is_known: bool = False
    """Whether the weights are absolute, so that σ is 1 and was not estimated."""
    widening: float = 1.0
    """Of the intervals of predictions, for terms that were chosen on few rows."""
    between: float = 0.0
    """The variance of subjects' effects, where a shortened model has let them go."""

    @property
    def noise_freedom(self) -> float:
        """The degrees of freedom of σ, for Student's t."""
        return np.inf if self.is_known else self.freedom

    @property
    def deviation(self) -> float:
        """σ, where it must be known."""
        if self.sigma is None:
            raise RegpolyError(
                "the model has as many coefficients as rows, so nothing is left to measure the "
                "noise with. Fit more rows, a lower degree or a penalty."
            )
        return self.sigma

    def reach(self, level: float) -> float:
        """How many deviations a prediction's interval goes each way."""
        return self._student(level) * self.widening

    def quantile(self, level: float) -> float:
        return self._student(level) * self.deviation

    def _student(self, level: float) -> float:
        valid = is_number(level, 0, 1) and 0 < level < 1
        require(valid, "level", "between 0 and 1, such as 0.95", level)
        return float(stdtrit(self.noise_freedom, (1 + level) / 2))

    def variance(self, x: Floats) -> Floats:
        """Of the polynomial's value at each row of variables."""
        spread = self.spread
        leverage = np.full(len(x), self.typical_leverage) if spread is None else spread.leverage(x)
        return self.deviation**2 / self.weight * leverage

    def of_change(self, x: Floats, others: Floats) -> Floats:
        """The variance of the polynomial's change from each row of variables to another."""
        if self.spread is None or self.sigma is None:
            return np.full(len(x), np.inf)
        here, there = np.hsplit(self.spread.whitened(np.vstack([x, others])), 2)
        return self.sigma**2 / self.weight * np.square(here - there).sum(axis=0)
