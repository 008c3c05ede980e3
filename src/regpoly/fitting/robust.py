"""Huber's loss beside subjects' effects, by reweighting: only squares let those be taken out."""

from dataclasses import replace
from functools import partial

import numpy as np

from regpoly.fitting.reweighting import reweighted
from regpoly.fitting.setting import Setting
from regpoly.fitting.subjects import guide_of
from regpoly.learning.errors import Errors
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.solvers.convex.huber_scorer import PER_DEVIATION
from regpoly.solvers.fit import Discounted, Fit
from regpoly.solvers.plan import Plan
from regpoly.support.compiled import Floats
from regpoly.support.limits import MAX_DISCOUNTED

# Of the target's variance. Without noise, the threshold must still stay clear of rounding.
_FINEST = 1e-16


def under_huber(
    setting: Setting, data: Dataset, plan: Plan, alpha: float, fit: Fit
) -> tuple[Setting, Dataset, Fit]:
    """From the fit without the wild rows, which gives the noise. Residuals that effects have
    shrunk would give too small a threshold, and wild ones too large a variance."""
    assert fit.curvature is not None
    rows = data.rows.count
    variance = (fit.curvature.variance or 0.0) * rows / (rows - len(setting.errors.wild))
    rounding = _FINEST * fit.total * fit.curvature.weight / rows
    threshold = PER_DEVIATION * max(variance, rounding) ** 0.5
    errors = replace(setting.errors, wild=np.zeros(0, int), threshold=threshold, is_damped=False)
    setting = replace(setting, errors=errors)
    data, fit = reweighted(setting, data, plan, alpha, fit)
    assert fit.curvature is not None
    work = partial(_beyond, replace(errors, guide=guide_of(fit.polynomial, data, errors)))
    count, worst = setting.data.plain.rows.reduce(work, _both, "Listing outliers")
    listed = (tuple(column.tolist()) for column in (worst[0].astype(int), *worst[1:]))
    curvature = replace(fit.curvature, variance=fit.curvature.variance and variance)
    discounted = Discounted(threshold, count, *listed)
    return setting, data, replace(fit, discounted=discounted, curvature=curvature)


def _beyond(errors: Errors, batch: Batch) -> tuple[int, Floats]:
    """How many rows are discounted, and of the worst: positions, residuals and shares of weight."""
    found = errors.working(batch)
    misses = batch.y - errors.link.inverse(found.fitted)
    listed = np.array([batch.positions(), misses, found.shares]).compress(found.shares < 1, axis=1)
    return listed.shape[1], _worst(listed)


def _both(a: tuple[int, Floats], b: tuple[int, Floats]) -> tuple[int, Floats]:
    return a[0] + b[0], _worst(np.hstack([a[1], b[1]]))


def _worst(listed: Floats) -> Floats:
    return listed[:, np.argsort(listed[2], kind="stable")[:MAX_DISCOUNTED]]
