"""Inputs that play no part. Without them, complete terms can afford the degree that a law needs."""

import numpy as np

from regpoly.axes import coding
from regpoly.learning.clusters import CLEAR_GAIN
from regpoly.learning.laws import left_out
from regpoly.learning.proposal import Learning
from regpoly.search.offer import Caps, Offer
from regpoly.search.rules import allowance, climb

# The highest of the rough fits.
_DEGREE = 5


def idle_inputs(learning: Learning, caps: Caps, budget: int) -> tuple[np.ndarray, float]:
    """Which variables are theirs. They are those that the pilot finds least in, if least squares on
    the others matches it, and at a degree that the budget or the rows would not allow for all. With
    them comes the factor by which the others may seem to gain, for having been picked."""
    data, pilot, posterior = learning.data, learning.pilot, learning.pilot.posterior
    shown, inputs = posterior.shown_by_input(), len(data.columns)
    ranks, clear = np.argsort(np.argsort(-shown)), int((shown > 2 * CLEAR_GAIN).sum())
    # A pilot that all but meets its rows finds something in any input, and can only rank them.
    is_ranking = 2 * posterior.trial.freedoms.sum() > len(pilot.y)
    counts = range(1 if is_ranking else max(clear, 1), min(clear + 1, inputs))
    if not counts or learning.spec.structure.through or learning.spec.structure.blocks:
        return np.zeros(len(caps.powers), bool), 1.0
    settings, y, roots = pilot.rough_rows()
    x = coding.variables_at(data.columns, settings)
    of_variables = ranks[[variable.position for variable in data.variables]]
    offers = {
        count: Offer(data, learning.spec, caps.without(of_variables >= count))
        for count in (*counts, inputs)
    }

    def promised(count: int, degree: int) -> float:
        if (terms := offers[count].count(degree) + 1) > min(budget, len(y) / 2):
            return np.inf
        errors = left_out(x, y, roots, offers[count].terms(degree).tree)
        # All the rows, or a subset of the terms, would cost less than least squares does here.
        return float(np.mean(errors**2) * (1 - terms / len(y)) * climb(degree - 1, len(y)))

    luck = inputs ** (2 / len(pilot.y))  # Of an input that is the best of so many.
    least, degree, count = min(
        (promised(count, degree) * luck ** (count * is_ranking), degree, count)
        for count in counts
        for degree in range(1, _DEGREE + 1)
    )
    own = np.mean((roots * posterior.left_out[pilot.few]) ** 2) * posterior.optimism
    is_needed = degree > 1 and offers[inputs].count(degree) >= min(budget, len(pilot.y))
    if not (is_needed and least < min(own * allowance(1, len(y)), promised(inputs, 1))):
        return np.zeros(len(caps.powers), bool), 1.0
    # One that explains more than is left unexplained has needed no luck.
    doubts = np.maximum(1 - shown * posterior.trial.noise / len(pilot.y) / own, 0)
    return of_variables >= count, float(luck ** doubts[ranks < count].sum())
