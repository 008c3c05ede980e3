"""An upper Cholesky factor that is made, extended and cut within kernels.

It lies in the corner of a matrix from `space_for`. Nothing below its diagonal means anything.
"""

import numpy as np

from regpoly.support.compiled import Floats, Ints, exact_helper, helper, span
from regpoly.support.simd import aligned, quickly_fused, store, vectors

DEPENDENT = 1e-14
"""The least pivot. A column that depends on the earlier ones is given this."""

_PANEL = 4
_WIDTH, _load, _filled = vectors(2)


def space_for(count: int) -> Floats:
    """An odd number of cache lines to a row spreads the rows over all the cache's sets."""
    return aligned(count + _PANEL, -(-count // 16) * 16 + 8)


@exact_helper
def factorise(factor: Floats, count: int) -> None:
    """In place, four rows at a time. On a few hundred rows it is twice as quick as LAPACK."""
    for top in range(0, count, _PANEL):
        for at in range(top - top % _WIDTH, count, _WIDTH):
            a, b = _load(factor, top, at), _load(factor, top + 1, at)
            c, d = _load(factor, top + 2, at), _load(factor, top + 3, at)
            for k in span(0, top):
                above, beside = _load(factor, k, at), factor[k, top:]
                a = quickly_fused(_filled(-beside[0]), above, a)
                b = quickly_fused(_filled(-beside[1]), above, b)
                c = quickly_fused(_filled(-beside[2]), above, c)
                d = quickly_fused(_filled(-beside[3]), above, d)
            store(factor, top, at, a)
            store(factor, top + 1, at, b)
            store(factor, top + 2, at, c)
            store(factor, top + 3, at, d)
        for i in range(top, min(top + _PANEL, count)):
            pivot = factor[i, i]
            for k in range(top, i):
                pivot -= factor[k, i] ** 2
            pivot = np.sqrt(max(pivot, DEPENDENT))
            for at in range(top - top % _WIDTH, count, _WIDTH):
                row = _load(factor, i, at)
                for k in range(top, i):
                    row = quickly_fused(_filled(-factor[k, i]), _load(factor, k, at), row)
                store(factor, i, at, row * _filled(1 / pivot))
            factor[i, i] = pivot


@helper
def forward(factor: Floats, count: int, v: Floats) -> None:
    """v ← U⁻ᵀv, two rows at a time to halve the passes over v."""
    for i in range(0, count - 1, 2):
        a = v[i] / factor[i, i]
        b = (v[i + 1] - a * factor[i, i + 1]) / factor[i + 1, i + 1]
        v[i], v[i + 1] = a, b
        for j in span(i + 2, count):
            v[j] -= a * factor[i, j] + b * factor[i + 1, j]
    if count % 2:
        v[count - 1] /= factor[count - 1, count - 1]


@helper
def backward(factor: Floats, count: int, v: Floats, result: Floats) -> None:
    """result ← U⁻¹v, likewise."""
    if count % 2:
        result[count - 1] = v[count - 1] / factor[count - 1, count - 1]
    for i in range(count - count % 2 - 2, -1, -2):
        a = b = 0.0
        for j in span(i + 2, count):
            a += factor[i, j] * result[j]
            b += factor[i + 1, j] * result[j]
        result[i + 1] = (v[i + 1] - b) / factor[i + 1, i + 1]
        result[i] = (v[i] - a - factor[i, i + 1] * result[i + 1]) / factor[i, i]


@helper
def append(
    gram: Floats, ridge: float, factor: Floats, active: Ints, count: int, column: Floats
) -> bool:
    """Extend the factor by active[count], and say whether that column is independent.

    A dependent one gets a tiny pivot. The next step then runs along the null direction until an
    old coefficient reaches zero and leaves, which swaps the two.
    """
    term = active[count]
    for i in range(count):
        column[i] = gram[term, active[i]]
    forward(factor, count, column)
    pivot = gram[term, term] + ridge
    for i in range(count):
        factor[i, count] = column[i]
        pivot -= column[i] * column[i]
    factor[count, count] = np.sqrt(max(pivot, DEPENDENT))
    return pivot > 100 * DEPENDENT


@helper
def remove(factor: Floats, active: Ints, count: int, at: int, v: Floats) -> None:
    """Delete a column and rotate the factor back to a triangle, and v = U⁻ᵀ(…) along with it."""
    one = np.uint64(1)
    for i in range(at + 1):
        for j in span(at, count - 1):
            factor[i, j] = factor[i, j + one]
    for i in range(at, count - 1):
        active[i] = active[i + 1]
        length = np.sqrt(factor[i, i] ** 2 + factor[i + 1, i + 1] ** 2)
        cos, sin = factor[i, i] / length, factor[i + 1, i + 1] / length
        upper, lower = factor[i], factor[i + 1]
        for j in span(i, count - 1):
            a, b = upper[j], lower[j + one]
            upper[j], lower[j] = cos * a + sin * b, cos * b - sin * a
        v[i], v[i + 1] = cos * v[i] + sin * v[i + 1], cos * v[i + 1] - sin * v[i]
