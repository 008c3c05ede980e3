"""The problem that every solver is given.

With the terms standardised into the columns of A, and q the centred target,

    minimise  ½‖Aφ − q‖² + alpha · Σⱼ ( r·|θⱼ| + (1 − r)/2 · θⱼ² ),    θⱼ = factorⱼ · φⱼ.

The columns always have length 1, which solvers need for accuracy. `standardize=False`, and terms
that are penalised more or less than others, change only the factors.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from regpoly.polynomial import Basis, Polynomial, Powers
from regpoly.solvers.penalty import FREE, Penalty
from regpoly.summary.precision import CONSTANT, EPS, GRAM_MEAN, GRAM_PRIOR, GRAM_SQUARES, NeedsRoot
from regpoly.summary.scatter import Scatter
from regpoly.support import lapack
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy
from regpoly.terms import Terms

_MOST_TWINS = 10_000

TOLERANCE = 1e-9
"""A fit is certified when its gap is no larger."""


@dataclass(frozen=True, eq=False)
class Scaling:
    """What the columns of a problem stand for: column j is (term ids[j] − mean) / deviation."""

    terms: Terms
    basis: Basis
    ids: Ints
    mean: Floats
    deviation: Floats
    y_mean: float
    intercept: bool
    penalty: Penalty

    @property
    def standardize(self) -> bool:
        return self.penalty.standardize

    @property
    def has_equal_factors(self) -> bool:
        return self.standardize and self.penalty.factors is None

    @lazy
    def powers(self) -> Powers | None:
        return self.basis.in_powers(self.terms)

    @lazy
    def column_sizes(self) -> Floats:
        """Of each column, before its mean is taken off."""
        return np.hypot(1, self.mean / self.deviation)

    @lazy
    def sizes(self) -> Floats:
        """Of the numbers that `predict` adds up for each column, which can cancel."""
        if self.powers is None:
            return self.column_sizes
        return abs(self.powers.of_terms).sum(axis=1)[self.ids] / self.deviation

    @lazy
    def units(self) -> Floats:
        """θ for φ = 1."""
        ones = np.ones(len(self.ids))
        return ones if self.standardize else np.clip(self.theta(ones), FREE, 1 / FREE)

    @lazy
    def factors(self) -> Floats:
        return self.units if self.has_equal_factors else self.penalty.of(self.ids, self.units)

    def entry_alpha(self, cross: Floats, l1_ratio: float) -> float:
        """The alpha below which a penalised term enters a fit that has none."""
        penalised = self.factors > FREE
        return float((np.abs(cross) / self.factors).max(where=penalised, initial=0.0)) / l1_ratio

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

    def phi_of(self, polynomial: Polynomial) -> Floats:
        """For a polynomial in these terms about any centre."""
        moved, coef = polynomial.in_basis(self.basis), np.zeros(len(self.terms))
        coef[self.terms.locate(moved.terms.monomials())] = moved.coef
        return coef[self.ids] * self.deviation

    def polynomial(self, phi: Floats) -> Polynomial:
        constant, coef = self.coefficients(phi)
        if (powers := self.powers) is not None:
            every = np.bincount(np.append(0, self.ids), np.append(constant, coef), len(self.terms))
            return Polynomial.of(powers.monomials, powers.basis, powers.of_terms.T @ every)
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
    constant_ids: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    """The terms that were offered, and have no column because they do not vary."""
    is_steadied: bool = False
    """Whether a prior outweighs the rounding in its Gram matrix."""

    @classmethod
    def of(cls, scatter: Scatter, offered: Ints, penalty: Penalty) -> "Problem":
        deviations = scatter.deviations
        varies = deviations[offered] > CONSTANT * scatter.sizes[offered]
        ids, constant = offered[varies], offered[~varies]
        losses = scatter.sizes[ids] / deviations[ids]
        loss = float(losses.max(initial=1.0))
        scaling = Scaling(
            scatter.terms, scatter.basis, ids, scatter.means[ids], deviations[ids],
            float(scatter.means[-1]), scatter.intercept, penalty.on(scatter.weight),
        )  # fmt: skip
        kept, lengths = np.append(ids, len(deviations) - 1), np.append(scaling.deviation, 1.0)
        if scatter.is_root:
            root = scatter.matrix[kept] / lengths[:, None]
            return cls(scaling, scatter.rows, scatter.weight, root, None, EPS * loss, constant)
        is_steadied = penalty.is_prior and bool(
            np.linalg.norm(losses / scaling.factors) < (GRAM_PRIOR / EPS) ** 0.5
        )
        if loss > GRAM_MEAN and not is_steadied:
            raise NeedsRoot
        products = _submatrix(scatter.matrix, kept) / lengths
        products /= lengths[:, None]
        return cls(
            scaling, scatter.rows, scatter.weight, None, products, EPS, constant, is_steadied
        )

    def __len__(self) -> int:
        return len(self.scaling.ids)

    @lazy
    def bordered(self) -> Floats:
        """The Gram matrix of A's columns and then q."""
        if self.products is not None:
            return self.products
        assert self.root is not None
        return self.root @ self.root.T

    @lazy
    def last_factor(self) -> dict[bytes, tuple[Floats, float]]:
        """By its ridge. A fit needs the same one again for its intervals."""
        return {}

    @property
    def gram(self) -> Floats:
        return self.bordered[:-1, :-1]

    @lazy
    def cross(self) -> Floats:
        """Aᵀq."""
        return self.bordered[-1, :-1] if self.root is None else self.root[:-1] @ self.root[-1]

    @lazy
    def total(self) -> float:
        """‖q‖², the error of the constant model. Rounding may take a fold's below 0."""
        total = self.bordered[-1, -1] if self.root is None else self.root[-1] @ self.root[-1]
        return max(float(total), 0.0)

    def require_root(self) -> Floats:
        if self.root is None:
            raise NeedsRoot
        return self.root

    def select(self, columns: Ints) -> "Problem":
        kept = np.append(columns, len(self))
        return replace(
            self,
            scaling=self.scaling.select(columns),
            constant_ids=self.constant_ids[:0],
            root=None if self.root is None else self.root[kept],
            products=None if self.products is None else _submatrix(self.products, kept),
        )

    def aimed_at(self, fit: Solutions) -> "Problem":
        """With the first of these fits as its target."""
        phi = np.nan_to_num(fit.phi[0])
        cross = self.gram @ phi
        products = np.block([[self.gram, cross[:, None]], [cross, cross @ phi]])
        return replace(self, scaling=fit.scaling, root=None, products=products)

    def twins(self) -> list[tuple[int, int]]:
        """Pairs of terms in different variables that are alike on every row, the lowest first.

        The powers of one input with few values are alike too, but they share one effect.
        """
        ids, monomials = self.scaling.ids, self.scaling.terms.monomials(self.scaling.ids)
        later, earlier = np.nonzero(np.tril(np.abs(self.gram) > 1 - 1e-12, -1))
        return [
            (int(ids[a]), int(ids[b]))
            for a, b in zip(earlier[:_MOST_TWINS], later[:_MOST_TWINS], strict=True)
            if {*monomials[a], -1} != {*monomials[b], -1}
        ]

    def mean_squared_error(self, phi: Floats) -> float:
        return float(self.mean_squared_errors(phi[None])[0])

    def mean_squared_errors(self, phi: Floats) -> Floats:
        """For a row of φ each."""
        v = np.column_stack([phi, np.full(len(phi), -1.0)])
        if self.root is not None:
            return np.square(v @ self.root).sum(axis=1)
        return self._resolved(phi, np.einsum("ij,ij->i", v @ self.bordered, v))

    def errors_at_optima(self, phi: Floats, alphas: Floats, l1_ratio: float) -> Floats:
        """The same for optimal rows. Their slopes equal the penalty's, which spares a product."""
        if self.root is not None:
            return self.mean_squared_errors(phi)
        theta = np.abs(self.scaling.factors * phi)
        pull = alphas * np.einsum("ij,ij->i", theta, l1_ratio + (1 - l1_ratio) * theta)
        return self._resolved(phi, self.total - phi @ self.cross - pull)

    def _resolved(self, phi: Floats, errors: Floats) -> Floats:
        # The entries' roundings are independent, so they add in squares.
        if (4 * EPS * (np.einsum("ij,ij->i", phi, phi) + self.total) > GRAM_SQUARES * errors).any():
            raise NeedsRoot
        return errors

    def size(self, phi: Floats, l1_ratio: float) -> float:
        """The penalty, less its alpha."""
        theta = self.scaling.factors * phi
        return float(l1_ratio * np.abs(theta).sum() + (1 - l1_ratio) / 2 * theta @ theta)

    def objective(self, phi: Floats, alpha: float, l1_ratio: float) -> float:
        return self.mean_squared_error(phi) / 2 + alpha * self.size(phi, l1_ratio)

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
