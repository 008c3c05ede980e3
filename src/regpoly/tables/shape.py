"""What a table's usual row is like, and how each record of a file compares with it."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from regpoly.tables import dates, spelling
from regpoly.tables.records import Record

# A record is reduced to a string, with one of these for each cell. A value is a number or a date.
BLANK, MISSING, VALUE, WORD, _QUANTITY = " ", "?", "0", "a", "q"
ROWS_JUDGED = 300
_COMMENT = re.compile(r"#(?!\d| of )|//|%%|%$")
_RULE = re.compile(r"[-–=_:+*~ ]*")
_USUAL = spelling.Markers()


@lru_cache(maxsize=4096)
def sort_of(cell: str) -> str:
    cell = cell.strip()
    if _USUAL.has_no_value(cell) or (len(cell) > 1 and _RULE.fullmatch(cell)):
        return MISSING if cell else BLANK
    if spelling.is_number(spelling.unmarked(cell)) or dates.looks_like_date(cell):
        return VALUE
    return _QUANTITY if spelling.is_quantity(cell) else WORD


def is_comment(record: Record) -> bool:
    return bool(_COMMENT.match(record.cells[0].strip())) and sort_of(record.cells[0]) == WORD


def is_units(record: Record) -> bool:
    cells = [cell.strip() for cell in record.cells if cell.strip()]
    are_enough = 2 * sum(map(spelling.is_unit, cells)) >= len(cells)
    return are_enough and {VALUE, _QUANTITY}.isdisjoint(map(sort_of, cells))


class Shape:
    """Of most of some records; or, with `key`, of the first table whose rows reach that field."""

    def __init__(self, records: Sequence[Record], markers: spelling.Markers, key: int = -1) -> None:
        records, self.markers = records[:ROWS_JUDGED], markers
        found = Counter(
            pair for record in records for pair in enumerate(map(sort_of, record.cells))
        )
        # "12 kg" is a value in a column of its like, but "23 °C" above plain numbers is a word.
        self._with_units = {at for at, _ in found if found[at, _QUANTITY] > found[at, VALUE]}
        rows = [(record, self.sorts_of(record.cells)) for record in records]
        rows = _first_run(rows) if key >= 0 else rows
        rows = [row for row in rows if not is_comment(row[0])] or rows
        # Values vote far more than words do, so that titles cannot outvote the data.
        votes = Counter[int]()
        for _, sorts in [row for row in rows if len(row[1]) > key] or rows:
            votes[len(sorts)] += len(sorts) + 100 * sorts.count(VALUE)
        self.width = max(votes, key=votes.__getitem__, default=0)
        rows = [row for row in rows if len(row[1]) == self.width]
        # Lines of words above the first value are names and units, unless they are most lines.
        above = next((at for at, (_, sorts) in enumerate(rows) if VALUE in sorts), 0)
        rows = rows[above:] if above <= max(len(rows) - above, 3) else rows
        columns = ["".join(column) for column in zip(*(sorts for _, sorts in rows), strict=True)]
        self.used = [at for at, column in enumerate(columns) if column.strip()]
        self.valued = [at for at, c in enumerate(columns) if c.count(VALUE) >= (c.count(WORD) or 1)]
        """The fields that hold mostly numbers or dates."""
        self.texts = {at for at in self.used if WORD in columns[at]} - set(self.valued)
        data = [record.cells for record, sorts in rows if VALUE in sorts]
        self.levels = {(at, cells[at].strip()) for cells in data for at in self.texts}

    def sorts_of(self, cells: Sequence[str]) -> str:
        return "".join(map(self._sort_of, range(len(cells)), cells))

    def _sort_of(self, field: int, cell: str) -> str:
        if (sort := sort_of(cell)) in (WORD, _QUANTITY) and cell.strip() in self.markers.texts:
            return MISSING
        return sort if sort != _QUANTITY else VALUE if field in self._with_units else WORD


class Row:
    """A record, held against the table's shape."""

    def __init__(self, record: Record, shape: Shape) -> None:
        self.record, self.cells = record, list(map(str.strip, record.cells))
        self.sorts = shape.sorts_of(self.cells).ljust(shape.width)
        in_valued = [self.sorts[field] for field in shape.valued]
        self.values, self.words = in_valued.count(VALUE), in_valued.count(WORD)
        """How many of each stand where values belong."""
        self.filled = len(self.sorts.replace(BLANK, ""))
        self.is_short = len(self.cells) <= max(shape.used[-1:], default=0)
        beyond = self.sorts[shape.width :].strip()
        ends_in_remark = beyond[:1] == WORD and self.values > 0 and not self.words
        self.fits = not self.is_short and (not beyond or ends_in_remark)
        """Whether it has the table's fields, give or take blank ones or a remark at the end."""
        is_tag = 0 not in shape.valued[:1] and self.fits and not self.words  # A level such as #red.
        self.is_comment = is_comment(record) and not is_tag
        self.is_remark = self.is_comment or self.cells[0].endswith((":", "="))
        self.is_rule = self.filled > 0 and all(map(_RULE.fullmatch, self.cells))
        self.start = len(self.sorts) - len(self.sorts.lstrip())
        self.label = self.cells[self.start] if self.sorts.lstrip()[:1] == WORD else ""
        """The word that it begins with, if it begins with one."""
        self.is_plain = self.fits and self.values > 0 and not (self.words or self.is_remark)
        self.has_level = any(pair in shape.levels for pair in enumerate(self.cells) if pair[1])
        self.has_only_words = WORD in self.sorts and not (VALUE in self.sorts or self.has_level)


def _first_run(rows: list[tuple[Record, str]]) -> list[tuple[Record, str]]:
    """Down to the first title, or gap before words, where the rows above have values."""
    first = next((at for at, (_, sorts) in enumerate(rows) if VALUE in sorts), len(rows))
    for at, ((above, model), (record, sorts)) in enumerate(pairwise(rows[first:]), first + 1):
        is_alien = VALUE not in sorts or (sorts[0] == WORD != model[0])
        is_title = sorts.strip() == WORD and model.strip()[:1] == VALUE and len(model.strip()) > 1
        if is_title or (is_alien and WORD in sorts and record.is_apart_from(above)):
            return rows[:at]
    return rows
