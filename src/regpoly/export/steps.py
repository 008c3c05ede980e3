"""The way from an input to a variable, and from the polynomial to the target, for any language.

Each step has one operand, the result of the step before, so the expression is a chain.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from regpoly.axes import Factor, Variable
from regpoly.axes.steps import added, divided

AnyStep = tuple[str, tuple[float, ...]]
"""One of the axes' steps, or one that only text has. Of those, replace(a, b) is b where the operand
is a, and at(a) is 1 there, and else 0."""


class Centred(NamedTuple):
    """(variable − centre) / scale. An indicator is always itself."""

    variable: Variable
    centre: float = 0.0
    scale: float = 1.0
    unheld: Sequence[AnyStep] | None = None
    """If given, the steps that follow the fill, as a trend's do, in place of the variable's."""

    @property
    def admission(self) -> list[AnyStep]:
        """From the input as given to a value that its arithmetic takes."""
        variable, column = self.variable, self.variable.column
        if isinstance(column, Factor):
            return []
        if variable.is_indicator and not column.markers:
            return [("missing", ())]
        # Code tells a gap from an unreadable cell, so a marker cannot simply become NaN.
        fill = column.markers[0] if variable.is_indicator else column.fill
        steps: list[AnyStep] = [] if fill is None else [("fill", (fill,))]
        steps += [("replace", (a, fill)) for a in column.markers if fill is not None and a != fill]
        if variable.is_indicator:
            return [*steps, ("at", column.markers[:1])]
        return [*steps, *variable.axis.admission(variable.scale) * (self.unheld is None)]

    @property
    def arithmetic(self) -> list[AnyStep]:
        """From there to what the polynomial multiplies."""
        axis, scale = self.variable.axis, self.variable.scale
        uncentred = axis.arithmetic(scale) if self.unheld is None else self.unheld
        return [*uncentred, *added(-self.centre), *divided(self.scale)]

    @property
    def steps(self) -> list[AnyStep]:
        return [*self.admission, *self.arithmetic]


@dataclass(frozen=True)
class Grammar:
    """How a language prints steps.

    In a template, {0} and {1} are the step's numbers, {x} is the operand, {factor} is the operand
    in brackets if it needs them, and {cell} is the input as given. "add" has {sign} and {size}.
    A step whose template is empty is not printed.
    """

    templates: Mapping[str, str]
    number: Callable[[float], str] = repr
    loose: Collection[str] = ("add", "divide", "reciprocal", "logistic")
    """The steps whose text needs brackets to be a factor."""
    bracketed: Callable[[str], str] = "({})".format
    minus: str = "-"
    negative: str = "-{}"

    def whole(
        self, steps: Iterable[AnyStep], text: str, loose: bool = False, cell: str = ""
    ) -> str:
        """The steps applied to `text`, to stand alone. `loose` says that `text` is a sum."""
        return self._applied(steps, text, loose, cell)[0]

    def factor(self, steps: Iterable[AnyStep], text: str, cell: str = "") -> str:
        """The same, safe to multiply or raise to a power."""
        text, loose = self._applied(steps, text, False, cell)
        return self.bracketed(text) if loose else text

    def signed(self, value: float) -> str:
        size = self.number(abs(float(value)))
        return self.negative.format(size) if value < 0 else size

    def _applied(
        self, steps: Iterable[AnyStep], text: str, loose: bool, cell: str
    ) -> tuple[str, bool]:
        for operation, numbers in steps:
            if template := self.templates[operation]:
                first = numbers[0] if numbers else 0.0
                text = template.format(
                    *map(self.signed, numbers),
                    x=text,
                    factor=self.bracketed(text) if loose else text,
                    sign=self.minus if first < 0 else "+",
                    size=self.signed(abs(first)),
                    cell=cell,
                )
                loose = operation in self.loose
        return text, loose


def code_grammar(
    call: Callable[[str, str], str], choice: str, gap: str, nothing: str,
    number: Callable[[float], str] = repr, equals: str = "==", **special: str,
) -> Grammar:  # fmt: skip
    """Every step, from how a language calls a function of C's, and chooses: (test, if so, if not).

    `gap` tests for a missing operand, and `nothing` is no answer. `special` replaces templates.
    Choices stand for min and max, which may turn NaN into a number.
    """
    either, zero, one = choice.format, number(0.0), number(1.0)
    angle = f"{{0}} * {number(math.pi)} * {{factor}} / {{1}}"
    templates = {
        "choice": choice,
        "missing": either(gap, one, zero),
        "fill": either(gap, "{0}", "{x}"),
        "replace": either(f"{{x}} {equals} {{0}}", "{1}", "{x}"),
        "at": either(f"{{x}} {equals} {{0}}", one, zero),
        "hold": either("{x} < {0}", "{0}", either("{x} > {1}", "{1}", "{x}")),
        "over": either("{x} > {0}", "{x}", nothing),
        "from": either("{x} >= {0}", "{x}", nothing),
        "floor": either(f"{{x}} <= {zero}", zero, "{x}"),
        "add": "{x} {sign} {size}",
        "negate": "-{factor}",
        "divide": "{factor} / {0}",
        "reciprocal": f"{one} / {{factor}}",
        "power": call("pow", "{x}, {0}"),
        "logistic": f"{one} / ({one} + {call('exp', '-{factor}')})",
        "gaussian": call("exp", "-" + call("pow", "{x}, " + number(2.0))),
        **{name: call(name, "{x}") for name in ("log", "exp", "sqrt")},
        **{name: call(name, angle) for name in ("sin", "cos")},
    }
    return Grammar(templates | special, number)
