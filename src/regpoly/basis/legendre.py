"""The orthonormal Legendre polynomials of an input's own variable, over its held range."""

from collections.abc import Callable
from dataclasses import dataclass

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
        return values[functions + 1]

    def written(self, function: int, centring: Centring) -> tuple[float, dict[Monomial, float]]:
        """By the recurrence, on the coefficients of Pₖ(offset + slope·u)."""
        centre, scale = centring(Name(self.position))
        offset, slope = (centre - self.middle) / self.half, scale / self.half
        before, now = np.zeros(function + 2), np.eye(function + 2)[0]
        for k in range(1, function + 2):
            times_t = offset * now
            times_t[1:] += slope * now[:-1]
            before, now = now, ((2 * k - 1) * times_t - (k - 1) * before) / k
        constant, *others = (now * np.sqrt(2 * function + 3)).tolist()
        return constant, {self.monomial(f): coef for f, coef in enumerate(others)}


@kernel(VECTOR, MATRIX_OUT, exact=True)
def _orthonormal(t: Floats, values: Floats) -> None:
    """By their recurrence. With NumPy's legvander, they were a quarter of a large fit's time."""
    for row in range(len(t)):
        values[0, row], values[1, row] = 1.0, 3.0**0.5 * t[row]
    for k in range(2, len(values)):
        a, b = (4.0 * k * k - 1) ** 0.5 / k, (k - 1) / k * ((2 * k + 1) / (2 * k - 3)) ** 0.5
        for row in range(len(t)):
            values[k, row] = a * t[row] * values[k - 1, row] - b * values[k - 2, row]
