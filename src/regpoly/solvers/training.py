"""Some rows and one target, as solvers see them."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from regpoly.rows.batches import Batch, HeldRows, Rows, joined
from regpoly.solvers.columns import Columns
from regpoly.solvers.design import DenseDesign, Design
from regpoly.solvers.plan import Plan
from regpoly.solvers.problem import Problem
from regpoly.solvers.samples import Samples
from regpoly.solvers.wide import WideDesign
from regpoly.summary.parts import Parts, Picker
from regpoly.summary.scatter import Scatter
from regpoly.summary.store import Summaries
from regpoly.support.limits import MAX_DENSE

T = TypeVar("T")


class Training(ABC):
    rows: Rows | None = None
    """For a pass over them. None for a fold, and where only their summary is left."""

    is_whitened = False

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._shared: dict[Hashable, Any] = {}

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """What several solves on these rows have in common, made once."""
        with self._lock:
            if key not in self._shared:
                self._shared[key] = make()
            return self._shared[key]

    def design(self, plan: Plan, precise: bool) -> Design:
        """With `precise`, it has a root, and nothing done with it raises NeedsRoot."""
        key = plan.terms, plan.center, plan.penalty.standardize, precise and not plan.wide
        return self.shared(key, partial(self._design, plan, precise))

    def sampled(self) -> Rows:
        """Its rows or, for a fold of very many, an even share of them."""
        assert self.rows is not None
        return self.rows

    @abstractmethod
    def _design(self, plan: Plan, precise: bool) -> Design: ...


class SummarisedTraining(Training):
    """Some parts of a data set."""

    def __init__(
        self, summaries: Summaries, parts: Parts | None = None, samples: Samples | None = None
    ) -> None:
        super().__init__()
        self._samples = samples or Samples(summaries)
        self.summaries, whole = summaries, summaries.partition.whole
        self.parts = whole if parts is None else parts
        # The rows as they are say nothing of a fit that takes their subjects' effects out.
        self.is_whitened = bool(summaries.data.subject_variance)
        self.rows = summaries.data.rows if self.parts == whole and not self.is_whitened else None

    def sampled(self) -> Rows:
        if self.rows is not None:
            return self.rows
        return self.shared("rows", lambda: HeldRows(joined(self._samples.of(self.parts))))

    def held(self, purpose: str) -> Batch:
        """All its rows at once."""
        batch = self.summaries.data.rows.held(purpose)
        return Picker(self.summaries.partition, self.parts)(batch) if self.rows is None else batch

    def _design(self, plan: Plan, precise: bool) -> Design:
        summaries, terms = self.summaries, plan.terms
        assert plan.basis is summaries.basis
        centred = summaries.data.centred if plan.basis is None else 0.0
        movable = centred * terms.movable * summaries.intercept
        if plan.wide:
            batch = self.held(f"a fit with more than {MAX_DENSE:,} terms")
            sums, centring = summaries.term_sums(terms.tree), movable * plan.center
            return WideDesign(
                Columns(batch, terms, sums, centring, plan.penalty, summaries.intercept)
            )

        def problem(is_centred: bool) -> Problem:
            scatter = summaries.scatter(self.parts, terms.tree, movable * is_centred, precise)
            found = Problem.of(scatter, terms.offered, plan.penalty)
            has_points = plan.constraints is not None and len(plan.constraints.y)
            return _with_constants(found, scatter) if has_points else found

        moves = not plan.center and movable.any()
        return DenseDesign(problem(plan.center), partial(problem, True) if moves else None)


def _with_constants(problem: Problem, scatter: Scatter) -> Problem:
    """A term that is constant on the rows, as a square can be on two levels, may still differ at a
    point to pass through. It gets a column of zeros."""
    scaling, added = problem.scaling, problem.constant_ids
    if not len(added):
        return problem
    ids = np.union1d(scaling.ids, added)
    at, old = np.searchsorted(ids, scaling.ids), problem.require_root()
    root, deviation = np.zeros((len(ids) + 1, old.shape[1])), np.ones(len(ids))
    root[at], root[-1], deviation[at] = old[:-1], old[-1], scaling.deviation
    scaling = replace(scaling, ids=ids, mean=scatter.means[ids], deviation=deviation)
    return replace(problem, scaling=scaling, root=root, constant_ids=added[:0])
