"""A bound on what the nested form loses in single precision, by following each rounding."""

import math
from typing import NamedTuple

import numpy as np

from regpoly.columns import MICROSECONDS, Date, Factor
from regpoly.export.nested import Centred, Nested, Node
from regpoly.support.errors import RegpolyError

# A rounding changes a value by up to this fraction, or by _TINY if it is flushed to zero.
_UNIT, _TINY, _HUGE = 2.0**-24, 2.0**-126, 2.0**127


class _Bound(NamedTuple):
    """The exact value is at most `size` in magnitude, and the computed one within `error` of it."""

    size: float
    error: float


def worst_error(form: Nested) -> float:
    """The bound within the inputs' ranges, rounded up to two digits."""
    variables = {v: _variable(centred) for v, centred in form.variables.items()}
    # The margin covers the double-precision model's own rounding, which is far smaller.
    error = _node(form.root, variables).error * 1.001
    step = 10.0 ** (math.floor(math.log10(error)) - 1)
    return math.ceil(error / step) * step


def _node(node: Node, variables: dict[int, _Bound]) -> _Bound:
    size = abs(node.constant)
    error = _literal(node.constant)
    for v, branch in node.branches:
        a, b = _node(branch, variables), variables[v]
        inherited = a.size * b.error + b.size * a.error + a.error * b.error
        size += a.size * b.size
        error += inherited + _rounding(a.size * b.size + inherited)
    # Whatever the order of the additions, no partial sum exceeds the sum of the magnitudes.
    for _ in node.branches:
        error += _rounding(size + error)
    return _Bound(size, error)


def _variable(centred: Centred) -> _Bound:
    variable, centre, scale = centred
    column = variable.column
    if isinstance(column, Factor):
        return _Bound(1.0, 0.0)
    reach = max(abs(variable.low - centre), abs(variable.high - centre))
    if isinstance(column, Date):
        # It is centred in double precision, from a count of seconds that is itself rounded.
        ends = (column.moment(end).astype(np.int64) for end in (0, column.low, column.high))
        error = 2.0**-50 * float(max(map(abs, ends))) / MICROSECONDS[column.unit]
    else:
        _require(_TINY <= scale <= _HUGE and (not column.log or column.low >= _TINY))
        error = _rounding(max(abs(column.low), abs(column.high)))
        if column.log:
            # The input's relative error becomes an absolute one; logf is allowed two ulps.
            error = 2 * _UNIT + 4 * _rounding(max(abs(variable.low), abs(variable.high)))
        error += _literal(centre)
    return _Bound(reach / scale, (error + _rounding(reach + error)) / scale + _TINY)


def _rounding(size: float) -> float:
    """Half the gap between floats of this size."""
    _require(size <= _HUGE)
    return (math.ldexp(_UNIT, math.frexp(size)[1] - 1) if size else 0.0) + _TINY


def _literal(value: float) -> float:
    _require(abs(value) <= _HUGE)
    return abs(value - float(np.float32(value))) + _TINY


def _require(fits: bool) -> None:
    if not fits:
        raise RegpolyError(
            "The model's numbers are too large or too small for single precision. "
            "Export to 'c', or fit it in other units."
        )
