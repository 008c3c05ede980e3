"""Gross outliers: residuals that a gap parts from the rest, too wide for the rest's own tail.

Under a tail that falls as the power α, the k-th largest value is over g times the next with the
chance g^(−kα). So a long tail, whose α is small, needs a far wider gap than normal noise does.
Across several values, the chance is that of a beta distribution.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import betaincinv

from regpoly.learning.errors import working
from regpoly.learning.pilot import Pilot
from regpoly.learning.posterior import Response
from regpoly.support.compiled import Floats

GAP, _CHANCE, _MOST = 3.0, 1e-3, 0.1
# Of many wild rows, this share may lie in the gap.
_STRAYS = 1 / 8
# Hill's estimate of 1/α is a mean of logarithms, and few rows give only three or four. These, which
# normal noise would give, count with them.
_NORMAL_TAIL = [0.2] * 6
# Rows that pull a fit toward themselves narrow the gap, so a smaller one makes them suspects.
_SUSPECT_GAP, _SUSPECT_SIZE = 1.4, 5.0
# An outlier is gross only if it shows in a plot: this share of the target's usual spread.
_VISIBLE = 0.02
# Beside the rows of a peak, this share of those that stand apart may be scattered.
_ALONE = 0.25
# On a flank, the next setting's height differs by the first share, and is over the second.
_STEP, _FOOT = 0.25, 0.1
# Past this leverage a fit is extrapolating, and the variance that it claims is itself a guess.
_FAR = 10.0


def without_wild(pilot: Pilot, unseen: float, is_grown: bool) -> Pilot:
    """Suspects are judged by a fit that has not seen them."""
    suspected = suspects_of(pilot)
    blind = pilot.blinded(pilot.is_wild | suspected, is_grown) if suspected.any() else pilot
    y, misses, sizes = distances(blind)
    most = max(limit(sizes, unseen), visible(y))
    is_apart = (sizes > most) & ~pilot.is_wild
    peak = _peak(pilot.settings, misses, is_apart)
    is_apart[peak], most = False, max(most, GAP * sizes[peak].max(initial=0.0))
    is_wild = pilot.is_wild | is_apart
    if (is_wild != pilot.is_wild).any():
        pilot = blind if (is_wild == blind.is_wild).all() else pilot.blinded(is_wild, is_grown)
    return replace(pilot, wild_limit=most * blind.posterior.response.weights.mean() ** 0.5)


def suspects_of(pilot: Pilot) -> np.ndarray:
    """A wild row at an end makes the curve seem rough there, and so excuses itself. Hence the one
    that the others miss by most is suspected too, however unsure they are of it."""
    posterior = pilot.posterior
    both = posterior.studentized, posterior.left_out * posterior.response.root
    both = _unsmeared(both[0], posterior.response), _unsmeared(both[1], posterior.response)
    # Rows that predict each other well are a feature, which a fit without them all would miss.
    least = visible(posterior.response.y)
    found, missed = (suspects(each) & (np.abs(each) > least) & ~pilot.is_wild for each in both)
    worst = np.argmax(np.abs(both[1]) * (missed & ~found))
    found[worst] |= missed[worst]
    return found


def _unsmeared(residuals: Floats, response: Response) -> Floats:
    """Less what each subject's worst row has passed on to its others, through their effect.
    That would fill the gap below it."""
    if (subjects := response.subjects) is None:
        return residuals
    order, worst = np.argsort(np.abs(residuals)), np.zeros(subjects.max() + 1, int)
    worst[subjects[order]] = order
    worst = worst[subjects]
    leverages = np.minimum(response.weights * response.shrinking, 1 - 1e-9)
    odds = np.sqrt(leverages / (1 - leverages))
    passed = np.minimum(odds * odds[worst], 1.0) * residuals[worst]
    return residuals + passed * (worst != np.arange(len(worst)))


def distances(pilot: Pilot) -> tuple[Floats, Floats, Floats]:
    """Each row's working target, its residual, and how far a fit of the others misses it, scaled
    to the noise of a row of average weight."""
    posterior, is_wild = pilot.posterior, pilot.is_wild
    y, weights = working(
        pilot.link, pilot.weighting, pilot.y, pilot.precisions, pilot.settings, pilot.fitted
    )
    scale = posterior.response.weights.mean()
    misses, spread = y - posterior.fitted - posterior.effects, scale / weights
    spread += scale * posterior.response.shrinking
    if is_wild.any():  # An effect makes up for the fit's error at its subject.
        leverages = posterior.leverages(posterior.response.unshared(posterior.values, 2)(is_wild))
        spread[is_wild] += leverages * (1 + leverages / _FAR)
    return y, misses, np.abs(np.where(is_wild, misses / np.sqrt(spread), posterior.studentized))


def _peak(settings: Floats, heights: Floats, is_apart: np.ndarray) -> list[int]:
    """The rows apart whose next setting on some side is apart the same way; or none, unless nearly
    all are such, and rise by steps. Wild rows fall anywhere, or in a run between two cliffs."""
    rows, found, steps = np.flatnonzero(is_apart).tolist(), list[int](), 0
    points = settings / np.maximum(settings.std(axis=0), 1e-300) if rows else settings
    for seen, row in enumerate(rows):
        distances = np.square(points - points[row]).sum(axis=1)
        copies = np.count_nonzero(distances == 0)
        nearest = np.argsort(distances, kind="stable")[copies : 3 * copies]
        shares = heights[nearest] / heights[row]
        if np.count_nonzero((shares > 0) & is_apart[nearest]) >= copies:
            found.append(row)
            steps += ((shares > _FOOT) & (np.abs(shares - 1) > _STEP)).any()
        if seen + 1 - len(found) > _ALONE * len(rows):
            return []
    return found if 2 * steps >= len(found) else []


def visible(y: Floats) -> float:
    return _VISIBLE * float(np.median(np.abs(y - np.median(y))))


def suspects(residuals: Floats) -> np.ndarray:
    """The rows to leave out, so as to judge them by a fit of the others."""
    sizes = np.abs(residuals - np.median(residuals))
    above, _ = _gaps(sizes, _SUSPECT_GAP)
    return sizes >= above[above > _SUSPECT_SIZE * np.median(sizes)].min(initial=np.inf)


def capped(residuals: Floats) -> Floats:
    """Without any gap before the largest, which a model of the noise would bend to explain."""
    cap = _gaps(np.abs(residuals), GAP)[1].min(initial=np.inf)
    return np.clip(residuals, -cap, cap) if cap else residuals


def _gaps(sizes: Floats, ratio: float) -> tuple[Floats, Floats]:
    """The sizes above and below each gap of that ratio among the largest."""
    ordered = np.sort(sizes)[::-1][: math.ceil(_MOST * len(sizes)) + 1]
    is_apart = ordered[:-1] > ratio * ordered[1:]
    return ordered[:-1][is_apart], ordered[1:][is_apart]


def limit(sizes: Floats, unseen: float = 1.0) -> float:
    """The size of residual beyond which a row is wild, among `unseen` times as many rows."""
    ordered = np.sort(sizes)[::-1]
    for count in range(math.ceil(_MOST * len(sizes)), -1, -1):
        clear = count - int(_STRAYS * count)
        if count and not ordered[clear - 1] > GAP * ordered[count]:
            continue
        tail = ordered[count : count + 1 + math.isqrt(len(sizes))]
        if len(tail) < 3 or not tail[-1] > 0:
            continue
        heaviness = float(np.append(np.log(tail[:-1] / tail[-1]), _NORMAL_TAIL).mean())
        rarity = -math.log(betaincinv(max(clear, 1), count - clear + 1, _CHANCE))
        gap = max(GAP, math.exp(min(heaviness * rarity, 100)))
        if not count:
            return float(tail[0] * gap * unseen**heaviness)
        if ordered[clear - 1] > gap * tail[0]:
            return float(gap * tail[0])
    return math.inf
