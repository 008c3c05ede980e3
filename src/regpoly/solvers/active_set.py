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
from regpoly.support.compiled import Floats, Ints

# Long jumps in alpha admit many terms only to drop them, so they are taken in strides.
_STRIDE, _STRIDE_TOLERANCE = 4.0, 1e-4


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
        steps, asked = self._steps(alphas)
        tolerances = np.full(len(steps), _STRIDE_TOLERANCE)
        tolerances[asked[asked >= 0]] = TOLERANCE
        # The extra row stays zero, for the alphas at which no term has entered.
        phi, gaps = np.zeros((len(steps) + 1, len(self._problem))), np.zeros(len(steps) + 1)
        done = 0
        if isinstance(self._form, GramForm):
            done = self._form.follow(steps, tolerances, phi, gaps)
            if done < len(steps):
                start = phi[done] if gaps[done] < 1e-3 else phi[done - 1] if done else self._good
                self._form = RootForm(self._problem, self._l1_ratio, start)
        for step in range(done, len(steps)):
            assert isinstance(self._form, RootForm)
            gaps[step] = self._form.solve(float(steps[step]))
            phi[step] = self._form.phi
        self._good = phi[-2] if len(steps) else self._good
        return Solutions(self._problem.scaling, phi[asked], gaps[asked])

    def _steps(self, alphas: Floats) -> tuple[Floats, Ints]:
        """The alphas to solve at, strides included, and the place of each that was asked for."""
        steps, asked = [], np.full(len(alphas), -1)
        for i, alpha in enumerate(alphas.tolist()):
            if alpha < self._largest or self._has_free_terms:
                while self._alpha > _STRIDE**1.5 * alpha and self._alpha > 1e-20 * self._largest:
                    self._alpha /= _STRIDE
                    steps.append(self._alpha)
                self._alpha, asked[i] = alpha, len(steps)
                steps.append(alpha)
        return np.array(steps, dtype=np.float64), asked
