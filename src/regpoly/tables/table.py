"""What every source of rows looks like: named columns that can be read again, chunk by chunk."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from regpoly.support.names import find_name
from regpoly.tables.spelling import MISSING


@dataclass(frozen=True)
class Kind:
    """How a column is read. `date_format` is the strptime format of dates that come as text."""

    type: Literal["number", "text", "date"]
    date_format: str | None = None
    levels: frozenset[str] = field(default=frozenset(), compare=False)
    """Cells of text that are levels as they stand, even if they usually mean "missing"."""
    duration: bool = field(default=False, compare=False)
    """Whether the numbers are durations, in seconds."""
    unit: str | None = field(default=None, compare=False)
    """The unit that a model's numbers were fitted in, "" for none."""
    down: bool = field(default=False, compare=False)
    """Whether a gap counts as the value above it."""


NUMBER = Kind("number")
DURATION = Kind("number", duration=True)
TEXT = Kind("text")
CATEGORICAL = Kind("text", levels=MISSING - {""})
DATE = Kind("date")
CLOCK = Kind("date", "%H:%M:%S")
"""Times without a day, as moments counted from 1970-01-01. They may exceed 24 hours."""


@dataclass(frozen=True)
class Labels:
    """A column of text: row i holds `levels[codes[i]]`, or nothing where the code is -1."""

    codes: NDArray[np.int32]
    levels: Sequence[str]

    def __getitem__(self, rows: Any) -> "Labels":
        return Labels(self.codes[rows], self.levels)

    @classmethod
    def recoded(cls, codes: NDArray[Any], numbers: Any, levels: Sequence[str]) -> "Labels":
        """With `numbers[code]` in place of each code."""
        table = np.append(numbers, -1).astype(np.int32)
        is_same = np.array_equal(table[:-1], np.arange(len(numbers)))
        return cls(codes.astype(np.int32, copy=False) if is_same else table.take(codes), levels)

    @classmethod
    def joined(cls, parts: Sequence[Any]) -> "Labels":
        known, codes = dict[str, int](), [np.zeros(0, np.int32)]
        for part in parts:
            numbers = [known.setdefault(level, len(known)) for level in part.levels]
            codes.append(cls.recoded(part.codes, numbers, ()).codes)
        return cls(np.concatenate(codes), list(known))


# float64 with NaN for a missing number, datetime64[us] with NaT for a missing date, or text.
Values = NDArray[Any] | Labels


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a table; `start` is the position of the first, from 0."""

    start: int
    rows: int
    columns: Mapping[str, Values]


class Table(ABC):
    """Rows in a fixed order. Opening a table reads no more than its head."""

    source: str
    """What to call the table in a message: a file's name, or "the data frame"."""
    names: tuple[str, ...]
    notes: tuple[str, ...] = ()
    """What was passed over or decided in reading, in plain sentences."""
    unasked: Mapping[str, str] = {}
    """Columns that are no inputs unless they are named, such as an index, each with its note."""
    paths: tuple[Path, ...] = ()
    """The files behind the table."""
    expected_rows: int | None = None
    """The number of rows, or a cheap estimate of it, for showing progress."""

    @abstractmethod
    def kind(self, name: str) -> Kind:
        """What the column holds, judged from its type or from its first rows."""

    @abstractmethod
    def chunks(self, kinds: Mapping[str, Kind]) -> Iterator[Chunk]:
        """Read the given columns as the given kinds; a value that does not fit is an error."""

    def labels(self, name: str, kind: Kind) -> Labels:
        """A whole column, read as the text `kind`."""
        return Labels.joined([chunk.columns[name] for chunk in self.chunks({name: kind})])

    @abstractmethod
    def place(self, row: int) -> str:
        """Where a user finds the row at this position: "line 34 of runs.csv", or "row 32"."""

    def notes_on(self, kinds: Mapping[str, Kind]) -> list[str]:
        """What is decided in reading these columns, such as a unit that is dropped."""
        return []

    def unit(self, name: str) -> str:
        """The unit that is written in every cell of a column of numbers, if there is one."""
        return ""

    def pieces(self) -> list["Table"]:
        """Picklable tables that hold these rows between them, in order, for a cluster to read."""
        return [self]

    def find(self, name: str) -> str:
        return find_name(name, self.names, self.source)


def is_frame(data: object) -> bool:
    return hasattr(type(data), "columns") or hasattr(type(data), "data_vars")
