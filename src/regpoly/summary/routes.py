"""The three ways from rows to a summary. None holds more than a block of the terms' values."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import comb

import numpy as np

from regpoly.polynomial import Basis
from regpoly.polynomial.expansion import expand_into
from regpoly.rows.batches import Batch, Rows, merged
from regpoly.summary.moments import gram_from, moments
from regpoly.summary.summary import Summary, merge_roots
from regpoly.support import lapack
from regpoly.support.compiled import Floats, Ints
from regpoly.support.parallel import checkpoint, parallel_map, spans
from regpoly.terms import Terms

Members = Callable[[Batch], Sequence[Ints]]
"""The rows of a batch that belong to each part of the data."""

_SMALL_WORK = 4e6  # rows × terms²; below it QR takes no time worth saving
_MOMENT_TERMS = 4_000  # beyond it the kernel's plan outgrows the caches, and BLAS is quicker


@dataclass(frozen=True)
class Route(ABC):
    terms: Terms
    basis: Basis
    y_centre: float

    @abstractmethod
    def digest(self, batch: Batch, which: Ints) -> Floats:
        """What these rows contribute."""

    def merge(self, a: Floats, b: Floats) -> Floats:
        return a + b

    def finish(self, digest: Floats, rows: int) -> Summary:
        return Summary(self.terms, self.basis, self.y_centre, rows, digest, False)

    def _blocks(self, batch: Batch, which: Ints, least: int) -> Iterator[Floats]:
        width = len(self.terms) + 1
        for part in spans(len(which), max(least, 65_536 // width)):
            checkpoint()
            rows = which[part]
            block = np.empty((width, len(rows)))
            block[0] = 1.0 if batch.weights is None else np.sqrt(batch.weights[rows])
            block[-1] = block[0] * (batch.y[rows] - self.y_centre)
            expand_into(block, self.terms, self.basis, batch.x[rows])
            yield block


class MomentRoute(Route):
    def digest(self, batch: Batch, which: Ints) -> Floats:
        return moments(self.terms, self.basis, self.y_centre, batch, which)

    def finish(self, digest: Floats, rows: int) -> Summary:
        return super().finish(gram_from(digest, self.terms), rows)


class ProductRoute(Route):
    """For sets of terms that are not complete, whose Gram matrix has no staircase."""

    def digest(self, batch: Batch, which: Ints) -> Floats:
        gram = np.zeros((len(self.terms) + 1,) * 2)
        for block in self._blocks(batch, which, 1024):
            gram += block @ block.T
        return gram


class RootRoute(Route):
    def digest(self, batch: Batch, which: Ints) -> Floats:
        width = len(self.terms) + 1
        if len(which) <= max(width, 512):
            return lapack.triangulate(np.hstack(list(self._blocks(batch, which, 512))))
        root = np.zeros((width, width))
        for block in self._blocks(batch, which, 512):
            lapack.absorb(root, block)
        return root

    def merge(self, a: Floats, b: Floats) -> Floats:
        return merge_roots(a, b)

    def finish(self, digest: Floats, rows: int) -> Summary:
        return Summary(self.terms, self.basis, self.y_centre, rows, digest, True)


def route_for(terms: Terms, rows: int, precise: bool) -> type[Route]:
    count = len(terms)
    if precise or rows * count**2 < _SMALL_WORK or rows < 2 * count:
        return RootRoute
    complete = count == comb(terms.variables + terms.degree, terms.degree)
    return MomentRoute if complete and terms.degree > 1 and count < _MOMENT_TERMS else ProductRoute


def everything(batch: Batch) -> Sequence[Ints]:
    return [np.arange(len(batch))]


def summarise(rows: Rows, route: Route, members: Members = everything) -> list[Summary]:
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
