"""A table that hands over its cells as stored, and the rules that say what its columns hold."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import filterfalse, islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from regpoly.support.errors import RegpolyError
from regpoly.support.names import find_name
from regpoly.tables import cells, dates, spelling
from regpoly.tables.cells import Style
from regpoly.tables.file import File
from regpoly.tables.options import ReadOptions, flag
from regpoly.tables.table import CLOCK, NUMBER, TEXT, Chunk, Kind, Labels, Table, Values

CHUNK_ROWS = 65_536
SAMPLE_ROWS = 1_000
Batch = tuple[int, Mapping[str, Any]]
"""A number of rows, and columns as `cells` takes them."""
_INDEX_NAME = re.compile(r"Unnamed: 0(?:\.\d+)*|__index_level_\d+__")


class StoredTable(Table):
    def __init__(self, origin: File | str, options: ReadOptions) -> None:
        """`origin` is the file behind the table, or else what to call it."""
        self.options, self.markers = options, spelling.Markers(options.na_values)
        self._origin = origin if isinstance(origin, File) else None
        self.source = origin.name if isinstance(origin, File) else origin
        self.keys: Mapping[str, str] = {}
        """The values in `key=value` folders above the file: columns for whoever names them."""
        if isinstance(origin, File):
            self.paths = (origin.path,)
            pairs = (part.partition("=") for part in Path(origin.name).absolute().parent.parts)
            self.keys = {unquote(key): unquote(value) for key, sign, value in pairs if sign}
        self._samples: dict[str, list[str]] = {}
        self._kinds: dict[str, Kind] = {}
        self._styles: dict[str, Style] = {}

    @abstractmethod
    def batches(self, names: Sequence[str], numbers: Sequence[str]) -> Iterator[Batch]:
        """The cells as stored. Text in the columns `numbers` may come already parsed."""

    def declared(self, name: str) -> Kind | None:
        """The kind that the column's type settles; None for text that could hold anything."""
        return None

    def arrow_type(self, name: str) -> Any:
        """The type that the column keeps when it is written out again, if it has one."""
        return None

    def head(self, name: str) -> Iterable[str]:
        """The first cells of a column."""
        return _texts(next(self.batches([name], ()), (0, {name: np.empty(0)}))[1][name])

    @cached_property
    def decimal_elsewhere(self) -> str | None:
        """The decimal mark that the table as a whole shows."""
        return None

    def name_columns(self, names: Sequence[str], unasked: Mapping[str, str] = {}) -> None:
        """`unasked` says of some columns why they are no inputs."""
        self.names, self._known = tuple(names), frozenset(names)
        indexes = filter(_INDEX_NAME.fullmatch, names if len(names) > 2 else ())
        self.unasked = {
            name: f"{name!r} was left out: {why}. To use it, name it in features."
            for name, why in {**dict.fromkeys(indexes, "it is an index"), **unasked}.items()
        }
        own = {name.strip().casefold() for name in names} if self.keys else ()
        self.keys = {key: value for key, value in self.keys.items() if key.casefold() not in own}

    def find(self, name: str) -> str:
        is_own = isinstance(name, str) and name in self._known
        return name if is_own else find_name(name, (*self.names, *self.keys), self.source)

    def kind(self, name: str) -> Kind:
        name = self.find(name)
        if name not in self._kinds:
            self._kinds[name] = self._judge(name)
        return self._kinds[name]

    def chunks(self, kinds: Mapping[str, Kind]) -> Iterator[Chunk]:
        others = {self.find(name) for name, kind in kinds.items() if kind.type != "number"}
        names = list(dict.fromkeys(map(self.find, kinds)))
        for chunk in self.stored(names, [name for name in names if name not in others]):
            yield self.converted(chunk, kinds)

    def stored(self, names: Sequence[str], numbers: Sequence[str] = ()) -> Iterator[Chunk]:
        start, keys = 0, [name for name in names if name in self.keys]
        own, numbers = ([name for name in some if name not in keys] for some in (names, numbers))
        for rows, columns in self.batches(own, numbers):
            constants = {key: Labels(np.zeros(rows, np.int32), self._key(key)) for key in keys}
            if rows:
                yield Chunk(start, rows, {**columns, **constants})
            start += rows
        self.check_unchanged()

    def converted(self, chunk: Chunk, kinds: Mapping[str, Kind]) -> Chunk:
        """A chunk of stored cells, read as the given kinds."""
        columns = {}
        for name, kind in kinds.items():
            own = self.find(name)
            try:
                columns[name] = self._convert(own, chunk.columns[own], kind)
            except cells.BadCell as bad:
                self.check_unchanged()  # A half-written line is the symptom; this names the cause.
                raise RegpolyError(self.complaint(chunk.start + bad.index, own, bad)) from None
        return Chunk(chunk.start, chunk.rows, columns)

    def complaint(self, row: int, name: str, bad: cells.BadCell) -> str:
        shown = bad.text if len(bad.text) <= 60 else bad.text[:57] + "..."
        return f"{self.place(row)}: {shown!r} in column {name!r} {bad.problem}"

    def notes_on(self, kinds: Mapping[str, Kind]) -> list[str]:
        numbers = (self.find(name) for name, kind in kinds.items() if kind.type == "number")
        return [
            f"Every cell of {name!r} has the unit {unit!r}; the number beside it is read."
            for name in numbers
            if (unit := self.style(name).unit)
        ]

    def doubts_on(self, kinds: Mapping[str, Kind]) -> list[str]:
        doubts = []
        for name in (name for name, kind in kinds.items() if dates.has_no_day(kind.date_format)):
            times: Any = (chunk.columns[name] for chunk in self.chunks({name: kinds[name]}))
            if (row := dates.first_midnight(times)) is not None:
                doubts.append(
                    f"the clock in {name!r} seems to pass midnight at {self.place(row)}, but it "
                    "is read as the time of day. For elapsed time, add the date to each cell, or "
                    "count the hours on, as in 25:30:00."
                )
        return doubts

    def pieces(self) -> list[Table]:
        if self._origin and self._origin.is_copy:
            raise RegpolyError(
                f"the workers of a cluster cannot read {self.source}. "
                "Save it as a file that they can all reach, and name that."
            )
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
        self._samples = {}
        vars(self).pop("_late_samples", None)

    def sample(self, name: str) -> list[str]:
        """The first cells that hold something, stripped, however far down they are."""
        if name not in self._samples:
            found = self.filled(self._key(name) if name in self.keys else self.head(name))
            self._samples[name] = found or self._late_samples.get(name, [])
        return self._samples[name]

    def spelled_sample(self, name: str) -> list[str]:
        """The part of the sample whose spelling is the user's own."""
        return self.sample(name)

    def style(self, name: str) -> Style:
        if name not in self._styles:
            is_typed = name in self.keys or self.declared(name) not in (None, TEXT)
            self._styles[name] = Style() if is_typed else self._find_style(name)
        return self._styles[name]

    def holds_numbers(self, name: str) -> bool:
        if declared := name not in self.keys and self.declared(name):
            return declared == NUMBER
        if sample := self.sample(name):
            return _mostly(sample, lambda c: spelling.is_number(c) or spelling.is_quantity(c))
        # A word such as "None" is a level where no number stands beside it.
        return name in self.keys or all(c.strip() in self.markers.texts for c in self.head(name))

    def _key(self, name: str) -> list[str]:
        return [self.keys[name].replace("__HIVE_DEFAULT_PARTITION__", "")]

    def filled(self, texts: Iterable[str]) -> list[str]:
        stripped = map(str.strip, texts)
        return list(islice(filterfalse(self.markers.has_no_value, stripped), SAMPLE_ROWS))

    @cached_property
    def _late_samples(self) -> dict[str, list[str]]:
        """One pass serves all the columns that begin empty, however many they are."""
        texts = (name for name in self.names if not self.declared(name))
        found = {name: list[str]() for name in texts if not self.filled(self.head(name))}
        for _, columns in self.batches(list(found), ()) if found else ():
            for name in (name for name in found if not found[name]):
                found[name] = self.filled(cells.as_labels(columns[name]).levels)
            if all(found.values()):
                break
        return found

    def _find_style(self, name: str) -> Style:
        sample = self.spelled_sample(name)
        if unit := spelling.unit_of(self.sample(name)):
            sample = [spelling.split_unit(cell)[0] for cell in sample]
        decimal = self.options.decimal or spelling.decimal_of(sample)
        if decimal is None:
            decimal = self.decimal_elsewhere
            # A column of "1.234" or "1,234" alone is doubtful if its mark is not the table's.
            if decimal == "," and any("." in cell for cell in sample):
                decimal = cells.DOUBTFUL
        return Style(decimal, unit)

    def _convert(self, name: str, stored: Any, kind: Kind) -> Values:
        is_text = cells.is_text(stored)
        if kind.type == "date":
            known = self.options.date_format or kind.date_format
            if known is None and is_text:  # Fitted on true dates, now given them as text.
                known = self.kind(name).date_format
            return cells.to_dates(stored, known, self.markers)
        style = self.style(name) if is_text else Style()
        if kind.type == "number":
            return cells.to_numbers(stored, style, self.markers)
        return cells.to_levels(stored, style, self.markers, kind.levels)

    def _judge(self, name: str) -> Kind:
        declared = None if name in self.keys else self.declared(name)
        given = self.options.date_format
        if declared and not (given and declared == NUMBER):
            return declared
        sample = self.sample(name)
        if given and sample and _mostly(sample, lambda cell: dates.fits_format(cell, given)):
            return Kind("date", given)
        if self.holds_numbers(name):
            return declared or NUMBER
        if not (sample and _mostly(sample, dates.looks_like_date)):
            return TEXT
        if given or not _mostly(sample, dates.is_clock):
            return Kind("date", given or self._find_date_format(name))
        return CLOCK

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


def _mostly(sample: Sequence[str], test: Any) -> bool:
    return 2 * sum(map(test, sample)) >= len(sample)


def _texts(stored: Any) -> list[str]:
    labels = cells.as_labels(stored if isinstance(stored, Labels) else stored[:SAMPLE_ROWS])
    return [labels.levels[code] for code in labels.codes[:SAMPLE_ROWS].tolist() if code >= 0]
