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
        frame, problem, last = self.frame, self.problem, np.inf
        for _ in range(_MOST_STEPS):
            scaling, phi = frame.split(z)
            offset = scaling.y_mean - problem.scaling.y_mean
            size = max(
                (problem.mean_squared_error(phi) + offset**2) ** 0.5, frame.rounding(z), TINY
            )
            step = programme.step(z, frame.firmness, frame.gradient(problem, z), size)
            z = z + step.change
            if programme.is_small(step.length, z, size) or last / 2 < step.length < 1e-5 * size:
                return z, True
            last = step.length
        return z, False

    def evidence(self, polynomial: Polynomial, z: Floats) -> Evidence:
        sums = self.passes(partial(_sums, polynomial), operator.add, "Checking")
        sums /= self.passes.rows.count
        error = float(sums[-1])
        return Evidence(cost=error / 2, gradient=-sums[:-1], root=self.frame.firmness, error=error)


def _sums(polynomial: Polynomial, block: Block) -> Floats:
    errors = block.errors(polynomial)
    return np.append(block.columns @ errors, errors @ errors)
