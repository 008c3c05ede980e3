"""Rows belong to numbered parts, each of which is summarised once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regpoly.rows.batches import Batch
from regpoly.support.compiled import Ints

Parts = Sequence[int]


@dataclass(frozen=True)
class AllBut(Sequence[int]):
    """The first `total` parts but `out`. Listing them for each fold would take folds² room."""

    total: int
    out: int

    def __len__(self) -> int:
        return self.total - 1

    def __getitem__(self, index: Any) -> Any:
        at = range(len(self))[index]
        return at + (at >= self.out)


class Partition:
    """Into one part, unless a subclass divides them."""

    whole: Parts = (0,)
    """The parts that hold every row once."""

    def members(self, batch: Batch) -> Sequence[Ints]:
        """The rows that belong to each part, of a batch of a pass."""
        return self.divided(batch, batch.numbers())

    def divided(self, batch: Batch, numbers: Ints) -> Sequence[Ints]:
        """The same of any rows, whose numbers rise."""
        return [np.arange(len(batch))]


@dataclass(frozen=True)
class Picker:
    """Picks the rows of some parts out of a batch."""

    partition: Partition
    parts: Parts

    def members(self, batch: Batch) -> list[Ints]:
        each = self.partition.members(batch)
        return [np.sort(np.concatenate([each[part] for part in self.parts]))]

    def __call__(self, batch: Batch) -> Batch:
        return batch.take(self.members(batch)[0])
