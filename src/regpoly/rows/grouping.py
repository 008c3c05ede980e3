"""A table's columns in memory, with the level of the `by` column that each row has."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regpoly.rows.describing import in_order
from regpoly.support.compiled import Ints
from regpoly.tables.spelling import spell_level, spell_number
from regpoly.tables.table import NUMBER, Chunk, Kind, Labels, Table, Values


def whole_columns(chunks: Iterable[Chunk]) -> dict[str, Values]:
    """Copies, which later changes to the user's data leave as they are."""
    parts = [chunk.columns for chunk in chunks]
    return {name: _joined([part[name] for part in parts]) for name in (parts[0] if parts else ())}


def _joined(parts: Sequence[Any]) -> Values:
    if not isinstance(parts[0], Labels):
        return np.concatenate(parts)
    known: dict[str, int] = {}
    codes = []
    for part in parts:
        numbers = [known.setdefault(level, len(known)) for level in part.levels]
        codes.append(np.array([*numbers, -1], np.int32)[part.codes])
    return Labels(np.concatenate(codes), list(known))


def levels_of(table: Table, name: str, kind: Kind) -> Labels:
    """A column read as the text `kind`, with its levels in order."""
    if not table.expected_rows and next(table.chunks({name: kind}), None) is None:
        return Labels(np.zeros(0, np.int32), [])
    is_typed = getattr(table, "declared", lambda _: None)(name) == NUMBER
    if is_typed and not table.kind(name).duration and (whole := _of_whole_numbers(table, name)):
        return whole
    labels = whole_columns(table.chunks({name: kind}))[name]
    assert isinstance(labels, Labels)
    return recoded(labels, in_order(labels.levels))


def _of_whole_numbers(table: Table, name: str) -> Labels | None:
    """Each is spelled once, where reading them as text would spell them in every chunk."""
    import pyarrow as pa

    numbers = whole_columns(table.chunks({name: NUMBER}))[name]
    coded = pa.array(numbers).dictionary_encode()
    distinct = coded.dictionary.to_numpy()
    order = np.argsort(distinct)[: np.count_nonzero(~np.isnan(distinct))]
    values = distinct[order]
    if not ((np.abs(values) < 2**24) & (values == np.round(values))).all():
        return None  # Larger ones, and fractions, are spelled according to their own type.
    rank = np.full(len(distinct), -1, np.int32)
    rank[order] = np.searchsorted(np.unique(values), values)  # Zero and minus zero are one.
    spelled = list(map(str, np.unique(values).astype(np.int64).tolist()))
    return Labels(rank[coded.indices.to_numpy()], spelled)


def recoded(labels: Labels, levels: Sequence[str]) -> Labels:
    """In terms of `levels`, which hold all of its own."""
    number = {level: code for code, level in enumerate(levels)}
    return Labels(np.array([*map(number.get, labels.levels), -1], np.int32)[labels.codes], levels)


def spelled(level: Any) -> str:
    """A value as the level that a table's cell with that value has."""
    if isinstance(level, float | np.floating):
        return spell_number(float(str(level)))
    return spell_level(str(level).removesuffix(" 00:00:00"))


@dataclass(frozen=True)
class Sorting:
    """The rows of code g are `order[starts[g]:starts[g + 1]]`, in their own order."""

    order: Ints
    starts: Ints

    @classmethod
    def of(cls, codes: np.ndarray, count: int) -> "Sorting":
        """Rows with a negative code are left out."""
        shifted = np.maximum(codes + 1, 0)
        ends = np.cumsum(np.bincount(shifted, minlength=count + 1))
        if (shifted[1:] >= shifted[:-1]).all():
            return cls(np.arange(ends[0], len(codes)), ends - ends[0])
        # NumPy sorts integers of up to 16 bits by radix.
        order = np.argsort(shifted.astype(np.min_scalar_type(count)), kind="stable")
        return cls(order[ends[0] :], ends - ends[0])

    def span(self, code: int) -> slice:
        return slice(int(self.starts[code]), int(self.starts[code + 1]))


def chunk_of(columns: Mapping[str, Values], rows: Any, count: int) -> Chunk:
    return Chunk(0, count, {name: values[rows] for name, values in columns.items()})
