"""The search for the points where a constrained slope is lowest."""

import numpy as np

from regpoly.polynomial.expansion import expand
from regpoly.solvers.convex.slopes import Slope
from regpoly.summary.precision import EPS
from regpoly.support.compiled import Floats

_NEWTON_STEPS = 25
_FRACTIONS = np.array([1, 1 / 4, 1 / 16, 1 / 256, 0])
# Points to go downhill from, in a quick search and in a thorough one, which looks at more first.
_QUICK, _THOROUGH, _THOROUGH_POINTS = 48, 384, 16_384


def lowest(slope: Slope, z: Floats, near: Floats, seed: int | None = None) -> tuple[Floats, Floats]:
    """Local minima and their values, lowest first. Some searches start from `near`.

    With a `seed` the search is thorough, and has points of its own.
    """
    coef, most = slope.matrix @ z, _QUICK if seed is None else _THOROUGH
    points = slope.grid if seed is None else slope.points(_THOROUGH_POINTS, seed)
    order = np.argsort(slope.values(coef, points), kind="stable")
    # The lowest points crowd into one basin, so as many again are spread over the box.
    starts = np.vstack([points[order[:most]], points[:: -(-len(points) // most)]])
    at_knots = slope.moved_to(starts[0], slope.sides)
    starts = np.vstack([_swept(slope, coef, starts), near, at_knots])
    ends = _downhill(slope, coef, starts) if len(slope.axes) else starts
    values = slope.values(coef, ends)
    order = np.argsort(values, kind="stable")
    cells = np.round(ends[order][:, slope.varies] / slope.half[slope.varies] * 1e3) + 0.0
    cells = np.column_stack([cells, slope.pieces(ends[order])])
    kept = order[np.sort(np.unique(cells, axis=0, return_index=True)[1])]
    return ends[kept], values[kept]


def _swept(slope: Slope, coef: Floats, points: Floats) -> Floats:
    """Each input in turn goes to its lowest level or value, over any hill. A point keeps one of
    its inputs, or all would end in the same dip: every other one the constrained input."""
    points, basis, lines = slope.stepped(points), slope.basis, slope.lines
    turns, is_odd = np.divmod(np.arange(len(points)), 2)
    for at, (variables, values, part, table) in enumerate(lines):
        is_own = variables[0] == slope.direction.variable
        moving = np.where(is_odd, turns % len(lines) != at, not is_own)
        x = points[moving]
        x[:, variables] = (basis.centre + basis.scale)[variables]
        by_part = coef[:, None] * (part[:, None] == np.arange(len(table)))
        heights = expand(slope.terms, basis, x).T @ by_part @ table
        x[:, variables] = values[heights.argmin(axis=1)]
        points[moving] = x
    return points


def _downhill(slope: Slope, coef: Floats, points: Floats) -> Floats:
    """Newton's method from every point at once, within its piece and at its levels."""
    axes, count, half = slope.axes, len(slope.axes), slope.half[slope.axes]
    box, along = slope.constraints, slope.direction.variable
    ends = np.array([box.low[along], *slope.sides, box.high[along]]).reshape(-1, 2)
    starts, stops = ends[slope.pieces(points)].T
    lows, highs = slope.moved_to(box.low, starts), slope.moved_to(box.high, stops)
    first = np.column_stack([slope.along(v, coef) for v in axes.tolist()])
    second = np.hstack([slope.along(v, first) for v in axes.tolist()])
    points, going = points.copy(), np.arange(len(points))
    noise = EPS * np.abs(coef).sum()
    for _ in range(_NEWTON_STEPS):
        x, low, high = points[going], lows[going][:, axes], highs[going][:, axes]
        gradient, at = slope.values(first, x), x[:, axes]
        free = ~(((at <= low) & (gradient > 0)) | ((at >= high) & (gradient < 0)))
        hessian = slope.values(second, x).reshape(-1, count, count)
        bends, ways = np.linalg.eigh(hessian * free[:, None] * free[:, :, None])
        pulls = np.einsum("pvw,pv->pw", ways, gradient * free)
        # Along a way that bends down or not at all, go as far as the box is wide.
        pulls /= np.maximum(bends, np.maximum(np.abs(pulls) / 2, noise + 1e-300))
        moves = np.einsum("pvw,pw->pv", ways, pulls) * free * half
        trials = np.repeat(x[:, None], len(_FRACTIONS), axis=1)
        reached = at[:, None] - _FRACTIONS[:, None] * moves[:, None]
        trials[:, :, axes] = np.clip(reached, low[:, None], high[:, None])
        values = slope.values(coef, trials.reshape(-1, x.shape[1])).reshape(len(x), -1)
        points[going] = trials[np.arange(len(x)), values.argmin(axis=1)]
        if not len(going := going[values[:, -1] - values.min(axis=1) > noise]):
            break
    return points
