"""Least squares or ridge on complete terms, for many small groups in one compiled loop.

Each group is centred and standardised as a single fit would be, and solved by Cholesky's method.
Refinement against its rows in double-double then gives the digits that the Gram matrix lost. A
group too nearly dependent for that to converge quickly is left unsolved.
"""

import math

import numpy as np

from regpoly.fitted.stack import (
    CENTRE,
    COEF,
    COEF_LOW,
    CV_ERROR,
    DEVIATION,
    ERROR,
    FACTOR,
    FREEDOM,
    GAP,
    HIGH,
    LOW,
    MEAN,
    ROWS,
    SCALE,
    TARGET_MEAN,
    TOTAL,
    WEIGHT,
)
from regpoly.polynomial.double_double import add, exact_sum, multiply
from regpoly.support.compiled import (
    BLOCKS_OUT,
    FLOAT,
    INT,
    INTS,
    MATRIX,
    MATRIX_OUT,
    VECTOR,
    Floats,
    Ints,
    exact_helper,
    helper,
    kernel,
    span,
)

_EPS = 2.0**-52
_CONDITION = 1e8
_LEAST_PIVOT = 1e-7
_LEAST_VARIATION = 1e-3
"""Of a term, as a share of its size."""
_REFINED = 1e-24


@helper
def _standardise(
    x: Floats, y: Floats, start: int, shares: Floats, parent: Ints, variable: Ints,
    inputs: Floats, parts: Floats, z: Floats,
) -> float:  # fmt: skip
    """Write the terms and then the target into `z`, less their means. Gives the target's."""
    rows, terms = len(shares), len(parent)
    for v in range(len(x)):
        values, offset = x[v, start:], 0.0
        for i in span(0, rows):
            offset += shares[i] * (values[i] - values[0])
        centre, inverse = values[0] + offset, 1 / inputs[SCALE, v]
        inputs[CENTRE, v] = centre
        for i in span(0, rows):
            z[1 + v, i] = (values[i] - centre) * inverse
    for t in range(1 + len(x), terms):
        of, by = parent[t], 1 + variable[t]
        for i in span(0, rows):
            z[t, i] = z[of, i] * z[by, i]
    target, mean = y[start:], 0.0
    for i in span(0, rows):
        z[terms, i] = target[i] - target[0]
    for t in range(1, terms + 1):
        mean = 0.0
        for i in span(0, rows):
            mean += shares[i] * z[t, i]
        for i in span(0, rows):
            z[t, i] -= mean
        if t < terms:
            parts[MEAN, t] = mean
    return target[0] + mean


@helper
def _product(z: Floats, shares: Floats, first: int, second: int) -> float:
    total = 0.0
    for i in span(0, len(shares)):
        total += shares[i] * z[first, i] * z[second, i]
    return total


@helper
def _factorise(z: Floats, shares: Floats, alpha: float, parts: Floats, phi: Floats) -> bool:
    """Write the deviations and L into `parts`, and Aᵀq into `phi`."""
    terms = len(phi)
    for t in range(1, terms):
        deviation = parts[DEVIATION, t] = math.sqrt(_product(z, shares, t, t))
        if not deviation > _LEAST_VARIATION * abs(parts[MEAN, t]) + 1e-12:
            return False
        pivot = 1.0 + alpha
        for s in range(1, t):
            entry = _product(z, shares, t, s) / (deviation * parts[DEVIATION, s])
            for r in range(1, s):
                entry -= parts[FACTOR + t, r] * parts[FACTOR + s, r]
            entry = parts[FACTOR + t, s] = entry / parts[FACTOR + s, s]
            pivot -= entry * entry
        if not pivot > _LEAST_PIVOT:
            return False
        parts[FACTOR + t, t] = math.sqrt(pivot)
        phi[t] = _product(z, shares, t, terms) / deviation
    return True


@helper
def _forward(parts: Floats, vector: Floats) -> float:
    """Apply L⁻¹. Gives the squared length of the result."""
    length = 0.0
    for t in range(1, len(vector)):
        for s in range(1, t):
            vector[t] -= parts[FACTOR + t, s] * vector[s]
        vector[t] /= parts[FACTOR + t, t]
        length += vector[t] ** 2
    return length


