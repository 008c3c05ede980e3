"""What a fit must obey, in the polynomial's own variables."""

from dataclasses import dataclass
from typing import NamedTuple

from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import RegpolyError


class Infeasible(RegpolyError):
    """No polynomial in the terms on offer obeys all the constraints."""


class Stalled(Infeasible):
    """The solver gave up without showing that. A search passes over such a fit too."""


class Direction(NamedTuple):
    """`sign` times the polynomial's slope along `variable` is nowhere negative."""

    variable: int
    sign: float
    knots: tuple[tuple[int, float], ...] = ()
    """The hinges of that variable, each a term by itself, and where each sets in, in order."""


@dataclass(frozen=True, eq=False)
class Constraints:
    x: Floats
    y: Floats
    """With `x`, points × variables, the points to pass through."""
    directions: tuple[Direction, ...]
    low: Floats
    high: Floats
    """With `low`, the box in which the directions hold."""
    levels: tuple[tuple[Ints, Floats], ...]
    """For each factor, its variables, and levels × their values."""
    words: tuple[str, ...]
    """Each direction and then each point, as the user gave it."""
    cuts: tuple[Floats, ...] = ()
    """For each direction, the points at which a like fit was held, to start from."""
