"""Some of the rows, and which of them each of a few rounds trains on and tests on.

More splits than `_MOST_ROUNDS` are held out several at a time.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import add

import numpy as np

from regpoly.rows.batches import Batch, Rows, joined
from regpoly.search.folds import Folds
from regpoly.summary.parts import AllBut

_MOST_ROUNDS = 5


@dataclass(frozen=True, eq=False)
class Probe:
    batch: Batch
    trained: np.ndarray
    tested: np.ndarray

    @classmethod
    def of(cls, rows: Rows, folds: Folds, most: int) -> "Probe":
        """Every row, or about `most` of them."""
        parts = rows.reduce(partial(_of_batch, folds, most / rows.count), add, "Sampling the folds")
        masks = np.concatenate([mask for _, mask in parts], axis=-1)
        return cls(joined([batch for batch, _ in parts]), *masks)


def _of_batch(folds: Folds, share: float, batch: Batch) -> list[tuple[Batch, np.ndarray]]:
    members, splits = folds.members(batch), folds.splits
    count = min(len(splits), _MOST_ROUNDS)
    masks = np.zeros((2, count, len(batch)), dtype=bool)

    def rows_of(parts: Sequence[int]) -> np.ndarray:
        return np.concatenate([members[part] for part in parts])

    for at, (trained, tested) in enumerate(masks.transpose(1, 0, 2)):
        # Neighbouring splits of sorted rows would leave a gap.
        train, test = splits[at * len(splits) // count]
        is_shared = isinstance(train, AllBut)
        tested[rows_of([part for _, part in splits[at::count]] if is_shared else [test])] = True
        trained[~tested if is_shared else rows_of(train)] = True
    # Steps of the golden ratio are spread evenly, and lock on to no period in the data.
    picked = (batch.start + np.arange(len(batch))) * 0.6180339887498949 % 1 < share
    return [(batch.take(picked), masks[..., picked])]
