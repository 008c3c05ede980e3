"""A pilot for Huber's loss, whose user expects wild rows: no gap need part them from the rest."""

from dataclasses import replace

import numpy as np

from regpoly.learning.pilot import Pilot
from regpoly.learning.widening import grown
from regpoly.learning.wild import distances, suspects_of, visible
from regpoly.solvers.convex.huber_scorer import wild_limit
from regpoly.support.compiled import Floats

_ROUNDS, _NEAR_WORST = 5, 0.7


def trimmed(pilot: Pilot, is_grown: bool) -> Pilot:
    """Rows are judged by all the terms that pay, or a peak would pass for wild ones."""
    if is_grown:
        pilot = _settled(pilot, _far(pilot))
    elif (_far(pilot) | suspects_of(pilot) != pilot.is_wild).any():
        wider = grown(pilot, False)
        pilot = pilot.blinded(_settled(wider, _far(wider) | suspects_of(wider)).is_wild, False)
    y, _, sizes = distances(pilot)
    scale = pilot.posterior.response.weights.mean() ** 0.5
    return replace(pilot, wild_limit=_limit(y, sizes) * scale)


def _settled(pilot: Pilot, is_wild: np.ndarray) -> Pilot:
    """Each round lowers the noise, which shows more of them, and lets their neighbours back in."""
    for _ in range(_ROUNDS):
        if (is_wild == pilot.is_wild).all():
            break
        is_wild = _far(pilot := pilot.blinded(is_wild, True))
    return pilot


def _far(pilot: Pilot) -> np.ndarray:
    y, _, sizes = distances(pilot)
    is_far = sizes > (limit := _limit(y, sizes))
    if (subjects := pilot.posterior.response.subjects) is not None:
        # A subject's worst rows make its others seem far too, so those wait for the next round.
        worst = np.zeros(subjects.max() + 1)
        np.maximum.at(worst, subjects, sizes * ~pilot.is_wild)
        is_far &= pilot.is_wild | (sizes > _NEAR_WORST * worst[subjects])
        # Where half of them are wild, all seem far. Those that agree with its nearer half stay.
        counts = np.bincount(subjects)
        order = np.lexsort((np.abs(offsets := y - pilot.posterior.fitted), subjects))
        anchors = offsets[order[counts.cumsum() - counts // 2 - 1]][subjects]
        is_split = (2 * np.bincount(subjects, is_far | pilot.is_wild) > counts) & (counts > 2)
        is_far &= ~is_split[subjects] | (np.abs(offsets - anchors) > limit)
    return is_far | pilot.link.refuses(pilot.y)


def _limit(y: Floats, sizes: Floats) -> float:
    return max(wild_limit(sizes), visible(y))
