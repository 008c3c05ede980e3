"""Text as blocks of whole lines, and blocks as records of cells."""

import codecs
import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, TextIO

from regpoly.support.errors import RegpolyError
from regpoly.tables.file import File
from regpoly.tables.options import flag

LONGEST_LINE = 1 << 24
_MOST_LINES_IN_CELL = 1_000


class Record(NamedTuple):
    line: int
    """Where the record begins, from 1."""
    cells: list[str]


@contextmanager
def opened(file: File, encoding: str) -> Iterator[TextIO]:
    """The file's text, with every kind of line end as a line feed."""
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    file.check_unchanged()
    try:
        with open(file.path, encoding=codec) as stream:
            yield stream
    except UnicodeError as error:
        raise not_text(file, encoding) from error
    except OSError as error:
        raise RegpolyError(
            f"cannot read {file.name}: {error.strerror}. Check the file and its permissions."
        ) from error
    except RegpolyError:
        file.check_unchanged()  # A half-written line is the symptom; this names the cause.
        raise


def not_text(file: File, encoding: str) -> RegpolyError:
    return RegpolyError(
        f"{file.name} is not {encoding} text. If it is text, name its encoding with "
        f"{flag('encoding')}, such as cp1252, latin-1, gbk or utf-16."
    )


def read_block(stream: TextIO, size: int) -> str:
    """About `size` characters, ending at a line end outside quotes; empty at the end."""
    parts = [stream.read(size), stream.readline(LONGEST_LINE)]
    if len(parts[1]) == LONGEST_LINE:
        raise RegpolyError(
            f"a line is longer than {LONGEST_LINE:,} characters. Give a table with one row a line."
        )
    quotes = sum(part.count('"') for part in parts if '"' in part)
    while quotes % 2 and parts[-1] and len(parts) < _MOST_LINES_IN_CELL:
        parts.append(stream.readline(LONGEST_LINE))
        quotes += parts[-1].count('"')
    if any(parts) and not (parts[-1] or parts[-2]).endswith("\n"):
        parts.append("\n")
    return "".join(parts)


def split_records(text: str, delimiter: str, first_line: int = 1) -> Iterator[Record]:
    """The records that hold something. A space as delimiter stands for any run of blanks."""
    lines = text.split("\n")
    index = 0
    while index < len(lines):
        line, taken = lines[index], 1
        if '"' in line:
            cells, taken = _quoted_cells(lines, index, delimiter)
        else:
            cells = _bare_cells(line, delimiter)
        # A lone "" is how a table of one column spells a missing value.
        if "".join(cells).strip(" \t\u00a0\x1a\ufeff") or line == '""':
            yield Record(first_line + index, cells)
        index += taken


def _bare_cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return list(filter(None, line.replace("\t", " ").split(" ")))
    return line.split(delimiter)


def _quoted_cells(lines: list[str], index: int, delimiter: str) -> tuple[list[str], int]:
    """The cells of the record at `index`, and the number of lines that it takes up."""
    following = range(index, min(index + _MOST_LINES_IN_CELL, len(lines)))
    source = (_trimmed(lines[at], delimiter) + "\n" for at in following)
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        # A quote that is never properly closed must not swallow the rows below it.
        return _loosely_quoted_cells(_trimmed(lines[index], delimiter), delimiter), 1


def _trimmed(line: str, delimiter: str) -> str:
    return line.replace("\t", " ").strip(" ") if delimiter == " " else line


def _loosely_quoted_cells(line: str, delimiter: str) -> list[str]:
    """One line in which quotes count only where they enclose a cell, spaces aside."""
    mark = re.escape(delimiter)
    cell = rf' *+(?:"((?:[^"]|"")*+)" *?|([^{mark}]*)){mark}'
    return [
        bare or quoted.replace('""', '"') for quoted, bare in re.findall(cell, line + delimiter)
    ]
