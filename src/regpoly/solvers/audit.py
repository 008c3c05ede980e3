"""What a solver's own gap cannot see.

A solver proves its answer optimal for the columns that it was given. Those are rounded, and so is
the polynomial that the user evaluates. Each check here bounds what that can cost, as a share of
the objective, and the certificate takes the worst.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dtrcon

from regpoly.polynomial import Polynomial
from regpoly.rows.batches import Batch, Rows
from regpoly.solvers.problem import Problem, Scaling
from regpoly.solvers.ridge import LeastSquares, rank_of
from regpoly.summary.precision import EPS, GRAM_SQUARES
from regpoly.support.compiled import Floats

# Rounding in `predict` moves the objective at random. Below this share it counts for nothing.
_EVALUATION_NOISE = 1e-7
# A penalty this firm steadies every direction that rounding could hide.
_FIRM = 1e-18


def share_of(excess: float, cost: float, total: float, y_mean: float) -> float:
    """An excess of J over J itself. What the target's last digits leave does not count."""
    size = abs(total) ** 0.5 + abs(y_mean)
    unavoidable = (1e-13 * size) ** 2 + 16 * EPS * size * max(cost, 0.0) ** 0.5
    return float(max(excess - unavoidable, 0.0) / max(cost, 1e-12 * total, 1e-300))


def ridge_excess(problem: Problem, phi: Floats, ridge: Floats, factor: Floats) -> float:
    """By how much a Newton step would lower J."""
    if not len(phi):
        return 0.0
    slopes = problem.slopes(phi) - ridge * phi
    return float(np.square(solve_triangular(factor, slopes, trans="T", check_finite=False)).sum())


def unseen_share(problem: Problem, alpha: float, l1_ratio: float, error: float) -> float:
    """The share of the error that directions lost in the columns' rounding might remove.

    A penalty too faint to matter leaves the true optimum free to use them.
    """
    factors = problem.scaling.factors
    with np.errstate(over="ignore"):
        corner = np.square(alpha * l1_ratio * factors) / max(error, 1e-300)
        steadiness = np.minimum(alpha * (1 - l1_ratio) * factors**2 + corner, 1.0)
    # A Gram matrix is solved on only where it is well conditioned.
    if problem.root is None or steadiness.min(initial=1.0) > _FIRM * (problem.noise / EPS) ** 2:
        return 0.0
    triangle = np.asfortranarray(problem.stacked(steadiness)[:-1, :-1].T)
    firmness = dtrcon(triangle)[0] * np.abs(triangle).sum(axis=0).max()
    return float((problem.noise / max(firmness, problem.noise)) ** 2)


def hides_directions(problem: Problem, found: LeastSquares, rows: Rows | None) -> bool:
    """Whether least squares gave up directions that the data do fix, beyond double precision.

    The powers of one input are independent up to its number of distinct values, however they
    cluster. Among several inputs, only the gap in the singular values can tell.
    """
    if found.rank == len(problem) + len(problem.constant_ids) or not found.is_clear:
        return not found.is_clear
    if rows is None:
        return False
    scaling, intercept = problem.scaling, problem.scaling.intercept
    monomials = scaling.terms.monomials(np.append(scaling.ids, problem.constant_ids))
    pure = ((monomials == monomials[:, :1]) | (monomials < 0)).all(axis=1)
    variables, powers = np.unique(monomials[pure, 0], return_counts=True)
    short = {}
    for v, count in zip(variables.tolist(), powers.tolist(), strict=True):
        alone = np.flatnonzero((pure & (monomials[:, 0] == v))[: len(problem)])
        if (rank := rank_of(problem.select(alone))) < count:
            short[v] = rank + 2
    if not short:
        return False
    values = rows.reduce(partial(_distinct, short), partial(_joined, short), "Counting values")
    return any(
        (len(value) - 1 if intercept else np.count_nonzero(value)) > short[v] - 2
        for v, value in values.items()
    )


def _distinct(most: dict[int, int], batch: Batch) -> dict[int, Floats]:
    return {v: np.unique(batch.x[:, v])[:count] for v, count in most.items()}


def _joined(most: dict[int, int], a: dict[int, Floats], b: dict[int, Floats]) -> dict[int, Floats]:
    return {v: np.union1d(a[v], b[v])[:count] for v, count in most.items()}


def rounding_of(scaling: Scaling, phi: Floats) -> Any:
    """The typical error in evaluating terms, which can cancel: for one φ, or a row for each."""
    with np.errstate(over="ignore", invalid="ignore"):
        return EPS * np.sqrt(np.square(phi) @ np.square(scaling.sizes))


def is_negligible(rounding: Any, error: Any, y_mean: float) -> Any:
    return 16 * (rounding + EPS * abs(y_mean)) <= GRAM_SQUARES * np.sqrt(error)


def evaluated(
    polynomial: Polynomial | None, problem: Problem, rounding: float, error: float, cost: float,
    rows: Rows | None,
) -> tuple[float, float]:  # fmt: skip
    """The error that `predict` has where the solver found `error`, and the gap that this opens."""
    y_mean = problem.scaling.y_mean
    if is_negligible(rounding, error, y_mean):
        return error, 0.0
    if rows is None or polynomial is None:
        measured = float(error + rounding * (rounding + 4 * np.sqrt(error / problem.rows)))
    else:
        squares = rows.reduce(partial(_squared_errors, polynomial), float.__add__, "Checking")
        measured = float(np.fmin(squares / problem.weight, 1e300))
    drift = share_of(abs(measured - error), cost, problem.total, y_mean)
    return measured, drift if not drift <= _EVALUATION_NOISE else 0.0


def _squared_errors(polynomial: Polynomial, batch: Batch) -> float:
    with np.errstate(over="ignore", invalid="ignore"):
        squares = np.square(polynomial(batch.x) - batch.y)
        return float(squares.sum() if batch.weights is None else squares @ batch.weights)
