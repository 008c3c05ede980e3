"""A fit under a link, by iteratively reweighted least squares."""

from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from regpoly.axes import Link
from regpoly.fitting.setting import Setting
from regpoly.polynomial import Polynomial
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.solvers.convex.duality import TOLERANCE
from regpoly.solvers.fit import Certificate, Fit
from regpoly.solvers.plan import Plan
from regpoly.solvers.solve import Solve
from regpoly.solvers.training import SummarisedTraining
from regpoly.summary.parts import Partition
from regpoly.summary.store import Summaries
from regpoly.support.compiled import Floats

# Most fits take a few. One row far above its mean can keep the steps short for dozens.
_MOST_STEPS = 120
_SHARES = np.append(0.5 ** np.arange(8), 0.0)
# A step that raises the plain squared error by more than this has overshot.
_OVERSHOT = 1.2


def reweighted(
    setting: Setting, data: Dataset, plan: Plan, alpha: float, fit: Fit
) -> tuple[Dataset, Fit]:
    """Solve the working rows of the last fit, until that no longer moves it.

    The gap is what the last step gained. Steps shorten if they overshoot or fail to close in.
    """
    guide, share, last = fit.polynomial, 1.0, np.inf
    intercept = fit.scaling is None or fit.scaling.intercept
    extent = setting.data.extent
    plain = extent.weight * float(extent.high[-1] - extent.low[-1]) ** 2
    for _ in range(_MOST_STEPS):
        data = setting.reweighted(data, replace(setting.errors, guide=(data.columns, guide)))
        summaries = Summaries(data, Partition(), intercept, basis=plan.basis)
        fit = Solve(SummarisedTraining(summaries), plan).fit(alpha)
        work = partial(_along_step, setting.errors.link, guide, fit.polynomial)
        moved, *errors = data.rows.reduce(work, add, "Reweighting")
        safe = _SHARES[np.argmax(np.array(errors) <= _OVERSHOT * errors[-1] + 1e-300)]
        gap = moved / data.extent.weight / max(fit.error, 1e-18 * fit.total, 1e-300)
        if gap <= TOLERANCE and errors[0] <= _OVERSHOT * errors[-1] + 1e-12 * plain:
            break
        if errors[-2] > errors[-1] + plain:  # Even the shortest step misses by the whole range.
            gap = max(gap, 2 * TOLERANCE)
            break
        is_closing = gap < (1 - 0.2 * share) * last  # A short step can gain only so much.
        share = min(1.5 * share, 1.0) if is_closing else max(share / 2, 0.05)
        guide, last = guide.toward(fit.polynomial, min(share, max(safe, _SHARES[-2]))), gap
    else:
        gap = max(gap, 2 * TOLERANCE)
    inner = fit.certificate
    certificate = Certificate.of(max(float(gap), inner.gap), TOLERANCE, inner.violation)
    return data, replace(fit, certificate=certificate)


def _along_step(link: Link, before: Polynomial, after: Polynomial, batch: Batch) -> Floats:
    """Its weighted square, and the target's own squared error at each share of it."""
    start, (y, weights, _) = before(batch.x), batch.measured
    step = after(batch.x) - start
    with np.errstate(over="ignore"):
        errors = np.square(link.inverse(start + _SHARES[:, None] * step) - y) @ weights
    return np.append(batch.weights_or_ones() @ step**2, errors)
