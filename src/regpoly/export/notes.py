"""What the reader of an equation needs besides its terms: the lines that begin with "where"."""

import re
from collections.abc import Sequence

import numpy as np

from regpoly.axes import IDENTITY, Column, Date, Factor, Number
from regpoly.export.digits import rounded, spelled
from regpoly.export.statement import Statement
from regpoly.support.names import backticked, quoted

# Past this many inputs, those that the training ranges or medians describe are only counted.
_MOST_NAMED = 8
_MOST_FACTOR_LINES = 2


def notes(statement: Statement) -> list[str]:
    columns = statement.columns
    lines = [
        *_indicators([column for column in columns if isinstance(column, Factor)]),
        *(
            f"{quoted(column.name)} is in {column.unit} since {origin_of(column)}"
            for column in columns
            if isinstance(column, Date)
        ),
        *_holds(statement),
        *_fills([column for column in columns if column.fill is not None]),
        *_averages([c for c in columns if isinstance(c, Factor) and c.unknown == "average"]),
    ]
    return [f"where {line}" for line in lines]


def level_text(level: str) -> str:
    return level if re.fullmatch(r"[\w.+-]+( [\w.+-]+)*", level) else backticked(level)


def origin_of(column: Date) -> str:
    """A date's origin, with the time of day only if it has one."""
    origin = np.datetime64(column.origin, "us")
    unit = next(unit for unit in ("D", "s", "us") if origin.astype(f"M8[{unit}]") == origin)
    text = str(origin.astype(f"M8[{unit}]"))
    return text if unit == "D" else f"{text.replace('T', ' ')} UTC"


def _indicators(factors: Sequence[Factor]) -> list[str]:
    if len(factors) <= _MOST_FACTOR_LINES:
        return [
            f"[{quoted(factor.name)} = ...] is 1 if so, else 0"
            + f"; the baseline is {level_text(factor.levels[0])}" * factor.baseline
            for factor in factors
        ]
    baselines = ", ".join(
        f"{quoted(factor.name)} = {level_text(factor.levels[0])}"
        for factor in factors
        if factor.baseline
    )
    return ["[... = ...] is 1 if so, else 0" + f"; the baselines are {baselines}" * bool(baselines)]


def _holds(statement: Statement) -> list[str]:
    """An end inside the training range changes the values there, so each of those is given."""
    inner: list[str] = []
    outer: list[str] = []
    for column in statement.columns:
        if not isinstance(column, Factor) and column.held is not None:
            low, high = column.held
            is_inner = low > column.low or high < column.high
            (inner if is_inner else outer).append(_held(column, statement.end_precision))
    if len(inner) + len(outer) <= _MOST_NAMED or len(outer) < 2:
        named = "; ".join(inner + outer)
        return [f"values are held within their ends: {named}"] * bool(named)
    rest = f"{len(outer):,} {'other ' * bool(inner)}inputs are held within their training ranges"
    return [f"values are held within their ends: {'; '.join(inner)}"] * bool(inner) + [rest]


def _held(column: Number | Date, precision: float) -> str:
    assert column.held is not None
    low, high = column.held
    transform = column.transform if isinstance(column, Number) else IDENTITY

    def end(value: float) -> str:
        # A power is steep near the end of its domain, which leaves less room there.
        room = high - low if transform.power == 1 else min(high - low, value + transform.shift)
        return spelled(rounded(value, room * precision / max(abs(transform.power), 1)))

    return f"{quoted(column.name)} {end(low)} to {end(high)}"


def _fills(columns: Sequence[Column]) -> list[str]:
    if len(columns) > _MOST_NAMED:
        return [f"a missing value is filled in, for {len(columns):,} inputs"]
    fills = "; ".join(
        f"{quoted(column.name)} "
        + (level_text(fill) if isinstance(fill := column.fill, str) else f"{fill:.10g}")
        for column in columns
    )
    return [f"a missing value is filled in: {fills}"] * bool(columns)


def _averages(factors: Sequence[Factor]) -> list[str]:
    return ["an unseen level counts as each level by its share of the rows"] * bool(factors)
