"""The converter: a column as its source holds it, read as numbers, dates or levels.

A source gives an Arrow array, a NumPy array, or `Labels` of untouched text. Text that is not plain
is converted once for each distinct cell, not once for each row.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from regpoly.tables import arrow, dates, spelling
from regpoly.tables.options import flag
from regpoly.tables.spelling import Markers
from regpoly.tables.table import CATEGORICAL, DATE, DURATION, NUMBER, TEXT, Kind, Labels, Values

DOUBTFUL = "?"
"""Stands for the decimal mark of a column in which "1.234" may well mean 1234."""
_KINDS = {"b": TEXT, "M": DATE, "m": DURATION} | dict.fromkeys("fiu", NUMBER)
_NAT, _SECOND = np.iinfo(np.int64).min, np.timedelta64(1, "s")
_ISO_TYPES = [pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC")]
_REMEDIES = (
    f"If it means missing, list it in {flag('na_values')} with every other such marker, even NA; "
    f"to fit an input as levels, name it in {flag('categorical')}."
)


@dataclass(frozen=True)
class Style:
    """How the numbers in a column of text are written."""

    decimal: str | None = "."
    """None while nothing shows it."""
    unit: str = ""
    is_numeric: bool = True
    is_empty: bool = False

    @classmethod
    def of(cls, sample: Sequence[str], given: str | None, table: str | None) -> "Style":
        """The decimal mark is the one `given`, the sample's own, or else that of the `table`."""
        sample = list(map(spelling.unmarked, sample))
        few = sample[:: len(sample) // 50 + 1]
        units = Counter("" if spelling.is_number(c) else spelling.split_unit(c)[1] for c in few)
        if unit := next((unit for unit, count in units.items() if 2 * count > len(few)), ""):
            sample = [spelling.split_unit(cell)[0] for cell in sample]
        decimal = given or spelling.decimal_of(sample)
        if decimal is None and (decimal := table) != "." and "." in "".join(sample):
            # Whoever writes 900 would not write one as 1.000.
            is_uneven = re.search(r"(?s)^(?=.*\.\d00\b).*\s\d{3}\s", f" {' '.join(sample)} ")
            decimal = DOUBTFUL if decimal or is_uneven else None
        return cls(decimal, unit, spelling.are_numbers(few), not sample)

    def plain(self, cell: str) -> str | None:
        """The cell as `float` reads it, or None if it is not surely one such number."""
        cell = spelling.unmarked(cell)
        cell, unit = spelling.split_unit(cell) if self.unit else (cell, "")
        is_doubtful = self.decimal == DOUBTFUL
        is_unclear = is_doubtful and "." in cell and not spelling.decimal_shown_by(cell)
        if unit != self.unit or is_unclear:
            return None
        return spelling.plain_number(cell, None if is_doubtful else self.decimal)


class BadCell(Exception):
    """The cell at this index does not fit its column; the table knows where that is."""

    def __init__(self, index: int, text: str, problem: str) -> None:
        self.index, self.text, self.problem = index, text, problem


def labels_of(cells: Sequence[str | None]) -> Labels:
    distinct = dict.fromkeys(cells)
    distinct.pop(None, None)
    levels: list[Any] = list(distinct)
    if len(levels) == len(cells):
        return Labels(np.arange(len(cells), dtype=np.int32), levels)
    code = dict(zip([None, *levels], range(-1, len(levels)), strict=True))
    return Labels(np.fromiter(map(code.__getitem__, cells), np.int32, len(cells)), levels)


def spell_object(value: Any) -> str | None:
    """A Python object as the text that reads back as the same value."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, np.timedelta64 | timedelta):
        value = value.total_seconds() if isinstance(value, timedelta) else value / _SECOND
    is_float = isinstance(value, float | np.floating)
    text = spelling.spell_number(float(value)) if is_float else str(value)
    return None if text in ("nan", "NaN", "NaT", "<NA>") else text


def kind_of(stored: Any) -> Kind | None:
    """The kind that the cells' type settles; None for text that could hold anything."""
    if isinstance(stored, np.ndarray):
        return _KINDS.get(stored.dtype.kind)
    return CATEGORICAL if isinstance(stored, Labels) else arrow.kind_of(stored.type)


def is_text(stored: Any) -> bool:
    return kind_of(stored) in (None, TEXT)


def values_of(stored: Any) -> Values:
    """Numbers, datetimes or labels, with durations in seconds."""
    if is_text(stored):
        return as_labels(stored)
    data = stored if isinstance(stored, np.ndarray) else arrow.to_numpy(stored)
    if data.dtype.kind == "m":
        return data / _SECOND
    return data.astype(dates.DATETIME, copy=False) if data.dtype.kind == "M" else data


def as_labels(stored: Any) -> Labels:
    """Any stored cells as text."""
    if isinstance(stored, Labels):
        return stored
    is_array = isinstance(stored, np.ndarray)
    is_whole = is_array and stored.dtype.kind in "iu" and stored.dtype.isnative
    if (is_whole or not is_array) and (
        coded := arrow.coded(arrow.from_numpy(stored) if is_whole else stored)
    ):
        return coded_labels(*coded)
    if kind_of(stored) is None or (not is_array and is_text(stored)):
        objects = stored.tolist() if is_array else stored.to_pylist()
        are_texts = set(map(type, objects)) <= {str, type(None)}
        return labels_of(objects if are_texts else list(map(spell_object, objects)))
    cells: Any = stored if is_text(stored) else values_of(stored)
    distinct, codes = np.unique(cells, return_inverse=True)
    if cells.dtype.kind == "f":  # By way of text, float32's 0.1 stays "0.1".
        shortest = distinct if cells.dtype == np.float64 else distinct.astype(str).astype(float)
        levels = list(map(spelling.spell_number, shortest.tolist()))
    else:
        levels = [str(value).removesuffix(" 00:00:00").lower() for value in distinct.tolist()]
    return Labels(np.where(np.isnan(cells), -1, codes).astype(np.int32), levels)


def coded_labels(codes: NDArray[Any], categories: Any) -> Labels:
    spelled = labels_of(categories) if isinstance(categories, list) else as_labels(categories)
    return Labels.recoded(codes, spelled.codes, spelled.levels)


def to_levels(stored: Any, style: Style, markers: Markers, known: frozenset[str]) -> Labels:
    """Levels that are `known` keep their spelling, and are missing only on the user's word."""
    decimal = None if style.decimal == DOUBTFUL else style.decimal
    missing = markers.texts - known if markers.are_usual else markers.texts

    def spell(cell: str) -> str | None:
        if (cell := cell.strip()) in known:
            return None if cell in missing else cell
        level = spelling.spell_level(cell, decimal)
        if level in missing or cell in missing:
            return None
        return level if level in known or not known else _as_known(known).get(level, level)

    return _respelled(as_labels(stored), spell)


@lru_cache(maxsize=8)
def _as_known(levels: frozenset[str]) -> dict[str, str]:
    """A model may know a level from before Unicode's forms and runs of blanks were merged."""
    return {spelling.spell_level(old): old for old in levels if not spelling.is_number(old)}


def to_numbers(stored: Any, style: Style, markers: Markers) -> tuple[NDArray[np.float64], str]:
    """The numbers, and a cell that had a footnote mark, if one did."""
    noted = ""
    is_plain = style.decimal in (".", None) and not style.unit
    cells = values_of(_parsed(stored, markers, [pa.float64()] if is_plain else []))
    if isinstance(cells, Labels) or cells.dtype.kind == "M":
        labels = _with_values(cells, markers)
        plain = list(map(style.plain, labels.levels))
        _refuse_unread(labels, plain, lambda cell: _why_no_number(cell, style))
        noted = next((cell for cell in labels.levels if cell != spelling.unmarked(cell)), "")
        cells = np.array([*(float(text or "nan") for text in plain), np.nan])[labels.codes]
    for marker in markers.numbers:
        # In a column of float32, -99.99 is not the double -99.99.
        with np.errstate(over="ignore"):
            marked = cells == marker
        cells = np.where(marked, np.nan, cells) if marked.any() else cells
    return cells.astype(np.float64, copy=False), noted


def to_dates(stored: Any, date_format: str | None, markers: Markers) -> NDArray[np.datetime64]:
    cells = values_of(_parsed(stored, markers, () if date_format else _ISO_TYPES))
    if not isinstance(cells, Labels) and cells.dtype.kind == "M":
        return cells
    labels = _with_values(cells, markers)
    ticks = [dates.parse_date(cell, date_format) for cell in labels.levels]
    wanted = dates.described(date_format)
    problem = f"is not a {wanted}. Correct it, or give {flag('date_format')}. {_REMEDIES}"
    _refuse_unread(labels, ticks, lambda _: problem)
    return np.array([*ticks, _NAT], np.int64).view(dates.DATETIME)[labels.codes]


def filled_down(values: Values, above: Any) -> Values:
    """With the value above in each gap. `above` holds the rows before these, if there are any."""
    if isinstance(values, Labels):
        last = [above.levels[code] for code in above.codes[-1:] if code >= 0] if above else []
        cells: list[Any] = [*last, *map([*values.levels, None].__getitem__, values.codes.tolist())]
        filled: Any = accumulate(cells, lambda old, new: new or old)
        return labels_of(list(filled)[len(last) :])
    joined = values if above is None else np.append(above[-1:], values)
    sources = np.maximum.accumulate(np.where(np.isnan(joined), 0, np.arange(len(joined))))
    return joined[sources[len(joined) - len(values) :]]


def _parsed(stored: Any, markers: Markers, types: Sequence[Any]) -> Any:
    """Text as the first of these types that Arrow can read it all as, or else as it was."""
    if not is_text(stored):
        return stored
    stored = as_labels(stored) if isinstance(stored, np.ndarray) else stored
    text = arrow.from_labels(stored) if isinstance(stored, Labels) else stored
    for type_ in types if arrow.is_text(text.type) else ():
        with suppress(pa.ArrowInvalid):
            return arrow.nulled(text, list(markers.texts)).cast(type_)
    return stored


def _respelled(labels: Labels, spell: Callable[[str], str | None]) -> Labels:
    """Rewrite each level in use, merging those that become equal."""
    is_used = np.zeros(len(labels.levels) + 1, bool)
    is_used[labels.codes] = True
    used = np.flatnonzero(is_used[:-1])
    merged = labels_of([spell(labels.levels[code]) for code in used.tolist()])
    numbers = np.full(len(labels.levels), -1)
    numbers[used] = merged.codes
    return Labels.recoded(labels.codes, numbers, merged.levels)


def _with_values(cells: Values, markers: Markers) -> Labels:
    return _respelled(
        as_labels(cells), lambda cell: None if markers.has_no_value(cell.strip()) else cell.strip()
    )


def _refuse_unread(labels: Labels, readings: Sequence[Any], why: Callable[[str], str]) -> None:
    if None in readings:
        unread = np.array([*(reading is None for reading in readings), False])
        index = int(unread[labels.codes].argmax())
        cell = labels.levels[labels.codes[index]]
        raise BadCell(index, cell, why(cell))


def _why_no_number(cell: str, style: Style) -> str:
    bare, unit = (cell, "") if spelling.is_number(cell) else spelling.split_unit(cell)
    if unit == style.unit and spelling.is_number(bare):
        if style.decimal in (".", ","):
            return (
                f"is not a number with the decimal mark {style.decimal!r} that applies there. "
                "Correct it. Only if every number in the table has the other mark, give that "
                f"with {flag('decimal')}."
            )
        return f"could have a decimal mark or a thousands mark. Say which with {flag('decimal')}."
    if style.unit:
        return f"is not a number in {style.unit!r}, the unit of the others. Correct it. {_REMEDIES}"
    if spelling.is_quantity(cell):
        return f"has a unit or a sign that other cells lack. Write it as 3.6 or -3.6. {_REMEDIES}"
    return f"is not a number. Correct it. {_REMEDIES}"
