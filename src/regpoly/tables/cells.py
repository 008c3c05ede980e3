"""A column as its source holds it, and its conversion to numbers, dates or levels.

Stored cells are a NumPy array of numbers or datetimes, or `Labels` of untouched text. Text is
converted once for each distinct cell, not once for each row.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regpoly.tables import dates, spelling
from regpoly.tables.options import flag
from regpoly.tables.table import Labels, Values

_NOT_PLAIN = re.compile(r"[^-+.0-9eE ]")
_NAT = np.iinfo(np.int64).min


class BadCell(Exception):
    """The cell at this index does not fit its column; the table knows where that is."""

    def __init__(self, index: int, text: str, problem: str) -> None:
        self.index, self.text, self.problem = index, text, problem


def labels_of(cells: Sequence[str | None]) -> Labels:
    distinct = dict.fromkeys(cells)
    distinct.pop(None, None)
    levels: list[Any] = list(distinct)
    code = dict(zip([None, *levels], range(-1, len(levels)), strict=True))
    return Labels(np.fromiter(map(code.__getitem__, cells), np.int32, len(cells)), levels)


def spell_object(value: Any) -> str | None:
    """A Python object as the text that reads back as the same value."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, np.timedelta64):
        value = value / np.timedelta64(1, "s")
    elif isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, float | np.floating):
        return spelling.spell_number(float(value))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def cells_of(array: NDArray[Any]) -> Values:
    """Stored cells from any one-dimensional array, masked or not."""
    data, mask = np.ma.getdata(array), np.ma.getmask(array)
    if data.dtype.kind == "m":
        data = data / np.timedelta64(1, "s")
    elif data.dtype.kind == "M":
        data = data.astype(dates.DATETIME, copy=False)
    elif data.dtype.kind == "b":
        return Labels(np.where(mask, -1, data).astype(np.int32), ("false", "true"))
    elif data.dtype.kind not in "fiu":
        objects = array.tolist()
        is_text = set(map(type, objects)) <= {str, type(None)}
        return labels_of(objects if is_text else [spell_object(value) for value in objects])
    if not mask.any():
        return data
    if data.dtype.kind in "iu" and np.abs(data[~mask].astype(float)).max(initial=0) >= 2**53:
        return labels_of([spell_object(value) for value in array.tolist()])
    return np.where(mask, np.datetime64("NaT", "us") if data.dtype.kind == "M" else np.nan, data)


def as_labels(cells: Values) -> Labels:
    """Any stored cells as text."""
    if isinstance(cells, Labels):
        return cells
    distinct, codes = np.unique(cells, return_inverse=True)
    if cells.dtype.kind == "M":
        levels = [text.removesuffix(" 00:00:00") for text in map(str, distinct.tolist())]
    elif cells.dtype.kind == "f":  # By way of text, float32's 0.1 stays "0.1".
        shortest = distinct if cells.dtype == np.float64 else distinct.astype(str).astype(float)
        levels = list(map(spelling.spell_number, shortest.tolist()))
    else:
        levels = list(map(str, distinct.tolist()))
    return Labels(np.where(np.isnan(cells), -1, codes).astype(np.int32), levels)


def respelled(labels: Labels, spell: Callable[[str], str | None]) -> Labels:
    """Rewrite each level in use, merging those that become equal."""
    used = np.flatnonzero(np.bincount(labels.codes + 1, minlength=1)[1:])
    merged = labels_of([spell(labels.levels[code]) for code in used.tolist()])
    recode = np.full(len(labels.levels) + 1, -1, np.int32)
    recode[used] = merged.codes
    return Labels(recode[labels.codes], merged.levels)


def to_levels(cells: Values, decimal: str | None) -> Labels:
    mark = decimal if isinstance(cells, Labels) else "."
    return respelled(as_labels(cells), lambda cell: spelling.spell_level(cell, mark))


def to_numbers(cells: Values, decimal: str | None) -> NDArray[np.float64]:
    if not isinstance(cells, Labels) and cells.dtype.kind != "M":
        return cells.astype(np.float64, copy=False)
    labels = as_labels(cells)
    joined = "".join(labels.levels)
    if not _NOT_PLAIN.search(joined) and (decimal in (".", None) or "." not in joined):
        with suppress(ValueError):
            return np.array([*(float(cell or "nan") for cell in labels.levels), np.nan])[
                labels.codes
            ]
    labels = respelled(labels, _value_or_none)
    plain = [plain_number(cell, decimal) for cell in labels.levels]
    _refuse_unread(labels, plain, lambda cell: _why_no_number(cell, decimal))
    return np.array([*(float(text or "nan") for text in plain), np.nan])[labels.codes]


def to_dates(cells: Values, date_format: str | None) -> NDArray[np.datetime64]:
    if not isinstance(cells, Labels) and cells.dtype.kind == "M":
        return cells
    labels = respelled(as_labels(cells), _value_or_none)
    moments = None if date_format else dates.parse_plain_iso(labels.levels)
    if moments is not None:
        return np.append(moments, np.datetime64("NaT", "us"))[labels.codes]
    ticks = [dates.parse_date(cell, date_format) for cell in labels.levels]
    wanted = f"as {date_format!r} or as 2024-01-31" if date_format else "as 2024-01-31"
    problem = f"is not a date written {wanted}. Correct it, or give {flag('date_format')}."
    _refuse_unread(labels, ticks, lambda _: problem)
    return np.array([*ticks, _NAT], np.int64).view(dates.DATETIME)[labels.codes]


DOUBTFUL = "?"
"""Stands for the decimal mark of a column in which "1.234" may well mean 1234."""


def plain_number(cell: str, decimal: str | None) -> str | None:
    """The cell as `float` reads it, or None if it is not surely one number."""
    if decimal != DOUBTFUL:
        return spelling.plain_number(cell, decimal)
    is_clear = "." not in cell or spelling.decimal_shown_by(cell)
    return spelling.plain_number(cell, None) if is_clear else None


def _value_or_none(cell: str) -> str | None:
    cell = cell.strip()
    return None if spelling.has_no_value(cell) else cell


def _refuse_unread(labels: Labels, readings: Sequence[Any], why: Callable[[str], str]) -> None:
    if None in readings:
        unread = np.array([*(reading is None for reading in readings), False])
        index = int(unread[labels.codes].argmax())
        cell = labels.levels[labels.codes[index]]
        raise BadCell(index, cell, why(cell))


def _why_no_number(cell: str, decimal: str | None) -> str:
    if spelling.is_number(cell):
        if decimal in (".", ","):
            return (
                f"is not a number with the decimal mark {decimal!r} that applies there. "
                f"Correct it, or give {flag('decimal')}."
            )
        return f"could have a decimal mark or a thousands mark. Say which with {flag('decimal')}."
    if spelling.is_quantity(cell):
        return (
            "is a number with a unit or a sign attached. "
            "Leave the bare number in each cell, and put the unit in the column's name."
        )
    return "is not a number. Correct it, or empty the cell to mark it as missing."
