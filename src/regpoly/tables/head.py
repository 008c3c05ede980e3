"""What each of the first records of a file could be: data, names, units or a comment."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

from regpoly.tables import dates, spelling
from regpoly.tables.records import Record

# A record is reduced to a string, with one of these for each cell. A value is a number or a date.
BLANK, MISSING, VALUE, WORD = " ", "?", "0", "a"
_COMMENT = re.compile(r"#(?!\d| of )|//|%%|%$")
_RULE = re.compile(r"[-–=_:+ ]*")


class Head:
    """Records are given by their index. `aligned` holds the lines of space-aligned text."""

    def __init__(self, records: Sequence[Record], aligned: Mapping[int, str] | None) -> None:
        marked = [_has_comment_sign(record) for record in records]
        sorts = [_sorts(record) for record in records]
        body = [row for row, is_marked in zip(sorts, marked, strict=True) if not is_marked]
        body = body if any(VALUE in row for row in body) else sorts
        self.width = _usual_width(body)
        columns = _columns([row for row in body if len(row) == self.width])
        self.used = [at for at, column in enumerate(columns) if column.strip()]
        """The fields that hold something."""
        self.valued = [at for at in self.used if _is_valued(columns[at])]
        """The fields that hold mostly numbers or dates."""
        self._texts = {at for at in self.used if WORD in columns[at]} - set(self.valued)
        firsts = [record.cells[0] for record in records[-3:]]
        self._has_row_numbers = all(map(str.isdecimal, firsts)) and _counts_up(firsts)
        self.rows = [
            self._as_names(record, aligned) if is_marked or WORD in row else record
            for record, row, is_marked in zip(records, sorts, marked, strict=True)
        ]
        self.sorts = [_sorts(row).ljust(self.width) for row in self.rows]
        self.comments = [marked[at] and not self._has_tag(at) for at in range(len(records))]
        self._data = [at for at in range(len(records)) if self._is_data(at)]
        self.first_data = self._data[0] if self._data else len(records)
        """The first record that is plainly data."""

    def count(self, at: int, sort: str) -> int:
        """How many of the valued fields hold this sort of cell."""
        return sum(self.sorts[at][field] == sort for field in self.valued)

    def filled(self, at: int) -> int:
        return len(self.sorts[at].replace(BLANK, ""))

    def fits(self, at: int) -> bool:
        """Whether the record has the table's fields, give or take blank ones at the end."""
        has_all = len(self.rows[at].cells) > max(self.used, default=0)
        return has_all and len(self.sorts[at].rstrip()) <= self.width

    def is_full(self, at: int) -> bool:
        filled = sum(self.sorts[at][field] != BLANK for field in self.used)
        return self.fits(at) and 2 * filled > len(self.used)

    def is_all_words(self, at: int) -> bool:
        """Whether several valued fields hold words and none a value: more than one stray word."""
        return self.count(at, WORD) > 1 and not self.count(at, VALUE)

    def could_name(self, at: int) -> bool:
        # pandas leaves its index without a name.
        is_indexed = len(self.used) == 2 and self.sorts[at][self.used[0]] == BLANK
        if not (self.is_full(at) or (is_indexed and self.fits(at))):
            return False
        words = self.count(at, WORD)
        return words > self.count(at, VALUE) and (words > 1 or not self._shares_level(at))

    def is_units(self, at: int) -> bool:
        cells = [cell.strip() for cell in self.rows[at].cells]
        if cells and re.fullmatch(r"(?i)units?:?", cells[0]):
            return True
        words = [field for field, sort in enumerate(self.sorts[at]) if sort == WORD]
        in_text = [field for field in words if field in self._texts]
        if self.count(at, VALUE) or words == in_text or not self.fits(at):
            return False
        units = [
            f for f in words if spelling.is_unit(cells[f]) and not spelling.is_quantity(cells[f])
        ]
        # Half will do where no text column holds a word, as a row of data would.
        enough = len(words) + bool(in_text)
        return 2 * len(units) >= enough and not self._shares_level(at)

    def is_remark(self, at: int) -> bool:
        """Whether the record is a comment, or a setting such as "Gain:, 2"."""
        return self.comments[at] or "".join(self.rows[at].cells[:1]).rstrip().endswith((":", "="))

    def is_rule(self, at: int) -> bool:
        """Whether the record is nothing but dashes or the like."""
        return all(map(_RULE.fullmatch, self.rows[at].cells)) and "".join(self.rows[at].cells) != ""

    def is_numbered_header(self, at: int) -> bool:
        """Whether a record is like "nm, 400, 410", "country, 2020, 2021" or pandas's "0, 1, 2"."""
        if not self.fits(at) or self.comments[at]:
            return False
        cells = [self.rows[at].cells[f].strip() for f in self.used if self.sorts[at][f] == VALUE]
        if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
            return False
        numbers = list(map(int, cells))
        if numbers != sorted(set(numbers)):
            return False
        is_run = numbers[-1] - numbers[0] == len(numbers) - 1
        if self.sorts[at][self.used[0]] == WORD:
            return self.used[0] in self.valued or (is_run and 1900 <= numbers[0] <= 2100)
        below = [row.cells for row in self.rows[at + 1 : at + 6] if len(row.cells) == self.width]
        unlike_rows = below and all("." in row[f] for row in below for f in self.used[1:])
        return is_run and numbers[0] == 0 and len(numbers) > 2 and bool(unlike_rows)

    def _is_data(self, at: int) -> bool:
        has_only_values = self.count(at, VALUE) > 0 and not self.count(at, WORD)
        return has_only_values and self.is_full(at) and not self.is_remark(at)

    def _has_tag(self, at: int) -> bool:
        """Whether a comment sign only begins a level, such as "#red", in a row of data."""
        return 0 not in self.valued and self.fits(at) and not self.count(at, WORD)

    def _shares_level(self, at: int) -> bool:
        """Whether a word of this record comes again in the same text column of the data."""
        texts = [field for field in self._texts if self.sorts[at][field] == WORD]
        cells = self.rows[at].cells
        return any(
            self.rows[row].cells[f] == cells[f] for f in texts for row in self._data if row != at
        )

    def _as_names(self, record: Record, aligned: Mapping[int, str] | None) -> Record:
        """The record as a header would be read: without a comment sign, and "Time (s)" whole."""
        cells = list(record.cells)
        if _has_comment_sign(record):
            bare = cells[0].lstrip("#%/ ")
            if bare or len(cells) > self.width:
                cells[:1] = [bare] if bare else []
        if aligned and len(cells) > self.width and VALUE not in _sorts(record):
            line = aligned[record.line].strip().lstrip("#%/ ")
            ways = (re.split(gap, line) for gap in (r"\s\s+|\t", r"\s++(?![(\[])(?![^(\[]*[)\]])"))
            cells = next((way for way in ways if len(way) == self.width), cells)
        if (
            aligned
            and self._has_row_numbers
            and len(cells) == self.width - 1
            and VALUE not in _sorts(record)
        ):
            cells.insert(0, "")  # R and pandas print row numbers without a name above them.
        return Record(record.line, cells)


