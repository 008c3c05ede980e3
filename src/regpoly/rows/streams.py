"""Rows that are read again for every pass, here or on a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import TypeVar

import numpy as np

from regpoly.columns import Column, variables_of
from regpoly.rows.batches import Batch, Rows, joined, merge_all, reporting
from regpoly.rows.encoding import as_floats, encode, take
from regpoly.rows.survey import Roles, group_key
from regpoly.support.errors import RegpolyError, counted
from regpoly.support.limits import MAX_HELD_BYTES
from regpoly.support.parallel import spans, stream_map
from regpoly.tables.table import Chunk, Labels, Table

T = TypeVar("T")

_BATCH_VALUES = 1 << 21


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


@dataclass(frozen=True)
class Recipe:
    """How chunks become batches."""

    roles: Roles
    columns: tuple[Column, ...]
    changes: tuple[Callable[[Batch], Batch], ...] = ()

    def batches(self, table: Table, chunks: Iterable[Chunk], start: int) -> Iterator[Batch]:
        # A factor with many levels makes a chunk far wider than it was read.
        longest = max(256, _BATCH_VALUES // max(1, len(variables_of(self.columns))))
        for chunk in chunks:
            usable, positions = self.roles.usable(chunk)
            for rows in spans(len(positions), longest):
                values = {name: take(own, rows) for name, own in usable.items()}
                yield self._batch(table, values, positions[rows], start + rows.start)
            start += len(positions)

    def _batch(self, table: Table, values: dict, positions: np.ndarray, start: int) -> Batch:
        roles = self.roles
        features = [values[name] for name in roles.features]
        x = encode(self.columns, features, lambda row: table.place(int(positions[row])))
        groups = None if roles.groups is None else values[roles.groups]
        if isinstance(groups, Labels):
            groups = np.array([group_key(level) for level in groups.levels])[groups.codes]
        batch = Batch(
            x,
            values[roles.target],
            None if roles.weights is None else values[roles.weights],
            None if groups is None else as_floats(groups),
            positions,
            start,
        )
        for change in self.changes:
            batch = change(batch)
        return batch


class StreamedRows(Rows):
    in_memory = False

    def __init__(self, source: Source, recipe: Recipe, counts: Sequence[int]) -> None:
        self._source, self._recipe, self._counts = source, recipe, tuple(counts)
        self._held: Batch | None = None
        self.count = sum(counts)

    def _reduce(self, work: Callable[[Batch], T | None], merge: Callable[[T, T], T]) -> T | None:
        bounds = (0, *accumulate(self._counts))
        return self._source.over_pieces(
            partial(_reduce_piece, self._recipe, bounds, work, merge), merge
        )

    def mapped(self, change: Callable[[Batch], Batch]) -> Rows:
        recipe = replace(self._recipe, changes=(*self._recipe.changes, change))
        return StreamedRows(self._source, recipe, self._counts)

    def held(self, purpose: str) -> Batch:
        if self._source.remote:
            raise RegpolyError(
                f"{purpose} needs all the rows in one place, and on a cluster they stay with the "
                "workers. Do without it, or fit without the cluster."
            )
        size = 16 * self.count * (len(variables_of(self._recipe.columns)) + 2)
        if size > MAX_HELD_BYTES:
            raise RegpolyError(
                f"{purpose} needs all {counted(self.count, 'row')} in memory, {size / 2**30:.1f} "
                f"GiB, and the limit is {MAX_HELD_BYTES >> 30} GiB. Do without it, or fit at most "
                f"{self.count * MAX_HELD_BYTES // size:,} rows."
            )
        if self._held is None:
            self._held = joined(self.reduce(lambda batch: [batch], lambda a, b: a + b, "Loading"))
        return self._held


def _reduce_piece(
    recipe: Recipe, bounds: tuple[int, ...], work: Callable[[Batch], T | None],
    merge: Callable[[T, T], T], table: Table, number: int,
) -> T | None:  # fmt: skip
    def checked() -> Iterator[Batch]:
        end = bounds[number]
        for batch in recipe.batches(table, table.chunks(recipe.roles.kinds), end):
            end += len(batch)
            if end > bounds[number + 1]:
                break
            yield batch
        if end != bounds[number + 1]:
            raise RegpolyError(
                f"{table.source} changed between two passes over it. "
                "Fit again on data that stay as they are."
            )

    return merge_all(merge, stream_map(reporting(work), checked()))
