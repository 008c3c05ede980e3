"""One set of terms on some training rows, and the exact fits that can be made on it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from regpoly.rows.batches import Rows
from regpoly.solvers import audit, finishing, ridge
from regpoly.solvers.active_set import ActiveSet
from regpoly.solvers.fit import Fit
from regpoly.solvers.problem import Problem, Scaling, Solutions
from regpoly.solvers.ridge import LeastSquares
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy

Follower = Callable[[Floats], Solutions]
"""Solves at positive, descending alphas, each call going on from the last."""

# The smallest ‖θ‖ is honoured only while rounding in its terms stays under this share of the fit.
_HARMLESS = 1e-10


class Design(ABC):
    route: str
    """How the rows were reduced."""
    scaling: Scaling
    cross: Floats
    """Aᵀq."""

    @property
    @abstractmethod
    def problem(self) -> Problem:
        """With every column written out."""

    @abstractmethod
    def follower(self, l1_ratio: float) -> Follower: ...

    @abstractmethod
    def ridge(self, alphas: Floats) -> list[Solutions]:
        """At descending alphas, of which the last may be 0."""

    @abstractmethod
    def restricted(self, ids: Ints) -> Problem:
        """The problem on these terms alone, less any that are constant."""

    @abstractmethod
    def shortlist(self, size: int) -> Problem:
        """A problem that holds the terms worth considering for a subset of this size."""

    @abstractmethod
    def fit(self, found: Solutions, alpha: float, l1_ratio: float, rows: Rows | None) -> Fit:
        """The whole fit for one of its own solutions."""

    @abstractmethod
    def gaps(self, found: Solutions, alphas: Floats, l1_ratio: float) -> Floats:
        """What the certificates of these penalised solutions would say, short of reading rows."""

    @abstractmethod
    def detached(self) -> "Design":
        """The same for penalised fits, holding nothing of the caller's."""


class DenseDesign(Design):
    """A design whose terms are few enough for a summary.

    Least squares does not depend on the centre, so where the problem is not centred, it is solved
    on `centred()`, which has more digits.
    """

    def __init__(
        self, problem: Problem, centred: Callable[[], Problem] | None = None, route: str = ""
    ) -> None:
        self._problem, self._centred = problem, centred
        self.route = route or ("Gram" if problem.root is None else "QR")
        self.scaling, self.cross = problem.scaling, problem.cross

    @property
    def problem(self) -> Problem:
        return self._problem

    def follower(self, l1_ratio: float) -> Follower:
        return ActiveSet(self.problem, l1_ratio)

    def ridge(self, alphas: Floats) -> list[Solutions]:
        if alphas[-1] > 0:
            return [ridge.ridge(self.problem, alphas)]
        shared = len(alphas) > 3 and self._centred is None and len(self.problem)
        if shared and self.scaling.has_equal_factors:
            path, rank = ridge.ridge_to_zero(self.problem, alphas)
            return [replace(path, undetermined=len(self.problem) - rank)]
        problem, found = self._least_squares
        last = ridge.certified(problem, found.phi[None], alphas[-1:])
        penalised = [ridge.ridge(self.problem, alphas[:-1])] if len(alphas) > 1 else []
        return [*penalised, replace(last, undetermined=len(problem) - found.rank)]

    @lazy
    def _least_squares(self) -> tuple[Problem, LeastSquares]:
        problem = self.problem if self._centred is None else self._centred()
        found = ridge.least_squares(problem)
        if problem is not self.problem and found.rank < len(problem) + len(problem.constant_ids):
            # The smallest ‖θ‖ does depend on the centre. Honour it, unless that costs the fit.
            plain = ridge.least_squares(self.problem)
            harmless = audit.rounding_of(self.scaling, plain.phi) <= _HARMLESS * problem.total**0.5
            if plain.rank == found.rank and plain.is_clear and found.is_clear and harmless:
                return self.problem, plain
        return problem, found

    def restricted(self, ids: Ints) -> Problem:
        return self.problem.select(np.flatnonzero(np.isin(self.scaling.ids, ids)))

    def shortlist(self, size: int) -> Problem:
        return self.problem

    def fit(self, found: Solutions, alpha: float, l1_ratio: float, rows: Rows | None) -> Fit:
        gap, route = float(found.gaps[0]), self.route
        if alpha:
            return finishing.penalised_fit(
                self.problem, found.phi[0], alpha, l1_ratio, gap, route, rows
            )
        fit = finishing.least_squares_fit(*self._least_squares, gap, route, rows)
        if fit.problem is self.problem:
            return fit
        return replace(fit, scaling=self.scaling, phi=self.scaling.phi_of(fit.polynomial))

    def gaps(self, found: Solutions, alphas: Floats, l1_ratio: float) -> Floats:
        problem, scaling, gaps = self.problem, self.scaling, found.gaps.copy()
        errors = problem.errors_at_optima(found.phi, alphas, l1_ratio)
        is_plain = audit.is_negligible(
            audit.rounding_of(scaling, found.phi), errors, scaling.y_mean
        )
        # A Gram matrix hides no direction, so most alphas have nothing to audit.
        for i in np.flatnonzero(~is_plain | (problem.root is not None)):
            doubt = finishing.audited(problem, found.phi[i], alphas[i], l1_ratio, errors[i], None)[
                1
            ]
            gaps[i] = np.maximum(gaps[i], doubt)
        return gaps

    def detached(self) -> Design:
        return DenseDesign(self.problem, route=self.route)


def support(scaling: Scaling, phi: Floats) -> Ints:
    """The terms that have a coefficient, in order."""
    return np.sort(scaling.ids[phi != 0])
