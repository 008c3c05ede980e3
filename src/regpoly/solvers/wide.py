"""A design with more terms than a summary can hold."""

import numpy as np

from regpoly.rows.batches import Rows
from regpoly.solvers.audit import share_of
from regpoly.solvers.columns import Columns
from regpoly.solvers.design import Design, Follower
from regpoly.solvers.finishing import penalised_fit
from regpoly.solvers.fit import Certificate, Curvature, Fit
from regpoly.solvers.problem import Problem, Solutions
from regpoly.solvers.working_set import WorkingSet
from regpoly.summary.precision import EPS, RANK_CUT
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy
from regpoly.support.parallel import spans, stream_map
from regpoly.terms import divisors


class WideDesign(Design):
    route = "working set"

    def __init__(self, columns: Columns) -> None:
        self.columns, self.scaling, self.cross = columns, columns.scaling, columns.cross

    @property
    def problem(self) -> Problem:
        return self.restricted(self.scaling.ids)

    def follower(self, l1_ratio: float) -> Follower:
        return WorkingSet(self.columns, l1_ratio)

    def ridge(self, alphas: Floats) -> list[Solutions]:
        """By the rows × rows matrix K = BBᵀ, with B = A / penalty: θ = Bᵀ(K + alpha)⁻¹q."""
        columns, (values, vectors) = self.columns, self._spectrum
        projected = columns.target @ vectors
        phi = np.empty((len(alphas), len(columns)))
        for row, alpha in zip(phi, alphas, strict=True):
            row[:] = columns.slopes(vectors @ (projected / (values + alpha)))
            row /= self.scaling.factors**2
        # K has half the digits of the rows; `_gap` checks a fit that matters against them.
        gaps = EPS * values.max(initial=0.0) / (values.min(initial=np.inf) + alphas) / 1e3
        free = len(columns) - len(values) if alphas[-1] == 0 else 0
        return [Solutions(columns.scaling, phi, gaps, free)]

    def fit(self, found: Solutions, alpha: float, l1_ratio: float, rows: Rows | None) -> Fit:
        phi = found.phi[0]
        if l1_ratio * alpha:
            problem, gap = self.restricted(found.scaling.ids[phi != 0]), float(found.gaps[0])
            return penalised_fit(problem, phi[phi != 0], alpha, l1_ratio, gap, self.route, rows)
        polynomial = self.scaling.polynomial(phi)
        residual = self.columns.residual(polynomial)
        return Fit(
            polynomial=polynomial, error=float(residual @ residual), total=self._total,
            certificate=Certificate.of(self._gap(phi, alpha, residual)), route=self.route,
            curvature=self._curvature(alpha, residual), scaling=self.scaling, phi=phi,
            rank=None if alpha else len(phi) - found.undetermined,
        )  # fmt: skip

    def gaps(self, found: Solutions, alphas: Floats, l1_ratio: float) -> Floats:
        return found.gaps

    def detached(self) -> Design:
        return self

    @property
    def _total(self) -> float:
        return float(self.columns.target @ self.columns.target)

    def _gap(self, phi: Floats, alpha: float, residual: Floats) -> float:
        """The duality gap of ridge over every term, at the better of two dual points.

        Least squares has one dual point for certain, zero. Otherwise it is optimal if the
        directions that K leaves out are plainly free, as repeated rows make them.
        """
        (values, vectors), columns = self._spectrum, self.columns
        ridge, error = alpha * self.scaling.factors**2, float(residual @ residual)
        projected = columns.target @ vectors
        dual = columns.target - vectors @ (projected * values / (values + alpha))

        def excess(dual: Floats) -> float:
            slopes = columns.slopes(dual) - ridge * phi
            with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
                if alpha:
                    return float(np.square(residual - dual).sum() + (slopes**2 / ridge).sum())
                is_free = np.abs(slopes).max(initial=0.0) <= RANK_CUT * np.linalg.norm(dual)
                return float(np.square(residual - dual).sum()) if is_free else error

        least = np.fmin(excess(residual), excess(dual))
        return share_of(least, error + float(ridge @ phi**2), self._total, self.scaling.y_mean)

    def _curvature(self, alpha: float, residual: Floats) -> Curvature:
        """One width everywhere: that of the leave-one-out errors."""
        (values, vectors), columns = self._spectrum, self.columns
        leverages = np.square(vectors) @ (values / (values + alpha))
        left = 1 - leverages - self.scaling.intercept * columns.shares
        if left.min() < 1e-9:
            return Curvature(variance=None, freedom=0.0, weight=columns.weight)
        squares = columns.weight * np.square(residual)
        total = float(np.mean(squares / left**2))
        variance = min(float(squares.sum() / left.sum()), total)
        return Curvature(
            variance=variance, freedom=float(columns.rows), weight=columns.weight,
            typical_leverage=columns.rows * (total / variance - 1) if variance else 0.0,
        )  # fmt: skip

    @lazy
    def _spectrum(self) -> tuple[Floats, Floats]:
        columns, penalty = self.columns, self.scaling.factors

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
        follower, alpha = WorkingSet(self.columns, 1.0), self.scaling.entry_alpha(self.cross, 1.0)
        for _ in range(20):
            alpha /= 2
            if not alpha or follower(np.array([alpha])).phi.shape[1] >= 3 * size + 10:
                break
        terms, ids = self.columns.scaling.terms, self.columns.scaling.ids[follower.members]
        return self.restricted(terms.locate(divisors(terms.monomials(ids))))
