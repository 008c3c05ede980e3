"""Ridge and least squares, in closed form."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dpocon, dpotrs, dtrcon, dtrtrs

from regpoly.solvers.problem import Problem, Solutions
from regpoly.summary.precision import (
    CLEARLY_FIXED,
    CLEARLY_FREE,
    EPS,
    GRAM_CONDITION,
    RANK_CUT,
    NeedsRoot,
)
from regpoly.summary.summary import root_of
from regpoly.support import lapack
from regpoly.support.compiled import MATRIX, MATRIX_OUT, VECTOR, Floats, kernel, span
from regpoly.support.parallel import checkpoint

# A move among equally good fits may change the fitted values by this share of the target.
_HARMLESS_MOVE = 1e-10
_KEPT_TERMS = 2_000


@dataclass(frozen=True)
class LeastSquares:
    phi: Floats
    rank: int
    solve: Callable[[Floats], Floats]
    """Applies the inverse of the Gram matrix, or its pseudo-inverse."""
    error: float
    """The relative error of `solve`, roughly."""
    is_clear: bool = True
    """Whether any directions that it leaves out are plainly free, and the others plainly fixed."""


def least_squares(problem: Problem) -> LeastSquares:
    """Where the solution is not unique, the one with the smallest ‖θ‖."""
    count = len(problem)
    if not count:
        return LeastSquares(np.zeros(0), 0, lambda slopes: slopes, 0.0)
    if problem.root is None:
        factor, condition = _cholesky(problem, np.zeros(count))
        solve = _inverse(factor)
        return LeastSquares(solve(problem.cross), count, solve, EPS * condition)
    if problem.root.shape[1] >= count:
        triangle = lapack.triangulate(problem.root.copy())
        factor = np.asfortranarray(triangle[:count, :count].T)
        inverse_condition = dtrcon(factor)[0]
        if inverse_condition > 100 * _cut(problem):
            phi = dtrtrs(factor, triangle[count, :count])[0]
            return LeastSquares(phi, count, _inverse(factor), EPS / inverse_condition)
    return _smallest(problem, problem.root)


def rank_of(problem: Problem) -> int:
    """A problem stays a Gram matrix only while its columns are plainly independent."""
    return len(problem) if problem.root is None else least_squares(problem).rank


def _smallest(problem: Problem, root: Floats) -> LeastSquares:
    directions, values, projected, dropped = _singular(problem)
    phi, scaling = directions @ (projected / values), problem.scaling
    if not len(values):  # Every term is constant on these rows.
        return LeastSquares(phi, 0, np.zeros_like, 0.0)
    if not scaling.standardize and len(values) < len(problem):
        free = np.linalg.qr(directions, mode="complete").Q[:, len(values) :]
        move = free @ np.linalg.lstsq(scaling.units[:, None] * free, scaling.units * phi)[0]
        # In very unequal units the move is so long that it is no longer along free directions.
        harm = np.linalg.norm(move @ root[:-1]) + problem.noise * np.linalg.norm(move)
        phi -= move * (harm <= _HARMLESS_MOVE * np.sqrt(problem.total))
    # Terms far from their centre fade in steps as large as the first, which could leap the gap.
    step = values[:2][-1] / values[0]
    is_clear = len(values) in (len(problem), root.shape[1]) or (
        step * values[-1] > CLEARLY_FIXED * values[0]
        and dropped < max(CLEARLY_FREE, 20 * problem.noise) * values[0]
    )
    return LeastSquares(
        phi, len(values), lambda slopes: directions @ (slopes @ directions / values**2),
        EPS * values[0] / values[-1], bool(is_clear),
    )  # fmt: skip


def ridge(problem: Problem, alphas: Floats) -> Solutions:
    """At positive alphas. One decomposition serves them all if the penalty factors are equal."""
    if not len(problem):
        return Solutions(problem.scaling, np.zeros((len(alphas), 0)), np.zeros(len(alphas)))
    if len(alphas) > 3 and problem.scaling.has_equal_factors:
        phi = _decomposed(problem, alphas)[0]
    else:
        phi = np.array([_at(problem, alpha * problem.scaling.factors**2) for alpha in alphas])
    return certified(problem, phi, alphas)


def ridge_to_zero(problem: Problem, alphas: Floats) -> tuple[Solutions, int]:
    """As `ridge` for standardised terms where the last alpha is 0, and the rank."""
    phi, found = _decomposed(problem, alphas)
    return certified(problem, phi, alphas), found


def certified(problem: Problem, phi: Floats, alphas: Floats) -> Solutions:
    """The gap is what is left of the normal equations, relative to the numbers in them."""
    pull = alphas[:, None] * problem.scaling.factors**2 * phi
    size = np.sqrt(problem.total) + np.abs(phi).sum(axis=1, keepdims=True) + np.abs(pull)
    left = np.abs(problem.slopes(phi) - pull) / np.maximum(size, 1e-300)
    return Solutions(problem.scaling, phi, left.max(axis=1, initial=0.0))


def _decomposed(problem: Problem, alphas: Floats) -> tuple[Floats, int]:
    if problem.root is not None and not _suits_gram(problem, alphas.min()):
        directions, values, projected, _ = _singular(problem)
        return values * projected / (values**2 + alphas[:, None]) @ directions.T, len(values)
    if problem.root is None:
        _cholesky(problem, np.full(len(problem), alphas.min()))
    return _tridiagonal(problem, alphas), len(problem)


def _tridiagonal(problem: Problem, alphas: Floats) -> Floats:
    """With G = Q·T·Qᵀ, each alpha costs one tridiagonal solve; eigenvectors would cost more."""
    count = len(problem)
    reflectors, phi = np.array(problem.gram, order="C"), np.empty((len(alphas), count))
    diagonal, beside, tau = np.empty((3, count))
    work = np.empty(64 * (count + len(alphas)) + 5000)
    lapack.call("dsytrd", "L", count, reflectors, count, diagonal, beside, tau, work, len(work))

    def rotate(rows: Floats, how: str) -> None:
        shape = (count, len(rows), reflectors, count, tau, rows, count, work, len(work))
        lapack.call("dormtr", "L", "L", how, *shape)

    phi[0] = problem.cross
    rotate(phi[:1], "T")
    # The systems of all the alphas stand along the diagonal of one.
    phi[1:], beside[-1] = phi[0], 0.0
    diagonals, besides = diagonal + alphas[:, None], np.tile(beside, len(alphas))
    if lapack.call("dptsv", phi.size, 1, diagonals, besides, phi, phi.size):
        raise NeedsRoot
    rotate(phi, "N")
    return phi


def _suits_gram(problem: Problem, alpha: float) -> bool:
    """Whether a root is large enough, and well enough conditioned, to be worth squaring."""
    if len(problem) < 100 or problem.rows <= len(problem):
        return False
    try:
        return _cholesky(problem, np.full(len(problem), alpha))[1] < GRAM_CONDITION / 10
    except NeedsRoot:
        return False


def _singular(problem: Problem) -> tuple[Floats, Floats, Floats, float]:
    """A's right singular vectors and singular values above the cut, q along the left ones, and
    the largest value below the cut."""
    checkpoint()
    root = problem.require_root()
    directions, values, left = lapack.svd(root[:-1])
    kept = int((values > _cut(problem) * values[0]).sum())
    dropped = float(values[kept:].max(initial=0.0))
    return directions[:, :kept], values[:kept], left[:kept] @ root[-1], dropped


def _cut(problem: Problem) -> float:
    return max(RANK_CUT, 20 * problem.noise)


def _at(problem: Problem, ridge: Floats) -> Floats:
    checkpoint()
    if problem.root is None:
        return _inverse(_cholesky(problem, ridge)[0])(problem.cross)
    # Unstandardised terms can have penalties too faint to steady directions below the rank cut.
    triangle = problem.stacked(np.maximum(ridge, RANK_CUT**2))
    return dtrtrs(triangle[:-1, :-1].T, triangle[-1, :-1])[0]


def upper_factor(problem: Problem, ridge: Floats, rank: int) -> Floats:
    """U with UᵀU = AᵀA + diag(ridge).

    A direction that nothing fixes is given a trace of ridge, well above the rounding in it.
    """
    if problem.root is None:
        try:
            return _cholesky(problem, ridge, limit=1e13)[0]
        except NeedsRoot:  # Intervals need few digits, and the Gram matrix has those.
            problem = replace(problem, root=root_of(problem.bordered))
    trace = 1e-36 if rank == len(problem) < problem.rows else (problem.noise / EPS * 1e-13) ** 2
    return problem.stacked(np.maximum(ridge, trace))[:-1, :-1].T


def _cholesky(
    problem: Problem, ridge: Floats, limit: float = GRAM_CONDITION
) -> tuple[Floats, float]:
    """The upper factor of AᵀA + diag(ridge), and that matrix's condition once equilibrated."""
    key = ridge.tobytes()
    if (found := problem.last_factor.get(key)) is None:
        found = _factorised(problem, ridge)
        problem.last_factor.clear()
        if len(problem) <= _KEPT_TERMS:
            problem.last_factor[key] = found
    if not (found[1] < limit or (problem.is_steadied and ridge.all())):
        raise NeedsRoot
    return found


