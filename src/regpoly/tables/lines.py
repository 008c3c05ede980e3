"""A table's own rows as lines of clean CSV, beside the columns that a model needs from them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from regpoly.tables import cells, engine, records, spelling
from regpoly.tables.parquet import ParquetTable
from regpoly.tables.stored import StoredTable
from regpoly.tables.table import TEXT, Chunk, Labels, Values
from regpoly.tables.text import TextTable

# A spreadsheet runs a cell that starts like this, unless it is a number or a bare dash.
_FORMULA = r"\s*[-+=@]"
_HARMLESS = r" *(?:[-+](?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|-inf|-+) *"
_FORMULA_IN_BLOCK = re.compile(
    r"[-+=@](?<![^\s,].)(?!(?<=[-+])\d++\.?\d*+(?:[eE][-+]?\d+)?[,\n])", re.ASCII
)
_NEEDS_QUOTES = r'[,"\r\n]'
_IS_FORMULA, _IS_HARMLESS, _IS_AWKWARD = map(re.compile, (_FORMULA, _HARMLESS, _NEEDS_QUOTES))


def csv_cell(text: str, defuse: bool = True) -> str:
    if defuse and _IS_FORMULA.match(text) and not _IS_HARMLESS.fullmatch(text):
        text = text if spelling.is_number(text) else "'" + text
    return '"' + text.replace('"', '""') + '"' if _IS_AWKWARD.search(text) else text


@dataclass(frozen=True)
class Lines:
    """The columns `shown` of one file or frame. `defuse` keeps text from becoming formulas."""

    table: StoredTable
    shown: Sequence[str]
    defuse: bool

    def beside(
        self, names: Sequence[str], numbers: Sequence[str]
    ) -> Iterator[tuple[Chunk, list[str]]]:
        """Each chunk of the stored columns `names`, with a line for each of its rows."""
        table = self.table
        if isinstance(table, ParquetTable):
            line = "concat(" + ", ',', ".join(self._sql(table, name) for name in self.shown) + ")"
            for chunk, (lines,) in table.stored_with(names, [line]):
                yield chunk, lines.tolist()
        elif isinstance(table, TextTable):
            for chunk, text in table.stored_with_text(names, numbers):
                yield chunk, self._verbatim(table, text, chunk.rows) or self._resplit(table, text)
        else:
            for chunk in table.stored(table.names):
                yield chunk, self._joined([chunk.columns[name] for name in self.shown])

    def _verbatim(self, table: TextTable, text: str, rows: int) -> list[str] | None:
        """The block's own lines, where they need no more than another separator."""
        separator, width = table.delimiter, len(self.shown)
        if tuple(self.shown) != table.names or table.layout.width != width or separator == " ":
            return None
        if '"' in text or text.count("\n") != rows or text.count(separator) != rows * (width - 1):
            return None
        marks = {table.decimal(name) if table.holds_numbers(name) else "." for name in self.shown}
        if "," in marks and "." in text:
            return None
        if separator != ",":
            if "," in text and marks != {","}:
                return None
            text = text.replace(",", ".").replace(separator, ",")
        if self.defuse and _FORMULA_IN_BLOCK.search(text):
            return None
        return text.split("\n")[:-1]

    def _resplit(self, table: TextTable, text: str) -> list[str]:
        rows = [record.cells for record in records.split_records(text, table.delimiter)]
        fields = [table.layout.positions[table.names.index(name)] for name in self.shown]
        return self._joined([cells.labels_of([row[at] for row in rows]) for at in fields])

    def _joined(self, columns: Sequence[Values]) -> list[str]:
        spelled = map(self._spelled, self.shown, columns)
        return list(map(",".join, zip(*spelled, strict=True)))

    def _spelled(self, name: str, stored: Values) -> list[str]:
        labels = cells.as_labels(stored)
        levels = list(labels.levels)
        if isinstance(stored, Labels):
            if self.table.holds_numbers(name) and (mark := self.table.decimal(name)) != ".":
                levels = [_with_point(cell, mark) for cell in levels]
            joined = ",".join(levels) + "\n"
            is_bare = joined.count(",") < len(levels) and not re.search('["\r\n]', joined[:-1])
            if not is_bare or _FORMULA_IN_BLOCK.search(joined):
                levels = [csv_cell(cell, self.defuse) for cell in levels]
        return np.array([*levels, ""], object)[labels.codes].tolist()

    def _sql(self, table: ParquetTable, name: str) -> str:
        text = table.text_sql(name)
        if table.declared(name) not in (None, TEXT):
            return text
        if self.defuse:
            text = (
                f"CASE WHEN regexp_matches({text}, {engine.literal('^' + _FORMULA)}) "
                f"AND NOT regexp_full_match({text}, {engine.literal(_HARMLESS)}) "
                f"THEN '''' || {text} ELSE {text} END"
            )
        return (
            f"CASE WHEN regexp_matches({text}, {engine.literal(_NEEDS_QUOTES)}) "
            f"""THEN '"' || replace({text}, '"', '""') || '"' ELSE {text} END"""
        )


def _with_point(cell: str, decimal: str | None) -> str:
    if "," not in cell and "." not in cell:
        return cell
    return cells.plain_number(cell.strip(), decimal) or cell
