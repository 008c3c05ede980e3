"""The rows of levels so rare that no fold can do without them."""

from functools import partial

import numpy as np

from regpoly.axes import Factor, spans_of
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.support.compiled import Ints

_RARE_ROWS = 2


def rare_rows(data: Dataset, most: int) -> Ints:
    """The positions of the rows of levels that have only one or two, unless they are many."""
    rare, count = [], data.rows.count
    for column, span in zip(data.columns, spans_of(data.columns), strict=True):
        if isinstance(column, Factor):
            shares = data.extent.mean[span]
            levels = np.flatnonzero(np.append(1 - shares.sum(), shares) * count < _RARE_ROWS + 0.5)
            rare += [(span, levels)] * bool(len(levels))
    if not rare or not most:
        return np.zeros(0, dtype=np.int64)
    found = data.rows.reduce(partial(_positions, rare), np.append, "Finding rare levels")
    return found if len(found) <= most else found[:0]


def _positions(rare: list[tuple[slice, Ints]], batch: Batch) -> Ints:
    is_rare = np.zeros(len(batch), dtype=bool)
    for indicators, levels in rare:
        is_rare |= np.isin(
            batch.x[:, indicators] @ np.arange(1, indicators.stop - indicators.start + 1), levels
        )
    return batch.start + np.flatnonzero(is_rare)
