"""Stochastic gradient descent, expanding each row as it comes to it."""

import numpy as np

from regpoly.options import StochasticGradientDescent
from regpoly.rows.batches import Batch
from regpoly.solvers.history import History, milestones
from regpoly.solvers.landscape import Landscape, diverged
from regpoly.support.compiled import (
    BOOL,
    FLOAT,
    INT,
    INTS,
    STRIDED_MATRIX,
    STRIDED_VECTOR,
    VECTOR,
    VECTOR_OUT,
    Floats,
    Ints,
    kernel,
)

_PAUSE_AFTER = 50_000_000


def descend_by_rows(
    landscape: Landscape, batch: Batch, options: StochasticGradientDescent
) -> tuple[Floats, History]:
    """The last point, and the way there."""
    scaling, axes = landscape.problem.scaling, landscape.axes
    terms, size = scaling.terms, min(int(options.batch_size), len(batch))
    decays = options.schedule == "invscaling"
    # A step of 1 / (2‖z‖²) fits a row exactly. Ours starts at a fraction of that for the typical
    # row, and is cut back for any batch that it would overshoot.
    typical = max(float(landscape.hessian().trace()), 1e-300)
    rate = float(options.learning_rate or (0.25 if decays else 0.02) / typical)
    gain = 1 / (scaling.deviation * axes.shrink)
    arguments = (
        batch.x, batch.y, batch.weights_or_ones(), len(batch) / landscape.problem.weight,
        scaling.basis.centre, scaling.basis.scale, terms.parent, terms.variable, scaling.ids,
        scaling.mean - axes.mean / gain, gain, landscape.l1, landscape.l2, landscape.intercept,
        rate, decays, options.learning_rate is None, size,
    )  # fmt: skip

    point, updates, longest = np.zeros(len(gain) + 1), 0, 0.0
    landscape.record(0, point)
    start = landscape.cost(point)
    shuffle = np.random.default_rng(options.random_state)
    stride = size * max(1, _PAUSE_AFTER // (size * len(terms)))
    recorded = set(milestones(options.epochs, len(point)))
    for epoch in range(1, options.epochs + 1):
        order = shuffle.permutation(len(batch))
        for first in range(0, len(order), stride):
            updates, length = _updates(*arguments, order[first : first + stride], updates, point)
            longest = max(longest, length)
        cost = landscape.cost(point)
        risky = options.learning_rate is not None and rate * longest > 1
        if risky and not cost <= start * (2 if epoch == options.epochs else 1e3):
            raise diverged(rate, f"in epoch {epoch:,}", 0.25 / longest)
        stopped = landscape.wants_stop(options.callback, epoch, point)
        if stopped or epoch in recorded:
            landscape.record(epoch, point)
        if stopped:
            break
    return point, landscape.history(rate, False)


@kernel(
    STRIDED_MATRIX, STRIDED_VECTOR, STRIDED_VECTOR, FLOAT, VECTOR, VECTOR, INTS, INTS, INTS,
    VECTOR, VECTOR, VECTOR, VECTOR, BOOL, FLOAT, BOOL, BOOL, INT, INTS, INT, VECTOR_OUT,
)  # fmt: skip
def _updates(
    x: Floats, y: Floats, weights: Floats, to_mean_one: float, centre: Floats, scale: Floats,
    parent: Ints, variable: Ints, ids: Ints, offset: Floats, gain: Floats, l1: Floats, l2: Floats,
    intercept: bool, rate: float, decays: bool, capped: bool, size: int,
    order: Ints, updates: int, point: Floats,
) -> tuple[int, float]:  # fmt: skip
    """The number of updates so far, and the largest w·‖z‖² of a row."""
    count, v = len(ids), point[1:]
    u, values = np.empty(len(centre)), np.empty(len(parent))
    z, slope = np.empty(count), np.zeros(count)
    values[0], longest = 1.0, 0.0
    for first in range(0, len(order), size):
        rows = min(size, len(order) - first)
        constant_slope = curvature = 0.0
        for at in range(first, first + rows):
            row = order[at]
            for i in range(len(centre)):
                u[i] = (x[row, i] - centre[i]) / scale[i]
            for term in range(1, len(parent)):
                values[term] = values[np.uint64(parent[term])] * u[np.uint64(variable[term])]
            error, length = point[0] - y[row], 1.0 if intercept else 0.0
            for j in range(count):
                z[j] = (values[np.uint64(ids[j])] - offset[j]) * gain[j]
                error += v[j] * z[j]
                length += z[j] * z[j]
            weight = weights[row] * to_mean_one
            longest, curvature = max(longest, weight * length), curvature + weight * length / rows
            error *= weight / rows
            constant_slope += error
            for j in range(count):
                slope[j] += error * z[j]
        updates += 1
        step = 2 * rate / np.sqrt(np.sqrt(updates)) if decays else 2 * rate
        if capped and step * curvature > 1:
            step = 1 / curvature
        if intercept:
            point[0] -= step * constant_slope
        for j in range(count):
            new = v[j] - step * slope[j]
            bound = step * l1[j]
            new -= bound if new > bound else -bound if new < -bound else new
            v[j], slope[j] = new / (1 + step * l2[j]), 0.0
    return updates, longest
