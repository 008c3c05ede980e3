"""Tables and numbers as the report shows them."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from regpoly.support.errors import counted
from regpoly.support.records import Records

MOST_TABLE_ROWS = 60
_HEADINGS = {
    "sum_sq": "sum of squares", "mean_sq": "mean square", "f": "F", "p_value": "p",
    "train_rmse": "training RMSE", "cv_rmse": "cross-validated RMSE", "r_squared": "R²",
}  # fmt: skip


@dataclass(frozen=True)
class Grid:
    """A table of text, with notes to go under it. It may be all notes, if there is no table."""

    head: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    numeric: bool = True
    """Whether the columns after the first hold numbers."""
    marked: Collection[int] = ()

    @classmethod
    def of(cls, records: Records[Any], most: int = MOST_TABLE_ROWS) -> "Grid":
        rows = list(map(records.cells, records))
        return cls(
            [_HEADINGS.get(name, name) for name in records.heading()], rows, list(records.notes)
        ).cut(most)

    def without_blank_columns(self) -> "Grid":
        kept = [at for at in range(len(self.head)) if any(row[at] for row in self.rows)]
        head, *rows = ([row[at] for at in kept] for row in (self.head, *self.rows))
        return replace(self, head=head, rows=rows)

    def cut(self, most: int) -> "Grid":
        more = [f"{counted(len(self.rows) - most, 'more row')} not listed."]
        return replace(
            self, rows=self.rows[:most], notes=more * (len(self.rows) > most) + self.notes
        )


def number(value: Any, digits: int = 4) -> str:
    if isinstance(value, np.datetime64):
        if np.isnat(value):
            return "open"
        return str(value.astype("M8[s]")).removesuffix("T00:00:00").replace("T", " ")
    if value is None or math.isnan(value):
        return "–"
    if math.isinf(value):
        return "open"
    if 10**digits <= abs(value) < 1e9:
        return f"{value:.0f}"
    mantissa, _, exponent = f"{value + 0.0:.{digits}g}".partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa


def sentence(message: str) -> str:
    """Messages start in lower case, to follow "warning:". A column's name keeps its case."""
    first = message.split(" ", 1)[0]
    return message[0].upper() + message[1:] if first.isalpha() else message
