"""An upper Cholesky factor that is made, extended and cut within kernels.

It lies in the corner of a matrix from `space_for`, whose other columns stay those of the identity,
so that every loop can take whole blocks. Nothing below the diagonal means anything.
"""

import numpy as np

from regpoly.support.compiled import Floats, exact_helper, helper, span
from regpoly.support.simd import LANES, aligned, quickly_fused, store, total, vectors

DEPENDENT = 1e-14
"""The least pivot. A column that depends on the earlier ones is given this."""

_PANEL = 4
_WIDTH, _load, _filled = vectors(2)
_BLOCK, _load_block, _block = vectors(8 // LANES)


def space_for(count: int, rows: int) -> tuple[Floats, Floats]:
    """For a factor of up to `count` columns, and for some rows to solve for."""
    # An odd number of cache lines to a row spreads the rows over all the cache's sets.
    width = count // 16 * 16 + 24
    factor = aligned(count + _BLOCK, width)
    np.fill_diagonal(factor, 1.0)
    return factor, aligned(rows, width)


@exact_helper
def factorise(factor: Floats, count: int) -> None:
    """In place, four rows at a time, so that each loaded vector is used four times."""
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


@exact_helper
def forward(factor: Floats, count: int, work: Floats, v: int) -> None:
    """Row v of `work` ← U⁻ᵀ times it."""
    values = work[v]
    for top in range(0, count, _BLOCK):
        row_values = values[top:]
        for i in range(_BLOCK):
            value = row_values[i]
            for k in range(i):
                value = quickly_fused(-row_values[k], factor[top + k, top:][i], value)
            row_values[i] = value * (1 / factor[top + i, top:][i])  # No division waits its turn.
        for at in range(top + _BLOCK, count, _BLOCK):
            rest = _load_block(work, v, at)
            for k in range(_BLOCK):
                rest = quickly_fused(_block(-row_values[k]), _load_block(factor, top + k, at), rest)
            store(work, v, at, rest)


@exact_helper
def backward(factor: Floats, count: int, work: Floats, v: int, result: int) -> None:
    """Row `result` of `work` ← U⁻¹ times row v."""
    for top in range((count - 1) // _BLOCK * _BLOCK, -1, -_BLOCK):
        given, solved = work[v, top:], work[result, top:]
        for i in range(0, _BLOCK, 4):
            a = b = c = d = _block(0.0)
            for at in range(top + _BLOCK, count, _BLOCK):
                known = _load_block(work, result, at)
                a = quickly_fused(_load_block(factor, top + i, at), known, a)
                b = quickly_fused(_load_block(factor, top + i + 1, at), known, b)
                c = quickly_fused(_load_block(factor, top + i + 2, at), known, c)
                d = quickly_fused(_load_block(factor, top + i + 3, at), known, d)
            solved[i], solved[i + 1], solved[i + 2], solved[i + 3] = (
                total(a),
                total(b),
                total(c),
                total(d),
            )
        for i in range(_BLOCK - 1, -1, -1):
            value, row = given[i] - solved[i], factor[top + i, top:]
            for k in range(_BLOCK - 1, i, -1):
                value = quickly_fused(-solved[k], row[k], value)
            solved[i] = value * (1 / row[i])


@helper
def append(factor: Floats, count: int, work: Floats, v: int, pivot: float) -> bool:
    """Extend by a column whose products are in row v of `work`. Says whether it is independent.

    A dependent one gets a tiny pivot. The next step then runs along the null direction until an
    old coefficient reaches zero and leaves, which swaps the two.
    """
    forward(factor, count, work, v)
    for i in span(0, count):
        factor[i, count] = work[v, i]
        pivot -= work[v, i] ** 2
    factor[count, count] = np.sqrt(max(pivot, DEPENDENT))
    return pivot > 100 * DEPENDENT


@helper
def remove(factor: Floats, count: int, column: int, v: Floats) -> None:
    """Delete a column and rotate the factor back to a triangle, and v = U⁻ᵀ(…) along with it."""
    for i in range(column + 1):
        for at in range(column, count, _BLOCK):
            store(factor, i, at, _load_block(factor, i, at + 1))
    for i in range(column, count - 1):
        upper, lower = factor[i, i], factor[i + 1, i + 1]
        inverse = 1 / np.sqrt(upper**2 + lower**2)
        cos, sin = upper * inverse, lower * inverse
        for at in range(i - i % _BLOCK, count, _BLOCK):
            a, b = _load_block(factor, i, at), _load_block(factor, i + 1, at + 1)
            store(factor, i, at, quickly_fused(_block(cos), a, _block(sin) * b))
            store(factor, i + 1, at, quickly_fused(_block(cos), b, _block(-sin) * a))
        v[i], v[i + 1] = cos * v[i] + sin * v[i + 1], cos * v[i + 1] - sin * v[i]
    factor[count - 1, count - 1] = 1.0
