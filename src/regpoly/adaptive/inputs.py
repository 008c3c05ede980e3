"""Which inputs get a logarithm, and where each is held."""

import math
from collections.abc import Collection, Sequence

import numpy as np
from msgspec import structs

from regpoly.axes import (
    LOG,
    Column,
    Date,
    Factor,
    Number,
    Power,
    Variable,
    variables_of,
)
from regpoly.support.compiled import Floats

_SKEWED = 1.0
# A tail is the outer 0.2% of the rows. It is cut off if it adds 15% to the width of the rest.
_TAIL, _LONG_TAIL = 0.002, 0.15
# In a table too small to have such a tail, one value is cut off if it adds this much.
_WILD, _ROWS_TO_TELL_WILD = 3.0, 20


def prepared(columns: Sequence[Column], x: Floats, as_given: Collection[int]) -> tuple[Column, ...]:
    """The columns that adaptive terms take, from a sample `x` of the variables of these.

    An input keeps a transform that it has, and those at the positions `as_given` get none.
    """
    last = {variable.position: v for v, variable in enumerate(variables_of(columns))}
    result: list[Column] = []
    for position, column in enumerate(columns):
        if isinstance(column, Factor):
            # A penalty would pull every level toward a baseline, and so depend on their names.
            result.append(structs.replace(column, baseline=len(column.levels) <= 2))
            continue
        transform = Variable(position, column).transform
        values = np.sort(np.clip(transform.inverse(x[:, last[position]]), column.low, column.high))
        if isinstance(column, Number) and transform.is_identity and position not in as_given:
            column = structs.replace(column, transform=_transform(column, values))
        result.append(structs.replace(column, held=_ends(column, values)))
    return tuple(result)


def skewness(values: Floats) -> float:
    deviation = (values - values.mean()) / (np.ptp(values) or 1.0)
    square = deviation * deviation
    return float((square * deviation).mean() / max(square.mean(), 1e-100) ** 1.5)


def _transform(column: Number, values: Floats) -> Power:
    """A logarithm for a long right tail. A few wild values make no such tail."""
    cut = _tail_rows(len(values))
    body = values[cut : len(values) - cut]
    if np.count_nonzero(np.diff(body)) < 2 or skewness(body) <= _SKEWED:
        return column.transform
    if column.low > 0:
        return LOG
    least = body[0]
    excess = float(np.median(body[body > least]) - least)
    # Wild values below the body are left to be held; the shift only has to admit them.
    shift = round(excess - column.low, _decimals(excess, 2))
    return Power(0, shift) if column.low + shift > 0 else column.transform


def _tail_rows(rows: int) -> int:
    return max(int(_TAIL * rows), int(rows >= _ROWS_TO_TELL_WILD))


def _ends(column: Number | Date, values: Floats) -> tuple[float, float]:
    cut = _tail_rows(len(values))
    points = np.array([column.low, values[cut], values[-1 - cut], column.high])
    mapped = column.transform.forward(points) if isinstance(column, Number) else points
    below, width, above = np.abs(np.diff(mapped))
    limit = (_LONG_TAIL if _TAIL * len(values) >= 1 else _WILD) * width or np.inf
    low, high = float(points[1]), float(points[2])
    if below > limit:
        low = round(low, _decimals(min(low - column.low, high - low), 3))
    if above > limit:
        high = round(high, _decimals(min(column.high - high, high - low), 3))
    return low if below > limit else column.low, high if above > limit else column.high


def _decimals(size: float, digits: int) -> int:
    """The decimal places that give `size` so many digits."""
    return digits - 1 - math.floor(math.log10(size))
