"""A block of text as columns: by Arrow where its lines are regular, and else record by record.

Arrow alone will not do: it takes no runs of blanks or uneven rows, lets a stray quote swallow the
rows below it, and cannot say on which line a row stands.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from regpoly.support.errors import RegpolyError, counted
from regpoly.tables import arrow, cells
from regpoly.tables.file import File, with_line_feeds
from regpoly.tables.layout import Layout
from regpoly.tables.records import FILLER, Record, split_records
from regpoly.tables.spelling import is_number

_LINE_FEED, _SPACE = 10, 32


class Block(NamedTuple):
    """Whole records, and where they lie in their file."""

    text: bytes
    offset: int
    line: int
    next_line: int


@dataclass(frozen=True)
class Parser:
    file: File
    layout: Layout
    decimals: Mapping[int, str | None]
    """The fields to read. Those with a decimal mark may come as numbers, and the rest as text."""
    met: dict[str, str]

    def parse(self, block: Block) -> tuple[int, dict[int, Any]]:
        """The number of rows, and the fields."""
        if regular := self._regular(block.text):
            # Numbers are tried first, since reading text and casting it takes 1.7 times as long.
            for decimals in (self.decimals, {}):
                with suppress(pa.ArrowInvalid):
                    table = self._read(regular, decimals)
                    if not self._is_clean(table, regular):
                        break
                    absent = pa.nulls(len(table), pa.string())
                    read = dict(zip(map(int, table.column_names), table.columns, strict=True))
                    return len(table), {at: read.get(at, absent) for at in self.decimals}
        named = set(self.layout.fields.values())
        records = split_records(self.file.decoded(block.text), self.file.delimiter, block.line)
        filled = [record for record in records if record.cells != [""] or self.layout.width == 1]
        rows = [self._fitted(record, named) for record in self.layout.rows(filled, self.met)]
        return len(rows), {at: cells.labels_of([row[at] for row in rows]) for at in self.decimals}

    def _fitted(self, record: Record, named: set[int]) -> list[str]:
        found, last = len(record.cells), next(reversed(self.layout.fields.values()))
        if found == len(named) == last + 1:
            return record.cells
        has_stray = any(cell.strip() and at not in named for at, cell in enumerate(record.cells))
        if has_stray or found < min(last + 1, self.layout.width):
            self.file.check_unchanged()
            fault = f"has {counted(found, 'field')}, where the table has {self.layout.width:,}"
            if found == self.layout.width:
                fault = "has a value in a column without a name"
            shown = self.file.delimiter.join(record.cells)
            raise RegpolyError(
                f"{self.file.place(record.line)} {fault}: "
                f"{shown[:60] + '...' * (len(shown) > 60)!r}. Correct or remove the line."
            )
        return record.cells + [""] * (last + 1 - found)

    def _regular(self, block: bytes) -> bytes | None:
        """The block as Arrow can take it, if Arrow is sure to split it as `split_records` does."""
        has_quotes, is_aligned = b'"' in block, self.file.delimiter == " "
        if has_quotes or is_aligned:
            block = with_line_feeds(block) + b"\n"
        is_altered = is_aligned and block != (block := _squeezed(block))
        if (is_altered and has_quotes) or not self.file.delimiter.isascii():
            return None
        mark = _escaped(self.file.delimiter)
        space = "" if is_aligned else " *"
        cell = rf'(?:"(?:[^"]|"")*"|{space}(?:[^" \n{mark}][^\n{mark}]*)?)'
        return block if not has_quotes or _matches(block, rf"^(?:{cell}[{mark}\n])*$") else None

    def _read(self, block: bytes, decimals: Mapping[int, str | None]) -> Any:
        fields = range(self.layout.width)
        mark = next((decimal for decimal in decimals.values() if decimal in (".", ",")), ".")
        numbers = {mark: pa.float64(), cells.DOUBTFUL: pa.int64()}  # Whole numbers leave no doubt.
        wanted = {*self.decimals, *(set(fields) - set(self.layout.fields.values()))}
        types = {
            str(at): numbers.get(decimals.get(at) or "", pa.string())
            for at in [at for at in fields if at in wanted] or [0]
        }
        return csv.read_csv(
            pa.py_buffer(block),
            csv.ReadOptions(
                column_names=list(map(str, fields)), use_threads=False, block_size=len(block) + 16
            ),
            csv.ParseOptions(delimiter=self.file.delimiter, newlines_in_values=b'"' in block),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                decimal_point=mark,
                null_values=list(self.layout.shape.markers.texts),
            ),
        )

    def _is_clean(self, table: Any, block: bytes) -> bool:
        """Whether Arrow has met no unnamed value, and taken no blank record or header for a row."""
        unnamed = set(table.column_names) - set(map(str, self.layout.fields.values()))
        if any("".join(cells.as_labels(table[name]).levels).strip() for name in unnamed):
            return False
        heading = self.layout.heading
        has_numbers = any(
            column.type != pa.string() and not column.null_count for column in table.columns
        )
        if has_numbers and not any(map(is_number, heading)):
            return True
        filler = _escaped(f'{FILLER}"{self.file.delimiter}')
        name = _escaped(next(filter(None, heading), "\0"))
        blank, repeat = rf"[{filler}]+(?:[\r\n]|$)", rf"[{filler}]*{name}(?:[{filler}\r\n]|$)"
        return not _matches(block, rf"(?:^|[\r\n])(?:{blank}|{repeat})")


def _escaped(text: str) -> str:
    return "".join(f"\\x{byte:02x}" for byte in text.encode())


def _matches(block: bytes, pattern: str) -> bool:
    """Arrow's patterns are many times quicker than Python's, and leave other threads to run."""
    import pyarrow.compute as pc

    return pc.match_substring_regex(arrow.from_bytes([block]), pattern)[0].as_py()


def _squeezed(block: bytes) -> bytes:
    """Aligned columns with one space between them and none at either end of a line."""
    octets = np.frombuffer(block, np.uint8)
    blank = (octets == _SPACE) | (octets == ord("\t"))
    after_gap = np.append(True, (blank | (octets == _LINE_FEED))[:-1])
    kept = np.where(blank, np.uint8(_SPACE), octets)[~(blank & after_gap)]
    return kept[~((kept == _SPACE) & np.append(kept[1:] == _LINE_FEED, True))].tobytes()
