"""Samples that keep several rows of a subject together.

An even one would hold a row or two of each of many subjects, which show neither the noise nor a
wild row.
"""

from functools import partial
from operator import add

import numpy as np

from regpoly.rows.batches import Batch, joined, picks
from regpoly.rows.dataset import Dataset
from regpoly.support.compiled import Floats

# With so many rows, a subject's effect is known to a third of the noise.
_TOGETHER = 8


def by_subject(data: Dataset, most: int) -> Batch:
    """About `most` rows. All have the same chance, so where subjects are small, fewer are met."""
    groups, even = data.groups, most / data.rows.count
    if groups is None or even >= 1 or groups.counts.min() * even >= _TOGETHER:
        return data.rows.sample(most)
    chances = even / np.clip(_TOGETHER / groups.counts, even, 1.0)
    return _of_subjects(data, groups.keys[picks(np.arange(len(chances)), chances)], even)


def with_rows(sample: Batch, rows: Batch, data: Dataset) -> Batch:
    """The sample, these rows, and some others of their subjects."""
    if data.groups is not None and rows.groups is not None:
        rows = joined([rows, _of_subjects(data, rows.groups, 0.0)])
    both = joined([sample, rows])
    return both.take(np.sort(np.unique(both.positions(), return_index=True)[1]))


def _of_subjects(data: Dataset, keys: Floats, least_share: float) -> Batch:
    assert data.groups is not None
    every, order = data.groups.keys, np.argsort(data.groups.keys)
    shares = np.maximum(_TOGETHER / data.groups.counts, least_share) * np.isin(every, keys)
    work = partial(_picked, every[order], shares[order])
    return joined(data.rows.reduce(work, add, "Sampling subjects"))


def _picked(keys: Floats, shares: Floats, batch: Batch) -> list[Batch]:
    assert batch.groups is not None
    return [batch.picked(picks(batch.numbers(), shares[keys.searchsorted(batch.groups)]))]
