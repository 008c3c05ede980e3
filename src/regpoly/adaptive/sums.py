"""What ridge needs of some rows: the sums of products of the terms and the target."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from regpoly.adaptive.products import Products
from regpoly.rows.batches import Batch
from regpoly.support import lapack
from regpoly.support.compiled import Floats, Ints

# A term whose variance is a smaller share of its penalty is shrunk to next to nothing.
_SILENCED = 0.01


@dataclass(frozen=True, eq=False)
class Sums:
    rows: int
    raw: Floats
    """Σ w·z·zᵀ, where z is 1, the terms, and last the target less `origin`."""
    origin: float
    low: Floats
    high: Floats
    """The range of each variable."""

    @classmethod
    def of(cls, products: Products, origin: float, batch: Batch) -> "Sums":
        root = None if batch.weights is None else np.sqrt(batch.weights)
        raw = np.zeros((len(products) + 2,) * 2)
        for rows, values in products.chunks(batch.x, root, spare=1):
            values[-1] = values[0] * (batch.y[rows] - origin)
            raw += values @ values.T
        x = np.asfortranarray(batch.x)
        return cls(len(batch), raw, origin, x.min(0, initial=np.inf), x.max(0, initial=-np.inf))

    def __add__(self, other: "Sums") -> "Sums":
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Sums(self.rows + other.rows, self.raw + other.raw, self.origin, low, high)

    def select(self, terms: Ints) -> "Sums":
        kept = np.concatenate([[0], terms + 1, [-1]])
        return Sums(self.rows, self.raw[kept][:, kept], self.origin, self.low, self.high)

    @property
    def weight(self) -> float:
        return float(self.raw[0, 0])

    @cached_property
    def mean(self) -> Floats:
        return self.raw[0, 1:] / self.weight

    @cached_property
    def covariance(self) -> Floats:
        """Of the terms, and last the target."""
        covariance = self.raw[1:, 1:] / self.weight
        covariance -= np.outer(self.mean, self.mean)
        return covariance


@dataclass(frozen=True, eq=False)
class Ridge:
    """Minimises the weighted mean squared error plus Σ penalty · coef²."""

    products: Products
    sums: Sums
    penalty: Floats

    @cached_property
    def factor(self) -> Floats:
        """U, with UᵀU the terms' covariance plus the penalty."""
        count = len(self.penalty)
        matrix = self.sums.covariance[:-1, :-1].copy()
        matrix.flat[:: count + 1] += self.penalty
        if count and lapack.call("dpotrf", "L", count, matrix, count):
            raise np.linalg.LinAlgError("the penalised covariance is not positive definite")
        return np.triu(matrix)

    def solve(self, right: Floats) -> Floats:
        return solve_triangular(self.factor, self._whitened(right), check_finite=False)

    def _whitened(self, right: Floats) -> Floats:
        return solve_triangular(self.factor, right, trans="T", check_finite=False)

    @cached_property
    def coef(self) -> Floats:
        """The constant comes first."""
        sums = self.sums
        slopes = self.solve(sums.covariance[-1, :-1])
        return np.append(sums.origin + sums.mean[-1] - sums.mean[:-1] @ slopes, slopes)

    def kept(self, most: int | None = None) -> Ints:
        """The terms that the penalty leaves some say, or the `most` freest, and their divisors."""
        say = self.sums.covariance.diagonal()[:-1] / self.penalty
        freest = np.argsort(-say, kind="stable")[:most]
        term, divisor, _, _ = self.products.divisors
        wanted = freest[: max(np.count_nonzero(say > _SILENCED), 1)]
        return np.unique(divisor[np.isin(term, wanted + 1)])[1:] - 1

    def select(self, terms: Ints) -> "Ridge":
        products = Products.of(self.products.functions, self.products.members[terms])
        return Ridge(products, self.sums.select(terms), self.penalty[terms])

    def pruned(self) -> "Ridge":
        return self.select(self.kept())

    def predict(self, x: Floats) -> Floats:
        return self.products.evaluate(self.coef, x)

    def variances(self, x: Floats) -> Floats:
        """Of the fitted values, over that of a row of weight 1."""
        found = [np.zeros(0)]
        for _, values in self.products.chunks(x):
            whitened = self._whitened(values[1:] - self.sums.mean[:-1, None])
            found.append((1 + np.square(whitened).sum(axis=0)) / self.sums.weight)
        return np.concatenate(found)
