"""Delimited and space-aligned text, streamed a block of lines at a time."""

import copy
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

from regpoly.support.parallel import stream_map
from regpoly.tables import cells, spelling
from regpoly.tables.blocks import Block, Parser
from regpoly.tables.dialect import find_delimiter
from regpoly.tables.file import LONGEST_LINE, File, count_lines
from regpoly.tables.layout import Layout
from regpoly.tables.options import ReadOptions, flag
from regpoly.tables.records import split_records
from regpoly.tables.stored import CHUNK_ROWS, SAMPLE_ROWS, Batch, StoredTable
from regpoly.tables.table import Table

BLOCK_SIZE = 1 << 22
PIECE_SIZE = 1 << 24
_HEAD_SIZE, _TAIL_SIZE = 1 << 19, 1 << 16
_FEWEST_LINES, _MOST_TITLES, _MOST_PIECES = 8, 2, 1_024


class TextTable(StoredTable):
    file: File

    def __init__(self, file: File, options: ReadOptions) -> None:
        super().__init__(file, options)
        skip = options.skip or 0
        head = self._text_from(self._offset_below(skip))
        # Excel may name the separator on a first line of its own.
        if hint := re.match(r'"?sep=([^"\n])"?\n', head):
            head, skip = head[hint.end() :], skip + 1
        stated = options.delimiter or (hint[1] if hint else None)
        self.delimiter = stated or find_delimiter(head, options.decimal)
        first = list(islice(split_records(head, self.delimiter, skip + 1), SAMPLE_ROWS))
        lines = dict(enumerate(head.split("\n", first[-1].line - skip if first else 0), skip + 1))
        self.layout = layout = Layout(first, file.name, options, lines, self.delimiter == " ")
        self.name_columns(list(layout.fields), layout.unasked)

        line_size = max(len(head), 1) / max(head.count("\n"), 1)
        # However wide the table is, a block has enough rows to be worth a visit to each column.
        size = max(min(BLOCK_SIZE, CHUNK_ROWS * line_size), BLOCK_SIZE / 2**14 * line_size)
        self._block_size = round(min(size, LONGEST_LINE))
        self._start = self._offset_below(layout.first_line - 1)
        tail, self._end = file.tail(max(_TAIL_SIZE, round(_FEWEST_LINES * line_size)), self._start)
        last = list(split_records(file.decoded(tail), self.delimiter, 0))
        if footer := layout.footer(last):
            self._end -= sum(map(len, tail.splitlines(keepends=True)[footer[0].line :]))
        self.notes, size = tuple(layout.notes), self._end - self._start
        self.expected_rows = len(last) - len(footer) if size <= len(tail) else int(size / line_size)
        self._marks, self._stop = [(0, layout.first_line, self._start)], self._end
        """The row, the line and the offset at which each block begins, as far as they are known."""

    def head(self, name: str) -> Iterable[str]:
        at = self.layout.fields[name]
        return [row[at] for row in self._first_rows if at < len(row)]

    @cached_property
    def decimal_elsewhere(self) -> str | None:
        shown = spelling.decimal_of(cell.strip() for row in self._first_rows[:100] for cell in row)
        # Semicolons suggest decimal commas, so a point elsewhere does not make "1,234" thousands.
        return None if (self.delimiter, shown) == (";", ".") else shown

    def batches(self, names: Sequence[str], numbers: Sequence[str]) -> Iterator[Batch]:
        fields = self.layout.fields
        decimals: dict[int, str | None] = {fields[name]: None for name in names}
        for name, style in zip(numbers, map(self.style, numbers), strict=True):
            if style.decimal != cells.DOUBTFUL and not style.unit:
                decimals[fields[name]] = style.decimal or "."
        for rows, columns in self._scan(decimals, *self._marks[0]):
            yield rows, {name: columns[fields[name]] for name in names}

    def place(self, row: int) -> str:
        """Split at most the block that holds the row; a pass has usually marked where that is."""
        rest = self._scan({}, *self._marks[-1])
        while self._marks[-1][0] <= row:
            next(rest)
        after = bisect_right(self._marks, row, key=lambda mark: mark[0])
        (first, line, offset), (end_row, end_line, end) = self._marks[after - 1 : after + 1]
        if end_row - first == end_line - line:
            return f"line {line + row - first} of {self.source}"
        block = self.file.decoded(b"".join(self.file.blocks(self._block_size, offset, end)))
        records = list(split_records(block, self.delimiter, line))
        return f"line {records[row - first].line} of {self.source}"

    def pieces(self) -> list[Table]:
        """Reads the file once, without parsing it, for the bounds of records and their lines."""
        whole, pieces = super().pieces(), list[TextTable]()
        size = max(PIECE_SIZE, (self._stop - self._start) // _MOST_PIECES)
        for block in self._blocks(*self._marks[0][1:]) if self.file.can_seek else ():
            if not pieces or block.offset - pieces[-1]._marks[0][2] >= size:
                pieces.append(piece := copy.copy(self))
                piece._marks, piece.expected_rows = [(0, block.line, block.offset)], None
            pieces[-1]._stop = block.offset + len(block.text)
        return [*pieces] or whole

    def complaint(self, row: int, name: str, bad: cells.BadCell) -> str:
        hint = f" If this line is the header or lies above it, give {flag('skip')}."
        is_early = row < _MOST_TITLES and self._marks[0][2] == self._start
        could_be_title = is_early and not spelling.is_quantity(bad.text)
        return super().complaint(row, name, bad) + (hint if could_be_title else "")

    @cached_property
    def _first_rows(self) -> list[list[str]]:
        found = split_records(self._text_from(self._start, self._end), self.delimiter)
        return [record.cells for record in islice(found, SAMPLE_ROWS)]

    def _offset_below(self, lines: int) -> int:
        every = (own for block in self.file.blocks(_TAIL_SIZE) for own in block.splitlines(True))
        return sum(map(len, islice(every, lines)))

    def _text_from(self, *span: int) -> str:
        text = ""
        for block in self.file.blocks(_HEAD_SIZE, *span):
            text += self.file.decoded(block)
            if "\0" in text:
                raise self.file.not_text()
            if text.count("\n") >= _FEWEST_LINES or len(text) > LONGEST_LINE:
                break
        return text

    def _blocks(self, line: int, offset: int) -> Iterator[Block]:
        for text in self.file.blocks(self._block_size, offset, self._stop) if self.names else ():
            yield (block := Block(text, offset, line, line + count_lines(text)))
            line, offset = block.next_line, offset + len(text)

    def _scan(
        self, decimals: Mapping[int, str | None], row: int, line: int, offset: int
    ) -> Iterator[tuple[int, Any]]:
        """The blocks from a mark on, parsed. Marks are kept of where they end."""
        parse = Parser(self.file, self.delimiter, self.layout, decimals).parse
        for block, (rows, columns) in stream_map(
            lambda b: (b, parse(b)), self._blocks(line, offset)
        ):
            row, offset = row + rows, offset + len(block.text)
            if offset > self._marks[-1][2]:
                self._marks.append((row, block.next_line, offset))
            yield rows, columns
