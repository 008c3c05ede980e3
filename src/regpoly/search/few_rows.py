"""Rows that ordinary folds serve badly: those of small experiments, and of rare levels."""

from functools import partial

import numpy as np

from regpoly.axes import Factor
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.support.compiled import Ints

# Taking a fifth out of so few rows, as of a designed experiment, leaves another problem.
FEW_ROWS = 40
# A calibration's replicates check each other at any degree, and not the curve between them.
_CALIBRATION_ROWS, _LEAST_VALUES = 120, 4
_RARE_ROWS = 2


def settings_of(data: Dataset, spared: Ints) -> Ints | None:
    """For few rows, a fold for each: with one input, for each of its values. Otherwise None."""
    count = data.rows.count
    labels = np.arange(count) if count <= FEW_ROWS else None
    if len(data.variables) == 1 and count <= _CALIBRATION_ROWS:
        values, by_value = np.unique(data.rows.sample(count).x[:, 0], return_inverse=True)
        labels = by_value if _LEAST_VALUES <= len(values) <= FEW_ROWS else labels
    if labels is not None:
        labels[spared] = np.delete(labels, spared)[0]
        labels = np.unique(labels, return_inverse=True)[1]
    return labels


def rare_rows(data: Dataset, most: int) -> Ints:
    """The positions of the rows of levels that have only one or two, unless they are many."""
    rare, start, count = [], 0, data.rows.count
    for column in data.columns:
        width = len(column.indicated) if isinstance(column, Factor) else 1
        if isinstance(column, Factor):
            shares = data.extent.mean[start : start + width]
            levels = np.flatnonzero(np.append(1 - shares.sum(), shares) * count < _RARE_ROWS + 0.5)
            rare += [(slice(start, start + width), levels)] * bool(len(levels))
        start += width
    if not rare or not most:
        return np.zeros(0, dtype=np.int64)
    found = data.rows.reduce(partial(_positions, rare), np.append, "Finding rare levels")
    return found if len(found) <= most else found[:0]


def _positions(rare: list[tuple[slice, Ints]], batch: Batch) -> Ints:
    is_rare = np.zeros(len(batch), dtype=bool)
    for own, levels in rare:
        is_rare |= np.isin(batch.x[:, own] @ np.arange(1, own.stop - own.start + 1), levels)
    return batch.start + np.flatnonzero(is_rare)
