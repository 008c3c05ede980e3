"""The orthonormal Legendre polynomials of an input's own variable, over its held range."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from regpoly.basis.family import Centring, Family, Monomial, Name
from regpoly.support.compiled import MATRIX_OUT, VECTOR, Floats, Ints, kernel

HIGHEST_DEGREE = 16
"""Written in powers, a higher one would cancel more than six digits."""


@dataclass(frozen=True, eq=False)
class Legendre(Family):
    position: int
    orders: Ints
    middle: float
    half: float

    def monomial(self, function: int) -> Monomial:
        return Name(self.position), function + 1

    def values(self, variable: Callable[[Name], Floats], functions: Ints) -> Floats:
        t = (variable(Name(self.position)) - self.middle) / self.half
        values = np.empty((int(functions.max()) + 2, len(t)))
        _orthonormal(t, values)
        return values[1:] if len(functions) + 1 == len(values) else values[functions + 1]

    def written(self, function: int, centring: Centring) -> tuple[float, dict[Monomial, float]]:
        centre, scale = centring(Name(self.position))
        offset, slope = (centre - self.middle) / self.half, scale / self.half
        constant, *others = _in_powers(offset, slope)[function + 1, : function + 2].tolist()
        return constant, dict(zip(self.monomials, others, strict=False))


@lru_cache(maxsize=64)
def _in_powers(offset: float, slope: float) -> Floats:
    """Row k has the coefficients of Pₖ(offset + slope·u), by the recurrence."""
    rows = np.eye(HIGHEST_DEGREE + 1)
    for k in range(1, len(rows)):
        times_t = offset * rows[k - 1]
        times_t[1:] += slope * rows[k - 1, :-1]
        rows[k] = ((2 * k - 1) * times_t - (k - 1) * rows[k - 2]) / k
    return rows * np.sqrt(2 * np.arange(len(rows)) + 1)[:, None]


@kernel(VECTOR, MATRIX_OUT, exact=True)
def _orthonormal(t: Floats, values: Floats) -> None:
    """By their recurrence. With NumPy's legvander, they were a quarter of a large fit's time."""
    for row in range(len(t)):
        values[0, row], values[1, row] = 1.0, 3.0**0.5 * t[row]
    for k in range(2, len(values)):
        a, b = (4.0 * k * k - 1) ** 0.5 / k, (k - 1) / k * ((2 * k + 1) / (2 * k - 3)) ** 0.5
        for row in range(len(t)):
            values[k, row] = a * t[row] * values[k - 1, row] - b * values[k - 2, row]
