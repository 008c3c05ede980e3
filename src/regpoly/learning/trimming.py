"""A pilot for Huber's loss, whose user expects wild rows: no gap need part them from the rest."""

from dataclasses import replace

import numpy as np

from regpoly.learning.pilot import Pilot
from regpoly.learning.widening import grown
from regpoly.learning.wild import distances, visible
from regpoly.solvers.convex.huber_scorer import wild_limit

_ROUNDS = 5


def trimmed(pilot: Pilot, is_grown: bool) -> Pilot:
    """Rows are judged by all the terms that pay, or a peak would pass for wild ones."""
    if is_grown:
        return _settled(pilot, _far(pilot))
    if (_suspects(pilot) == pilot.is_wild).all():
        return pilot
    wider = grown(pilot, False)
    return _without(pilot, _settled(wider, _suspects(wider)).is_wild, False)


def _settled(pilot: Pilot, is_wild: np.ndarray) -> Pilot:
    """Each round lowers the noise, which shows more of them, and lets their neighbours back in."""
    for _ in range(_ROUNDS):
        if (is_wild == pilot.is_wild).all():
            break
        is_wild = _far(pilot := _without(pilot, is_wild, True))
    return pilot


def _without(pilot: Pilot, is_wild: np.ndarray, is_grown: bool) -> Pilot:
    """A prior that has learnt to meet every row may go on doing so, unless it starts again."""
    found = pilot.afresh(is_wild, is_grown)
    anew = pilot.growth.first(found.posterior.response)
    return replace(found, posterior=anew) if anew.loss < found.posterior.loss else found


def _suspects(pilot: Pilot) -> np.ndarray:
    """A wild row at an end makes the curve seem rough there, and so excuses itself."""
    posterior = pilot.posterior
    sizes, is_far = np.abs(posterior.left_out * posterior.response.root), _far(pilot)
    worst = np.argmax(sizes * ~is_far)
    is_far[worst] |= sizes[worst] > max(wild_limit(sizes), visible(posterior.response.y))
    return is_far


def _far(pilot: Pilot) -> np.ndarray:
    y, _, sizes = distances(pilot)
    return (sizes > max(wild_limit(sizes), visible(y))) | pilot.link.refuses(pilot.y)
