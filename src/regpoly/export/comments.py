"""The comment that heads a function: what it returns, and what it takes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from regpoly.axes import Column, Date, Factor
from regpoly.export.bundle import Bundle
from regpoly.export.cells import is_clock, is_duration
from regpoly.export.digits import spelled
from regpoly.support.names import printable

LEVELS_SHOWN = 8


class Times(NamedTuple):
    """In words, how a language is given each kind of time."""

    date: str
    clock: str
    duration: str


def described(
    bundle: Bundle, arguments: Mapping[str, str], used: Collection[str], times: Times
) -> list[str]:
    what = "A polynomial model" if bundle.only else f"{len(bundle.formulas):,} polynomial models"
    # Python reads a comment on its first two lines for the file's encoding: no names stand there.
    lines = [f"{what}, written by regpoly.", "", f"Returns {some(bundle.targets, None, shown)}."]
    for column in bundle.parameters:
        argument = arguments[column.name]
        source = "" if column.name == argument else f"{shown(column.name)}, "
        if column is bundle.groups:
            meaning = f"chooses the model, one of {some(column.levels, LEVELS_SHOWN, shown)}"
        elif column is bundle.subject:
            meaning = "optional: a subject that was fitted adds its effect, and any other none"
        elif column.name not in used:
            meaning = "has no effect"
        else:
            # Several models each have their own range, ends and fill.
            details = training(column, partial(_value, column)) if bundle.only else []
            meaning = ", ".join([_kind(column, times), *details]).removeprefix("a number, ")
        lines.append(f"  {argument}: {source}{meaning}")
    return lines


def shown(text: str) -> str:
    """Quoted for a line comment: it cannot end the line, continue it, or close what is around."""
    text = printable(text).replace("<", r"\x3c").replace("??", r"?\x3f").replace("*/", r"*\x2f")
    return f'"{text}"'


def commented(lines: Sequence[str], marker: str) -> str:
    return "\n".join(f"{marker} {line}".rstrip() for line in lines)


def labelled(key: tuple[str | None, str]) -> str:
    """Which model of several this is."""
    level, target = key
    return f"For {shown(target)}" + ("." if level is None else f" at {shown(level)}.")


def some(names: Sequence[str], most: int | None, spell: Callable[[str], str] = str) -> str:
    rest = len(names) - len(names[:most])
    return ", ".join(map(spell, names[:most])) + f" and {rest:,} more" * bool(rest)


def _kind(column: Column, times: Times) -> str:
    if isinstance(column, Factor):
        return f"one of {some(column.levels, LEVELS_SHOWN, shown)}"
    if isinstance(column, Date):
        return times.clock if is_clock(column) else times.date
    return times.duration if is_duration(column) else "a number"


def _value(column: Column, value: Any) -> str:
    if not isinstance(column, Date):
        return shown(value) if isinstance(value, str) else spelled(value)
    moment = str(column.moment(value).astype("M8[s]"))
    return moment.removeprefix("1970-01-01T") if is_clock(column) else moment


def training(column: Column, value: Callable[[Any], str]) -> list[str]:
    """An input's range, and what is made of other values. `value` spells a setting or a level."""
    if isinstance(column, Factor):
        fill = [] if column.fill is None else [f"{value(column.fill)} if missing"]
        return fill + ["their average if any other"] * (column.unknown == "average")
    details = [f"fitted on {value(column.low)} to {value(column.high)}"]
    if column.held == (column.low, column.high):
        details.append("and held there")
    elif column.held is not None:
        details.append(f"held within {' to '.join(map(value, column.held))}")
    gaps = " or ".join(["missing", *map(spelled, column.markers)])
    return details + ([] if column.fill is None else [f"{value(column.fill)} if {gaps}"])
