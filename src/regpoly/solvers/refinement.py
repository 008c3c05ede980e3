"""Least squares to the last digit, by iterative refinement against the rows.

The residual and the gradient are computed in double-double. The summary only has to point each
correction in roughly the right direction.
"""

from functools import partial

import numpy as np

from regpoly.polynomial import Basis, Polynomial
from regpoly.polynomial.double_double import UNRESOLVED, Pair, add, add_product, exact_sum, multiply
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
    exact_helper,
    kernel,
)
from regpoly.support.parallel import checkpoint, spans
from regpoly.support.simd import LANES, REGISTERS, aligned, column, store, vectors
from regpoly.terms import Terms, covering

_BLOCK = 128
_WIDE, _load_wide, _wide = vectors(REGISTERS // 8)
_, _load, _filled = vectors(1)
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
    order, weights = terms.depth_first, batch.weights_or_ones()
    tree = terms.degrees[order], terms.variable[order], -coef.take(order, axis=1)
    u, path = aligned(2 * terms.variables, _BLOCK), aligned(2 * terms.degree + 4, _BLOCK)
    totals = aligned(len(terms) + 1, 2 * LANES)
    for part in spans(len(batch), max(256, 50_000_000 // len(terms))):
        checkpoint()
        _accumulate(
            batch.x[part], batch.y[part], weights[part], basis.centre, basis.scale, *tree,
            u, path, totals,
        )  # fmt: skip
    sums = np.empty((2, len(totals)))
    sums[:, np.append(order, -1)] = totals[:, 0], totals[:, LANES]
    return sums


# Below, rows 2i and 2i + 1 of a matrix are the high and the low parts of item i.


@exact_helper
def _put(matrix: Floats, item: int, at: int, pair: Pair) -> None:
    store(matrix, 2 * item, at, pair[0])
    store(matrix, 2 * item + 1, at, pair[1])


@exact_helper
def _horner(depth: Ints, variable: Ints, coef: Floats, u: Floats, path: Floats, at: int) -> None:
    """As for a polynomial of doubles. The value is left in item 0 of `path`."""
    zero, level = _wide(0.0), 0
    high = low = zero
    for step in range(len(depth) - 1, -1, -1):
        c, c_low = _wide(coef[0, step]), _wide(coef[1, step])
        if depth[step] < level:
            level -= 1
            c, c_low = add(high, low, c, c_low)
            high, low = _load_wide(path, 2 * level, at), _load_wide(path, 2 * level + 1, at)
        while level < depth[step]:
            _put(path, level, at, (high, low))
            high, low, level = zero, zero, level + 1
        if not step:
            _put(path, 0, at, (c, c_low))
            break
        v = 2 * variable[step]
        high, low = add_product(high, low, _load_wide(u, v, at), _load_wide(u, v + 1, at), c, c_low)


@exact_helper
def _add_products(
    a: Floats, i: int, b: Floats, j: int, totals: Floats, total: int, keep: bool
) -> None:
    """Add up item i of `a` times item j of `b`. With `keep`, the products become item i + 1."""
    high, low = _load(totals, total, 0), _load(totals, total, LANES)
    for at in range(0, _BLOCK, LANES):
        p, p_low = _load(a, 2 * i, at), _load(a, 2 * i + 1, at)
        q, q_low = _load(b, 2 * j, at), _load(b, 2 * j + 1, at)
        high, low = add_product(high, low, p, p_low, q, q_low)
        if keep:
            _put(a, i + 1, at, multiply(p, p_low, q, q_low))
    high, low = exact_sum(high, low)
    store(totals, total, 0, high)
    store(totals, total, LANES, low)


@kernel(
    STRIDED_MATRIX, STRIDED_VECTOR, STRIDED_VECTOR, VECTOR, VECTOR, INTS, INTS, MATRIX,
    MATRIX_OUT, MATRIX_OUT, MATRIX_OUT, exact=True,
)  # fmt: skip
def _accumulate(
    x: Floats, y: Floats, weights: Floats, centre: Floats, scale: Floats,
    depth: Ints, variable: Ints, coef: Floats, u: Floats, path: Floats, totals: Floats,
) -> None:  # fmt: skip
    """The terms are in depth-first order, and `coef` is negated.

    Item k + 1 of `path` is w·r times the current term of degree k, and item 0 is r itself.
    """
    terms, inputs = len(depth), len(centre)
    factors = np.zeros((2, _BLOCK))  # The weights, which are 0 past the last row.
    for start in range(0, len(y), _BLOCK):
        rows = min(_BLOCK, len(y) - start)
        for v in range(inputs):
            middle, inverse = _filled(-centre[v]), _filled(1.0 / scale[v])
            for at in range(0, rows, LANES):
                highs, lows = exact_sum(column(x, start + at, v), middle)
                _put(u, v, at, (highs * inverse, lows * inverse))
        for at in range(0, rows, _WIDE):
            _horner(depth, variable, coef, u, path, at)
        for i in range(_BLOCK):
            target, weight = (y[start + i], weights[start + i]) if i < rows else (0.0, 0.0)
            path[0, i], path[1, i] = add(path[0, i], path[1, i], target, 0.0)
            factors[0, i] = weight
        _add_products(path, 0, factors, 0, totals, 0, True)
        _add_products(path, 0, path, 1, totals, terms, False)
        for step in range(1, terms):
            k = depth[step]
            if step + 1 < terms and depth[step + 1] > k:
                _add_products(path, k, u, variable[step], totals, step, True)
            else:
                _add_products(path, k, u, variable[step], totals, step, False)
    for total in totals:
        for lane in range(1, LANES):
            total[0], total[LANES] = add(total[0], total[LANES], total[lane], total[LANES + lane])
            total[lane] = total[LANES + lane] = 0.0
