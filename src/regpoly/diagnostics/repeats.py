"""Targets pooled over the rows that share all their inputs, for pure error.

A setting is known by a 64-bit hash of its inputs, so memory does not grow with their number.
Among 10,000 settings, two share a hash once in 4e11 tables.
"""

from dataclasses import dataclass

import numpy as np

from regpoly.fitted.adequacy import Repeats
from regpoly.support.compiled import (
    INTS,
    INTS_OUT,
    MATRIX_OUT,
    STRIDED_MATRIX,
    Floats,
    Ints,
    kernel,
)

MAX_SETTINGS = 10_000

_ROWS, _WEIGHT, _MEAN, _SCATTER = range(4)


@dataclass(frozen=True)
class Pooled:
    keys: Ints
    sums: Floats
    """For each setting its rows, their weight, their mean, and their squares about it."""

    @classmethod
    def of(cls, x: Floats, weights: Floats, y: Floats) -> "Pooled | None":
        """None past MAX_SETTINGS."""
        few = slice(MAX_SETTINGS + 1)  # Measured inputs show in these that they are too many.
        if len(x) > 2 * few.stop and cls.of(x[few], weights[few], y[few]) is None:
            return None
        keys, sums = np.zeros(len(x), dtype=np.int64), np.zeros((len(x), 4))
        _hash_rows(x, keys)
        sums[:, _ROWS], sums[:, _WEIGHT], sums[:, _MEAN] = 1.0, weights, y
        return cls._of_entries(keys, sums)

    def merge(self, other: "Pooled") -> "Pooled | None":
        keys = np.concatenate([self.keys, other.keys])
        return self._of_entries(keys, np.concatenate([self.sums, other.sums]))

    @classmethod
    def _of_entries(cls, keys: Ints, sums: Floats) -> "Pooled | None":
        most = min(len(keys), MAX_SETTINGS)
        firsts, slots = np.empty(most, np.int64), np.full(2 << most.bit_length(), -1, np.int64)
        count = _pool(keys, sums, slots, firsts)
        if count == len(keys):
            return cls(keys, sums)
        return None if count < 0 else cls(keys[firsts[:count]], sums[firsts[:count]])

    def repeats(self, residual_squares: float) -> Repeats | None:
        rows, scatter = self.sums[:, _ROWS], self.sums[:, _SCATTER]
        if not (freedom := int(rows.sum()) - len(rows)):
            return None
        pure, identical = float(scatter.sum()), int((rows - 1) @ (scatter == 0))
        return Repeats(freedom, pure, max(residual_squares - pure, 0.0), identical)


@kernel(STRIDED_MATRIX, INTS_OUT, exact=True)
def _hash_rows(x: Floats, keys: Ints) -> None:
    for row in range(len(x)):
        key = np.uint64(0)
        for v in range(x.shape[1]):
            # Adding zero makes −0 and 0 one value. The constants are those of SplitMix64.
            key = (key ^ np.float64(x[row, v] + 0.0).view(np.uint64)) + np.uint64(v + 1)
            key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            key ^= key >> np.uint64(31)
        keys[row] = key


@kernel(INTS, MATRIX_OUT, INTS_OUT, INTS_OUT, exact=True)
def _pool(keys: Ints, sums: Floats, slots: Ints, firsts: Ints) -> int:
    """Adds each entry to the first of its key. Counts the firsts; −1 if they do not fit."""
    count, mask = 0, len(slots) - 1
    for entry in range(len(keys)):
        slot = keys[entry] & mask
        while slots[slot] >= 0 and keys[slots[slot]] != keys[entry]:
            slot = (slot + 1) & mask
        first = slots[slot]
        if first < 0:
            if count == len(firsts):
                return -1
            slots[slot] = firsts[count] = entry
            count += 1
            continue
        before, gap = sums[first, _WEIGHT], sums[entry, _MEAN] - sums[first, _MEAN]
        share = sums[entry, _WEIGHT] / (before + sums[entry, _WEIGHT])
        sums[first, _ROWS] += sums[entry, _ROWS]
        sums[first, _WEIGHT] += sums[entry, _WEIGHT]
        sums[first, _MEAN] += share * gap
        sums[first, _SCATTER] += sums[entry, _SCATTER] + before * share * gap * gap
    return count