@helper
def _solve(parts: Floats, vector: Floats) -> float:
    """Apply (LLᵀ)⁻¹. Gives the vector's product with the result."""
    length = _forward(parts, vector)
    for t in range(len(vector) - 1, 0, -1):
        vector[t] /= parts[FACTOR + t, t]
        for s in range(1, t):
            vector[s] -= parts[FACTOR + t, s] * vector[t]
    return length


@helper
def _inverse_trace(parts: Floats, scratch: Floats) -> float:
    trace = 0.0
    for t in range(1, len(scratch)):
        for s in range(len(scratch)):
            scratch[s] = s == t
        trace += _forward(parts, scratch)
    return trace


@helper
def _held_out_error(
    z: Floats, weights: Floats, shares: Floats, parts: Floats, phi: Floats, pools: int
) -> float:
    """The weighted mean squared error in the rows that had no share: see `Spec.pools_folds`."""
    terms, error, weight, rows, total = len(phi), 0.0, 0.0, 0.0, 0.0
    for t in range(1, terms):
        coef = phi[t] / parts[DEVIATION, t]
        for i in span(0, len(shares)):
            z[terms, i] -= coef * z[t, i]
    for i in span(0, len(shares)):
        held = weights[i] * (shares[i] == 0)
        error, weight = error + held * z[terms, i] ** 2, weight + held
        rows, total = rows + (shares[i] == 0), total + weights[i]
    return error / (rows * total / len(shares) if pools else weight)


@helper
def _share(weights: Floats, folds: Ints, left_out: int, shares: Floats) -> float:
    total = 0.0
    for i in span(0, len(shares)):
        shares[i] = weights[i] * (folds[i] != left_out)
        total += shares[i]
    for i in span(0, len(shares)):
        shares[i] *= 1 / total
    return total


@exact_helper
def _gradient(
    x: Floats, y: Floats, start: int, weights: Floats, parent: Ints, variable: Ints,
    inputs: Floats, parts: Floats, pairs: Floats,
) -> float:  # fmt: skip
    """Σ w·r·term into the last two rows of `pairs`; the first two are scratch. Gives Σ w·r²."""
    squares = 0.0
    for t in range(len(parent)):
        pairs[0, t], pairs[1, t], pairs[2, t], pairs[3, t] = 1.0, 0.0, 0.0, 0.0
    for i in range(len(weights)):
        r, r_low = add(y[start + i], 0.0, -parts[COEF, 0], -parts[COEF_LOW, 0])
        for t in range(1, len(parent)):
            of, v = parent[t], variable[t]
            if of:
                high, low = multiply(pairs[0, of], pairs[1, of], pairs[0, 1 + v], pairs[1, 1 + v])
            else:
                high, low = exact_sum(x[v, start + i], -inputs[CENTRE, v])
                high, low = high / inputs[SCALE, v], low / inputs[SCALE, v]
            pairs[0, t], pairs[1, t] = high, low
            high, low = multiply(high, low, parts[COEF, t], parts[COEF_LOW, t])
            r, r_low = add(r, r_low, -high, -low)
        squares += weights[i] * r * r
        r, r_low = multiply(r, r_low, weights[i], 0.0)
        for t in range(len(parent)):
            high, low = multiply(pairs[0, t], pairs[1, t], r, r_low)
            pairs[2, t], pairs[3, t] = add(pairs[2, t], pairs[3, t], high, low)
    return squares


@exact_helper
def _move(parts: Floats, step: Floats, offset: float) -> None:
    """Add a step in the standardised coefficients, and `offset` to the mean prediction."""
    for t in range(1, len(step)):
        change = step[t] / parts[DEVIATION, t]
        parts[COEF, t], parts[COEF_LOW, t] = add(parts[COEF, t], parts[COEF_LOW, t], change, 0.0)
        offset -= change * parts[MEAN, t]
    parts[COEF, 0], parts[COEF_LOW, 0] = add(parts[COEF, 0], parts[COEF_LOW, 0], offset, 0.0)


