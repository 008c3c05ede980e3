"""A curve that levels off, which no polynomial does: a decay, an S, or a peak on a baseline."""

import math
from typing import Literal, NamedTuple

import numpy as np

from regpoly.axes.axis import Axis, Ends, Scale
from regpoly.axes.steps import Operation, Step, added, slope_of, value_of
from regpoly.support.compiled import Floats

# On a logarithmic scale a curve is held so many powers of ten from its middle, or before a power
# of that would overflow.
_DECADES, _MOST_DECADES = 9, 300


class Form(NamedTuple):
    """A function of t, which is a straight line in the input or in its logarithm."""

    operation: Operation
    is_logged: bool = False

    @property
    def parameters(self) -> int:
        """Moving an exponential only scales it, which its coefficient does too."""
        return 1 if self.operation == "exp" else 2

    @property
    def turns(self) -> bool:
        return self.operation == "gaussian"

    def scaled(self, x: Floats) -> Floats:
        """A blank lies so far down that the curve has long been level."""
        return np.log(np.maximum(x, 1e-300)) if self.is_logged else x

    def of(self, t: Floats) -> Floats:
        return value_of([Step(self.operation)], t)

    def tangents(self, t: Floats) -> Floats:
        """The constant, the curve, and how that changes as it is stretched and moved. To first
        order, those span all nearby curves of the form."""
        slope = slope_of([Step(self.operation)], t)
        return np.array([np.ones_like(t), self.of(t), slope * t, slope][: 2 + self.parameters])


FormName = Literal["exponential", "logistic", "Hill", "Gaussian", "log-normal"]
FORMS: dict[FormName, Form] = {
    "exponential": Form("exp"),
    "logistic": Form("logistic"),
    "Hill": Form("logistic", True),
    "Gaussian": Form("gaussian"),
    "log-normal": Form("gaussian", True),
}


class Plateau(Axis, frozen=True, tag="plateau"):
    """Its t is (x − middle) / width, or log(x / middle) / width. Hill's curve is written as its
    users know it, 1 / (1 + (x / middle)^h), so there `width` is the exponent h."""

    name: FormName
    middle: float
    width: float

    is_centred = False

    def __post_init__(self) -> None:
        is_signed = self.width > 0 or self.name == "exponential"
        is_sized = 1e-150 < abs(self.width) < 1e150 and abs(self.middle) < 1e150
        if not (is_signed and is_sized and (self.middle > 0 or not self.form.is_logged)):
            raise ValueError("a plateau is wrong")

    @property
    def form(self) -> Form:
        return FORMS[self.name]

    @property
    def is_rising(self) -> bool:
        """Of one that does not turn."""
        return self.width > 0 and self.name != "Hill"

    def admission(self, scale: Scale) -> list[Step]:
        if not self.form.is_logged:
            return super().admission(scale)
        decades = int(np.clip(_MOST_DECADES // self.width, 1, _DECADES))
        middle = round(math.log10(self.middle))
        least, most = (float(f"1e{middle + way * decades}") for way in (-1, 1))
        low, high = scale.held or (0.0, most)
        return [Step("hold", (max(low, least * self.form.turns), high))]

    def arithmetic(self, scale: Scale) -> list[Step]:
        start = [Step("divide", (self.middle,))]
        if self.name == "Hill":
            raised = [Step("power", (self.width,))] * (self.width != 1)
            return [*start, *raised, *added(1.0), Step("reciprocal", (-1.0,))]
        start = [*start, Step("log")] if self.form.is_logged else added(-self.middle)
        stretched = [Step("negate")] * (self.width < 0) + [Step("divide", (abs(self.width),))]
        return [*start, *stretched, Step(self.form.operation)]

    def ends(self, scale: Scale) -> Ends:
        low, high = super().ends(scale)
        return low, 1.0 if self.form.turns else high

    def standard(self, x: Floats) -> Floats:
        """Its t."""
        offsets = self.form.scaled(x) - self.form.scaled(np.array(self.middle))
        return offsets * (-self.width if self.name == "Hill" else 1 / self.width)

    def tangents(self, x: Floats) -> Floats:
        return self.form.tangents(self.standard(x))
