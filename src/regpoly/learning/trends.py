"""How much of a trend to continue beyond each end of an input, as the fit's outer part shows."""

from collections.abc import Iterator, Sequence

import numpy as np

from regpoly.axes import Column, Factor, Variable, coding
from regpoly.fitted.trend import Trend
from regpoly.polynomial import Polynomial
from regpoly.support.compiled import Floats

# The fit is followed inward from an end to these quantiles, along this many of the outermost rows.
_INWARD, _ROWS = np.array([0.0, 0.15, 0.5]), 48


def trends_of(
    columns: Sequence[Column], polynomial: Polynomial, settings: Floats, positions: Sequence[int]
) -> Iterator[Trend]:
    """For the inputs at these `positions`, from a sample of the rows. Their seasons stay put."""
    spans, variables = coding.spans_of(columns), coding.variables_of(columns)
    count = max(int(_INWARD[1] * len(settings)), 3)
    orders = np.argsort(settings[:, positions].T, kind="stable")
    outer = np.stack([orders[:, :count], orders[:, ::-1][:, :count]], axis=1)
    followed, places = np.unique(outer[..., :: -(-count // _ROWS)], return_inverse=True)
    x = coding.variables_from(columns, coding.encoded_from(columns, settings[followed]))
    for position, of_ends in zip(positions, places, strict=True):
        column, distinct = columns[position], np.unique(settings[:, position])
        assert not isinstance(column, Factor)
        stops = np.quantile(distinct, [_INWARD, 1 - _INWARD])
        shape = 2, of_ends.shape[1], len(_INWARD)
        rows = np.repeat(x[of_ends.ravel()], len(_INWARD), axis=0)
        for v in range(*spans[position].indices(x.shape[1])):
            if variables[v].highest_power > 1:
                rows[:, v] = np.broadcast_to(variables[v].of(stops)[:, None], shape).ravel()
        fitted, variable = polynomial(rows).reshape(shape), Variable(position, column)
        yield _trend(variable, column.low, -1, stops[0], fitted[0])
        yield _trend(variable, column.high, 1, stops[1], fitted[1])


def _trend(variable: Variable, end: float, side: int, stops: Floats, fitted: Floats) -> Trend:
    """`fitted` is rows × stops, the first of which is the end."""
    column, transform = variable.column, variable.transform
    assert not isinstance(column, Factor)
    along = transform.forward(stops)
    # A logarithm fades as a trend does, over the distance from its own zero.
    span = abs(end + transform.shift) if transform.power == 0 else column.high - column.low
    with np.errstate(all="ignore"):
        reach = side * span * float(transform.derivative(end))
        slopes = np.nan_to_num(
            (fitted[:, :1] - fitted[:, 1:]) / (along[0] - along[1:]) * reach, posinf=0, neginf=0
        )
        width = np.nan_to_num(abs((along[0] - along[1]) / reach), posinf=0)
    near, far = slopes.mean(axis=0).tolist()
    gain = min(near, far, key=abs) * (near * far > 0)
    # What differs from row to row is no trend to rely on.
    doubt = float(slopes.var(axis=0).mean())
    gain *= gain**2 / (gain**2 + doubt) if gain else 0.0
    deviation = float(np.sqrt(np.square(slopes - gain).mean() + (gain / 10) ** 2))
    return Trend(
        variable.position, end, side * span, gain, (near - far) ** 2 * float(width), deviation
    )
