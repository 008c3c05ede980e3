"""The summaries of a data set's folds, made once and used for every degree and penalty."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.rows.extent import Extent
from regpoly.summary.routes import RootRoute, Route, route_for, summarise
from regpoly.summary.scatter import Scatter
from regpoly.summary.summary import Summary, combined
from regpoly.support.compiled import Floats, Ints
from regpoly.terms import Family, Terms

Parts = tuple[int, ...]


class Partition(Protocol):
    def members(self, batch: Batch) -> Sequence[Ints]:
        """The rows of the batch that belong to each part."""


@dataclass(frozen=True)
class Subset:
    """Picks the rows of some parts out of a batch."""

    partition: Partition
    parts: Parts

    def members(self, batch: Batch) -> list[Ints]:
        each = self.partition.members(batch)
        return [np.sort(np.concatenate([each[part] for part in self.parts]))]

    def __call__(self, batch: Batch) -> Batch:
        return batch.take(self.members(batch)[0])


class Summaries:
    def __init__(self, data: Dataset, family: Family, partition: Partition, intercept: bool):
        self.data, self.family, self.partition, self.intercept = data, family, partition, intercept
        self._parts: list[Summary] = []
        self._degree, self._insist = -1, False

    @property
    def precise(self) -> bool:
        return bool(self._parts) and self._parts[0].is_root

    def prepare(self, degree: int, ahead: int = 0, precise: bool = False) -> None:
        """Have summaries of this degree, by QR if `precise`. A pass goes as far as `ahead`."""
        if degree <= self._degree and (self.precise or not precise):
            return
        # What a Gram matrix could not do at one degree, it will not do at a higher one.
        precise = self._insist = precise or self._insist
        self._parts, self._degree = [], max(degree, ahead)
        terms, rows = self.family.terms(self._degree), self.data.rows
        basis = self.data.extent.basis(self.data.centred * self.intercept)
        y_centre = float(self.data.extent.mean[-1]) * self.intercept
        route = route_for(terms, rows.count, precise)(terms, basis, y_centre)
        self._parts = summarise(rows, route, self.partition.members)

    def summary(self, parts: Parts, terms: Terms) -> Summary:
        return combined([self._parts[part].limited_to(terms) for part in parts])

    def scatter(self, parts: Parts, terms: Terms, centred: bool) -> Scatter:
        """Of these parts' rows, in terms of x minus their own mean, or of x itself."""
        scatter = Scatter.of(self.summary(parts, terms), self.intercept)
        if not self.intercept:
            return scatter
        centring = self.data.centred * centred
        own_rows = scatter.rows == self.data.rows.count and len(parts) == len(self._parts)
        means = self.data.extent.mean[:-1] if own_rows else scatter.variable_means()
        moved = scatter.about(self.data.extent.basis_about(means * centring))
        if moved.is_accurate(moved.root_mean_squares() if centred else moved.deviations):
            return moved
        return self._afresh(parts, terms, centring)

    def _afresh(self, parts: Parts, terms: Terms, centring: Floats) -> Scatter:
        """From the rows themselves: moving a summary would lose digits, as after an outlier."""
        rows, subset = self.data.rows, Subset(self.partition, parts)
        extent = rows.reduce(lambda batch: Extent.of(subset(batch)), Extent.merge, "Recentring")
        basis, y_centre = extent.basis(centring), float(extent.mean[-1])

        def by(route: type[Route]) -> Scatter:
            return Scatter.of(
                summarise(rows, route(terms, basis, y_centre), subset.members)[0], True
            )

        scatter = by(route_for(terms, extent.rows, self.precise))
        if not scatter.is_root and not scatter.is_accurate(scatter.deviations):
            scatter = by(RootRoute)
        return scatter if centring.any() else trusting(scatter)


def trusting(scatter: Scatter) -> Scatter:
    """For uncentred terms, where one that varies in its last few digits alone really varies."""
    varies = scatter.deviations > 1e-14 * scatter.sizes
    return replace(scatter, sizes=np.where(varies, scatter.deviations, scatter.sizes))
