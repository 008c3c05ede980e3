"""The problem that every solver is given.

With the terms standardised into the columns of A, and q the centred target,

    minimise  ½‖Aφ − q‖² + alpha · Σⱼ ( r·|θⱼ| + (1 − r)/2 · θⱼ² ),    θⱼ = penaltyⱼ · φⱼ.

The columns always have length 1, which solvers need for accuracy. `standardize=False` changes
only the penalty factors, which are otherwise 1.
"""

from dataclasses import dataclass, replace

import numpy as np

from regpoly.polynomial import Basis, Polynomial
from regpoly.summary.scatter import Scatter
from regpoly.summary.summary import EPS, NeedsRoot
from regpoly.support import lapack
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy
from regpoly.terms import Terms

TOLERANCE = 1e-9
"""A fit is certified when its gap is no larger."""
CONSTANT = 1e-6
"""A term whose deviation is a smaller share of its size is constant but for rounding, as is the
centred square of an input with two equally common values."""


@dataclass(frozen=True, eq=False)
class Scaling:
    """What the columns of a problem stand for: column j is (term ids[j] − mean) / deviation."""

    terms: Terms
    basis: Basis
    ids: Ints
    mean: Floats
    deviation: Floats
    y_mean: float
    standardize: bool

    @lazy
    def penalty(self) -> Floats:
        if self.standardize:
            return np.ones(len(self.ids))
        # Beyond these bounds a term is free or forbidden to every digit, and squares overflow.
        return np.clip(self.theta(np.ones(len(self.ids))), 1e-140, 1e140)

    def theta(self, phi: Floats) -> Floats:
        if self.standardize:
            return phi
        with np.errstate(over="ignore"):
            return np.ldexp(phi / self.deviation, -self.basis.exponents(self.terms)[self.ids])

    def select(self, columns: Ints) -> "Scaling":
        return replace(
            self, ids=self.ids[columns], mean=self.mean[columns], deviation=self.deviation[columns]
        )

    def coefficients(self, phi: Floats) -> tuple[Floats, Floats]:
        """The constant and the coefficients of the terms, for one φ or a row for each."""
        coef = phi / self.deviation
        return self.y_mean - coef @ self.mean, coef

    def polynomial(self, phi: Floats) -> Polynomial:
        constant, coef = self.coefficients(phi)
        used = np.flatnonzero(coef)
        ids, coef = np.append(0, self.ids[used]), np.append(constant, coef[used])
        if len(ids) == len(self.terms) and (ids[1:] > ids[:-1]).all():
            return Polynomial(self.terms, self.basis, coef, np.zeros(len(coef)))
        return Polynomial.of(self.terms.monomials(ids), self.basis, coef)


@dataclass(frozen=True, eq=False)
class Solutions:
    """Fits at some alphas: a row of φ and a certificate's gap for each."""

    scaling: Scaling
    phi: Floats
    gaps: Floats
    undetermined: int = 0
    """For least squares, the number of coefficients that the data leave free."""


@dataclass(frozen=True, eq=False)
class Problem:
    """Given as `root`, the rows of which are A's columns and then q, or else by their Gram."""

    scaling: Scaling
    rows: int
    weight: float
    root: Floats | None
    products: Floats | None = None
    noise: float = EPS
    """The largest rounding error in a column."""

    @classmethod
    def of(cls, scatter: Scatter, standardize: bool) -> "Problem":
        deviations = scatter.deviations
        ids = np.flatnonzero(deviations[1:-1] > CONSTANT * scatter.sizes[1:-1]) + 1
        loss = float((scatter.sizes[ids] / deviations[ids]).max(initial=1.0))
        scaling = Scaling(
            scatter.terms, scatter.basis, ids, scatter.means[ids], deviations[ids],
            float(scatter.means[-1]), standardize,
        )  # fmt: skip
        kept, lengths = np.append(ids, len(deviations) - 1), np.append(scaling.deviation, 1.0)
        if scatter.is_root:
            root = scatter.matrix[kept] / lengths[:, None]
            return cls(scaling, scatter.rows, scatter.weight, root, None, EPS * loss)
        if loss > 100:
            raise NeedsRoot
        products = _submatrix(scatter.matrix, kept) / lengths
        products /= lengths[:, None]
        return cls(scaling, scatter.rows, scatter.weight, None, products)

    def __len__(self) -> int:
        return len(self.scaling.ids)

    @lazy
    def bordered(self) -> Floats:
        """The Gram matrix of A's columns and then q."""
        if self.products is not None:
            return self.products
        assert self.root is not None
        return self.root @ self.root.T

    @property
    def gram(self) -> Floats:
        return self.bordered[:-1, :-1]

    @lazy
    def cross(self) -> Floats:
        """Aᵀq."""
        return self.bordered[-1, :-1] if self.root is None else self.root[:-1] @ self.root[-1]

    @lazy
    def total(self) -> float:
        """‖q‖², the error of the constant model."""
        return float(self.bordered[-1, -1] if self.root is None else self.root[-1] @ self.root[-1])

    def require_root(self) -> Floats:
        if self.root is None:
            raise NeedsRoot
        return self.root

    def select(self, columns: Ints) -> "Problem":
        kept = np.append(columns, len(self))
        return replace(
            self,
            scaling=self.scaling.select(columns),
            root=None if self.root is None else self.root[kept],
            products=None if self.products is None else _submatrix(self.products, kept),
        )

    def largest_alpha(self, l1_ratio: float) -> float:
        """The least alpha at which every coefficient is zero."""
        return float((np.abs(self.cross) / self.scaling.penalty).max(initial=0.0)) / l1_ratio

    def mean_squared_error(self, phi: Floats) -> float:
        v = np.append(phi, -1.0)
        if self.root is not None:
            return float(np.square(v @ self.root).sum())
        error = float(v @ self.bordered @ v)
        if EPS * (np.abs(phi).sum() + np.sqrt(self.total)) ** 2 > 1e-8 * error:
            raise NeedsRoot
        return error

    def objective(self, phi: Floats, alpha: float, l1_ratio: float) -> float:
        theta = self.scaling.penalty * phi
        size = l1_ratio * np.abs(theta).sum() + (1 - l1_ratio) / 2 * theta @ theta
        return self.mean_squared_error(phi) / 2 + alpha * float(size)

    def slopes(self, phi: Floats) -> Floats:
        """Aᵀ(q − Aφ), for one φ or a row for each."""
        if self.root is None:
            return self.cross - phi @ self.gram
        return (self.root[-1] - phi @ self.root[:-1]) @ self.root[:-1].T

    def stacked(self, ridge: Floats) -> Floats:
        """Rᵀ for [A q] with the rows diag(√ridge) beneath A."""
        root = self.require_root()
        triangle = np.diag(np.append(np.sqrt(ridge), 0.0))
        if root.shape[1]:
            lapack.absorb(triangle, root.copy())
        return triangle


def _submatrix(matrix: Floats, kept: Ints) -> Floats:
    if len(kept) == len(matrix) - kept[0] and (np.diff(kept) == 1).all():
        return matrix[kept[0] :, kept[0] :]
    return matrix[kept][:, kept].copy(order="C")
