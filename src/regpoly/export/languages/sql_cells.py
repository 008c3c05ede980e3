"""Reading a column in the SQL that SQLite, DuckDB and PostgreSQL have in common.

They share no function of time, so dates, times and intervals are taken from their text.
"""

import re
from collections.abc import Sequence

import numpy as np

from regpoly.axes import MICROSECONDS, Column, Date, Factor, Variable
from regpoly.export.cells import MISSING_NUMBERS, is_clock, is_duration, share_of, spellings
from regpoly.export.digits import spelled

_DIGITS = "0123456789"
# All that a fit strips from a level. The three databases share no way to escape a character.
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
# The days from the first of March to the first of each month, January first.
_MONTHS = "306337000031061092122153184214245275"


def number(value: float) -> str:
    """With an exponent, which makes it a double and not an integer or a DECIMAL."""
    text = spelled(value)
    return text if "e" in text else f"{text}e0"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def value_of(variable: Variable) -> str:
    """The input as a number, safe to multiply. It means nothing unless `is_readable`."""
    _, column, level, _ = variable
    if isinstance(column, Factor):
        share = share_of(column, level)
        unseen = f"WHEN NOT ({is_among(column, column.levels)}) THEN {number(share)} " * bool(share)
        return f"CASE WHEN {is_among(column, [str(level)])} THEN 1e0 {unseen}ELSE 0e0 END"
    if isinstance(column, Date):
        return f"({_since_origin(column)} / {number(MICROSECONDS[column.unit] / 1e6)})"
    return _duration(_text(column)) if is_duration(column) else _double(identifier(column.name))


def is_missing(column: Column) -> str:
    return f"COALESCE({_text(column)}, '') IN ({_strings(MISSING_NUMBERS)})"


def is_given(column: Factor) -> str:
    """SQLite reads the name of a column that is not there as text, which is then no level."""
    others = ["", *{column.name.strip()} - set(column.levels)]
    return f"{_level(column)} NOT IN ({_strings(others)})"


def is_readable(column: Column) -> str | None:
    """The test that a cell must pass, or None if `value_of` is NULL where it would fail."""
    if isinstance(column, Factor):
        if column.fill == "":  # A subject, who may be anyone or no one.
            return None
        is_open = column.unknown == "average"
        return is_given(column) if is_open else is_among(column, column.levels)
    if isinstance(column, Date) or is_duration(column):
        return None
    # SQLite casts any text to 0, and keeps an empty field of a CSV file as text. A number equals
    # its cast, unless it is an integer too large for a double. The others put NaN above infinity.
    name, cast = identifier(column.name), _double(identifier(column.name))
    test = f"({name} = {cast} OR ABS({cast}) > 9e15) AND ABS({cast}) < 1.79e308"
    test = test if column.fill is None else f"{is_missing(column)} OR {test}"
    # A name such as NA or 850 would pass as text. Only a true column's text equals a number.
    is_number = re.fullmatch(r" *[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)? *", column.name, re.ASCII)
    if not is_number and column.name not in MISSING_NUMBERS:
        return test
    is_there = f"COALESCE(CAST({name} AS TEXT), '') <> {_strings([column.name])}"
    return f"({test}) AND ({is_there}{f' OR {name} = {column.name}' * bool(is_number)})"


def is_among(column: Factor, levels: Sequence[str]) -> str:
    """A level that is a number may be stored as 1.0 or as 1.50."""
    texts = [text for level in levels for text in spellings(column, level)]
    texts += [re.sub(r"^(-?\d)e", r"\1.0e", t) for t in texts if re.fullmatch(r"-?\de[-+]\d+", t)]
    decimals = [t for t in levels if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d*[1-9])?", t)]
    test = f"{_level(column)} IN ({_strings(texts)})"
    padded = _strings([text if "." in text else f"{text}." for text in decimals])
    return f"{test} OR RTRIM({_level(column)}, '0') IN ({padded})" if decimals else test


def _level(column: Factor) -> str:
    if not column.fill:
        return _text(column)
    return f"COALESCE(NULLIF({_text(column)}, ''), {_strings([column.fill])})"


def _strings(texts: Sequence[str]) -> str:
    return ", ".join("'" + text.replace("'", "''") + "'" for text in texts)


