"""Inputs that play no part. Without them, complete terms can afford the degree that a law needs."""

import math

import numpy as np

from regpoly.axes import coding
from regpoly.learning.clusters import CLEAR_GAIN
from regpoly.learning.laws import left_out
from regpoly.learning.proposal import Learning
from regpoly.search.rules import allowance, climb
from regpoly.support.compiled import Floats

# Budgets for the rough fits.
_ROWS, _DEGREE = 1_000, 5


def idle_inputs(learning: Learning, budget: int) -> tuple[list[int], float]:
    """Those that the pilot finds least in, if least squares on the others matches it, and at a
    degree that the budget or the rows would not allow for all. With them comes the factor by
    which the others may seem to gain, for having been picked."""
    data, pilot, posterior = learning.data, learning.pilot, learning.pilot.posterior
    shown, inputs = posterior.shown_by_input(), len(data.columns)
    ranks, clear = np.argsort(np.argsort(-shown)), int((shown > 2 * CLEAR_GAIN).sum())
    # A pilot that all but meets its rows finds something in any input, and can only rank them.
    is_ranking = 2 * posterior.trial.freedoms.sum() > len(pilot.y)
    if not (counts := range(1 if is_ranking else max(clear, 1), min(clear + 1, inputs))):
        return [], 1.0
    few = slice(0, None, -(-len(pilot.y) // _ROWS))
    y, roots = posterior.response.y[few], posterior.response.root[few]
    x = coding.variables_at(data.columns, pilot.settings[few])
    of_variables = ranks[[variable.position for variable in data.variables]]

    def promised(used: Floats, degree: int) -> float:
        if (terms := math.comb(used.shape[1] + degree, degree)) > min(budget, len(y) / 2):
            return np.inf
        # All the rows, or a subset of the terms, would cost less than least squares does here.
        error = np.mean(left_out(used, y, roots, degree) ** 2) * (1 - terms / len(y))
        return float(error * climb(degree - 1, len(y)))

    luck = inputs ** (2 / len(pilot.y))  # Of an input that is the best of so many.
    least, degree, count = min(
        (promised(x[:, of_variables < count], degree) * luck ** (count * is_ranking), degree, count)
        for count in counts
        for degree in range(1, _DEGREE + 1)
    )
    own = np.mean((roots * posterior.left_out[few]) ** 2) * posterior.optimism
    is_needed = degree > 1 and math.comb(x.shape[1] + degree, degree) > min(budget, len(pilot.y))
    if not (is_needed and least < min(own * allowance(1, len(y)), promised(x, 1))):
        return [], 1.0
    # One that explains more than is left unexplained has needed no luck.
    doubts = np.maximum(1 - shown * posterior.trial.noise / len(pilot.y) / own, 0)
    return np.flatnonzero(ranks >= count).tolist(), float(luck ** doubts[ranks < count].sum())
