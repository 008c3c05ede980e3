"""One sheet of a workbook, held in memory: the format allows only about a million rows."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from regpoly.support.errors import RegpolyError, listed
from regpoly.tables import cells, spelling
from regpoly.tables.file import File
from regpoly.tables.frames import FrameTable
from regpoly.tables.layout import Layout
from regpoly.tables.options import ReadOptions, flag
from regpoly.tables.records import Record
from regpoly.tables.stored import SAMPLE_ROWS

_Rows = dict[int, list[Any]]
"""The rows that hold something, by their number."""
_MARCH_1900 = datetime(1900, 3, 1)


class ExcelTable(FrameTable):
    def __init__(self, file: File, options: ReadOptions) -> None:
        sheet, sheets, rows = _read_sheet(file, options.sheet)
        rows = {number: row for number, row in rows.items() if number > (options.skip or 0)}
        layout = Layout(_records(rows, list(rows)[:SAMPLE_ROWS]), file.name, options)
        if layout.header_line and sheet.merged_cell_ranges:
            _fill_merged(sheet, {layout.header_line}, rows)
            layout = Layout(_records(rows, list(rows)[:SAMPLE_ROWS]), file.name, options)
        numbers = [number for number in rows if number >= layout.first_line]
        footer = layout.footer(_records(rows, numbers[-SAMPLE_ROWS:]))
        self._sheet, self._numbers = sheet.name, numbers[: len(numbers) - len(footer)]
        _fill_merged(sheet, set(self._numbers), rows)
        self._written = {
            name: _with_clocks([rows[number][at] for number in self._numbers])
            for name, at in layout.fields.items()
        }
        super().__init__({name: _typed(own) for name, own in self._written.items()}, file, options)
        self.name_columns(self.names, layout.unasked)
        for name, column in self._columns.items():
            # True numbers among text are spelled with its decimal mark.
            if column.dtype == object and self.style(name).decimal == ",":
                column[:] = [_text(c).replace(".", ",") if type(c) is float else c for c in column]
        note = f"Read the sheet {sheet.name!r} of {file.name}; {flag('sheet')} chooses among "
        is_chosen = options.sheet is None and len(sheets) > 1
        self.notes = (*layout.notes, *[f"{note}{listed(sheets)}."] * is_chosen)

    def head(self, name: str) -> Iterator[str]:
        """Only cells typed as text have a decimal mark, so true numbers lose their fractions."""
        return (_text(int(cell) if type(cell) is float else cell) for cell in self._written[name])

    @cached_property
    def decimal_elsewhere(self) -> str | None:
        return spelling.decimal_of(c.strip() for n in self.names for c in islice(self.head(n), 100))

    def place(self, row: int) -> str:
        return f"row {self._numbers[row]} of sheet {self._sheet!r} in {self.source}"


def _typed(column: list[Any]) -> np.ndarray:
    types = {type(cell) for cell in column if cell != ""}
    dtype = float if types <= {float, int} else "m8[us]" if types == {timedelta} else object
    return np.array([None if cell == "" else cell for cell in column], dtype)


def _text(cell: Any) -> str:
    return cells.spell_object(cell) or ""


def _records(rows: _Rows, numbers: Sequence[int]) -> list[Record]:
    return [Record(number, list(map(_text, rows[number]))) for number in numbers]


def _fill_merged(sheet: Any, numbers: set[int], rows: _Rows) -> None:
    """Give the cells of these rows the value of the range that they are merged into."""
    left = (sheet.start or (0, 0))[1]
    for (top, first), (bottom, last) in sheet.merged_cell_ranges or ():
        value = rows.get(top + 1, [])[first - left :][:1] if first >= left else []
        for number in numbers.intersection(range(top + 1, bottom + 2)) if value else ():
            row, span = rows[number], slice(first - left, last - left + 1)
            row[span] = value * len(row[span])


def _with_clocks(column: list[Any]) -> list[Any]:
    """A time of 24 hours or more comes as a date just after day 0; spell it as in "25:30:00"."""
    days = {
        at: datetime.fromisoformat(str(c)) for at, c in enumerate(column) if isinstance(c, date)
    }
    latest = max(days.values(), default=datetime.max)
    if latest < _MARCH_1900 or (latest.year < 1905 and time in map(type, column)):
        for at, moment in days.items():
            # Excel takes 1900 for a leap year, and some workbooks count from 1904.
            zero = datetime(1899, 12, 31 if moment < _MARCH_1900 else 30)
            elapsed = moment - (datetime(1904, 1, 1) if moment.year == 1904 else zero)
            column[at] = f"{24 * elapsed.days + moment.hour}{str(moment.time())[2:]}"
    return column


def _read_sheet(file: File, wanted: str | int | None) -> tuple[Any, list[str], _Rows]:
    """The chosen sheet, the names of all, and its rows."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with open(file.path, "rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            names = book.sheet_names
            if wanted is not None:
                sheet = book.get_sheet_by_name(_named_sheet(names, wanted, file.name))
                return sheet, names, _filled_rows(sheet)
            shown = [
                sheet.name
                for sheet in book.sheets_metadata
                if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            ]
            sheet, rows = _first_table(book, shown or names)
            return sheet, names, rows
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


def _first_table(book: Any, names: list[str]) -> tuple[Any, _Rows]:
    """The first sheet with several rows of numbers, which a cover sheet does not have."""
    passed = []
    for sheet in map(book.get_sheet_by_name, names):
        rows = _filled_rows(sheet)
        texts = (map(_text, row) for row in islice(rows.values(), SAMPLE_ROWS))
        if sum(any(map(spelling.is_number, row)) for row in texts) > 2:
            return sheet, rows
        passed.append((sheet, rows))
    return max(passed, key=lambda found: bool(found[1]))


def _filled_rows(sheet: Any) -> _Rows:
    numbered = enumerate(sheet.to_python(), (sheet.start or (0, 0))[0] + 1)
    return {n: row for n, row in numbered if any(not isinstance(c, str) or c.strip() for c in row)}
