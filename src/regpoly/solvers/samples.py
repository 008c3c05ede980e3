"""The rows of each part of a data set, for work in a fold that no summary can do."""

import threading
from functools import partial
from operator import add

from regpoly.rows.batches import Batch, joined
from regpoly.summary.parts import Partition, Parts
from regpoly.summary.store import Summaries
from regpoly.support.limits import SCORED_ROWS


class Samples:
    """All the rows of each part or, of more than `most` in all, an even share."""

    def __init__(self, summaries: Summaries, most: int = SCORED_ROWS) -> None:
        self._summaries, self._most = summaries, most
        self._lock = threading.Lock()
        self._parts: list[Batch] = []

    def of(self, parts: Parts) -> list[Batch]:
        with self._lock:
            self._parts = self._parts or self._divided()
        return [self._parts[part] for part in parts]

    def _divided(self) -> list[Batch]:
        """A part so small that the sample misses it is fetched whole."""
        rows, partition = self._summaries.data.rows, self._summaries.partition
        batch, numbers = rows.numbered(self._most)
        parts = list(map(batch.take, partition.divided(batch, numbers)))
        if missed := [at for at, part in enumerate(parts) if not len(part)]:
            found = rows.reduce(partial(_taken, partition, missed), add, "Setting rows aside")
            for at, pieces in zip(missed, zip(*found, strict=True), strict=True):
                parts[at] = joined(pieces)
        return parts


def _taken(partition: Partition, parts: Parts, batch: Batch) -> list[list[Batch]]:
    members = partition.members(batch)
    return [[batch.take(members[part]) for part in parts]]
