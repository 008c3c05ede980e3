"""The fit on all the rows, once degree, penalty and alpha are settled."""

from dataclasses import dataclass, field, replace

import numpy as np

from regpoly.model.info import Certificate
from regpoly.options import Descent, GradientDescent, Settings
from regpoly.polynomial import Polynomial
from regpoly.rows.batches import Rows
from regpoly.selection.rules import Candidate
from regpoly.selection.tracks import refit_design, subset_designs
from regpoly.solvers import ridge
from regpoly.solvers.design import DenseDesign, Design, support
from regpoly.solvers.history import History
from regpoly.solvers.problem import TOLERANCE, Problem, Scaling, Solutions
from regpoly.solvers.refinement import refine
from regpoly.solvers.wide import WideDesign
from regpoly.support import progress
from regpoly.support.compiled import Floats

# The textbook's loop and SGD hover around the optimum and never land on it.
_LOOSE_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Fit:
    design: Design
    """What was solved last: all the terms, or those that were chosen."""
    scaling: Scaling
    phi: Floats
    polynomial: Polynomial
    error: float
    """The weighted mean squared error on the training rows."""
    certificate: Certificate
    problem: Problem | None
    """Has the columns of `phi`. None for ridge on more terms than a summary holds."""
    ridge: float = 0.0
    """The ridge part of the alpha that was applied."""
    rank: int | None = None
    """For least squares, the number of coefficients that the data fix, besides the constant."""
    history: History | None = None
    warnings: list[str] = field(default_factory=list)


def solve(design: Design, choice: Candidate, settings: Settings, rows: Rows | None) -> Fit:
    """Without `rows`, least squares has only the digits that the summary gives it."""
    structure, alpha = settings.structure, choice.alpha
    l1_ratio = settings.l1_share(choice.penalty)
    if choice.max_terms:
        design = subset_designs(design, [choice.max_terms], structure)[0]
    gap = 0.0
    if structure.unpenalised and alpha:
        if l1_ratio:
            chosen = design.walker(l1_ratio)(np.array([alpha]))
            terms, gap = support(chosen.scaling, chosen.phi[0]), float(chosen.gaps[0])
            design = refit_design(design, chosen.scaling.terms, terms, structure)
        alpha = 0.0
    if not alpha and isinstance(design, DenseDesign):
        fit = _least_squares(design, rows, settings.fit_intercept)
    else:
        alphas = np.array([alpha])
        found = design.walker(l1_ratio)(alphas) if l1_ratio * alpha else design.ridge(alphas)[0]
        fit = from_solution(design, found, 0, alpha, l1_ratio)
    if gap > fit.certificate.gap:
        fit = replace(fit, certificate=_certificate(gap))
    if settings.descent is not None:
        return _descended(fit, alpha, l1_ratio, settings.descent, rows, settings.fit_intercept)
    return fit


def from_solution(design: Design, found: Solutions, row: int, alpha: float, l1_ratio: float) -> Fit:
    scaling, phi, gap = found.scaling, found.phi[row], float(found.gaps[row])
    polynomial, problem, rank = scaling.polynomial(phi), None, None
    if isinstance(design, WideDesign) and not l1_ratio * alpha:
        residual = design.columns.residual(polynomial)
        error, gap = float(residual @ residual), design.gap(phi, alpha, residual)
        rank = None if alpha else len(phi) - found.undetermined
    else:
        if isinstance(design, WideDesign):
            scaling, phi = scaling.select(np.flatnonzero(phi)), phi[phi != 0]
            problem = design.restricted(scaling.ids)
        else:
            assert isinstance(design, DenseDesign)
            problem = design.problem
        error = problem.mean_squared_error(phi)
    return Fit(
        design, scaling, phi, polynomial, error, _certificate(gap), problem,
        alpha * (1 - l1_ratio), rank,
    )  # fmt: skip


def _least_squares(design: DenseDesign, rows: Rows | None, intercept: bool) -> Fit:
    problem, found = design.least_squares
    if rows is None:
        phi = found.phi
        polynomial, error = problem.scaling.polynomial(phi), problem.mean_squared_error(phi)
    else:
        polynomial, phi, error = refine(problem, found, rows, intercept)
    gap = float(ridge.certified(problem, phi[None], np.zeros(1)).gaps[0])
    return Fit(
        design, problem.scaling, phi, polynomial, error, _certificate(gap), problem, rank=found.rank
    )


def _certificate(gap: float, tolerance: float = TOLERANCE) -> Certificate:
    return Certificate(gap <= tolerance, float(np.fmin(gap, 1e300)), tolerance)


def _descended(
    exact: Fit, alpha: float, l1_ratio: float, descent: Descent, rows: Rows | None, intercept: bool
) -> Fit:
    """The descent's own answer. The exact one only measures how far short it stopped."""
    from regpoly.solvers.descent import descend
    from regpoly.solvers.landscape import Landscape
    from regpoly.solvers.stochastic import descend_by_rows

    assert isinstance(exact.design, DenseDesign)
    problem = exact.design.problem
    best = problem.objective(exact.phi, alpha, l1_ratio) if alpha else exact.error / 2
    if not alpha:
        problem.mean_squared_error(ridge.least_squares(problem).phi)  # Asks for QR now, if at all.
    method = descent.method if isinstance(descent, GradientDescent) else "stochastic"
    levelled = descent.learning_rate is None and method != "plain"
    landscape = Landscape(problem, alpha, l1_ratio, intercept, levelled)
    progress.listener.stage("Descending")
    if isinstance(descent, GradientDescent):
        point, history = descend(landscape, descent)
    else:
        assert rows is not None
        point, history = descend_by_rows(landscape, rows.held("stochastic descent"), descent)

    offset, phi = landscape.phi(point)
    scaling = replace(problem.scaling, y_mean=problem.scaling.y_mean + offset)
    error, cost = offset**2 + problem.mean_squared_error(phi), history.costs[-1]
    excess = max(cost / 2 - best, 0.0) / max(best, 1e-8 * problem.total, 1e-300)
    certificate = _certificate(excess, TOLERANCE if method == "accelerated" else _LOOSE_TOLERANCE)
    remedy = "Lower tol" if history.converged else "Raise max_iter"
    remedy = "Raise epochs" if method == "stochastic" else remedy
    by = f"{100 * excess:.3g}% above" if excess < 100 else "far above"
    shortfall = (
        f"the descent stopped short after {history.iterations[-1]:,} "
        f"{'epochs' if method == 'stochastic' else 'steps'}: its cost, {cost:.7g}, is {by} the "
        f"optimum, {2 * best:.7g}. {remedy}, or use solver='exact'."
    )
    return replace(
        exact, scaling=scaling, phi=phi, polynomial=scaling.polynomial(phi), error=error,
        certificate=certificate, problem=problem, history=history,
        warnings=[] if certificate.optimal else [shortfall],
    )  # fmt: skip
