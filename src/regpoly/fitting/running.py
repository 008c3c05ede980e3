"""A fit that takes its rows a batch at a time, and keeps only their summary.

The summary follows the running mean, so it stays well conditioned however far the data drift.
Each move can magnify the rounding errors already in it, and a bound on them is carried along.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from msgspec import structs

from regpoly.axes import Column, Number
from regpoly.fitted.finding import Finding
from regpoly.fitted.fitted import Fitted
from regpoly.fitting.assembly import Context, Standardized, Trained
from regpoly.fitting.finishing import given_choice, plain_model
from regpoly.fitting.preparing import prepared
from regpoly.polynomial import Basis, BasisChange
from regpoly.rows.dataset import Dataset, doubts_about
from regpoly.search.offer import Offer
from regpoly.solvers.design import DenseDesign, Design
from regpoly.solvers.fit import Fit
from regpoly.solvers.plan import Plan
from regpoly.solvers.problem import Problem
from regpoly.solvers.ridge import least_squares
from regpoly.solvers.solve import Solve
from regpoly.solvers.training import Training
from regpoly.spec import Spec
from regpoly.summary.precision import EPS
from regpoly.summary.routes import RootRoute, summarise
from regpoly.summary.scatter import Scatter
from regpoly.summary.summary import Summary, combined, root_of
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, listed

_VOUCHED = 1e-8
_NEED_ROWS = ("mixture", "monotone", "through")


@dataclass(frozen=True)
class Running:
    context: Context
    summary: Summary
    errors: Floats
    """The rounding error in each column of the summary."""
    shape: tuple[object, ...]
    """The settings that the summary depends on."""
    was_gram: bool = False

    @classmethod
    def after_fit(cls, fitted: Trained, spec: Spec) -> "Running | None":
        """The state that a whole fit leaves, if it has a summary."""
        if fitted.training is None or fitted.standardized is None:
            return None
        training, tree = fitted.training, fitted.standardized.terms.tree
        summary = training.summaries.summary(training.parts, tree)
        errors = EPS * summary.norms()
        return cls(
            Context.of(fitted.data, spec), summary, errors, _shape(spec), not summary.is_root
        )


def _shape(spec: Spec) -> tuple[object, ...]:
    caps = spec.structure.max_interaction, dict(spec.structure.max_degree)
    return spec.degrees, spec.intercept, dict(spec.transforms), *caps


def extended(before: Running | None, data: Dataset, spec: Spec) -> tuple[Running, Plan]:
    if not all(isinstance(column, Number) for column in data.columns):
        raise RegpolyError("partial_fit takes numeric inputs only. Stream a file with regpoly.fit.")
    if clash := [name for name in _NEED_ROWS if getattr(spec.structure, name)]:
        raise RegpolyError(f"partial_fit does not combine with {listed(clash)}. Use fit.")
    if before is not None and before.shape != _shape(spec):
        raise RegpolyError("the terms have changed since the last batch. Start afresh with fit.")
    data, choice = prepared(data, spec)[0], given_choice(spec, max(spec.degrees or ()))
    offer = Offer(data, spec)
    offer.check_dense(choice.degree, " for partial_fit")
    plan = offer.plan(choice.degree, choice.penalty, choice.center, choice.max_terms)
    context = Context.of(data, spec)
    if before is not None:
        columns = tuple(map(_widened, before.context.columns, data.columns))
        extent = before.context.extent.merge(data.extent)
        context = replace(before.context, columns=columns, extent=extent)
    context = replace(
        context, findings=tuple(Finding("data", text) for text in doubts_about(context.columns))
    )
    basis = context.extent.basis(data.centred * spec.intercept)
    y_centres = context.extent.mean[-1:] * spec.intercept
    route = RootRoute(plan.terms.tree, basis, y_centres)
    summary = summarise(data.rows, route)[0]
    if before is None:
        return Running(context, summary, EPS * summary.norms(), _shape(spec)), plan
    moved, errors = _moved(before, basis, summary.y_centre)
    summary = combined([moved, summary])
    errors = np.hypot(errors, EPS * summary.norms())
    return replace(before, context=context, summary=summary, errors=errors), plan


def _widened(old: Column, new: Column) -> Column:
    assert isinstance(old, Number) and isinstance(new, Number)
    return structs.replace(old, low=min(old.low, new.low), high=max(old.high, new.high))


def _moved(running: Running, basis: Basis, y_centre: float) -> tuple[Summary, Floats]:
    old = running.summary
    change, shift = BasisChange(old.terms, old.basis, basis), old.y_centre - y_centre
    # A term becomes a sum of earlier ones, so the root stays triangular.
    matrix = change.of_rows(old.matrix if old.is_root else root_of(old.matrix))
    matrix[-1] += shift * matrix[0]
    errors = change.of_rows(running.errors[:, None], absolute=True)[:, 0]
    errors[-1] += abs(shift) * errors[0]
    return Summary(old.terms, basis, np.array([y_centre]), old.rows, matrix, True), errors


class _SoFar(Training):
    """The rows that have come, of which only a root is left."""

    def __init__(self, running: Running, intercept: bool) -> None:
        super().__init__()
        summary, self._extent = running.summary, running.context.extent
        scatter = Scatter.of(summary, intercept)
        sizes = running.errors / (EPS * np.sqrt(summary.weight))
        sizes[0] = 0.0
        self._scatter = replace(scatter, sizes=np.minimum(sizes, 1e3 * scatter.sizes))
        self.unreported = float((sizes / np.maximum(self._scatter.sizes, 1e-300)).max())
        """By how much the columns' errors exceed what the problems are told."""

    def _design(self, plan: Plan, precise: bool) -> Design:
        movable = plan.terms.movable * self._scatter.intercept

        def problem(centred: bool) -> Problem:
            scatter = self._scatter.about(self._extent.basis(1.0 * movable * centred))
            return Problem.of(scatter, plan.terms.offered, plan.penalty)

        moves = not plan.center and movable.any()
        return DenseDesign(problem(plan.center), partial(problem, True) if moves else None)


