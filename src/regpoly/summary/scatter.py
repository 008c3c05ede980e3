"""A summary as means and the scatter about them, which can move to another centre."""

from dataclasses import dataclass, replace

import numpy as np

from regpoly.polynomial import Basis, BasisChange
from regpoly.summary.precision import GRAM_CANCELLATION, ROOT_CANCELLATION
from regpoly.summary.summary import Summary, squared_lengths
from regpoly.support.compiled import FLOAT, MATRIX, MATRIX_OUT, VECTOR, Floats, kernel
from regpoly.support.lazy import lazy
from regpoly.terms import Terms


@dataclass(frozen=True, eq=False)
class Scatter:
    """Arrays have an entry for each term, the constant included, and a last for the target."""

    terms: Terms
    basis: Basis
    rows: int
    weight: float
    means: Floats
    """All zero for a fit through the origin."""
    matrix: Floats
    """The covariance matrix or, if `is_root`, a matrix whose rows have it for their Gram."""
    is_root: bool
    intercept: bool
    sizes: Floats
    """The size of the numbers that each column was computed from. Its error is eps times this."""

    @classmethod
    def of(cls, summary: Summary, intercept: bool) -> "Scatter":
        weight, matrix = summary.weight, summary.matrix
        sizes = summary.norms() / np.sqrt(weight)
        means = matrix[:, 0] / matrix[0, 0] if intercept else np.zeros(len(matrix))
        if summary.is_root:
            matrix = matrix[:, int(intercept) :] / np.sqrt(weight)
        else:
            matrix, gram = np.empty(matrix.shape), np.ascontiguousarray(matrix)
            _covariance(gram, weight, means, matrix)
        means[-1] += summary.y_centre
        sizes[0] = 0.0
        return cls(
            summary.terms, summary.basis, summary.rows, weight,
            means, matrix, summary.is_root, intercept, sizes,
        )  # fmt: skip

    @lazy
    def deviations(self) -> Floats:
        return np.sqrt(squared_lengths(self.matrix, self.is_root))

    def root_mean_squares(self) -> Floats:
        """Of the terms; the target's entry is its deviation, as it is always centred."""
        return np.hypot(self.deviations, np.append(self.means[:-1], 0.0))

    def variable_means(self) -> Floats:
        """The mean of each variable, in the user's units. One without terms keeps its centre."""
        means = self.basis.centre.copy()
        for level in self.terms.levels()[:1]:
            variable = self.terms.variable[level]
            means[variable] += self.means[level] * self.basis.scale[variable]
        return means

    def about(self, basis: Basis) -> "Scatter":
        if basis.same_as(self.basis):
            return self
        change = BasisChange(self.terms, self.basis, basis)
        return replace(
            self,
            basis=basis,
            means=change.of_rows(self.means[:, None])[:, 0],
            matrix=(change.of_rows if self.is_root else change.of_gram)(self.matrix),
            sizes=change.of_rows(self.sizes[:, None], absolute=True)[:, 0],
        )

    def is_accurate(self, compared_to: Floats) -> bool:
        """Whether cancellation has left each column nearly all its digits."""
        return bool(
            (
                self.sizes
                <= (ROOT_CANCELLATION if self.is_root else GRAM_CANCELLATION) * compared_to
            ).all()
        )


@kernel(MATRIX, FLOAT, VECTOR, MATRIX_OUT, exact=True)
def _covariance(gram: Floats, weight: float, means: Floats, result: Floats) -> None:
    for i in range(len(means)):
        for j in range(len(means)):
            result[i, j] = gram[i, j] / weight - means[i] * means[j]
