"""The search over degree × penalty × alpha."""

from dataclasses import dataclass, field

import numpy as np

from regpoly.rows.dataset import Dataset
from regpoly.search.constraints import refusal
from regpoly.search.few_rows import FEW_ROWS
from regpoly.search.folds import Folds
from regpoly.search.lanes import Lanes, Scores
from regpoly.search.offer import Offer
from regpoly.search.rules import Candidate, best_of
from regpoly.search.scoring import Scorers, target_ends
from regpoly.spec import Spec
from regpoly.summary.store import Summaries
from regpoly.support import progress
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError
from regpoly.support.limits import SEARCH_CONVEX_TERMS, SEARCH_DEGREE, SEARCH_TERMS

# A pass over a file costs about as much as summarising this many terms, so it may as well.
_STREAM_AHEAD_TERMS, _HELD_AHEAD_TERMS = 500, 40
# On few rows, a degree with more terms than half of them must cut the error to this share.
_CROWDED_GAIN = 0.1
# Five digits of the target's range, and for how many degrees past them an error may go on falling
# before the search takes it for the endless series of a smooth function.
_ENOUGH, _SERIES = 3e-6, 5


@dataclass
class Outcome:
    floor: float
    """Errors below this are rounding noise."""
    candidates: list[Candidate] = field(default_factory=list)
    errors: Scores = field(default_factory=dict)
    highest: int = 0
    """The last degree that was tried."""
    cut_short: str | None = None
    """Which limit ended the search while the error was still falling."""
    enough: float | None = None
    """The RMSE to settle for, where each higher degree only adds digits."""
    notes: list[str] = field(default_factory=list)


class Searcher:
    """Scores what a request offers, on one data set and its folds."""

    def __init__(self, spec: Spec, folds: Folds, summaries: Summaries) -> None:
        self.spec, self.folds, self.summaries = spec, folds, summaries
        self.offer = Offer(summaries.data, spec)
        self._scorers = Scorers(spec, self.offer, folds, summaries)

    def search(self, budget: int = SEARCH_TERMS) -> Outcome:
        outcome, given = Outcome(_floor(self._scorers.target_ends())), self.offer.degrees
        if given is None:
            most = SEARCH_CONVEX_TERMS if self.spec.programme else budget
            self._raise_degree(outcome, min(budget, most))
        for degree in given or ():
            outcome.candidates += self._score(outcome, degree, max(given or ()))
        if not outcome.candidates:
            raise self.refusal(outcome.highest)
        if given is None:
            self._settle(outcome)
        return outcome

    def refusal(self, degree: int) -> RegpolyError:
        """For a programme that found no solution among the terms up to this degree."""
        if self.offer.constraints is None or self._scorers.can_obey(degree):
            return RegpolyError(
                f"double precision ran out in solving for {' and '.join(self.spec.programme)} at "
                f"degree {degree}. Try a lower degree, or centred and standardised terms."
            )
        terms = "the listed terms" if self.spec.listed else f"terms up to degree {degree}"
        return refusal(self.offer.constraints, terms)

    def _raise_degree(self, outcome: Outcome, budget: int) -> None:
        """Go on while the error falls. Odd and even functions have flat steps: wait those out."""
        count, rows = self.offer.count, self.summaries.data.rows
        cheap = min(budget, _HELD_AHEAD_TERMS if rows.in_memory else _STREAM_AHEAD_TERMS)
        enough = max(outcome.floor, (self.spec.tolerance or 0.0) ** 2)
        record, flat = np.inf, 0
        for degree in range(1, SEARCH_DEGREE + 1):
            if degree > 1 and count(degree) == count(degree - 1):
                return
            if degree > 1 and count(degree) > budget:
                if flat == 0:
                    outcome.cut_short = (
                        f"degree {degree} would have {count(degree):,} terms, "
                        f"past the search's budget of {budget:,}"
                    )
                return
            ahead = max([degree, *(d for d in range(degree, degree + 6) if count(d) <= cheap)])
            if not (found := self._score(outcome, degree, ahead)):
                continue
            best = best_of(found, outcome.floor)
            if self._is_too_bold(outcome, degree, best.mean_mse):
                # An odd or an even function gains only at every other degree.
                if (flat := flat + 1) >= 2:
                    return
                continue
            outcome.candidates += found
            if best.mean_mse <= enough:
                return
            # Gains well inside the noise of the estimate add up before they count.
            gain = min(max(best.se_mse / 2, 0.005 * best.mean_mse), 0.1 * best.mean_mse)
            record, flat = (
                (best.mean_mse, 0) if best.mean_mse + gain < record else (record, flat + 1)
            )
            if flat >= (3 if count(degree + 1) <= 150 else 2):
                return
        if flat == 0:
            outcome.cut_short = f"the search goes no higher than degree {SEARCH_DEGREE}"

    def _score(self, outcome: Outcome, degree: int, ahead: int) -> list[Candidate]:
        """The candidates of one degree: none, if its terms cannot obey the constraints."""
        offer, spec = self.offer, self.spec
        if not offer.is_wide(degree):
            while offer.is_wide(ahead):
                ahead -= 1
            self.summaries.prepare(offer.terms(degree).tree, offer.terms(ahead).tree)
        outcome.highest = degree
        if not self._scorers.can_obey(degree):
            return []
        progress.listener.stage(f"Cross-validating degree {degree}")
        found: list[Candidate] = []
        for center in spec.centerings:
            lanes = Lanes(spec, offer, self.summaries, self._scorers, degree, center)
            for candidate, errors in lanes.scores():
                outcome.errors[candidate] = errors
                found.append(candidate)
        return found

    def _is_too_bold(self, outcome: Outcome, degree: int, error: float) -> bool:
        """Among many candidates on few rows, some do well by chance."""
        rows = self.summaries.data.rows.count
        if degree < 3 or rows > FEW_ROWS or self.offer.count(degree) <= rows / 2:
            return False
        if self.spec.structure.max_terms or self.spec.tolerance or not outcome.candidates:
            return False
        return error > _CROWDED_GAIN * best_of(outcome.candidates, outcome.floor).mean_mse

    def _settle(self, outcome: Outcome) -> None:
        best = best_of(outcome.candidates, outcome.floor)
        enough = _ENOUGH * float(np.ptp(self._scorers.target_ends()))
        first = min((c.degree for c in outcome.candidates if c.mean_mse <= enough**2), default=None)
        if first is None or best.mean_mse <= outcome.floor or self.spec.tolerance is not None:
            return
        if best.degree > first + _SERIES:
            outcome.enough, outcome.cut_short = enough, None
            outcome.notes.append(
                f"Degree {first} is right to five digits, and higher ones only add more. "
                "Give a tolerance or a degree for another length."
            )


def rounding_floor(data: Dataset) -> float:
    """The mean squared error that the target's last digits alone can make."""
    return _floor(target_ends(data))


def _floor(ends: Floats) -> float:
    return float((1e-15 * np.abs(ends).max()) ** 2 + (1e-13 * np.ptp(ends)) ** 2)
