"""A design with more terms than a summary can hold."""

import numpy as np

from regpoly.solvers.columns import Columns
from regpoly.solvers.design import Design, Walker
from regpoly.solvers.problem import Problem, Solutions
from regpoly.solvers.working_set import WorkingSet
from regpoly.summary.summary import EPS
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy
from regpoly.support.parallel import spans, stream_map
from regpoly.terms import divisors


class WideDesign(Design):
    def __init__(self, columns: Columns) -> None:
        self.columns = columns

    @property
    def total(self) -> float:
        return float(self.columns.target @ self.columns.target)

    def largest_alpha(self, l1_ratio: float) -> float:
        entry = np.abs(self.columns.cross) / self.penalty_factors()
        return float(entry.max(initial=0.0)) / l1_ratio

    def penalty_factors(self) -> Floats:
        return self.columns.scaling.penalty

    def walker(self, l1_ratio: float) -> Walker:
        return WorkingSet(self.columns, l1_ratio)

    def ridge(self, alphas: Floats) -> list[Solutions]:
        """By the rows × rows matrix K = BBᵀ, with B = A / penalty: θ = Bᵀ(K + alpha)⁻¹q."""
        columns, (values, vectors) = self.columns, self._spectrum
        projected = columns.target @ vectors
        phi = np.empty((len(alphas), len(columns)))
        for row, alpha in zip(phi, alphas, strict=True):
            row[:] = columns.slopes(vectors @ (projected / (values + alpha)))
            row /= self.penalty_factors() ** 2
        # K has half the digits of the rows; `gap` checks a fit that matters against them.
        gaps = EPS * values.max(initial=0.0) / (values.min(initial=np.inf) + alphas) / 1e3
        free = len(columns) - len(values) if alphas[-1] == 0 else 0
        return [Solutions(columns.scaling, phi, gaps, free)]

    def gap(self, phi: Floats, alpha: float, residual: Floats) -> float:
        """What is left of the normal equations of ridge, over every term."""
        pull = alpha * self.penalty_factors() ** 2 * phi
        size = np.linalg.norm(self.columns.target) + np.linalg.norm(phi) + np.abs(pull)
        left = np.abs(self.columns.slopes(residual) - pull) / np.maximum(size, 1e-300)
        return float(left.max(initial=0.0))

    def leverages(self, alpha: float) -> Floats:
        """The weight of each row's own target in its fitted value, for ridge."""
        values, vectors = self._spectrum
        return np.square(vectors) @ (values / (values + alpha))

    @lazy
    def _spectrum(self) -> tuple[Floats, Floats]:
        columns, penalty = self.columns, self.penalty_factors()

        def product(part: slice) -> Floats:
            block = columns.values(part)
            block /= penalty[part, None]
            return block.T @ block

        kernel = np.zeros((columns.rows, columns.rows))
        for term in stream_map(product, iter(spans(len(columns), 2048))):
            kernel += term
        values, vectors = np.linalg.eigh(kernel)
        kept = values > 1e-14 * values[-1]
        return values[kept], vectors[:, kept]

    def restricted(self, ids: Ints) -> Problem:
        return self.columns.problem(np.flatnonzero(np.isin(self.columns.scaling.ids, ids)))

    def shortlist(self, size: int) -> Problem:
        """What the lasso takes up on its way to a few times `size` terms, and their divisors."""
        walker, alpha = WorkingSet(self.columns, 1.0), self.largest_alpha(1.0)
        for _ in range(20):
            alpha /= 2
            if not alpha or walker(np.array([alpha])).phi.shape[1] >= 3 * size + 10:
                break
        terms, ids = self.columns.scaling.terms, self.columns.scaling.ids[walker.members]
        return self.restricted(terms.locate(divisors(terms.monomials(ids))))
