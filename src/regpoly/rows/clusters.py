"""Rows that go together, known by a key that each batch can work out for itself."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from regpoly.rows.batches import Batch, Rows
from regpoly.rows.dataset import Dataset, Groups
from regpoly.support.compiled import Floats
from regpoly.support.limits import MAX_SUBJECTS
from regpoly.support.totals import Totals

# With fewer values, leaving one out leaves nothing on either side of it to learn from.
_LEAST_VALUES = 4


def tallied(rows: Rows, key: Callable[[Batch], Floats | None]) -> Groups | None:
    """The keys in order, and the rows that have each. None if they are too many to list."""
    keys, counts = rows.reduce(partial(_tally, key), _merged, "Counting groups")
    return Groups(keys, counts[:, 0].astype(np.int64)) if len(keys) <= MAX_SUBJECTS else None


def _tally(key: Callable[[Batch], Floats | None], batch: Batch) -> Totals:
    return Totals.of(np.asarray(key(batch)), np.ones((1, len(batch))))


def _merged(a: Totals, b: Totals) -> Totals:
    return a if len(a.keys) > MAX_SUBJECTS else a.merge(b)


def group_of(batch: Batch) -> Floats | None:
    return batch.groups


def by_value(data: Dataset) -> Dataset:
    """With the replicates of a lone input as groups: they vouch for each other at any degree."""
    if len(data.columns) > 1 or not data.variables[0].is_own or data.reading.groups:
        return data
    values = data.plain.rows.sample(10_000).x[:, 0]
    if not _LEAST_VALUES <= len(np.unique(values)) < len(values):
        return data
    data = data.mapped(_keyed)
    return replace(data, groups=tallied(data.rows, group_of), grouped_by="value")


def _keyed(batch: Batch) -> Batch:
    return replace(batch, groups=batch.x[:, 0] + 0.0)
