"""The squared loss, for constraints. Its steps need only the summary."""

import operator
from functools import partial

import numpy as np

from regpoly.polynomial import Polynomial
from regpoly.solvers.convex.frame import Block
from regpoly.solvers.convex.programme import TINY, Evidence, Loss, Programme
from regpoly.support.compiled import Floats

_MOST_STEPS = 30


class Squared(Loss):
    def minimise(self, programme: Programme, z: Floats) -> tuple[Floats, bool]:
        """The first step is the answer, and later ones remove what rounding left of it."""
        frame, last, whitener = self.frame, np.inf, None
        for _ in range(_MOST_STEPS):
            here = self.of_summary(z)
            size = max(here.error**0.5, frame.rounding(z), TINY)
            if whitener is None or programme.l1_ratio:
                whitener = programme.whitener(here.root, z, size)
            step = programme.step(z, whitener, here.gradient, size)
            z, is_slow = z + step.change, step.length > last / 2
            if programme.is_small(step.length, z, size) or (is_slow and step.length < 1e-5 * size):
                return z, True
            whitener, last = None if programme.eased(step) else whitener, step.length
        return z, False

    def of_summary(self, z: Floats) -> Evidence:
        frame, problem = self.frame, self.problem
        scaling, phi = frame.split(z)
        error = problem.mean_squared_error(phi) + (scaling.y_mean - problem.scaling.y_mean) ** 2
        gradient = frame.gradient(problem, z)
        return Evidence(cost=error / 2, gradient=gradient, root=frame.firmness, error=error)

    def evidence(self, polynomial: Polynomial, z: Floats) -> Evidence:
        sums = self.passes(partial(_sums, polynomial), operator.add, "Checking")
        sums /= self.passes.rows.count
        error = float(sums[-1])
        return Evidence(cost=error / 2, gradient=-sums[:-1], root=self.frame.firmness, error=error)


def _sums(polynomial: Polynomial, block: Block) -> Floats:
    errors = block.errors(polynomial)
    return np.append(block.columns @ errors, errors @ errors)
