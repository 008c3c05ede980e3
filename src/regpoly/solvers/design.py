"""One set of training rows at one degree, and the exact fits that can be made on it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from regpoly.solvers import ridge
from regpoly.solvers.active_set import ActiveSet
from regpoly.solvers.problem import Problem, Scaling, Solutions
from regpoly.solvers.ridge import LeastSquares
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy

Walker = Callable[[Floats], Solutions]
"""Solves at positive, descending alphas, each call going on from the last."""


class Design(ABC):
    @property
    @abstractmethod
    def total(self) -> float:
        """The mean squared error of the model with no terms."""

    @abstractmethod
    def largest_alpha(self, l1_ratio: float) -> float: ...

    @abstractmethod
    def penalty_factors(self) -> Floats: ...

    @abstractmethod
    def walker(self, l1_ratio: float) -> Walker: ...

    @abstractmethod
    def ridge(self, alphas: Floats) -> list[Solutions]:
        """At descending alphas, of which the last may be 0."""

    @abstractmethod
    def restricted(self, ids: Ints) -> Problem:
        """The problem on these terms alone, less any that are constant."""

    @abstractmethod
    def shortlist(self, size: int) -> Problem:
        """A problem that holds the terms worth considering for a subset of this size."""


class DenseDesign(Design):
    """A design whose terms are few enough for a summary.

    `make(centred)` builds the problem. Least squares does not depend on the centre, so it is
    solved in centred terms, where it has the most digits, whatever `centred` is.
    """

    def __init__(self, make: Callable[[bool], Problem], centred: bool) -> None:
        self._make, self._centred = make, centred

    @classmethod
    def of(cls, problem: Problem) -> "DenseDesign":
        return cls(lambda _: problem, True)

    @lazy
    def problem(self) -> Problem:
        return self._make(self._centred)

    @property
    def total(self) -> float:
        return self.problem.total

    def largest_alpha(self, l1_ratio: float) -> float:
        return self.problem.largest_alpha(l1_ratio)

    def penalty_factors(self) -> Floats:
        return self.problem.scaling.penalty

    def walker(self, l1_ratio: float) -> Walker:
        return ActiveSet(self.problem, l1_ratio)

    def ridge(self, alphas: Floats) -> list[Solutions]:
        if alphas[-1] > 0:
            return [ridge.ridge(self.problem, alphas)]
        shared = len(alphas) > 3 and self._centred and len(self.problem)
        if shared and self.problem.scaling.standardize:
            path, rank = ridge.ridge_to_zero(self.problem, alphas)
            return [replace(path, undetermined=len(self.problem) - rank)]
        problem, found = self.least_squares
        last = ridge.certified(problem, found.phi[None], alphas[-1:])
        penalised = [ridge.ridge(self.problem, alphas[:-1])] if len(alphas) > 1 else []
        return [*penalised, replace(last, undetermined=len(problem) - found.rank)]

    @lazy
    def least_squares(self) -> tuple[Problem, LeastSquares]:
        problem = self.problem if self._centred else self._make(True)
        found = ridge.least_squares(problem)
        if not self._centred and found.rank < len(problem.scaling.terms) - 1:
            # The smallest ‖θ‖ does depend on the centre. Honour it, unless that loses rank.
            uncentred = ridge.least_squares(self.problem)
            if uncentred.rank == found.rank:
                return self.problem, uncentred
        return problem, found

    def restricted(self, ids: Ints) -> Problem:
        return self.problem.select(np.flatnonzero(np.isin(self.problem.scaling.ids, ids)))

    def shortlist(self, size: int) -> Problem:
        return self.problem


def support(scaling: Scaling, phi: Floats) -> Ints:
    """The terms that have a coefficient, in order."""
    return np.sort(scaling.ids[phi != 0])
