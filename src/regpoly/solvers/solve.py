"""The one solve, for folds, the final fit, paths and running fits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, islice, pairwise
from typing import TypeVar

import numpy as np

from regpoly.rows.batches import Rows
from regpoly.solvers.convex.solver import Solver
from regpoly.solvers.design import DenseDesign, Design, Follower, support
from regpoly.solvers.fit import Fit
from regpoly.solvers.plan import Plan
from regpoly.solvers.problem import Scaling, Solutions
from regpoly.solvers.subsets import Subsets, best_subsets
from regpoly.solvers.training import Training
from regpoly.summary.precision import NeedsRoot
from regpoly.support.compiled import Floats, Ints
from regpoly.terms import Terms, divisors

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
        problem = self._precisely(lambda: self._training.design(self._plan, self._precise)).problem
        phi = np.zeros((most, len(problem)))
        search = Subsets(problem.bordered)
        for chosen in islice(search, most):
            phi[len(chosen) - 1 :] = np.bincount(chosen, search.coefficients(), len(problem))
        return Solutions(problem.scaling, phi, np.zeros(most))

    def outline(self) -> tuple[Scaling, Floats]:
        """What the columns are, and their products with the target: enough to choose alphas by."""
        design = self._precisely(lambda: self._training.design(self._plan, self._precise))
        return design.scaling, design.cross

    def twins(self) -> list[tuple[int, int]]:
        """See `Problem.twins`. Among more terms than a summary holds, none are looked for."""
        if self._plan.wide:
            return []
        return self._precisely(
            lambda: self._training.design(self._plan, self._precise).problem.twins()
        )

    def _precisely(self, work: Callable[[], T]) -> T:
        try:
            return work()
        except NeedsRoot:
            self._precise, self._follower = True, None
        return work()

    def _solver(self, alpha: float) -> tuple[Solver, Design]:
        """Only a penalty depends on the centre, and centred terms have more digits."""
        plan, training = self._plan, self._training
        design = training.design(plan if alpha else replace(plan, center=True), self._precise)
        if design not in self._solvers:
            self._solvers[design] = Solver(
                design.problem, plan, training.sampled, training.is_whitened
            )
        return self._solvers[design], design

    def _programmed(self, alpha: float) -> Solutions:
        return self._solver(alpha)[0].solutions(alpha, self._rough or self._training.rows is None)

    def _fit_programme(self, alpha: float) -> Fit:
        solver, design = self._solver(alpha)
        fit = solver.fit(alpha, design.route, self._rough)
        if alpha or self._plan.center:
            return fit
        scaling = self._training.design(self._plan, self._precise).scaling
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
        plan, training = self._plan, self._training
        design = training.design(plan, self._precise)
        if not plan.max_terms:
            return design
        reach = plan.subset_reach or plan.max_terms

        def search() -> Callable[[int], Design]:
            problem = design.shortlist(reach)
            best = best_subsets(problem, reach, plan.keep_parents)
            return lambda size: DenseDesign(problem.select(best[size]), route=design.route)

        subset = training.shared((design, reach), search)
        return training.shared((design, reach, plan.max_terms), partial(subset, plan.max_terms))

    def _refitted(self, design: Design, path: Solutions) -> list[Solved]:
        found: list[Solved] = []
        before = None
        for phi, gap in zip(path.phi, path.gaps, strict=True):
            chosen = support(path.scaling, phi)
            if before is None or not np.array_equal(chosen, before):
                problem = design.restricted(self._with_parents(path.scaling.terms, chosen))
                (refitted,) = _ridge(DenseDesign(problem, route=design.route), _LEAST_SQUARES)
                before = chosen
            gaps = np.maximum(refitted.solutions.gaps, gap)
            found.append(replace(refitted, solutions=replace(refitted.solutions, gaps=gaps)))
        return found

    def _with_parents(self, terms: Terms, chosen: Ints) -> Ints:
        if not self._plan.keep_parents:
            return chosen
        return terms.locate(divisors(terms.monomials(chosen)))


def _ridge(design: Design, alphas: Floats) -> list[Solved]:
    found = design.ridge(alphas)
    ends = pairwise([0, *accumulate(len(solutions.gaps) for solutions in found)])
    return [
        Solved(design, solutions, alphas[a:b], 0.0)
        for solutions, (a, b) in zip(found, ends, strict=True)
    ]
