"""Delimited and space-aligned text, streamed a block of lines at a time."""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice
from typing import Any, NamedTuple, TextIO

from regpoly.support.errors import RegpolyError, counted
from regpoly.support.parallel import thread_count
from regpoly.tables import bulk, cells, engine, records, spelling
from regpoly.tables.dialect import find_delimiter
from regpoly.tables.file import File
from regpoly.tables.layout import find_layout
from regpoly.tables.options import ReadOptions, flag
from regpoly.tables.records import Record
from regpoly.tables.stored import CHUNK_ROWS, SAMPLE_ROWS, StoredTable
from regpoly.tables.table import Chunk, Values

HEAD_SIZE = 1 << 19
BLOCK_SIZE = 1 << 22
SMALL_FILE = 1 << 19
"""Below this size, Python has split the lines before DuckDB could be loaded."""
_MOST_THREADS = 4
_MOST_TITLES = 2


class _Mark(NamedTuple):
    """Where a block begins."""

    row: int
    line: int
    offset: int


class _Parsed(NamedTuple):
    rows: int
    lines: int
    fields: Mapping[int, Values]
    text: str


class _Misfit(Exception):
    """A record, numbered from its block's start, that has too many or too few fields."""


class TextTable(StoredTable):
    def __init__(self, file: File, options: ReadOptions, threads: int | None = None) -> None:
        super().__init__(file, options)
        self.file, self._threads = file, threads
        skip = options.skip or 0
        head = self._text_below(skip)
        # Excel may name the separator on a first line of its own.
        if hint := re.match(r'"?sep=([^"\n])"?\n', head):
            head, skip = head[hint.end() :], skip + 1
        stated = options.delimiter or (hint[1] if hint else None)
        self.delimiter = stated or find_delimiter(head, options.decimal)
        first = self._first_records(head, skip)
        aligned = dict(enumerate(head.split("\n"), skip + 1)) if self.delimiter == " " else None
        told_start = options.skip is not None
        self.layout = find_layout(first, file.name, told_start=told_start, aligned=aligned)
        self.names, self.notes = self.layout.names, self.layout.notes
        self._fields = dict(zip(self.names, self.layout.positions, strict=True))
        self._head = [record.cells for record in first if record.line >= self.layout.first_line]
        self._decimal_shown = spelling.decimal_of(
            cell.strip() for row in self._head[:100] for cell in row
        )
        self._marks: list[_Mark] = []
        line_size = max(len(head), 1) / max(head.count("\n"), 1)
        self._block_size = min(BLOCK_SIZE, round(CHUNK_ROWS * line_size))
        is_whole = len(head) < HEAD_SIZE and len(first) < SAMPLE_ROWS
        self.expected_rows = len(self._head) if is_whole else round(file.size / line_size)

    def head(self, name: str) -> Values:
        if not self._head:
            skip = self.layout.first_line - 1
            self._head = [row.cells for row in self._first_records(self._text_below(skip), skip)]
        at = self._fields[name]
        return cells.labels_of([row[at] for row in self._head if at < len(row)])

    def forget_samples(self) -> None:
        super().forget_samples()
        self._head = []

    def decimal_elsewhere(self) -> str | None:
        # Semicolons suggest decimal commas, so a point elsewhere does not make "1,234" thousands.
        return None if (self.delimiter, self._decimal_shown) == (";", ".") else self._decimal_shown

    def stored(self, names: Sequence[str], numbers: Sequence[str] = ()) -> Iterator[Chunk]:
        return (chunk for chunk, _ in self.stored_with_text(names, numbers))

    def stored_with_text(
        self, names: Sequence[str], numbers: Sequence[str]
    ) -> Iterator[tuple[Chunk, str]]:
        """Each chunk, with the lines that it came from."""
        marks = {name: self.decimal(name) or "." for name in numbers}
        parsed = {name: mark for name, mark in marks.items() if mark != cells.DOUBTFUL}
        decimals = {self._fields[name]: parsed.get(name) for name in names}
        for start, block in self._scan(decimals):
            if block.rows:
                columns = {name: block.fields[self._fields[name]] for name in names}
                yield Chunk(start, block.rows, columns), block.text
        self.check_unchanged()

    def place(self, row: int) -> str:
        """Split only the block that holds the row; a pass has usually marked where that is."""
        if not self._marks or self._marks[-1].row <= row:
            for start, block in self._scan({}, self._marks[-1:]):
                if start + block.rows > row:
                    break
        mark = self._marks[bisect_right(self._marks, row, key=lambda mark: mark.row) - 1]
        with records.opened(self.file, self.options.encoding) as stream:
            stream.seek(mark.offset)
            text = records.read_block(stream, self._block_size)
        in_block = records.split_records(text, self.delimiter, mark.line)
        return f"line {next(islice(in_block, row - mark.row, None)).line} of {self.source}"

    def complaint(self, row: int, name: str, bad: cells.BadCell) -> str:
        hint = f" If this line is the header or lies above it, give {flag('skip')}."
        could_be_title = row < _MOST_TITLES and not spelling.is_quantity(bad.text)
        return super().complaint(row, name, bad) + (hint if could_be_title else "")

    def _text_below(self, skip: int) -> str:
        with records.opened(self.file, self.options.encoding) as stream:
            _skip_lines(stream, skip)
            text = records.read_block(stream, HEAD_SIZE)
        if "\0" in text:
            raise records.not_text(self.file, self.options.encoding)
        return text

    def _first_records(self, text: str, skip: int) -> list[Record]:
        return list(islice(records.split_records(text, self.delimiter, skip + 1), SAMPLE_ROWS))

    def _scan(
        self, decimals: Mapping[int, str | None], resume: Sequence[_Mark] = ()
    ) -> Iterator[tuple[int, _Parsed]]:
        """Each block with the position of its first row, remembering where the blocks begin."""
        if not self.names:
            return
        with records.opened(self.file, self.options.encoding) as stream:
            row, line = 0, self.layout.first_line
            if resume:
                row, line, offset = resume[0]
                stream.seek(offset)
            else:
                _skip_lines(stream, line - 1)
            for offset, result in self._read_ahead(stream, decimals):
                if not self._marks or line > self._marks[-1].line:
                    self._marks.append(_Mark(row, line, offset))
                try:
                    block = result.result()
                except _Misfit as misfit:
                    raise self._misfit_error(misfit.args[0], line) from None
                yield row, block
                row, line = row + block.rows, line + block.lines

    def _read_ahead(
        self, stream: TextIO, decimals: Mapping[int, str | None]
    ) -> Iterator[tuple[int, Future[_Parsed]]]:
        threads = min(thread_count(self._threads), _MOST_THREADS)
        pending: deque[tuple[int, Future[_Parsed]]] = deque()
        with ExitStack() as stack:
            connection = (
                stack.enter_context(engine.connect()) if self.file.size > SMALL_FILE else None
            )
            pool = stack.enter_context(ThreadPoolExecutor(threads))
            while True:
                offset, text = stream.tell(), records.read_block(stream, self._block_size)
                if not text:
                    break
                pending.append((offset, pool.submit(self._parse, connection, text, decimals)))
                if len(pending) > threads:
                    yield pending.popleft()
            yield from pending

    def _parse(self, connection: Any, text: str, decimals: Mapping[int, str | None]) -> _Parsed:
        if connection and (
            read := bulk.read_regular(connection, text, self.layout, self.delimiter, decimals)
        ):
            return _Parsed(read[0], read[0], read[1], text)
        positions = self.layout.positions
        is_dense = len(positions) == self.layout.width
        rows = []
        for record in records.split_records(text, self.delimiter, 0):
            if not (is_dense and len(record.cells) == len(positions)) and not self._fits(record):
                raise _Misfit(record)
            rows.append(record.cells)
        fields = {at: cells.labels_of([row[at] for row in rows]) for at in decimals}
        return _Parsed(len(rows), text.count("\n"), fields, text)

    def _fits(self, record: Record) -> bool:
        filled = {at for at, cell in enumerate(record.cells) if cell.strip()}
        return len(record.cells) > self.layout.positions[-1] and filled <= set(
            self.layout.positions
        )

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


def _skip_lines(stream: TextIO, count: int) -> None:
    # Iterating over the stream itself would switch its tell() off.
    deque(islice(iter(stream.readline, ""), min(count, 1 << 62)), maxlen=0)