def _text(column: Column) -> str:
    spaces = f", '{_SPACES}'" * isinstance(column, Factor)
    return f"TRIM(CAST({identifier(column.name)} AS TEXT){spaces})"


def _double(value: str) -> str:
    return f"CAST({value} AS DOUBLE PRECISION)"


def _digits(text: str, start: int, length: int) -> str:
    """The number that stands there, or 0 past the end."""
    return _double(f"'0' || SUBSTR({text}, {start}, {length})")


def _since_origin(column: Date) -> str:
    """In seconds."""
    text, origin = _text(column), column.moment(0)
    is_date = f"{text} LIKE '____-__-__%' AND SUBSTR({text}, 6, 2) BETWEEN '01' AND '12'"
    dated = f"WHEN {is_date} THEN {_moment(text, origin)}"
    if not is_clock(column):
        return f"CASE {dated} END"
    start = number(float((origin - np.datetime64("1970-01-01")) / np.timedelta64(1, "s")))
    clock = f"WHEN {text} LIKE '%:%' AND LTRIM({text}, '{_DIGITS}:.') = ''"
    # Only a model that does not know how its times were written may have had true dates.
    return f"CASE {clock} THEN {_clock(text)} - {start} {dated * (column.format is None)} END"


def _moment(text: str, origin: np.datetime64) -> str:
    """The seconds from `origin` to ISO 8601 text. Years begin in March, so a leap day ends one."""
    month = f"CAST(SUBSTR({text}, 6, 2) AS INTEGER)"
    year = f"FLOOR({_digits(text, 1, 4)} + ({month} - 2.5e0) / 12e0)"
    midnight = origin.astype("M8[D]")
    first = int((midnight - np.datetime64("0000-02-29")).astype(np.int64))
    before = _double(f"SUBSTR('{_MONTHS}', 3 * {month} - 2, 3)")
    leaping = f"FLOOR({year} * 365.25e0) - FLOOR(FLOOR({year} / 100e0) * 0.75e0 + 0.75e0)"
    days = f"{leaping} + {before} + {_digits(text, 9, 2)} - {first}e0"
    tail = f"RTRIM(SUBSTR({text}, 17), 'Z')"
    zone = f"LTRIM({tail}, '{_DIGITS}:. ')"
    sign, plain = _double(f"SUBSTR({zone}, 1, 1) || '1'"), f"REPLACE({zone}, ':', '')"
    ahead = f"{sign} * ({_digits(zone, 2, 2)} * 60e0 + {_digits(plain, 4, 2)})"
    minutes = f"({days}) * 1440e0 + {_digits(text, 12, 2)} * 60e0 + {_digits(text, 15, 2)}"
    start = number(float((origin - midnight) / np.timedelta64(1, "s")))
    seconds = _digits(f"REPLACE({tail}, {zone}, '')", 2, 20)
    return f"({minutes} - {ahead}) * 60e0 - {start} + {seconds}"


def _clock(text: str) -> str:
    """The seconds in H:MM or H:MM:SS, with any number of hours. No text is 0."""
    rest = f"LTRIM({text}, '{_DIGITS}')"
    hours = _double(f"'0' || SUBSTR({text}, 1, LENGTH({text}) - LENGTH({rest}))")
    return f"({hours} * 3600e0 + {_digits(rest, 2, 2)} * 60e0 + {_digits(rest, 5, 20)})"


def _duration(text: str) -> str:
    """The seconds in a number, or in an interval such as "-1 days +02:00:00". Months have none."""
    days = f"RTRIM({text}, '{_DIGITS}:.+-')"
    clock = f"SUBSTR({text}, LENGTH({days}) + 1)"
    count = _double(f"COALESCE(NULLIF(RTRIM({days}, ' days'), ''), '0')")
    sign = f"CASE WHEN {clock} LIKE '-%' THEN -1e0 ELSE 1e0 END"
    interval = f"{count} * 86400e0 + {sign} * " + _clock(f"LTRIM({clock}, '+-')")
    return (
        f"CASE WHEN {text} = '' THEN NULL WHEN LTRIM({text}, '{_DIGITS}.+-e') = ''"
        f" THEN {_double(text)} WHEN LTRIM({text}, '{_DIGITS}:.+- days') = '' THEN {interval} END"
    )
