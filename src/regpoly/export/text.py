"""The equation as plain text."""

from collections.abc import Sequence

import numpy as np

from regpoly.axes import Column, Gap, Variable, variables_of
from regpoly.axes.steps import forward
from regpoly.export.digits import spelled
from regpoly.export.formula import Formula
from regpoly.export.notes import level_text, notes
from regpoly.export.statement import Raised, Term, powers_of, stated
from regpoly.export.steps import Grammar
from regpoly.support.compiled import Floats, Ints
from regpoly.support.names import quoted

# Users type listed terms in this notation, which is also that of `Power.written`.
TEXT = Grammar(
    {
        "add": "{x} {sign} {size}",
        "divide": "{factor}/{0}",
        "log": "log({x})",
        "sqrt": "sqrt({x})",
        "reciprocal": "1/{factor}",
        "power": "{factor}^{0}",
        "floor": "max(0, {x})",
        "sin": "sin({0}*pi*{factor}/{1})",
        "cos": "cos({0}*pi*{factor}/{1})",
    },
    spelled,
    loose=("add", "divide", "reciprocal", "power"),
)


def equation(formula: Formula) -> str:
    """The equation on one line, then a line for each note."""
    statement = stated(formula)
    first, *others = statement.terms
    target = TEXT.whole(forward(statement.transform), quoted(statement.target))
    parts = [f"{target} = {'-' * (first.coefficient < 0)}{unsigned(first)}"]
    parts += [f"{'-' if term.coefficient < 0 else '+'} {unsigned(term)}" for term in others]
    return "\n".join([" ".join(parts), *notes(statement)])


def term_names(
    monomials: Ints, columns: Sequence[Column], centre: Floats, scale: Floats | None = None
) -> list[str]:
    """Each monomial as the equation spells it. The constant is "1"."""
    scale = np.ones(len(centre)) if scale is None else scale
    return [
        "*".join(map(_power, powers)) or "1"
        for powers in powers_of(monomials, variables_of(columns), centre, scale)
    ]


def unsigned(term: Term) -> str:
    size = abs(term.coefficient)
    number = [] if size == 1 and term.powers else [spelled(size)]
    return "*".join([*number, *map(_power, term.powers)])


def _power(power: Raised) -> str:
    text = TEXT.factor(power.base.arithmetic, input_name(power.base.variable))
    return text if power.exponent == 1 else f"{text}^{power.exponent}"


def input_name(variable: Variable) -> str:
    """The variable before its transform: a column, or the indicator of a level."""
    name = quoted(variable.column.name)
    if isinstance(variable.axis, Gap):
        return f"[{name} is missing]"
    return name if variable.level is None else f"[{name} = {level_text(variable.level)}]"
