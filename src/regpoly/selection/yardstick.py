"""One threshold by which all of a search's candidates are scored under Huber's loss.

A pilot search among plain fits sets it, and marks the wild rows. Their loss is nearly the same
huge number for every candidate, and would swamp the standard errors by which rules choose. So a
wild row counts only for how much further from it a candidate is than the pilot.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from regpoly.solvers.convex.huber import PER_MEDIAN
from regpoly.support.compiled import Floats

_WILD = 3.0  # thresholds, which are four deviations of normal noise
_PATIENCE = 3
# Without noise the threshold would be zero, and with it every score.
_FINEST = 3e-6


def twice_the_loss(errors: Floats, threshold: float) -> Floats:
    """The squared error, up to the threshold."""
    sizes = np.abs(errors)
    clipped = np.minimum(sizes, threshold)
    return clipped * (2 * sizes - clipped)


@dataclass(frozen=True)
class Yardstick:
    """Its arrays run over the held-out rows of every split in turn."""

    threshold: float
    targets: Floats
    """For a wild row, the pilot's prediction."""
    sides: Floats
    """For a wild row the sign of its error, and otherwise 0."""
    roots: Floats
    """Of the weights, which average 1."""

    @classmethod
    def of(
        cls, y: Floats, weights: Floats, pilots: Iterable[Floats], tolerance: float | None
    ) -> "Yardstick":
        """`pilots` are held-out predictions, fits × rows, of ever higher degrees."""
        roots = np.sqrt(weights / weights.mean())
        least = max(tolerance or 0.0, _FINEST * np.ptp(np.quantile(y, [0.1, 0.9])), 1e-140)

        def threshold_of(fitted: Floats) -> float:
            return max(PER_MEDIAN * float(np.median(roots * np.abs(y - fitted))), least)

        def gain(old: Floats, new: Floats) -> float:
            threshold = min(threshold_of(old), threshold_of(new))
            # Beyond both fits' thresholds, how far away a row lies makes no difference.
            reach = threshold / roots
            near = np.clip(y, np.minimum(old, new) - reach, np.maximum(old, new) + reach)
            before, after = (twice_the_loss(roots * (near - f), threshold) for f in (old, new))
            return float((before - after).mean()) / threshold**2

        best, flat = None, 0
        for fits in pilots:
            usable = [own for own in fits if np.abs(own).max() < 1e130]
            flat += bool(usable)
            for fitted in usable:
                if (own := np.inf if best is None else gain(best, fitted)) > 0:
                    best, flat = fitted, 0 if own > 0.01 else flat
            if flat >= _PATIENCE:
                break
        best = np.full(len(y), np.median(y)) if best is None else best
        threshold = threshold_of(best)
        is_wild = roots * np.abs(y - best) > _WILD * threshold
        return cls(threshold, np.where(is_wild, best, y), np.sign(y - best) * is_wild, roots)

    def __call__(self, rows: slice, fitted: Floats) -> Floats:
        errors, sides = (self.targets[rows] - fitted) * self.roots[rows], self.sides[rows]
        errors = np.where(sides * errors < 0, 0.0, errors)
        return twice_the_loss(errors, self.threshold).mean(axis=1)
