"""Σ v·term over the rows, for every term at once, when the terms are too many to write out.

As in the moment kernel, a term is cut into a left half whose last variable is j and a right half
whose first is at least j, and matrix products of the halves give all the sums.
"""

import numpy as np

from regpoly.support.compiled import INT, MATRIX, MATRIX_OUT, VECTOR, Floats, Ints, kernel
from regpoly.support.parallel import checkpoint, parallel_map, spans
from regpoly.terms import Terms

_LEFT_BLOCK = 96
_ROW_BLOCK = 1024


def products(u: Floats, monomials: Ints, root: Floats) -> Floats:
    """Monomials × rows, times `root`, from u as variables × rows."""
    values = np.empty((len(monomials), u.shape[1]))
    _products(u, np.ascontiguousarray(monomials), root, values)
    return values


@kernel(MATRIX, INT[:, ::1], VECTOR, MATRIX_OUT)
def _products(u: Floats, monomials: Ints, root: Floats, values: Floats) -> None:
    count, degree = monomials.shape
    for i in range(count):
        a = monomials[i, 0] if degree > 0 else -1
        b = monomials[i, 1] if degree > 1 else -1
        if b >= 0:
            for row in range(len(root)):
                values[i, row] = root[row] * u[a, row] * u[b, row]
        else:
            for row in range(len(root)):
                values[i, row] = root[row] * (u[a, row] if a >= 0 else 1.0)
        for position in range(2, degree):
            c = monomials[i, position]
            if c >= 0:
                for row in range(len(root)):
                    values[i, row] *= u[c, row]


class TermSums:
    def __init__(self, terms: Terms) -> None:
        cut = (terms.degree + 1) // 2
        # For each term its two halves, built up from those of its parent.
        left, right = np.arange(len(terms)), np.zeros(len(terms), dtype=np.int64)
        for level in terms.levels()[cut:]:
            parent = terms.parent[level]
            left[level] = left[parent]
            right[level] = terms.child(right[parent], terms.variable[level])
        lefts = np.argsort(terms.variable[: terms.starts[cut + 1]], kind="stable")
        rights = terms.monomials(np.arange(terms.starts[terms.degree - cut + 1]))
        first = rights[:, 0] if rights.shape[1] else np.full(1, -1)
        first = np.where(first < 0, terms.variables, first)
        order = np.argsort(first, kind="stable")
        self._right = rights[order]
        self._blocks: list[tuple[Ints, int]] = []
        row_start, end = np.empty(len(lefts), dtype=np.int64), 0
        for part in spans(len(lefts), _LEFT_BLOCK):
            block = lefts[part]
            skipped = int(np.searchsorted(first[order], terms.variable[block[0]]))
            width = len(order) - skipped
            self._blocks.append((terms.monomials(block), skipped))
            row_start[block] = end + width * np.arange(len(block)) - skipped
            end += width * len(block)
        self._place = row_start[left] + np.argsort(order)[right]

    def __call__(self, u: Floats, v: Floats) -> Floats:
        """`u` is variables × rows."""
        rows = spans(len(v), _ROW_BLOCK)
        groups = [rows[part] for part in spans(len(rows), max(1, -(-len(rows) // 4)))]
        totals = parallel_map(lambda group: sum(self._over(u[:, r], v[r]) for r in group), groups)
        return np.take(sum(totals), self._place)

    def _over(self, u: Floats, v: Floats) -> Floats:
        u = np.ascontiguousarray(u)
        right = products(u, self._right, np.ones(len(v)))
        sums = []
        for monomials, skipped in self._blocks:
            checkpoint()
            sums.append((products(u, monomials, v) @ right[skipped:].T).ravel())
        return np.concatenate(sums)
