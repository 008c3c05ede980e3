"""Hat functions at dyadic quantiles: one over the whole range, one over each half, and so on.

They follow what is too sharp for a polynomial. Each is a sum of three hinges.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regpoly.axes import Hinge
from regpoly.basis.family import Centring, Family, Monomial, Name
from regpoly.support.compiled import MATRIX, MATRIX_OUT, VECTOR, Floats, Ints, kernel
from regpoly.support.lazy import lazy

_LEAST_ROWS = 3


@dataclass(frozen=True, eq=False)
class Hats(Family):
    position: int
    orders: Ints
    corners: Floats
    """For each hat, where it starts, peaks and ends."""
    ends: tuple[float, float]

    is_local = True

    @classmethod
    def over(cls, position: int, values: Floats, low: float, high: float, most: int) -> "Hats":
        """From a sample of the input's own variable, which runs from `low` to `high`.

        They cut it into `most` pieces at most.
        """
        values, spans, orders = np.sort(values), [(low, high)], []
        corners: list[tuple[float, float, float]] = []
        most = min(most, len(values) // _LEAST_ROWS)
        for level in range(1, most.bit_length() + 1):
            found = [(a, knot, b) for a, b in spans if (knot := _knot(values, a, b)) is not None]
            if len(corners) + len(found) >= most:
                break
            spans = [span for a, knot, b in found for span in ((a, knot), (knot, b))]
            orders += [level] * len(found)
            corners += found
        return cls(position, np.array(orders, np.int64), np.reshape(corners, (-1, 3)), (low, high))

    def monomial(self, function: int) -> Monomial:
        return Name(self.position, None, Hinge(float(self.corners[function, 1]))), 1

    def values(self, variable: Callable[[Name], Floats], functions: Ints) -> Floats:
        x = np.ascontiguousarray(variable(Name(self.position)))
        values = np.empty((len(functions), len(x)))
        _hats(x, self.corners[functions], self._heights[functions], values)
        return values

    def written(self, function: int, centring: Centring) -> tuple[float, dict[Monomial, float]]:
        start, peak, end = self.corners[function].tolist()
        height = float(self._heights[function])
        rise, fall = height / (peak - start), height / (end - peak)
        constant, parts = 0.0, {}
        # Within the held ends, a hinge at the lower is a line, and one at the upper is zero.
        for knot, slope in ((start, rise), (peak, -rise - fall), (end, fall)):
            is_line = knot == self.ends[0]
            if knot != self.ends[1]:
                name = Name(self.position) if is_line else Name(self.position, None, Hinge(knot))
                centre, scale = centring(name)
                constant += slope * (centre - knot * is_line)
                parts[name, 1] = slope * scale
        return constant, parts

    @lazy
    def _heights(self) -> Floats:
        """Those that make the mean square about 1 on rows that are spread as the knots are."""
        return np.sqrt(1.5 * 2.0**self.orders)


@kernel(VECTOR, MATRIX, VECTOR, MATRIX_OUT, exact=True)
def _hats(x: Floats, corners: Floats, heights: Floats, values: Floats) -> None:
    for hat in range(len(values)):
        start, peak, end = corners[hat]
        rise, fall = heights[hat] / (peak - start), heights[hat] / (end - peak)
        for row in range(len(x)):
            values[hat, row] = max(min((x[row] - start) * rise, (end - x[row]) * fall), 0.0)


def _knot(values: Floats, low: float, high: float) -> float | None:
    """The median of the values strictly between, in few digits. None if there is no such value."""
    inner = values[np.searchsorted(values, low, "right") : np.searchsorted(values, high)]
    if not len(inner):
        return None
    median = float(inner[len(inner) // 2])
    room = min(median - low, high - median)
    # A hat much narrower than its place would be lost in the rounding of its hinges.
    if room < 1e-6 * (values[-1] - values[0]):
        return None
    return round(median, 1 - math.floor(math.log10(room)))
