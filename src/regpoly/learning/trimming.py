"""A pilot for Huber's loss, whose user expects wild rows: no gap need part them from the rest."""

import numpy as np

from regpoly.learning.pilot import Pilot
from regpoly.learning.widening import grown
from regpoly.learning.wild import distances, suspects_of, visible
from regpoly.solvers.convex.huber_scorer import wild_limit

_ROUNDS = 5


def trimmed(pilot: Pilot, is_grown: bool) -> Pilot:
    """Rows are judged by all the terms that pay, or a peak would pass for wild ones."""
    if is_grown:
        return _settled(pilot, _far(pilot))
    if (_far(pilot) | suspects_of(pilot) == pilot.is_wild).all():
        return pilot
    wider = grown(pilot, False)
    return pilot.blinded(_settled(wider, _far(wider) | suspects_of(wider)).is_wild, False)


def _settled(pilot: Pilot, is_wild: np.ndarray) -> Pilot:
    """Each round lowers the noise, which shows more of them, and lets their neighbours back in."""
    for _ in range(_ROUNDS):
        if (is_wild == pilot.is_wild).all():
            break
        is_wild = _far(pilot := pilot.blinded(is_wild, True))
    return pilot


def _far(pilot: Pilot) -> np.ndarray:
    y, _, sizes = distances(pilot)
    return (sizes > max(wild_limit(sizes), visible(y))) | pilot.link.refuses(pilot.y)
