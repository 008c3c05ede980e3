"""Which alphas are tried when none are given, and how far down a path is worth following."""

import numpy as np

from regpoly.solvers.design import Design
from regpoly.support.compiled import Floats

PER_DECADE = 8
_DECADES, _WIDE_DECADES = 10, 3
_RIDGE = np.append(10.0 ** (np.arange(12, -49, -1) / 4), 0.0)


def ridge_grid(design: Design | None, coarse: bool) -> Floats:
    """From a nearly constant fit down to least squares. `design` is for unstandardised terms."""
    grid = _RIDGE
    if design is not None and len(factors := design.penalty_factors()):
        top, bottom = np.round(-2 * np.log10([factors.min(), factors.max()]))
        grid = np.append(np.logspace(top + 3, bottom - 9, len(_RIDGE) - 1), 0.0)
    return np.append(grid[:-1:4], 0.0) if coarse else grid


def sparse_grid(design: Design, l1_ratio: float, wide: bool) -> Floats:
    """Down from the alpha at which the first term enters."""
    largest = design.largest_alpha(l1_ratio) or 1.0
    factors = design.penalty_factors()
    spread = round(np.log10(factors.max() / factors.min())) if len(factors) else 0
    decades = (_WIDE_DECADES if wide else _DECADES) + min(spread, 30)
    return largest * 10.0 ** (-np.arange(decades * PER_DECADE + 1) / PER_DECADE)


def has_passed_its_best(errors: list[float], patience: float) -> bool:
    """Whether the error has clearly risen again, or has not fallen for `patience` decades."""
    lowest = min(errors)
    since = len(errors) - 1 - errors.index(lowest)
    if since >= PER_DECADE * patience / 2 and errors[-1] > 1.03 * lowest:
        return True
    earlier = errors[: -round(PER_DECADE * patience)]
    return bool(earlier) and lowest > 0.997 * min(earlier)
