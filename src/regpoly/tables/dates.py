"""Dates and times of day that come as text."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import numpy as np

from regpoly.tables.table import CLOCK

DATETIME = np.dtype("datetime64[us]")
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)

FORMATS = (
    *(
        order.replace(" ", mark)
        for order in ("%d %m %Y", "%m %d %Y", "%Y %m %d", "%d %m %y", "%m %d %y")
        for mark in "/.-"
    ),
    *("%d %b %Y", "%d-%b-%Y", "%d/%b/%Y", "%d. %b %Y", "%d %b, %Y", "%d%b%Y", "%Y-%b-%d"),
    *("%d-%b-%y", "%d %b %y", "%b %d, %Y", "%b. %d, %Y", "%b %d %Y", "%b %Y", "%b-%Y"),
    *("%a, %d %b %Y", "%A, %d %b %Y", "%A, %b %d, %Y", "%a %b %d %Y"),
    *("%y-%m-%d", "%m/%Y", "%Y/%m", "%Y %b", "%Y-%b", "%Y年%m月%d日"),
)
_DIGITS = ("%Y%m", "%Y%m%d", "%Y%m%d%H%M", "%Y%m%d%H%M%S")
_ISO_DAYS = ("%Y-%m-%d", "%Y-%m")
_CLOCK = re.compile(
    r"(?:^|(?<=\d)T|,?\s+)(?P<hour>\d{1,2}|\d{3,5}(?=:\d\d:)):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+))?)?\s*(?P<half>[AP]M)?"
    r"\s*(?:Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?$",
    re.IGNORECASE | re.ASCII,
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = r"(?:1[89]|2[01])\d\d"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_DAY_SHAPE = re.compile(
    r"\d{1,2}([-/.])\d{1,2}\1(?:\d\d){1,2}|\d{4}([-/.])\d{1,2}\2\d{1,2}|\d{4}年.+日"
    rf"|{_YEAR}[-/](?:0[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])/{_YEAR}"
    rf"|(?:{_WEEKDAY},? )?(?:\d{{1,2}}[-/. ]*{_MONTH}[-/., ]*(?:\d\d){{1,2}}"
    rf"|{_MONTH}[-. ]+(?:\d{{1,2}},? )?\d{{4}})|\d{{4}}-{_MONTH}-\d{{1,2}}"
    rf"|{_YEAR}[- ]{_MONTH}",
    re.IGNORECASE | re.ASCII,
)
# A quarter, a month or an ISO week, as statistical offices and pandas write them.
_PERIOD = re.compile(
    rf"(?P<year>{_YEAR})[-/ ]?(?P<part>Q[1-4]|M\d\d?|W\d\d)"
    rf"|(?P<first>Q[1-4])[-/ ]?(?P<last>{_YEAR})",
    re.IGNORECASE | re.ASCII,
)


def looks_like_date(cell: str) -> bool:
    """Whether a stripped cell has the shape of a date, a time of day, or both."""
    day, clock = _split(cell)
    return bool(_DAY_SHAPE.fullmatch(day) or _PERIOD.fullmatch(day) if day else clock)


def mixes_periods(cells: Sequence[str]) -> bool:
    """As of years and their quarters, which their first days would not tell apart."""
    periods = (cell for cell in cells if _PERIOD.fullmatch(cell) or re.fullmatch(_YEAR, cell))
    return len({"".join(filter(str.isalpha, period)).upper() for period in periods}) > 1


def is_clock(cell: str) -> bool:
    return not _split(cell)[0]


def parse_date(cell: str, date_format: str | None) -> int | None:
    """Microseconds since 1970 in UTC, by the format or else by ISO 8601; None if neither fits.

    A format need only describe the day: a time and a zone may follow in any usual spelling.
    """
    if cell[:1] == "-" and cell[1:2].isdigit() and is_clock(cell):
        return (ticks := parse_date(cell[1:], date_format)) and -ticks
    describes_time = date_format != CLOCK.date_format and re.search("%[HIM]", date_format or "")
    if date_format and describes_time and (whole := _strptime(cell, date_format)) is not None:
        return whole
    day, clock = _split(cell)
    if not day and not clock:
        return None
    midnight = _midnight(day, date_format) if day else 0
    elapsed = _elapsed(clock) if clock else 0
    return None if midnight is None or elapsed is None else midnight + elapsed


def described(date_format: str | None) -> str:
    if date_format == CLOCK.date_format:
        return "time written as 8:15, 8:15:30 or 25:30:00"
    return f"date written {f'as {date_format!r} or ' * bool(date_format)}as 2024-01-31"


def fits_format(cell: str, date_format: str) -> bool:
    # strptime would take the plain number 202411 for a "%Y%m%d".
    if cell.isdigit() and len(cell) != len(date_format) + 2 * date_format.count("%Y"):
        return False
    return parse_date(cell, date_format) is not None


def format_of_digits(cells: Sequence[str]) -> str | None:
    """The format, such as "%Y%m%d", under which all these numbers are dates of our times."""
    if len(set(cells)) < 3 or not all(re.fullmatch(r"(?:19|20)\d{4,12}", cell) for cell in cells):
        return None  # So few could be dates by chance.
    return next((form for form in _DIGITS if all(fits_format(cell, form) for cell in cells)), None)


def days_needing_format(cells: Sequence[str]) -> set[str]:
    """The day parts of those cells that look like dates and are not ISO."""
    days = {_split(cell)[0] for cell in cells}
    return {day for day in days if _DAY_SHAPE.fullmatch(day) and _midnight(day, None) is None}


def best_formats(days: set[str], formats: Sequence[str]) -> list[str]:
    """The formats that read most of these days."""
    few = sorted(days)[:: len(days) // 20 + 1]
    likely = [form for form in formats if any(_midnight(day, form) is not None for day in few)]
    read = {form: sum(_midnight(day, form) is not None for day in days) for form in likely}
    return [form for form in likely if read[form] == max(read.values())]


def _split(cell: str) -> tuple[str, re.Match[str] | None]:
    cell = cell.removeprefix("-") if re.match(r"-\d+:", cell) else cell
    clock = _CLOCK.search(cell) if ":" in cell and len(cell) < 80 else None
    return (cell[: clock.start()], clock) if clock else (cell, None)


@lru_cache(maxsize=1 << 15)
def _midnight(day: str, date_format: str | None) -> int | None:
    formats = [date_format] if date_format else []
    if date_format and "%b" in date_format.lower():  # Either stands for short and full names.
        formats += [date_format.replace("%b", "%B"), date_format.replace("%B", "%b")]
    readings = (_strptime(day, form) for form in (*formats, *_ISO_DAYS))
    return next((reading for reading in readings if reading is not None), _period_start(day))


def _period_start(text: str) -> int | None:
    if not (period := _PERIOD.fullmatch(text)):
        return None
    year, part = period["year"] or period["last"], (period["part"] or period["first"]).upper()
    if part[0] == "W":
        return _strptime(f"{year} {part[1:]} 1", "%G %V %u")
    month = 3 * int(part[1]) - 2 if part[0] == "Q" else int(part[1:])
    return _strptime(f"{year} {month}", "%Y %m")


def _strptime(text: str, date_format: str) -> int | None:
    try:
        moment = datetime.strptime(text, date_format)
        if moment.tzinfo:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        return None
    if not re.search("%[YyGcx]", date_format):
        moment = moment.replace(year=1970)
    return (moment - _EPOCH) // _MICROSECOND


def _elapsed(clock: re.Match[str]) -> int | None:
    """Microseconds from midnight UTC."""
    hour = int(clock["hour"])
    # Alone, "25:30:00" is an elapsed time, but "25:30" may be minutes and "70:30" a ratio.
    if hour > (12 if clock["half"] else 24 if clock.start() or not clock["second"] else hour):
        return None
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"].upper() == "PM" else 0)
    minutes = 60 * hour + int(clock["minute"])
    if clock["sign"]:
        offset = 60 * int(clock["hours"]) + int(clock["minutes"] or 0)
        minutes -= offset if clock["sign"] == "+" else -offset
    fraction = int((clock["fraction"] or "")[:6].ljust(6, "0"))
    return (60 * minutes + int(clock["second"] or 0)) * 1_000_000 + fraction