def _factorised(problem: Problem, ridge: Floats) -> tuple[Floats, float]:
    count = len(problem)
    lengths, matrix = np.sqrt(1 + ridge), np.empty((count, count))
    norm = _equilibrate(np.ascontiguousarray(problem.bordered), 1 / lengths, matrix)
    if lapack.call("dpotrf", "L", count, matrix, count):
        raise NeedsRoot
    inverse_condition = max(dpocon(matrix.T, norm, "L")[0], 1e-300)
    matrix *= lengths
    return matrix, 1 / inverse_condition


@kernel(MATRIX, VECTOR, MATRIX_OUT)
def _equilibrate(gram: Floats, scales: Floats, upper: Floats) -> float:
    """Gives the whole matrix's 1-norm."""
    norm = 0.0
    for i in span(0, len(scales)):
        total = 1 - abs(gram[i, i]) * scales[i] ** 2
        for j in span(0, len(scales)):
            entry = gram[i, j] * scales[i] * scales[j]
            upper[i, j], total = entry if j > i else 0.0, total + abs(entry)
        upper[i, i], norm = 1.0, max(norm, total)
    return norm


def _inverse(factor: Floats) -> Callable[[Floats], Floats]:
    """Of UᵀU. SciPy would copy a matrix in C's order, so it is given the transpose."""
    return lambda slopes: dpotrs(factor.T, slopes, lower=True)[0]
