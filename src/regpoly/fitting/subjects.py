"""Each subject's effect: its mean residual, shrunk by how little its rows weigh."""

from functools import partial

import numpy as np

from regpoly.fitted.effects import Effects
from regpoly.fitted.fitted import Fitted
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.rows.grouping import spelled
from regpoly.support.compiled import Floats
from regpoly.support.packed import pack

# Under a link, an effect may take the mean this share of the way to a bound.
_NEAREST = 0.95


def effects_of(model: Fitted, data: Dataset, between: float, inputs: tuple[int, ...]) -> Effects:
    """In the order of the groups of `data`, which are its working rows."""
    assert data.groups is not None
    keys, ratio, uncertainty = data.groups.keys, data.subject_variance, model.uncertainty
    sums, firsts = data.rows.reduce(
        partial(_of_batch, model, keys), _merged, "Finding subjects' effects"
    )
    weights, pulls, fitted = sums[0], sums[1], sums[2] / sums[0]
    shrinking = ratio / (1 + ratio * weights)
    values, link = shrinking * pulls, model.link
    if link.name != "identity":  # A working residual is a step along the tangent.
        mean, (low, high) = link.inverse(fitted), link.bounds
        step = np.clip(
            link.slope(fitted) * values, _NEAREST * (low - mean), _NEAREST * (high - mean)
        )
        values = np.nan_to_num(link.forward(mean + step) - fitted)
    x, settings = np.split(firsts, [len(data.variables)], axis=1)
    # An effect makes up for the polynomial's own error at its subject, all but the usual part.
    usual = (
        uncertainty.deviation**2
        * max(1 - uncertainty.freedom / data.rows.count, 0.0)
        * len(keys)
        / weights.sum()
    )
    made_up = (1 - np.square(1 - shrinking * weights)) * np.maximum(
        uncertainty.variance(x) - usual, 0.0
    )
    variances = uncertainty.deviation**2 * shrinking - made_up
    found = tuple(values.tolist()), tuple(variances.tolist()), between
    if inputs:
        return Effects(*found, inputs=inputs, packed_settings=pack(settings[:, inputs]))
    return Effects(*found, data.reading.groups, tuple(map(spelled, data.groups.labels)))


def _of_batch(model: Fitted, keys: Floats, batch: Batch) -> tuple[Floats, Floats]:
    """Sums for each subject, and the variables and settings of its first row."""
    assert batch.groups is not None
    order, fitted = np.argsort(keys), model.polynomial(batch.x)
    subjects, weights = order[keys[order].searchsorted(batch.groups)], batch.weights_or_ones()
    sums = [
        np.bincount(subjects, weights * values, len(keys))
        for values in (1.0, batch.y - fitted, fitted)
    ]
    present, rows = np.unique(subjects, return_index=True)
    firsts = np.full((len(keys), batch.x.shape[1] + batch.measured[2].shape[1]), np.nan)
    firsts[present] = np.hstack([batch.x[rows], batch.measured[2][rows]])
    return np.array(sums), firsts


def _merged(a: tuple[Floats, Floats], b: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    return a[0] + b[0], np.where(np.isnan(a[1]), b[1], a[1])
