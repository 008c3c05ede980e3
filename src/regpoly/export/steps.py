"""The way from an input to a variable, and from the polynomial to the target, for any language.

Each step has one operand, the result of the step before, so the expression is a chain.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from regpoly.axes import Factor, Power, Variable

Operation = Literal[
    "fill", "hold", "over", "from", "floor",
    "add", "divide", "log", "exp", "sqrt", "reciprocal", "power",
]  # fmt: skip
"""fill(a) is a where the operand is missing, and hold(a, b) keeps it within a to b. over(a) and
from(a) give no value unless it is over a, or a at least. floor is max(operand, 0)."""


class Step(NamedTuple):
    operation: Operation
    numbers: tuple[float, ...] = ()


class Centred(NamedTuple):
    """(variable − centre) / scale. An indicator is always itself."""

    variable: Variable
    centre: float = 0.0
    scale: float = 1.0

    @property
    def admission(self) -> list[Step]:
        """From the input as given to a value that its transform takes."""
        column, transform = self.variable.column, self.variable.transform
        if isinstance(column, Factor):
            return []
        steps = [] if column.fill is None else [Step("fill", (float(column.fill),))]
        if column.held is not None:
            return [*steps, Step("hold", tuple(map(float, column.held)))]
        least = Step("from" if transform.power > 0 else "over", (0.0 - transform.shift,))
        return steps if transform.power == 1 else [*steps, least]

    @property
    def arithmetic(self) -> list[Step]:
        """From there to what the polynomial multiplies."""
        scaling = [Step("divide", (self.scale,))] * (self.scale != 1)
        return [*forward(self.variable.transform), *_added(-self.centre), *scaling]

    @property
    def steps(self) -> list[Step]:
        return [*self.admission, *self.arithmetic]


def forward(transform: Power) -> list[Step]:
    """As `Power.forward`, within the domain."""
    raised = _raised(transform.power) if transform.power else [Step("log")]
    return [*_added(transform.shift), *raised]


def inverse(transform: Power) -> list[Step]:
    """As `Power.inverse`."""
    power = transform.power
    floor = [Step("floor")] * (power != 1)
    return [*([*floor, *_raised(1 / power)] if power else [Step("exp")]), *_added(-transform.shift)]


def _added(value: float) -> list[Step]:
    return [Step("add", (value,))] if value else []


def _raised(power: float) -> list[Step]:
    named: dict[float, Operation] = {0.5: "sqrt", -1.0: "reciprocal"}
    return [] if power == 1 else [Step(named.get(power, "power"), (power,))]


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