@exact_helper
def _correct(
    pairs: Floats, squares: float, alpha: float, facts: Floats, parts: Floats, step: Floats
) -> None:
    """One step of refinement. The gap is that before it, and so bounds the one after."""
    weight, size, worst = facts[WEIGHT], math.sqrt(facts[TOTAL]), 0.0
    offset = pairs[2, 0] / weight
    for t in range(1, len(step)):
        phi = parts[COEF, t] * parts[DEVIATION, t]
        step[t] = (pairs[2, t] / weight - parts[MEAN, t] * offset) / parts[DEVIATION, t]
        step[t] -= alpha * phi
        size, worst = size + abs(phi), max(worst, abs(step[t]))
    gain = _solve(parts, step) + offset * offset
    facts[ERROR], facts[GAP] = max(squares / weight - gain, 0.0), worst / size
    _move(parts, step, offset)


@helper
def _span_inputs(x: Floats, start: int, stop: int, inputs: Floats) -> None:
    for v in range(len(x)):
        low = high = x[v, start]
        for i in span(start, stop):
            low, high = min(low, x[v, i]), max(high, x[v, i])
        inputs[LOW, v], inputs[HIGH, v] = low, high
        inputs[SCALE, v] = math.ldexp(1.0, math.frexp((high - low) / 2)[1])


@kernel(
    MATRIX, VECTOR, VECTOR, INTS, INTS, INTS, INT, INTS, INTS, FLOAT,
    MATRIX_OUT, BLOCKS_OUT, BLOCKS_OUT, exact=True,
)  # fmt: skip
def solve_groups(
    x: Floats, y: Floats, weights: Floats, starts: Ints, fold_counts: Ints, folds: Ints, pools: int,
    parent: Ints, variable: Ints, alpha: float, facts: Floats, inputs: Floats, parts: Floats,
) -> None:  # fmt: skip
    """`x` is inputs × rows, and group g has the rows from `starts[g]`. The outputs start as zero.

    Row i of a group is in fold `folds[i]`, of `fold_counts[g]`; a negative count skips the group.
    """
    terms, longest = len(parent), len(folds)
    z, scratch = np.empty((terms + 1, longest)), np.empty(longest)
    pairs, phi = np.empty((4, terms)), np.empty(terms)
    for g in range(len(facts)):
        start, stop, count = starts[g], starts[g + 1], fold_counts[g]
        if count < 0:
            continue
        own_facts, own_inputs, own_parts = facts[g], inputs[g], parts[g]
        own_weights, shares = weights[start:stop], scratch[: stop - start]
        _span_inputs(x, start, stop, own_inputs)
        solved = True
        for fold in range(count + 1):  # No row is in the last, which is the fit on them all.
            weight = _share(own_weights, folds, fold if fold < count else -1, shares)
            mean = _standardise(x, y, start, shares, parent, variable, own_inputs, own_parts, z)
            solved = _factorise(z, shares, alpha, own_parts, phi)
            if not solved:
                break
            _solve(own_parts, phi)
            own_facts[WEIGHT], own_facts[TARGET_MEAN] = weight, mean
            if fold < count:
                error = _held_out_error(z, own_weights, shares, own_parts, phi, pools)
                own_facts[CV_ERROR] += error / count
        if not solved:
            continue
        own_facts[TOTAL] = _product(z, shares, terms, terms)
        _move(own_parts, phi, own_facts[TARGET_MEAN])
        trace = _inverse_trace(own_parts, phi)
        if terms * trace > _CONDITION:
            continue
        left = shrinking = _EPS * terms * max(trace, 1.0)
        while left > _REFINED:
            squares = _gradient(
                x, y, start, own_weights, parent, variable, own_inputs, own_parts, pairs
            )
            _correct(pairs, squares, alpha, own_facts, own_parts, phi)
            left *= shrinking
        own_facts[ROWS], own_facts[FREEDOM] = stop - start, stop - start - terms + alpha * trace
