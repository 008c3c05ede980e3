"""Terms too many for a summary: the rows are kept, and columns are made on demand."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from regpoly.polynomial import Polynomial
from regpoly.rows.batches import Batch
from regpoly.rows.extent import Extent
from regpoly.solvers.penalty import Penalty
from regpoly.solvers.problem import Problem, Scaling
from regpoly.summary.precision import CONSTANT, UNCENTRED_CONSTANT
from regpoly.summary.term_sums import TermSums, products
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy
from regpoly.support.parallel import checkpoint, parallel_map, spans
from regpoly.terms import TermSet

_BLOCK_VALUES = 2_000_000


class Columns:
    """The standardised terms of some rows, never all at once."""

    def __init__(
        self, batch: Batch, offer: TermSet, sums: TermSums, centring: Floats,
        penalty: Penalty, intercept: bool,
    ) -> None:  # fmt: skip
        terms, extent = offer.tree, Extent.of(batch)
        assert extent is not None
        self.rows, self.weight = extent.rows, extent.weight
        # A copy, so that a path outlives any change to the caller's arrays.
        self._x, self._y = np.array(batch.x), np.array(batch.y)
        self._sums, self._intercept = sums, intercept
        basis = extent.basis(centring * intercept)
        self._u = np.ascontiguousarray(((batch.x - basis.centre) / basis.scale).T)
        share = self.shares = batch.weights_or_ones() / extent.weight
        self._root = np.sqrt(share)
        y_mean = float(extent.mean[-1]) * intercept
        self.target = self._root * (batch.y - y_mean)

        square = sums(self._u**2, share)
        mean = sums(self._u, share) if intercept else np.zeros(len(terms))
        variance = square - mean**2
        doubtful = np.flatnonzero(variance < 1e-4 * square)
        for part in self.blocks(len(doubtful)):
            ids = doubtful[part]
            variance[ids] = np.square(self._demeaned(terms.monomials(ids))).sum(axis=1)
        # Only centred terms can be constant but for rounding.
        least = CONSTANT if centring.any() else UNCENTRED_CONSTANT
        ids = offer.offered[(variance > least**2 * square)[offer.offered]]
        deviation = np.sqrt(variance[ids])
        self.scaling = Scaling(terms, basis, ids, mean[ids], deviation, y_mean, intercept, penalty)

    def __len__(self) -> int:
        return len(self.scaling.ids)

    def blocks(self, count: int) -> Iterator[slice]:
        for part in spans(count, max(16, _BLOCK_VALUES // self.rows)):
            checkpoint()
            yield part

    def values(self, columns: Ints | slice) -> Floats:
        """Columns × rows."""
        values = self._demeaned(self.scaling.terms.monomials(self.scaling.ids[columns]))
        values /= self.scaling.deviation[columns, None]
        return values

    def _demeaned(self, monomials: Ints) -> Floats:
        values = products(self._u, monomials, self._root)
        if self._intercept:
            values -= (values @ self._root)[:, None] * self._root
        return values

    def slopes(self, residual: Floats) -> Floats:
        """Aᵀ·residual over every column."""
        sums = self._sums(self._u, self._root * residual)
        return (sums[self.scaling.ids] - self.scaling.mean * sums[0]) / self.scaling.deviation

    def residual(self, polynomial: Polynomial) -> Floats:
        return self._root * (self._y - polynomial(self._x))

    @lazy
    def cross(self) -> Floats:
        return self.slopes(self.target)

    def problem(self, columns: Ints) -> Problem:
        root = np.vstack([self.values(columns), self.target])
        return Problem(self.scaling.select(columns), self.rows, self.weight, root)

    def extended(self, problem: Problem, kept: Ints, added: Ints, columns: Ints) -> Problem:
        """`problem` with its columns `kept` and ours `added`, which together are our `columns`."""
        old, count = problem.require_root(), len(kept)
        root = np.empty((len(columns) + 1, self.rows))
        root[:count], root[count:-1], root[-1] = old[kept], self.values(added), self.target
        bordered = np.empty((len(root), len(root)))
        bordered[:count, :count] = problem.bordered[kept][:, kept]

        def fill(part: slice) -> None:
            new = slice(count + part.start, count + part.stop)
            bordered[new, : new.stop] = root[new] @ root[: new.stop].T
            bordered[: new.start, new] = bordered[new, : new.start].T

        parallel_map(fill, spans(len(root) - count, 64))
        return replace(problem, scaling=self.scaling.select(columns), root=root, products=bordered)


def predictions(scaling: Scaling, phi: Floats, x: Floats) -> Floats:
    """Fits × rows, from the terms that any of the fits uses."""
    constant, coef = scaling.coefficients(phi)
    used = np.flatnonzero(phi.any(axis=0))
    u = np.ascontiguousarray(
        ((scaling.basis.variables(x) - scaling.basis.centre) / scaling.basis.scale).T
    )
    values = np.repeat(constant[:, None], len(x), axis=1)
    for part in spans(len(used), max(16, _BLOCK_VALUES // len(x))):
        checkpoint()
        monomials = scaling.terms.monomials(scaling.ids[used[part]])
        values += coef[:, used[part]] @ products(u, monomials, np.ones(len(x)))
    return values
