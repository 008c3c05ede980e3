"""A pilot fit on a sample: adaptive terms under a link and a noise, and their held-out errors."""

from dataclasses import dataclass, field, replace

import numpy as np

from regpoly.axes import NO_LINK, Link
from regpoly.fitted.noise import EVEN, Gaps, Noise
from regpoly.learning.clusters import shown_ratio
from regpoly.learning.errors import DISCOUNTED, within_reach, working
from regpoly.learning.growth import ROUNDS, Growth
from regpoly.learning.inputs import is_categorical
from regpoly.learning.posterior import Posterior, Response
from regpoly.search.rules import allowance
from regpoly.support.compiled import Floats
from regpoly.support.lazy import lazy

_SHORTENINGS = 4
_ROUGH_ROWS = 1_000


@dataclass(frozen=True, eq=False)
class Pilot:
    """Its rows are those of the sample, with one for each cluster of copies."""

    growth: Growth
    posterior: Posterior
    y: Floats
    weights: Floats
    settings: Floats
    is_wild: np.ndarray
    link: Link = NO_LINK
    weighting: Noise = EVEN
    """The noise that weights the fit."""
    noise: Noise = EVEN
    """The noise that the rows show."""
    gaps: Gaps = EVEN.gaps
    subject_inputs: tuple[int, ...] = ()
    """Those that identify a subject, where no column names it."""
    wild_limit: float = field(default=np.inf)
    """Of a working residual of weight 1."""

    @classmethod
    def of(
        cls, growth: Growth, y: Floats, weights: Floats, settings: Floats, is_wild: np.ndarray
    ) -> "Pilot":
        kept = weights * np.where(is_wild, DISCOUNTED, 1.0)
        tame = np.where(is_wild, np.median(y[~is_wild]), y)
        response = Response(tame, kept, discounted=int(is_wild.sum()))
        return cls(growth, growth.first(response), y, weights, settings, is_wild)

    @property
    def precisions(self) -> Floats:
        """The weights, and less for a row with a gap."""
        study = self.growth.study
        return self.weights / self.gaps(study.functions.columns, study.x)

    @lazy
    def is_categorical(self) -> np.ndarray:
        """For each input, whether it is a factor, or a 0 or 1 that stands for one."""
        columns = self.growth.study.functions.columns
        return np.array(list(map(is_categorical, columns, self.settings.T)))

    @property
    def rests_on_bound(self) -> bool:
        """Whether targets lie at a bound that the link's mean only nears, as counts of 0 are."""
        return self.link.reached and self.link.name != "identity"

    @property
    def few(self) -> slice:
        """Enough of its rows for a rough fit."""
        return slice(0, None, -(-len(self.y) // _ROUGH_ROWS))

    def rough_rows(self) -> tuple[Floats, Floats, Floats]:
        """Their settings, their working targets, and the roots of their weights."""
        response, few = self.posterior.response, self.few
        return self.settings[few], response.y[few], response.root[few]

    @lazy
    def effects(self) -> Floats:
        """What each row's subject adds, for the link's straight line and the noise to follow. A yes
        or a no says too little of it, and the chance for a new subject would come out too steep."""
        return self.posterior.effects * (not self.link.is_binary)

    @lazy
    def fitted(self) -> Floats:
        return self.posterior.fitted + self.effects

    @lazy
    def shift(self) -> float:
        """How far the mean of all subjects lies above the polynomial, at its usual value."""
        link, subjects = self.link, self.posterior.response.subjects
        if subjects is None or link.name == "identity" or link.is_binary:
            return 0.0
        usual = within_reach(link, self.posterior.fitted).mean()
        means = link.inverse(within_reach(link, usual + self.effects))
        mean = np.average(means, weights=1 / np.bincount(subjects)[subjects])
        return float(link.forward(mean) - usual)

    def response_at(self, start: Floats | None = None) -> Response:
        """About its own fit, or other values. Under a logarithm a row that pulls the fit up would
        gain weight, and be learnt by heart. So it has no more than its held-out value gives it,
        unless it has a subject, whose effect it must be free to pull."""
        before, fitted = self.posterior.response, self.fitted if start is None else start
        if self.link.name == "identity" and self.is_wild.any():
            # A wild row may have pulled the fit so far that even its discount is not enough.
            tame = self.y[~self.is_wild]
            fitted = np.where(self.is_wild, np.clip(fitted, tame.min(), tame.max()), fitted)
        y = np.where(self.is_wild, self.link.inverse(fitted), self.y)
        y, weights = working(self.link, self.weighting, y, self.precisions, self.settings, fitted)
        weights = weights * np.where(self.is_wild, DISCOUNTED, 1.0)
        if self.link.name == "log" and start is None and before.subjects is None:
            weights *= np.exp(np.clip(before.y - self.posterior.left_out - fitted, -5, 0))
        ratio = shown_ratio(self.posterior) if start is None else before.ratio
        ratio *= before.weights.mean() / weights.mean()
        least = self._least_noise(fitted, weights)
        return Response(y, weights, before.subjects, ratio, least, int(self.is_wild.sum()))

    def _least_noise(self, fitted: Floats, weights: Floats) -> float:
        """A whole number whose mean μ is under 1 has a variance of μ(1 − μ) or more. Without that
        floor the noise would fall as rare events were learnt by heart, and so let more be."""
        if not (self.link.whole and self.rests_on_bound):
            return 0.0
        near = within_reach(self.link, fitted)
        mean = self.link.inverse(near) - self.link.bounds[0]
        variances = np.maximum(mean * (1 - mean), 0.0) / self.link.slope(near) ** 2
        return float(np.average(variances, weights=weights))

    def refitted(self, rounds: int, steps: int, start: Floats | None = None) -> "Pilot":
        """By reweighted least squares, learning the prior as it goes."""
        pilot = self
        for _ in range(rounds):
            pilot, start = replace(pilot, posterior=pilot._stepped(start, steps)), None
        return pilot

    def _stepped(self, start: Floats | None, steps: int) -> Posterior:
        """Under a logarithm, a step δ asks for 1 + δ times the mean and gives exp(δ) times. If that
        takes it far past every target, or a few rows may have set δ for their subject, it is taken
        again from the mean that was asked for."""
        for _ in range(_SHORTENINGS):
            posterior = self.posterior.on(self.response_at(start), steps)
            if self.link.name != "log":
                break
            fitted = self.fitted if start is None else start
            after = posterior.fitted + posterior.effects
            is_far = self.link.inverse(np.fmin(after, 300)) > 100 * np.abs(self.y).max()
            is_far |= posterior.response.subjects is not None
            if not (is_far & ((step := after - fitted) > 1)).any():
                break
            start = fitted + np.minimum(step, np.log1p(np.abs(step)))
        return posterior

    @lazy
    def errors(self) -> Floats:
        """Of each row when it is left out: squared, weighted, and in the target's own units."""
        posterior = self.posterior
        known = posterior.fitted + posterior.effects
        low, high = known.min(), known.max()
        # One Newton step can overshoot, which a link would magnify.
        held_out = np.clip(
            posterior.response.y - posterior.left_out, 1.5 * low - high / 2, 1.5 * high - low / 2
        )
        with np.errstate(over="ignore"):
            squares = self.weights * np.square(self.y - self.link.inverse(held_out))
        return np.fmin(squares[~self.is_wild], 1e280) * posterior.optimism

    def afresh(self, is_wild: np.ndarray, is_grown: bool) -> "Pilot":
        """What was first learnt with a wild row may be far out, so its terms are chosen anew."""
        pilot = replace(self, is_wild=is_wild).refitted(1, 4)
        if not is_grown:
            pilot = replace(pilot, posterior=self.growth.round(pilot.posterior, ROUNDS[0]))
        # A link's straight line and the subjects' variance are those of the fit before.
        lags = self.link.name != "identity" or self.posterior.response.subjects is not None
        return pilot.refitted(2 * lags, 2)

    def blinded(self, is_wild: np.ndarray, is_grown: bool) -> "Pilot":
        """A prior that has learnt to meet all of few rows goes on so, unless it starts again."""
        found = self.afresh(is_wild, is_grown)
        if len(self.y) > _ROUGH_ROWS:
            return found
        anew = self.growth.first(found.posterior.response)
        return replace(found, posterior=anew) if anew.loss < found.posterior.loss else found

    def clearly_beats(self, rival: "Pilot", spared: int | None = None) -> bool:
        """A few noisy rows can make up the error, and this pilot's prior was fitted to those.
        The row `spared` does not count."""
        own, other = (np.delete(p.errors, [] if spared is None else spared) for p in (self, rival))
        return bool(other.mean() > allowance(1, _effective(own)) * own.mean())

    def quietly_beats(self, means: Floats, rival: Floats) -> bool:
        """Whether one fit clearly beats another where rows count by their precision. It gets no
        credit for errors under the held-out ones."""
        kept, precisions = ~self.is_wild, 1 / self.variances[~self.is_wild]
        own, other = (self.weights * np.square(self.y - [means, rival]))[:, kept] @ precisions
        held_out = self.errors * precisions
        return bool(other > allowance(2, _effective(held_out)) * max(own, held_out.sum()))

    @property
    def effective_rows(self) -> float:
        """How many make up its held-out error."""
        return _effective(self.errors)

    @property
    def luck(self) -> float:
        return tail_luck(self.posterior.studentized[~self.is_wild])

    @property
    def variances(self) -> Floats:
        """By which its rows are weighted, in the target's own units."""
        return self.weighting(self.settings, self.fitted) * self.link.variance(self.fitted)

    @lazy
    def roots(self) -> Floats:
        """Of the weights by which a fit without a link would count its rows. Those average 1."""
        weights = self.precisions / self.variances
        return np.sqrt(weights / weights[~self.is_wild].mean())

    @property
    def weighted_error(self) -> float:
        """The mean of its `errors` under those weights."""
        return float(np.mean(self.errors * (self.roots**2 / self.weights)[~self.is_wild]))


def tail_luck(residuals: Floats) -> float:
    """The factor by which terms that were picked to fit a long tail may seem to gain."""
    return max(allowance(2, 3 * _effective(residuals**2)) / allowance(2, len(residuals)), 1.0)


def _effective(squares: Floats) -> float:
    """Kish's count of the rows that make up their sum. For normal errors it is a third of them."""
    shares = squares / max(squares.sum(), 1e-300)
    return 1 / max(float(shares @ shares), 1 / len(shares))
