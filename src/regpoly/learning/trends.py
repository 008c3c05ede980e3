"""How much of a trend to continue beyond each end of an input, as the fit's outer part shows."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from regpoly.axes import Column, Date, Factor, Variable, coding
from regpoly.fitted.trend import Trend
from regpoly.fitted.uncertainty import Uncertainty
from regpoly.polynomial import Polynomial
from regpoly.search.rules import LAW_SCORE
from regpoly.support.compiled import Floats

# The fit is followed inward from an end to these quantiles, along this many of the outermost rows.
_INWARD, _ROWS = np.array([0.0, 0.01, 0.15, 0.5]), 48


def trends_of(
    columns: Sequence[Column], polynomial: Polynomial, settings: Floats, positions: Sequence[int],
    uncertainty: Uncertainty | None = None,
) -> Iterator[Trend]:  # fmt: skip
    """For the inputs at these `positions`, from a sample of the rows. Their seasons stay put."""
    spans, variables = coding.spans_of(columns), coding.variables_of(columns)
    count = max(int(_INWARD[2] * len(settings)), 3)
    orders = np.argsort(settings[:, positions].T, kind="stable")
    outer = np.stack([orders[:, :count], orders[:, ::-1][:, :count]], axis=1)
    followed, places = np.unique(outer[..., :: -(-count // _ROWS)], return_inverse=True)
    x = coding.variables_at(columns, settings[followed])
    for position, of_ends in zip(positions, places, strict=True):
        column, distinct = columns[position], np.unique(settings[:, position])
        assert not isinstance(column, Factor)
        stops = np.quantile(distinct, [_INWARD, 1 - _INWARD])
        # The last step is from one value to another, as only those were seen.
        stops[:, 1] = distinct[[step := math.ceil(_INWARD[1] * (len(distinct) - 1)), -1 - step]]
        shape = 2, of_ends.shape[1], len(_INWARD)
        rows = np.repeat(x[of_ends.ravel()], len(_INWARD), axis=0)
        for v in range(*spans[position].indices(x.shape[1])):
            if variables[v].highest_power > 1:
                rows[:, v] = np.broadcast_to(variables[v].of(stops)[:, None], shape).ravel()
        fitted, variable = polynomial(rows).reshape(shape), Variable(position, column)
        last = rows.reshape(*shape, -1)[:, shape[1] // 2]
        doubts = np.full(2, np.inf)
        if uncertainty and not isinstance(column, Date):  # A series wanders, however precise it is.
            doubts = uncertainty.of_change(last[:, 0], last[:, 1])
        yield _trend(variable, column.low, -1, stops[0], fitted[0], doubts[0])
        yield _trend(variable, column.high, 1, stops[1], fitted[1], doubts[1])


def _trend(
    variable: Variable, end: float, side: int, stops: Floats, fitted: Floats, doubt: float
) -> Trend:
    """`fitted` is rows × stops, the first of which is the end. `doubt` is the variance of its
    change over the last step."""
    column, transform = variable.column, variable.transform
    assert not isinstance(column, Factor)
    along = transform.forward(stops)
    # A logarithm fades as a trend does, over the distance from its own zero.
    span = abs(end + transform.shift) if transform.power == 0 else column.high - column.low
    with np.errstate(all="ignore"):
        reach = side * span * float(transform.derivative(end))
        changes = fitted[:, :1] - fitted[:, 1:]
        slopes = np.nan_to_num(changes / (along[0] - along[1:]) * reach, posinf=0, neginf=0)
        width = float(np.nan_to_num(abs((along[0] - along[2]) / reach), posinf=0))
        doubted = LAW_SCORE**2 * (doubt + changes[:, 0].var()) / changes[:, 0].mean() ** 2
    (last, near, far), outer = slopes.mean(axis=0).tolist(), slopes[:, 1:]
    steady = min(near, far, key=abs) * (near * far > 0)
    # What differs from row to row is no trend to rely on.
    steady *= steady**2 / (steady**2 + float(outer.var(axis=0).mean())) if steady else 0.0
    # The end's own slope counts where it is as clear as a law. What it has beyond the outer part's
    # is of late, and fades the sooner.
    clear = float(np.nan_to_num(1 / (1 + doubted)))
    slope = steady + clear * (last - steady)
    borne = max(abs(steady) * (steady * slope > 0), abs(near) * width, _INWARD[1] * abs(slope))
    share = min(float(borne / abs(slope)), 1.0) if slope else 1.0
    drift = (1 - clear) * (near - far) ** 2 * width
    deviation = float(np.sqrt(np.square(outer - slope).mean() + (slope / 10) ** 2))
    sizes = (share * size for size in (side * span, slope, drift, deviation))
    return Trend(variable.position, end, *sizes)
