"""A fit along one input, for the analyses that walk it. They need know none of its axes.

They walk the input's own variable, were it not held: the input after its transform.
"""

import numpy as np

from regpoly.axes import Factor, Variable, spans_of, variables_of
from regpoly.axes.coding import encoded_from, variables_from
from regpoly.fitted.fitted import Fitted
from regpoly.predict.points import Points
from regpoly.support.compiled import Floats

# A variable is resolved once it strays less than this share of its range from each chord.
_STRAY = 0.01
GOLDEN = (5**0.5 - 1) / 2
"""Steps of this share fall in with no period."""


def points_from(model: Fitted, encoded: Floats) -> Points:
    return Points(variables_from(model.columns, encoded), encoded, np.zeros(len(encoded), bool))


def moved(model: Fitted, encoded: Floats, position: int, values: Floats) -> Points:
    """Encoded rows, with one input set to these values."""
    encoded, column = np.array(encoded, order="F"), model.columns[position]
    encoded[:, spans_of(model.columns)[position]] = encoded_from([column], values[:, None])
    return points_from(model, encoded)


def to_input(variable: Variable, values: Floats) -> Floats:
    """What lies within the range comes back within it, and not a rounding error outside."""
    if variable.transform.is_identity:
        return values
    found, scale = variable.transform.inverse(values), variable.scale
    is_inside = (variable.low <= values) & (values <= variable.high)
    return np.where(is_inside, np.clip(found, *(variable.held or scale.ends)), found)


def shapes_of(model: Fitted, position: int) -> list[Variable]:
    """The further variables of an input that the polynomial uses: its pieces, seasons or copies."""
    column, start = model.columns[position], spans_of(model.columns)[position].start
    if isinstance(column, Factor) or not column.extras:
        return []
    used = set(model.polynomial.terms.variable[1:].tolist())
    further = list(enumerate(variables_of([column]), start))[1:]
    return [variable for v, variable in further if v in used and not variable.is_indicator]


def corners_of(model: Fitted, position: int) -> Floats:
    """The values of the input at which the fit's slope may jump."""
    column = model.columns[position]
    assert not isinstance(column, Factor)
    ends = [trend.end for trend in model.trends if trend.position == position]
    return np.unique([*model.info.knots.get(column.name, ()), *(column.held or ()), *ends])


def reach_of(model: Fitted, position: int) -> tuple[float, float]:
    """The variable's least and most, short of any stretch beyond an end where the fit is level."""
    variable = Variable(position, model.columns[position])
    transform = variable.transform
    least = -np.inf if transform.power in (0, 1) else 0.0
    if variable.held is None:
        return least, np.inf
    (low, high), shapes = variable.held, shapes_of(model, position)
    ways = {np.sign(t.span) for t in model.trends if t.position == position and t.gain}
    for way, end in (-1, low), (1, high):
        beyond = end + way * (high - low) * np.array([0, GOLDEN, 1])
        if any(np.ptp(shape.of(beyond)) for shape in shapes):
            ways.add(way)
    down, up = (-1, 1) if transform.is_rising else (1, -1)
    return least if down in ways else variable.low, np.inf if up in ways else variable.high


def resolved(model: Fitted, position: int, grid: Floats, most: int) -> Floats:
    """A grid of the input's values, with its corners, and finer where one of its shapes bends.

    It stops once it has `most` points or more.
    """
    corners, shapes = corners_of(model, position), shapes_of(model, position)
    grid = np.union1d(grid, corners[(grid.min() < corners) & (corners < grid.max())])
    while shapes and len(grid) < most:
        inner, bends = grid[:-1] + GOLDEN * np.diff(grid), np.zeros(len(grid) - 1, dtype=bool)
        for shape in shapes:
            ends, within = shape.of(grid), shape.of(inner)
            size = np.maximum(shape.high - shape.low, np.abs(within - shape.low))
            with np.errstate(invalid="ignore", over="ignore"):
                bends |= np.abs(ends[:-1] + GOLDEN * np.diff(ends) - within) > _STRAY * size
        if len(finer := np.union1d(grid, inner[bends])) == len(grid):
            break
        grid = finer
    return grid
