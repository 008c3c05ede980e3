"""Which of the first records of a file or a sheet is the header, and where the rows begin.

The header is the nearest record above the data that has words where they have values, unless that
only adds to the one above it, as units do. A record is passed over only when it cannot be data: a
doubtful one is kept, so that it is read or named in an error.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from regpoly.support.errors import RegpolyError, counted
from regpoly.tables.options import flag
from regpoly.tables.records import Record
from regpoly.tables.shape import BLANK, VALUE, WORD, Row, Shape, has_comment_sign
from regpoly.tables.spelling import is_quantity, is_unit

_SENTENCE = re.compile(r" (?:the|is|are|was|were|be|this) | [a-z]{5,}\.$")
_LINKS = {"the", "is", "are", "was", "were", "of", "and", "by", "for", "with"}
_GAPS_IN_NAMES = (r"\s\s+|\t", r"\s++(?![(\[])(?![^(\[]*[)\]])")


class Search:
    """Records are given by their index. `lines` holds their text, by its number, if it is text."""

    def __init__(
        self, records: Sequence[Record], shape: Shape, lines: Mapping[int, str], is_aligned: bool
    ) -> None:
        self._shape, self._lines, self._is_aligned = shape, lines, is_aligned
        last = [record.cells[0] for record in records if len(record.cells) == shape.width][-3:]
        numbers = [int(cell) for cell in last if re.fullmatch(r"\d{1,18}", cell)]
        self._counts_rows = sum(b == a + 1 for a, b in pairwise(numbers)) == len(last) - 1
        self._rows = [Row(record, shape, self._as_names(record)) for record in records]
        self._data = [row for row in self._rows if row.has_only_values and row.is_full]
        self._first_data = self._rows.index(self._data[0]) if self._data else len(records)
        self._last_title = records[self._first_data - 1].line if records else 0

    def from_top(self) -> int | None:
        """The header, where the user has skipped the titles."""
        return (
            0
            if self._rows and (not self._rows[0].has_only_values or self._is_numbered(0))
            else None
        )

    def from_data(self, source: str, noun: str) -> int | None:
        above = range(min(self._first_data + 1, len(self._rows)))
        if not self._shape.valued:
            return next((at for at in above if self._rows[at].is_full), 0 if above else None)
        for at in filter(self._could_name, reversed(above)):
            return self._top_of_header(at, source, noun)
        numbered = next(filter(self._is_numbered, above), None)
        return self._odd_header(source, noun) if numbered is None else numbered

    def names(self, header: int | None) -> list[str]:
        if header is None:
            return []
        return [""] * self._is_over_row_names(self._rows[header]) + self._rows[header].cells

    def start(self, header: int | None) -> int:
        """The first record that could be a row, however faulty."""
        first, has_units = 0 if header is None else header + 1, False
        end = self._first_data if self._shape.valued else first
        for at, row in enumerate(self._rows[first:end], first):
            has_units |= (is_units := self._is_units(row))
            if header is None:  # Titles may hold numbers too.
                has_values = row.values or row.sorts.count(VALUE) >= row.sorts.count(WORD)
                is_like_row = has_values or row.is_full or (row.fits and not row.words)
            else:
                has_number = any(re.search(r"(?<![\w^])\d", cell) for cell in row.cells)
                is_bare = row.fits and not (has_units and row.words)
                is_like_row = has_number or is_bare or (row.fits and self._shares_level(row))
                is_like_row &= not (is_units or row.has_only_words)
            if is_like_row and not (row.is_comment or row.is_rule):
                return at
        return max(first, end) if self._data or first else 0

    def _could_name(self, at: int) -> bool:
        row, used = self._rows[at], self._shape.used
        is_indexed = len(used) == 2 and row.sorts[used[0]] == BLANK and row.fits  # As by pandas.
        is_wordy = row.words > row.values and (row.words > 1 or not self._shares_level(row))
        is_longer = at == self._first_data - 1 and self._names_more(row)
        if at > 1 and _only_units(self._rows[at - 1]) and len(set(row.cells)) < len(row.cells):
            return False  # As "Avg, Avg, Max" below names and units.
        return (row.is_full or is_indexed or is_longer) and is_wordy and not self._is_prose(at)

    def _names_more(self, row: Row) -> bool:
        """Whether a record could name the rows' fields, and more that they leave out."""
        is_longer = len(row.cells) > self._shape.width > 1 and set(row.sorts.strip()) == {WORD}
        return is_longer and not (self._is_aligned or row.is_comment)

    def _top_of_header(self, at: int, source: str, noun: str) -> int:
        """Go up while the record above is as fit to be the header, and stop above the units."""
        has_passed_units = False
        while (upper := self._rival_above(at)) is not None:
            row, above = self._rows[at], self._rows[upper]
            if (has_passed_units or above.is_comment > row.is_comment) and not _only_units(row):
                break
            has_passed_units = self._is_units(row)
            # Of three such lines, the first is the header; of two, the first may be a title.
            has_third = any(own.has_only_words for own in self._rows[at + 1 : self._first_data])
            is_addition = has_passed_units or has_third or above.filled > row.filled
            if row.has_only_words and not is_addition:
                first, second = above.record.line, row.record.line
                raise RegpolyError(
                    f"{noun}s {first} and {second} of {source} could each be the header. Give "
                    f"{flag('skip')} the number of {noun}s above it: {first - 1} or {second - 1}; "
                    f"or {self._last_title}, if the rows have no header."
                )
            at = upper
        return at

    def _rival_above(self, lower: int) -> int | None:
        """A record above that is as fit to be the header: the lower is then units or bad data."""
        row, is_units = self._rows[lower], self._is_units(self._rows[lower])
        for at in reversed(range(lower)):
            upper = self._rows[at]
            touches = row.record.line - upper.record.next_line() < lower - at
            # Above plain units, names may be the numbers of channels, or more than the rows use.
            if touches and _only_units(row) and upper.filled >= row.filled and not upper.is_remark:
                are_channels = upper.fits and all(re.fullmatch(r"\d?", c) for c in upper.cells[1:])
                if (
                    (upper.label and are_channels)
                    or self._is_numbered(at)
                    or self._names_more(upper)
                ):
                    return at
            is_setting = upper.displaces_value and VALUE in upper.sorts and VALUE not in row.sorts
            if self._could_name(at) and upper.filled >= row.filled:
                if is_units:  # But "m, s" below a gap are likelier to be names.
                    return at if touches or max(map(len, row.cells)) > 1 else None
                return (
                    at if (touches or row.values) and not (upper.is_remark or is_setting) else None
                )
            if is_setting or upper.is_comment or not (upper.fits and upper.values):
                break
        return None

    def _odd_header(self, source: str, noun: str) -> int | None:
        """A header with few names, or with the wrong number of them, or with numbers in it."""
        for at in reversed(range(self._first_data)):
            row, line = self._rows[at], self._rows[at].record.line
            if at == 0 and row.is_full and row.words and row.values and not row.is_comment:
                raise RegpolyError(
                    f"{noun} {line} of {source} mixes words and numbers: {row.record.gist()!r}. If "
                    f"it is the header, give {flag('skip')} {line - 1}; if it is data, correct it."
                )
            if row.is_comment or VALUE in row.sorts or self._is_prose(at):
                continue
            if (
                (row.fits and row.words > 1)
                or self._names_more(row)
                or self._is_over_row_names(row)
            ):
                return at
            if row.sorts.count(WORD) > 1 and not (row.fits or (at and self._is_units(row))):
                raise RegpolyError(
                    f"{noun} {line} of {source} has {counted(len(row.cells), 'name')}, but the "
                    f"rows below have {counted(self._shape.width, 'field')}. Give each field a "
                    f"name, or give {flag('skip')} {self._last_title} to read them without names; "
                    f"or give {flag('delimiter')} or {flag('decimal')}."
                )
        return None

    def _is_numbered(self, at: int) -> bool:
        """Whether a record is like "nm, 400, 410", "country, 2020, 2021" or pandas's "0, 1, 2"."""
        row, used = self._rows[at], self._shape.used
        cells = [row.cells[field] for field in used if row.fits and row.sorts[field] == VALUE]
        numbers = [int(cell) for cell in cells if re.fullmatch(r"\d{1,9}", cell)]
        if row.is_remark or len(numbers) < max(len(cells), 2) or numbers != sorted(set(numbers)):
            return False
        is_run = numbers[-1] - numbers[0] == len(numbers) - 1
        if row.label:
            return row.displaces_value or (is_run and 1900 <= numbers[0] <= 2100)
        below = [own.cells[f] for own in self._rows[at + 1 : at + 6] if own.fits for f in used[1:]]
        return is_run and numbers[0] == 0 < numbers[-1] - 1 and {"." in c for c in below} == {True}

    def _is_over_row_names(self, row: Row) -> bool:
        """R and pandas write no name above row names, so their header is one field short."""
        shape, data = self._shape, self._data
        is_short = row.sorts == WORD * (shape.width - 1) + BLANK and not row.fits
        if not (is_short and data and row.record.line == self._last_title):
            return False
        above, below = (self._lines.get(own.record.line, "") for own in (row, data[0]))
        # "1,2,5" may be 1 and 2,5, and a lone word above the rows may be their title.
        is_doubtful = shape.width == 2 or re.fullmatch(r"[^.;\t]*,\d+,\d+", below)
        is_plain = (0 in shape.texts or self._counts_rows) and not is_doubtful
        is_marked = above[:1] == below[:1] == '"' or (self._is_aligned and self._counts_rows)
        return len({own.cells[0] for own in data}) == len(data) and (is_plain or is_marked)

    def _is_prose(self, at: int) -> bool:
        """Whether a record reads as a sentence, or is a comment that a later one follows."""
        row, below = self._rows[at], self._rows[at + 1 : self._first_data]
        if row.is_comment and _SENTENCE.search(" ".join(row.cells)):
            return True
        is_followed = row.is_comment and "-a" in "".join("-a"[WORD in r.sorts] for r in below)
        return self._is_aligned and (is_followed or not _LINKS.isdisjoint(row.cells[1:]))

    def _is_units(self, row: Row) -> bool:
        if re.fullmatch(r"(?i)units?:?", row.cells[0]):
            return True
        words = {at: row.cells[at] for at, sort in enumerate(row.sorts) if sort == WORD}
        in_text = words.keys() & self._shape.texts
        units = sum(is_unit(word) and not is_quantity(word) for word in words.values())
        # Half will do where no text column holds a word, as a row of data would.
        are_enough = 2 * units >= len(words) + bool(in_text) and len(in_text) < len(words)
        return are_enough and not row.values and not (row.fits and self._shares_level(row))

    def _shares_level(self, row: Row) -> bool:
        """Whether a word of this record comes again in the same text column of the data."""
        texts = [field for field in self._shape.texts if row.sorts[field] == WORD]
        return any(own.cells[f] == row.cells[f] for own in self._data for f in texts)

    def _as_names(self, record: Record) -> list[str]:
        """The cells as a header's would be read: without a comment sign, and "Time (s)" whole."""
        cells, width = list(record.cells), self._shape.width
        if has_comment_sign(record):
            bare = cells[0].lstrip("#%/ ")
            is_unnumbered = self._is_aligned and not self._counts_rows
            if bare or len(cells) > width or (cells[0] == "#" and is_unnumbered):
                cells[:1] = [bare] if bare else []
        if self._is_aligned and len(cells) > width and VALUE not in self._shape.sorts_of(record):
            line = self._lines[record.line].strip().lstrip("#%/ ")
            ways = (re.split(gap, line) for gap in _GAPS_IN_NAMES)
            cells = next((way for way in ways if len(way) == width), cells)
        return cells or [""]


def _only_units(row: Row) -> bool:
    """Whether a record could hardly be names, as "t, m" or "time, V" could."""
    cells = list(filter(None, row.cells))
    return all(map(is_unit, cells)) and len("".join(cells)) > len(cells)
