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
from regpoly.tables.layout import Layout, find_footer, find_layout, footer_notes
from regpoly.tables.options import ReadOptions, flag
from regpoly.tables.records import Record
from regpoly.tables.stored import CHUNK_ROWS, SAMPLE_ROWS, Batch, StoredTable
from regpoly.tables.table import DURATION, NUMBER, Kind, Values

_Rows = dict[int, list[Any]]
"""The rows that hold something, by their number."""
_MARCH_1900 = datetime(1900, 3, 1)


class ExcelTable(StoredTable):
    def __init__(self, file: File, options: ReadOptions) -> None:
        super().__init__(file, options)
        sheet, sheets, rows = _read_sheet(file, options.sheet)
        rows = {number: row for number, row in rows.items() if number > (options.skip or 0)}
        layout = self._layout(rows)
        if layout.header_line and sheet.merged_cell_ranges:
            _fill_merged(sheet, {layout.header_line}, rows)
            layout = self._layout(rows)
        numbers = [number for number in rows if number >= layout.first_line]
        footer = find_footer(_records(rows, numbers[-SAMPLE_ROWS:]), layout.shape)
        self._sheet, self._row_numbers = sheet.name, numbers[: len(numbers) - len(footer)]
        _fill_merged(sheet, set(self._row_numbers), rows)
        self.name_columns(list(layout.fields), layout.unasked)
        self.notes = layout.notes + footer_notes(footer, file.name, "row")
        if options.sheet is None and len(sheets) > 1:
            self.notes += (
                f"Read the sheet {self._sheet!r} of {file.name}; "
                f"{flag('sheet')} chooses among {listed(sheets)}.",
            )
        self._columns = {
            name: _with_clocks([rows[number][at] for number in self._row_numbers])
            for name, at in layout.fields.items()
        }
        self.expected_rows = len(self._row_numbers)

    def declared(self, name: str) -> Kind | None:
        types = {type(cell) for cell in self._columns[name] if cell != ""}
        return NUMBER if types <= {float, int} else DURATION if types == {timedelta} else None

    def head(self, name: str) -> Iterator[str]:
        return map(_text, self._columns[name])

    def sample(self, name: str) -> list[str]:
        return super().sample(name) if name in self.keys else self.filled(self.head(name))

    def spelled_sample(self, name: str) -> list[str]:
        """Only cells typed as text have a decimal mark; true numbers are spelled to match."""
        texts = (cell.strip() for cell in self._columns[name] if isinstance(cell, str))
        return list(islice(filter(None, texts), SAMPLE_ROWS))

    @cached_property
    def decimal_elsewhere(self) -> str | None:
        first = (cell for column in self._columns.values() for cell in column[:100])
        return spelling.decimal_of(cell.strip() for cell in first if isinstance(cell, str))

    def batches(self, names: Sequence[str], numbers: Sequence[str]) -> Iterator[Batch]:
        for start in range(0, len(self._row_numbers), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            yield len(self._row_numbers[rows]), {name: self._cells(name, rows) for name in names}

    def place(self, row: int) -> str:
        return f"row {self._row_numbers[row]} of sheet {self._sheet!r} in {self.source}"

    def _layout(self, rows: _Rows) -> Layout:
        return find_layout(_records(rows, list(rows)[:SAMPLE_ROWS]), self.source, self.options)

    def _cells(self, name: str, rows: slice) -> Values:
        column = self._columns[name][rows]
        if all(type(cell) in (float, int) or cell == "" for cell in column):
            return np.array([np.nan if cell == "" else cell for cell in column], np.float64)
        mark = "," if self.style(name).decimal == "," else "."
        return cells.labels_of(
            [_text(c).replace(".", mark) if isinstance(c, float) else _text(c) for c in column]
        )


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
