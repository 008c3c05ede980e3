"""What each of the first or last records of a file could be: data, names, units or a remark."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from regpoly.tables import dates, spelling
from regpoly.tables.records import Record

# A record is reduced to a string, with one of these for each cell. A value is a number or a date.
BLANK, MISSING, VALUE, WORD = " ", "?", "0", "a"
_COMMENT = re.compile(r"#(?!\d| of )|//|%%|%$")
_RULE = re.compile(r"[-–=_:+*~ ]*")
_USUAL = spelling.Markers()


@dataclass(frozen=True)
class Shape:
    """What a usual row of a table is like."""

    markers: spelling.Markers
    units: frozenset[str] = frozenset()
    """Those that stand beside a number in most rows."""
    width: int = 0
    used: Sequence[int] = ()
    """The fields that hold something."""
    valued: Sequence[int] = ()
    """The fields that hold mostly numbers or dates."""
    texts: frozenset[int] = frozenset()

    @classmethod
    def of(cls, records: Sequence[Record], markers: spelling.Markers) -> "Shape":
        units = Counter(unit for record in records for unit in set(map(_unit_in, record.cells)))
        common = frozenset(
            u for u, count in units.items() if u and count > max(len(records) / 3, 1)
        )
        rows = [Row(record, cls(markers, common)) for record in records]
        plain = [row for row in rows if not row.has_comment_sign]
        body = _above_footer(plain if any(VALUE in row.sorts for row in plain) else rows)
        # Values vote far more than words do, so that a long preamble cannot outvote the data.
        votes = Counter[int]()
        for sorts in body:
            votes[len(sorts)] += len(sorts) + 100 * sorts.count(VALUE)
        width = votes.most_common(1)[0][0]
        columns = _columns([sorts for sorts in body if len(sorts) == width])
        used = [at for at, column in enumerate(columns) if column.strip()]
        valued = [at for at in used if _is_valued(columns[at])]
        texts = frozenset(at for at in used if WORD in columns[at]) - set(valued)
        return cls(markers, common, width, used, valued, texts)

    def sort_of(self, cell: str) -> str:
        sort = _sort_of(cell)
        if sort != BLANK and not self.markers.are_usual and cell.strip() in self.markers.texts:
            return MISSING if sort == WORD else sort
        return VALUE if sort == WORD and self.units and _unit_in(cell) in self.units else sort


class Row:
    """A record, held against the table's shape."""

    def __init__(self, record: Record, shape: Shape, is_marked: bool = False) -> None:
        self.record, self.shape, self.cells = record, shape, list(map(str.strip, record.cells))
        self.sorts = "".join(map(shape.sort_of, self.cells)).ljust(shape.width)
        first = "".join(self.cells[:1])
        self.has_comment_sign = is_marked or (self.sorts[0] == WORD and bool(_COMMENT.match(first)))
        in_valued = [self.sorts[field] for field in shape.valued]
        self.values, self.words = in_valued.count(VALUE), in_valued.count(WORD)
        """How many of each stand where values belong."""
        has_all = len(self.cells) > max(shape.used[-1:], default=0)
        self.fits = has_all and len(self.sorts.rstrip()) <= shape.width
        """Whether it has the table's fields, give or take blank ones at the end."""
        is_tag = 0 not in shape.valued[:1] and self.fits and not self.words  # A level such as #red.
        self.is_comment = self.has_comment_sign and not is_tag
        self.is_remark = self.is_comment or first.endswith((":", "="))
        start = len(self.sorts) - len(self.sorts.lstrip())
        self.label = self.cells[start] if self.sorts[start : start + 1] == WORD else ""
        """The word that it begins with, if it begins with one."""
        self.displaces_value = bool(self.label) and start in shape.valued
        self.filled = len(self.sorts.replace(BLANK, ""))
        self.is_rule = self.filled > 0 and all(map(_RULE.fullmatch, self.cells))

    @cached_property
    def is_full(self) -> bool:
        used = self.shape.used
        return self.fits and 2 * sum(self.sorts[field] != BLANK for field in used) > len(used)

    @property
    def is_data(self) -> bool:
        return self.values > 0 and not self.words and self.is_full and not self.is_remark

    @property
    def is_all_words(self) -> bool:
        """Whether several words and no value stand where values belong: more than a stray one."""
        return self.words > 1 and not self.values

    @cached_property
    def is_units(self) -> bool:
        if self.cells and re.fullmatch(r"(?i)units?:?", self.cells[0]):
            return True
        words = {at: self.cells[at] for at, sort in enumerate(self.sorts) if sort == WORD}
        in_text = words.keys() & self.shape.texts
        units = sum(spelling.is_unit(w) and not spelling.is_quantity(w) for w in words.values())
        # Half will do where no text column holds a word, as a row of data would.
        are_enough = 2 * units >= len(words) + bool(in_text) and len(in_text) < len(words)
        return are_enough and not self.values

    @property
    def is_only_units(self) -> bool:
        """Whether the record could hardly be names, as "t, m" or "time, V" could."""
        cells = list(filter(None, self.cells))
        return all(map(spelling.is_unit, cells)) and len("".join(cells)) > len(cells)


@lru_cache(maxsize=4096)
def _sort_of(cell: str) -> str:
    if _USUAL.has_no_value(cell) or (len(cell) > 1 and _RULE.fullmatch(cell)):
        return MISSING if cell else BLANK
    return VALUE if spelling.is_number(cell) or dates.looks_like_date(cell) else WORD


def _unit_in(cell: str) -> str:
    cell = cell.strip()
    return (
        spelling.split_unit(cell)[1]
        if _sort_of(cell) == WORD and spelling.is_quantity(cell)
        else ""
    )


def _above_footer(rows: Sequence[Row]) -> list[str]:
    """The sorts of the rows, down to the first gap below those that hold the most values."""
    sorts = [row.sorts for row in rows]
    counts = Counter(sorts)
    model = max(
        counts, key=lambda own: counts[own] * (own.count(VALUE) + 2 * (own[0] == VALUE)) ** 2
    )
    if VALUE in model and counts[model] > 2:
        for at in range(len(sorts) - sorts[::-1].index(model), len(rows)):
            if rows[at].record.line > rows[at - 1].record.next_line() and WORD in sorts[at][:1]:
                return sorts[:at] if model[0] == VALUE else sorts
    return sorts


def _columns(rows: Sequence[str]) -> list[str]:
    """The sorts of each field, over the rows that are likeliest to be data."""
    rows = [row for row in rows if VALUE in row] or rows
    early = len(rows) // 3
    late = ["".join(column) for column in zip(*rows[early:], strict=True)]
    # Early rows may be titles. They speak for the other fields only if they match in these.
    valued = {at for at, column in enumerate(late) if _is_valued(column)}
    alike = [row for row in rows[:early] if valued and all(row[at] == VALUE for at in valued)]
    return [
        column if at in valued else column + "".join(r[at] for r in alike)
        for at, column in enumerate(late)
    ]


def _is_valued(column: str) -> bool:
    return column.count(VALUE) >= max(column.count(WORD), 1)
