"""Lasso and elastic net, exactly, by a warm-started active-set method.

Solve on the active terms with their signs fixed; stop at the first coefficient to reach zero and
drop it; when none does, admit the terms that most violate optimality. The Gram form is tried
first, and the square-root form takes over from the first alpha that it cannot certify.
"""

import numpy as np

from regpoly.solvers.active_set_gram import GramForm
from regpoly.solvers.active_set_root import RootForm
from regpoly.solvers.penalty import FREE
from regpoly.solvers.problem import TOLERANCE, Problem, Solutions
from regpoly.support.compiled import Floats

# Long jumps in alpha admit many terms only to drop them, so they are taken in strides.
_STRIDE = 4.0


class ActiveSet:
    """Follows one problem down its path. `start` is a φ to begin from, near the first answer."""

    def __init__(self, problem: Problem, l1_ratio: float, start: Floats | None = None) -> None:
        self._problem, self._l1_ratio = problem, l1_ratio
        self._largest = problem.scaling.entry_alpha(problem.cross, l1_ratio)
        self._has_free_terms = bool((problem.scaling.factors <= FREE).any())
        self._alpha = self._largest if start is None else 0.0
        self._good = np.zeros(len(problem)) if start is None else start
        self._form: GramForm | RootForm = GramForm(problem, l1_ratio, self._good)

    def __call__(self, alphas: Floats) -> Solutions:
        """Alphas are positive and descending, from one call to the next too."""
        phi, gaps = np.zeros((len(alphas), len(self._problem))), np.zeros(len(alphas))
        for i, alpha in enumerate(alphas.tolist()):
            if alpha < self._largest or self._has_free_terms:
                while self._alpha > _STRIDE**1.5 * alpha and self._alpha > 1e-20 * self._largest:
                    self._solve(self._alpha / _STRIDE, 1e-4)
                gaps[i] = self._solve(alpha, TOLERANCE)
                phi[i] = self._good
        return Solutions(self._problem.scaling, phi, gaps)

    def _solve(self, alpha: float, tolerance: float) -> float:
        gap = self._form.solve(alpha)
        if isinstance(self._form, GramForm) and not gap <= tolerance:
            start = self._form.phi if gap < 1e-3 else self._good
            self._form = RootForm(self._problem, self._l1_ratio, start)
            gap = self._form.solve(alpha)
        self._alpha, self._good = alpha, self._form.phi.copy()
        return gap
