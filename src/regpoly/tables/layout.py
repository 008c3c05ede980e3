"""Where the table lies in a file or a sheet: its names, its fields, and its first and last rows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from regpoly.support.errors import listed
from regpoly.tables.head import VALUE, Row, Shape
from regpoly.tables.header import Search
from regpoly.tables.options import ReadOptions
from regpoly.tables.records import Record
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


@dataclass(frozen=True)
class Layout:
    shape: Shape
    fields: dict[str, int] = field(default_factory=dict)
    """The field that holds each named column. Every other field must be blank."""
    width: int = 0
    """The number of fields in a usual row, blank ones included."""
    header_line: int | None = None
    first_line: int = 1
    notes: tuple[str, ...] = ()
    unasked: Mapping[str, str] = field(default_factory=dict)
    """Why some columns are no inputs."""


def find_layout(
    records: Sequence[Record], source: str, options: ReadOptions,
    lines: Mapping[int, str] | None = None, is_aligned: bool = False,
) -> Layout:  # fmt: skip
    """From the first records. `lines` holds their text by its number; a sheet has none."""
    markers, noun = Markers(options.na_values), "row" if lines is None else "line"
    if not records:
        return Layout(Shape(markers))
    shape = Shape.of(records[:_ROWS_JUDGED], markers)
    search = Search(records[:_ROWS_JUDGED], shape, lines or {}, is_aligned)
    header, start = search.from_data(source, noun) if options.skip is None else search.from_top()
    written = [] if header is None else search.rows[header].cells
    wanted = _wanted_names(written, records[start:], shape.width)
    fields = dict(zip(unique_names(list(wanted.values())), wanted, strict=True))

    cut = start if header is None else header
    passed = {"above the table": records[:cut], "as units or comments": records[cut + 1 : start]}
    notes = [
        f"Skipped {_span(group, noun)} of {source} {why}: {listed(map(Record.gist, group), 3)}."
        for why, group in passed.items()
        if group
    ]
    if header is None:
        notes.append(f"{source} has no header, so its columns are called {listed(fields, 4)}.")
    if repeats := [name for name, at in fields.items() if name != wanted[at]]:
        notes.append(f"{source} repeats names; the repeats are called {listed(repeats)}.")

    # Between spaces, a name too many is likelier to be half of another than a column of its own.
    width = max(shape.width, len(written)) if is_aligned else shape.width
    unasked = {name: "most rows end before it" for name, at in fields.items() if at >= width}
    if written and len(fields) > 2 and not written[min(wanted)]:
        unasked[next(iter(fields))] = "a first column without a name is taken for an index"
    first_line = records[start].line if start < len(records) else records[-1].next_line()
    header_line = None if header is None else records[header].line
    return Layout(shape, fields, width, header_line, first_line, tuple(notes), unasked)


def find_footer(last: Sequence[Record], shape: Shape) -> Sequence[Record]:
    """Those of the last records that follow the table.

    A footer lies below every row that is plainly data, and begins with a record that cannot be
    a damaged row: a total, a remark, words without values, or a label after a gap.
    """
    below: list[Row] = []
    for record in reversed(last):
        row = Row(record, shape)
        has_values = row.values and not row.words and row.fits
        if has_values and not row.is_remark and not _STATISTIC.fullmatch(_label(row)):
            break
        below.insert(0, row)
    end = len(last) - len(below)
    if end < min(len(below), 3):  # Below so few rows, it is the table that was misjudged.
        return ()
    levels = {cell.strip() for record in last[:end] for cell in record.cells} - {""}
    for at, row in enumerate(below, end):
        is_known = _label(row) in levels and not row.displaces_value
        if not is_known and _begins_footer(row, row.record.line > last[at - 1].next_line()):
            return last[at:]
    return ()


def footer_notes(footer: Sequence[Record], source: str, noun: str) -> tuple[str, ...]:
    which = f"{len(footer):,} {noun}s" if len(footer) > 1 else noun
    note = f"Left out the last {which} of {source} as a total or a footer: "
    return (f"{note}{listed(map(Record.gist, footer), 3)}.",) if footer else ()


def _label(row: Row) -> str:
    """The word that a record begins with, or else a "Total" among its levels."""
    levels = (row.cells[at] for at in row.shape.texts if at < len(row.cells))
    return row.label or next(filter(_TOTAL.fullmatch, levels), "")


def _begins_footer(row: Row, follows_gap: bool) -> bool:
    label, displaces_value = _label(row), row.displaces_value
    if not label:
        return (row.is_rule and not row.fits) or row.values <= 1 < row.words
    if row.is_remark or (_STATISTIC if displaces_value else _TOTAL).fullmatch(label):
        return True
    is_sentence = row.filled == 1 and (":" in label or len(label.split()) > 2)
    is_alien = not row.fits or (displaces_value and (row.shape.width > 1 or follows_gap))
    if VALUE in row.sorts:
        return is_alien and (follows_gap or (not row.fits and row.words > 0))
    return is_alien or is_sentence or follows_gap


def _wanted_names(written: Sequence[str], rows: Sequence[Record], width: int) -> dict[int, str]:
    """A name for each field that has one or, in rows of the usual width, any content."""
    named = {at: cell.replace("\n", " ") for at, cell in enumerate(written) if cell}
    usual = [row.cells for row in rows if len(row.cells) == width]
    filled = {at for at in range(width) if at not in named and any(c[at].strip() for c in usual)}
    fields = sorted({*named, *filled})
    return {at: named.get(at, f"column{number}") for number, at in enumerate(fields, 1)}


def _span(records: Sequence[Record], noun: str) -> str:
    first, last = records[0].line, records[-1].line
    return f"{noun} {first}" if first == last else f"{noun}s {first} to {last}"
