"""The summaries of a data set's parts, made once and used for every set of terms and penalty."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

import numpy as np

from regpoly.polynomial import Basis
from regpoly.rows.dataset import Dataset
from regpoly.rows.extent import Extent
from regpoly.summary.parts import AllBut, Partition, Parts, Picker
from regpoly.summary.precision import UNCENTRED_CONSTANT
from regpoly.summary.routes import ProductRoute, RootRoute, Route, Way, route_for, summarise
from regpoly.summary.scatter import Scatter
from regpoly.summary.summary import Summary, combined
from regpoly.summary.term_sums import TermSums
from regpoly.support.compiled import Floats
from regpoly.support.lazy import lazy
from regpoly.terms import Terms

_FEW_PARTS, _SMALL_PART = 8, 32


@dataclass
class _Passes:
    """What passes over the rows have given, for all their targets at once."""

    data: Dataset
    quick: list[Summary] = field(default_factory=list)
    precise: list[Summary] = field(default_factory=list)
    lock: threading.RLock = field(default_factory=threading.RLock)


class Summaries:
    """Of one target. Quick ones are Gram matrices where that pays, and precise ones are by QR.

    Each request says which it wants, so no result depends on what other threads have asked for.
    """

    def __init__(
        self, data: Dataset, partition: Partition, intercept: bool, centred: bool = True,
        basis: Basis | None = None,
    ) -> None:  # fmt: skip
        """Without `centred`, only uncentred terms will be asked for. With a `basis`, only its."""
        self._centred, self.basis = centred, basis
        self.data, self.partition, self.intercept = data, partition, intercept
        self._passes, self._target = _Passes(data), 0
        self._sides: tuple[object, list[Summary], list[Summary]] = (None, [], [])
        self._sums: tuple[Terms, TermSums] | None = None

    @lazy
    def _unsplit(self) -> "Summaries | None":
        """Many small parts cost more than the whole, and may never be asked for."""
        count, rows = len(self.partition.whole), self.data.rows
        if count <= _FEW_PARTS or not rows.in_memory or rows.count > _SMALL_PART * count:
            return None
        return Summaries(self.data, Partition(), self.intercept, self._centred, self.basis)

    def of_target(self, target: int) -> "Summaries":
        """For one of several targets. The passes over the rows are shared."""
        summaries = Summaries(self.data.only(target), self.partition, self.intercept)
        summaries._passes, summaries._target = self._passes, target
        return summaries

    def prepare(self, tree: Terms, ahead: Terms | None = None) -> None:
        """Have quick summaries of these terms. A pass goes as far as `ahead`, which holds them."""
        passes = self._passes
        with passes.lock:
            if not _holds(passes.quick, tree):
                # What a Gram matrix could not do for fewer terms, it will not do for more.
                precise, passes.quick = bool(passes.precise), []
                passes.quick = self._summarised(ahead or tree, precise)
                passes.precise = passes.quick if precise else []

    def summary(self, parts: Parts, tree: Terms, precise: bool = False) -> Summary:
        if self._unsplit is not None and parts == self.partition.whole:
            return self._unsplit.summary((0,), tree, precise)
        each = self._each(tree, precise)
        if len(parts) > _FEW_PARTS and isinstance(parts, AllBut):
            before, after = self._running_totals(each, tree)
            return combined([*before[: parts.out][-1:], *after[parts.out + 1 : parts.out + 2]])
        if len(parts) > _FEW_PARTS and parts == range(len(parts)):
            return self._running_totals(each, tree)[0][len(parts) - 1]
        return combined([each[part].limited_to(tree, self._target) for part in parts])

    def scatter(self, parts: Parts, tree: Terms, centring: Floats, precise: bool) -> Scatter:
        """Of these parts' rows, about their own mean for variables whose `centring` is 1."""
        scatter = Scatter.of(self.summary(parts, tree, precise), self.intercept)
        if not self.intercept or self.basis is not None:
            return scatter
        extent = self.data.extent
        means = extent.mean[:-1] if parts == self.partition.whole else scatter.variable_means()
        moved = scatter.about(extent.basis_about(means * centring))
        if moved.is_accurate(moved.root_mean_squares() if centring.any() else moved.deviations):
            return moved
        return self._afresh(parts, tree, centring, scatter.is_root)

    def term_sums(self, tree: Terms) -> TermSums:
        """For terms too many to summarise."""
        with self._passes.lock:
            if self._sums is None or self._sums[0] is not tree:
                self._sums = tree, TermSums(tree)
            return self._sums[1]

    def _each(self, tree: Terms, precise: bool) -> list[Summary]:
        passes = self._passes
        with passes.lock:
            self.prepare(tree)
            if not precise or passes.quick[0].is_root:
                return passes.quick
            if not _holds(passes.precise, tree):
                passes.precise = self._summarised(tree, True)
            return passes.precise

    def _summarised(self, tree: Terms, precise: bool) -> list[Summary]:
        data = self._passes.data
        extent, route = data.extent, self._route(tree, data.rows.count, precise)
        # Near zero, centring gains no digit, and the move back could cost a second pass.
        is_near_zero = (abs(extent.mean) <= 2 * (extent.high - extent.low))[:-1].all()
        is_centred = self.intercept and (self._centred or route is RootRoute or not is_near_zero)
        basis = self.basis if self.basis is not None else extent.basis(data.centred * is_centred)
        y_centres = extent.mean[-extent.targets :] * self.intercept
        chosen = _absorbing(route(tree, basis, y_centres), data)
        return summarise(data.rows, chosen, self.partition.members)

    def _route(self, tree: Terms, rows: int, precise: bool) -> Way:
        if self.basis is not None:  # It is well conditioned, and has no moments in common.
            return RootRoute if precise else ProductRoute
        route = route_for(tree, self.data.variables, rows, precise)
        return ProductRoute if self.data.subject_variance and route is not RootRoute else route

    def _running_totals(self, each: list[Summary], tree: Terms) -> Sequence[list[Summary]]:
        """The totals up to each part and from each part on, so that k folds cost k additions."""

        def totals(parts: list[Summary]) -> list[Summary]:
            return list(accumulate(parts, lambda total, part: combined([total, part])))

        with self._passes.lock:
            if self._sides[0] != (key := (each[0], tree)):
                limited = [part.limited_to(tree, self._target) for part in each]
                self._sides = key, totals(limited), totals(limited[::-1])[::-1]
            return self._sides[1:]

    def _afresh(self, parts: Parts, tree: Terms, centring: Floats, precise: bool) -> Scatter:
        """From the rows themselves: moving a summary would lose digits, as after an outlier."""
        rows, pick = self.data.rows, Picker(self.partition, parts)
        extent = rows.reduce(lambda batch: Extent.of(pick(batch)), Extent.merge, "Recentring")

        def by(precise: bool) -> Scatter:
            route = self._route(tree, extent.rows, precise)
            planned = route(tree, extent.basis(centring), extent.mean[-1:])
            return Scatter.of(
                summarise(rows, _absorbing(planned, self.data), pick.members)[0], True
            )

        scatter = by(precise)
        if not scatter.is_root and not scatter.is_accurate(scatter.deviations):
            scatter = by(True)
        return _trusting(scatter, tree.total(centring) == 0) if not centring.all() else scatter


def _absorbing(route: Route, data: Dataset) -> Route:
    return route.absorbing(data.rows, data.subject_variance) if data.subject_variance else route


def _holds(summaries: list[Summary], tree: Terms) -> bool:
    return bool(summaries) and summaries[0].terms.places_of(tree) is not None


def _trusting(scatter: Scatter, uncentred: np.ndarray) -> Scatter:
    """An uncentred term that varies in its last few digits alone really varies."""
    varies = np.append(uncentred, True) & (scatter.deviations > UNCENTRED_CONSTANT * scatter.sizes)
    return replace(scatter, sizes=np.where(varies, scatter.deviations, scatter.sizes))
