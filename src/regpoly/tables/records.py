"""Text as records of cells: for the head and tail of a file, and for lines that Arrow declines."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

FILLER = " \t\u00a0\x1a\ufeff"
"""A record with nothing but these in its cells is blank."""
_MOST_LINES_IN_CELL = 1_000


class Record(NamedTuple):
    line: int
    """Where the record begins, from 1."""
    cells: list[str]

    def next_line(self) -> int:
        return self.line + 1 + "".join(self.cells).count("\n")

    def is_apart_from(self, above: "Record") -> bool:
        return self.line > above.next_line()

    def gist(self) -> str:
        text = " ".join(" ".join(self.cells).split())
        return text if len(text) <= 40 else text[:37] + "..."


def split_records(text: str, delimiter: str, first_line: int = 1) -> Iterator[Record]:
    """The records that hold something. A space as delimiter stands for any run of blanks."""
    lines = text.split("\n")
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip(" ") for line in lines]
    index = 0
    while index < len(lines):
        line, taken = lines[index], 1
        cells = list(filter(None, line.split(" "))) if delimiter == " " else line.split(delimiter)
        if '"' in line:
            cells, taken = _quoted_cells(lines, index, delimiter)
        # A lone "" is how a table of one column spells a missing value.
        if "".join(cells).strip(FILLER) or line == '""':
            yield Record(first_line + index, cells)
        index += taken


def _quoted_cells(lines: list[str], index: int, delimiter: str) -> tuple[list[str], int]:
    """The cells of the record at `index`, and the number of lines that it takes up."""
    following = (lines[at] + "\n" for at in range(index, len(lines))[:_MOST_LINES_IN_CELL])
    reader = csv.reader(following, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        # A quote that is never properly closed must not swallow the rows below it. Quotes then
        # count only where they enclose a cell, spaces aside.
        mark = re.escape(delimiter)
        cell = rf' *+(?:"((?:[^"]|"")*+)" *?|([^{mark}]*)){mark}'
        found = re.findall(cell, lines[index] + delimiter)
        return [bare or quoted.replace('""', '"') for quoted, bare in found], 1
