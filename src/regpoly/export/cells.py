"""How the cells of a column may be written, so that exported code reads them as a fit does."""

import re
import unicodedata

import numpy as np

from regpoly.axes import Column, Date, Factor, Number

MISSING_NUMBERS = ("", "?", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "NULL", "null")
"""Where a number or a date belongs. Any other text there gives no answer, and is not filled."""


def spellings(column: Factor, level: str) -> list[str]:
    """The texts that stand for a level: a table may hold accents, true and false in its own way."""
    others = [unicodedata.normalize("NFD", level)]
    if len(column.levels) == 2 and sorted(map(str.lower, column.levels)) == ["false", "true"]:
        others += [level.lower(), level.upper(), str(int(level.lower() == "true"))]
    return [level, *(t for t in dict.fromkeys(others) if t != level and t not in column.levels)]


def numbered(column: Factor) -> dict[str, int]:
    """Each spelling, and the number of its level."""
    return {text: k for k, level in enumerate(column.levels) for text in spellings(column, level)}


def share_of(column: Factor, level: str | None) -> float:
    """What the level's indicator is at a level that the model has not seen."""
    is_shared = column.unknown == "average" and level is not None
    return column.shares[column.levels.index(level)] if is_shared else 0.0


def is_duration(column: Column) -> bool:
    """Whether the number is a span of time, in seconds."""
    return isinstance(column, Number) and column.duration


def is_clock(column: Column) -> bool:
    """Whether the dates are times without a day, which count from the start of 1970-01-01."""
    if not isinstance(column, Date):
        return False
    if column.format is not None:
        return not re.search("%[dmYybBjcxGUW]", column.format)
    first, last = column.moment(column.low), column.moment(column.high)
    return bool(np.datetime64("1970-01-01") <= first and last <= np.datetime64("1970-01-02"))


def origin_microseconds(column: Date) -> int:
    return int(column.moment(0).astype(np.int64))
