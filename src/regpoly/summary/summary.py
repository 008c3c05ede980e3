"""All that a fit needs to know about some rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from regpoly.polynomial import Basis, BasisChange
from regpoly.support import lapack
from regpoly.support.compiled import Floats
from regpoly.terms import Terms

EPS = float(np.finfo(np.float64).eps)
# The share of a sum of squares that rounding in a Gram matrix may spoil.
_GRAM_ERROR = 1e-8


class NeedsRoot(Exception):
    """A Gram matrix has too few digits for what was asked. Summarise by QR and ask again."""


@dataclass(frozen=True, eq=False)
class Summary:
    """Of M = √w · [terms of u, y − y_centre], a row for each row of data, the constant first.

    `matrix` is the Gram matrix MᵀM or, if `is_root`, Rᵀ from M = QR, which has twice the digits.
    Either way it has a row for each term and a last one for the target.
    """

    terms: Terms
    basis: Basis
    y_centre: float
    rows: int
    matrix: Floats
    is_root: bool

    @property
    def weight(self) -> float:
        return float(self.matrix[0, 0] ** 2 if self.is_root else self.matrix[0, 0])

    def norms(self) -> Floats:
        """The length of each column of M."""
        return np.sqrt(squared_lengths(self.matrix, self.is_root))

    def limited_to(self, terms: Terms) -> "Summary":
        """The summary of a lower degree."""
        count = len(terms)
        if count == len(self.terms):
            return self
        matrix = np.vstack([self.matrix[:count, : count + 1], self.matrix[-1:, : count + 1]])
        if not self.is_root:
            matrix[:, -1] = np.append(self.matrix[:count, -1], self.matrix[-1, -1])
        elif matrix.shape[1] > count:
            matrix[-1, -1] = np.linalg.norm(self.matrix[-1, count:])
        return replace(self, terms=terms, matrix=matrix)

    def squared_errors(self, basis: Basis, coef: Floats) -> Floats:
        """Σ w·(y − f)² for polynomials f; `coef` has a column for each and a row for each term."""
        if not basis.same_as(self.basis):
            coef = BasisChange(self.terms, self.basis, basis).of_columns(coef)
        v = np.vstack([coef, np.full(coef.shape[1], -1.0)])
        v[0] -= self.y_centre
        matrix = self.matrix
        with np.errstate(over="ignore", invalid="ignore"):
            if self.is_root:
                return np.square(matrix.T @ v).sum(axis=0)
            errors = np.einsum("ij,ij->j", matrix @ v, v)
            if (EPS * (np.sqrt(matrix.diagonal()) @ np.abs(v)) ** 2 > _GRAM_ERROR * errors).any():
                raise NeedsRoot
        return errors


def squared_lengths(matrix: Floats, is_root: bool) -> Floats:
    return np.einsum("ij,ij->i", matrix, matrix) if is_root else np.maximum(matrix.diagonal(), 0)


def combined(parts: Sequence[Summary]) -> Summary:
    """The summary of all the parts' rows. Summaries are only ever added: subtracting one from a
    total would lose the digits that an outlier in it had swamped."""
    if len(parts) == 1:
        return parts[0]
    matrices = [part.matrix for part in parts]
    if parts[0].is_root:
        matrix = merge_roots(*matrices)
    else:
        matrix = matrices[0] + matrices[1]
        for other in matrices[2:]:
            matrix += other
    return replace(parts[0], rows=sum(part.rows for part in parts), matrix=matrix)


def merge_roots(*roots: Floats) -> Floats:
    width, height = roots[0].shape
    if height < width:
        return lapack.triangulate(np.hstack(roots))
    total = roots[0].copy()
    for root in roots[1:]:
        lapack.absorb(total, root.copy(), is_triangle=True)
    return total
