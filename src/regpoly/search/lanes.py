"""The candidates of one set of terms: each penalty followed down its alphas, in every fold."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from regpoly.search import grids
from regpoly.search.offer import Offer
from regpoly.search.rules import Candidate, Scores
from regpoly.search.scoring import Scorer, Scorers
from regpoly.solvers.plan import Plan
from regpoly.solvers.problem import TOLERANCE
from regpoly.solvers.solve import Solve
from regpoly.solvers.training import SummarisedTraining
from regpoly.spec import Spec
from regpoly.summary.store import Summaries
from regpoly.support.compiled import Floats
from regpoly.support.lazy import lazy
from regpoly.support.parallel import parallel_map

_HUGE = 1e300  # Stands for an error that overflowed; JSON has no infinity.
_THREADED_TERMS = 40
# Each alpha costs a programme a whole solve, so unasked it tries a few, and only on few rows.
# It takes them one by one: the weakest cost the most, and can seldom win.
_ROWS_PER_TERM = 5
_FEW_ALPHAS = np.array([1.0, 1e-1, 1e-2, 1e-3, 1e-5, 0.0])
# A path whose best error is more than this times that of least squares has not finished.
_AS_GOOD = 1.03


@dataclass
class _Lane:
    """One penalty and subset size."""

    template: Candidate
    blocks: Iterator[Floats]
    solves: list[Solve]
    may_stop: bool = False
    found: Scores = field(default_factory=dict)

    @property
    def errors(self) -> list[float]:
        return [candidate.mean_mse for candidate in self.found]


class Lanes:
    def __init__(
        self, spec: Spec, offer: Offer, summaries: Summaries, scorers: Scorers,
        degree: int, center: bool,
    ) -> None:  # fmt: skip
        self._spec, self._offer, self._degree, self._center = spec, offer, degree, center
        self._plan = offer.plan(degree, "ridge", center)
        self._rows = summaries.data.rows.count
        self._threaded = offer.count(degree) >= _THREADED_TERMS
        self._whole = Solve(SummarisedTraining(summaries), self._plan)
        self._scoring, self._by_worst = scorers, scorers.loss.scorer.by_worst

    @lazy
    def _trainings(self) -> list[SummarisedTraining]:
        return self._scoring.trainings()

    @lazy
    def _scorers(self) -> list[Scorer]:
        return self._scoring.of(self._plan)

    def scores(self) -> list[tuple[Candidate, Floats]]:
        spec = self._spec
        if self._scoring.by_downdates and (found := self._downdated()):
            return list(found.items())
        most = min(spec.structure.max_terms or 0, max(len(self._plan.terms), 1))
        sizes: list[int | None] = [*_sizes(most)] if most else [None]
        lanes = [
            self._lane(penalty, size, blocks)
            for penalty in spec.penalties
            for blocks in [self._blocks(spec.l1_share(penalty))]
            for size in sizes
        ]
        if spec.alphas is not None:
            self._follow(lanes, np.inf)
            by_alpha = [
                {c.alpha: (c, errors) for c, errors in lane.found.items()} for lane in lanes
            ]
            return [found[alpha] for found in by_alpha for alpha in spec.alphas]
        # Terms enter a path after long plateaus. Where ridge is not there to cover the weakest
        # penalties, least squares shows whether a path has further to go, and stands in for it.
        plain = self._lane(spec.penalties[0], sizes[-1], [np.zeros(1)])
        are_paths = "ridge" not in spec.penalties and all(lane.may_stop for lane in lanes)
        if are_paths and not self._plan.wide:
            self._follow([plain], np.inf)
        goal = _AS_GOOD * min(plain.errors, default=np.inf)
        self._follow(lanes, goal)
        falls_short = min(min(lane.errors) for lane in lanes) > goal
        return [pair for lane in lanes + [plain] * falls_short for pair in lane.found.items()]

    def _downdated(self) -> Scores:
        """Nothing, if the weakest penalties are out of reach and might have been the best."""
        alphas = np.array(self._spec.alphas or self._blocks(0.0)[0])
        if (found := self._scoring.downdated(self._plan, alphas)) is None:
            return {}
        errors = found.errors(self._scoring.total)
        is_known = np.isfinite(errors).all(axis=0)
        means = errors.mean(axis=0)[is_known]
        if not is_known.all() and not (len(means) and means[-1] > _AS_GOOD * means.min()):
            return {}
        template = Candidate(self._degree, self._spec.penalties[0], 0.0, self._center, None)
        lane, results = _Lane(template, iter(()), []), np.zeros((len(errors), 3, len(means)))
        results[:, 0] = errors[:, is_known]
        _record(lane, alphas[is_known], results, False)
        return lane.found

    def _lane(self, penalty: str, size: int | None, blocks: list[Floats]) -> _Lane:
        plan: Plan = self._offer.plan(self._degree, penalty, self._center, size)
        reach = size and min(self._spec.structure.max_terms or 0, max(len(plan.terms), 1))
        plan = replace(plan, subset_reach=reach)
        template = Candidate(self._degree, penalty, 0.0, self._center, size)
        solves = [Solve(training, plan) for training in self._trainings]
        return _Lane(template, iter(blocks), solves, len(blocks) > 1)

    def _blocks(self, l1_ratio: float) -> list[Floats]:
        spec, wide = self._spec, self._plan.wide
        if spec.alphas is not None:
            return [np.array(sorted(set(spec.alphas), reverse=True))]
        if l1_ratio:
            grid = grids.sparse_grid(*self._whole.outline(), l1_ratio, wide)
            step = grids.PER_DECADE // (2 if self._threaded else 1)
            return np.split(grid, np.arange(grids.PER_DECADE + 1, len(grid), step))
        if spec.structure.unpenalised:
            return [np.zeros(1)]
        if spec.programme and spec.standardize and spec.penalty == "auto":
            is_crowded = self._rows < _ROWS_PER_TERM * len(self._plan.terms)
            return list(_FEW_ALPHAS[:, None]) if is_crowded else [np.zeros(1)]
        scaling = None if spec.standardize else self._whole.outline()[0]
        return [grids.ridge_grid(scaling, bool(spec.structure.max_terms or spec.programme) or wide)]

    def _follow(self, going: list[_Lane], goal: float) -> None:
        """Take the lanes a block of alphas at a time, until each ends or has passed its best."""
        while steps := [(lane, a) for lane in going if (a := next(lane.blocks, None)) is not None]:
            tasks = [
                (solve, scorer, alphas)
                for lane, alphas in steps
                for solve, scorer in zip(lane.solves, self._scorers, strict=True)
            ]
            results = iter(parallel_map(lambda task: _assess(*task), tasks, self._threaded))
            for lane, alphas in steps:
                assessed = np.array([next(results) for _ in self._scorers])
                _record(lane, alphas, assessed, self._by_worst)
            going = [lane for lane, _ in steps if not self._is_done(lane, goal)]

    def _is_done(self, lane: _Lane, goal: float) -> bool:
        spec = self._spec
        if not lane.may_stop:
            return True
        if lane.template.penalty == "ridge":  # Its error falls to one least, with no plateau.
            best = min(lane.found, key=lambda candidate: candidate.mean_mse)
            return lane.errors[-1] > best.mean_mse + best.se_mse
        hasty = self._center and spec.standardize and len(spec.penalties) > 1
        patience = 1 if hasty or self._plan.wide else 2 if spec.standardize else 6
        errors = lane.errors
        return min(errors) <= goal and grids.has_passed_its_best(errors, patience)


def _assess(solve: Solve, scorer: Scorer, alphas: Floats) -> Floats:
    results = []
    for solutions in solve(alphas):
        undetermined = np.zeros(len(solutions.gaps))
        undetermined[-1] = solutions.undetermined
        results.append([scorer(solutions), solutions.gaps, undetermined])
    return np.hstack(results)


def _record(lane: _Lane, alphas: Floats, results: Floats, by_worst: bool) -> None:
    """`results` is folds × (error, gap, undetermined) × alphas."""
    errors, folds, template = np.fmin(results[:, 0], _HUGE), len(results), lane.template
    mean = errors.mean(axis=0)
    relative = errors / np.maximum(mean, 1e-300)
    se = mean * relative.std(axis=0, ddof=1) / np.sqrt(folds) if folds > 1 else 0 * mean
    score = errors.max(axis=0) if by_worst else mean
    columns = alphas, score, se, (results[:, 1] <= TOLERANCE).all(0), ~results[:, 2].any(0)
    rows = zip(*(np.asarray(column).tolist() for column in columns), errors.T, strict=True)
    for alpha, *rest, by_fold in rows:
        lane.found[
            Candidate(
                template.degree, template.penalty, alpha, template.center, template.max_terms, *rest
            )
        ] = by_fold


def _sizes(most: int) -> list[int]:
    """Every size up to 12, and then about a tenth apart."""
    sizes = [most]
    while sizes[-1] > 1:
        sizes.append(sizes[-1] - 1 if sizes[-1] <= 12 else int(sizes[-1] * 0.9))
    return sizes[::-1]
