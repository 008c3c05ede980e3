"""A pilot fit on a sample. It finds how the errors behave, and proposes the adaptive plan."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from regpoly.axes import NO_LINK, Factor, Link
from regpoly.fitted.noise import EVEN, Gaps, Noise
from regpoly.learning import clusters, wild
from regpoly.learning.errors import DISCOUNTED, working
from regpoly.learning.gaps import learnt_gaps
from regpoly.learning.growth import ROUNDS, STEPS, Growth, sharpened
from regpoly.learning.noise import learnt_noise
from regpoly.learning.posterior import Posterior, Response
from regpoly.learning.prior import Prior
from regpoly.search.rules import allowance, is_as_good
from regpoly.support.compiled import Floats
from regpoly.support.lazy import lazy

# An outlier is gross only if it shows in a plot: this share of the target's usual spread.
_VISIBLE = 0.02
# Over a narrow range a link is all but a straight line, and would win or lose by a trifle. It
# must gain this factor in the held-out error, or so many nats without a loss there.
_LINK_COST, _LINK_GAIN = 1.02, 4.0
# Deviations of the logarithm of the rows' variances: under which weights leave the residuals much
# as they were, and over which the noisiest rows would choose the terms.
_MILD, _STRONG = 0.4, 0.7
_REWEIGHTINGS = 4
# Of the targets' range: how far beyond it a fit that overshoots is held.
_MARGIN = 0.1
# A round must gain so many nats a row, less so many. The terms before it were picked for their
# likelihood, so few rows can show a loss where held-out ones would gain.
_ROUND_GAIN, _ROUND_LUCK = 0.002, 30.0
# In nats: what pieces must gain, besides a lower held-out error.
_PIECES_GAIN = 2.0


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
        response = Response(np.where(is_wild, np.median(y[~is_wild]), y), kept)
        return cls(growth, growth.first(response), y, weights, settings, is_wild)

    @property
    def precisions(self) -> Floats:
        """The weights, and less for a row with a gap."""
        study = self.growth.study
        return self.weights / self.gaps(study.functions.columns, study.x)

    @property
    def rests_on_bound(self) -> bool:
        """Whether targets lie at a bound that the link's mean only nears, as counts of 0 are."""
        return self.link.reached and self.link.name != "identity"

    def _response(self, fitted: Floats) -> Response:
        y = np.where(self.is_wild, self.link.inverse(fitted), self.y)
        y, weights = working(self.link, self.weighting, y, self.precisions, self.settings, fitted)
        before, weights = self.posterior.response, weights * np.where(self.is_wild, DISCOUNTED, 1.0)
        return Response(
            y, weights, before.subjects, before.ratio * before.weights.mean() / weights.mean()
        )

    def refitted(self, rounds: int, steps: int, start: Floats | None = None) -> "Pilot":
        """By reweighted least squares, learning the prior as it goes."""
        pilot = self
        for _ in range(rounds):
            fitted = pilot.posterior.fitted if start is None else start
            pilot, start = replace(pilot, posterior=pilot._stepped(fitted, steps)), None
        return pilot

    def _stepped(self, fitted: Floats, steps: int) -> Posterior:
        """Under a logarithm, a step δ asks for 1 + δ times the mean and gives exp(δ) times. If that
        takes it far past every target, it is taken again from the mean that was asked for."""
        for _ in range(_REWEIGHTINGS):
            posterior = self.posterior.on(self._response(fitted), steps)
            if self.link.name != "log":
                break
            step = posterior.fitted - fitted
            is_far = self.link.inverse(np.fmin(posterior.fitted, 300)) > 100 * np.abs(self.y).max()
            if not (is_far & (step > 1)).any():
                break
            fitted = fitted + np.minimum(step, np.log1p(np.abs(step)))
        return posterior

    @lazy
    def errors(self) -> Floats:
        """Of each row when it is left out: squared, weighted, and in the target's own units."""
        posterior = self.posterior
        low, high = posterior.fitted.min(), posterior.fitted.max()
        # One Newton step can overshoot, which a link would magnify.
        held_out = np.clip(
            posterior.response.y - posterior.left_out, 1.5 * low - high / 2, 1.5 * high - low / 2
        )
        squares = self.weights * np.square(self.y - self.link.inverse(held_out))
        return np.fmin(squares[~self.is_wild], 1e280) * posterior.optimism

    def without_wild(self, unseen: float, is_grown: bool) -> "Pilot":
        """Suspects are judged by a fit that has not seen them."""
        if not np.median(np.abs(self.y - np.median(self.y))):
            return self  # Where most rows are alike, the others are all that there is to fit.
        pilot, suspects = self, wild.suspects(self.posterior.studentized) & ~self.is_wild
        if suspects.any():
            pilot = self._afresh(self.is_wild | suspects, is_grown)
        posterior = pilot.posterior
        y, weights = working(
            self.link, self.weighting, self.y, self.precisions, self.settings, posterior.fitted
        )
        scale = posterior.response.weights.mean()
        shared = 0.0 if posterior.response.subjects is None else posterior.response.ratio * scale
        spread = scale / weights + shared
        spread[pilot.is_wild] += posterior.leverages(posterior.values[:, pilot.is_wild])
        sizes = np.abs(
            np.where(pilot.is_wild, (y - posterior.fitted) / np.sqrt(spread), posterior.studentized)
        )
        usual = np.median(np.abs(y - np.median(y)))
        limit = max(wild.limit(sizes, unseen), _VISIBLE * usual)
        is_wild = self.is_wild | (sizes > limit)
        if (is_wild == self.is_wild).all():
            pilot = self
        elif (is_wild != pilot.is_wild).any():
            pilot = self._afresh(is_wild, is_grown)
        return replace(pilot, wild_limit=limit * scale**0.5)

    def _afresh(self, is_wild: np.ndarray, is_grown: bool) -> "Pilot":
        """What was first learnt with a wild row may be far out, so its terms are chosen anew."""
        pilot = replace(self, is_wild=is_wild).refitted(1, 0 if is_grown else 4)
        if not is_grown:
            pilot = replace(pilot, posterior=self.growth.round(pilot.posterior, ROUNDS[0]))
        return pilot.refitted(2 * (self.link.name != "identity"), 2)

    def linked(self, link: Link) -> "Pilot":
        """With a variance that goes as the mean, at first: under that the steps are steadiest."""
        if link.name == "identity":
            return self
        middle = np.average(self.y, weights=self.weights * ~self.is_wild)
        start = link.forward((np.where(self.is_wild, middle, self.y) + middle) / 2)
        ends = float(link.forward(middle)) - 12, float(start.max()) + 2
        rising = Noise.as_mean(*ends) if link.name == "log" else EVEN
        return replace(self, link=link, weighting=rising).refitted(4, 2, start)

    def or_linked(self, links: list[Link]) -> "Pilot":
        """A link must earn its place. Where the noise is uneven, its largest rows drown a plain
        comparison, so one that does no worse may also win by likelihood, with its own variances."""
        linked = [self.linked(link) for link in links]
        if not linked:
            return self
        rival = min(linked, key=lambda pilot: pilot.errors.mean())
        if self.is_beaten_by(rival):
            return rival
        if self.clearly_beats(rival, 2):
            return self
        plain = replace(self, weights=self.weights / rival._variances).refitted(1, 4)
        return rival if rival._deviance < plain._deviance - 2 * _LINK_GAIN else self

    def held(self) -> Link | None:
        """Bounds a little beyond the targets, if held-out rows show that the fit overshoots. That
        is rare and large, so it never stands out by a standard error."""
        low, high = self._reach
        held = replace(self, link=Link("identity", low, high)) if low < high else self
        is_better = allowance(1, len(self.y)) * held.errors.mean() < self.errors.mean()
        return held.link if is_better else None

    def ceiling(self) -> float | None:
        """A logarithm multiplies effects, without limit where they meet for the first time. If the
        largest targets are mostly noise, no mean is above them."""
        low, high = self.link.bounds[0], self._reach[1]
        largest = self.link.inverse(np.quantile(self.posterior.fitted, 0.99))
        return high if largest - low < (high - low) / 2 else None

    @property
    def _reach(self) -> tuple[float, float]:
        y = self.y[~self.is_wild]
        margin = _MARGIN * float(np.ptp(y))
        digits = 1 - math.floor(math.log10(margin or 1.0))
        return round(float(y.min() - margin), digits), round(float(y.max() + margin), digits)

    def is_beaten_by(self, linked: "Pilot") -> bool:
        return not is_as_good(self.errors, _LINK_COST * allowance(1, len(self.y)) * linked.errors)

    def clearly_beats(self, rival: "Pilot", steps: int = 1) -> bool:
        """A few noisy rows can make up the error, and this pilot's prior was fitted to those."""
        luck = allowance(steps, _effective(self.errors))
        return bool(rival.errors.mean() > luck * self.errors.mean())

    def lead_over(self, fitted: Floats) -> float:
        """The share by which another fit's plain squared error exceeds this one's, beyond luck.
        Weighted errors do not show that a fit has given up the loud rows."""
        squares = (self.weights * np.square(self.y - self.link.inverse(fitted)))[~self.is_wild]
        ratio = squares.mean() / max(self.errors.mean(), 1e-300)
        return float(np.maximum(ratio - allowance(1, _effective(self.errors)), 0.0))

    @property
    def luck(self) -> float:
        """The factor by which terms that were picked to fit a long tail may seem to gain."""
        squares = np.square(self.posterior.studentized[~self.is_wild])
        return max(allowance(2, 3 * _effective(squares)) / allowance(2, len(squares)), 1.0)

    @property
    def _deviance(self) -> float:
        """Twice the loss, with the weights at their own size: it compares across links."""
        weights = self.posterior.response.weights
        return 2 * self.posterior.loss + (len(weights) - 1) * float(np.log(weights.mean()))

    def grown(self, may_share: bool) -> "Pilot":
        """With as many terms as the rows can use, and with pieces where they pay."""
        grown = self._grown(may_share)
        # Under a link each round rests on a straight line through the last, and can run off.
        return self if self.link != NO_LINK and self.clearly_beats(grown) else grown

    def _grown(self, may_share: bool) -> "Pilot":
        _, second, third = ROUNDS
        pilot = self._widened(second, self.posterior.prior.with_hats()) or self._widened(second)
        if pilot is None:
            return self
        # The prior may want no more terms, and few rows gain nothing by them.
        if len(pilot.posterior.members) >= second <= 2 * len(self.y):
            pilot = pilot._widened(third) or pilot
        if not pilot.posterior.is_local.any():
            return pilot
        pieced, fewer = sharpened(pilot.posterior), self.growth.smoothed(pilot.posterior)
        pilot, smooth = replace(pilot, posterior=pieced), replace(pilot, posterior=fewer)
        if fewer.loss < pieced.loss + _PIECES_GAIN or smooth.errors.mean() < pilot.errors.mean():
            return smooth
        subjects = self._with_input_as_subject(pieced) if may_share else None
        return pilot if subjects is None else subjects._grown(False)

    def _widened(self, count: int, prior: Prior | None = None) -> "Pilot | None":
        """None if the round is not worth its terms."""
        pilot = replace(self, posterior=self.growth.round(self.posterior, count, prior))
        if self.posterior.loss - pilot.posterior.loss < _ROUND_GAIN * len(self.y) - _ROUND_LUCK:
            return None
        if self.link.name == "identity" and self.posterior.response.subjects is None:
            return pilot
        response = pilot._response(pilot.posterior.fitted) if self.link != NO_LINK else None
        return replace(pilot, posterior=clusters.resized(pilot.posterior, 0, response))

    def _with_input_as_subject(self, pieced: Posterior) -> "Pilot | None":
        """Values of one input that differ at random are subjects, and no shape to follow."""
        if self.posterior.response.subjects is not None or len(self.settings.T) == 1:
            return None
        functions, members = pieced.prior.functions, pieced.members
        terms, places = np.nonzero(np.append(functions.is_local, False)[members])
        inputs = functions.input[members[terms, places]]
        position = int(np.bincount(inputs, pieced.trial.freedoms[terms]).argmax())
        shared = clusters.sharing(self.posterior, clusters.labels_of(self.settings[:, position]))
        if shared is None or shared.loss > pieced.loss:
            return None
        return replace(self, posterior=shared, subject_inputs=(position,))

    def or_unlinked(self) -> "Pilot":
        """A link that won while some of the shape was still missing has proved nothing."""
        if not self.posterior.is_local.any():
            return self
        plain = replace(self, link=NO_LINK, weighting=EVEN).refitted(1, STEPS)
        return self if plain.is_beaten_by(self) else plain._widened(ROUNDS[-1]) or plain

    def with_gaps(self, is_grown: bool) -> "Pilot":
        """Until their noise is known, rows with gaps pass for wild ones, or are learnt by heart."""
        pilot = self
        for _ in range(1 if is_grown else 2):
            gaps = learnt_gaps(self.growth.study, pilot.posterior, pilot.gaps, ~self.is_wild)
            if gaps or pilot.gaps:
                pilot = replace(pilot, gaps=gaps)._afresh(self.is_wild, is_grown)
        return pilot

    def with_strong_noise(self) -> "Pilot":
        """Before the terms are grown. What is still missing of an input's would pass for noise."""
        is_strong = self._change(self._shown_noise(False, False)) > _STRONG
        return self.with_noise(False, False) if is_strong else self

    def with_noise(self, insist: bool, is_grown: bool = True) -> "Pilot":
        """The noise weights the fit, unless the rows that seem noisy are only hard to fit."""
        pilot = self
        for _ in range(_REWEIGHTINGS):
            noise = pilot._shown_noise(insist, is_grown)
            if not noise and not self.weighting:
                return self
            change = pilot._change(noise)
            steps = STEPS - 1 if change > _STRONG else 1
            pilot = replace(pilot, weighting=noise, noise=noise).refitted(1, steps)
            if change < _MILD:
                break
        if insist or not self.clearly_beats(pilot):
            return pilot
        return replace(self, noise=self._shown_noise(insist, is_grown))

    def balanced(self) -> "Pilot | None":
        """With the weights under which its predictions add up to the targets. None if those would
        miss the quiet rows by more than their noise: the total is then that of a few loud ones."""
        fitted = self.posterior.fitted
        rising = Noise.as_mean(fitted.min() - 12, fitted.max() + 2)
        even = replace(self, weighting=rising if self.link.name == "log" else EVEN).refitted(2, 2)
        precisions = 1 / self._variances[~self.is_wild]
        return even if even.errors @ precisions < 2 * self.errors @ precisions else None

    @property
    def _variances(self) -> Floats:
        """By which its rows are weighted, in the target's own units."""
        fitted = self.posterior.fitted
        return self.weighting(self.settings, fitted) * self.link.variance(fitted)

    def _change(self, noise: Noise) -> float:
        at = self.settings, self.posterior.fitted
        return float(np.log(noise(*at) / self.weighting(*at)).std())

    def _shown_noise(self, insist: bool, is_grown: bool) -> Noise:
        posterior, kept = self.posterior, ~self.is_wild
        if self.link.whole and self.link.bounds == (0, 1):
            return EVEN  # The mean of a yes or a no says all about its noise.
        residuals = posterior.studentized / max(
            np.sqrt(np.square(posterior.studentized[kept]).mean()), 1e-150
        )
        residuals *= np.sqrt(self.weighting(self.settings, posterior.fitted))
        is_level = [isinstance(column, Factor) for column in posterior.prior.functions.columns]
        settings = self.settings if is_grown else self.settings * is_level
        rows = residuals[kept], settings[kept], posterior.fitted[kept]
        power = 2 if self.rests_on_bound else 1
        return learnt_noise(*rows, is_level, insist or bool(self.weighting), power)


def _effective(squares: Floats) -> float:
    """Kish's count of the rows that make up their sum. For normal errors it is a third of them."""
    shares = squares / max(squares.sum(), 1e-300)
    return 1 / max(float(shares @ shares), 1 / len(shares))
