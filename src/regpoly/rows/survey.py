"""The first look at a table: its usable rows, ranges, levels, groups and gaps."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from itertools import islice
from typing import Any

import numpy as np

from regpoly.rows.arrays import bad_weight
from regpoly.rows.batches import Batch, merge_all, merged, reporting
from regpoly.rows.encoding import as_floats, not_finite, take
from regpoly.rows.extent import Extent
from regpoly.support.compiled import Floats, Ints
from regpoly.support.limits import MAX_LEVELS
from regpoly.support.parallel import stream_map
from regpoly.tables.table import Chunk, Kind, Labels, Table, Values

MAX_LISTED_GROUPS = 100_000
PLACES_SHOWN = 8
# A table this small is kept from the first look, and not read again.
_KEPT_BYTES = 24 << 20


@dataclass(frozen=True)
class Roles:
    """Which of a table's columns a fit uses, and as what."""

    features: tuple[str, ...]
    target: str
    weights: str | None
    groups: str | None
    kinds: Mapping[str, Kind]

    def of_type(self, *types: str) -> list[str]:
        return [name for name in self.features if self.kinds[name].type in types]

    def usable(self, chunk: Chunk) -> tuple[Mapping[str, Values], Ints]:
        """The rows that are complete and have weight, and their positions in the table."""
        use = np.ones(chunk.rows, dtype=bool)
        for values in chunk.columns.values():
            use &= ~np.isnan(as_floats(values))
        if self.weights is not None:
            use &= as_floats(chunk.columns[self.weights]) > 0
        positions = chunk.start + np.flatnonzero(use)
        if len(positions) == chunk.rows:
            return chunk.columns, positions
        return {name: take(values, use) for name, values in chunk.columns.items()}, positions


def group_key(label: str | float) -> float:
    """A number that stands for a group, whichever chunk or machine meets it."""
    if isinstance(label, str):
        return float(int.from_bytes(blake2b(label.encode(), digest_size=8).digest()) >> 11)
    return label


@dataclass(frozen=True)
class Survey:
    total: int
    incomplete: int
    missing: Counter[str]
    gaps: tuple[Any, ...]
    """The first incomplete rows: their positions, and once a piece is done, their places."""
    seen: dict[str, set[str]]
    """The levels of each text column in all rows, cut off just past the limit."""
    levels: dict[str, Counter[str]]
    """The weight of each level in the usable rows."""
    extent: Extent | None
    """Of the numbers, the dates in microseconds, and the target."""
    groups: Counter[Any] | None
    chunks: tuple[Chunk, ...] | None = None
    pieces: tuple[int, ...] = field(default=())
    """The number of usable rows in each piece of the table."""

    def merge(self, other: "Survey") -> "Survey":
        seen = {name: _cut(own | other.seen[name]) for name, own in self.seen.items()}
        levels = {
            name: own + other.levels[name] if len(seen[name]) <= MAX_LEVELS else Counter()
            for name, own in self.levels.items()
        }
        groups = None if self.groups is None or other.groups is None else self.groups + other.groups
        total = self.total + other.total
        chunks = None if self.chunks is None or other.chunks is None else self.chunks + other.chunks
        return Survey(
            total,
            self.incomplete + other.incomplete,
            self.missing + other.missing,
            (self.gaps + other.gaps)[:PLACES_SHOWN],
            seen,
            levels,
            merged(Extent.merge, self.extent, other.extent),
            groups if groups is not None and len(groups) <= MAX_LISTED_GROUPS else None,
            chunks if chunks and 8 * total * len(chunks[0].columns) <= _KEPT_BYTES else None,
            self.pieces + other.pieces,
        )


def _cut(levels: set[str]) -> set[str]:
    return set(islice(levels, MAX_LEVELS + 1))


def survey(table: Table, roles: Roles, keep: bool) -> Survey:
    """Look at one piece of a table. With `keep`, a small one's chunks come back too."""
    look = reporting(lambda chunk: _look(table, roles, chunk), lambda chunk: chunk.rows)
    found = merge_all(Survey.merge, stream_map(look, table.chunks(roles.kinds)))
    if found is None:
        text = roles.of_type("text")
        found = Survey(
            0, 0, Counter(), (), {name: set() for name in text},
            {name: Counter() for name in text}, None, Counter(),
        )  # fmt: skip
    return replace(
        found,
        gaps=tuple(map(table.place, found.gaps)),
        chunks=found.chunks if keep else None,
        pieces=(found.extent.rows if found.extent else 0,),
    )


def _look(table: Table, roles: Roles, chunk: Chunk) -> Survey:
    missing, incomplete = Counter[str](), np.zeros(chunk.rows, dtype=bool)
    for name, values in chunk.columns.items():
        numbers = as_floats(values)
        if not np.isfinite(numbers).all():
            if np.isinf(numbers).any():
                row = int(np.argmax(np.isinf(numbers)))
                raise not_finite(name, numbers[row], table.place(chunk.start + row))
            missing[name] = int(np.isnan(numbers).sum())
            incomplete |= np.isnan(numbers)
        if name == roles.weights and (numbers < 0).any():
            row = int(np.argmax(numbers < 0))
            raise bad_weight(numbers[row], table.place(chunk.start + row))
    usable, positions = roles.usable(chunk)
    weights = None if roles.weights is None else as_floats(usable[roles.weights])
    measured = [as_floats(usable[name]) for name in roles.of_type("number", "date")]
    x = np.array(measured).reshape(len(measured), len(positions)).T
    text = roles.of_type("text")
    return Survey(
        chunk.rows,
        int(incomplete.sum()),
        missing,
        tuple((chunk.start + np.flatnonzero(incomplete)[:PLACES_SHOWN]).tolist()),
        {name: _cut(set(_tally(chunk.columns[name]))) for name in text},
        {name: _tally(usable[name], weights) for name in text},
        Extent.of(Batch(x, as_floats(usable[roles.target]), weights)),
        Counter() if roles.groups is None else _tally(usable[roles.groups]),
        (chunk,),
    )


def _tally(values: Values, weights: Floats | None = None) -> Counter[Any]:
    """The total weight of each distinct value."""
    if not isinstance(values, Labels):
        distinct, counts = np.unique(as_floats(values), return_counts=True)
        return Counter(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))
    totals = np.bincount(values.codes + 1, weights)[1:]
    tally = Counter[Any]()
    for code in np.flatnonzero(totals).tolist():
        tally[values.levels[code]] += totals[code].item()
    return tally
