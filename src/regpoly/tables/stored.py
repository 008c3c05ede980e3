"""A table that hands over its cells as stored, and the rules that say what its columns hold."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import filterfalse, islice
from pathlib import Path
from typing import Any

import numpy as np

from regpoly.support.errors import RegpolyError
from regpoly.support.names import find_name
from regpoly.tables import cells, dates, spelling
from regpoly.tables.cells import Style
from regpoly.tables.file import File
from regpoly.tables.folders import keys_above
from regpoly.tables.options import ReadOptions, flag
from regpoly.tables.table import CLOCK, NUMBER, TEXT, Chunk, Kind, Labels, Table, Values

CHUNK_ROWS = 65_536
SAMPLE_ROWS = 1_000
Batch = tuple[int, Mapping[str, Any]]
"""A number of rows, and columns as `cells` takes them."""
_INDEX_NAME = re.compile(r"Unnamed: 0(?:\.\d+)*|__index_level_\d+__")


class StoredTable(Table):
    types: Mapping[str, Any] = {}
    """The Arrow types that columns keep when they are written out again."""
    rows: int | None = None
    """Their number, once a pass has counted them."""
    decimal_elsewhere: str | None = None
    """The decimal mark that the table as a whole shows."""

    def __init__(self, origin: File | str, options: ReadOptions) -> None:
        """`origin` is the file behind the table, or else what to call it."""
        self.options, self.markers = options, spelling.Markers(options.na_values)
        self.file = origin if isinstance(origin, File) else None
        self.source = origin.name if isinstance(origin, File) else origin
        self.paths = (self.file.path,) if self.file else ()
        self._kinds, self._styles = dict[str, Kind](), dict[str, Style]()
        self.met: dict[str, str] = {}
        """A note on each kind of thing that a pass has met and decided."""

    def name_columns(self, names: Sequence[str], unasked: Mapping[str, str] = {}) -> None:
        """`unasked` says of some columns why they are no inputs."""
        self.names, self._known = tuple(names), frozenset(names)
        indexes = filter(_INDEX_NAME.fullmatch, names if len(names) > 2 else ())
        self.unasked = {
            name: f"{name!r} was left out: {why}. To use it, name it in features."
            for name, why in {**dict.fromkeys(indexes, "it is an index"), **unasked}.items()
        }
        taken = {name.strip().casefold() for name in names}
        keys = keys_above(Path(self.source).absolute()) if self.file else {}
        self.keys = {key: [value] for key, value in keys.items() if key.casefold() not in taken}
        """The one cell of each `key=value` folder above the file: a column for whoever names it."""
        self._styles |= dict.fromkeys(self.keys, Style())

    def batches(self, names: Sequence[str], numbers: Sequence[str]) -> Iterator[Batch]:
        """The cells as stored. Text in the columns `numbers` may come already parsed."""
        return iter(())

    def declared(self, name: str) -> Kind | None:
        """The kind that the column's type settles; None for text that could hold anything."""
        return None

    def head(self, name: str) -> Iterable[str]:
        """The first cells of a column."""
        for _, columns in islice(self.batches([name], ()), 1):
            labels = cells.as_labels(columns[name][:SAMPLE_ROWS])
            yield from (labels.levels[at] for at in labels.codes.tolist() if at >= 0)

    def parts(self) -> Iterator["StoredTable"]:
        """The single files or frames that make up the table."""
        yield self

    def find(self, name: str) -> str:
        is_exact = isinstance(name, str) and name in self._known
        return name if is_exact else find_name(name, (*self.names, *self.keys), self.source)

    def kind(self, name: str) -> Kind:
        if (name := self.find(name)) not in self._kinds:
            self._kinds[name] = self._inferred_kind(name)
        return self._kinds[name]

    def chunks(self, kinds: Mapping[str, Kind]) -> Iterator[Chunk]:
        return (chunk for _, _, chunk in self.scan(kinds))

    def scan(
        self, kinds: Mapping[str, Kind], untouched: Sequence[str] = ()
    ) -> Iterator[tuple["StoredTable", dict[str, Any], Chunk]]:
        """For each run of rows: its part, some columns as stored there, and others as `kinds`."""
        start = 0
        for part in self.parts():
            row, exact = 0, {name: part.find(name) for name in (*untouched, *kinds)}
            above: dict[str, Any] = dict.fromkeys(name for name in kinds if kinds[name].down)
            names = [name for name in dict.fromkeys(exact.values()) if name not in part.keys]
            texts = {exact[n] for n in exact if kinds.get(n) != NUMBER or n in untouched}
            for rows, found in part.batches(names, [name for name in names if name not in texts]):
                stored = {k: Labels(np.zeros(rows, np.int32), part.keys[k]) for k in part.keys}
                stored |= found
                read = {n: part._convert(exact[n], stored[exact[n]], kinds[n], row) for n in kinds}
                kept = {exact[name]: stored[exact[name]] for name in untouched}
                if rows:
                    read |= (above := {n: cells.filled_down(read[n], above[n]) for n in above})
                    yield part, kept, Chunk(start, rows, read)
                start, row = start + rows, row + rows
            part.check_unchanged()
            part.rows = row

    def notes_on(self, kinds: Mapping[str, Kind]) -> list[str]:
        units = {name: self.unit(name) for name, kind in kinds.items() if kind == NUMBER}
        note = "Every cell of {!r} has the unit {!r}; the number beside it is read."
        met = {key: text for part in (*self.parts(), self)[::-1] for key, text in part.met.items()}
        return [*(note.format(*pair) for pair in units.items() if pair[1]), *met.values()]

    def unit(self, name: str) -> str:
        """Numbers in different units must not be mixed, so those are refused."""
        styles = ((part.style(part.find(name)), part.source) for part in self.parts())
        units = {style.unit: source for style, source in styles if not style.is_empty}
        if len(units) > 1:
            each = (f"{unit or 'no unit'} in {source}" for unit, source in units.items())
            raise RegpolyError(f"{name!r} has {' but '.join(each)}. Convert it to one unit.")
        return next(iter(units), "")

    def pieces(self) -> list[Table]:
        if self.file and self.file.is_copy:
            raise RegpolyError(
                f"the workers of a cluster cannot read {self.source}. "
                "Save it as a file that they can all reach, and name that."
            )
        self.forget_samples()
        return [self]

    def check_unchanged(self) -> None:
        if self.file:
            self.file.check_unchanged()

    def forget_samples(self) -> None:
        """Free the cells kept for judging columns; the verdicts stay."""
        for name in ("_first_rows", "_late_samples"):
            vars(self).pop(name, None)

    def sample(self, name: str) -> list[str]:
        """The first cells that hold something, stripped, however far down they are."""
        found = self._filled(self.keys.get(name) or self.head(name))
        return found or self._late_samples.get(name, [])

    def begins_with_numbers(self, name: str) -> bool:
        """Whether all of its first cells are numbers. Its kind says only that most are."""
        if self.declared(name) is not None:
            return True
        try:
            cells.to_numbers(np.array(self.sample(name), object), self.style(name), self.markers)
        except cells.BadCell:
            return False
        return True

    def style(self, name: str) -> Style:
        if name not in self._styles and self.declared(name) in (None, TEXT):
            given, elsewhere = self.options.decimal, self.decimal_elsewhere
            self._styles[name] = Style.of(self.sample(name), given, elsewhere)
        return self._styles.get(name, Style())

    def _filled(self, texts: Iterable[str]) -> list[str]:
        stripped = map(str.strip, texts)
        return list(islice(filterfalse(self.markers.has_no_value, stripped), SAMPLE_ROWS))

    @cached_property
    def _late_samples(self) -> dict[str, list[str]]:
        """One pass serves all the columns that begin empty, however many they are."""
        texts = (name for name in self.names if not self.declared(name))
        found = {name: list[str]() for name in texts if not self._filled(self.head(name))}
        for _, columns in self.batches(list(found), ()) if found else ():
            for name in (name for name in found if not found[name]):
                found[name] = self._filled(cells.as_labels(columns[name]).levels)
            if all(found.values()):
                break
        return found

    def _convert(self, name: str, stored: Any, kind: Kind, first_row: int) -> Values:
        is_text, known = cells.is_text(stored), self.options.date_format or kind.date_format
        try:
            if kind.type == "date":  # A model fitted on true dates may now be given them as text.
                known = self.kind(name).date_format if is_text and not known else known
                return cells.to_dates(stored, known, self.markers)
            style = self.style(name) if is_text else Style()
            if kind.type == "text":
                return cells.to_levels(stored, style, self.markers, kind.levels)
            numbers, marked = cells.to_numbers(stored, style, self.markers)
            if marked:
                self.met.setdefault(name, f"Marked numbers in {name!r}, like {marked}, are used.")
            return numbers
        except cells.BadCell as bad:
            self.check_unchanged()  # A half-written line is the symptom; this names the cause.
            shown = bad.text if len(bad.text) <= 60 else bad.text[:57] + "..."
            place = self.place(first_row + bad.index)
            raise RegpolyError(f"{place}: {shown!r} in column {name!r} {bad.problem}") from None

    def _inferred_kind(self, name: str) -> Kind:
        declared, given = self.declared(name), self.options.date_format
        if declared and not (given and declared == NUMBER):
            return declared
        if not (sample := self.sample(name)):  # "None" is a level where no number stands beside it.
            words = set(map(str.strip, self.head(name) if name in self._known else ()))
            return declared or (NUMBER if words <= self.markers.texts else TEXT)
        if given and _mostly(sample, lambda cell: dates.fits_format(cell, given)):
            return Kind("date", given)
        if not given and (digits := dates.format_of_digits(sample)):
            self.met[name] = f"The digits in {name!r} are read as dates, written {digits}."
            return Kind("date", digits)
        if declared or spelling.are_numbers(sample):
            return declared or NUMBER
        if not _mostly(sample, dates.looks_like_date) or dates.mixes_periods(sample):
            return TEXT
        if given or not _mostly(sample, dates.is_clock):
            return Kind("date", given or self._find_date_format(name, sample))
        return CLOCK

    def _find_date_format(self, name: str, sample: Sequence[str]) -> str | None:
        """Read on until one format is left, since only a 13th tells the day from the month."""
        days, rest = dates.days_needing_format(sample), self.chunks({name: TEXT})
        formats = dates.best_formats(days, dates.FORMATS)
        while len(formats) > 1 and (chunk := next(rest, None)):
            days |= dates.days_needing_format(cells.as_labels(chunk.columns[name]).levels)
            formats = dates.best_formats(days, formats)
        if len(formats) > 1:
            day = max(sorted(days), key=lambda d: len({dates.parse_date(d, f) for f in formats}))
            raise RegpolyError(
                f"the dates in column {name!r} of {self.source} are ambiguous: {day!r} could be "
                f"{' or '.join(map(repr, formats))}. Say which with {flag('date_format')}."
            )
        return formats[0] if formats else None


def _mostly(sample: Sequence[str], test: Callable[[str], bool]) -> bool:
    return 2 * sum(map(test, sample)) >= len(sample)
