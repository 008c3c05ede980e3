"""What pieces cannot know between their knots, where no row lies."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from regpoly.axes import Column, Hinge, Variable, spans_of
from regpoly.polynomial import Polynomial
from regpoly.support.compiled import Floats

# So many knots on each side say how rough the curve is there.
_NEAREST = 2


class Bridges(Struct, frozen=True, forbid_unknown_fields=True):
    """Stretches of an input's own variable that are empty of rows. A curve that turns at every
    value is like a random walk, which across each is a Brownian bridge about the straight piece."""

    position: int
    stretches: tuple[tuple[float, float], ...]

    def __post_init__(self) -> None:
        if not all(low < high for low, high in self.stretches):
            raise ValueError("a bridge is wrong")

    def variance(self, columns: Sequence[Column], polynomial: Polynomial, x: Floats) -> Floats:
        own, variance = spans_of(columns)[self.position].start, np.zeros(len(x))
        hinges, corners = corners_of(columns[self.position], self.position)
        # For a walk of rate 1, the variance of a knot about the line through its neighbours.
        sags = 1 / (1 / np.diff(corners)[:-1] + 1 / np.diff(corners)[1:])
        for low, high in self.stretches if hinges else ():
            if not (rows := np.flatnonzero((low < x[:, own]) & (x[:, own] < high))).size:
                continue
            inside, middle = x[rows], int(corners[1:-1].searchsorted((low + high) / 2))
            sag = (inside[:, own] - low) * (high - inside[:, own]) / (high - low)
            near = range(len(hinges))[max(middle - _NEAREST, 0) : middle + _NEAREST]
            for k in near:
                rate = polynomial.derivative(own + hinges[k])(inside) ** 2 * sags[k]
                # Close knots say nothing of how far the walk goes in a long stretch.
                variance[rows] += rate * np.minimum(sag, sags[k]) / len(near)
        return variance


def corners_of(column: Column, position: int) -> tuple[list[int], Floats]:
    """Each hinge's place among the input's variables, and the knots between its two ends."""
    extras, own = getattr(column, "extras", ()), Variable(position, column)
    knots = sorted((axis.knot, 1 + at) for at, axis in enumerate(extras) if isinstance(axis, Hinge))
    return [at for _, at in knots], np.array([own.low, *(knot for knot, _ in knots), own.high])
