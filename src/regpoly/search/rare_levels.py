"""The rows of levels so rare that no fold can do without them, or that a sample would miss."""

from functools import partial

import numpy as np

from regpoly.axes import Factor, spans_of
from regpoly.rows.batches import Batch, joined
from regpoly.rows.dataset import Dataset
from regpoly.rows.sampling import by_subject, with_rows
from regpoly.support.compiled import Ints

_RARE_ROWS, _SAMPLED_ROWS = 2, 10


def rare_rows(data: Dataset, most: int) -> Ints:
    """The numbers of the rows of levels that have only one or two, unless they are many."""
    if not most or not (rare := _rare(data, _RARE_ROWS + 0.5)):
        return np.zeros(0, dtype=np.int64)
    found = data.rows.reduce(partial(_numbers, rare), np.append, "Finding rare levels")
    return found if len(found) <= most else found[:0]


def with_every_level(data: Dataset, most: int) -> Batch:
    """A sample of `most` rows, and some more of each level that it would have too few of."""
    sample = by_subject(data, most)
    if most >= data.rows.count or not (rare := _rare(data, _SAMPLED_ROWS * data.rows.count / most)):
        return sample
    firsts = partial(_firsts, rare)
    more = data.rows.reduce(firsts, lambda *both: firsts(joined(both)), "Finding rare levels")
    return with_rows(sample, more, data)


def _rare(data: Dataset, under: float) -> list[tuple[slice, Ints]]:
    """Each factor's indicators, and its levels of fewer rows than that, counted by their weight."""
    found = []
    for column, span in zip(data.columns, spans_of(data.columns), strict=True):
        if isinstance(column, Factor):
            shares = data.extent.mean[span]
            levels = np.flatnonzero(np.append(1 - shares.sum(), shares) * data.rows.count < under)
            found += [(span, levels)] * bool(len(levels))
    return found


def _levels(batch: Batch, indicators: slice) -> np.ndarray:
    return batch.x[:, indicators] @ np.arange(1, indicators.stop - indicators.start + 1)


def _numbers(rare: list[tuple[slice, Ints]], batch: Batch) -> Ints:
    return batch.numbers()[np.any([np.isin(_levels(batch, at), of) for at, of in rare], axis=0)]


def _firsts(rare: list[tuple[slice, Ints]], batch: Batch) -> Batch:
    rows = []
    for indicators, wanted in rare:
        levels = _levels(batch, indicators)
        rows += [np.flatnonzero(levels == level)[:_SAMPLED_ROWS] for level in wanted.tolist()]
    return batch.picked(np.unique(np.concatenate(rows)))
