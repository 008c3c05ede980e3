"""A pilot with as many terms as its rows can use, and with pieces where they pay."""

from dataclasses import replace

import numpy as np

from regpoly.axes import NO_LINK
from regpoly.learning import clusters
from regpoly.learning.between import Between
from regpoly.learning.growth import GAIN, LARGE_GAIN, ROUNDS, sharpened
from regpoly.learning.linking import earns_place, unlinked
from regpoly.learning.pilot import Pilot
from regpoly.learning.posterior import Posterior
from regpoly.learning.prior import Prior

# A round must gain so many nats a row, less so many. The terms before it were picked for their
# likelihood, so few rows can show a loss where held-out ones would gain.
_ROUND_GAIN, _ROUND_LUCK = 0.002, 30.0


def grown(pilot: Pilot, may_share: bool) -> Pilot:
    """If it `may_share`, an input's values may turn out to be subjects."""
    wider = _grown(pilot, may_share)
    # Under a link each round rests on a straight line through the last, and can run off.
    return pilot if pilot.link != NO_LINK and pilot.clearly_beats(wider) else wider


def or_unlinked(pilot: Pilot, before: Pilot) -> Pilot:
    """A link that won `before`, while much of the shape was still missing, has proved nothing."""
    gain = (before.posterior.loss - pilot.posterior.loss) / len(pilot.y)
    if gain < LARGE_GAIN or not pilot.posterior.is_local.any():
        return pilot
    plain = unlinked(pilot)
    return pilot if earns_place(pilot, plain) else _widened(plain, ROUNDS[-1]) or plain


def _grown(pilot: Pilot, may_share: bool) -> Pilot:
    _, second, third = ROUNDS
    wider = _widened(pilot, second, pilot.posterior.prior.with_hats()) or _widened(pilot, second)
    if wider is None:
        return pilot
    # The prior may want no more terms, and few rows gain nothing by them.
    if len(wider.posterior.members) >= second <= 2 * len(pilot.y):
        wider = _widened(wider, third) or wider
    if not wider.posterior.is_local.any():
        return wider
    pieced, fewer = sharpened(wider.posterior), pilot.growth.smoothed(wider.posterior)
    wider, smooth = replace(wider, posterior=pieced), replace(wider, posterior=fewer)
    if fewer.loss < pieced.loss + GAIN or _predicts_better(smooth, wider):
        return smooth
    subjects = _with_input_as_subject(pilot, pieced) if may_share else None
    return wider if subjects is None else _grown(subjects, False)


def _predicts_better(smooth: Pilot, pieced: Pilot) -> bool:
    """On held-out rows, and between them too. Where an input's values repeat, a high degree meets
    each as well as pieces do, and no held-out row shows how it swings on the way."""
    own, other = smooth.errors.mean(), pieced.errors.mean()
    return own < other and own * (1 + Between(pieced).straying(smooth.posterior)) < other


def _widened(pilot: Pilot, count: int, prior: Prior | None = None) -> Pilot | None:
    """None if the round is not worth its terms."""
    wider = replace(pilot, posterior=pilot.growth.round(pilot.posterior, count, prior))
    if pilot.posterior.loss - wider.posterior.loss < _ROUND_GAIN * len(pilot.y) - _ROUND_LUCK:
        return None
    is_plain = pilot.link.name == "identity" and pilot.posterior.response.subjects is None
    return wider if is_plain else wider.refitted(1, 0)


def _with_input_as_subject(pilot: Pilot, pieced: Posterior) -> Pilot | None:
    """Values of one input that clearly differ at random are subjects, and no shape to follow. In
    doubt they stay a curve: a label loses little by that, and a measure all that lies between."""
    if pilot.posterior.response.subjects is not None or len(pilot.settings.T) == 1:
        return None
    functions, members = pieced.prior.functions, pieced.members
    terms, places = np.nonzero(np.append(functions.is_local, False)[members])
    inputs = functions.input[members[terms, places]]
    position = int(np.bincount(inputs, pieced.trial.freedoms[terms]).argmax())
    labels = clusters.labels_of(pilot.settings[:, position])
    shared = clusters.sharing(pilot.posterior, labels) if clusters.come_again(labels) else None
    if shared is None or shared.loss + clusters.CLEAR_GAIN > pieced.loss:
        return None
    return replace(pilot, posterior=shared, subject_inputs=(position,))
