"""The inputs of a model, described from the first look at its table."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import filterfalse
from typing import Any

import numpy as np
from msgspec import structs

from regpoly.axes import MICROSECONDS, Column, Date, DateUnit, Factor, Gap, Number
from regpoly.axes.column import MISSING_LEVEL
from regpoly.rows.extent import Extent
from regpoly.rows.levels import names_subjects
from regpoly.rows.request import ColumnChoices
from regpoly.rows.roles import Roles
from regpoly.rows.survey import Survey
from regpoly.support.errors import RegpolyError
from regpoly.support.limits import MAX_LEVELS

_WORD = re.compile(r"[a-zA-Z]")


def columns_of(
    roles: Roles, found: Survey, measured: Extent, choices: ColumnChoices
) -> tuple[tuple[Column, ...], Extent]:
    """The inputs, and the extent of their variables."""
    numbers = iter(np.array([measured.mean, measured.low, measured.high]).T)
    columns: list[Column] = []
    extents: list[Any] = []
    for name in roles.features:
        kind, fill = roles.kinds[name], roles.fills.get(name)
        if kind.type == "text":
            factor = _factor(name, found, measured.weight, choices, fill is not None)
            columns.append(factor)
            extents += [[share, 0, 1] for share in factor.shares[1:]]
            continue
        assert not isinstance(fill, str)
        setting = next(numbers)
        extras = (Gap(),) * (fill is not None and name in found.missing and not choices.is_stated)
        if kind.type == "date":
            date = _date(name, setting[1], setting[2], kind.date_format)
            fill = None if fill is None else float(date.elapsed(np.array(fill)))
            columns.append(structs.replace(date, fill=fill, extras=extras))
            setting = date.elapsed(setting)
        else:
            _, low, high = setting.tolist()
            columns.append(
                Number(
                    name,
                    low,
                    high,
                    fill=fill,
                    duration=kind.duration,
                    extras=extras,
                    unit=kind.unit,
                )
            )
        extents += [setting, *[[found.missing[name] / found.total, 0, 1]] * len(extras)]
    mean, low, high = np.array([*extents, *numbers]).T.copy()
    columns = [structs.replace(column, down=roles.kinds[column.name].down) for column in columns]
    return tuple(columns), replace(measured, mean=mean, low=low, high=high)


def _factor(name: str, found: Survey, weight: float, choices: ColumnChoices, fills: bool) -> Factor:
    if len(found.seen[name]) > MAX_LEVELS:
        raise RegpolyError(
            f"{name!r} has more than {MAX_LEVELS:,} levels, which is the limit for a factor. "
            "Merge its rare levels, or leave it out of the features."
        )
    weights, is_subject = found.levels[name], names_subjects(name) and not choices.is_stated
    asked = name.strip().casefold() in {other.strip().casefold() for other in choices.categorical}
    levels, fill = in_order(weights) if asked or is_subject else sorted(weights), None
    if fills:
        # Where training met no gap, the commonest level does what the median does for a number.
        fill = MISSING_LEVEL if MISSING_LEVEL in weights else max(levels, key=weights.__getitem__)
        levels.sort(key=MISSING_LEVEL.__eq__)
    shares = tuple(weights[level] / weight for level in levels)
    # A new subject is no slip of the pen.
    unknown: Any = "average" if is_subject and choices.unknown == "error" else choices.unknown
    return Factor(name, tuple(levels), shares=shares, unknown=unknown, fill=fill)


def in_order(levels: Iterable[str]) -> list[str]:
    """Numbers by their size, and then any other text."""

    def size(level: str) -> float:
        try:
            return min(np.inf, float(level))
        except ValueError:
            return np.inf

    # Trying every word as a number would be most of the work.
    ordered = sorted(levels)
    sizes = {level: size(level) for level in filterfalse(_WORD.match, ordered)}
    return sorted(ordered, key=lambda level: sizes.get(level, np.inf)) if sizes else ordered


def _date(name: str, first: float, last: float, date_format: str | None) -> Date:
    """Count in the largest unit that the range holds twice, from the start of the first one."""
    fitting = (unit for unit, length in MICROSECONDS.items() if last - first >= 2 * length)
    unit: DateUnit = next(fitting, "seconds")
    length = MICROSECONDS[unit]
    origin = int(first) // length * length
    written = np.datetime_as_string(np.datetime64(origin, "us"), "D" if unit == "days" else "s")
    low, high = ((float(end) - float(origin)) / length for end in (first, last))
    return Date(name, low, high, str(written), unit, date_format)
