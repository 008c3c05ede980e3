"""A fit under a link, by iteratively reweighted least squares."""

from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from regpoly.fitting.setting import Setting
from regpoly.fitting.subjects import guide_of
from regpoly.learning.errors import Errors, Guide, working
from regpoly.rows.batches import Batch, Rows
from regpoly.rows.dataset import Dataset
from regpoly.solvers.convex.duality import TOLERANCE
from regpoly.solvers.fit import Certificate, Fit
from regpoly.solvers.plan import Plan
from regpoly.solvers.solve import Solve
from regpoly.solvers.training import SummarisedTraining
from regpoly.summary.parts import Partition
from regpoly.summary.store import Summaries
from regpoly.support.compiled import Floats

# Most fits take a few. Gauss and Newton's steps close in slowly where the residuals are large.
_MOST_STEPS = 100
# A learnt noise follows the fit for so many steps, by when it has left the pilot behind. If it went
# on, a steep one would take tens of them to settle.
_FOLLOWED = 2
_UNSETTLED = f"the fit is not certified: reweighting had not settled in {_MOST_STEPS} steps. "
_OF_LINK = (
    "If the terms tell a target's zeros from the rest exactly, their coefficients grow without "
    "end. Try fewer terms, or give no degree or penalty, and let regpoly choose the model."
)
_OF_HUBER = "Beside subjects' effects, Huber's loss closes in slowly. Try it without that loss."


def reweighted(
    setting: Setting, data: Dataset, plan: Plan, alpha: float, fit: Fit
) -> tuple[Dataset, Fit]:
    """Solve the working rows of the last fit, until that no longer moves it.

    The gap is what the last step gained, or overshot by.
    """
    errors = replace(setting.errors, is_damped=setting.errors.is_damped and not setting.is_textbook)
    guide = guide_of(fit.polynomial, data, errors)
    intercept = fit.scaling is None or fit.scaling.intercept
    # The covariance is that before the last step, which must then be nothing beside its errors.
    gap, settled = np.inf, TOLERANCE / (data.rows.count if setting.is_textbook else 1)
    for step in range(_MOST_STEPS):
        errors = replace(errors, guide=guide) if step < _FOLLOWED else replace(errors, latest=guide)
        data = setting.reweighted(data, errors)
        summaries = Summaries(data, Partition(), intercept, basis=plan.basis)
        plan = replace(plan, constraints=fit.constraints)
        fit = Solve(SummarisedTraining(summaries), plan).fit(alpha)
        goal = guide_of(fit.polynomial, data, errors)
        threshold = fit.discounted.threshold if fit.discounted else np.inf
        error = min(fit.error, threshold**2 * data.rows.count / data.extent.weight)
        descents = partial(_descents, data.rows, errors, threshold, guide, goal)
        share, (first, last) = 1.0, descents(1.0)
        # The error is a mean by the problem's weight. With effects, that is far under the rows'.
        weight = fit.curvature.weight if fit.curvature else data.extent.weight
        size = weight * max(error, 1e-9 * fit.total, 1e-300)
        before, gap = gap, max(first, -last) / size
        # A level whose targets are all 0 has no finite optimum, and never closes in quickly.
        if gap <= settled or before / 10 <= gap <= TOLERANCE:
            break
        while last < -first and share > 1e-9:
            last = descents(share := share / 2)[1]
        guide = guide.toward(goal, share * first / (first - min(last, 0.0)))
    if gap > TOLERANCE:
        cause = _OF_HUBER if np.isfinite(errors.threshold) else _OF_LINK
        fit = replace(fit, warnings=(*fit.warnings, _UNSETTLED + cause))
    inner = fit.certificate
    certificate = Certificate.of(max(float(gap), inner.gap), TOLERANCE, inner.violation)
    return data, replace(fit, certificate=certificate)


def _descents(
    rows: Rows, errors: Errors, threshold: float, before: Guide, after: Guide, share: float
) -> Floats:
    """How fast the objective falls along the step, at least: at its start, and at this share.

    The penalty is convex, so its slope is largest at the step's end, where the solver has made it
    equal the working rows' pull. So the rows alone give the bound, whatever the penalty is.
    Under Huber's loss they count by the weights that its `threshold` leaves them there.
    """
    return rows.reduce(
        partial(_of_batch, errors, threshold, before, after, share), add, "Reweighting"
    )


def _of_batch(
    errors: Errors, threshold: float, before: Guide, after: Guide, share: float, batch: Batch
) -> Floats:
    start, (y, given, settings) = before(batch.x, batch.groups), batch.measured
    step = after(batch.x, batch.groups) - start

    def pulls(fitted: Floats) -> tuple[Floats, Floats]:
        target, weights = working(
            errors.link, errors.family, y, np.ones(len(y)), settings, fitted, errors.is_damped
        )
        return (target - fitted) * weights, weights

    (near, weights), (far, _) = pulls(start), pulls(start + share * step)
    sizes = np.abs(batch.y - start - step) * np.sqrt(batch.weights_or_ones())
    kept = np.minimum(threshold / np.maximum(sizes, 1e-150), 1.0) * (given > 0)
    weighted = batch.weights_or_ones() * step * kept
    with np.errstate(over="ignore", invalid="ignore"):
        change = weighted / weights @ (far - near)
    return weighted @ step + np.array([0.0, np.fmax(change, -1e300)])
