"""The candidates of a search, and the one rule that chooses among them.

Of the candidates whose held-out error is within a standard error of the best, take the simplest.
From a line upward, a candidate becomes the best if it beats the last by an allowance for its steps.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
from msgspec import Struct, structs

from regpoly.support.compiled import Floats

# Errors this close are the same but for rounding, which must not decide a choice.
_TIE = 1e-9
# Luck in several steps at once is rarer than in one, so each after the first costs this share.
_FURTHER = 0.4
# Any smooth curve passes for a polynomial if its next term, often a tenth of the last, is lost in
# the noise. So a law's last degree stands at this many standard errors for each input.
LAW_SCORE = 30


class Candidate(
    Struct, frozen=True, forbid_unknown_fields=True, array_like=True, gc=False, cache_hash=True
):
    degree: int
    penalty: str
    alpha: float
    center: bool
    max_terms: int | None
    mean_mse: float = 0.0
    """The plain mean of the folds' weighted mean squared errors. With the Huber loss, of twice
    that loss; with the largest error, the square of the largest in any fold."""
    se_mse: float = 0.0
    """Their standard deviation (ddof = 1) over √k."""
    certified: bool = True
    determined: bool = True
    """False for least squares that is not unique in some fold."""
    source: str = "complete"
    """Of its terms; or "logarithms", for complete terms in those of inputs; or "adaptive"; or
    "plateau", for a line in a curve that levels off, which counts as a cubic."""

    def scaled(self, factor: float) -> "Candidate":
        mean, spread = min(self.mean_mse * factor, 1e300), min(self.se_mse * factor, 1e300)
        return self if factor == 1 else structs.replace(self, mean_mse=mean, se_mse=spread)

    @property
    def has_degree(self) -> bool:
        """Whether it is a complete polynomial."""
        return self.source in ("complete", "logarithms")

    @property
    def steps(self) -> int:
        """Away from a straight line. Adaptive terms count as a cubic."""
        if self.source == "adaptive":
            return 2
        return max(self.degree - 1, 0) + (self.source == "logarithms")

    @property
    def complexity(self) -> tuple[bool, int, bool, float]:
        sized = self.max_terms or np.inf
        return self.source == "adaptive", self.degree, self.source != "complete", sized


Scores = dict[Candidate, Floats]
"""Candidates in the order that they were tried, each with its error in every fold."""


def standard_error(errors: Floats) -> Any:
    """Of the mean along the last axis. They are scaled first, as their squares could overflow."""
    size, count = np.maximum(np.abs(errors).max(axis=-1, initial=0), 1e-300), errors.shape[-1]
    scaled = errors / size[..., None]
    squares = np.square(scaled - scaled.sum(axis=-1, keepdims=True) / max(count, 1)).sum(axis=-1)
    return size * np.sqrt(squares / max(count * (count - 1), 1))


def leeway(errors: Floats, best: Floats) -> Any:
    """The standard error of the difference, fold by fold, since both met the same rows.

    One wild fold would make it as large as the difference itself, so it has a limit.
    """
    return np.minimum(standard_error(errors - best), 2 * standard_error(best))


def allowance(steps: float, rows: float) -> float:
    """The factor by which so many steps away from a straight line must cut the squared error.

    Held-out errors alone let one step in six through by chance, and this one in thirty.
    """
    return math.exp(min(7 * steps / rows, 30))


def climb(steps: int, rows: float) -> float:
    """The allowance for so many steps at once. Steps back earn as much."""
    return allowance(np.sign(steps) * (1 + _FURTHER * (abs(steps) - 1)), rows)


def stands_out(gain: float, rows: float, inputs: int) -> bool:
    """Whether terms that explain so many times the error left are as clear as a law's must be."""
    return gain * rows >= LAW_SCORE**2 * inputs


def is_as_good(errors: Floats, best: Floats) -> bool:
    return bool(errors.mean() <= (best.mean() + leeway(errors, best)) * (1 + _TIE))


def best_of(candidates: Iterable[Candidate], floor: float) -> Candidate:
    """The lowest error. Errors under `floor` are rounding noise, and all count as equal."""
    candidates = list(candidates)
    lowest = min(candidate.mean_mse for candidate in candidates)
    tied = [c for c in candidates if c.mean_mse <= lowest * (1 + _TIE) + floor]
    return min(tied, key=lambda c: (c.complexity, not c.determined, c.alpha > 0))


@dataclass(frozen=True)
class Rule:
    name: str
    floor: float
    prefers_least_squares: bool = False
    tolerance: float | None = None
    """With one, every candidate that meets it is good enough."""
    handicaps: Mapping[Candidate, float] = field(default_factory=dict)
    """What a candidate's held-out error leaves out, and its error in use would not."""
    rows: float = np.inf
    is_skewed: bool = False
    """Whether logarithms only spread inputs whose rows crowd at one end. A line in those is as
    plain as one that its last few rows hold up, so they are no step."""

    def choose(self, scores: Scores) -> Candidate:
        good = self.good(scores, best := self._best(scores))
        if not good or (self.name == "min" and self.tolerance is None):
            return best
        simplest = min(candidate.complexity for candidate in good)
        good = [candidate for candidate in good if candidate.complexity == simplest]
        # Where least squares is not unique, it has no bound along what the rows cannot tell apart.
        chosen = self._best([candidate for candidate in good if candidate.determined] or good)
        if self.name == "1se":
            # Alphas of different penalties are on different scales, so stay with the best penalty.
            return max((c for c in good if c.penalty == chosen.penalty), key=lambda c: c.alpha)
        plain = (c for c in good if not c.alpha and c.determined and c.certified)
        return next(plain, chosen) if self.prefers_least_squares else chosen

    def good(self, scores: Scores, best: Candidate | None = None) -> list[Candidate]:
        if self.tolerance is not None:
            return [candidate for candidate in scores if candidate.mean_mse <= self.tolerance**2]
        best = best or self._best(scores)
        excess = np.array([self._error(candidate) for candidate in scores]) - self._error(best)
        # As in glmnet, "1se" takes the standard error of the best alone.
        allowed: Any = best.se_mse
        if self.name != "1se":
            allowed = leeway(np.array(list(scores.values())), scores[best])
        is_good = excess <= allowed + (self._error(best) + allowed) * _TIE + self.floor
        return list(compress(scores, is_good))

    def _error(self, candidate: Candidate) -> float:
        return candidate.mean_mse + self.handicaps.get(candidate, 0.0)

    def _best(self, candidates: Iterable[Candidate]) -> Candidate:
        rows = self.rows if self.name == "auto" and self.tolerance is None else np.inf
        by_steps: dict[int, list[Candidate]] = {}
        for candidate in candidates:
            steps = candidate.steps - (self.is_skewed and candidate.source == "logarithms")
            by_steps.setdefault(steps, []).append(candidate)
        least = {steps: min(map(self._error, alike)) for steps, alike in by_steps.items()}
        lead, *others = sorted(least)
        for steps in others:
            paid = least[steps] * climb(steps - lead, rows)
            lead = steps if paid * (1 + _TIE) + self.floor < least[lead] else lead
        reach = least[lead] * (1 + _TIE) + self.floor
        return best_of((c for c in by_steps[lead] if self._error(c) <= reach), self.floor)
