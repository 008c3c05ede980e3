"""The search over degree × penalty × alpha."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from regpoly.selection import grids
from regpoly.selection.designs import Designs, Scorer
from regpoly.selection.folds import Split
from regpoly.selection.rules import Candidate, best_of
from regpoly.selection.tracks import Track, subset_designs
from regpoly.solvers.design import Design
from regpoly.solvers.problem import TOLERANCE
from regpoly.support import progress
from regpoly.support.compiled import Floats
from regpoly.support.limits import SEARCH_DEGREE, SEARCH_TERMS
from regpoly.support.parallel import parallel_map

_HUGE = 1e300  # Stands for an error that overflowed; JSON has no infinity.
_THREADED_TERMS = 40
# A pass over a file costs about as much as summarising this many terms, so it may as well.
_STREAM_AHEAD_TERMS, _HELD_AHEAD_TERMS = 500, 40


@dataclass
class Outcome:
    candidates: list[Candidate]
    floor: float
    """Errors below this are rounding noise."""
    cut_short: str | None = None
    """Which limit ended the search while the error was still falling."""


def search(designs: Designs, budget: int = SEARCH_TERMS) -> Outcome:
    extent, given = designs.data.extent, designs.settings.degrees
    size = max(abs(extent.low[-1]), abs(extent.high[-1]))
    outcome = Outcome([], (1e-15 * size) ** 2 + (1e-13 * (extent.high[-1] - extent.low[-1])) ** 2)
    if given is None:
        _raise_degree(designs, outcome, budget)
    else:
        for degree in given:
            outcome.candidates += _score(designs, degree, given[-1])
    return outcome


def _raise_degree(designs: Designs, outcome: Outcome, budget: int) -> None:
    """Go on while the error falls. Odd and even functions have flat steps, so wait those out."""
    count, rows = designs.family.count, designs.data.rows
    cheap = _HELD_AHEAD_TERMS if rows.in_memory else _STREAM_AHEAD_TERMS
    record, flat = np.inf, 0
    for degree in range(1, SEARCH_DEGREE + 1):
        if degree > 1 and count(degree) == count(degree - 1):
            return
        if degree > 1 and count(degree) > budget:
            if flat == 0:
                outcome.cut_short = (
                    f"degree {degree} would have {count(degree):,} terms, "
                    f"past the search's budget of {budget:,}"
                )
            return
        ahead = max([degree, *(d for d in range(degree, degree + 6) if count(d) <= cheap)])
        found = _score(designs, degree, ahead)
        outcome.candidates += found
        best = best_of(found, outcome.floor)
        if best.mean_mse <= outcome.floor:
            return
        # Gains well inside the noise of the estimate add up before they count.
        gain = min(max(best.se_mse / 2, 0.005 * best.mean_mse), 0.1 * best.mean_mse)
        record, flat = (best.mean_mse, 0) if best.mean_mse + gain < record else (record, flat + 1)
        if flat >= (3 if count(degree + 1) <= 150 else 2):
            return
    if flat == 0:
        outcome.cut_short = f"the search goes no higher than degree {SEARCH_DEGREE}"


def _score(designs: Designs, degree: int, ahead: int) -> list[Candidate]:
    def work() -> list[Candidate]:
        progress.listener.stage(f"Cross-validating degree {degree}")
        centerings = designs.settings.centerings
        return [c for centred in centerings for c in _Degree(designs, degree, centred).score()]

    return designs.attempt(degree, work, ahead)


@dataclass
class _Lane:
    """One penalty and subset size, followed in all folds together."""

    penalty: str
    size: int | None
    blocks: Iterator[Floats]
    tracks: list[Track]
    may_stop: bool
    found: list[Candidate] = field(default_factory=list)


class _Degree:
    def __init__(self, designs: Designs, degree: int, centred: bool) -> None:
        self._designs, self._degree, self._centred = designs, degree, centred
        self._settings = designs.settings
        count = designs.family.count(degree)
        self._threaded = count >= _THREADED_TERMS
        self._wide = designs.is_wide(degree)
        most = self._settings.structure.max_terms
        self._sizes = _sizes(min(most, max(count, 1))) if most else []

    def score(self) -> list[Candidate]:
        prepared = parallel_map(self._prepare, self._designs.folds.splits, self._threaded)
        scorers = [scorer for _, scorer in prepared]
        lanes = going = self._lanes([subsets for subsets, _ in prepared])
        while steps := [(lane, a) for lane in going if (a := next(lane.blocks, None)) is not None]:
            tasks = [
                partial(_assess, track, scorer, alphas)
                for lane, alphas in steps
                for track, scorer in zip(lane.tracks, scorers, strict=True)
            ]
            results = iter(parallel_map(lambda task: task(), tasks, self._threaded))
            for lane, alphas in steps:
                self._record(lane, alphas, np.array([next(results) for _ in scorers]))
            going = [lane for lane, _ in steps if not self._is_done(lane)]
        return self._in_given_order(lanes)

    def _prepare(self, split: Split) -> tuple[list[Design], Scorer]:
        design = self._designs.design(split[0], self._degree, self._centred)
        design.penalty_factors()  # Builds the problem here, once, and not in each lane's thread.
        subsets = [design]
        if self._sizes:
            subsets = subset_designs(design, self._sizes, self._settings.structure)
        return subsets, self._designs.scorer(split[1], self._degree)

    def _lanes(self, subsets: list[list[Design]]) -> list[_Lane]:
        settings, lanes = self._settings, []
        whole = self._designs.design(self._designs.folds.whole, self._degree, self._centred)
        sizes: list[int | None] = [*self._sizes] or [None]
        for penalty in settings.penalties:
            share = settings.l1_share(penalty)
            blocks = self._blocks(whole, share)
            for size, designs in zip(sizes, zip(*subsets, strict=True), strict=True):
                tracks = [Track(design, share, settings.structure) for design in designs]
                may_stop = settings.alphas is None and share > 0
                lanes.append(_Lane(penalty, size, iter(blocks), tracks, may_stop))
        return lanes

    def _blocks(self, whole: Design, l1_ratio: float) -> list[Floats]:
        settings = self._settings
        if settings.alphas is not None:
            return [np.array(sorted(set(settings.alphas), reverse=True))]
        if l1_ratio:
            grid = grids.sparse_grid(whole, l1_ratio, self._wide)
            step = grids.PER_DECADE // (2 if self._threaded else 1)
            return np.split(grid, np.arange(grids.PER_DECADE + 1, len(grid), step))
        if settings.structure.unpenalised:
            return [np.zeros(1)]
        coarse = bool(self._sizes) or self._wide
        return [grids.ridge_grid(None if settings.standardize else whole, coarse)]

    def _record(self, lane: _Lane, alphas: Floats, results: Floats) -> None:
        """`results` is folds × (error, gap, undetermined) × alphas."""
        errors, folds = np.fmin(results[:, 0], _HUGE), len(results)
        mean = errors.mean(axis=0)
        relative = errors / np.maximum(mean, 1e-300)
        se = mean * relative.std(axis=0, ddof=1) / np.sqrt(folds) if folds > 1 else 0 * mean
        columns = alphas, mean, se, (results[:, 1] <= TOLERANCE).all(0), ~results[:, 2].any(0)
        lane.found += [
            Candidate(self._degree, lane.penalty, alpha, self._centred, lane.size, *rest)
            for alpha, *rest in zip(*(column.tolist() for column in columns), strict=True)
        ]

    def _is_done(self, lane: _Lane) -> bool:
        # Uncentred or unequally penalised terms enter after long plateaus. And when ridge is not
        # there to cover the weakest penalties, the path itself must.
        settings = self._settings
        hasty = self._centred and settings.standardize and len(settings.penalties) > 1
        patience = 1 if hasty or self._wide else 2 if settings.standardize else 6
        return lane.may_stop and grids.has_passed_its_best(
            [candidate.mean_mse for candidate in lane.found], patience
        )

    def _in_given_order(self, lanes: list[_Lane]) -> list[Candidate]:
        given = self._settings.alphas
        if given is None:
            return [candidate for lane in lanes for candidate in lane.found]
        by_alpha = [{candidate.alpha: candidate for candidate in lane.found} for lane in lanes]
        return [found[alpha] for found in by_alpha for alpha in given]


def _assess(track: Track, scorer: Scorer, alphas: Floats) -> Floats:
    results = []
    for solutions in track(alphas):
        undetermined = np.zeros(len(solutions.gaps))
        undetermined[-1] = solutions.undetermined
        results.append([scorer(solutions), solutions.gaps, undetermined])
    return np.hstack(results)


def _sizes(most: int) -> list[int]:
    """Every size up to 12, and then about a tenth apart."""
    sizes = [most]
    while sizes[-1] > 1:
        sizes.append(sizes[-1] - 1 if sizes[-1] <= 12 else int(sizes[-1] * 0.9))
    return sizes[::-1]
