"""Which record of a file or a sheet is the header.

It is the first that holds the names that the user gave, and has rows below it. Only where none
does is it guessed, as the last line of words above the first row.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from regpoly.tables import spelling
from regpoly.tables.options import ReadOptions
from regpoly.tables.records import Record
from regpoly.tables.shape import ROWS_JUDGED, VALUE, WORD, Row, Shape, is_comment, is_units, sort_of

_GAPS_IN_NAMES = (r"\s\s+|\t", r"\s++(?![(\[])(?![^(\[]*[)\]])")
_MOST_TRIED, _FEWEST_ROWS = 30, 3


class Header(NamedTuple):
    at: int
    """Its index among the records. That is -1, and there are no names, if the rows have none."""
    names: Sequence[str]
    shape: Shape
    fits: bool = True
    """Whether it names the fields of the rows below it."""


class Search:
    """`lines` holds the records' text by its number."""

    def __init__(
        self, records: Sequence[Record], lines: Mapping[int, str], delimiter: str,
        options: ReadOptions,
    ) -> None:  # fmt: skip
        self._records, self._options, self._held = records, options, options.held_by
        self._lines, self._is_aligned = lines, delimiter == " "
        self._markers = spelling.Markers(options.na_values)

    def header(self) -> Header:
        # With `skip`, the user has said where the titles end.
        records = self._records if self._options.skip is None else self._records[:1]
        held = [max(map(self._held, self._ways(record))) for record in records]
        holders = sorted((at for at, count in enumerate(held) if count), key=lambda at: -held[at])
        found = map(self._header_at, holders[:_MOST_TRIED])
        return next(filter(self._stands, found), None) or self._guessed(records[:ROWS_JUDGED])

    def _guessed(self, records: Sequence[Record]) -> Header:
        # Titles come first, so the later records show best what a row is like.
        shape = Shape(self._records[min(len(self._records), ROWS_JUDGED) // 2 :], self._markers)
        rows = [Row(record, shape) for record in records]
        plain = (at for at, r in enumerate(rows) if r.is_plain and 2 * r.filled > len(shape.used))
        end = next(plain, len(rows))
        # Whoever asks for "column2" expects no header, so a doubtful one is then a title.
        is_numbered = self._options.counts_columns
        wordy = [
            at
            for at, row in enumerate(rows[:end])
            if (row.has_only_words or not shape.valued) and not (row.is_comment and is_numbered)
            and 2 * row.sorts.count(WORD) + (row.start or self._held(row.cells)) > len(shape.used)
        ]  # fmt: skip
        best = [at for at in wordy if not is_units(records[at])][-1:] if shape.valued else []
        for header in map(self._header_at, best or wordy[:1]):
            if header.fits or not is_numbered:
                return header
        return Header(-1, [], shape)

    def _header_at(self, at: int) -> Header:
        below = self._records[at + 1 : at + 1 + ROWS_JUDGED]
        ways = sorted(self._ways(self._records[at]), key=self._held, reverse=True)
        folded = [cell.casefold() for cell in ways[0]]
        key = next((folded.index(name) for name in self._options.names if name in folded), 0)
        shape = Shape(below, self._markers, key)
        names = max(ways, key=lambda way: (self._held(way), len(way) == shape.width))
        count, needed = len(names), max(shape.used, default=-1) + 1
        if count == needed - 1 and self._has_row_names(self._records[at], below, shape):
            return Header(at, ["", *names], shape)
        if count in shape.texts and count - 1 == max(shape.valued, default=0) > 0:  # Remarks.
            cut = [Record(record.line, record.cells[:count]) for record in below]
            return Header(at, names, Shape(cut, self._markers, key))
        # Between spaces, a name too many is likelier to be half of another than a whole one.
        has_excess = self._is_aligned and count > needed > 0
        return Header(at, names, shape, count >= needed and not has_excess)

    def _stands(self, header: Header) -> bool:
        """Whether it is no row itself, and no line between it and its first few rows is as fit."""
        shape, is_commented = header.shape, is_comment(self._records[header.at])
        head = Row(Record(0, list(header.names) or [""]), shape)
        if head.is_plain:  # As "country, 2020, 2021" is.
            above = (Row(record, shape).is_plain for record in self._records[: header.at])
            return header.fits and not any(above) and bool(head.label or is_series(head.cells))

        def rank(cells: Sequence[str]) -> tuple[int, int]:
            filled = list(filter(None, cells))  # A title that is merged across counts once.
            return min(len(filled), len(shape.used)) * (len(set(filled)) > 1), self._held(cells)

        is_weak = VALUE in head.sorts or head.is_remark
        rows, least = 0, (1, 0) if is_weak else rank(head.cells)
        for record in self._records[header.at + 1 : header.at + ROWS_JUDGED]:
            if (rows := rows + (row := Row(record, shape)).is_plain) == _FEWEST_ROWS:
                break
            is_words = row.has_only_words or (self._held(row.cells) and not row.values)
            is_rival = is_words and row.words and row.is_remark <= is_commented
            for cells in self._ways(record) if is_rival and not is_units(record) else ():
                fits = len(cells) == shape.width or not self._is_aligned
                if fits and cells != head.cells and rank(cells) >= least:
                    return False
        return header.fits

    def _has_row_names(self, header: Record, below: Sequence[Record], shape: Shape) -> bool:
        """R and pandas write no name above row names, so their header is one field short."""
        data = [record for record in below if len(record.cells) == shape.width]
        first, line = [record.cells[0] for record in data], self._lines[data[0].line]
        counts = all(a.isdecimal() and b == str(int(a[:18]) + 1) for a, b in pairwise(first[-3:]))
        # "1,2,5" may be 1 and 2,5, and a lone word above the rows may be their title.
        is_doubtful = shape.width == 2 or re.fullmatch(r"[^.;\t]*,\d+,\d+", line)
        is_quoted = self._lines[header.line][:1] == line[:1] == '"'
        is_plain = (0 in shape.texts or counts) and not is_doubtful
        is_marked = is_quoted or (self._is_aligned and counts)
        return len(set(first)) == len(first) and (is_plain or is_marked)

    def _ways(self, record: Record) -> list[list[str]]:
        """How a record may be read as names: with or without a comment sign, "Time (s)" whole."""
        ways = [cells := [cell.strip() for cell in record.cells]]
        if is_comment(record):
            bare = cells[0].lstrip("#%/ ")
            ways = [[bare, *cells[1:]]] if bare else [cells[self._is_aligned :], cells, cells[1:]]
        if self._is_aligned and sort_of(cells[-1]) != VALUE:
            line = self._lines[record.line].strip().lstrip("#%/ ")
            ways += [re.split(gap, line) for gap in _GAPS_IN_NAMES]
        return ways


def is_series(cells: Sequence[str]) -> bool:
    """Whether cells are numbers in order, as years, wavelengths or the edge of a grid are."""
    plain = [spelling.plain_number(cell.strip(), None) for cell in cells if cell.strip()]
    steps = {(b > a) - (b < a) for a, b in pairwise(float(cell or "nan") for cell in plain)}
    return steps in ({1}, {-1})
