"""Rows that are read again for every pass, here or on a cluster."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from operator import add
from typing import NamedTuple, TypeVar

import numpy as np

from regpoly.axes import Column, variables_of
from regpoly.rows.batches import KEPT_VALUES, Batch, Rows, joined, merge_all, picks, reporting
from regpoly.rows.encoding import as_floats, encode
from regpoly.rows.kept import KeptTable
from regpoly.rows.roles import Roles
from regpoly.rows.survey import group_key
from regpoly.support.compiled import Ints
from regpoly.support.errors import RegpolyError, counted
from regpoly.support.limits import MAX_HELD_BYTES, SCORED_ROWS
from regpoly.support.parallel import spans, stream_map
from regpoly.tables.table import Chunk, Labels, Table, Values

T = TypeVar("T")

_BATCH_VALUES = 1 << 21

Pieces = Sequence[tuple[int, int]]
"""The number of rows, and of usable rows, in each piece of a table."""


class Source:
    """A table and the place where its pieces are worked on: this process, as one piece."""

    remote = False

    def __init__(self, table: Table) -> None:
        self.table = table

    def over_pieces(
        self, work: Callable[[Table, int], T | None], merge: Callable[[T, T], T]
    ) -> T | None:
        """Apply `work` to each piece and its number, and merge the results in order."""
        return work(self.table, 0)

    def place_in(self, piece: int, row: int) -> str:
        return self.table.place(row)

    def place(self, pieces: Pieces, position: int) -> str:
        """Where a user finds the row at this position in the whole table."""
        starts = (0, *accumulate(rows for rows, _ in pieces[:-1]))
        piece = bisect_right(starts, position) - 1
        return self.place_in(piece, int(position) - starts[piece])


class Part(NamedTuple):
    """The usable rows of a chunk, or some of them, before they are encoded."""

    values: Mapping[str, Values]
    positions: Ints
    start: int


@dataclass(frozen=True)
class Recipe:
    """How chunks become batches."""

    roles: Roles
    columns: tuple[Column, ...]

    def parts(self, chunks: Iterable[Chunk], start: int) -> Iterator[Part]:
        # A factor with many levels makes a chunk far wider than it was read.
        longest = max(256, _BATCH_VALUES // max(1, len(variables_of(self.columns))))
        for chunk in chunks:
            usable, positions = self.roles.usable(chunk)
            for rows in spans(len(positions), longest):
                values = {name: column[rows] for name, column in usable.items()}
                yield Part(values, positions[rows], start + rows.start)
            start += len(positions)

    def batch(self, table: Table, part: Part, rows_above: int = 0) -> Batch:
        """`rows_above` counts the rows in the pieces before `table`."""
        roles, (values, positions, start) = self.roles, part
        features = [values[name] for name in roles.features]
        x = encode(self.columns, features, lambda row: table.place(int(positions[row])))
        groups = None if roles.groups is None else values[roles.groups]
        if isinstance(groups, Labels):
            groups = np.array([group_key(level) for level in groups.levels])[groups.codes]
        y, *others = (as_floats(values[name]) for name in roles.targets)
        return Batch(
            x,
            y,
            roles.weights_of(values),
            None if groups is None else as_floats(groups),
            positions + rows_above if rows_above else positions,
            start,
            tuple(others),
            uncertainties=tuple(as_floats(values[name]) for name in roles.uncertainties),
        )


class StreamedRows(Rows):
    in_memory = False

    def __init__(self, source: Source, recipe: Recipe, pieces: Pieces) -> None:
        super().__init__(sum(usable for _, usable in pieces))
        self._source, self._recipe, self._pieces = source, recipe, tuple(pieces)
        self.is_at_hand = isinstance(source.table, KeptTable)
        self._held: Batch | None = None
        self._largest: tuple[float, Batch, Ints] | None = None

    def _reduce(self, work: Callable[[Batch], T | None], merge: Callable[[T, T], T]) -> T | None:
        bounds = np.cumsum([(0, 0), *self._pieces], axis=0)
        return self._source.over_pieces(
            partial(_reduce_piece, self._recipe, bounds, work, merge), merge
        )

    def numbered(self, most: int) -> tuple[Batch, Ints]:
        """One pass fetches enough rows for the samples that are likely to follow."""
        if self._largest is None or self._largest[0] < min(most / self.count, 1.0):
            width = len(variables_of(self._recipe.columns)) + len(self._recipe.roles.targets)
            share = max(most, min(SCORED_ROWS, KEPT_VALUES // width)) / self.count
            batches, numbers = zip(
                *self.reduce(partial(_picked, share), add, "Sampling"), strict=True
            )
            self._largest = share, joined(batches), np.concatenate(numbers)
        _, batch, every = self._largest
        rows = picks(every, most / self.count)[:most]
        return batch.take(rows), every[rows]

    def held(self, purpose: str) -> Batch:
        if self._source.remote:
            raise RegpolyError(
                f"{purpose} needs all the rows in one place, and on a cluster they stay with the "
                "workers. Do without it, or fit without the cluster."
            )
        size = (
            16
            * self.count
            * (len(variables_of(self._recipe.columns)) + len(self._recipe.roles.targets) + 1)
        )
        if size > MAX_HELD_BYTES:
            raise RegpolyError(
                f"{purpose} needs all {counted(self.count, 'row')} in memory, {size / 2**30:.1f} "
                f"GiB, and the limit is {MAX_HELD_BYTES >> 30} GiB. Do without it, or fit at most "
                f"{self.count * MAX_HELD_BYTES // size:,} rows."
            )
        if self._held is None:
            self._held = joined(self.reduce(lambda batch: [batch], add, "Loading"))
        return self._held


def _picked(share: float, batch: Batch) -> list[tuple[Batch, Ints]]:
    rows = picks(batch.numbers(), share)
    return [(batch.take(rows), batch.start + rows)]


def _reduce_piece(
    recipe: Recipe, bounds: Ints, work: Callable[[Batch], T | None],
    merge: Callable[[T, T], T], table: Table, number: int,
) -> T | None:  # fmt: skip
    (rows_above, first), (_, last) = bounds[number : number + 2].tolist()

    def checked() -> Iterator[Part]:
        end = first
        for part in recipe.parts(table.chunks(recipe.roles.kinds), end):
            end += len(part.positions)
            if end > last:
                break
            yield part
        if end != last:
            raise RegpolyError(
                f"{table.source} changed between two passes over it. "
                "Fit again on data that stay as they are."
            )

    reported = reporting(work)
    results = stream_map(lambda part: reported(recipe.batch(table, part, rows_above)), checked())
    return merge_all(merge, results)
