"""A table's columns in memory, with the level of the `by` column that each row has."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regpoly.rows.describing import in_order
from regpoly.support.compiled import Ints
from regpoly.tables.spelling import spell_level, spell_number
from regpoly.tables.table import Chunk, Labels, Values


def whole_columns(chunks: Iterable[Chunk]) -> dict[str, Values]:
    """Copies, which later changes to the user's data leave as they are."""
    parts = [chunk.columns for chunk in chunks]
    return {name: _joined([part[name] for part in parts]) for name in (parts[0] if parts else ())}


def _joined(parts: Sequence[Any]) -> Values:
    return Labels.joined(parts) if isinstance(parts[0], Labels) else np.concatenate(parts)


def ordered(labels: Labels) -> Labels:
    levels = in_order(labels.levels)
    number = dict(zip(levels, range(len(levels)), strict=True))
    return Labels.recoded(labels.codes, list(map(number.get, labels.levels)), levels)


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
