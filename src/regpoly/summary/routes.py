"""The three ways from rows to a summary. None holds more than a block of the terms' values."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import comb

import numpy as np

from regpoly.axes import Variable
from regpoly.polynomial import Basis
from regpoly.polynomial.expansion import expand_into
from regpoly.rows.batches import Batch, Rows, merged
from regpoly.summary.cells import Cells
from regpoly.summary.moments import moments
from regpoly.summary.parts import Partition
from regpoly.summary.subjects import shared_shares, subject_sums
from regpoly.summary.summary import Summary, merge_roots
from regpoly.support import lapack
from regpoly.support.compiled import Floats, Ints
from regpoly.support.parallel import checkpoint, parallel_map, spans
from regpoly.support.totals import Totals
from regpoly.terms import Terms

Members = Callable[[Batch], Sequence[Ints]]
"""The rows of a batch that belong to each part of the data."""

_WHOLE = Partition()
_SMALL_WORK = 4e6  # rows × terms²; below it QR takes no time worth saving
_MOMENT_TERMS = 4_000  # beyond it the kernel's plan outgrows the caches, and BLAS is quicker
_CELL_MOMENTS = 2_000_000  # in all the cells of one part
_PRODUCT_VALUES = 400_000  # in a block; with fewer, threads wait for the interpreter
_CELL_ROWS = 1_000  # with fewer in a cell, putting its Gram matrix together is the greater cost


@dataclass(frozen=True)
class Route(ABC):
    terms: Terms
    basis: Basis
    y_centres: Floats
    """One for each of the rows' targets."""
    shared: tuple[Floats, Floats] | None = None
    """The subjects' keys in order, and a row of what each takes off its own: see `subjects`."""

    @abstractmethod
    def digest(self, batch: Batch, which: Ints) -> Floats:
        """What these rows contribute."""

    def merge(self, a: Floats, b: Floats) -> Floats:
        return a + b

    def finish(self, digest: Floats, rows: int) -> Summary:
        return Summary(self.terms, self.basis, self.y_centres, rows, digest, False)

    @property
    def _width(self) -> int:
        return len(self.terms) + len(self.y_centres)

    def _blocks(self, batch: Batch, which: Ints, least: int) -> Iterator[Floats]:
        for part in spans(len(which), max(least, 65_536 // self._width)):
            checkpoint()
            rows = which[part]
            block = np.empty((self._width, len(rows)))
            block[0] = 1.0 if batch.weights is None else np.sqrt(batch.weights[rows])
            for row, y, centre in zip(
                block[len(self.terms) :], batch.targets, self.y_centres, strict=True
            ):
                row[:] = block[0] * (y[rows] - centre)
            expand_into(block, self.terms, self.basis, batch.x[rows])
            if self.shared is not None and batch.groups is not None:
                keys, parts = self.shared
                block -= block[0] * parts[keys.searchsorted(batch.groups[rows])].T
            yield block

    def absorbing(self, rows: Rows, ratio: float) -> "Route":
        """For rows whose groups have effects of this variance. It takes a pass."""
        keys, sums = rows.reduce(self._subject_sums, Totals.merge, "Summarising the subjects")
        return replace(self, shared=(keys, sums * shared_shares(sums[:, 0], ratio)[:, None]))

    def _subject_sums(self, batch: Batch) -> Totals:
        assert batch.groups is not None
        (keys, subjects), start = np.unique(batch.groups, return_inverse=True), 0
        order, sums = np.argsort(subjects, kind="stable"), np.zeros((len(keys), self._width))
        for block in self._blocks(batch, order, 4096):
            own = subjects[order[start : (start := start + block.shape[1])]]
            first, count = own[0], own[-1] + 1 - own[0]
            sums[first : first + count] += subject_sums(block, block[0], own - first, count).T
        return Totals(keys, sums)


@dataclass(frozen=True)
class MomentRoute(Route):
    """Every moment of the numbers in each cell, from which the terms' own are then picked."""

    cells: Cells = field(kw_only=True)

    def digest(self, batch: Batch, which: Ints) -> Floats:
        numbers, degree = self.cells.numbers, self.terms.degree
        return np.array(
            [
                moments(numbers, degree, self.basis, self.y_centres, batch, rows)
                for rows in self.cells.members(batch, which)
            ]
        )

    def finish(self, digest: Floats, rows: int) -> Summary:
        gram = self.cells.gram(digest, self.terms, self.basis, len(self.y_centres))
        return super().finish(gram, rows)


class ProductRoute(Route):
    """For terms so few of their degree that all its moments would cost more than their Gram."""

    def digest(self, batch: Batch, which: Ints) -> Floats:
        gram = np.zeros((self._width, self._width))
        for block in self._blocks(batch, which, max(1024, _PRODUCT_VALUES // self._width)):
            gram += block @ block.T
        return gram


class RootRoute(Route):
    def digest(self, batch: Batch, which: Ints) -> Floats:
        if len(which) <= max(self._width, 512):
            return lapack.triangulate(np.hstack(list(self._blocks(batch, which, 512))))
        root = np.zeros((self._width, self._width))
        for block in self._blocks(batch, which, 512):
            lapack.absorb(root, block)
        return root

    def merge(self, a: Floats, b: Floats) -> Floats:
        return merge_roots(a, b)

    def finish(self, digest: Floats, rows: int) -> Summary:
        return Summary(self.terms, self.basis, self.y_centres, rows, digest, True)


Way = Callable[[Terms, Basis, Floats], Route]
"""A route, before it is given its terms, their basis and the targets' centres."""


def route_for(terms: Terms, variables: Sequence[Variable], rows: int, precise: bool) -> Way:
    count = len(terms)
    if precise or rows * count**2 < _SMALL_WORK or rows < 2 * count:
        return RootRoute
    cells = Cells.of(variables, terms)
    numbers, degree = len(cells.numbers), terms.degree
    distinct = comb(numbers + 2 * degree, numbers)
    has_plan = degree > 1 and numbers and comb(numbers + degree, degree) < _MOMENT_TERMS
    has_room = len(cells) == 1 or len(cells) <= min(_CELL_MOMENTS / distinct, rows / _CELL_ROWS)
    is_cheaper = has_plan and has_room and distinct < count**2
    return partial(MomentRoute, cells=cells) if is_cheaper else ProductRoute


def summarise(rows: Rows, route: Route, members: Members = _WHOLE.members) -> list[Summary]:
    """A summary of each part, from one pass. Every part must have rows."""
    Part = tuple[Floats | None, int]

    def digest(batch: Batch) -> list[Part]:
        return parallel_map(
            lambda which: (route.digest(batch, which) if len(which) else None, len(which)),
            members(batch),
            worthwhile=len(batch) * len(route.terms) ** 2 > _SMALL_WORK,
        )

    def merge(a: list[Part], b: list[Part]) -> list[Part]:
        return [(merged(route.merge, p[0], q[0]), p[1] + q[1]) for p, q in zip(a, b, strict=True)]

    parts = rows.reduce(digest, merge, f"Summarising to degree {route.terms.degree}")
    summaries = [route.finish(total, count) for total, count in parts if total is not None]
    assert len(summaries) == len(parts)
    return summaries
