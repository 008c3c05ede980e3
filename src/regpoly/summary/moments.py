"""The moment kernel: each distinct entry of the Gram matrix, computed once.

Entry (a, b) is the moment of the monomial a·b, and far fewer monomials exist than pairs. Pad a
monomial to 2d factors with ones, sort them and cut in the middle: the left half is a term whose
last variable is some j, and the right half a term whose first is at least j. So the moments form
a staircase of rectangles, one for each j, and tiles of dot products cover each rectangle.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import comb

import numpy as np

from regpoly.polynomial import Basis
from regpoly.polynomial.expansion import multiply_out
from regpoly.rows.batches import Batch
from regpoly.summary.tiles import HEIGHT, WIDTH, add_tile
from regpoly.support.compiled import (
    INT,
    INTS,
    MATRIX_OUT,
    STRIDED_MATRIX,
    STRIDED_VECTOR,
    VECTOR,
    VECTOR_OUT,
    Floats,
    Ints,
    kernel,
)
from regpoly.support.parallel import checkpoint, spans
from regpoly.support.simd import LANES, aligned
from regpoly.terms import Family, Terms

# The expanded block should stay in a core's own cache.
_BLOCK_BYTES = 800_000
_RESIDENT = 3


@dataclass(frozen=True)
class _Plan:
    terms: Terms
    block: int
    """Rows expanded at a time."""
    stride: int
    tiles: Ints
    distinct: Ints
    """For each distinct moment, a place among the tiles' sums that holds it."""
    keys: np.ndarray
    """For each term and target, a number such that products have the sum of their factors'."""
    moment_keys: np.ndarray


