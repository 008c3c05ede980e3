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
    encoded = coding.encoded_from(columns, settings)
    x, spans = coding.variables_from(columns, encoded), coding.spans_of(columns)
    variables = coding.variables_of(columns)
    for position in positions:
        column, values = columns[position], settings[:, position]
        assert not isinstance(column, Factor)
        variable = Variable(position, column)
        moving = [
            v for v in range(*spans[position].indices(x.shape[1])) if variables[v].highest_power > 1
        ]
        order, distinct = np.argsort(values, kind="stable"), np.unique(values)
        for side in (-1, 1):
            end = column.high if side > 0 else column.low
            stops = np.quantile(distinct, (1 + side) / 2 - side * _INWARD)
            stops[0] = values[order[-1 if side > 0 else 0]]
            outer = order[::-side][: max(int(_INWARD[1] * len(order)), 3)]
            rows = np.repeat(x[outer[:: -(-len(outer) // _ROWS)]], len(stops), axis=0)
            for v in moving:
                rows[:, v] = np.tile(variables[v].of(stops), len(rows) // len(stops))
            fitted = polynomial(rows).reshape(-1, len(stops))
            yield _trend(variable, end, side, stops, fitted)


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
