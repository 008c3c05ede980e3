"""Inputs that add only a line, or play no part. Without their products, complete terms can afford
the degree that a law needs."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from regpoly.axes import Variable, coding
from regpoly.learning.clusters import CLEAR_GAIN
from regpoly.learning.proposal import Learning
from regpoly.polynomial import Basis
from regpoly.polynomial.expansion import expand
from regpoly.search.offer import Caps, Offer
from regpoly.search.rules import allowance, climb
from regpoly.support.compiled import Floats
from regpoly.terms import TermSet

# The highest of the rough fits.
_DEGREE = 5
# The terms that least squares can afford for each row. Designs for a quadratic have nearly as many.
_TERMS_A_ROW = 0.75


class Narrowing(NamedTuple):
    """Of the inputs at some positions."""

    idle: frozenset[int] = frozenset()
    shifts: frozenset[int] = frozenset()
    """Each has a line of its own, and no other terms."""
    luck: float = 1.0
    """The factor by which the other inputs may seem to gain, for having been picked."""

    def of(self, caps: Caps, variables: Sequence[Variable]) -> Caps:
        is_used = [variable.position not in self.idle for variable in variables]
        shifts = (v for v, variable in enumerate(variables) if variable.position in self.shifts)
        return caps._replace(powers=caps.powers * is_used, shifts=frozenset(shifts))


def narrowing(learning: Learning, caps: Caps, budget: int) -> Narrowing:
    """By what the pilot finds least in, if least squares on the rest matches it. Only factors are
    narrowed further than the budget and the rows need."""
    data, spec, pilot = learning.data, learning.spec, learning.pilot
    posterior, rows, whole = pilot.posterior, len(pilot.y), Narrowing()
    shown, factors = posterior.shown_by_input(), _positions(pilot.is_categorical)
    ranks, clear = np.argsort(np.argsort(-shown)), int((shown > 2 * CLEAR_GAIN).sum())
    straight = _positions(posterior.shown_by_input(is_curved=True) <= 2 * CLEAR_GAIN)
    # A pilot that all but meets its rows finds something in any input, and can only rank them.
    is_ranking = 2 * posterior.trial.freedoms.sum() > rows
    lasts = range(0 if is_ranking else max(clear - 1, 0), clear)
    idles = [_positions(ranks > last).difference(pilot.growth.limits.alone) for last in lasts]
    pairs = product([*idles, whole.idle], (straight, factors, whole.shifts))
    ways = list(dict.fromkeys(Narrowing(idle, shifts - idle) for idle, shifts in pairs))
    if set(ways) <= {whole} or spec.structure.through:
        return whole
    settings, y, roots = pilot.rough_rows()
    x, most = coding.variables_at(data.columns, settings), min(budget, _TERMS_A_ROW * rows)

    def offer(way: Narrowing) -> Offer:
        return Offer(data, spec, way.of(caps, data.variables))

    def promised(offer: Offer, highest: int) -> Floats:
        top = sum(offer.count(degree) < most for degree in range(1, highest + 1))
        return _by_degree(x, y, roots, offer.terms(top)) if top else np.full(1, np.inf)

    luck = len(ranks) ** (2 / rows)  # Of an input that is the best of so many.

    def charged(way: Narrowing) -> Floats:
        picked = len(ranks) - len(way.idle) if is_ranking and way.idle else 0
        return promised(offer(way), _DEGREE) * luck**picked

    errors = {way: charged(way) for way in ways}
    best = min(ways, key=lambda way: errors[way].min())
    least, degree = errors[best].min(), int(errors[best].argmin()) + 1
    if degree == 1 or least * allowance(1, len(y)) >= promised(offer(whole), 1)[0]:
        return whole
    own = np.mean((roots * posterior.left_out[pilot.few]) ** 2) * posterior.optimism
    # All the rows, or a subset of the terms, would cost less than least squares does here.
    if least * (1 - offer(best).count(degree) / len(y)) >= own * allowance(1, len(y)):
        return whole
    if offer(way := Narrowing(shifts=(best.shifts | best.idle) & factors)).count(degree) < most:
        return way
    # One that explains more than is left unexplained has needed no luck.
    doubts = np.maximum(1 - shown * posterior.trial.noise / rows / own, 0)
    doubt = np.delete(doubts, list(best.idle)).sum() if best.idle else 0.0
    return best._replace(luck=float(luck**doubt))


def _positions(is_among: np.ndarray) -> frozenset[int]:
    return frozenset(np.flatnonzero(is_among).tolist())


def _by_degree(x: Floats, y: Floats, roots: Floats, terms: TermSet) -> Floats:
    """The held-out error of least squares up to each degree, with the rule's allowance for it."""
    basis = Basis.spanning(x.mean(axis=0), x.min(axis=0), x.max(axis=0))
    kept = np.append(0, terms.offered)
    span = qr(expand(terms.tree, basis, x, roots)[kept].T, mode="economic", check_finite=False)[0]
    within = terms.tree.degrees[kept, None] <= np.arange(1, max(terms.tree.degree, 1) + 1)
    residuals = (y * roots)[:, None] - span @ (within * (y * roots @ span)[:, None])
    errors = np.square(residuals / np.maximum(1 - span**2 @ within, 1e-9)).mean(axis=0)
    return errors * [climb(steps, len(y)) for steps in range(len(errors))]
