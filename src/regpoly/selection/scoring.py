"""How well fits predict the rows that a split holds out, in the target's own units."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from regpoly.columns import Power
from regpoly.rows.batches import Batch, joined
from regpoly.selection.folds import Folds
from regpoly.selection.offer import Offer
from regpoly.selection.yardstick import Yardstick
from regpoly.solvers.columns import predictions
from regpoly.solvers.plan import Plan
from regpoly.solvers.problem import Solutions
from regpoly.solvers.samples import Samples
from regpoly.solvers.solve import Solve
from regpoly.solvers.training import SummarisedTraining
from regpoly.spec import Spec
from regpoly.summary.precision import NeedsRoot
from regpoly.summary.store import Summaries
from regpoly.support import progress
from regpoly.support.compiled import Floats
from regpoly.support.lazy import lazy
from regpoly.support.limits import SEARCH_CONVEX_TERMS, SEARCH_DEGREE
from regpoly.terms import Terms

Scorer = Callable[[Solutions], Floats]
"""Each fit's error by the loss in use, as a square: for the squared loss, the weighted mean."""

_SCORED_ROWS, _PROGRAMMED_ROWS = 100_000, 20_000


class Scorers:
    """A summary scores exactly. Where the error is no sum of squares of its terms, rows do."""

    def __init__(self, spec: Spec, offer: Offer, folds: Folds, summaries: Summaries) -> None:
        self._spec, self._offer, self._folds, self._summaries = spec, offer, folds, summaries
        self._samples = Samples(
            summaries, _SCORED_ROWS if spec.loss == "squared" else _PROGRAMMED_ROWS
        )
        self._transform = summaries.data.target_transform

    def trainings(self) -> list[SummarisedTraining]:
        """One for each split."""
        splits = self._folds.splits
        return [SummarisedTraining(self._summaries, parts, self._samples) for parts, _ in splits]

    def of(self, plan: Plan) -> list[Scorer]:
        """One for each split."""
        parts = [part for _, part in self._folds.splits]
        if plan.loss == "max":
            return [partial(self._largest, part) for part in parts]
        if plan.loss == "huber":
            ends = np.cumsum([0, *map(len, self._held_out)]).tolist()
            triples = zip(self._held_out, ends, ends[1:], strict=False)
            return [partial(self._huber, self._yardstick, own, slice(*at)) for own, *at in triples]
        if plan.wide or not self._transform.is_identity:
            return [partial(self._squared, batch) for batch in self._held_out]
        return [_OnSummary(self._summaries, part, plan.terms.tree) for part in parts]

    def target_ends(self) -> Floats:
        """The least and the greatest target that a score depends on."""
        if self._spec.loss == "huber":
            return np.array([self._yardstick.targets.min(), self._yardstick.targets.max()])
        extent = self._summaries.data.extent
        return self._transform.inverse(np.array([extent.low[-1], extent.high[-1]]))

    @lazy
    def _held_out(self) -> list[Batch]:
        return self._samples.of([part for _, part in self._folds.splits])

    def _fitted(self, batch: Batch, solutions: Solutions) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            return self._transform.inverse(predictions(solutions.scaling, solutions.phi, batch.x))

    def _squared(self, batch: Batch, solutions: Solutions) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            misses = self._fitted(batch, solutions) - self._transform.inverse(batch.y)
            return np.average(misses**2, axis=1, weights=batch.weights)

    def _huber(self, yardstick: Yardstick, batch: Batch, rows: slice, found: Solutions) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            return yardstick(rows, self._fitted(batch, found))

    def _largest(self, part: int, solutions: Solutions) -> Floats:
        """A tolerance on the training rows holds for every one of them, and not for a sample."""
        data = self._summaries.data
        work = partial(_largest_square, data.target_transform, solutions)
        if self._folds.holds_out:
            square = work(self._samples.of([part])[0])
        else:
            square = data.rows.reduce(work, np.maximum, "Finding the largest error")
        return square * data.rows.count / data.extent.weight

    @lazy
    def _yardstick(self) -> Yardstick:
        rows = joined(self._held_out)
        y, weights = self._transform.inverse(rows.y), rows.weights_or_ones()
        return Yardstick.of(y, weights, self._pilots(), self._spec.tolerance)

    def _pilots(self) -> Iterator[Floats]:
        """Held-out predictions at each degree: of a plain fit, or of ridge where rows are few."""
        offer, rows = self._offer, self._summaries.data.rows.count
        for degree in offer.degrees or range(1, SEARCH_DEGREE + 1):
            is_searched = (
                offer.count(max(degree - 1, 0)) < offer.count(degree) <= SEARCH_CONVEX_TERMS
            )
            if not (offer.degrees or degree == 1 or is_searched):
                return
            progress.listener.stage(f"Measuring the noise at degree {degree}")
            plan = offer.plan(degree, "ridge", True)
            plan = replace(plan, penalty=replace(plan.penalty, standardize=True))
            alphas = np.array([0.0] if 4 * len(plan.terms) < rows else [1e-1, 1e-3])
            yield np.hstack(
                [
                    np.vstack([self._fitted(batch, own) for own in Solve(training, plan)(alphas)])
                    for training, batch in zip(self.trainings(), self._held_out, strict=True)
                ]
            )


def _largest_square(transform: Power, solutions: Solutions, batch: Batch) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        fitted = transform.inverse(predictions(solutions.scaling, solutions.phi, batch.x))
        return (np.square(fitted - transform.inverse(batch.y)) * batch.weights_or_ones()).max(
            axis=1
        )


class _OnSummary:
    def __init__(self, summaries: Summaries, part: int, tree: Terms) -> None:
        self._summary = partial(summaries.summary, (part,), tree)
        self._quick = self._summary()

    def __call__(self, solutions: Solutions) -> Floats:
        scaling, summary = solutions.scaling, self._quick
        coef = np.zeros((len(summary.terms), len(solutions.phi)))
        constant, others = scaling.coefficients(solutions.phi)
        coef[0], coef[scaling.ids] = constant, others.T
        try:
            return summary.squared_errors(scaling.basis, coef) / summary.weight
        except NeedsRoot:
            return self._summary(precise=True).squared_errors(scaling.basis, coef) / summary.weight
