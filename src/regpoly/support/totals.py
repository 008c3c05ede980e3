"""Sums by label."""

from typing import NamedTuple

import numpy as np

from regpoly.support.compiled import Floats, Ints


def totals_by(labels: Ints, values: Floats, count: int = 0) -> Floats:
    """For each label from 0, and for at least `count` of them."""
    return np.asarray(np.bincount(labels, values, count), np.float64)


class Totals(NamedTuple):
    """A row of sums for each of some keys, which are in order."""

    keys: Floats
    sums: Floats

    @classmethod
    def of(cls, keys: Floats, columns: Floats) -> "Totals":
        distinct, labels = np.unique(keys, return_inverse=True)
        return cls(distinct, np.column_stack([totals_by(labels, values) for values in columns]))

    def merge(self, other: "Totals") -> "Totals":
        keys = np.union1d(self.keys, other.keys)
        sums = np.zeros((len(keys), self.sums.shape[1]))
        sums[keys.searchsorted(self.keys)] = self.sums
        sums[keys.searchsorted(other.keys)] += other.sums
        return Totals(keys, sums)
