"""A fit that takes its rows a batch at a time, and keeps only their summary.

The summary follows the running mean, so it stays well conditioned however far the data drift.
Each move can magnify the rounding errors already in it, and a bound on them is carried along.
"""

from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from regpoly.columns import Column, Number
from regpoly.fitting.final import Fit, solve
from regpoly.fitting.pipeline import Context, Fitted, announce, assemble, given_choice
from regpoly.options import Settings
from regpoly.polynomial import Basis, BasisChange
from regpoly.rows.dataset import Dataset, doubts_about
from regpoly.selection.designs import Designs, check_size, family_of
from regpoly.selection.logs import with_logs
from regpoly.solvers.design import DenseDesign
from regpoly.solvers.problem import Problem
from regpoly.solvers.ridge import least_squares
from regpoly.summary.routes import RootRoute, summarise
from regpoly.summary.scatter import Scatter
from regpoly.summary.summary import EPS, Summary, combined
from regpoly.support import lapack
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError
from regpoly.support.limits import MAX_DENSE

_VOUCHED = 1e-8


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
    def after_fit(cls, designs: Designs) -> "Running | None":
        """The state that a whole fit leaves, if it has a summary."""
        settings = designs.settings
        degree = given_choice(settings).degree
        if designs.is_wide(degree):
            return None
        summary = designs.summaries.summary(designs.folds.whole, designs.terms(degree))
        context = Context.of(designs.data, designs.family)
        return cls(context, summary, EPS * summary.norms(), _shape(settings), not summary.is_root)


def _shape(settings: Settings) -> tuple[object, ...]:
    caps = settings.structure.max_interaction, dict(settings.structure.max_degree)
    return settings.degrees, bool(settings.fit_intercept), settings.log, *caps


def extended(before: Running | None, data: Dataset, settings: Settings) -> Running:
    if not all(isinstance(column, Number) for column in data.columns):
        raise RegpolyError("partial_fit takes numeric inputs only. Stream a file with regpoly.fit.")
    if before is not None and before.shape != _shape(settings):
        raise RegpolyError("the terms have changed since the last batch. Start afresh with fit.")
    data = with_logs(data, {data.position(name, "log") for name in settings.log})
    family, degree = family_of(data, settings), given_choice(settings).degree
    check_size(family, degree, MAX_DENSE, " for partial_fit")
    context = Context.of(data, family)
    if before is not None:
        columns = tuple(map(_widened, before.context.columns, data.columns))
        extent = before.context.extent.merge(data.extent)
        context = replace(
            before.context, columns=columns, extent=extent, warnings=tuple(doubts_about(columns))
        )
    basis = context.extent.basis(data.centred * settings.fit_intercept)
    y_centre = float(context.extent.mean[-1]) * settings.fit_intercept
    summary = summarise(data.rows, RootRoute(family.terms(degree), basis, y_centre))[0]
    if before is None:
        return Running(context, summary, EPS * summary.norms(), _shape(settings))
    moved, errors = _moved(before, basis, y_centre)
    summary = combined([moved, summary])
    errors = np.hypot(errors, EPS * summary.norms())
    return replace(before, context=context, summary=summary, errors=errors)


def _widened(old: Column, new: Column) -> Column:
    assert isinstance(old, Number) and isinstance(new, Number)
    return structs.replace(old, low=min(old.low, new.low), high=max(old.high, new.high))


def _moved(running: Running, basis: Basis, y_centre: float) -> tuple[Summary, Floats]:
    old = running.summary
    change, shift = BasisChange(old.terms, old.basis, basis), old.y_centre - y_centre
    # A term becomes a sum of earlier ones, so the root stays triangular.
    matrix = change.of_rows(old.matrix if old.is_root else _root_of(old))
    matrix[-1] += shift * matrix[0]
    errors = change.of_rows(running.errors[:, None], absolute=True)[:, 0]
    errors[-1] += abs(shift) * errors[0]
    return Summary(old.terms, basis, y_centre, old.rows, matrix, True), errors


def _root_of(gram: Summary) -> Floats:
    norms = gram.norms()
    lengths = np.where(norms > 0, norms, 1.0)
    values, vectors = np.linalg.eigh(gram.matrix / np.outer(lengths, lengths))
    values = np.where(values > 1e-14 * values[-1], values, 0.0)
    return lapack.triangulate(norms[:, None] * vectors * np.sqrt(values))


def fit_so_far(running: Running, settings: Settings) -> Fitted:
    summary, context, choice = running.summary, running.context, given_choice(settings)
    own = Scatter.of(summary, settings.fit_intercept)
    sizes = running.errors / (EPS * np.sqrt(summary.weight))
    sizes[0] = 0.0
    own = replace(own, sizes=np.minimum(sizes, 1e3 * own.sizes))

    def make(centred: bool) -> Problem:
        raw = context.extent.basis(np.zeros(summary.terms.variables))
        return Problem.of(own if centred else own.about(raw), settings.standardize)

    fit = solve(DenseDesign(make, choice.center), choice, settings, None)
    error = _error_bound(running, fit, float((sizes / np.maximum(own.sizes, 1e-300)).max()))
    if error > _VOUCHED:
        doubt = (
            f"partial_fit cannot vouch for more than {max(0, int(-np.log10(error)))} digits of "
            "this fit, because the terms are nearly dependent and it no longer has the rows. "
            "Lower the degree, add a penalty, or give all the rows to fit or regpoly.fit."
        )
        context = replace(context, warnings=(*context.warnings, doubt))
    fitted = assemble(fit, choice, settings, context, "QR")
    announce(fitted.model)
    return fitted


def _error_bound(running: Running, fit: Fit, unreported: float) -> float:
    """The columns' relative error, times the condition of the terms in the model."""
    assert fit.problem is not None
    problem = fit.problem.select(np.flatnonzero(fit.phi))
    condition = max(least_squares(problem).error / EPS, 1.0)
    if fit.ridge and len(problem):
        condition = min(
            condition, np.sqrt(len(problem) / fit.ridge) / problem.scaling.penalty.min()
        )
    squared = EPS * condition**2 if running.was_gram else 0.0
    return float(max(problem.noise * max(unreported, 1.0) * condition, squared))
