"""Where the table lies in a file or a sheet: its names, its fields, and which records are rows."""

from collections.abc import Sequence
from itertools import pairwise

from regpoly.support.errors import counted, listed
from regpoly.support.names import unique_names
from regpoly.tables.file import File
from regpoly.tables.footer import other_table, table_end
from regpoly.tables.header import Search, is_series
from regpoly.tables.options import ReadOptions, flag
from regpoly.tables.records import FILLER, Record, split_records
from regpoly.tables.shape import ROWS_JUDGED, VALUE, WORD, Row, is_units, sort_of

_ROWS_SCORED = 50


class Layout:
    """From the first lines of a file, the first of which has the number `line`."""

    def __init__(
        self, lines: Sequence[str], line: int, delimiter: str, file: File, options: ReadOptions
    ) -> None:
        records = list(split_records("\n".join(lines), delimiter, line))
        search = Search(records, dict(enumerate(lines, line)), delimiter, options)
        at, self._names, self.shape, fits = search.header()
        self._file, self.width = file, self.shape.width or len(self._names)
        start = at + 1 + self._first_row(records[at + 1 :], among_titles=at < 0)
        top, rows = start if at < 0 else at, records[start:]
        self._top = records[top] if records[top:] else Record(1, [""])
        self.heading = _bare(self._top) if at >= 0 else []
        """The header's cells, by which a repeat of it is known."""
        self.first_line = rows[0].line if rows else records[-1].next_line() if records else 1
        wanted = _wanted_names(self._names, rows[: other_table(rows, self.shape)], self.width)
        self.fields = dict(zip(unique_names(list(wanted.values())), wanted, strict=True))
        """The field that holds each named column. Every other field must be blank."""
        folded = {name.casefold(): field for name, field in reversed(self.fields.items())}
        self._reach = max([-1, *(folded.get(n, -1) for n in options.names if options.has_target)])
        titles = (Row(record, self.shape) for record in records[:top][:ROWS_JUDGED])
        self._titles = {row.label for row in titles if row.start not in self.shape.used} - {""}

        plain = [row for r in rows[:_ROWS_SCORED] if (row := Row(r, self.shape)).is_plain]
        digits = sum(c.isdigit() for row in plain for f in self.shape.valued for c in row.cells[f])
        held = options.held_by(self._names) * fits
        is_named = fits and (at == 0 or (at > 0 and bool(plain))) and not options.counts_columns
        size = len(plain) if is_named else digits
        self.score = (held, bool(plain), is_named, is_named and self.width > 1, size)
        """How well the records make a table, for choosing among separators and among sheets."""
        self.fault = (not fits) * (
            f"{file.place(self._top.line)} has {counted(len(self._names), 'name')}, but the rows "
            f"below have {counted(self.width, 'field')}. Give each field one name, and put quotes "
            "round a name or a number that holds the separator. If it is no header, give "
            f"{flag('skip')} {self.first_line - 1} to read the rows without names."
        )

        self.notes: list[str] = []
        self._note_skipped(records[:top], "above the table")
        self._note_skipped(records[top + 1 : start], "as units or comments")
        if at < 0:
            names = listed(self.fields, 4)
            self.notes.append(f"{file.name} has no header, so its columns are called {names}.")
        elif Row(self._top, self.shape).is_plain:
            self.notes.append(f"The numbers in {file.place(self._top.line)} are taken for names.")
        if again := [name for name, field in self.fields.items() if name != wanted[field]]:
            self.notes.append(f"{file.name} repeats names; the repeats are called {listed(again)}.")

    def why_unasked(self, field: int) -> str:
        """Why a column is no input, if it is none."""
        if field >= self.width:
            return "most rows end before it"
        if not self._names or any(self._names[field : field + 1]):
            return ""
        if field == min(self.fields.values()) and len(self.fields) > 2:
            return "a first column without a name is taken for an index"
        is_remark = field in self.shape.texts and not any(self._names[field:])
        return "words after the last name are taken for remarks" * is_remark

    def hint(self, name: str) -> str:
        """What the layout may have to do with a column that the table lacks."""
        if self.heading and name.rstrip("0123456789") == "column":
            return f" To read the rows without names, give {flag('skip')} {self.first_line - 1}."
        corner, *edge = _bare(self._top)
        return (sort_of(corner) != VALUE and is_series(edge)) * (
            f" It looks like a grid, with one input across {self._file.place(self._top.line)} and "
            "one down the first column. Fit it as one row for each cell: read it with pandas, "
            "giving index_col=0, and pass on "
            f"frame.rename_axis(index='down', columns='across').stack().reset_index(name={name!r})."
        )

    def footer(self, last: Sequence[Record]) -> Sequence[Record]:
        """Those of the last records that follow the table, which are noted.

        Their lines count from 1 if they are the whole table, and else from 0.
        """
        last = self._runs(last)[-1]
        if footer := last[table_end(last, self.shape, self._reach, self._titles) :]:
            which = counted(len(footer), self._file.noun).removeprefix("1 ")
            self.notes.append(
                f"Left out the last {which} of {self._file.name} as a footer, another table or "
                f"rows that end early: {listed(map(Record.gist, footer), 3)}."
            )
        return footer

    def rows(self, records: Sequence[Record], met: dict[str, str]) -> list[Record]:
        """Without repeats of the header, what goes with them, and remarks. Notes go to `met`."""
        rows, runs = list[Record](), self._runs(records)
        for number, run in enumerate(runs, 1):
            run = run[self._first_row(run, among_titles=False) :] if number > 1 else run
            is_last = number == len(runs)
            rows += run if is_last else run[: table_end(run, self.shape, self._reach, self._titles)]
        if skipped := runs[1:] and sorted({r.line for r in records} - {r.line for r in rows}):
            where = self._file.place(skipped[0])
            note = f"Skipped {where}, with each repeat of the header and its titles and totals."
            met.setdefault("repeats", note)
        end = max(self.fields.values(), default=0) + 1
        # After a text, more words may be the rest of it; after values, they are a remark.
        for at, record in enumerate(rows) if end - 1 not in self.shape.texts else ():
            row = Row(record, self.shape) if "".join(record.cells[end:]).strip() else None
            if row and row.sorts[end:].strip()[:1] == WORD and not row.words:
                rows[at] = Record(record.line, record.cells[:end])
                where = self._file.place(record.line)
                met.setdefault("remarks", f"Left out remarks after the last column, as in {where}.")
        return rows

    def _runs(self, records: Sequence[Record]) -> list[Sequence[Record]]:
        """The records between repeats of the header."""
        alike = (at for at, record in enumerate(records) if self.heading[0] in record.cells[0])
        repeats = [at for at in alike if _bare(records[at]) == self.heading] if self.heading else []
        return [records[above + 1 : at] for above, at in pairwise([-1, *repeats, len(records)])]

    def _first_row(self, records: Sequence[Record], among_titles: bool) -> int:
        """The index of the first record that could be a row, however faulty."""
        for at, row in enumerate(Row(record, self.shape) for record in records):
            has_label = any(row.sorts[field] == WORD for field in self.shape.texts)
            is_bare = row.fits and (not row.words or (row.words == 1 and row.filled > 1))
            has_units = is_units(row.record) and (row.words or not has_label)
            has_value = VALUE in row.sorts or (row.is_short and row.cells[0][:1].isdigit())
            if among_titles:  # They may hold numbers too.
                has_value = row.values > 0 or row.sorts.count(VALUE) >= row.sorts.count(WORD)
            is_like_row = has_value or row.has_level or (is_bare and not has_units)
            if not self.shape.valued or (is_like_row and not (row.is_comment or row.is_rule)):
                return at
        return len(records)

    def _note_skipped(self, records: Sequence[Record], why: str) -> None:
        if records:
            span = self._file.place(records[0].line, records[-1].line)
            self.notes.append(f"Skipped {span} {why}: {listed(map(Record.gist, records), 3)}.")


def _bare(record: Record) -> list[str]:
    return "\0".join(cell.strip(FILLER + '"') for cell in record.cells).rstrip("\0").split("\0")


def _wanted_names(written: Sequence[str], rows: Sequence[Record], width: int) -> dict[int, str]:
    """A name for each field that has one or, in rows of the usual width, any content."""
    named = {at: cell.replace("\n", " ") for at, cell in enumerate(written) if cell}
    usual = [row.cells for row in rows if len(row.cells) == width]
    filled = {at for at in range(width) if at not in named and any(c[at].strip() for c in usual)}
    fields = sorted({*named, *filled})
    return {at: named.get(at, f"column{number}") for number, at in enumerate(fields, 1)}
