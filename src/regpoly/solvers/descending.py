"""A fit by descent. The exact one only measures how far short it stopped."""

from dataclasses import replace

import numpy as np

from regpoly.options import Descent, GradientDescent
from regpoly.rows.batches import Rows
from regpoly.solvers import audit, ridge
from regpoly.solvers.descent import descend
from regpoly.solvers.finishing import curvature_of
from regpoly.solvers.fit import Certificate, Fit
from regpoly.solvers.landscape import Landscape
from regpoly.solvers.problem import TOLERANCE, Problem
from regpoly.solvers.stochastic import descend_by_rows
from regpoly.support import progress
from regpoly.support.errors import counted

# The textbook's loop and SGD hover around the optimum and never land on it.
_LOOSE_TOLERANCE = 1e-6


def descended(
    exact: Fit, problem: Problem, alpha: float, l1_ratio: float, descent: Descent, rows: Rows | None
) -> Fit:
    assert exact.phi is not None
    best = problem.objective(exact.phi, alpha, l1_ratio) if alpha else exact.error / 2
    if not alpha:
        # If the cost near the optimum needs QR, that must come out before any callback has run.
        problem.mean_squared_error(ridge.least_squares(problem).phi)
    method = descent.method if isinstance(descent, GradientDescent) else "stochastic"
    levelled = descent.learning_rate is None and method != "plain"
    landscape = Landscape(problem, alpha, l1_ratio, problem.scaling.intercept, levelled)
    progress.listener.stage("Descending")
    if isinstance(descent, GradientDescent):
        point, history = descend(landscape, descent)
    else:
        assert rows is not None
        point, history = descend_by_rows(landscape, rows.held("stochastic descent"), descent)

    offset, phi = landscape.phi(point)
    scaling = replace(problem.scaling, y_mean=problem.scaling.y_mean + offset)
    polynomial, cost = scaling.polynomial(phi), history.costs[-1]
    error, drift = audit.evaluated(
        polynomial, problem, audit.rounding_of(scaling, phi),
        offset**2 + problem.mean_squared_error(phi), cost, rows,
    )  # fmt: skip
    excess = max(cost / 2 - best, 0.0) / max(best, 1e-8 * problem.total, 1e-300)
    tolerance = TOLERANCE if method == "accelerated" else _LOOSE_TOLERANCE
    certificate = Certificate.of(np.max([excess, drift, exact.certificate.gap]), tolerance)
    remedy = "Lower tol" if history.converged else "Raise max_iter"
    remedy = "Raise epochs" if method == "stochastic" else remedy
    by = f"{100 * excess:.3g}% above" if excess < 100 else "far above"
    taken = counted(int(history.iterations[-1]), "epoch" if method == "stochastic" else "step")
    shortfall = (
        f"the descent stopped short after {taken}: "
        f"its cost, {cost:.7g}, is {by} the "
        f"optimum, {2 * best:.7g}. {remedy}, or use solver='exact'."
    )
    used = problem if exact.rank is not None else problem.select(np.flatnonzero(phi))
    pull = alpha * (1 - l1_ratio) * used.scaling.factors**2
    return replace(
        exact, scaling=scaling, phi=phi, polynomial=polynomial, error=error, problem=problem,
        certificate=certificate, exact=exact.exact and certificate.optimal, history=history,
        curvature=curvature_of(used, pull, len(used) if exact.rank is None else exact.rank, error),
        warnings=(shortfall,) * (excess > tolerance),
    )  # fmt: skip
