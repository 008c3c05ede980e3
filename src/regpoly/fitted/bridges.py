"""What pieces cannot know between their knots, where no row lies."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from regpoly.axes import Column, Hinge, Variable, spans_of
from regpoly.polynomial import Polynomial
from regpoly.support.compiled import Floats


class Bridges(Struct, frozen=True, forbid_unknown_fields=True):
    """Stretches of an input's own variable that are empty of rows. A curve that turns at every
    value is like a random walk, which across each is a Brownian bridge about the straight piece."""

    position: int
    stretches: tuple[tuple[float, float], ...]

    def __post_init__(self) -> None:
        is_each_rising = all(low < high for low, high in self.stretches)
        if not (is_each_rising and self.stretches and sorted(self.stretches) == [*self.stretches]):
            raise ValueError("a bridge is wrong")

    def variance(self, columns: Sequence[Column], polynomial: Polynomial, x: Floats) -> Floats:
        own, variance = spans_of(columns)[self.position].start, np.zeros(len(x))
        hinges, corners = corners_of(columns[self.position], self.position)
        lows, highs = np.array(self.stretches).T
        at = lows[1:].searchsorted(x[:, own])
        sags = sag(x[:, own], lows[at], highs[at])
        if not hinges or not (is_inside := sags > 0).any():
            return variance
        x, sags, at = x[is_inside], sags[is_inside], at[is_inside]
        pieces = corners[1:-1].searchsorted(lows / 2 + highs / 2)
        # The nearest knots say most of how rough it is here, but are too few to say it alone.
        shares = 1 / (np.abs(np.arange(len(hinges))[:, None] + 0.5 - pieces) + 1)
        shares /= shares.sum(axis=0)
        for hinge, share, most in zip(hinges, shares, inner_sags(corners), strict=True):
            rate = np.square(polynomial.derivative(own + hinge)(x)) * most
            # Close knots say nothing of how far the walk goes in a long stretch.
            variance[is_inside] += share[at] * rate * np.minimum(sags, most)
        return variance


def sag(at: Floats, low: Floats, high: Floats) -> Floats:
    """The variance of a walk of rate 1 about the line between two points; negative outside them."""
    return (at - low) * (high - at) / (high - low)


def inner_sags(points: Floats) -> Floats:
    """Of each between its neighbours. Times the squared change of slope there, it is the rate."""
    return sag(points[1:-1], points[:-2], points[2:])


def corners_of(column: Column, position: int) -> tuple[list[int], Floats]:
    """Each hinge's place among the input's variables, and the knots between its two ends."""
    extras, own = getattr(column, "extras", ()), Variable(position, column)
    knots = sorted((axis.knot, 1 + at) for at, axis in enumerate(extras) if isinstance(axis, Hinge))
    return [at for _, at in knots], np.array([own.low, *(knot for knot, _ in knots), own.high])
