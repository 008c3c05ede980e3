"""A ridge fit on Legendre products, as a polynomial in monomials and the evidence for it."""

from dataclasses import dataclass
from functools import cached_property, partial
from operator import add

import numpy as np
from scipy.sparse import csr_array, diags_array

from regpoly.adaptive.monomials import Monomials
from regpoly.adaptive.products import Products
from regpoly.adaptive.sums import Ridge
from regpoly.polynomial import Polynomial
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.solvers.audit import share_of
from regpoly.support import lapack
from regpoly.support.compiled import Floats


@dataclass(frozen=True, eq=False)
class Result:
    data: Dataset
    ridge: Ridge

    @cached_property
    def monomials(self) -> Monomials:
        """About the middle of each range, where the least cancels."""
        middle = np.array([(own.low + own.high) / 2 for own in self.data.variables])
        return Monomials.of(
            self.ridge.products, self.data.extent.basis_about(middle * self.data.centred)
        )

    @cached_property
    def _coef(self) -> Floats:
        return self.monomials.of_products.T @ self.ridge.coef

    @cached_property
    def polynomial(self) -> Polynomial:
        return Polynomial.of(self.monomials.written, self.monomials.basis, self._coef)

    @cached_property
    def _back(self) -> csr_array:
        return self.monomials.in_products[1:, 1:]

    @cached_property
    def mean(self) -> Floats:
        """Of each monomial but the constant."""
        return self.monomials.in_products[1:] @ np.append(1.0, self.ridge.sums.mean[:-1])

    @cached_property
    def deviation(self) -> Floats:
        covariance = self._back @ self.ridge.sums.covariance[:-1]
        entries = self._back.tocoo()
        variance = np.bincount(entries.row, entries.data * covariance[entries.row, entries.col])
        return np.sqrt(np.maximum(variance, 1e-12 * self._back.diagonal() ** 2))

    def factor(self) -> Floats:
        """U for the standardised monomials."""
        factor = (self._back @ self._centred_factor.T).T
        factor /= self.deviation
        return factor

    @cached_property
    def _centred_factor(self) -> Floats:
        return np.triu(self.ridge.factor[1:, 1:])

    def penalty_root(self) -> csr_array:
        """S, such that the penalty is ‖Sφ‖² for the coefficients φ of standardised monomials."""
        root = diags_array(np.sqrt(self.ridge.penalty)) @ self._back.T
        return root @ diags_array(1 / self.deviation)

    def used(self) -> float:
        """The degrees of freedom that the terms take."""
        inverse, count = self._centred_factor.copy(), len(self.ridge.penalty)
        lapack.call("dtrtri", "L", "N", count, inverse, count)
        return max(count - float(self.ridge.penalty @ np.einsum("ij,ij->i", inverse, inverse)), 0.0)

    def audit(self) -> tuple[float, float]:
        """The polynomial's error on the rows, and by what share its objective exceeds the least."""
        ridge, sums = self.ridge, self.ridge.sums
        work = partial(_residual_sums, ridge.products, self.polynomial)
        totals = self.data.rows.reduce(work, add, "Checking the fit") / sums.weight
        error, coef = totals[0], self._back.T @ self._coef[1:]
        slopes = totals[1:] - np.append(0.0, ridge.penalty * coef)
        excess = np.square(ridge.whitened(slopes)).sum()
        cost, total = error + ridge.penalty @ coef**2, sums.variance[-1]
        return float(error), share_of(excess, cost, total, sums.origin)


def _residual_sums(products: Products, polynomial: Polynomial, batch: Batch) -> Floats:
    residual = batch.y - polynomial(batch.x)
    pull = residual * batch.weights_or_ones()
    pulls = sum(values @ pull[rows] for rows, values in products.chunks(batch.x))
    return np.append(pull @ residual, pulls)
