"""Users' text in exported code: as identifiers, and in comments. Neither can become code."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from regpoly.columns import Column, Date, Factor
from regpoly.export.digits import spelled
from regpoly.export.formula import Formula
from regpoly.export.nested import Nested
from regpoly.support.errors import RegpolyError
from regpoly.support.names import printable

# Centred variables, running sums and the numbers of levels. Helpers begin with an underscore.
_TEMPORARY = re.compile(r"[usk]\d+")
_LEVELS_SHOWN = 8


def identifiers(names: Sequence[str], reserved: Collection[str]) -> list[str]:
    """A distinct ASCII identifier for each name, as like it as may be."""
    chosen: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
        stem = re.sub("[^A-Za-z0-9]+", "_", "".join(letters)).strip("_")[:60] or f"x{position}"
        stem = f"x_{stem}" if stem[0].isdigit() else stem
        candidate = f"{stem}_" if stem in reserved or _TEMPORARY.fullmatch(stem) else stem
        while candidate in chosen or candidate in reserved:
            candidate = f"{candidate.rstrip('_')}_{position}"
        chosen[candidate] = None
    return list(chosen)


def check_function_name(name: str, reserved: Collection[str], language: str) -> None:
    if not isinstance(name, str) or not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
        raise RegpolyError(
            f"{name!r} cannot name a function. "
            "Use ASCII letters, digits and underscores, beginning with a letter."
        )
    if name in reserved:
        raise RegpolyError(
            f"{name!r} already means something in {language}. "
            f"Choose another name, such as 'predict_{name}'."
        )


def described(formula: Formula, form: Nested, arguments: Sequence[str], dates: str) -> list[str]:
    """The lines of a comment on what the function returns and takes. `dates` is how they come."""
    used = set(form.positions)
    # Python reads a comment on its first two lines for the file's encoding: no names stand there.
    lines = ["A polynomial model, written by regpoly.", "", f"Returns {shown(formula.target)}."]
    for position, (column, argument) in enumerate(zip(formula.columns, arguments, strict=True)):
        source = "" if column.name == argument else f"{shown(column.name)}, "
        meaning = _meaning(column, dates) if position in used else "has no effect"
        lines.append(f"  {argument}: {source}{meaning}")
    return lines


def shown(text: str) -> str:
    """Quoted for a line comment: it cannot end the line, continue it, or close what is around."""
    text = printable(text).replace("<", r"\x3c").replace("??", r"?\x3f").replace("*/", r"*\x2f")
    return f'"{text}"'


def commented(lines: Sequence[str], marker: str) -> str:
    return "\n".join(f"{marker} {line}".rstrip() for line in lines)


def spellings(column: Factor, level: str) -> list[str]:
    """The texts that stand for a level where a table may hold true and false in its own way."""
    if sorted(each.lower() for each in column.levels) != ["false", "true"]:
        return [level]
    digit = str(int(level.lower() == "true"))
    return list(dict.fromkeys([level, level.lower(), level.upper(), digit]))


def _meaning(column: Column, dates: str) -> str:
    if isinstance(column, Factor):
        rest = len(column.levels) - _LEVELS_SHOWN
        levels = ", ".join(map(shown, column.levels[:_LEVELS_SHOWN]))
        return f"one of {levels}" + (f" and {rest:,} more" if rest > 0 else "")
    if isinstance(column, Date):
        low, high = (column.moment(end).astype("M8[s]") for end in (column.low, column.high))
        return f"{dates}, fitted on {low} to {high}"
    return f"fitted on {spelled(column.low)} to {spelled(column.high)}"
