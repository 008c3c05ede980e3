"""Which of the first records of a file or a sheet is the header, and where the rows begin.

The search starts from the first row that is plainly data and works upwards. The header is the
nearest record that has words where the data have values; if that one holds units, it is the one
above. A record is passed over only when it cannot be data: a doubtful one is kept, so that it is
read or named in an error.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from regpoly.support.errors import RegpolyError, counted
from regpoly.tables.head import BLANK, VALUE, WORD, Row, Shape
from regpoly.tables.options import flag
from regpoly.tables.records import Record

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
        self.rows = [self._as_names(Row(record, shape)) for record in records]
        self._data = [row for row in self.rows if row.is_data]
        self._first_data = self.rows.index(self._data[0]) if self._data else len(records)
        self._last_title = self.rows[self._first_data - 1]
        self.rows[: self._first_data] = map(self._over_row_names, self.rows[: self._first_data])

    def from_top(self) -> tuple[int | None, int]:
        """The header and the first row, where the user has skipped the titles."""
        top = self.rows[0]
        if top.values and not top.words and not self._is_numbered(0):
            return None, 0
        return 0, self._start_below(0)

    def from_data(self, source: str, noun: str) -> tuple[int | None, int]:
        rows, above = self.rows, range(min(self._first_data + 1, len(self.rows)))
        if not self._shape.valued:
            header = next((at for at in above if rows[at].is_full), 0)
            return header, header + 1
        nearest = next(filter(self._could_name, reversed(above)), None)
        if nearest is not None:
            header = self._top_of_header(nearest, source, noun)
            return header, self._start_below(header)
        found = next(filter(self._is_numbered, above), None)
        found = self._odd_header(source, noun) if found is None else found
        return found, self._start_without_header() if found is None else self._start_below(found)

    def _could_name(self, at: int) -> bool:
        row, used = self.rows[at], self._shape.used
        # pandas leaves its index without a name.
        is_indexed = len(used) == 2 and row.sorts[used[0]] == BLANK and row.fits
        is_wordy = row.words > row.values and (row.words > 1 or not self._shares_level(row))
        is_shaped = row.is_full or is_indexed or self._names_more(at)
        return is_shaped and is_wordy and not self._is_prose(at)

    def _names_more(self, at: int) -> bool:
        """Whether a record on top of the rows names their fields, and more that they leave out."""
        row, below = self.rows[at], self.rows[at + 1 : self._first_data + 1]
        is_longer = len(row.cells) > self._shape.width > 1 and set(row.sorts.strip()) == {WORD}
        if self._is_aligned or row.is_comment or not (is_longer and below):
            return False
        leads_to_rows = all(r.values > r.words or r.is_only_units or not r.fits for r in below)
        return leads_to_rows and below[0].record.line == row.record.next_line()

    def _top_of_header(self, at: int, source: str, noun: str) -> int:
        """Go up while the record above is as fit to be the header: the lower then adds to it."""
        has_passed_units = False
        while (upper := self._rival_above(at)) is not None:
            row, above, is_units = self.rows[at], self.rows[upper], self._is_units(self.rows[at])
            upper_text, text = (self._lines.get(r.record.line, "") for r in (above, row))
            is_under_comment = above.is_comment and ", " in upper_text and ", " not in text
            if (has_passed_units or is_under_comment) and not row.is_only_units:
                break
            # Of three such lines, the first is the header; of two, the first may be a title.
            has_third = any(r.is_all_words for r in self.rows[at + 1 : self._first_data])
            if row.is_all_words and not (is_units or has_third) and above.filled == row.filled:
                first, second, last = (r.record.line for r in (above, row, self._last_title))
                raise RegpolyError(
                    f"{noun}s {first} and {second} of {source} could each be the header. Give "
                    f"{flag('skip')} the number of {noun}s above it: {first - 1} or {second - 1}; "
                    f"or {last}, if the rows have no header."
                )
            at, has_passed_units = upper, is_units
        return at

    def _rival_above(self, lower: int) -> int | None:
        """A record above that is as fit to be the header: the lower is then units or bad data."""
        row, is_units = self.rows[lower], self._is_units(self.rows[lower])
        for at in reversed(range(lower)):
            upper = self.rows[at]
            is_numbered = is_units and at == lower - 1 and self._is_numbered(at)
            is_setting = upper.displaces_value and VALUE in upper.sorts and VALUE not in row.sorts
            if is_numbered or (self._could_name(at) and (is_units or not is_setting)):
                break
            if is_setting or upper.is_comment or not upper.fits or not upper.values:
                return None
        if not lower or not (is_numbered or self._could_name(at)) or upper.filled < row.filled:
            return None
        touches = row.record.line - upper.record.next_line() < lower - at
        if is_units:  # But "m, s" below a gap are likelier to be names.
            return at if touches or max(map(len, row.cells)) > 1 else None
        return at if (touches or row.values) and not upper.is_remark else None

    def _odd_header(self, source: str, noun: str) -> int | None:
        """A header with few names, or with the wrong number of them, or with numbers in it."""
        for at in reversed(range(self._first_data)):
            row, line = self.rows[at], self.rows[at].record.line
            if row.is_comment or WORD not in row.sorts:
                continue
            if at == 0 and row.is_full and row.words and row.values:
                raise RegpolyError(
                    f"{noun} {line} of {source} mixes words and numbers: {row.record.gist()!r}. If "
                    f"it is the header, give {flag('skip')} {line - 1}; if it is data, correct it."
                )
            is_units = at > 0 and row.is_units and not row.fits
            if VALUE in row.sorts or row.sorts.count(WORD) < 2 or is_units or self._is_prose(at):
                continue
            if not row.fits:
                raise RegpolyError(
                    f"{noun} {line} of {source} has {counted(len(row.cells), 'name')}, but the "
                    f"rows below have {counted(self._shape.width, 'field')}. Give each field a "
                    f"name, or give {flag('skip')} {self._last_title.record.line} "
                    f"to read them without names; or give {flag('delimiter')} or {flag('decimal')}."
                )
            if row.words > 1:
                return at
        return None

    def _start_below(self, header: int) -> int:
        """Below the header, records without a value may add to it."""
        has_units, end = False, self._first_data if self._shape.valued else 0
        for at, row in enumerate(self.rows[header + 1 : end], header + 1):
            has_units |= (is_units := self._is_units(row))
            is_marked = (is_units or row.is_comment or row.is_rule) and not (
                row.values and row.fits
            )
            has_number = any(re.search(r"(?<![\w^])\d", cell) for cell in row.cells)
            is_like_row = has_number or (row.fits and (not row.words or self._shares_level(row)))
            is_addition = (has_units or not row.fits) and not is_like_row
            if not (is_marked or is_addition or row.is_all_words):
                return at
        return max(header + 1, end)

    def _start_without_header(self) -> int:
        """The first record that could be data, however faulty."""
        for at, row in enumerate(self.rows[: self._first_data]):
            has_values = row.sorts.count(VALUE) >= row.sorts.count(WORD) or row.values
            is_like_data = row.fits and (row.is_full or not row.words)
            if (has_values or is_like_data) and not (row.is_comment or row.is_rule):
                return at
        return self._first_data % len(self.rows)

    def _is_numbered(self, at: int) -> bool:
        """Whether a record is like "nm, 400, 410", "country, 2020, 2021" or pandas's "0, 1, 2"."""
        row, used = self.rows[at], self._shape.used
        if not row.fits or row.is_remark:
            return False
        cells = [row.cells[field] for field in used if row.sorts[field] == VALUE]
        numbers = [int(cell) for cell in cells if re.fullmatch(r"\d{1,9}", cell)]
        is_channel = any(below.is_only_units for below in self.rows[at + 1 : at + 2])
        is_channel = is_channel and max(numbers, default=0) <= 8
        if len(numbers) < max(len(cells), 2 - is_channel) or numbers != sorted(set(numbers)):
            return False
        is_run = numbers[-1] - numbers[0] == len(numbers) - 1
        if row.sorts[used[0]] == WORD:
            return used[0] in self._shape.valued or (is_run and 1900 <= numbers[0] <= 2100)
        below = [r.cells for r in self.rows[at + 1 : at + 6] if len(r.cells) == self._shape.width]
        unlike_rows = below and all("." in cells[field] for cells in below for field in used[1:])
        return is_run and numbers[0] == 0 and len(numbers) > 2 and bool(unlike_rows)

    def _is_prose(self, at: int) -> bool:
        """Whether a record reads as a sentence, or is a comment that a later one follows."""
        row, below = self.rows[at], self.rows[at + 1 : self._first_data]
        if row.is_comment and _SENTENCE.search(" ".join(row.cells)):
            return True
        is_followed = row.is_comment and "-a" in "".join("-a"[WORD in r.sorts] for r in below)
        return self._is_aligned and (is_followed or not _LINKS.isdisjoint(row.cells[1:]))

    def _is_units(self, row: Row) -> bool:
        return row.is_units and not (row.fits and self._shares_level(row))

    def _shares_level(self, row: Row) -> bool:
        """Whether a word of this record comes again in the same text column of the data."""
        texts = [field for field in self._shape.texts if row.sorts[field] == WORD]
        others = (other for other in self._data if other is not row)
        return any(other.cells[f] == row.cells[f] for other in others for f in texts)

    def _as_names(self, row: Row) -> Row:
        """The record as a header would be read: without a comment sign, and "Time (s)" whole."""
        cells, width = list(row.record.cells), self._shape.width
        if row.has_comment_sign:
            bare = cells[0].lstrip("#%/ ")
            is_unnumbered = self._is_aligned and not self._counts_rows
            if bare or len(cells) > width or (cells[0] == "#" and is_unnumbered):
                cells[:1] = [bare] if bare else []
        if self._is_aligned and len(cells) > width and VALUE not in row.sorts:
            line = self._lines[row.record.line].strip().lstrip("#%/ ")
            ways = (re.split(gap, line) for gap in _GAPS_IN_NAMES)
            cells = next((way for way in ways if len(way) == width), cells)
        if cells == row.record.cells:
            return row
        return Row(Record(row.record.line, cells or [""]), self._shape, row.has_comment_sign)

    def _over_row_names(self, row: Row) -> Row:
        """R and pandas write no name above row names, so their header is one field short."""
        shape, data = self._shape, self._data
        if not data or row.sorts != WORD * (shape.width - 1) + BLANK or row.fits or row.is_remark:
            return row
        are_distinct = len({other.cells[0] for other in data}) == len(data)
        texts = [self._lines.get(own.record.line, "") for own in (row, data[0])]
        are_quoted = all(text.startswith('"') for text in texts)
        # "1,2,5" may be 1 and 2,5, and a lone word above the rows may be their title.
        is_doubtful = re.fullmatch(r"[^.;\t]*,\d+,\d+", texts[1])
        is_plain = (0 in shape.texts or self._counts_rows) and shape.width > 2 and not is_doubtful
        is_plain |= self._is_aligned and self._counts_rows
        is_last = self._last_title is row and not row.is_units
        has_header = any(other.is_full and other.words for other in self.rows[: self._first_data])
        if are_distinct and (are_quoted or is_plain) and is_last and not has_header:
            return Row(Record(row.record.line, ["", *row.record.cells]), shape)
        return row
