"""The way from an input to a variable, and from the polynomial to the target, for any language.

Each step has one operand, the result of the step before, so the expression is a chain.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from regpoly.axes import Factor, Variable
from regpoly.axes.steps import Operation, Step, added, divided


class Centred(NamedTuple):
    """(variable − centre) / scale. An indicator is always itself."""

    variable: Variable
    centre: float = 0.0
    scale: float = 1.0

    @property
    def admission(self) -> list[Step]:
        """From the input as given to a value that its arithmetic takes."""
        variable, column = self.variable, self.variable.column
        if isinstance(column, Factor):
            return []
        markers = [Step("marker", (value,)) for value in column.markers]
        if variable.is_indicator:
            return [*markers, Step("missing")]
        fill = [] if column.fill is None else [Step("fill", (float(column.fill),))]
        return [*markers, *fill, *variable.axis.admission(variable.scale)]

    @property
    def arithmetic(self) -> list[Step]:
        """From there to what the polynomial multiplies."""
        own = self.variable.axis.arithmetic(self.variable.scale)
        return [*own, *added(-self.centre), *divided(self.scale)]

    @property
    def steps(self) -> list[Step]:
        return [*self.admission, *self.arithmetic]


@dataclass(frozen=True)
class Grammar:
    """How a language prints steps.

    In a template, {0} and {1} are the step's numbers, {x} is the operand, and {factor} is the
    operand in brackets if it needs them. "add" has {sign} and {size}. A step that has no
    template is not printed.
    """

    templates: Mapping[Operation, str]
    number: Callable[[float], str] = repr
    loose: Collection[Operation] = ("add", "divide", "reciprocal")
    """The steps whose text needs brackets to be a factor."""
    bracketed: Callable[[str], str] = "({})".format
    minus: str = "-"
    negative: str = "-{}"

    def whole(self, steps: Iterable[Step], text: str, loose: bool = False, **fields: str) -> str:
        """The steps applied to `text`, to stand alone. `loose` says that `text` is a sum."""
        return self._applied(steps, text, loose, fields)[0]

    def factor(self, steps: Iterable[Step], text: str, loose: bool = False, **fields: str) -> str:
        """The same, safe to multiply or raise to a power."""
        text, loose = self._applied(steps, text, loose, fields)
        return self.bracketed(text) if loose else text

    def signed(self, value: float) -> str:
        return self.negative.format(self.number(-value)) if value < 0 else self.number(abs(value))

    def _applied(
        self, steps: Iterable[Step], text: str, loose: bool, fields: Mapping[str, str]
    ) -> tuple[str, bool]:
        for operation, numbers in steps:
            if operation in self.templates:
                first = numbers[0] if numbers else 0.0
                text = self.templates[operation].format(
                    *map(self.signed, numbers),
                    x=text,
                    factor=self.bracketed(text) if loose else text,
                    sign=self.minus if first < 0 else "+",
                    size=self.number(abs(first)),
                    **fields,
                )
                loose = operation in self.loose
        return text, loose
