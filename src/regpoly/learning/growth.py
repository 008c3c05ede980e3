"""Take the likeliest terms, learn the prior from them, and take more in rounds.

A round keeps the terms that the rows have borne out, and adds those that the residuals point to.
"""

from dataclasses import dataclass

import numpy as np

from regpoly.learning.posterior import Posterior, Response, Study, looked_up
from regpoly.learning.prior import Limits, Prior
from regpoly.learning.screening import Screen
from regpoly.support.compiled import Ints
from regpoly.support.lazy import lazy
from regpoly.terms import stacked

ROUNDS = (150, 300, 600)
"""How many of the likeliest terms each takes."""
STEPS = 4
"""Of learning in one round. The next goes on from there."""
_REPEATS, _SHARPENINGS, _SETTLED = 3, 12, 0.2
GAIN = 2.0
"""In nats: what a rougher curve must gain over a smoother one."""
LARGE_GAIN = 0.05
"""In nats a row, which is about the share by which the RMSE falls."""
# Slopes of log λ from which learning sets out afresh. It cannot climb over degrees that show
# nothing, nor let go of high powers that stand in for a knee.
_SLOW, _FAST = -0.2, -4.0
# In nats for each degree of freedom in the hats: a lead that other terms might make up.
_IN_REACH = 2.0
WORTH = 0.01
"""A term gains about (λ·n)²/4 nats, so under this λ·n hundreds of them gain next to nothing."""


@dataclass(frozen=True, eq=False)
class Growth:
    study: Study
    limits: Limits

    @lazy
    def _screen(self) -> Screen:
        return Screen(self.study, self.limits)

    def first(self, response: Response) -> Posterior:
        study = self.study
        centred = response.y - np.average(response.y, weights=response.weights)
        strengths = self._screen.first(centred * response.weights)
        prior = Prior.first(study.functions, study.variances, *strengths)
        found = self.round(self._from(prior, response), ROUNDS[0])
        if len(found.members) >= ROUNDS[0] / 2:
            return found
        # A wave shows nothing at low degrees, and so passes for noise from the usual start.
        rough = self._from(prior.sloped(_SLOW), response)
        chances = len(study.functions.columns)
        return rough if rough.loss + chances * GAIN < found.loss else found

    def _from(self, prior: Prior, response: Response) -> Posterior:
        terms = self.study.expanded(self._likeliest(prior, ROUNDS[0]))
        return Posterior.of(*terms, response, prior, 2 * STEPS)

    def round(self, posterior: Posterior, count: int, prior: Prior | None = None) -> Posterior:
        """Repeated while it gains much, as a better prior calls for other terms."""
        for _ in range(_REPEATS):
            before, posterior = posterior, self._next(posterior, count, prior or posterior.prior)
            prior, rows = None, len(posterior.response.y)
            if before.loss - posterior.loss < LARGE_GAIN * (rows + count):
                break
        return posterior

    def smoothed(self, pieced: Posterior) -> Posterior:
        """Without its hats, which may only have stood in for the terms whose room they took."""
        smooth = pieced.only(~pieced.is_local, pieced.prior.without_hats(), STEPS // 2)
        rivals, lead = [smooth], smooth.loss - pieced.loss
        if len(smooth.members) < ROUNDS[0] / 2:
            rivals.append(self._from(smooth.prior.sloped(_SLOW), smooth.response))
        elif 0 < lead < _IN_REACH * pieced.trial.freedoms[pieced.is_local].sum():
            rivals.append(self._next(smooth, min(len(pieced.members), ROUNDS[-1]), smooth.prior))
        return min(rivals, key=lambda posterior: posterior.loss)

    def _next(self, posterior: Posterior, count: int, prior: Prior) -> Posterior:
        prior = prior.loosened().joined_by(self._screen.missed(posterior.pulls, prior.families))
        products, logs = self._screen.products(posterior, prior)
        prior = prior.joined_by(self.study.functions.family[products[products >= 0]])
        lifts = posterior.next_lifts
        # A coefficient's mean and freedom together say more than its prior did.
        is_borne_out = (posterior.trial.scores**2 + posterior.trial.freedoms > 1) | (lifts > 0)
        parts = [self._likeliest(prior, count), posterior.members[is_borne_out], products]
        members, values = self.study.expanded(stacked(parts))
        wanted = np.maximum(logs - prior.design(products) @ prior.values, 0.0)
        lifts = np.maximum(
            looked_up(posterior.members, lifts, members), looked_up(products, wanted, members)
        )
        steps = STEPS if count < ROUNDS[-1] else STEPS // 2
        gram = posterior.gram_with(members, values)
        return Posterior.of(members, values, posterior.response, prior, steps, lifts, gram)

    def _likeliest(self, prior: Prior, count: int) -> Ints:
        """And each family's first two orders, by which one that was written off can come back."""
        functions, least = prior.functions, np.log(WORTH / len(self.study.x))
        lowest = np.flatnonzero((functions.order <= 2) & np.isin(functions.family, prior.families))
        return stacked([prior.likeliest(count, self.limits, least), lowest[:, None]])


def sharpened(posterior: Posterior) -> Posterior:
    """With lifts and prior learnt by turns. A knee takes a hat of each order, and no others."""
    if len(posterior.members) > ROUNDS[1]:
        return posterior
    best = posterior.under(posterior.prior.sloped(_FAST), posterior.lifts * posterior.is_local, 0)
    for _ in range(_SHARPENINGS):
        last, best = best, best.under(best.prior, best.next_lifts, 2)
        if abs(last.loss - best.loss) < _SETTLED:
            break
    return min(best, posterior, key=lambda found: found.loss)
