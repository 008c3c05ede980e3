"""What a fit cannot know between the few values that an input has taken, or beyond them."""

import math

import numpy as np
from msgspec import Struct
from numpy.polynomial.polynomial import polyval

from regpoly.polynomial import Polynomial
from regpoly.support.compiled import Floats

# As with any series cut short, the last term bounds the next. One that has needed so many powers
# falls no faster than they do, and a shorter one in proportion.
_SLOWEST = 5


class Truncation(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The first power of a variable that the fit lacks, or that lower ones match on the rows."""

    variable: int
    centre: float
    half_range: float
    unseen: tuple[float, ...]
    """That power less its match on the rows: by rising powers of (x − centre) / half_range."""
    precision: float = 0.0
    """With which the rows put its coefficient at zero. If they do, it counts only beyond them."""

    def __post_init__(self) -> None:
        is_placed = min(self.variable, self.precision) >= 0 and self.half_range > 0
        if not (is_placed and 2 < len(self.unseen) < 100):
            raise ValueError("a truncation is wrong")

    def variance(self, polynomial: Polynomial, x: Floats) -> Floats:
        u = np.clip((x[:, self.variable] - self.centre) / self.half_range, -1e20, 1e20)
        rows = np.flatnonzero(np.abs(u) > 1) if self.precision else np.arange(len(u))
        variance, u, last = np.zeros(len(x)), u[rows], len(self.unseen) - 2
        if not len(rows):
            return variance
        for _ in range(last):
            polynomial = polynomial.derivative(self.variable)
        size = polynomial(x[rows]) * self.half_range**last / math.factorial(last)
        prior = np.square(min(last / _SLOWEST, 1.0) * size)
        power = polyval(u, self.unseen) - bool(self.precision) * polyval(np.sign(u), self.unseen)
        variance[rows] = np.square(power) * prior / (1 + self.precision * prior)
        return variance
