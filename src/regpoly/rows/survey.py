"""The first look at a table: its usable rows, ranges, levels, groups and gaps."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from itertools import islice
from typing import Any

import numpy as np

from regpoly.rows.arrays import bad_weight
from regpoly.rows.batches import merge_all, merged, reporting
from regpoly.rows.encoding import as_floats, gaps_in, not_finite
from regpoly.rows.extent import Extent
from regpoly.rows.kept import Keeper
from regpoly.rows.roles import Roles, without
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError
from regpoly.support.limits import MAX_LEVELS, MAX_SUBJECTS
from regpoly.support.parallel import stream_map
from regpoly.tables.table import Chunk, Labels, Table, Values

PLACES_SHOWN = 8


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
    """The gaps in each column, filled or not."""
    gaps: tuple[Any, ...]
    """The first incomplete rows: their positions, and once a piece is done, their places."""
    seen: dict[str, set[str]]
    """The levels of each text column in all rows, cut off just past the limit."""
    levels: dict[str, Counter[str]]
    """The weight of each level in the usable rows."""
    extent: Extent | None
    """Of the numbers, the dates in microseconds, and the targets."""
    groups: Counter[Any] | None
    weight_ends: tuple[float, float] = (np.inf, 0.0)
    chunks: Iterable[Chunk] | None = None
    """The table as it was read, if there was room to keep it."""
    pieces: tuple[tuple[int, int], ...] = field(default=())
    """The number of rows, and of usable rows, in each piece of the table."""

    def merge(self, other: "Survey") -> "Survey":
        seen = {name: _cut(values | other.seen[name]) for name, values in self.seen.items()}
        levels = {
            name: levels + other.levels[name] if len(seen[name]) <= MAX_LEVELS else Counter()
            for name, levels in self.levels.items()
        }
        groups = None if self.groups is None or other.groups is None else self.groups + other.groups
        lightest, heaviest = zip(self.weight_ends, other.weight_ends, strict=True)
        return Survey(
            self.total + other.total,
            self.incomplete + other.incomplete,
            self.missing + other.missing,
            (self.gaps + other.gaps)[:PLACES_SHOWN],
            seen,
            levels,
            merged(Extent.merge, self.extent, other.extent),
            groups if groups is not None and len(groups) <= MAX_SUBJECTS else None,
            (min(lightest), max(heaviest)),
            pieces=self.pieces + other.pieces,
        )


def _cut(levels: set[str]) -> set[str]:
    return set(islice(levels, MAX_LEVELS + 1))


def survey(table: Table, roles: Roles, keep: bool) -> Survey:
    """Look at one piece of a table. With `keep`, its chunks come back too, room permitting."""
    keeper, chunks = Keeper(table, len(roles.kinds)) if keep else None, table.chunks(roles.kinds)
    look = reporting(lambda chunk: _look(table, roles, chunk), lambda chunk: chunk.rows)
    found = merge_all(Survey.merge, stream_map(look, keeper.passing(chunks) if keeper else chunks))
    if found is None:
        text = roles.of_type("text")
        found = Survey(
            0, 0, Counter(), (), {name: set() for name in text},
            {name: Counter() for name in text}, None, Counter(),
        )  # fmt: skip
    return replace(
        found,
        gaps=tuple(map(table.place, found.gaps)),
        chunks=keeper.kept if keeper else None,
        pieces=((found.total, found.extent.rows if found.extent else 0),),
    )


def _look(table: Table, roles: Roles, chunk: Chunk) -> Survey:
    gaps = _gaps(table, chunk)
    columns = roles.completed(chunk)
    _check_uncertainties(table, roles, chunk, gaps)
    unfilled = [mask for name, mask in gaps.items() if name not in roles.fills]
    incomplete = np.flatnonzero(np.logical_or.reduce(unfilled)) if unfilled else np.zeros(0, int)
    weightless = [] if roles.weights is None else [_weightless(table, chunk, roles.weights)]
    usable, positions = without(columns, chunk, unfilled + weightless)
    weights = roles.weights_of(usable)
    if roles.weighting is not None:
        _check_rule(table, roles, usable, positions)
    measured = [as_floats(usable[name]) for name in roles.of_type("number", "date")]
    text = roles.of_type("text")
    levels = {name: tally(usable[name], weights) for name in text}
    whole = len(positions) == chunk.rows and not gaps
    return Survey(
        chunk.rows,
        len(incomplete),
        Counter({name: int(mask.sum()) for name, mask in gaps.items()}),
        tuple((chunk.start + incomplete[:PLACES_SHOWN]).tolist()),
        {name: _cut(set(levels[name] if whole else tally(chunk.columns[name]))) for name in text},
        levels,
        Extent.of_vectors(measured, [as_floats(usable[name]) for name in roles.targets], weights),
        Counter() if roles.groups is None else tally(usable[roles.groups]),
        (np.inf, 0.0) if weights is None else (weights.min(initial=np.inf), weights.max(initial=0)),
    )


def _gaps(table: Table, chunk: Chunk) -> dict[str, np.ndarray]:
    """The missing rows of each column that has any. An infinity is an error."""
    gaps = {}
    for name, values in chunk.columns.items():
        if not isinstance(values, Labels) and values.dtype.kind == "f":
            if np.isfinite(values).all():
                continue
            if np.isinf(values).any():
                row = int(np.argmax(np.isinf(values)))
                raise not_finite(name, values[row], table.place(chunk.start + row))
        if (mask := gaps_in(values)).any():
            gaps[name] = mask
    return gaps


def _check_uncertainties(
    table: Table, roles: Roles, chunk: Chunk, gaps: Mapping[str, np.ndarray]
) -> None:
    """A row that lacks a value is left out anyway, and needs none."""
    for name in roles.uncertainties:
        values = as_floats(chunk.columns[name])
        lacking = [gaps[other] for other in gaps.keys() - {*roles.fills, *roles.uncertainties}]
        for row in np.flatnonzero(~(values >= 0) & ~np.any(lacking, axis=0))[:1].tolist():
            raise RegpolyError(
                f"the uncertainty {name!r} is {'missing' if np.isnan(values[row]) else 'negative'} "
                f"at {table.place(chunk.start + row)}. Give one of zero or more, or remove the row."
            )


def _weightless(table: Table, chunk: Chunk, name: str) -> np.ndarray:
    weights = as_floats(chunk.columns[name])
    if (weights < 0).any():
        row = int(np.argmax(weights < 0))
        raise bad_weight(weights[row], table.place(chunk.start + row))
    return weights == 0


def _check_rule(
    table: Table, roles: Roles, usable: Mapping[str, Values], positions: np.ndarray
) -> None:
    assert roles.weighting is not None
    name = roles.weighting.input
    values = as_floats(usable[name])
    weights = roles.weighting.of(values)
    if not (valid := np.isfinite(weights) & (weights > 0)).all():
        row = int(np.argmin(valid))
        raise RegpolyError(
            f"{name!r} is {values[row]:g} at {table.place(int(positions[row]))}, so the weight "
            f"that follows it is {weights[row]:g}. Remove such rows, as one does a calibration's "
            "blanks, or give the weights as a column."
        )


def tally(values: Values, weights: Floats | None = None) -> Counter[Any]:
    """The total weight of each distinct value."""
    if not isinstance(values, Labels):
        distinct, counts = np.unique(as_floats(values), return_counts=True)
        return Counter(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))
    totals = np.bincount(values.codes + 1, weights)[1:]
    found = Counter[Any]()
    for code in np.flatnonzero(totals).tolist():
        found[values.levels[code]] += totals[code].item()
    return found
