"""Whether residuals are a shape that the model lacks, and not noise.

The error of a polynomial on an exact function is smooth, and largest at the edges. A test that
takes it for noise finds outliers there, and a spread that grows.
"""

import math

import numpy as np
from scipy.linalg import lstsq

from regpoly.diagnostics.scan import Kept
from regpoly.diagnostics.symptoms import correlation
from regpoly.fitted.adequacy import FTest
from regpoly.polynomial import Basis
from regpoly.polynomial.expansion import expand
from regpoly.support.compiled import Floats
from regpoly.terms import Family

_MOST_TERMS, _MOST_ROWS, _MORE_DEGREES = 200, 1_000, 4


def richer_model_explains(kept: Kept, degree: int, suspects: list[int]) -> bool | None:
    """Whether higher degrees take up most of the other rows' error, and move toward the suspects.

    A true outlier stays as far off as it was. None if the rows are too few or the terms too many.
    """
    others = np.setdiff1d(np.arange(0, len(kept.y), -(-len(kept.y) // _MOST_ROWS)), suspects)
    x, values = kept.x[:, np.ptp(kept.x, axis=0) > 0], kept.residuals()
    family = Family.complete(x.shape[1], degree + _MORE_DEGREES)
    most = min(_MOST_TERMS, len(others) - 3)
    extra = range(1, _MORE_DEGREES + 1)
    if not (higher := [degree + more for more in extra if 0 < family.count(degree + more) < most]):
        return None
    basis = Basis.spanning(x.mean(axis=0), x.min(axis=0), x.max(axis=0))
    design = expand(family.terms(higher[-1]), basis, x, np.sqrt(kept.weights)).T

    def left_by(degree: int) -> tuple[Floats, float, int]:
        terms = design[:, : family.count(degree) + 1]
        found, _, rank, _ = lstsq(terms[others], values[others], 1e-13, lapack_driver="gelsy")
        left = values - terms @ found
        return left, float(left[others] @ left[others]), rank

    (before, plain, low), (after, rich, high) = left_by(degree), left_by(higher[-1])
    test = FTest.of(plain - rich, high - low, rich, len(others) - high)
    if test is None or test.p_value > 0.01 or rich > plain / 2:
        return False
    return not suspects or bool(abs(after[suspects[0]] / before[suspects[0]] - 1) > 0.15)


def autocorrelation(x: Floats, values: Floats) -> float:
    """The correlation of residuals at neighbouring settings: 0 for noise, 1 for a smooth misfit.

    It is 0 too where noise could have given as much.
    """
    if x.shape[1] == 1:
        order = np.argsort(x[:, 0])
        apart = x[order[1:], 0] != x[order[:-1], 0]
        rows, neighbours = order[:-1][apart], order[1:][apart]
    else:
        rows = np.arange(0, len(x), -(-len(x) // 300))
        neighbours = _nearest(x, rows)
    r = correlation(values[rows], values[neighbours])
    return r if r * math.sqrt(len(rows)) > 3 else 0.0


def _nearest(x: Floats, rows: np.ndarray) -> np.ndarray:
    u = x - x[0]  # Not the mean, whose rounding would give a constant input a spread.
    u /= np.maximum(u.std(axis=0), 1e-300)
    lengths = np.square(u).sum(axis=1)
    distances = lengths[rows, None] + lengths - 2 * u[rows] @ u.T
    return np.argmin(np.where(distances > 1e-10, distances, np.inf), axis=1)
