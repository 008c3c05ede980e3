"""One threshold by which all of a search's candidates are scored under Huber's loss.

A pilot search among plain fits sets it, and marks the wild rows. Their loss is nearly the same
huge number for every candidate, and would swamp the standard errors by which rules choose. So a
wild row counts only for how much further from it a candidate is than the pilot.
"""

from collections.abc import Iterable

import numpy as np

from regpoly.solvers.convex.scorer import LossScorer
from regpoly.support.compiled import Floats

PER_DEVIATION = 1.345
PER_MEDIAN = PER_DEVIATION / 0.6744897501960817
"""The threshold for a median |e| of 1: the normal distribution's is 0.674 deviations."""

_WILD = 3.0  # thresholds, which are four deviations of normal noise
_PATIENCE = 3
# Without noise the threshold would be zero, and with it every score.
_FINEST = 3e-6


def wild_limit(sizes: Floats) -> float:
    """Beyond which one of these errors is wild."""
    return _WILD * PER_MEDIAN * float(np.median(sizes))


def counted_shares(sizes: Floats) -> Floats:
    """Of each error's square, that twice the loss makes of it; and none of a wild one."""
    limit = wild_limit(sizes := np.maximum(sizes, 1e-150))
    return _twice_the_loss(sizes, limit / _WILD) / sizes**2 * (sizes <= limit)


def _twice_the_loss(errors: Floats, threshold: float) -> Floats:
    """The squared error, up to the threshold."""
    sizes = np.abs(errors)
    clipped = np.minimum(sizes, threshold)
    return clipped * (2 * sizes - clipped)


class HuberScorer(LossScorer):
    """Twice the mean loss. The `targets` of wild rows are the pilot's predictions."""

    def __init__(
        self, y: Floats, weights: Floats | None, pilots: Iterable[Floats], tolerance: float | None
    ) -> None:
        self._y = y
        self._roots = np.ones(len(y)) if weights is None else np.sqrt(weights / weights.mean())
        self._least = max(tolerance or 0.0, _FINEST * np.ptp(np.quantile(y, [0.1, 0.9])), 1e-140)
        pilot = self._best(pilots)
        self._threshold = self._threshold_of(pilot)
        is_wild = self._roots * np.abs(y - pilot) > _WILD * self._threshold
        self.targets, self._sides = np.where(is_wild, pilot, y), np.sign(y - pilot) * is_wild

    def __call__(self, rows: slice, fitted: Floats) -> Floats:
        errors = (self.targets[rows] - fitted) * self._roots[rows]
        errors = np.where(self._sides[rows] * errors < 0, 0.0, errors)
        return _twice_the_loss(errors, self._threshold).mean(axis=1)

    def _best(self, pilots: Iterable[Floats]) -> Floats:
        best, flat = None, 0
        for fits in pilots:
            usable = [fit for fit in fits if np.abs(fit).max() < 1e130]
            flat += bool(usable)
            for fitted in usable:
                if (gain := np.inf if best is None else self._gain(best, fitted)) > 0:
                    best, flat = fitted, 0 if gain > 0.01 else flat
            if flat >= _PATIENCE:
                break
        return np.full(len(self._y), np.median(self._y)) if best is None else best

    def _threshold_of(self, fitted: Floats) -> float:
        median = float(np.median(self._roots * np.abs(self._y - fitted)))
        return max(PER_MEDIAN * median, self._least)

    def _gain(self, old: Floats, new: Floats) -> float:
        threshold, roots = min(self._threshold_of(old), self._threshold_of(new)), self._roots
        # Beyond both fits' thresholds, how far away a row lies makes no difference.
        reach = threshold / roots
        near = np.clip(self._y, np.minimum(old, new) - reach, np.maximum(old, new) + reach)
        before, after = (_twice_the_loss(roots * (near - fit), threshold) for fit in (old, new))
        return float((before - after).mean()) / threshold**2
