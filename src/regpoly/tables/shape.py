"""What a table's usual row is like, and how each record of a file compares with it."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from regpoly.tables import dates, spelling
from regpoly.tables.records import Record

# A record is reduced to a string, with one of these for each cell. A value is a number or a date.
BLANK, MISSING, VALUE, WORD = " ", "?", "0", "a"
_COMMENT = re.compile(r"#(?!\d| of )|//|%%|%$")
_RULE = re.compile(r"[-–=_:+*~ ]*")
_USUAL = spelling.Markers()


@lru_cache(maxsize=4096)
def sort_of(cell: str) -> str:
    """Of a stripped cell."""
    if _USUAL.has_no_value(cell) or (len(cell) > 1 and _RULE.fullmatch(cell)):
        return MISSING if cell else BLANK
    return VALUE if spelling.is_number(cell) or dates.looks_like_date(cell) else WORD


class Shape:
    def __init__(self, records: Sequence[Record], markers: spelling.Markers) -> None:
        self.markers = markers
        cells = (map(str.strip, record.cells) for record in records)
        measured = sum(any(map(_is_quantity, own)) for own in cells)
        self._has_units = measured > max(len(records) / 3, 1)
        rows = [(record, self.sorts_of(record)) for record in records]
        plain = [row for row in rows if not has_comment_sign(row[0])]
        body = _above_footer(plain if any(VALUE in sorts for _, sorts in plain) else rows)
        # Values vote far more than words do, so that a long preamble cannot outvote the data.
        votes = Counter({0: 0})
        for sorts in body:
            votes[len(sorts)] += len(sorts) + 100 * sorts.count(VALUE)
        self.width = votes.most_common(1)[0][0]
        columns = _columns([sorts for sorts in body if len(sorts) == self.width])
        self.used = [at for at, column in enumerate(columns) if column.strip()]
        self.valued = [at for at in self.used if _is_valued(columns[at])]
        """The fields that hold mostly numbers or dates."""
        self.texts = {at for at in self.used if WORD in columns[at]} - set(self.valued)

    def sorts_of(self, record: Record) -> str:
        return "".join(self._sort_of(cell.strip()) for cell in record.cells)

    def _sort_of(self, cell: str) -> str:
        if (sort := sort_of(cell)) == WORD and cell in self.markers.texts:
            return MISSING
        return VALUE if self._has_units and _is_quantity(cell) else sort


class Row:
    """A record, held against the table's shape. `cells` are to be read in place of its own."""

    def __init__(self, record: Record, shape: Shape, cells: Sequence[str] = ()) -> None:
        self.record, self.cells = record, list(map(str.strip, cells or record.cells))
        self.sorts = shape.sorts_of(Record(0, self.cells)).ljust(shape.width)
        in_valued = [self.sorts[field] for field in shape.valued]
        self.values, self.words = in_valued.count(VALUE), in_valued.count(WORD)
        """How many of each stand where values belong."""
        self.filled = len(self.sorts.replace(BLANK, ""))
        has_all = len(self.cells) > max(shape.used[-1:], default=0)
        self.fits = has_all and len(self.sorts.rstrip()) <= shape.width
        """Whether it has the table's fields, give or take blank ones at the end."""
        self.is_full = self.fits and 2 * self.filled > len(shape.used)
        is_tag = 0 not in shape.valued[:1] and self.fits and not self.words  # A level such as #red.
        self.is_comment = has_comment_sign(record) and not is_tag
        self.is_remark = self.is_comment or self.cells[0].endswith((":", "="))
        self.is_rule = self.filled > 0 and all(map(_RULE.fullmatch, self.cells))
        start = len(self.sorts) - len(self.sorts.lstrip())
        self.label = self.cells[start] if self.sorts[start : start + 1] == WORD else ""
        """The word that it begins with, if it begins with one."""
        self.displaces_value = bool(self.label) and start in shape.valued
        self.has_only_values = self.fits and self.values > 0 and not (self.words or self.is_remark)
        self.has_only_words = self.words > 1 and not self.values


def has_comment_sign(record: Record) -> bool:
    return bool(_COMMENT.match(first := record.cells[0].strip())) and sort_of(first) == WORD


def _is_quantity(cell: str) -> bool:
    return sort_of(cell) == WORD and spelling.is_quantity(cell)


def _above_footer(rows: Sequence[tuple[Record, str]]) -> list[str]:
    """The sorts of the rows, down to the first gap below those that hold the most values."""
    sorts = [own for _, own in rows]
    counts = Counter(own for own in sorts if own[0] == VALUE)
    model = max(counts, key=lambda own: counts[own] * own.count(VALUE), default="")
    for at in range(len(sorts) - sorts[::-1].index(model), len(rows)) if counts[model] > 2 else ():
        if rows[at][0].line > rows[at - 1][0].next_line() and sorts[at][0] == WORD:
            return sorts[:at]
    return sorts


def _columns(rows: Sequence[str]) -> list[str]:
    """The sorts of each field, over the rows that are likeliest to be data."""
    rows = [row for row in rows if VALUE in row] or rows
    early = len(rows) // 3
    late = ["".join(column) for column in zip(*rows[early:], strict=True)]
    # Early rows may be titles. They speak for the other fields only if they match in these.
    valued = [at for at, column in enumerate(late) if _is_valued(column)]
    alike = [row for row in rows[:early] if valued and all(row[at] == VALUE for at in valued)]
    return ["".join(column) for column in zip(*alike, *rows[early:], strict=True)]


def _is_valued(column: str) -> bool:
    return column.count(VALUE) >= max(column.count(WORD), 1)
