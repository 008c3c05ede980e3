"""A proof, in exact arithmetic, that a polynomial's slope keeps its sign.

A polynomial is no lower than the least of its Bernstein coefficients on an interval, and they close
in on it as the interval is halved. It serves wherever the slope depends on one number alone.
"""

from fractions import Fraction
from itertools import pairwise, product
from math import comb, lcm, prod

import numpy as np

from regpoly.polynomial import Polynomial
from regpoly.solvers.constraints import Constraints, Direction
from regpoly.support.compiled import Floats

_MOST_SETTINGS, _MOST_HALVINGS = 1_000, 60


def is_monotone(
    polynomial: Polynomial, constraints: Constraints, direction: Direction, allowance: float
) -> bool | None:
    """Whether the signed slope, per half range, is at least −allowance. None: not decided here."""
    low, high = constraints.low, constraints.high
    basis, along = polynomial.basis, direction.variable
    powers = polynomial.terms.powers()
    used = np.flatnonzero((polynomial.coef != 0) & (powers[:, along] > 0))
    factor = Fraction(direction.sign * (high - low)[along] / 2 / basis.scale[along])
    coef = [Fraction(polynomial.coef[t]) * int(powers[t, along]) * factor for t in used]
    powers = powers[used] - (np.arange(len(low)) == along)
    varies = powers.any(axis=0) & (low < high)
    factors = [pair for pair in constraints.levels if varies[pair[0]].any()]
    for variables, _ in factors:
        varies[variables] = False
    varies[along] |= bool(direction.knots)
    if varies.sum() > 1 or prod(len(values) for _, values in factors) > _MOST_SETTINGS:
        return None
    axis = int(varies.argmax()) if varies.any() else along

    def scaled(point: Floats) -> list[Fraction]:
        triples = zip(point.tolist(), basis.centre.tolist(), basis.scale.tolist(), strict=True)
        return [(Fraction(x) - Fraction(centre)) / Fraction(scale) for x, centre, scale in triples]

    knots = [scaled(np.full(len(low), knot))[along] for _, knot in direction.knots]
    steps = [Fraction(0)] + [
        factor * Fraction(polynomial.derivative(hinge).coef[0] * basis.scale[along])
        for hinge, _ in direction.knots
    ]
    ends = [scaled(low)[axis], *knots, scaled(high)[axis]]
    for levels in product(*(values for _, values in factors)):
        setting = low.copy()
        for (variables, _), level in zip(factors, levels, strict=True):
            setting[variables] = level
        u = scaled(setting)
        line = [Fraction(allowance)] + [Fraction(0)] * int(powers.max(initial=0))
        for c, row in zip(coef, powers.tolist(), strict=True):
            line[row[axis]] += c * prod(u[v] ** k for v, k in enumerate(row) if k and v != axis)
        for step, (start, end) in zip(steps, pairwise(ends), strict=True):
            line[0] += step
            if not is_nonnegative(line, start, end):
                return False
    return True


def is_nonnegative(coef: list[Fraction], low: Fraction, high: Fraction) -> bool:
    """Of Σ coef[k] · xᵏ from `low` to `high`. True is a proof."""
    degree = len(coef) - 1
    moved = [
        (high - low) ** k
        * sum(c * comb(j, k) * low ** (j - k) for j, c in enumerate(coef) if j >= k)
        for k in range(degree + 1)
    ]
    bernstein = [
        sum((moved[k] * comb(i, k) / comb(degree, k) for k in range(i + 1)), Fraction(0))
        for i in range(degree + 1)
    ]
    common = lcm(*(value.denominator for value in bernstein))
    pieces = [([int(value * common) for value in bernstein], 0)]
    while pieces:
        piece, depth = pieces.pop()
        if min(piece) >= 0:
            continue
        if piece[0] < 0 or piece[-1] < 0 or depth == _MOST_HALVINGS:
            return False
        pieces += [(half, depth + 1) for half in _halves(piece)]
    return True


def _halves(piece: list[int]) -> tuple[list[int], list[int]]:
    """De Casteljau's rule, times a power of two that keeps the numbers whole."""
    left, right = [], []
    while piece:
        left.append(piece[0] << len(piece))
        right.append(piece[-1] << len(piece))
        piece = [a + b for a, b in pairwise(piece)]
    return left, right[::-1]
