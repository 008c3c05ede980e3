"""Delimited and space-aligned text, streamed a block of lines at a time."""

import copy
import re
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from regpoly.support.errors import RegpolyError, counted
from regpoly.support.parallel import thread_count
from regpoly.tables import cells, spelling
from regpoly.tables.blocks import Misfit, Parser
from regpoly.tables.dialect import find_delimiter
from regpoly.tables.file import LONGEST_LINE, File, count_lines
from regpoly.tables.layout import find_footer, find_layout, footer_notes
from regpoly.tables.options import ReadOptions, flag
from regpoly.tables.records import Record, split_records
from regpoly.tables.stored import CHUNK_ROWS, SAMPLE_ROWS, Batch, StoredTable
from regpoly.tables.table import Table

BLOCK_SIZE = 1 << 22
PIECE_SIZE = 1 << 24
_HEAD_SIZE, _TAIL_SIZE = 1 << 19, 1 << 16
_FEWEST_LINES = 8
_MOST_THREADS, _MOST_PIECES = 8, 1_024
_MOST_TITLES = 2


class _Mark(NamedTuple):
    """Where a block begins."""

    row: int
    line: int
    offset: int


class TextTable(StoredTable):
    def __init__(self, file: File, options: ReadOptions, threads: int | None = None) -> None:
        super().__init__(file, options)
        self.file, self._threads = file, threads
        skip = options.skip or 0
        head = self._text_from(self._offset_below(skip))
        # Excel may name the separator on a first line of its own.
        if hint := re.match(r'"?sep=([^"\n])"?\n', head):
            head, skip = head[hint.end() :], skip + 1
        stated = options.delimiter or (hint[1] if hint else None)
        self.delimiter = stated or find_delimiter(head, options.decimal)
        first = list(islice(split_records(head, self.delimiter, skip + 1), SAMPLE_ROWS))
        lines = dict(enumerate(head.split("\n", first[-1].line - skip if first else 0), skip + 1))
        self.layout = find_layout(first, file.name, options, lines, self.delimiter == " ")
        self.name_columns(list(self.layout.fields), self.layout.unasked)

        line_size = max(len(head), 1) / max(head.count("\n"), 1)
        # However wide the table is, a block has enough rows to be worth a visit to each column.
        size = max(min(BLOCK_SIZE, CHUNK_ROWS * line_size), BLOCK_SIZE / 2**14 * line_size)
        self._block_size = round(min(size, LONGEST_LINE))
        self._start = self._offset_below(self.layout.first_line - 1)
        self._end, footer = self._end_of_rows(max(_TAIL_SIZE, round(_FEWEST_LINES * line_size)))
        self.notes = self.layout.notes + footer_notes(footer, file.name, "line")
        self._marks = [_Mark(0, self.layout.first_line, self._start)]
        self._stop = self._end
        is_whole = self._end - self._start < _HEAD_SIZE and len(first) < SAMPLE_ROWS
        rows = sum(record.line >= self.layout.first_line for record in first) - len(footer)
        self.expected_rows = rows if is_whole else round((self._end - self._start) / line_size)

    def head(self, name: str) -> Iterable[str]:
        at = self.layout.fields[name]
        return [row[at] for row in self._first_rows if at < len(row)]

    def forget_samples(self) -> None:
        super().forget_samples()
        vars(self).pop("_first_rows", None)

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
        for rows, columns in self._scan(decimals, self._marks[0]):
            yield rows, {name: columns[fields[name]] for name in names}

    def place(self, row: int) -> str:
        """Split at most the block that holds the row; a pass has usually marked where that is."""
        rest = self._scan({}, self._marks[-1])
        while self._marks[-1].row <= row:
            next(rest)
        after = bisect_right(self._marks, row, key=lambda mark: mark.row)
        mark, end = self._marks[after - 1 : after + 1]
        line = mark.line + row - mark.row
        if end.row - mark.row != end.line - mark.line:
            block = b"".join(self.file.blocks(self._block_size, mark.offset, end.offset))
            in_block = split_records(self.file.decoded(block), self.delimiter, mark.line)
            line = next(islice(in_block, row - mark.row, None)).line
        return f"line {line} of {self.source}"

    def pieces(self) -> list[Table]:
        """Reads the file once, without parsing it, for the bounds of records and their lines."""
        whole, (_, line, offset) = super().pieces(), self._marks[0]
        size = max(PIECE_SIZE, (self._stop - offset) // _MOST_PIECES)
        if not self.file.can_seek or self._stop - offset <= size:
            return whole
        pieces: list[TextTable] = []
        for block in self.file.blocks(self._block_size, offset, self._stop):
            if not pieces or offset - pieces[-1]._marks[0].offset >= size:
                pieces.append(copy.copy(self))
                pieces[-1]._marks, pieces[-1].expected_rows = [_Mark(0, line, offset)], None
            line, offset = line + count_lines(block), offset + len(block)
            pieces[-1]._stop = offset
        return list(pieces)

    def complaint(self, row: int, name: str, bad: cells.BadCell) -> str:
        hint = f" If this line is the header or lies above it, give {flag('skip')}."
        is_early = row < _MOST_TITLES and self._marks[0].offset == self._start
        could_be_title = is_early and not spelling.is_quantity(bad.text)
        return super().complaint(row, name, bad) + (hint if could_be_title else "")

    @cached_property
    def _first_rows(self) -> list[list[str]]:
        found = split_records(self._text_from(self._start, self._end), self.delimiter)
        return [record.cells for record in islice(found, SAMPLE_ROWS)]

    def _offset_below(self, lines: int) -> int:
        offset = 0
        for block in self.file.blocks(_TAIL_SIZE) if lines else ():
            passed = block.splitlines(keepends=True)[:lines]
            offset, lines = offset + sum(map(len, passed)), lines - len(passed)
            if not lines:
                break
        return offset

    def _text_from(self, *span: int) -> str:
        text = ""
        for block in self.file.blocks(_HEAD_SIZE, *span):
            text += self.file.decoded(block)
            if "\0" in text:
                raise self.file.not_text()
            if text.count("\n") >= _FEWEST_LINES or len(text) > LONGEST_LINE:
                break
        return text

    def _end_of_rows(self, tail_size: int) -> tuple[int, Sequence[Record]]:
        """The offset at which the rows end, and the footer below them."""
        tail, end = self.file.tail(tail_size, self._start)
        last = list(split_records(self.file.decoded(tail), self.delimiter, 0))
        if footer := find_footer(last, self.layout.shape):
            end -= sum(map(len, tail.splitlines(keepends=True)[footer[0].line :]))
        return end, footer

    def _scan(self, decimals: Mapping[int, str | None], mark: _Mark) -> Iterator[tuple[int, Any]]:
        """The blocks from a mark on, parsed. Marks are kept of where they end."""
        parser = Parser(self.file, self.delimiter, self.layout, decimals)
        for size, lines, parsed in self._read_ahead(parser, mark.offset) if self.names else ():
            try:
                rows, columns = parsed.result()
            except Misfit as misfit:
                self.check_unchanged()
                raise self._misfit_error(misfit.args[0], mark.line) from None
            mark = _Mark(mark.row + rows, mark.line + lines, mark.offset + size)
            if mark.offset > self._marks[-1].offset:
                self._marks.append(mark)
            yield rows, columns

    def _read_ahead(self, parser: Parser, offset: int) -> Iterator[tuple[int, int, Future[Any]]]:
        threads = min(thread_count(self._threads), _MOST_THREADS)
        pending: deque[tuple[int, int, Future[Any]]] = deque()
        with ThreadPoolExecutor(threads) as pool:
            for block in self.file.blocks(self._block_size, offset, self._stop):
                pending.append((len(block), count_lines(block), pool.submit(parser.parse, block)))
                if len(pending) > threads:
                    yield pending.popleft()
            yield from pending

    def _misfit_error(self, record: Record, block_line: int) -> RegpolyError:
        shown = self.delimiter.join(record.cells)
        found, wanted = len(record.cells), self.layout.width
        fault = f"has {counted(found, 'field')}, where the table has {wanted:,}"
        return RegpolyError(
            f"line {block_line + record.line} of {self.source} "
            f"{'has a value in a column without a name' if found == wanted else fault}: "
            f"{shown[:60] + '...' * (len(shown) > 60)!r}. Correct or remove the line; if the "
            f"table was misjudged, give {flag('delimiter')} or {flag('skip')}."
        )
