"""What a fit cannot know between the few values that an input has taken."""

import math

import numpy as np
from msgspec import Struct
from numpy.polynomial.polynomial import polyval

from regpoly.polynomial import Polynomial
from regpoly.support.compiled import Floats

# As with any series cut short, the last term bounds the next. This is a usual ratio between them.
_NEXT = 1 / 4


class Truncation(Struct, frozen=True, forbid_unknown_fields=True):
    """The first power of a variable that the rows cannot see, since lower ones match it on them."""

    variable: int
    centre: float
    half_range: float
    unseen: tuple[float, ...]
    """That power less its match, which is all but zero on the rows: by rising powers of
    (x − centre) / half_range."""

    def __post_init__(self) -> None:
        if not (self.variable >= 0 and self.half_range > 0 and 2 < len(self.unseen) < 100):
            raise ValueError("a truncation is wrong")

    def variance(self, polynomial: Polynomial, x: Floats) -> Floats:
        last = len(self.unseen) - 2
        for _ in range(last):
            polynomial = polynomial.derivative(self.variable)
        size = polynomial(x) * self.half_range**last / math.factorial(last)
        u = np.clip((x[:, self.variable] - self.centre) / self.half_range, -1, 1)
        return np.square(_NEXT * size * polyval(u, self.unseen))
