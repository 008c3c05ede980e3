"""A workbook's sheet, written out as text in memory and read as any other text is."""

import csv
import io
import re
import warnings
import zipfile
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import Any

from regpoly.support.errors import RegpolyError, listed
from regpoly.tables import cells, spelling
from regpoly.tables.file import File
from regpoly.tables.options import ReadOptions, flag
from regpoly.tables.stored import SAMPLE_ROWS
from regpoly.tables.table import DURATION, NUMBER, Kind, Values
from regpoly.tables.text import TextTable

_MARCH_1900 = datetime(1900, 3, 1)


class SheetTable(TextTable):
    def __init__(self, file: File, book: Any, name: str, options: ReadOptions) -> None:
        sheet, merged = _with_merged_cells(book, name)
        rows = sheet.to_python(skip_empty_area=False)
        self._percentages = _amend(rows, file, sheet.name)
        for (top, first), (bottom, last) in merged:
            for row in rows[top : bottom + 1]:
                row[first : last + 1] = rows[top][first : first + 1] * len(row[first : last + 1])
        columns = [_with_clocks(list(column)) for column in zip(*rows, strict=True)]
        self._durations = {
            at for at, column in enumerate(columns) if timedelta in map(type, column)
        }
        # Only cells typed as text have a decimal mark. True numbers are spelled with theirs.
        typed = [cell.strip() for row in rows[:SAMPLE_ROWS] for cell in row if type(cell) is str]
        mark = options.decimal or spelling.decimal_of(typed)
        text = io.StringIO()
        spelled = ([_text(cell, mark or ".") for cell in row] for row in zip(*columns, strict=True))
        csv.writer(text, delimiter="\t").writerows(row if any(row) else () for row in spelled)
        super().__init__(file.sheet(sheet.name, text.getvalue()), replace(options, delimiter="\t"))
        self.decimal_elsewhere = mark

    def _inferred_kind(self, name: str) -> Kind:
        kind = super()._inferred_kind(name)
        return DURATION if kind == NUMBER and self.fields.get(name) in self._durations else kind

    def _convert(self, name: str, stored: Any, kind: Kind, first_row: int) -> Values:
        """A cell shown as 5% is 5, as in text; but a model fitted on bare numbers gets its 0.05."""
        values: Any = super()._convert(name, stored, kind, first_row)
        is_shown = self.fields.get(name) in self._percentages and self.style(name).unit == "%"
        return values / 100 if is_shown and kind.unit == "" else values


def _with_merged_cells(book: Any, name: str) -> tuple[Any, list[Any]]:
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    return sheet, sheet.merged_cell_ranges


def open_sheet(file: File, options: ReadOptions) -> SheetTable:
    """The first with most of the names over several rows of numbers, which a cover sheet lacks."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    tried, visible = [], (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    try:
        with open(file.path, "rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            names = book.sheet_names
            shown = [s.name for s in book.sheets_metadata if (s.typ, s.visible) == visible]
            for name in _named(names, options.sheet, file.name) or shown or names:
                table = SheetTable(file, book, name, options)
                held, has_values, *_ = table.layout.score
                is_table = has_values and (table.expected_rows or 0) > 2
                tried.append(((held * has_values, is_table, held, bool(table.names)), name, table))
                if is_table and held == len(options.names):
                    break
    except (CalamineError, OSError) as error:
        raise RegpolyError(
            f"cannot read {file.name} as a workbook: {error}. "
            "Save it again as .xlsx or CSV, without a password."
        ) from error
    _, name, table = max(tried, key=lambda found: found[0])
    if options.sheet is None and len(names) > 1:
        note = f"Read the sheet {name!r} of {file.name}; {flag('sheet')} chooses among "
        table.notes += (f"{note}{listed(names)}.",)
    return table


def _named(names: list[str], wanted: str | int | None, source: str) -> list[str]:
    if wanted is None:
        return []
    for name in sorted(names, key=lambda name: name != wanted) if isinstance(wanted, str) else ():
        if name.strip().casefold() == str(wanted).strip().casefold():
            return [name]
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return [names[int(wanted) - 1]]
    raise RegpolyError(
        f"{source} has no sheet {wanted!r}. Give {flag('sheet')} one of {listed(names, 30)}, "
        "or its number from 1."
    )


def _amend(rows: list[list[Any]], file: File, name: str) -> set[int]:
    """Put in what Calamine hides, and say which fields hold percentages.

    openpyxl shows formats, errors and negative times, but is slow: it stops early if it meets none.
    """
    from openpyxl import load_workbook

    percentages, stream = set[int](), io.BytesIO(file.path.read_bytes())
    signs = rb't="e"|<v>-' if any(time in map(type, row) for row in rows) else rb't="e"'
    with suppress(Exception), warnings.catch_warnings(action="ignore"):  # It knows only .xlsx.
        archive, book = zipfile.ZipFile(stream), load_workbook(stream, True, data_only=True)
        is_telling = any(re.search(signs, archive.read(part)) for part in archive.namelist())
        book[name].reset_dimensions()
        for number, (row, seen) in enumerate(zip(rows, book[name].iter_rows(), strict=False)):
            if number > SAMPLE_ROWS and not (is_telling or percentages):
                break
            is_blank = all(cell == "" for cell in row)
            for at, cell in enumerate(seen):
                shown, value = re.sub(r'"[^"]*"|\\.', "", cell.number_format or ""), cell.value
                if cell.data_type == "e" and is_blank:  # Nothing but errors is still a row.
                    row[at] = "nan"
                elif "%" in shown and type(value) in (int, float):
                    row[at] = (100 * value, "%")
                    percentages.add(at)
                elif type(value) is datetime and value < book.epoch and "y" not in shown.lower():
                    row[at] = "-" + _clock(book.epoch - value)
    return percentages


def _with_clocks(column: list[Any]) -> list[Any]:
    """A time of 24 hours or more comes as a date just after day 0; spell it as in "25:30:00"."""
    days = {n: datetime.fromisoformat(str(c)) for n, c in enumerate(column) if isinstance(c, date)}
    end = datetime(1905, 1, 1) if days and time in map(type, column) else _MARCH_1900
    early = {at: moment for at, moment in days.items() if moment < end}
    for at, moment in early.items() if 2 * len(early) >= len(days) else ():
        # Excel takes 1900 for a leap year, and some workbooks count from 1904.
        zero = datetime(1899, 12, 31 if moment < _MARCH_1900 else 30)
        column[at] = _clock(moment - (datetime(1904, 1, 1) if moment.year == 1904 else zero))
    return column


def _clock(elapsed: timedelta) -> str:
    return f"{elapsed // timedelta(hours=1)}{str((datetime.min + elapsed).time())[2:]}"


def _text(cell: Any, mark: str) -> str:
    """On one line, so that lines are numbered as the rows are."""
    if isinstance(cell, str):
        return " ".join(cell.splitlines())
    text = "{:.15g}{}".format(*cell) if isinstance(cell, tuple) else cells.spell_object(cell) or ""
    return text if isinstance(cell, date | time) else text.replace(".", mark)
