"""One sheet of a workbook, held in memory: the format allows only about a million rows."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from regpoly.support.errors import RegpolyError, listed
from regpoly.tables import cells, spelling
from regpoly.tables.file import File
from regpoly.tables.layout import find_layout
from regpoly.tables.options import ReadOptions, flag
from regpoly.tables.records import Record
from regpoly.tables.stored import CHUNK_ROWS, SAMPLE_ROWS, StoredTable
from regpoly.tables.table import NUMBER, Chunk, Kind, Values

_Rows = list[tuple[int, list[Any]]]


class ExcelTable(StoredTable):
    def __init__(self, file: File, options: ReadOptions) -> None:
        super().__init__(file, options)
        self._sheet, sheets, rows = _read_sheet(file, options.sheet)
        rows = [(number, row) for number, row in rows if number > (options.skip or 0)]
        first = [Record(number, list(map(_text, row))) for number, row in rows[:SAMPLE_ROWS]]
        layout = find_layout(first, file.name, told_start=options.skip is not None, noun="row")
        self.names, self.notes = layout.names, layout.notes
        if options.sheet is None and len(sheets) > 1:
            self.notes += (
                f"Read the sheet {self._sheet!r} of {file.name}; "
                f"{flag('sheet')} chooses among {listed(sheets)}.",
            )
        rows = [(number, row) for number, row in rows if number >= layout.first_line]
        self._row_numbers = [number for number, _ in rows]
        self._columns = {
            name: [row[at] for _, row in rows]
            for name, at in zip(self.names, layout.positions, strict=True)
        }
        self.expected_rows = len(rows)
        typed = (cell for _, row in rows[:100] for cell in row if isinstance(cell, str))
        self._decimal_shown = spelling.decimal_of(map(str.strip, typed))

    def declared(self, name: str) -> Kind | None:
        return NUMBER if _are_numbers(self._columns[name]) else None

    def spelled_sample(self, name: str) -> list[str]:
        """Only cells typed as text have a decimal mark; true numbers are spelled to match."""
        texts = (cell.strip() for cell in self._columns[name] if isinstance(cell, str))
        return list(islice(filter(None, texts), SAMPLE_ROWS))

    def decimal_elsewhere(self) -> str | None:
        return self._decimal_shown

    def stored(self, names: Sequence[str], numbers: Sequence[str] = ()) -> Iterator[Chunk]:
        for start in range(0, len(self._row_numbers), CHUNK_ROWS):
            stop = min(start + CHUNK_ROWS, len(self._row_numbers))
            yield Chunk(
                start, stop - start, {name: self._cells(name, start, stop) for name in names}
            )
        self.check_unchanged()

    def place(self, row: int) -> str:
        return f"row {self._row_numbers[row]} of sheet {self._sheet!r} in {self.source}"

    def _cells(self, name: str, start: int, stop: int) -> Values:
        column = self._columns[name][start:stop]
        if _are_numbers(column):
            return np.array([np.nan if cell == "" else cell for cell in column], np.float64)
        mark = "," if self.decimal(name) == "," else "."
        return cells.labels_of(
            [_text(c).replace(".", mark) if isinstance(c, float) else _text(c) for c in column]
        )


def _text(cell: Any) -> str:
    return cells.spell_object(cell) or ""


def _are_numbers(column: Sequence[Any]) -> bool:
    return all(type(cell) in (float, int) or cell == "" for cell in column)


def _read_sheet(file: File, wanted: str | int | None) -> tuple[str, list[str], _Rows]:
    """The chosen sheet's name, all the names, and its rows that hold something, numbered."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with open(file.path, "rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            names = book.sheet_names
            if wanted is not None:
                name = _named_sheet(names, wanted, file.name)
                return name, names, _filled_rows(book, name)
            shown = [
                sheet.name
                for sheet in book.sheets_metadata
                if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            ]
            name, rows = _first_table(book, shown or names)
            return name, names, rows
    except (CalamineError, OSError) as error:
        raise RegpolyError(
            f"cannot read {file.name} as a workbook: {error}. "
            "Save it again as .xlsx or CSV, without a password."
        ) from error


def _named_sheet(names: list[str], wanted: str | int, source: str) -> str:
    if isinstance(wanted, str):
        for name in sorted(names, key=lambda name: name != wanted):
            if name.strip().casefold() == wanted.strip().casefold():
                return name
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise RegpolyError(
        f"{source} has no sheet {wanted!r}. Give {flag('sheet')} one of {listed(names, 30)}, "
        "or its number from 1."
    )


def _first_table(book: Any, names: list[str]) -> tuple[str, _Rows]:
    """The first sheet with several rows of numbers, which a cover sheet does not have."""
    for name in names:
        rows = _filled_rows(book, name)
        texts = (map(_text, row) for _, row in rows[:SAMPLE_ROWS])
        if sum(any(map(spelling.is_number, row)) for row in texts) > 2:
            return name, rows
    sheets = ((name, _filled_rows(book, name)) for name in names)
    return next((sheet for sheet in sheets if sheet[1]), ("", []))


def _filled_rows(book: Any, name: str) -> _Rows:
    sheet = book.get_sheet_by_name(name)
    numbered = enumerate(sheet.to_python(), (sheet.start or (0, 0))[0] + 1)
    return [
        (n, row) for n, row in numbered if any(not isinstance(c, str) or c.strip() for c in row)
    ]
