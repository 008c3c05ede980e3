"""Exact medians of columns of any length, in bounded memory.

A pass counts the values in a range by the leading bits of an order-preserving key, with as many
bits as give a few thousand bins. The next pass looks only in the bins that hold the middle.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from regpoly.rows.batches import merge_all, reporting
from regpoly.rows.encoding import as_floats, gaps_in
from regpoly.rows.roles import Roles, without
from regpoly.rows.streams import Source
from regpoly.support import progress
from regpoly.support.compiled import Floats, Ints
from regpoly.support.parallel import stream_map
from regpoly.tables.table import Chunk, Table

_MOST_BINS = 16_384
_ALL_KEYS = (-(2**63), 2**63 - 1)


@dataclass(frozen=True)
class _Histogram:
    below: int
    above: int
    """How many values lie on either side of the range."""
    shift: int
    bins: Ints
    """The distinct keys in the range, less their last `shift` bits, in order."""
    counts: Ints

    @classmethod
    def of(cls, values: Floats, low: int, high: int) -> "_Histogram":
        keys = _flipped((values + 0.0).view(np.int64))
        inside = np.sort(keys[(low <= keys) & (keys <= high)])
        sides = int((keys < low).sum()), int((keys > high).sum())
        return cls(*sides, 0, inside, np.ones(len(inside), np.int64))._coarsened()

    def merge(self, other: "_Histogram") -> "_Histogram":
        shift = max(self.shift, other.shift)
        bins = np.concatenate(
            [histogram.bins >> (shift - histogram.shift) for histogram in (self, other)]
        )
        order = np.argsort(bins, kind="stable")
        counts = np.concatenate([self.counts, other.counts])[order]
        sides = self.below + other.below, self.above + other.above
        return _Histogram(*sides, shift, bins[order], counts)._coarsened()

    def _coarsened(self) -> "_Histogram":
        if not len(self.bins):
            return self
        # Neighbours fall into one bin once the bits in which they differ are dropped.
        differences, dropped = (self.bins[1:] ^ self.bins[:-1]).view(np.uint64), 0
        if len(differences) > _MOST_BINS:
            dropped = int(np.partition(differences, -_MOST_BINS)[-_MOST_BINS]).bit_length()
        starts = np.append(0, 1 + np.flatnonzero(differences >> np.uint64(dropped)))
        bins, counts = self.bins[starts] >> dropped, np.add.reduceat(self.counts, starts)
        return _Histogram(self.below, self.above, self.shift + dropped, bins, counts)

    def middle(self) -> tuple[int, int]:
        """The range of keys that holds the middle value, or the middle two."""
        total = self.below + int(self.counts.sum()) + self.above
        ranks = np.array([(total - 1) // 2, total // 2]) - self.below
        first, last = self.bins[np.searchsorted(np.cumsum(self.counts), ranks, "right")].tolist()
        return first << self.shift, ((last + 1) << self.shift) - 1


def _flipped(bits: Ints) -> Ints:
    """Between a double's bits and an integer that sorts as the double does, either way."""
    return bits ^ ((bits >> 63) & np.int64(2**63 - 1))


Histograms = dict[str, _Histogram]


def medians(source: Source, roles: Roles) -> dict[str, float]:
    """Of each number and date that has a value in the rows that have a target and a weight."""
    ranges, found = dict.fromkeys(roles.of_type("number", "date"), _ALL_KEYS), {}
    while ranges:
        progress.listener.stage("Finding medians", source.table.expected_rows)
        histograms = source.over_pieces(partial(_of_piece, roles, ranges), _merge) or {}
        ranges = {}
        for name, histogram in histograms.items():
            if histogram.shift:
                ranges[name] = histogram.middle()
            elif len(histogram.bins):
                first, last = _flipped(np.array(histogram.middle())).view(np.float64).tolist()
                found[name] = first / 2 + last / 2
    return found


def _of_piece(
    roles: Roles, ranges: Mapping[str, tuple[int, int]], table: Table, _: int
) -> Histograms | None:
    needed = [
        name
        for name in (*roles.targets, roles.weights, None if roles.pooled else roles.groups)
        if name is not None
    ]

    def count(chunk: Chunk) -> Histograms:
        unusable = [gaps_in(chunk.columns[name]) for name in needed]
        if roles.weights is not None:
            unusable.append(as_floats(chunk.columns[roles.weights]) == 0)
        columns, _ = without(chunk.columns, chunk, unusable)
        values = {name: as_floats(columns[name]) for name in ranges}
        return {
            n: _Histogram.of(column[~np.isnan(column)], *ranges[n]) for n, column in values.items()
        }

    chunks = table.chunks({name: roles.kinds[name] for name in (*ranges, *needed)})
    return merge_all(_merge, stream_map(reporting(count, lambda chunk: chunk.rows), chunks))


def _merge(first: Histograms, second: Histograms) -> Histograms:
    return {name: histogram.merge(second[name]) for name, histogram in first.items()}
