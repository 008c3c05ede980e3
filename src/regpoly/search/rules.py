"""The candidates of a search, and the rules that choose among them."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

# Errors this close are the same but for rounding, which must not decide a choice.
_TIE = 1e-9


class Candidate(Struct, frozen=True, forbid_unknown_fields=True, array_like=True, gc=False):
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


def best_of(candidates: Sequence[Candidate], floor: float) -> Candidate:
    """The lowest error. Errors under `floor` are rounding noise, and all count as equal."""
    lowest = min(candidate.mean_mse for candidate in candidates)
    tied = [c for c in candidates if c.mean_mse <= lowest * (1 + _TIE) + floor]
    return min(tied, key=lambda c: (c.degree, c.max_terms or 0, not c.determined, c.alpha > 0))


def within_reach(best: Candidate, floor: float) -> float:
    """The largest error that is within one standard error of the best."""
    return (best.mean_mse + best.se_mse) * (1 + _TIE) + floor


@dataclass(frozen=True)
class Rule:
    name: str
    floor: float
    prefers_least_squares: bool = False
    tolerance: float | None = None

    def choose(self, candidates: Sequence[Candidate]) -> Candidate:
        best = best_of(candidates, self.floor)
        reach = within_reach(best, self.floor) if self.tolerance is None else self.tolerance**2
        good = [c for c in candidates if c.mean_mse <= reach]
        if not good or (self.name == "min" and self.tolerance is None):
            return best
        simplest = min((c.degree, c.max_terms or 0) for c in good)
        good = [c for c in good if (c.degree, c.max_terms or 0) == simplest]
        chosen = best_of(good, self.floor)
        if self.name == "1se":
            # Alphas of different penalties are on different scales, so stay with the best penalty.
            return max((c for c in good if c.penalty == chosen.penalty), key=lambda c: c.alpha)
        plain = (c for c in good if not c.alpha and c.determined and c.certified)
        return next(plain, chosen) if self.prefers_least_squares else chosen
