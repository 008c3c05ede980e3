"""All that a fit needs to know about some rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from regpoly.polynomial import Basis, BasisChange
from regpoly.summary.precision import EPS, GRAM_SQUARES, NeedsRoot
from regpoly.support import lapack
from regpoly.support.compiled import Floats
from regpoly.terms import Terms


@dataclass(frozen=True, eq=False)
class Summary:
    """Of M = √w · [terms of u, targets − y_centres], a row for each of the data.

    `matrix` is the Gram matrix MᵀM or, if `is_root`, Rᵀ from M = QR, which has twice the digits.
    Either way it has a row for each term and then one for each target. Only `limited_to` and
    `combined` take several targets.
    """

    terms: Terms
    basis: Basis
    y_centres: Floats
    rows: int
    matrix: Floats
    is_root: bool

    @property
    def y_centre(self) -> float:
        return self.y_centres.item()

    @property
    def weight(self) -> float:
        return float(self.matrix[0, 0] ** 2 if self.is_root else self.matrix[0, 0])

    def norms(self) -> Floats:
        """The length of each column of M."""
        return np.sqrt(squared_lengths(self.matrix, self.is_root))

    def limited_to(self, terms: Terms, target: int = 0) -> "Summary":
        """The summary of some of its terms and one of its targets."""
        count, places = len(terms), self.terms.places_of(terms)
        assert places is not None
        if count + 1 == len(self.matrix):
            return self
        kept = np.append(places, len(self.terms) + target)
        if not self.is_root and places[-1] < count:  # Slices are several times quicker.
            matrix = np.empty((count + 1, count + 1))
            matrix[:-1, :-1] = self.matrix[:count, :count]
            matrix[-1] = matrix[:, -1] = self.matrix[kept[-1], kept]
        elif not self.is_root:
            matrix = self.matrix[kept].take(kept, axis=1)
        elif places[-1] >= count:
            matrix = lapack.triangulate(self.matrix[kept])
        else:  # The first terms are a triangle already.
            matrix = self.matrix[kept, : count + 1]
            if matrix.shape[1] > count:
                matrix[-1, -1] = np.linalg.norm(self.matrix[kept[-1], count:])
        return replace(self, terms=terms, y_centres=self.y_centres[[target]], matrix=matrix)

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
            if (EPS * (np.sqrt(matrix.diagonal()) @ np.abs(v)) ** 2 > GRAM_SQUARES * errors).any():
                raise NeedsRoot
        return errors


def squared_lengths(matrix: Floats, is_root: bool) -> Floats:
    return np.vecdot(matrix, matrix) if is_root else np.maximum(matrix.diagonal(), 0)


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


def root_of(gram: Floats) -> Floats:
    """A triangle Rᵀ with this Gram matrix. It has no more digits than the matrix had."""
    norms = np.sqrt(squared_lengths(gram, False))
    lengths = np.where(norms > 0, norms, 1.0)
    values, vectors = np.linalg.eigh(gram / np.outer(lengths, lengths))
    values = np.where(values > 1e-14 * values[-1], values, 0.0)
    return lapack.triangulate(norms[:, None] * vectors * np.sqrt(values))