@lru_cache(maxsize=4096)
def _sort_of(cell: str) -> str:
    cell = cell.strip()
    if spelling.has_no_value(cell):
        return MISSING if cell else BLANK
    return VALUE if spelling.is_number(cell) or dates.looks_like_date(cell) else WORD


def _sorts(record: Record) -> str:
    return "".join(map(_sort_of, record.cells))


def _counts_up(cells: Sequence[str]) -> bool:
    return all(float(high) - float(low) == 1 for low, high in pairwise(cells))


def _has_comment_sign(record: Record) -> bool:
    first = record.cells[0].strip()
    return bool(_COMMENT.match(first)) and not spelling.has_no_value(first)


def _usual_width(rows: Sequence[str]) -> int:
    """Values vote far more than words do, so that a long preamble cannot outvote the data."""
    votes = Counter[int]()
    for row in rows:
        votes[len(row)] += len(row) + 100 * row.count(VALUE)
    return votes.most_common(1)[0][0]


def _columns(rows: Sequence[str]) -> list[str]:
    """The sorts of each field, over the rows that are likeliest to be data."""
    rows = [row for row in rows if VALUE in row] or rows
    early = len(rows) // 3
    late = ["".join(column) for column in zip(*rows[early:], strict=True)]
    # Early rows may be titles. They speak for the other fields only if they match in these.
    valued = [at for at, column in enumerate(late) if _is_valued(column)]
    alike = [row for row in rows[:early] if valued and all(row[at] == VALUE for at in valued)]
    return [
        column if at in valued else column + "".join(r[at] for r in alike)
        for at, column in enumerate(late)
    ]


def _is_valued(column: str) -> bool:
    return column.count(VALUE) >= max(column.count(WORD), 1)
