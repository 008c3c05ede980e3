"""Take the likeliest terms, learn the prior from them, and take more while that pays."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from regpoly.learning.posterior import Posterior, Response, Study
from regpoly.learning.prior import Limits, Prior
from regpoly.learning.screening import Screen
from regpoly.support.compiled import Ints
from regpoly.terms import stacked

# For each round: its terms, the most steps that it learns by, and how often it may choose anew.
_ROUNDS = ((150, 8, 4), (300, 6, 4), (600, 4, 1))
# In nats: the gain for which a round is repeated. A nat a row would cut the RMSE by a factor of e,
# so many rows raise the bar to the second.
_REPEAT, _REPEAT_PER_ROW = 10.0, 0.005
NEGLIGIBLE = 1e-3
"""A term whose λ·n is under this is all but zero, whatever the rows say."""
# Slopes of log λ from which learning sets out afresh.
_SLOW, _FAST = -0.2, -4.0


@dataclass(frozen=True, eq=False)
class Growth:
    study: Study
    limits: Limits
    screen: Screen
    count: int = _ROUNDS[0][0]
    """The terms of the last round that paid."""
    gain: float = 0.0
    """What the largest round gained over the one before, in nats."""

    def first(self, response: Response) -> Posterior:
        study, (count, steps, repeats) = self.study, _ROUNDS[0]
        centred = response.y - np.average(response.y, weights=response.weights)
        prior = Prior.first(
            study.functions, study.variances, *self.screen.first(centred * response.weights)
        )
        return self._round(self._learnt(prior, response, count, steps), count, steps, repeats - 1)

    def again(self, posterior: Posterior) -> Posterior:
        """For a response that has changed since its terms were chosen."""
        count, steps, repeats = next(each for each in _ROUNDS if each[0] >= self.count)
        return self._round(posterior, count, steps, repeats)

    def grown(self, best: Posterior) -> tuple["Growth", Posterior]:
        growth = self
        for count, steps, repeats in _ROUNDS[1:]:
            # Rows cannot decide more terms than they number, and the prior may want no more.
            if growth.count > len(best.response.y) or len(best.members) < growth.count / 2:
                break
            found = self._round(best, count, steps, repeats)
            if (gain := best.loss - found.loss) < 1:
                return replace(growth, gain=0.0), best
            growth, best = replace(self, count=count, gain=gain), found
            if gain < _REPEAT_PER_ROW * len(best.response.y):
                break
        return growth, best

    def pieced(self, smooth: Posterior, families: dict[int, float]) -> Posterior:
        """With these families of hats. Each comes whole, as coarse hats say little of fine ones."""
        count, steps = self._with_hats
        prior = smooth.prior.joined_by(families, {})
        return self._learnt(prior, smooth.response, count // 2, 2 * steps, self._whole([*families]))

    def sharper(
        self, smooth: Posterior, pieced: Posterior, families: dict[int, float]
    ) -> Iterator[Posterior]:
        """From the simplest: with higher powers, with a few hats of each order, and with all."""
        (count, steps), curves = self._with_hats, np.array(list(families)) - 1
        if self.count == _ROUNDS[0][0]:  # Later rounds have had the higher powers already.
            prior = smooth.prior.joined_by(dict.fromkeys(curves.tolist()), {}).sloped(curves, _SLOW)
            yield self._learnt(prior, smooth.response, self.count, steps, self._whole(curves))
        prior = pieced.prior.joined_by(self.screen.pieces(pieced.pulls), {})
        count += len(self._whole([*families])) // 2
        best = self._learnt(prior, smooth.response, count, steps)
        yield from (_thinned(best, curves), best)

    @property
    def _with_hats(self) -> tuple[int, int]:
        """The terms and the steps of a round that has them."""
        count, steps, _ = next(each for each in _ROUNDS if each[0] >= self.count)
        return max(count, _ROUNDS[1][0]), steps

    def _whole(self, families: Ints | list[int]) -> Ints:
        return np.flatnonzero(np.isin(self.study.functions.family, families))[:, None]

    def _round(self, best: Posterior, count: int, steps: int, repeats: int) -> Posterior:
        """A prior learnt from one choice of terms may call for another of the same size."""
        for _ in range(repeats):
            families, pairs = self.screen.missed(best.pulls, best.prior.families)
            prior = best.prior.joined_by(dict.fromkeys(families.tolist()), pairs)
            found = self._learnt(prior, best.response, count, steps)
            gain = best.loss - found.loss
            best = found if gain > 0 else best
            if gain < max(_REPEAT, _REPEAT_PER_ROW * len(best.response.y)):
                break
        return best

    def _learnt(
        self, prior: Prior, response: Response, count: int, steps: int, *more: Ints
    ) -> Posterior:
        least = np.log(NEGLIGIBLE / len(response.y))
        # The terms of a pair come on top of the count, and so must be more than just possible.
        parts = [prior.likeliest(count, self.limits, least), *prior.paired(least + 4)]
        members = stacked([*parts, _lowest(prior), *more])
        return Posterior.of(*self.study.expanded(members), response, prior, steps)


def _lowest(prior: Prior) -> Ints:
    """Each family's first two orders, by which one that was written off can come back."""
    functions = prior.functions
    return np.flatnonzero((functions.order <= 2) & np.isin(functions.family, prior.families))[
        :, None
    ]


def _thinned(posterior: Posterior, curves: Ints) -> Posterior:
    """With a variance of its own for each hat that stands alone, by MacKay's fixed point.

    A knee takes one hat of each order. The others of that order are then let go.
    """
    members, functions = posterior.members, posterior.prior.functions
    is_free = functions.is_local[members[:, 0]] & (members[:, 1:] < 0).all(axis=1)
    # High powers that stood in for a knee would keep the hats from taking over.
    posterior = posterior.under(posterior.prior.sloped(curves, _FAST), posterior.lifts, 0)
    for step in range(12):
        freedoms = np.maximum(posterior.evidence.freedoms(posterior.trial)[0], 1e-12)
        # The bar is Schwarz's. At first there is none, so that the hats which matter can take over.
        bar = np.log(len(posterior.response.y)) if step >= 4 else 1.0
        wanted = posterior.trial.scores**2 / freedoms / bar
        lifts = np.clip(posterior.lifts + is_free * np.log(np.clip(wanted, 1e-3, 1e2)), -40, 20)
        posterior = posterior.under(posterior.prior, lifts, step % 3 == 2)
    chosen = (posterior.evidence.freedoms(posterior.trial)[0] * is_free).sum()
    return replace(posterior, parameters=posterior.parameters + float(chosen))
