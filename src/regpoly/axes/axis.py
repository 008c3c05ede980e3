"""What a number or a date gives the polynomial: its own variable, and any number of others."""

from typing import ClassVar, NamedTuple

import numpy as np
from msgspec import Struct

from regpoly.axes.steps import Step, admitting, forward, value_of
from regpoly.axes.transform import Power
from regpoly.support.limits import MAX_DEGREE

Ends = tuple[float, float]


class Scale(NamedTuple):
    """An input's training range, and how its own variable is held and transformed."""

    ends: Ends
    held: Ends | None
    transform: Power


class Axis(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One variable of an input. As it stands, the input itself: held, and then transformed."""

    highest_power: ClassVar[int] = MAX_DEGREE
    is_centred: ClassVar[bool] = True
    """False where zero has a meaning, which a centre would hide."""

    def admission(self, scale: Scale) -> list[Step]:
        """From the input, once filled, to a value that the arithmetic takes."""
        return admitting(scale.transform, scale.held)

    def arithmetic(self, scale: Scale) -> list[Step]:
        """From there to the variable. It is what an equation shows."""
        return forward(scale.transform)

    def ends(self, scale: Scale) -> Ends:
        """The least and the most that it is in training. This serves if it never turns."""
        steps = [*self.admission(scale), *self.arithmetic(scale)]
        first, last = value_of(steps, np.array(scale.ends, np.float64)).tolist()
        return min(first, last), max(first, last)


class Copy(Axis, frozen=True, tag="copy"):
    """The input again with another transform, so that x and log(x) can stand together."""

    transform: Power

    def admission(self, scale: Scale) -> list[Step]:
        return admitting(self.transform, scale.held and scale.ends)

    def arithmetic(self, scale: Scale) -> list[Step]:
        return forward(self.transform)


class Gap(Axis, frozen=True, tag="gap"):
    """1 where the input is missing. Rows are encoded with it, as with a level's indicator."""

    highest_power: ClassVar[int] = 1
    is_centred: ClassVar[bool] = False

    def admission(self, scale: Scale) -> list[Step]:
        return []

    def arithmetic(self, scale: Scale) -> list[Step]:
        return []

    def ends(self, scale: Scale) -> Ends:
        return 0.0, 1.0
