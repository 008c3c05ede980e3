"""Least squares to the last digit, by iterative refinement against the rows.

The residual and the gradient are computed in double-double. The summary only has to point each
correction in roughly the right direction.
"""

from functools import partial

import numpy as np

from regpoly.polynomial import Basis, Polynomial
from regpoly.polynomial.double_double import UNRESOLVED, add, exact_sum, multiply
from regpoly.rows.batches import Batch, Rows
from regpoly.solvers.problem import Problem
from regpoly.solvers.ridge import LeastSquares
from regpoly.support.compiled import (
    INTS,
    MATRIX,
    MATRIX_OUT,
    STRIDED_MATRIX,
    STRIDED_VECTOR,
    VECTOR,
    Floats,
    Ints,
    kernel,
)
from regpoly.support.parallel import checkpoint, spans
from regpoly.terms import Terms, covering

_BLOCK = 32
_MOST_ROUNDS = 8
# Plain coefficients can cancel ten digits and more, so the centred ones need that many to spare.
_GOAL = 1e-25


def refine(
    problem: Problem, first: LeastSquares, rows: Rows
) -> tuple[Polynomial, Floats, float, float]:
    """The polynomial, its φ, its mean squared error, and the most by which that can still fall."""
    scaling = problem.scaling
    terms, places = scaling.terms, scaling.ids
    if len(places) + 1 < len(terms):
        terms, places = covering(terms.monomials(places), terms.variables)
    coef = np.zeros((2, len(terms)))
    coef[0, 0], coef[0, places] = scaling.coefficients(first.phi)
    size = np.abs(first.phi).max(initial=0.0) + abs(scaling.y_mean)
    last, error, excess = np.inf, 0.0, 0.0
    for _ in range(_MOST_ROUNDS):
        work = partial(_gradient, terms, scaling.basis, coef)
        sums = rows.reduce(work, _add_pairs, "Refining").sum(axis=0) / problem.weight
        error, offset = sums[-1], sums[0] * scaling.intercept
        slopes = (sums[places] - scaling.mean * offset) / scaling.deviation
        correction = first.solve(slopes)
        moved = max(np.abs(correction).max(initial=0.0), abs(offset))
        excess = abs(correction @ slopes) + offset**2
        if not moved < last:
            break
        error -= excess
        change = np.zeros_like(coef)
        change[0, places] = correction / scaling.deviation
        change[0, 0] = offset - change[0, places] @ scaling.mean
        coef = _add_pairs(coef, change)
        if moved * first.error <= _GOAL * size or moved > last / 4:
            break
        last = moved
    coef[:, places[np.abs(coef[0, places]) * scaling.deviation < UNRESOLVED * size]] = 0.0
    coef[:, 0] *= abs(coef[0, 0]) >= UNRESOLVED * size
    polynomial = Polynomial(terms, scaling.basis, coef[0], coef[1])
    return polynomial, coef[0, places] * scaling.deviation, max(float(error), 0.0), excess


def _add_pairs(a: Floats, b: Floats) -> Floats:
    return np.array(add.py_func(*a, *b))


def _gradient(terms: Terms, basis: Basis, coef: Floats, batch: Batch) -> Floats:
    """Σ w·r·term for each term, and then Σ w·r², as pairs."""
    sums, weights = np.zeros((2, len(terms) + 1)), batch.weights_or_ones()
    for part in spans(len(batch), max(256, 20_000_000 // len(terms))):
        checkpoint()
        _accumulate(
            batch.x[part], batch.y[part], weights[part], basis.centre, basis.scale,
            terms.parent, terms.variable, coef, sums,
        )  # fmt: skip
    return sums


@kernel(
    STRIDED_MATRIX, STRIDED_VECTOR, STRIDED_VECTOR, VECTOR, VECTOR,
    INTS, INTS, MATRIX, MATRIX_OUT, exact=True,
)  # fmt: skip
def _accumulate(
    x: Floats, y: Floats, weights: Floats, centre: Floats, scale: Floats,
    parent: Ints, variable: Ints, coef: Floats, sums: Floats,
) -> None:  # fmt: skip
    terms = len(parent)
    # Each holds highs and then lows. The residual is kept as one more term, after the last.
    u = np.zeros((len(centre), 2 * _BLOCK))
    values, totals = np.zeros((terms + 1, 2 * _BLOCK)), np.zeros((terms + 1, 2 * _BLOCK))
    r, weighted = values[terms], np.zeros((1, 2 * _BLOCK))[0]
    for start in range(0, len(y), _BLOCK):
        rows = min(_BLOCK, len(y) - start)
        for i in range(rows):
            for v in range(len(centre)):
                high, low = exact_sum(x[start + i, v], -centre[v])
                u[v, i], u[v, i + _BLOCK] = high / scale[v], low / scale[v]
            values[0, i] = 1.0
            r[i], r[i + _BLOCK] = add(y[start + i], 0.0, -coef[0, 0], -coef[1, 0])
        for term in range(1, terms):
            of, by, own = values[parent[term]], u[variable[term]], values[term]
            c, c_low = -coef[0, term], -coef[1, term]
            for i in range(rows):
                own[i], own[i + _BLOCK] = multiply(of[i], of[i + _BLOCK], by[i], by[i + _BLOCK])
            for i in range(rows):
                high, low = multiply(own[i], own[i + _BLOCK], c, c_low)
                r[i], r[i + _BLOCK] = add(r[i], r[i + _BLOCK], high, low)
        for i in range(rows):
            weighted[i], weighted[i + _BLOCK] = multiply(
                r[i], r[i + _BLOCK], weights[start + i], 0.0
            )
        for term in range(terms + 1):
            own, total = values[term], totals[term]
            for i in range(rows):
                high, low = multiply(own[i], own[i + _BLOCK], weighted[i], weighted[i + _BLOCK])
                total[i], total[i + _BLOCK] = add(total[i], total[i + _BLOCK], high, low)
    for term in range(terms + 1):
        high, low = sums[0, term], sums[1, term]
        for i in range(_BLOCK):
            high, low = add(high, low, totals[term, i], totals[term, i + _BLOCK])
        sums[0, term], sums[1, term] = high, low
