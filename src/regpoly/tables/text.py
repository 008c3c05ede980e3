"""Delimited and space-aligned text, streamed a block of lines at a time."""

import copy
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

from regpoly.support.errors import RegpolyError
from regpoly.support.parallel import stream_map
from regpoly.tables import cells, spelling
from regpoly.tables.blocks import Block, Parser
from regpoly.tables.file import LONGEST_LINE, File, count_lines
from regpoly.tables.layout import Layout
from regpoly.tables.options import ReadOptions
from regpoly.tables.records import split_records
from regpoly.tables.stored import CHUNK_ROWS, SAMPLE_ROWS, Batch, StoredTable
from regpoly.tables.table import Table

BLOCK_SIZE = 1 << 22
PIECE_SIZE = 1 << 24
_HEAD_SIZE, _TAIL_SIZE = 1 << 19, 1 << 16
_FEWEST_LINES, _MOST_PIECES = 8, 1_024


class TextTable(StoredTable):
    file: File

    def __init__(self, file: File, options: ReadOptions) -> None:
        super().__init__(file, options)
        file.find_encoding()
        skip = options.skip or 0
        head = self._text_from(self._offset_below(skip))
        # Excel may name the separator on a first line of its own.
        if hint := re.match(r'"?sep=([^"\n])"?\n', head):
            head, skip = head[hint.end() :], skip + 1
        stated = options.delimiter or (hint[1] if hint else None)
        layouts = self._layouts(head, skip + 1, stated)
        file.delimiter = max(layouts, key=lambda delimiter: layouts[delimiter].score)
        self.layout = layout = layouts[file.delimiter]
        if layout.fault:
            raise RegpolyError(layout.fault)
        self.fields = layout.fields
        reasons = {name: layout.why_unasked(field) for name, field in self.fields.items()}
        self.name_columns(list(self.fields), {name: why for name, why in reasons.items() if why})

        line_size = max(len(head), 1) / max(head.count("\n"), 1)
        # However wide the table is, a block has enough rows to be worth a visit to each column.
        size = max(min(BLOCK_SIZE, CHUNK_ROWS * line_size), BLOCK_SIZE / 2**14 * line_size)
        self._block_size = round(min(size, LONGEST_LINE))
        self._start = self._offset_below(layout.first_line - 1)
        tail, self._end = file.tail(max(_TAIL_SIZE, round(_FEWEST_LINES * line_size)), self._start)
        is_whole = len(tail) == self._end - self._start
        last = list(split_records(file.decoded(tail), self.file.delimiter, int(is_whole)))
        if footer := layout.footer(last):
            self._end -= sum(map(len, tail.splitlines(True)[footer[0].line - is_whole :]))
        self.notes, size = tuple(layout.notes), self._end - self._start
        self.expected_rows = len(last) - len(footer) if is_whole else int(size / line_size)
        # Semicolons suggest decimal commas: a point elsewhere does not make "1,234" thousands,
        # and without one, "1.000" may well be a thousand.
        shown = spelling.decimal_of(cell.strip() for row in self._first_rows[:100] for cell in row)
        doubts = {".": None, None: cells.DOUBTFUL} if self.file.delimiter == ";" else {}
        self.decimal_elsewhere = doubts.get(shown, shown)
        self.forget_samples()  # A folder may have thousands of files.
        self._marks, self._stop = [(0, layout.first_line, self._start)], self._end
        """The row, the line and the offset at which each block begins, as far as they are known."""

    def _layouts(self, head: str, line: int, stated: str | None) -> dict[str, Layout]:
        """The head as each likely separator divides it; one that it lacks leaves one column."""
        words = (rf"(?i)(?<!\w){re.escape(name)}(?!\w)" for name in self.options.names[:8])
        named = [found.start() for word in words if (found := re.search(word, head))]
        count = head.count("\n", 0, max(named, default=0)) + SAMPLE_ROWS
        lines = head.split("\n", count)[:count]
        text = "\n".join(lines)
        likely = [mark for mark in "\t;|, " if mark in text.replace("\t", "\t ")]
        if not text or re.search(r"(?m)^[^\t;|,\n]+$", text):
            likely += [mark for mark in ";|,\x1f" if mark not in text][:1]
        marks = stated or likely or ","
        return {mark: Layout(lines, line, mark, self.file, self.options) for mark in marks}

    def find(self, name: str) -> str:
        try:
            return super().find(name)
        except RegpolyError as error:
            raise RegpolyError(f"{error}{self.layout.hint(str(name))}") from None

    def head(self, name: str) -> Iterable[str]:
        at = self.fields[name]
        return [row[at] for row in self._first_rows if at < len(row)]

    def batches(self, names: Sequence[str], numbers: Sequence[str]) -> Iterator[Batch]:
        decimals: dict[int, str | None] = {self.fields[name]: None for name in names}
        for name, style in zip(numbers, map(self.style, numbers), strict=True):
            if not style.unit:
                decimals[self.fields[name]] = style.decimal or "."
        for rows, columns in self._scan(decimals, *self._marks[0]):
            yield rows, {name: columns[self.fields[name]] for name in names}

    def place(self, row: int) -> str:
        """Split at most the block that holds the row; a pass has usually marked where that is."""
        rest = self._scan({}, *self._marks[-1])
        while self._marks[-1][0] <= row:
            next(rest)
        after = bisect_right(self._marks, row, key=lambda mark: mark[0])
        (first, line, offset), (end_row, end_line, end) = self._marks[after - 1 : after + 1]
        if end_row - first == end_line - line:
            return self.file.place(line + row - first)
        block = self.file.decoded(b"".join(self.file.blocks(self._block_size, offset, end)))
        records = self.layout.rows(list(split_records(block, self.file.delimiter, line)), {})
        return self.file.place(records[row - first].line)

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

    @cached_property
    def _first_rows(self) -> list[list[str]]:
        text = self._text_from(self._start, self._end)
        found = split_records(text, self.file.delimiter, self.layout.first_line)
        return [row.cells for row in self.layout.rows(list(islice(found, SAMPLE_ROWS)), self.met)]

    def _offset_below(self, lines: int) -> int:
        every = (line for block in self.file.blocks(_TAIL_SIZE) for line in block.splitlines(True))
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
        parse = Parser(self.file, self.layout, decimals, self.met).parse
        parsed = stream_map(lambda block: (block, parse(block)), self._blocks(line, offset))
        for block, (rows, columns) in parsed:
            row, offset = row + rows, offset + len(block.text)
            if offset > self._marks[-1][2]:
                self._marks.append((row, block.next_line, offset))
            yield rows, columns
