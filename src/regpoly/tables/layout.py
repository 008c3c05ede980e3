"""Where the table lies in a file or a sheet: its names, its fields, and its first and last rows."""

import re
from collections.abc import Mapping, Sequence

from regpoly.support.errors import listed
from regpoly.tables.header import Search
from regpoly.tables.options import ReadOptions
from regpoly.tables.records import Record
from regpoly.tables.shape import VALUE, Row, Shape
from regpoly.tables.spelling import Markers
from regpoly.tables.table import unique_names

_ROWS_JUDGED = 300
_SUMS = r"(?i)(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|mean|average|mittelwert"
_TOTAL = re.compile(_SUMS + r")(?: \(.*)?:?")
# These could be levels too, so they begin a footer only where a number belongs.
_STATISTIC = re.compile(
    _SUMS + r"|avg|median|min|minimum|max|maximum|count|n|overall|all|variance|%? ?rsd|cv|sd|std$"
    r"|(?:std?\.?|standard) ?(?:dev|err)\w*)\b\D*"
)


class Layout:
    """From the first records. `lines` holds their text by its number; a sheet has none."""

    def __init__(
        self, records: Sequence[Record], source: str, options: ReadOptions,
        lines: Mapping[int, str] | None = None, is_aligned: bool = False,
    ) -> None:  # fmt: skip
        self._source, self._noun = source, "row" if lines is None else "line"
        self.shape = Shape(records[:_ROWS_JUDGED], Markers(options.na_values))
        search = Search(records[:_ROWS_JUDGED], self.shape, lines or {}, is_aligned)
        header = search.from_data(source, self._noun) if options.skip is None else search.from_top()
        written, start = search.names(header), search.start(header)
        self.header_line = None if header is None else records[header].line
        below_all = records[-1].next_line() if records else 1
        self.first_line = records[start].line if records[start:] else below_all
        wanted = _wanted_names(written, records[start:], self.shape.width)
        self.fields = dict(zip(unique_names(list(wanted.values())), wanted, strict=True))
        """The field that holds each named column. Every other field must be blank."""
        # Between spaces, a name too many is likelier to be half of another than a whole one.
        self.width = max(self.shape.width, len(written) * is_aligned)
        extra = [name for name, at in self.fields.items() if at >= self.width]
        self.unasked = dict.fromkeys(extra, "most rows end before it")
        """Why some columns are no inputs."""
        if written and len(wanted) > 2 and not written[min(wanted)]:
            self.unasked["column1"] = "a first column without a name is taken for an index"

        cut = start if header is None else header
        self.notes: list[str] = []
        self._note_skipped(records[:cut], "above the table")
        self._note_skipped(records[cut + 1 : start], "as units or comments")
        if header is None:
            names = listed(self.fields, 4)
            self.notes.append(f"{source} has no header, so its columns are called {names}.")
        if repeats := [name for name, at in self.fields.items() if name != wanted[at]]:
            self.notes.append(f"{source} repeats names; the repeats are called {listed(repeats)}.")

    def footer(self, last: Sequence[Record]) -> Sequence[Record]:
        """Those of the last records that follow the table, which are noted.

        A footer lies below every row that is plainly data, and begins with a record that cannot be
        a damaged row: a total, a remark, words without values, or a label after a gap.
        """
        ends = (at + 1 for at in reversed(range(len(last))) if self._is_plain(last[at]))
        if (end := next(ends, 0)) < min(len(last) - end, 3):  # It is the table that was misjudged.
            return ()
        levels = {cell.strip() for record in last[:end] for cell in record.cells} - {""}
        for at in range(end, len(last)):
            row, follows_gap = Row(last[at], self.shape), last[at].line > last[at - 1].next_line()
            is_known = self._label(row) in levels and not row.displaces_value
            if not is_known and self._begins_footer(row, follows_gap):
                which = f"{len(last) - at:,} {self._noun}s" if last[at + 1 :] else self._noun
                self.notes.append(
                    f"Left out the last {which} of {self._source} as a total or a footer: "
                    f"{listed(map(Record.gist, last[at:]), 3)}."
                )
                return last[at:]
        return ()

    def _is_plain(self, record: Record) -> bool:
        row = Row(record, self.shape)
        return row.has_only_values and not _STATISTIC.fullmatch(self._label(row))

    def _label(self, row: Row) -> str:
        """The word that a record begins with, or else a "Total" among its levels."""
        levels = (row.cells[at] for at in self.shape.texts if at < len(row.cells))
        return row.label or next(filter(_TOTAL.fullmatch, levels), "")

    def _begins_footer(self, row: Row, follows_gap: bool) -> bool:
        if not (label := self._label(row)):
            return (row.is_rule and not row.fits) or row.values <= 1 < row.words
        if row.is_remark or (_STATISTIC if row.displaces_value else _TOTAL).fullmatch(label):
            return True
        is_sentence = row.filled == 1 and (":" in label or len(label.split()) > 2)
        is_alien = not row.fits or (row.displaces_value and (self.width > 1 or follows_gap))
        if VALUE in row.sorts:
            return is_alien and (follows_gap or (not row.fits and row.words > 0))
        return is_alien or is_sentence or follows_gap

    def _note_skipped(self, records: Sequence[Record], why: str) -> None:
        if records:
            first, last = records[0].line, records[-1].line
            span = f"{self._noun} {first}" if first == last else f"{self._noun}s {first} to {last}"
            gists = listed(map(Record.gist, records), 3)
            self.notes.append(f"Skipped {span} of {self._source} {why}: {gists}.")


def _wanted_names(written: Sequence[str], rows: Sequence[Record], width: int) -> dict[int, str]:
    """A name for each field that has one or, in rows of the usual width, any content."""
    named = {at: cell.replace("\n", " ") for at, cell in enumerate(written) if cell}
    usual = [row.cells for row in rows if len(row.cells) == width]
    filled = {at for at in range(width) if at not in named and any(c[at].strip() for c in usual)}
    fields = sorted({*named, *filled})
    return {at: named.get(at, f"column{number}") for number, at in enumerate(fields, 1)}
