"""Which alphas are tried when none are given, and how far down a path is worth following."""

import numpy as np

from regpoly.solvers.penalty import FREE
from regpoly.solvers.problem import Scaling
from regpoly.support.compiled import Floats

PER_DECADE = 8
_DECADES, _WIDE_DECADES = 10, 3
_RIDGE = np.append(10.0 ** (np.arange(12, -49, -1) / 4), 0.0)


def ridge_grid(scaling: Scaling | None, coarse: bool) -> Floats:
    """From a nearly constant fit down to least squares. `scaling` is for unstandardised terms."""
    grid = _RIDGE
    if scaling is not None:
        least, most = _factor_range(scaling)
        top, bottom = np.round(-2 * np.log10([least, most]))
        grid = np.append(np.logspace(top + 3, bottom - 9, len(_RIDGE) - 1), 0.0)
    return np.append(grid[:-1:4], 0.0) if coarse else grid


def sparse_grid(scaling: Scaling, cross: Floats, l1_ratio: float, wide: bool) -> Floats:
    """Down from the alpha at which the first term enters.

    That alpha grows with the target's units, and the ridge part of an elastic net does not. So
    its grid starts no higher than ridge's own, and goes on until that part too has faded.
    """
    least, most = _factor_range(scaling)
    top = scaling.entry_alpha(cross, l1_ratio) or 1.0
    decades = (_WIDE_DECADES if wide else _DECADES) + min(round(np.log10(most / least)), 30)
    if l1_ratio < 1:
        top = min(top, _RIDGE[0] / (1 - l1_ratio) / least**2)
        decades += int(np.clip(np.log10(top) + 2 * np.log10(most), 0, 30))
    return top * 10.0 ** (-np.arange(decades * PER_DECADE + 1) / PER_DECADE)


def _factor_range(scaling: Scaling) -> tuple[float, float]:
    factors = scaling.factors[scaling.factors > FREE]
    return (factors.min(), factors.max()) if len(factors) else (1.0, 1.0)


def has_passed_its_best(errors: list[float], patience: float) -> bool:
    """Whether the error has clearly risen again, or has not fallen for `patience` decades."""
    lowest = min(errors)
    since = len(errors) - 1 - errors.index(lowest)
    if since >= PER_DECADE * patience / 2 and errors[-1] > 1.03 * lowest:
        return True
    earlier = errors[: -round(PER_DECADE * patience)]
    return bool(earlier) and lowest > 0.997 * min(earlier)
