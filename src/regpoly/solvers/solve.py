"""The one solve, for folds, the final fit, paths and running fits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise
from typing import TypeVar

import numpy as np

from regpoly.rows.batches import Rows
from regpoly.solvers.convex.solver import Solver
from regpoly.solvers.design import DenseDesign, Design, Follower, support
from regpoly.solvers.fit import Fit
from regpoly.solvers.plan import Plan
from regpoly.solvers.problem import Problem, Scaling, Solutions
from regpoly.solvers.subsets import Subsets, best_subsets
from regpoly.solvers.training import Training
from regpoly.summary.precision import NeedsRoot
from regpoly.support.compiled import Floats, Ints
from regpoly.terms import divisors

T = TypeVar("T")

_LEAST_SQUARES = np.zeros(1)


@dataclass(frozen=True, eq=False)
class Solved:
    """Solutions at some of the alphas that were asked for, and the design that they are of."""

    design: Design
    solutions: Solutions
    alphas: Floats
    """As applied: 0 for a refit."""
    l1_ratio: float

    def fit(self, row: int, rows: Rows | None = None) -> Fit:
        found = self.solutions
        solutions = Solutions(
            found.scaling, found.phi[row][None], found.gaps[row][None], found.undetermined
        )
        return self.design.fit(solutions, float(self.alphas[row]), self.l1_ratio, rows)


class Solve:
    """One plan on some rows. It starts on a quick summary, and moves to QR's if it must."""

    def __init__(self, training: Training, plan: Plan, rough: bool = False) -> None:
        """If `rough`, a few digits of a programme are enough, as they always are in a fold."""
        self._training, self._plan, self._rough = training, plan, rough
        self._precise = False
        self._follower: Follower | None = None
        self._solvers: dict[Design, Solver] = {}

    def __call__(self, alphas: Floats) -> list[Solutions]:
        """Coefficients at descending alphas, each call going on from the last."""
        if self._plan.is_programme:
            return [self._precisely(partial(self._programmed, alpha)) for alpha in alphas.tolist()]
        return [solved.solutions for solved in self._precisely(partial(self._solved, alphas))]

    def fit(self, alpha: float) -> Fit:
        """The whole fit at one alpha."""
        finish = self._fit_programme if self._plan.is_programme else self._fit
        return self._precisely(partial(finish, alpha))

    def path(self, alphas: Floats) -> Solved:
        """At positive, descending alphas, with audited gaps. It keeps nothing of the rows."""

        def work() -> Solved:
            (found,) = self._solved(alphas)
            gaps = found.design.gaps(found.solutions, alphas, found.l1_ratio)
            solutions = replace(found.solutions, gaps=gaps)
            return replace(found, design=found.design.detached(), solutions=solutions)

        return self._precisely(work)

    def subsets(self, most: int) -> Solutions:
        """Least squares on the best subset of each size, from 1 to `most`."""
        problem = self._precisely(lambda: self._aimed(self._whole()))
        return Solutions(
            problem.scaling, Subsets(problem.bordered).coefficients(most), np.zeros(most)
        )

    def outline(self) -> tuple[Scaling, Floats]:
        """What the columns are, and their products with the target: enough to choose alphas by."""
        design = self._precisely(self._whole)
        return design.scaling, design.cross

    def twins(self) -> list[tuple[int, int]]:
        """See `Problem.twins`. Among more terms than a summary holds, none are looked for."""
        if self._plan.wide:
            return []
        return self._precisely(lambda: self._whole().problem.twins())

    def _precisely(self, work: Callable[[], T]) -> T:
        try:
            return work()
        except NeedsRoot:
            self._precise, self._follower = True, None
        return work()

    def _whole(self) -> Design:
        return self._training.design(self._plan, self._precise)

    def _solver(self, design: Design) -> Solver:
        training = self._training
        if design not in self._solvers:
            self._solvers[design] = Solver(
                design.problem, self._plan, training.sampled, training.is_whitened
            )
        return self._solvers[design]

    def _posed(self, alpha: float) -> tuple[Design, float]:
        """The terms of a programme, and the alpha that is applied to them."""
        plan = self._plan
        if plan.refit and alpha and plan.penalty.l1_ratio:
            design = self._design()
            found = self._solutions(design, alpha, rough=False)
            return self._restricted(design, support(found.scaling, found.phi[0])), 0.0
        alpha = 0.0 if plan.refit else alpha
        if alpha or plan.max_terms:
            return self._design(), alpha
        # Nothing else depends on the centre, and centred terms have more digits.
        return self._training.design(replace(plan, center=True), self._precise), 0.0

    def _programmed(self, alpha: float) -> Solutions:
        return self._solutions(*self._posed(alpha), self._rough or self._training.rows is None)

    def _solutions(self, design: Design, alpha: float, rough: bool) -> Solutions:
        key = design, self._plan.penalty.l1_ratio, alpha, rough
        return self._training.shared(key, lambda: self._solver(design).solutions(alpha, rough))

    def _fit_programme(self, alpha: float) -> Fit:
        design, applied = self._posed(alpha)
        fit = self._solver(design).fit(applied, design.route, self._rough)
        if applied or self._plan.center:
            return fit
        scaling = self._whole().scaling
        return replace(fit, scaling=scaling, phi=scaling.phi_of(fit.polynomial))

    def _fit(self, alpha: float) -> Fit:
        plan, rows = self._plan, self._training.rows
        self._follower = None
        (solved,) = self._solved(np.array([alpha]))
        fit = solved.fit(0, rows)
        if plan.max_terms or (plan.refit and alpha):
            fit = replace(fit, exact=False)
        if plan.descent is None:
            return fit
        from regpoly.solvers.descending import descended

        applied = float(solved.alphas[0])
        return descended(fit, solved.design.problem, applied, solved.l1_ratio, plan.descent, rows)

    def _solved(self, alphas: Floats) -> list[Solved]:
        design, l1_ratio = self._design(), self._plan.penalty.l1_ratio
        if not l1_ratio:
            if self._plan.refit:  # Ridge chooses every term, whatever alpha is.
                return _ridge(design, _LEAST_SQUARES) * len(alphas)
            return _ridge(design, alphas)
        found, positive = [], alphas[alphas > 0]
        if len(positive):
            self._follower = self._follower or design.follower(l1_ratio)
            path = self._follower(positive)
            found = [Solved(design, path, positive, l1_ratio)]
            found = self._refitted(design, path) if self._plan.refit else found
        return found + (_ridge(design, _LEAST_SQUARES) if alphas[-1] == 0 else [])

    def _design(self) -> Design:
        """On all the terms, or on the best subset of at most `max_terms`."""
        plan, training, design = self._plan, self._training, self._whole()
        if not plan.max_terms:
            return design
        reach = plan.subset_reach or plan.max_terms

        def search() -> Callable[[int], Design]:
            problem = design.shortlist(reach)
            aimed = self._aimed(design) if plan.is_programme else problem
            best = best_subsets(aimed, reach, plan.keep_parents)
            return lambda size: DenseDesign(problem.select(best[size]), route=design.route)

        subset = training.shared((design, reach), search)
        return training.shared((design, reach, plan.max_terms), partial(subset, plan.max_terms))

    def _aimed(self, design: Design) -> Problem:
        """What subsets are chosen to fit. For a programme that is its own fit on all the terms,
        which no wild row has swayed and which obeys the constraints."""
        if not self._plan.is_programme:
            return design.problem
        return design.problem.aimed_at(self._solutions(design, 0.0, rough=True))

    def _refitted(self, design: Design, path: Solutions) -> list[Solved]:
        found: list[Solved] = []
        before = None
        for phi, gap in zip(path.phi, path.gaps, strict=True):
            chosen = support(path.scaling, phi)
            if before is None or not np.array_equal(chosen, before):
                (refitted,) = _ridge(self._restricted(design, chosen), _LEAST_SQUARES)
                before = chosen
            gaps = np.maximum(refitted.solutions.gaps, gap)
            found.append(replace(refitted, solutions=replace(refitted.solutions, gaps=gaps)))
        return found

    def _restricted(self, design: Design, chosen: Ints) -> Design:
        if self._plan.keep_parents:
            terms = design.scaling.terms
            chosen = terms.locate(divisors(terms.monomials(chosen)))
        return DenseDesign(design.restricted(chosen), route=design.route)


def _ridge(design: Design, alphas: Floats) -> list[Solved]:
    found = design.ridge(alphas)
    ends = pairwise([0, *accumulate(len(solutions.gaps) for solutions in found)])
    return [
        Solved(design, solutions, alphas[a:b], 0.0)
        for solutions, (a, b) in zip(found, ends, strict=True)
    ]
