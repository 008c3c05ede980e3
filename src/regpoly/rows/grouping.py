"""A table's columns in memory, with the level of the `by` column that each row has."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regpoly.rows.describing import in_order
from regpoly.support.compiled import Ints
from regpoly.tables.spelling import spell_level, spell_number
from regpoly.tables.table import Chunk, Kind, Labels, Table, Values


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
    """A column read as the text `kind`."""
    if not table.expected_rows and next(table.chunks({name: kind}), None) is None:
        return Labels(np.zeros(0, np.int32), [])
    labels = whole_columns(table.chunks({name: kind}))[name]
    assert isinstance(labels, Labels)
    return labels


def ordered(labels: Labels) -> Labels:
    levels = in_order(labels.levels)
    number = dict(zip(levels, range(len(levels)), strict=True))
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
