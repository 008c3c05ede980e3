"""A pilot under a link, and whether the link earns its place."""

import math
from dataclasses import replace

import numpy as np

from regpoly.axes import NO_LINK, Column, Link, coding
from regpoly.fitted.noise import EVEN
from regpoly.learning.errors import POISSON
from regpoly.learning.growth import STEPS
from regpoly.learning.laws import left_out
from regpoly.learning.pilot import Pilot
from regpoly.learning.weighting import with_strong_noise
from regpoly.search.rules import allowance, is_as_good, stands_out
from regpoly.support.compiled import Floats
from regpoly.support.totals import totals_by

# In nats: what a link must gain where it predicts no better, less one for each term that it saves.
_LINK_GAIN = 4.0
# Of the targets' range: how far beyond it a fit that overshoots is held.
_MARGIN = 0.1
# The multiple of the largest target at which a log link holds a fit that is not clear.
_HEADROOM = 3
# Deviations of the noise from a bound, beyond which intervals do not feel it.
_FAR = 3.0


def linked(pilot: Pilot, link: Link, pull: float = 0.5) -> Pilot:
    """With a variance that goes as the mean, at first: under that the steps are steadiest. They
    start from the targets, pulled this far toward their mean, and so off the bounds."""
    if link == pilot.link:
        return pilot
    weights = pilot.weights * ~pilot.is_wild
    middle: Floats | float = np.average(pilot.y, weights=weights)
    subjects = pilot.posterior.response.subjects
    if subjects is not None and link.name != "identity" and not link.is_binary:
        # Subjects may lie decades apart. One that has only zeros still needs a start.
        own = totals_by(subjects, weights * pilot.y) / (totals_by(subjects, weights) + 1e-300)
        inner = np.append(own[~link.refuses(own)], middle)
        middle = np.clip(own, inner.min(), inner.max())[subjects]
    y = np.maximum(np.where(pilot.is_wild, middle, pilot.y), link.bounds[0])
    start = link.forward((1 - pull) * y + pull * middle)
    rising = POISSON if link.name == "log" else EVEN
    return replace(pilot, link=link, weighting=rising).refitted(4, 2, start)


def unlinked(pilot: Pilot) -> Pilot:
    return replace(pilot, link=NO_LINK, weighting=EVEN).refitted(1, STEPS)


def best_linked(plain: Pilot, links: list[Link], may_weight: bool) -> Pilot:
    """The plain pilot itself, unless one of the links earns its place."""
    rivals = (linked(plain, link) for link in links)
    rival = min(rivals, key=lambda pilot: pilot.errors.mean(), default=None)
    if rival is None or _predicts_better(rival, plain):
        return rival or plain
    # A power law shows in its quiet rows, which count only once their noise is known.
    rival = with_strong_noise(rival) if may_weight and not rival.rests_on_bound else rival
    return rival if earns_place(rival, plain) else plain


def earns_place(rival: Pilot, plain: Pilot) -> bool:
    return _predicts_better(rival, plain) or _is_likelier(rival, plain)


def _predicts_better(rival: Pilot, plain: Pilot) -> bool:
    return not is_as_good(plain.errors, allowance(1, len(plain.y)) * rival.errors)


def _is_likelier(rival: Pilot, plain: Pilot) -> bool:
    """Both take the link's variances, so that the loudest rows do not drown the comparison. Where
    those were not learnt, or vanish at a bound, the link must also predict no worse."""
    # As in the rule, luck explains two standard errors at most.
    luck = min(allowance(2, plain.effective_rows), 1 + 2 / plain.effective_rows**0.5)
    is_trusted = rival.noise and not rival.rests_on_bound
    if not is_trusted and rival.errors.mean() > luck * plain.errors.mean():
        return False
    alike = replace(plain, weights=plain.weights / rival.variances).refitted(1, 4)
    saved = alike.posterior.trial.freedoms.sum() - rival.posterior.trial.freedoms.sum()
    price = _LINK_GAIN - np.clip(saved, 0, _LINK_GAIN)
    return bool(_deviance(rival) < _deviance(alike) - 2 * price)


def offers_only_shape(pilot: Pilot) -> bool:
    """Whether it has no subjects for the link to scale, and no row near a bound."""
    kept, (low, high) = ~pilot.is_wild, pilot.link.bounds
    mean = pilot.link.inverse(pilot.posterior.fitted[kept])
    distances = np.minimum(mean - low, high - mean) * pilot.roots[kept]
    is_far = distances.min() >= _FAR * pilot.weighted_error**0.5
    return bool(is_far) and pilot.posterior.response.subjects is None


def mimics_polynomial(pilot: Pilot, columns: tuple[Column, ...]) -> bool:
    """Until its noise was known, a line may have lost to this link by following its loud rows; and
    few rows cannot show a pilot that a quadratic is all there is."""
    inputs, freedom = coding.spans_of(columns)[-1].stop, pilot.posterior.trial.freedoms.sum()
    kept, error = ~pilot.is_wild, pilot.weighted_error
    rows = coding.encoded_from(columns, pilot.settings[kept]), pilot.y[kept], pilot.roots[kept]
    return any(
        np.mean(left_out(*rows, degree) ** 2) * allowance(degree - 1, kept.sum()) < error
        for degree in (1, 2)
        if math.comb(inputs + degree, degree) - 1 <= freedom
    )


def _deviance(pilot: Pilot) -> float:
    """Twice the loss, with the weights at their own size: it compares across links."""
    response = pilot.posterior.response
    return 2 * pilot.posterior.loss + response.freedom * float(np.log(response.weights.mean()))


def hold(pilot: Pilot) -> Link:
    """Bounds a little beyond the targets, if held-out rows show that the fit overshoots. That
    is rare and large, so it never stands out by a standard error."""
    low, high = _reach(pilot)
    held = replace(pilot, link=Link("identity", low, high)) if low < high else pilot
    is_better = allowance(1, len(pilot.y)) * held.errors.mean() < pilot.errors.mean()
    return held.link if is_better else pilot.link


def ceiling(pilot: Pilot) -> float | None:
    """A logarithm multiplies effects, without limit where they meet for the first time. If the
    largest targets are mostly noise, no mean is above them. Only a clear fit may go far above."""
    low, high, posterior = pilot.link.bounds[0], _reach(pilot)[1], pilot.posterior
    if pilot.link.inverse(np.quantile(pilot.fitted, 0.99)) - low < (high - low) / 2:
        return high
    weights = posterior.response.weights
    rows = posterior.fitted - np.average(posterior.fitted, weights=weights), posterior.left_out
    signal, noise = np.square(rows) @ weights
    is_clear = stands_out(signal / max(noise, 1e-300), *pilot.settings.shape)
    return None if is_clear else float(f"{low + _HEADROOM * (high - low):.12g}")


def _reach(pilot: Pilot) -> tuple[float, float]:
    y = pilot.y[~pilot.is_wild]
    margin = _MARGIN * float(np.ptp(y))
    digits = 1 - math.floor(math.log10(margin or 1.0))
    return round(float(y.min() - margin), digits), round(float(y.max() + margin), digits)
