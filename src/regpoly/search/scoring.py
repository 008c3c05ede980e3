"""How well fits predict the rows that a split holds out, in the target's own units."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from regpoly.axes import Power
from regpoly.rows.batches import Batch, joined
from regpoly.rows.dataset import Dataset
from regpoly.search import downdates
from regpoly.search.folds import Folds
from regpoly.search.offer import Offer
from regpoly.search.returning import Returning
from regpoly.solvers.columns import predictions
from regpoly.solvers.convex.losses import LOSSES
from regpoly.solvers.convex.scorer import LossScorer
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
from regpoly.support.limits import SCORED_ROWS, SEARCH_CONVEX_TERMS, SEARCH_DEGREE
from regpoly.terms import Terms

Scorer = Callable[[Solutions], Floats]
"""Each fit's error by the loss in use, as a square: for the squared loss, the weighted mean."""

_AHEAD_TERMS = 40
_PROGRAMMED_ROWS = 20_000


class Scorers:
    """A summary scores exactly. Where the error is no sum of squares of its terms, rows do."""

    def __init__(
        self,
        spec: Spec,
        offer: Offer,
        folds: Folds,
        summaries: Summaries,
        like: "Scorers | None" = None,
    ) -> None:
        """`like` scores other terms on the same rows, and its scorer is shared."""
        self._like, self.pilots = like, list[Floats]()
        self._spec, self._offer, self._folds, self._summaries = spec, offer, folds, summaries
        self.loss, self._transform = LOSSES[spec.loss], summaries.data.target_transform
        self._is_by_rows = folds.is_forward and not spec.is_stated
        self._feasible_from = np.inf
        self._kept: dict[int, SummarisedTraining] = {}
        self._is_squares = self.loss.scorer is LossScorer
        self._samples = Samples(summaries, SCORED_ROWS if self._is_squares else _PROGRAMMED_ROWS)

    @lazy
    def by_downdates(self) -> bool:
        """A stated penalty promises folds that are standardised by their own rows."""
        spec = self._spec
        is_least_squares = spec.alphas == (0.0,) and len(spec.penalties) == 1
        is_plain = not (spec.programme or spec.structure.unpenalised or spec.descent)
        is_served = is_plain and (is_least_squares or not spec.is_stated)
        return is_served and downdates.suits(self._summaries.data, self._folds)

    def downdated(self, plan: Plan, alphas: Floats) -> downdates.Downdates | None:
        if not self.by_downdates or plan.wide or plan.max_terms:
            return None
        scaling = Solve(SummarisedTraining(self._summaries), plan).outline()[0]
        # A penalty is in proportion to the rows that are fitted, and a prior is not.
        share = 1.0 if plan.penalty.is_prior else 1 - 1 / len(self._folds.splits)
        return downdates.of(self._summaries.data, self._folds, scaling, alphas * share)

    def of_subsets(self, plan: Plan, most: int) -> Floats:
        """Sizes × splits: the errors of least squares on the best subsets."""
        if self.by_downdates:
            scaling = Solve(SummarisedTraining(self._summaries), plan).outline()[0]
            if quick := downdates.of_subsets(self._summaries.data, self._folds, scaling, most):
                return np.fmin(quick.errors(self.total), 1e280).T
        return self.in_folds(plan, lambda fold: fold.subsets(most))

    def in_folds(self, plan: Plan, solved: Callable[[Solve], Solutions]) -> Floats:
        """Solutions × splits: their errors."""
        pairs = zip(self.trainings(), self.of(plan), strict=True)
        return np.fmin([score(solved(Solve(rows, plan))) for rows, score in pairs], 1e280).T

    def total(self, weight: Any, rows: Any) -> Any:
        """What divides the weighted squares of a fold."""
        data = self._summaries.data
        return rows * (data.extent.weight / data.rows.count) if self._spec.pools_folds else weight

    def trainings(self) -> list[SummarisedTraining]:
        """One for each split."""
        return list(map(self.training, range(len(self._folds.splits))))

    def training(self, split: int) -> SummarisedTraining:
        """Programmes have few terms and cost much, so what is solved on it is kept."""
        new = SummarisedTraining(self._summaries, self._folds.splits[split][0], self._samples)
        return self._kept.setdefault(split, new) if self._spec.programme else new

    def of(self, plan: Plan) -> list[Scorer]:
        """One for each split."""
        if self._is_squares and self._transform.is_identity and not (plan.wide or self._is_by_rows):
            tree = plan.terms.tree
            return [
                _OnSummary(self._summaries, part, tree, self.total)
                for _, part in self._folds.splits
            ]
        if self.loss.scorer.by_worst and not self._folds.holds_out:
            return [self._worst_of_all]
        return [partial(self._on_rows, *pair) for pair in enumerate(self.of_predictions())]

    def of_predictions(self) -> list[Callable[[Floats], Floats]]:
        """For each split, what scores fits × its held-out rows."""
        ends = np.cumsum([0, *map(len, self.held_out)]).tolist()
        triples = zip(self.held_out, ends, ends[1:], strict=False)
        return [partial(self._score, self._scorer, batch, slice(*at)) for batch, *at in triples]

    def target_ends(self) -> Floats:
        """The least and the greatest target that a score depends on."""
        if self._is_squares or self.loss.scorer.by_worst:
            return target_ends(self._summaries.data)
        return np.array([self._scorer.targets.min(), self._scorer.targets.max()])

    @lazy
    def held_out(self) -> list[Batch]:
        return self._samples.of([part for _, part in self._folds.splits])

    @lazy
    def returning(self) -> list[Returning]:
        """For each split, if they go forward in time among subjects with effects."""
        if not (self._is_by_rows and (ratio := self._summaries.data.subject_variance)):
            return []
        pairs = zip(self.trainings(), self.held_out, strict=True)
        return [Returning(training.sampled().held(""), test, ratio) for training, test in pairs]

    def predicted(self, split: int, solutions: Solutions) -> Floats:
        """Fits × the split's held-out rows, on the polynomial's scale."""
        fit = partial(predictions, solutions.scaling, solutions.phi)
        return fit(self.held_out[split].x) + self.effects(split, fit)

    def effects(self, split: int, fit: Callable[[Floats], Floats]) -> Floats:
        return self.returning[split].effects(fit) if self.returning else np.zeros((1, 1))

    def fitted(self, split: int, solutions: Solutions) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            return self._transform.inverse(self.predicted(split, solutions))

    def _on_rows(
        self, split: int, score: Callable[[Floats], Floats], solutions: Solutions
    ) -> Floats:
        return score(self.fitted(split, solutions))

    def _score(self, scorer: LossScorer, batch: Batch, rows: slice, fitted: Floats) -> Floats:
        weight = batch.weights_or_ones().sum()
        share = weight / self.total(weight, len(batch)) if self._is_squares else 1.0
        with np.errstate(over="ignore", invalid="ignore"):
            return share * scorer(rows, fitted)

    def _worst_of_all(self, solutions: Solutions) -> Floats:
        """A tolerance on the training rows holds for every one of them, whatever its weight."""
        data = self._summaries.data
        work = partial(_largest_square, data.target_transform, solutions)
        return data.rows.reduce(work, lambda a, b: np.maximum(a, b), "Finding the largest error")

    @lazy
    def _scorer(self) -> LossScorer:
        if self._like is not None:
            return self._like._scorer
        rows = joined(self.held_out)
        y = self._transform.inverse(rows.y)
        return self.loss.scorer(y, rows.weights, self._pilots(), self._spec.tolerance)

    def is_feasible(self, degree: int) -> bool:
        """Whether the constraints can all hold. A fold's rough solve could not tell for sure."""
        constraints = self._offer.constraints
        if constraints is None or not len(constraints.y):
            return True
        # Higher degrees have all the terms of a lower one, and cost far more to solve unpenalised.
        if degree < self._feasible_from:
            plan = replace(self._offer.plan(degree, "ridge", True), loss="squared")
            (found,) = Solve(SummarisedTraining(self._summaries), plan)(np.zeros(1))
            if not np.isnan(found.gaps).any():
                self._feasible_from = degree
        return degree >= self._feasible_from

    def _prepare(self, degree: int) -> None:
        """A pass over the rows may as well serve the next few degrees."""
        offer, last = self._offer, max(self._offer.degrees or (degree + 7,))
        cheap = (
            higher for higher in range(degree, last + 1) if offer.count(higher) <= _AHEAD_TERMS
        )
        self._summaries.prepare(offer.terms(degree).tree, offer.terms(max([degree, *cheap])).tree)

    def _pilots(self) -> Iterator[Floats]:
        """Held-out predictions at each degree: of a plain fit, or of ridge where rows are few."""
        if self._summaries.basis is not None:
            yield from self.pilots
            return
        offer, rows, most = self._offer, self._summaries.data.rows.count, SEARCH_CONVEX_TERMS
        for degree in offer.degrees or range(1, SEARCH_DEGREE + 1):
            is_searched = offer.count(max(degree - 1, 0)) < offer.count(degree) <= most
            if not (offer.degrees or degree == 1 or is_searched):
                return
            self._prepare(degree)
            if not self.is_feasible(degree):
                continue
            progress.listener.stage(f"Measuring the noise at degree {degree}")
            plan = offer.plan(degree, "ridge", True)
            plan = replace(plan, penalty=replace(plan.penalty, standardize=True))
            alphas = np.array([0.0] if 4 * len(plan.terms) < rows else [1e-1, 1e-3])
            solved = (Solve(training, plan)(alphas) for training in self.trainings())
            yield np.hstack(
                [
                    np.vstack([self.fitted(at, each) for each in found])
                    for at, found in enumerate(solved)
                ]
            )


def target_ends(data: Dataset) -> Floats:
    return data.target_transform.inverse(np.array([data.extent.low[-1], data.extent.high[-1]]))


def _largest_square(transform: Power, solutions: Solutions, batch: Batch) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        fitted = transform.inverse(predictions(solutions.scaling, solutions.phi, batch.x))
        return np.square(fitted - transform.inverse(batch.y)).max(axis=1)


class _OnSummary:
    def __init__(
        self, summaries: Summaries, part: int, tree: Terms, total: downdates.Total
    ) -> None:
        self._summary = partial(summaries.summary, (part,), tree)
        self._quick = self._summary()
        self._total = total(self._quick.weight, self._quick.rows)

    def __call__(self, solutions: Solutions) -> Floats:
        scaling, summary = solutions.scaling, self._quick
        coef = np.zeros((len(summary.terms), len(solutions.phi)))
        constant, others = scaling.coefficients(solutions.phi)
        coef[0], coef[scaling.ids] = constant, others.T
        try:
            return summary.squared_errors(scaling.basis, coef) / self._total
        except NeedsRoot:
            return self._summary(precise=True).squared_errors(scaling.basis, coef) / self._total
