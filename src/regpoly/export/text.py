"""The equation as plain text."""

from collections.abc import Sequence

import numpy as np

from regpoly.axes import Column, variables_of
from regpoly.export.formula import Formula
from regpoly.export.notes import notes
from regpoly.export.statement import powers_of, stated
from regpoly.export.typography import TEXT
from regpoly.support.compiled import Floats, Ints


def equation(formula: Formula) -> str:
    """The equation on one line, or on one for each range, and then a line for each note."""
    statement, lines = stated(formula), []
    for scope, terms in statement.sums:
        signed = [("- " if t.coefficient < 0 else "+ ") + "*".join(TEXT.factors(t)) for t in terms]
        signed[0] = "-" * (terms[0].coefficient < 0) + signed[0][2:]
        lines.append(scope + ": " * bool(scope) + f"{TEXT.left_side(formula)} = {' '.join(signed)}")
    return "\n".join([*lines, *notes(statement)])


def term_names(
    monomials: Ints, columns: Sequence[Column], centre: Floats, scale: Floats | None = None
) -> list[str]:
    """Each monomial as the equation spells it. The constant is "1"."""
    scale = np.ones(len(centre)) if scale is None else scale
    return [
        "*".join(map(TEXT.power, powers)) or "1"
        for powers in powers_of(monomials, variables_of(columns), centre, scale)
    ]
