"""Where the table lies among the first records of a file or a sheet.

The search starts from the first row that is plainly data and works upwards. A row is passed over
only when it cannot be data; a doubtful one is kept, so that it is read or named in an error.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from regpoly.support.errors import RegpolyError, counted, listed
from regpoly.tables.head import VALUE, WORD, Head
from regpoly.tables.options import flag
from regpoly.tables.records import Record
from regpoly.tables.stored import unique_names

_ROWS_JUDGED = 300
_SUMMARY = re.compile(r"(?i)(?:grand )?totals?:?|sum:?|mean:?|average:?")


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...]
    positions: tuple[int, ...]
    """The field that holds each named column. Every other field must be blank."""
    width: int
    """The number of fields in a usual row, blank ones included."""
    first_line: int
    """The line on which the rows begin."""
    notes: tuple[str, ...]


def find_layout(
    records: Sequence[Record],
    source: str,
    *,
    told_start: bool,
    noun: str = "line",
    aligned: Mapping[int, str] | None = None,
) -> Layout:
    """`told_start` says that the user has skipped the titles, so the table begins at once."""
    if not records:
        return Layout((), (), 0, 1, ())
    head = Head(records[:_ROWS_JUDGED], aligned)
    search = _Search(head, source, noun)
    header, start = search.from_top() if told_start else search.from_data()
    written = [] if header is None else head.rows[header].cells
    wanted = _wanted_names(written, records[start:], head.width)
    names = unique_names(list(wanted.values()))
    notes = search.skipped(records[:start], header) + search.summary(records[start:])
    if header is None:
        notes.append(f"{source} has no header, so its columns are called {listed(names, 4)}.")
    if repeats := [new for new, old in zip(names, wanted.values(), strict=True) if new != old]:
        notes.append(f"{source} repeats names; the repeats are called {listed(repeats)}.")
    first_line = records[start].line if start < len(records) else _line_after(records[-1])
    width = max([head.width, *(field + 1 for field in wanted)])
    return Layout(names, tuple(wanted), width, first_line, tuple(notes))


@dataclass(frozen=True)
class _Search:
    """Finds the index of the header, if there is one, and that of the first row of data."""

    head: Head
    source: str
    noun: str

    def from_top(self) -> tuple[int | None, int]:
        head = self.head
        is_data = head.count(0, VALUE) and not head.count(0, WORD)
        if is_data and not head.is_numbered_header(0):
            return None, 0
        return 0, self._start_below(0, told_start=True)

    def from_data(self) -> tuple[int | None, int]:
        header = self._header()
        if header is None:
            return None, self._start_without_header()
        return header, self._start_below(header, told_start=False)

    def skipped(self, rows: Sequence[Record], header: int | None) -> list[str]:
        cut = len(rows) if header is None else header
        groups = {"above the table": rows[:cut], "as units or comments": rows[cut + 1 :]}
        return [
            f"Skipped {self._span(group)} of {self.source} {why}: {listed(map(_gist, group), 3)}."
            for why, group in groups.items()
            if group
        ]

    def summary(self, rows: Sequence[Record]) -> list[str]:
        labels = [next(filter(None, map(str.strip, row.cells)), "") for row in rows]
        if not labels or not _SUMMARY.fullmatch(labels[-1]) or labels[-1] in labels[:-1]:
            return []
        return [
            f"{self._span(rows[-1:]).capitalize()} of {self.source} begins with {labels[-1]!r} "
            "and is read as data. Remove it if it sums up the other rows."
        ]

    def _span(self, rows: Sequence[Record]) -> str:
        first, last = rows[0].line, rows[-1].line
        return f"{self.noun} {first}" if first == last else f"{self.noun}s {first} to {last}"

    def _header(self) -> int | None:
        head = self.head
        above = range(min(head.first_data + 1, len(head.rows)))
        if not head.valued:
            return next(filter(head.is_full, above), 0)
        header = next(filter(head.could_name, reversed(above)), None)
        if header is None:
            numbered = next(filter(head.is_numbered_header, above), None)
            return self._odd_header() if numbered is None else numbered
        while (upper := self._rival_above(header)) is not None:
            if head.is_all_words(header) and not head.is_units(header):
                first, second = head.rows[upper].line, head.rows[header].line
                raise RegpolyError(
                    f"{self.noun}s {first} and {second} of {self.source} could each be the header. "
                    f"Give {flag('skip')} the number of {self.noun}s above it: "
                    f"{first - 1} or {second - 1}."
                )
            header = upper
        return header

    def _rival_above(self, lower: int) -> int | None:
        """A record above that is as fit to be the header: the lower is then units or bad data."""
        head = self.head
        upper = lower - 1
        while upper >= 0 and not head.could_name(upper):
            if head.comments[upper] or not head.fits(upper) or not head.count(upper, VALUE):
                return None
            upper -= 1
        if upper < 0 or head.filled(upper) < head.filled(lower):
            return None
        touches = head.rows[lower].line - _line_after(head.rows[upper]) < lower - upper
        if head.is_units(lower):  # But "m, s" below a gap are likelier to be names.
            return upper if touches or max(map(len, head.rows[lower].cells)) > 1 else None
        return (
            upper if (touches or head.count(lower, VALUE)) and not head.is_remark(upper) else None
        )

    def _odd_header(self) -> int | None:
        """A header with few names, or with the wrong number of them, or with numbers in it."""
        head = self.head
        for at in reversed(range(head.first_data)):
            row, sorts = head.rows[at], head.sorts[at]
            where = f"{self.noun} {row.line} of {self.source}"
            if head.comments[at] or WORD not in sorts:
                continue
            if at == 0 and head.is_full(at) and head.count(at, WORD) and head.count(at, VALUE):
                raise RegpolyError(
                    f"{where} mixes words and numbers: {_gist(row)!r}. If it is the header, give "
                    f"{flag('skip')} {row.line - 1}; if it is data, correct it."
                )
            if VALUE in sorts or sorts.count(WORD) < 2:
                continue
            if not head.fits(at):
                raise RegpolyError(
                    f"{where} has {counted(len(row.cells), 'name')}, but the rows below have "
                    f"{counted(head.width, 'field')}. Correct the file, or give "
                    f"{flag('delimiter')}, {flag('decimal')} or, for a title, {flag('skip')}."
                )
            if head.count(at, WORD) > 1:
                return at
        return None

    def _start_below(self, header: int, told_start: bool) -> int:
        head = self.head

        def is_passed_over(at: int) -> bool:
            if head.fits(at) and head.count(at, VALUE):
                return False
            is_units = head.is_units(at) or (told_start and head.is_all_words(at))
            return is_units or head.comments[at] or head.is_rule(at)

        start = header + 1
        while head.valued and start < head.first_data and is_passed_over(start):
            start += 1
        return start

    def _start_without_header(self) -> int:
        """The first record that could be data, however faulty."""
        head = self.head
        for at, sorts in enumerate(head.sorts[: head.first_data]):
            has_values = sorts.count(VALUE) >= sorts.count(WORD) or head.count(at, VALUE)
            is_like_data = head.fits(at) and (head.is_full(at) or not head.count(at, WORD))
            if (has_values or is_like_data) and not head.comments[at]:
                return at
        return head.first_data % len(head.rows)


def _wanted_names(written: Sequence[str], rows: Sequence[Record], width: int) -> dict[int, str]:
    """A name for each field that has one or, in rows of the usual width, any content."""
    named = {at: cell.replace("\n", " ").strip() for at, cell in enumerate(written) if cell.strip()}
    usual = [row.cells for row in rows if len(row.cells) == width]
    filled = {at for at in range(width) if at not in named and any(c[at].strip() for c in usual)}
    fields = sorted({*named, *filled})
    return {at: named.get(at, f"column{number}") for number, at in enumerate(fields, 1)}


def _line_after(record: Record) -> int:
    return record.line + 1 + sum(cell.count("\n") for cell in record.cells)


def _gist(record: Record) -> str:
    text = " ".join(" ".join(record.cells).split())
    return text if len(text) <= 40 else text[:37] + "..."
