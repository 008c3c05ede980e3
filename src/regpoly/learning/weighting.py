"""A pilot that is weighted by the noise that its rows show."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from regpoly.axes import Factor
from regpoly.fitted.noise import EVEN, PREDICTION, Noise, Profile
from regpoly.learning.errors import POISSON
from regpoly.learning.gaps import learnt_gaps
from regpoly.learning.growth import STEPS
from regpoly.learning.noise import learnt_noise
from regpoly.learning.pilot import Pilot
from regpoly.learning.wild import capped

# Deviations of the logarithm of the rows' variances: under which weights leave the residuals much
# as they were, and over which the noisiest rows would choose the terms.
_MILD, _STRONG = 0.4, 0.7
_REWEIGHTINGS = 4
# Of the largest target. A sum of terms that reaches it has no digits left for less.
_LEAST_SHARE = 1e-15


def with_gaps(pilot: Pilot, is_grown: bool) -> Pilot:
    """Until their noise is known, rows with gaps pass for wild ones, or are learnt by heart."""
    for _ in range(1 if is_grown else 2):
        gaps = learnt_gaps(pilot.growth.study, pilot.posterior, pilot.gaps, ~pilot.is_wild)
        if gaps or pilot.gaps:
            pilot = replace(pilot, gaps=gaps).afresh(pilot.is_wild, is_grown)
    return pilot


def with_strong_noise(pilot: Pilot) -> Pilot:
    """Before the terms are grown. What is still missing of an input's would pass for noise."""
    is_strong = _change(pilot, _shown_noise(pilot, False, False)) > _STRONG
    return with_noise(pilot, False, False) if is_strong else pilot


def with_noise(pilot: Pilot, insist: bool, is_grown: bool = True) -> Pilot:
    """The noise weights the fit, unless the rows that seem noisy are only hard to fit."""
    weighted = pilot
    for _ in range(_REWEIGHTINGS):
        noise = _shown_noise(weighted, insist, is_grown)
        if not noise and not pilot.weighting:
            return pilot
        change = _change(weighted, noise)
        steps = STEPS - 1 if change > _STRONG else 1
        weighted = replace(weighted, weighting=noise, noise=noise).refitted(1, steps)
        if change < _MILD:
            break
    # The loudest row may be all of the error, and one row cannot show that it is hard to fit.
    loudest = int(weighted.variances[~pilot.is_wild].argmax())
    if insist or not (pilot.clearly_beats(weighted) and pilot.clearly_beats(weighted, loudest)):
        return weighted
    return with_shown_noise(pilot, insist, is_grown)


def with_shown_noise(pilot: Pilot, insist: bool = True, is_grown: bool = True) -> Pilot:
    """For its intervals. Its weights stay as they are."""
    return replace(pilot, noise=_shown_noise(pilot, insist, is_grown))


def with_relative_noise(pilot: Pilot) -> Pilot:
    """Whose deviation goes as the prediction, within the targets' range. Those are positive."""
    y = np.where(pilot.is_wild, np.median(pilot.y[~pilot.is_wild]), pilot.y)
    low = max(y.min(), _LEAST_SHARE * y.max())
    points = np.geomspace(low, y.max(), 2 + int(4 * np.log(y.max() / low)))
    link, usual = pilot.link, np.exp(np.log(np.maximum(y, low)).mean())
    # Such that a usual row's working weight is 1, in any units.
    values = 2 * np.log(points / usual * link.slope(link.forward(usual)))
    profile = Profile(PREDICTION, tuple(link.forward(points).tolist()), tuple(values.tolist()))
    noise = Noise((profile,), (float(values[0]), float(values[-1])))
    return replace(pilot, weighting=noise, noise=noise).refitted(2, STEPS, link.forward(y))


def balanced(pilot: Pilot) -> Pilot:
    """With the weights under which its predictions add up to the targets."""
    return replace(pilot, weighting=POISSON if pilot.link.name == "log" else EVEN).refitted(2, 2)


def _change(pilot: Pilot, noise: Noise) -> float:
    at = pilot.settings, pilot.fitted
    return float(np.log(noise(*at) / pilot.weighting(*at)).std())


def _shown_noise(pilot: Pilot, insist: bool, is_grown: bool) -> Noise:
    posterior, kept = pilot.posterior, ~pilot.is_wild
    if pilot.link.is_binary:
        return EVEN  # The mean of a yes or a no says all about its noise.
    is_mostly_floor = np.median(pilot.y) == pilot.y.min()
    power = 2 if pilot.rests_on_bound or is_mostly_floor else 1
    residuals = capped(posterior.studentized * kept)
    residuals = residuals / max(np.sqrt(np.square(residuals[kept]).mean()), 1e-150)
    residuals *= np.sqrt(pilot.weighting(pilot.settings, pilot.fitted))
    is_level = [isinstance(column, Factor) for column in posterior.prior.functions.columns]
    settings = pilot.settings if is_grown else pilot.settings * is_level
    rows = residuals[kept], settings[kept], pilot.fitted[kept]
    is_linked = pilot.link.name != "identity"
    noise = learnt_noise(*rows, is_level, insist or bool(pilot.weighting), power, is_linked)
    multiplies = pilot.link.name == "log" and posterior.response.subjects is not None
    return _continued(noise) if multiplies else noise


def _continued(noise: Noise) -> Noise:
    """Along the prediction's logarithm, as far again each way, and no steeper than it is overall
    or than relative noise. Some subjects lie decades from the rest, by whose noise they would have
    no weight, or all of it."""
    for at, (position, points, values) in enumerate(map(structs.astuple, noise.profiles)):
        if position == PREDICTION and len(points) > 1:
            reach = points[-1] - points[0]
            steepest = np.clip((values[-1] - values[0]) / reach, 0, 2)
            fall, rise = reach * np.clip(np.diff(values) / np.diff(points), 0, steepest)[[0, -1]]
            profiles = list(noise.profiles)
            profiles[at] = Profile(
                position, (points[0] - reach, *points, points[-1] + reach),
                (values[0] - float(fall), *values, values[-1] + float(rise)),
            )  # fmt: skip
            low, high = np.clip(np.add(noise.limits, [-fall, rise]), *EVEN.limits).tolist()
            return Noise(tuple(profiles), (low, high))
    return noise
