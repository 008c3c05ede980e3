"""From a solver's coefficients to a fit: its polynomial, error, certificate and curvature."""

import numpy as np

from regpoly.rows.batches import Rows
from regpoly.solvers import audit, ridge
from regpoly.solvers.fit import Certificate, Curvature, Fit
from regpoly.solvers.problem import Problem
from regpoly.solvers.refinement import refine
from regpoly.solvers.ridge import LeastSquares
from regpoly.support import lapack
from regpoly.support.compiled import Floats


def penalised_fit(
    problem: Problem, phi: Floats, alpha: float, l1_ratio: float, gap: float, route: str,
    rows: Rows | None,
) -> Fit:  # fmt: skip
    """`gap` is the solver's own."""
    scaling, polynomial = problem.scaling, problem.scaling.polynomial(phi)
    error = problem.mean_squared_error(phi)
    used = problem if not l1_ratio or phi.all() else problem.select(np.flatnonzero(phi))
    pull = alpha * (1 - l1_ratio) * used.scaling.factors**2
    curvature = curvature_of(used, pull, len(used), error)
    if not l1_ratio:
        assert curvature.factor is not None
        excess = audit.ridge_excess(problem, phi, pull, curvature.factor)
        cost = error + 2 * alpha * problem.size(phi, l1_ratio)
        gap = max(gap, audit.share_of(excess, cost, problem.total, scaling.y_mean))
    error, doubt = audited(problem, phi, alpha, l1_ratio, error, rows)
    return Fit(
        polynomial=polynomial, error=error, total=problem.total, route=route,
        certificate=Certificate.of(np.maximum(gap, doubt)), curvature=curvature,
        scaling=scaling, phi=phi, problem=problem,
    )  # fmt: skip


def audited(
    problem: Problem, phi: Floats, alpha: float, l1_ratio: float, error: float, rows: Rows | None
) -> tuple[float, float]:
    """The error that `predict` has, and the gap that rounding may open."""
    scaling = problem.scaling
    cost = error + 2 * alpha * problem.size(phi, l1_ratio)
    unseen = audit.unseen_share(problem, alpha, l1_ratio, error) * error
    polynomial = None if rows is None else scaling.polynomial(phi)
    rounding = audit.rounding_of(scaling, phi)
    error, drift = audit.evaluated(polynomial, problem, rounding, error, cost, rows)
    return error, np.maximum(drift, audit.share_of(unseen, cost, problem.total, scaling.y_mean))


def least_squares_fit(
    problem: Problem, found: LeastSquares, gap: float, route: str, rows: Rows | None
) -> Fit:
    """Without `rows`, it has only the digits that the summary gives it."""
    scaling = problem.scaling
    if rows is None:
        phi, slopes = found.phi, problem.slopes(found.phi)
        polynomial, error = scaling.polynomial(phi), problem.mean_squared_error(phi)
        excess = float(abs(found.solve(slopes) @ slopes))
    else:
        polynomial, phi, error, excess = refine(problem, found, rows)
    if audit.hides_directions(problem, found, rows):
        excess = max(excess, error)
    rounding = audit.rounding_of(scaling, phi)
    measured, drift = audit.evaluated(polynomial, problem, rounding, error, error, rows)
    gaps = np.array([gap, audit.share_of(excess, error, problem.total, scaling.y_mean), drift])
    certificate = Certificate.of(gaps.max())
    return Fit(
        polynomial=polynomial, error=measured, total=problem.total, route=route,
        certificate=certificate, exact=certificate.optimal, rank=found.rank,
        curvature=curvature_of(problem, np.zeros(len(problem)), found.rank, error),
        scaling=scaling, phi=phi, problem=problem,
    )  # fmt: skip


def curvature_of(problem: Problem, pull: Floats, rank: int, error: float) -> Curvature:
    """`pull` is the ridge part of the penalty on each column, which gives back some freedom."""
    count, used = len(problem), float(rank)
    factor = ridge.upper_factor(problem, pull, rank) if count else np.zeros((0, 0))
    if pull.any():
        inverse = lapack.inverted(factor)
        used -= float(np.einsum("ij,ij->i", inverse, inverse) @ pull)
    freedom = problem.rows - max(used, 0.0) - problem.scaling.intercept
    return Curvature(
        variance=error * problem.weight / freedom if freedom > 1e-6 else None,
        freedom=max(freedom, 0.0), weight=problem.weight, scaling=problem.scaling, factor=factor,
    )  # fmt: skip
