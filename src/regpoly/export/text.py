"""The equation as plain text."""

import re
from collections.abc import Sequence

import numpy as np

from regpoly.columns import Column, Date, Factor, Variable, variables_of
from regpoly.export.digits import spelled
from regpoly.export.formula import Formula
from regpoly.export.statement import Power, Statement, Term, origin_of, powers_of, stated
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import counted
from regpoly.support.names import backticked, quoted


def equation(formula: Formula, max_terms: int | None = None) -> str:
    """The equation on one line, then a line for each note."""
    statement = stated(formula, max_terms)
    first, *others = statement.terms
    parts = [f"{quoted(statement.target)} = {'-' * (first.coefficient < 0)}{unsigned(first)}"]
    parts += [f"{'-' if term.coefficient < 0 else '+'} {unsigned(term)}" for term in others]
    parts += ["+ ..."] * bool(statement.left_out)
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


def notes(statement: Statement) -> list[str]:
    """What a reader needs besides the terms."""
    lines = []
    if statement.left_out:
        total = len(statement.terms) + statement.left_out
        lines.append(f"({counted(statement.left_out, 'smaller term')} of {total:,} left out)")
    for column in statement.columns:
        name = quoted(column.name)
        if isinstance(column, Date):
            lines.append(f"where {name} is in {column.unit} since {origin_of(column)}")
        elif isinstance(column, Factor):
            baseline = _level(column.levels[0])
            lines.append(f"where [{name} = ...] is 1 if so, else 0; the baseline is {baseline}")
    return lines


def _level(level: str) -> str:
    return level if re.fullmatch(r"[\w.+-]+( [\w.+-]+)*", level) else backticked(level)


def unsigned(term: Term) -> str:
    size = abs(term.coefficient)
    number = [] if size == 1 and term.powers else [spelled(size)]
    return "*".join([*number, *map(_power, term.powers)])


def _power(power: Power) -> str:
    text = variable_name(power.variable)
    if power.centre:
        text = f"({text} {'-' if power.centre > 0 else '+'} {spelled(abs(power.centre))})"
    if power.scale != 1:
        text = f"({text}/{spelled(power.scale)})"
    return text if power.exponent == 1 else f"{text}^{power.exponent}"


def variable_name(variable: Variable) -> str:
    name = quoted(variable.column.name)
    if variable.level is not None:
        return f"[{name} = {_level(variable.level)}]"
    return f"log({name})" if variable.logged else name
