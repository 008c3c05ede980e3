"""What ridge needs of some rows: the sums of products of the terms and the target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular

from regpoly.adaptive.products import Products
from regpoly.rows.batches import Batch
from regpoly.support import lapack
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy

# A term whose variance is a smaller share of its penalty is shrunk to next to nothing.
_SILENCED = 0.01
_THREADED_FLOPS = 5e7


def is_heavy(products: Products, batch: Batch) -> bool:
    """Whether the sums take long enough to repay sharing them between threads."""
    return len(batch) * len(products) ** 2 > _THREADED_FLOPS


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
        raw, part = np.zeros((len(products) + 2,) * 2), None
        for rows, values in products.chunks(batch.x, root, spare=1):
            values[-1] = values[0] * (batch.y[rows] - origin)
            if rows.start:
                raw += (part := np.matmul(values, values.T, out=part))
            else:
                np.matmul(values, values.T, out=raw)
        x = np.asfortranarray(batch.x)
        return cls(len(batch), raw, origin, x.min(0, initial=np.inf), x.max(0, initial=-np.inf))

    def __add__(self, other: "Sums") -> "Sums":
        return Sums.total([self, other])

    @classmethod
    def total(cls, parts: Sequence["Sums"]) -> "Sums":
        """Their sum, in one new matrix however many they are."""
        if len(parts) == 1:
            return parts[0]
        raw = parts[0].raw + parts[1].raw
        for part in parts[2:]:
            raw += part.raw
        low, high = np.min([p.low for p in parts], 0), np.max([p.high for p in parts], 0)
        return cls(sum(part.rows for part in parts), raw, parts[0].origin, low, high)

    def select(self, terms: Ints) -> "Sums":
        kept = np.concatenate([[0], terms + 1, [-1]])
        return replace(self, raw=self.raw[np.ix_(kept, kept)])

    @property
    def weight(self) -> float:
        return float(self.raw[0, 0])

    @lazy
    def mean(self) -> Floats:
        """Of the terms, and last the target. So are `variance` and `covariance`."""
        return self.raw[0, 1:] / self.weight

    @property
    def variance(self) -> Floats:
        return np.maximum(self.raw.diagonal()[1:] / self.weight - self.mean**2, 0.0)

    @lazy
    def covariance(self) -> Floats:
        covariance = np.outer(self.mean, -self.raw[0, 1:])
        covariance += self.raw[1:, 1:]
        covariance /= self.weight
        return covariance


@dataclass(frozen=True, eq=False)
class Ridge:
    """Minimises the weighted mean squared error plus Σ penalty · coef²."""

    products: Products
    sums: Sums
    penalty: Floats

    @lazy
    def factor(self) -> Floats:
        """U, in the upper triangle. UᵀU has the means of the terms' products, plus the penalty.

        The constant comes first, so that the rest of U belongs to the centred terms.
        """
        count = len(self.penalty) + 1
        matrix = self.sums.raw[:-1, :-1] / self.sums.weight
        matrix.flat[count + 1 :: count + 1] += self.penalty
        if lapack.call("dpotrf", "L", count, matrix, count):
            raise np.linalg.LinAlgError("the penalised covariance is not positive definite")
        return matrix

    def whitened(self, right: Floats) -> Floats:
        """U⁻ᵀ · right."""
        return solve_triangular(self.factor, right, trans="T", check_finite=False)

    @lazy
    def coef(self) -> Floats:
        """The constant comes first."""
        half = self.whitened(self.sums.raw[-1, :-1] / self.sums.weight)
        coef = solve_triangular(self.factor, half, check_finite=False)
        coef[0] += self.sums.origin
        return coef

    def kept(self, most: int | None = None) -> Ints:
        """The terms that the penalty leaves some say, or the `most` freest, and their divisors."""
        say = self.sums.variance[:-1] / self.penalty
        freest = np.argsort(-say, kind="stable")[:most]
        term, divisor, _, _ = self.products.divisors
        wanted = freest[: max(np.count_nonzero(say > _SILENCED), 1)]
        return np.unique(divisor[np.isin(term, wanted + 1)])[1:] - 1

    def pruned(self, most: int | None = None) -> "Ridge":
        """With only the terms that are `kept`."""
        if len(kept := self.kept(most)) == len(self.products):
            return self
        products = Products.of(self.products.functions, self.products.members[kept])
        return Ridge(products, self.sums.select(kept), self.penalty[kept])

    def on(self, sums: Sums) -> "Ridge":
        """For other rows. The prior is on each coefficient, so fewer rows leave it a larger say."""
        return Ridge(self.products, sums, self.penalty * self.sums.rows / sums.rows)

    def predict(self, x: Floats) -> Floats:
        return self.products.evaluate(self.coef, x)

    def variances(self, x: Floats) -> Floats:
        """Of the fitted values, over that of a row of weight 1."""
        whitened = (self.whitened(values) for _, values in self.products.chunks(x))
        found = [np.einsum("ij,ij->j", own, own) for own in whitened]
        return np.concatenate([np.zeros(0), *found]) / self.sums.weight
