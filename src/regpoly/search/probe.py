"""Some of the rows, and which of them each of a few rounds trains on and tests on.

More splits than `_MOST_ROUNDS` are held out several at a time.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regpoly.rows.batches import Batch, Rows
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
        """Every row, or `most` of them."""
        batch, numbers = rows.numbered(most)
        members, splits = folds.divided(batch, numbers), folds.splits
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
        return cls(batch, *masks)
