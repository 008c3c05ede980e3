"""The parts of an equation, set in any notation, and the notation of plain text."""

import re
from collections.abc import Callable
from typing import NamedTuple

from regpoly.axes import Variable
from regpoly.axes.steps import added, divided, forward
from regpoly.export.digits import spelled
from regpoly.export.formula import Formula
from regpoly.export.statement import Raised, Term
from regpoly.export.steps import AnyStep, Grammar
from regpoly.support.names import backticked, quoted

LOOSE = ("add", "divide", "reciprocal", "power")


class Typography(NamedTuple):
    """The grammar also has "level", with the level for {cell}, "raised", "logit" and "full"."""

    grammar: Grammar
    name: Callable[[str], str]
    level: Callable[[str], str]

    def left_side(self, formula: Formula) -> str:
        link, (low, high) = formula.link, formula.link.bounds
        steps: list[AnyStep] = [*forward(formula.target_transform)]
        if link.name != "identity":
            steps = [*added(-low), *divided(high - low) * (link.name == "logit"), (link.name, ())]
        return self.grammar.whole(steps, self.name(formula.target))

    def input(self, variable: Variable) -> str:
        """The variable before its arithmetic: a column, or the indicator of a level or a gap."""
        name = self.name(variable.column.name)
        if variable.level is not None:
            return self.grammar.whole([("level", ())], name, cell=self.level(variable.level))
        marks = {"missing": variable.is_indicator, "full": variable.is_full}
        return self.grammar.whole([(mark, ()) for mark in marks if marks[mark]], name)

    def power(self, power: Raised) -> str:
        steps = power.base.arithmetic + [("raised", (power.exponent,))] * (power.exponent != 1)
        return self.grammar.factor(steps, self.input(power.base.variable))

    def factors(self, term: Term) -> list[str]:
        """Without the sign. A coefficient of 1 is left out."""
        size = abs(term.coefficient)
        number = [] if size == 1 and term.powers else [self.grammar.number(size)]
        return [*number, *map(self.power, term.powers)]


def _level(level: str) -> str:
    return level if re.fullmatch(r"[\w.+-]+( [\w.+-]+)*", level) else backticked(level)


# Users type listed terms in this notation, which is also that of `Power.written`.
_TEMPLATES = {
    "level": "[{x} = {cell}]",
    "missing": "[{x} is missing]",
    "add": "{x} {sign} {size}",
    "negate": "-{factor}",
    "divide": "{factor}/{0}",
    "gaussian": "exp(-{factor}^2)",
    "reciprocal": "1/{factor}",
    "floor": "max(0, {x})",
    **dict.fromkeys(("power", "raised"), "{factor}^{0}"),
    **{name: name + "({x})" for name in ("log", "exp", "logit", "logistic", "sqrt", "full")},
    **{name: name + "({0}*pi*{factor}/{1})" for name in ("sin", "cos")},
}
TEXT = Typography(Grammar(_TEMPLATES, spelled, LOOSE), quoted, _level)