def moments(
    variables: Ints, degree: int, basis: Basis, y_centres: Floats, batch: Batch, which: Ints
) -> Floats:
    """The distinct moments of some variables and rows, in an order that every machine shares."""
    plan = _plan(len(variables), degree, len(y_centres))
    if not len(which):
        return np.zeros(len(plan.distinct))
    sums = np.zeros(len(plan.tiles) * HEIGHT * WIDTH)
    values, u = aligned(len(plan.keys), plan.stride), aligned(len(variables), plan.stride)
    y = np.array(batch.targets) if len(y_centres) > 1 else batch.y[None]
    for part in spans(len(which), max(plan.block, 2_000_000_000 // len(sums))):
        checkpoint()
        _accumulate(
            batch.x, y, batch.weights_or_ones(), which[part], variables, basis.centre, basis.scale,
            y_centres, plan.terms.parent, plan.terms.variable, plan.tiles, plan.block,
            values, u, sums,
        )  # fmt: skip
    return sums[plan.distinct]


def gram_from(distinct: Floats, variables: int, degree: int, targets: int) -> Floats:
    return distinct.take(_gram_index(variables, degree, targets))


@lru_cache(maxsize=16)
def _plan(variables: int, degree: int, targets: int) -> _Plan:
    terms = Family.complete(variables, degree).terms(degree)
    tiles = _staircase(terms, targets)
    # Random 64-bit keys tell a few million monomials apart; the count below proves that they did.
    random = np.random.default_rng(0).integers(1, 2**63, variables + targets, dtype=np.uint64)
    keys = np.append(terms.total(random[:variables]), random[variables:])
    held = keys[tiles[:, :HEIGHT, None]] + keys[tiles[:, None, HEIGHT:]]
    moment_keys, distinct = np.unique(held, return_index=True)
    with_targets = targets * len(terms) + comb(targets + 1, 2)
    assert len(distinct) == comb(variables + 2 * degree, variables) + with_targets
    block = int(np.clip(_BLOCK_BYTES // (8 * len(keys)), 128, 512)) // 16 * 16
    # An odd number of cache lines from row to row spreads the rows over all the cache's sets.
    stride = block + 8
    return _Plan(terms, block, stride, tiles * stride, distinct, keys, moment_keys)


def _staircase(terms: Terms, targets: int) -> Ints:
    """Tiles whose products are all the moments; the targets are the last terms."""
    everything = np.arange(len(terms) + targets)
    first = np.where(terms.degrees == terms.degree, terms.monomials()[:, 0], -1)
    steps = [
        _cover(np.flatnonzero(terms.variable == j), np.flatnonzero(first >= j))
        for j in range(terms.variables)
    ]
    # The constant and the targets meet every term. The first step may fit in the same tiles.
    left = np.append(0, everything[len(terms) :])
    apart = np.vstack([_cover(left, everything), steps[0]])
    together = _cover(np.append(left, np.flatnonzero(terms.variable == 0)), everything)
    return np.vstack([min(apart, together, key=len), *steps[1:]])


def _cover(a: Ints, b: Ints) -> Ints:
    """Tiles for all products of `a` with `b`, some upright and some turned, so as to waste few."""
    short, long = sorted((a, b), key=len)

    def count(upright: int) -> int:
        turned = max(len(short) - upright, 0)
        return upright // HEIGHT * -(-len(long) // WIDTH) + -(-turned // WIDTH) * -(
            -len(long) // HEIGHT
        )

    upright = min(range(0, len(short) + HEIGHT, HEIGHT), key=count)
    tall = _pairs(_groups(short[:upright], HEIGHT), _groups(long, WIDTH))
    wide = _pairs(_groups(short[upright:], WIDTH), _groups(long, HEIGHT))
    return np.vstack([np.hstack(tall), np.hstack(wide[::-1])])


def _groups(terms: Ints, size: int) -> Ints:
    return np.append(terms, terms[-1:].repeat(-len(terms) % size)).reshape(-1, size)


def _pairs(short: Ints, long: Ints) -> tuple[Ints, Ints]:
    """A few short groups stay in the first-level cache while the long side streams by."""
    i, j = np.indices((len(short), len(long))).reshape(2, -1)
    order = np.lexsort((i, j, i // _RESIDENT))
    return short[i[order]], long[j[order]]


@lru_cache(maxsize=4)
def _gram_index(variables: int, degree: int, targets: int) -> np.ndarray:
    plan = _plan(variables, degree, targets)
    index = np.empty((len(plan.keys), len(plan.keys)), dtype=np.int32)
    # Sums with sorted keys are sorted, which makes the search several times quicker.
    order = np.argsort(plan.keys)
    ordered = plan.keys[order]
    for row, key in zip(index, plan.keys, strict=True):
        row[order] = np.searchsorted(plan.moment_keys, key + ordered)
    return index


@kernel(
    STRIDED_MATRIX, STRIDED_MATRIX, STRIDED_VECTOR, INTS, INTS, VECTOR, VECTOR, VECTOR,
    INTS, INTS, INT[:, ::1], INT, MATRIX_OUT, MATRIX_OUT, VECTOR_OUT,
)  # fmt: skip
def _accumulate(
    x: Floats, y: Floats, weights: Floats, which: Ints, columns: Ints, centre: Floats,
    scale: Floats, y_centres: Floats, parent: Ints, variable: Ints, tiles: Ints, block: int,
    values: Floats, u: Floats, sums: Floats,
) -> None:  # fmt: skip
    terms = len(parent)
    for start in range(0, len(which), block):
        rows = min(block, len(which) - start)
        chosen = which[start:]
        for row in range(rows):
            values[0, row] = np.sqrt(weights[chosen[row]])
        for target in range(len(y_centres)):
            middle = y_centres[target]
            for row in range(rows):
                values[terms + target, row] = values[0, row] * (y[target, chosen[row]] - middle)
        for v in range(len(columns)):
            column = columns[v]
            middle, inverse = centre[column], 1.0 / scale[column]
            for row in range(rows):
                u[v, row] = (x[chosen[row], column] - middle) * inverse
        padded = -(-rows // LANES) * LANES
        for row in range(rows, padded):
            values[0, row] = 0.0
            for target in range(terms, len(values)):
                values[target, row] = 0.0
        multiply_out(values, u, parent, variable, terms, padded)
        for tile in range(len(tiles)):
            add_tile(values, padded, tiles, tile, sums)
