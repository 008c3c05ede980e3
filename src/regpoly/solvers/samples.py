"""The rows of each part of a data set, for work in a fold that no summary can do."""

import threading
from functools import partial

import numpy as np

from regpoly.rows.batches import Batch, joined
from regpoly.summary.parts import Partition, Parts
from regpoly.summary.store import Summaries

_GOLDEN = 0.6180339887498949


class Samples:
    """All the rows of each part or, of more than `most` in all, an even share. One pass."""

    def __init__(self, summaries: Summaries, most: int = 100_000) -> None:
        self._summaries, self._most = summaries, most
        self._lock = threading.Lock()
        self._parts: list[Batch] = []

    def of(self, parts: Parts) -> list[Batch]:
        with self._lock:
            if not self._parts:
                rows, partition = self._summaries.data.rows, self._summaries.partition
                pick = partial(_thinned, partition, min(self._most / rows.count, 1.0))
                self._parts = list(map(joined, rows.reduce(pick, _appended, "Setting rows aside")))
        return [self._parts[part] for part in parts]


def _thinned(partition: Partition, share: float, batch: Batch) -> list[list[Batch]]:
    kept = (batch.start + np.arange(len(batch))) * _GOLDEN % 1 < share
    return [
        [batch.take(rows[kept[rows]] if kept[rows].any() else rows[:1])] if len(rows) else []
        for rows in partition.members(batch)
    ]


def _appended(a: list[list[Batch]], b: list[list[Batch]]) -> list[list[Batch]]:
    return [first + second for first, second in zip(a, b, strict=True)]
