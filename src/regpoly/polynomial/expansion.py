"""The values of terms at given rows."""

import numpy as np

from regpoly.polynomial.basis import Basis
from regpoly.support.compiled import (
    INT,
    INTS,
    MATRIX_OUT,
    STRIDED_MATRIX,
    VECTOR,
    Floats,
    Ints,
    helper,
    kernel,
)
from regpoly.terms import Terms


def expand(terms: Terms, basis: Basis, x: Floats, root: Floats | None = None) -> Floats:
    """Terms × rows, each row multiplied by its `root` (1 by default)."""
    values = np.empty((len(terms), len(x)))
    values[0] = 1.0 if root is None else root
    expand_into(values, terms, basis, x)
    return values


def expand_into(values: Floats, terms: Terms, basis: Basis, x: Floats) -> None:
    """Fill the terms that follow `values[0]`, which holds the root."""
    x = basis.variables(x)
    _expand(values, x, basis.centre, basis.scale, terms.parent, terms.variable, len(terms))


@helper
def multiply_out(
    values: Floats, u: Floats, parent: Ints, variable: Ints, terms: int, rows: int
) -> None:
    for term in range(1, terms):
        of, by = parent[term], variable[term]
        for row in range(rows):
            values[term, row] = values[of, row] * u[by, row]


@kernel(MATRIX_OUT, STRIDED_MATRIX, VECTOR, VECTOR, INTS, INTS, INT)
def _expand(
    values: Floats, x: Floats, centre: Floats, scale: Floats,
    parent: Ints, variable: Ints, terms: int,
) -> None:  # fmt: skip
    rows, variables = x.shape
    u = np.empty((variables, rows))
    for v in range(variables):
        for row in range(rows):
            u[v, row] = (x[row, v] - centre[v]) / scale[v]
    multiply_out(values, u, parent, variable, terms, rows)
