"""A knot: where one piece of a curve gives way to the next."""

from typing import ClassVar

from regpoly.axes.axis import Axis, Scale
from regpoly.axes.steps import Step, added, forward


class Hinge(Axis, frozen=True, tag="hinge"):
    """How far the input's own variable lies above `knot`, which is in that variable's units."""

    knot: float

    is_centred: ClassVar[bool] = False

    def arithmetic(self, scale: Scale) -> list[Step]:
        return [*forward(scale.transform), *added(-self.knot), Step("floor")]
