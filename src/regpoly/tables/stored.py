"""The rules for a column's kind, shared by every table whose cells may be text."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from regpoly.support.errors import RegpolyError
from regpoly.tables import cells, dates, spelling
from regpoly.tables.file import File
from regpoly.tables.options import ReadOptions, flag
from regpoly.tables.table import NUMBER, TEXT, Chunk, Kind, Labels, Table, Values

CHUNK_ROWS = 65_536
SAMPLE_ROWS = 1_000
DATE = Kind("date")


class StoredTable(Table):
    """A table that hands over its cells as stored, to be judged and converted here."""

    def __init__(self, origin: File | str, options: ReadOptions) -> None:
        """`origin` is the file behind the table, or else what to call it."""
        self.options = options
        self._origin = origin if isinstance(origin, File) else None
        self.source = origin.name if isinstance(origin, File) else origin
        self.paths = (origin.path,) if isinstance(origin, File) else ()
        self._samples: dict[str, list[str]] = {}
        self._kinds: dict[str, Kind] = {}
        self._numeric: dict[str, bool] = {}
        self._decimals: dict[str, str | None] = {}

    @abstractmethod
    def stored(self, names: Sequence[str], numbers: Sequence[str] = ()) -> Iterator[Chunk]:
        """The cells as stored. Text in the columns `numbers` may come already parsed."""

    def declared(self, name: str) -> Kind | None:
        """The kind that the column's type settles; None for text that could hold anything."""
        return None

    def head(self, name: str) -> Values:
        """The first stored cells of a column."""
        first = next(self.stored([name]), None)
        return first.columns[name] if first else cells.labels_of([])

    def decimal_elsewhere(self) -> str | None:
        """The decimal mark that the table as a whole shows."""
        return None

    def kind(self, name: str) -> Kind:
        name = self.find(name)
        if name not in self._kinds:
            self._kinds[name] = self._judge(name)
        return self._kinds[name]

    def holds_numbers(self, name: str) -> bool:
        if declared := self.declared(name):
            return declared == NUMBER
        if name not in self._numeric:
            sample = self.sample(name)
            verdicts = (spelling.is_number(cell) or spelling.is_quantity(cell) for cell in sample)
            self._numeric[name] = _mostly(verdicts) if sample else not self._has_levels(name)
        return self._numeric[name]

    def chunks(self, kinds: Mapping[str, Kind]) -> Iterator[Chunk]:
        for chunk in self.stored(*self.wanted(kinds)):
            yield self.converted(chunk, kinds)

    def pieces(self) -> list[Table]:
        if self._origin:
            self._origin.check_shared()
        self.forget_samples()
        return [self]

    def parts(self) -> Iterator["StoredTable"]:
        """The single files or frames that make up the table."""
        yield self

    def check_unchanged(self) -> None:
        if self._origin:
            self._origin.check_unchanged()

    def forget_samples(self) -> None:
        """Free the cells kept for judging columns; the verdicts stay."""
        self._samples.clear()

    def wanted(self, kinds: Mapping[str, Kind]) -> tuple[list[str], list[str]]:
        """The arguments of `stored` that serve these kinds."""
        others = {self.find(name) for name, kind in kinds.items() if kind.type != "number"}
        names = list(dict.fromkeys(map(self.find, kinds)))
        return names, [name for name in names if name not in others]

    def converted(self, chunk: Chunk, kinds: Mapping[str, Kind]) -> Chunk:
        """A chunk of stored cells, read as the given kinds."""
        columns = {}
        for name, kind in kinds.items():
            own = self.find(name)
            try:
                columns[name] = self._convert(own, chunk.columns[own], kind)
            except cells.BadCell as bad:
                raise RegpolyError(self.complaint(chunk.start + bad.index, own, bad)) from None
        return Chunk(chunk.start, chunk.rows, columns)

    def complaint(self, row: int, name: str, bad: cells.BadCell) -> str:
        shown = bad.text if len(bad.text) <= 60 else bad.text[:57] + "..."
        return f"{self.place(row)}: {shown!r} in column {name!r} {bad.problem}"

    def sample(self, name: str) -> list[str]:
        """The first cells that hold something, stripped, however far down they are."""
        if name not in self._samples:
            found = _filled(self.head(name))
            if not found:
                later = (_filled(chunk.columns[name]) for chunk in self.stored([name]))
                found = next(filter(None, later), [])
            self._samples[name] = found
        return self._samples[name]

    def spelled_sample(self, name: str) -> list[str]:
        """The part of the sample whose spelling is the user's own."""
        return self.sample(name)

    def decimal(self, name: str) -> str | None:
        """The decimal mark of a column of text, or None while nothing shows it."""
        if name not in self._decimals:
            self._decimals[name] = self.options.decimal or self._find_decimal(name)
        return self._decimals[name]

    def _find_decimal(self, name: str) -> str | None:
        sample = self.spelled_sample(name)
        if shown := spelling.decimal_of(sample):
            return shown
        elsewhere = self.decimal_elsewhere()
        # A column of "1.234" or "1,234" alone is doubtful if its mark is not the table's.
        if elsewhere == "," and any("." in cell for cell in sample):
            return cells.DOUBTFUL
        return elsewhere

    def _convert(self, name: str, stored: Values, kind: Kind) -> Values:
        is_text = isinstance(stored, Labels)
        if kind.type == "date":
            known = self.options.date_format or kind.date_format
            if known is None and is_text:  # Fitted on true dates, now given them as text.
                known = self.kind(name).date_format
            return cells.to_dates(stored, known)
        decimal = self.decimal(name) if is_text else None
        if kind.type == "number":
            return cells.to_numbers(stored, decimal)
        return cells.to_levels(stored, None if decimal == cells.DOUBTFUL else decimal)

    def _judge(self, name: str) -> Kind:
        declared, given = self.declared(name), self.options.date_format
        if declared and not (given and declared == NUMBER):
            return declared
        sample = self.sample(name)
        if given and sample and _mostly(_fits_format(cell, given) for cell in sample):
            return Kind("date", given)
        if self.holds_numbers(name):
            return NUMBER
        if sample and _mostly(map(dates.looks_like_date, sample)):
            return Kind("date", given or self._find_date_format(name))
        return TEXT

    def _has_levels(self, name: str) -> bool:
        """Whether a column without values holds a word such as "None"."""
        return bool(cells.to_levels(self.head(name), None).levels)

    def _find_date_format(self, name: str) -> str | None:
        """Read on until one format is left, since only a 13th tells the day from the month."""
        days = dates.days_needing_format(self.sample(name))
        formats = dates.best_formats(days, dates.FORMATS)
        rest = self.stored([name])
        while _orders(formats) > 1 and (chunk := next(rest, None)):
            levels = cells.as_labels(chunk.columns[name]).levels
            days |= dates.days_needing_format([level.strip() for level in levels])
            formats = dates.best_formats(days, formats)
        if _orders(formats) > 1:
            example = dates.disputed_day(days, formats) or min(days)
            raise RegpolyError(
                f"the dates in column {name!r} of {self.source} are ambiguous: {example!r} could "
                f"be {' or '.join(map(repr, formats))}. Say which with {flag('date_format')}."
            )
        return formats[0] if formats else None


def _orders(formats: Sequence[str]) -> int:
    return len({form.replace("%B", "%b") for form in formats})


def _mostly(verdicts: Iterable[bool]) -> bool:
    return bool(np.mean(list(verdicts)) >= 0.5)


def _fits_format(cell: str, date_format: str) -> bool:
    # strptime would take the plain number 202411 for a "%Y%m%d".
    if cell.isdigit() and len(cell) != len(date_format) + 2 * date_format.count("%Y"):
        return False
    return dates.parse_date(cell, date_format) is not None


def _filled(stored: Values) -> list[str]:
    labels = cells.as_labels(stored)
    found = []
    for code in labels.codes[labels.codes >= 0].tolist():
        if not spelling.has_no_value(cell := labels.levels[code].strip()):
            found.append(cell)
            if len(found) == SAMPLE_ROWS:
                break
    return found


def unique_names(names: Sequence[str]) -> tuple[str, ...]:
    """Keep the first of each name, and call its repeats name_2, name_3 and so on."""
    taken, unique = set(names), dict[str, None]()
    for name in names:
        spelled, count = name, 1
        while spelled in unique or (count > 1 and spelled in taken):
            count += 1
            spelled = f"{name}_{count}"
        unique[spelled] = None
    return tuple(unique)