def fit_so_far(running: Running, spec: Spec, plan: Plan) -> tuple[Fitted, Standardized]:
    context, choice = running.context, given_choice(spec, max(spec.degrees or ()))
    training = _SoFar(running, spec.intercept)
    fit = Solve(training, plan).fit(choice.alpha)
    ridge = 0.0 if fit.rank is not None else choice.alpha * (1 - plan.penalty.l1_ratio)
    error = _error_bound(running, fit, ridge, training.unreported)
    if error > _VOUCHED:
        doubt = (
            f"partial_fit cannot vouch for more than {max(0, int(-np.log10(error)))} digits of "
            "this fit, because the terms are nearly dependent and it no longer has the rows. "
            "Lower the degree, add a penalty, or give all the rows to fit or regpoly.fit."
        )
        context = replace(context, findings=(*context.findings, Finding("uncertified", doubt)))
    return plain_model(context, spec, choice, plan, fit), Standardized.of(fit, plan.terms)


def _error_bound(running: Running, fit: Fit, ridge: float, unreported: float) -> float:
    """The columns' relative error, times the condition of the terms in the model."""
    assert fit.problem is not None and fit.phi is not None
    is_sparse = fit.rank is None and not fit.phi.all()
    problem = fit.problem.select(np.flatnonzero(fit.phi)) if is_sparse else fit.problem
    condition = max(least_squares(problem).error / EPS, 1.0)
    if ridge and len(problem):
        condition = min(condition, np.sqrt(len(problem) / ridge) / problem.scaling.factors.min())
    squared = EPS * condition**2 if running.was_gram else 0.0
    return float(max(problem.noise * max(unreported, 1.0) * condition, squared))
