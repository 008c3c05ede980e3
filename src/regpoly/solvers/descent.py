"""Batch gradient descent. It runs on the summary, so more rows make no step slower."""

import numpy as np

from regpoly.options import GradientDescent
from regpoly.solvers.history import History, milestones
from regpoly.solvers.landscape import Landscape, diverged
from regpoly.summary.precision import EPS
from regpoly.support.compiled import BOOL, FLOAT, INT, MATRIX, VECTOR, VECTOR_OUT, Floats, kernel

_GOING, _CONVERGED, _DIVERGED = range(3)
_PAUSE_AFTER = 200_000_000


def descend(landscape: Landscape, options: GradientDescent) -> tuple[Floats, History]:
    """The last point, and the way there."""
    problem, axes = landscape.problem, landscape.axes
    plain = options.method == "plain"
    hessian = landscape.hessian()
    if plain:  # The accelerated method takes the ridge part in its proximal step instead.
        hessian[1:, 1:] += np.diag(landscape.l2)
    safe = 0.5 / max(float(np.linalg.eigvalsh(hessian)[-1]), 1e-300)
    rate = float(options.learning_rate or safe)
    tol = float((1e-6 if plain else 1e-12) if options.tol is None else options.tol)
    last = int(options.max_iter or (100_000 if plain else 1_000_000))

    point, ahead, momentum = np.zeros(len(problem) + 1), np.zeros(len(problem) + 1), np.ones(1)
    landscape.record(0, point)
    # A safe step can still raise J a little, by hopping across the corner of |θ|.
    unsafe = rate > safe * (2 if plain else 1)
    ceiling = landscape.cost(point) * (1 + 1e-9 if plain else 100) if unsafe else np.inf
    arguments = (
        problem.gram / np.outer(axes.shrink, axes.shrink), problem.cross / axes.shrink,
        axes.mean, landscape.l1, landscape.l2,
        tol * np.sqrt(problem.total) / np.append(1.0, axes.shrink),
        problem.total, problem.scaling.y_mean, landscape.intercept, plain, rate, tol, ceiling,
        point, ahead, momentum,
    )  # fmt: skip
    stride = 1 if options.callback else max(1, _PAUSE_AFTER // (len(point) ** 2 + 50))
    step, status, stopped = 0, _GOING, False
    for milestone in milestones(last, len(point)):
        while step < milestone and status == _GOING and not stopped:
            taken, status = _steps(*arguments, min(stride, milestone - step))
            step += taken
            if status == _DIVERGED:
                raise diverged(rate, f"at step {step:,}", safe)
            stopped = landscape.wants_stop(options.callback, step, point)
        landscape.record(step, point)
        if status == _CONVERGED or stopped:
            break
    return point, landscape.history(rate, status == _CONVERGED)


@kernel(
    MATRIX, VECTOR, VECTOR, VECTOR, VECTOR, VECTOR, FLOAT, FLOAT, BOOL, BOOL, FLOAT, FLOAT, FLOAT,
    VECTOR_OUT, VECTOR_OUT, VECTOR_OUT, INT,
)  # fmt: skip
def _steps(
    gram: Floats, cross: Floats, mean: Floats, l1: Floats, l2: Floats, flat: Floats,
    total: float, y_mean: float, intercept: bool, plain: bool,
    rate: float, tol: float, ceiling: float,
    point: Floats, ahead: Floats, momentum: Floats, steps: int,
) -> tuple[int, int]:  # fmt: skip
    """The gradient is taken at `ahead`, which for the plain method is the point itself."""
    terms, v = len(cross), ahead[1:]
    slope, previous = np.empty(terms + 1), np.inf
    for step in range(steps + 1):
        offset = ahead[0] - y_mean
        for j in range(terms):
            offset += mean[j] * v[j]
        cost = total + offset * offset
        slope[0] = offset if intercept else 0.0
        for j in range(terms):
            pull = -cross[j]
            for k in range(terms):
                pull += gram[j, k] * v[k]
            cost += v[j] * (pull - cross[j] + l2[j] * v[j]) + 2 * l1[j] * abs(v[j])
            slope[j + 1] = pull + offset * mean[j]
        if not cost <= ceiling:
            return step, _DIVERGED
        if plain and abs(cost - previous) < tol:
            return step, _CONVERGED
        if step == steps:
            break
        previous = cost

        if plain:
            point[0] = ahead[0] = ahead[0] - 2 * rate * slope[0]
            for j in range(terms):
                corner = l1[j] if v[j] > 0 else -l1[j] if v[j] < 0 else 0.0
                point[j + 1] = v[j] = v[j] - 2 * rate * (slope[j + 1] + corner + l2[j] * v[j])
            continue

        # FISTA. The momentum starts afresh whenever it points uphill.
        uphill, settled = 0.0, True
        for j in range(terms + 1):
            new = ahead[j] - 2 * rate * slope[j]
            if j:
                shrunk = max(abs(new) - 2 * rate * l1[j - 1], 0.0) / (1 + 2 * rate * l2[j - 1])
                new = shrunk if new > 0 else 0.0 - shrunk
            uphill += (ahead[j] - new) * (new - point[j])
            settled &= abs(new - ahead[j]) <= 2 * rate * flat[j] + 2 * EPS * abs(new)
            slope[j] = new
        now = 1.0 if uphill > 0 else momentum[0]
        momentum[0] = (1 + np.sqrt(1 + 4 * now * now)) / 2
        for j in range(terms + 1):
            ahead[j] = slope[j] + (now - 1) / momentum[0] * (slope[j] - point[j])
            point[j] = slope[j]
        if settled and tol > 0:
            return step + 1, _CONVERGED
    return steps, _GOING
