"""The search over degree × penalty × alpha."""

from dataclasses import dataclass, field, replace

import numpy as np

from regpoly.rows.batches import BATCH_ROWS
from regpoly.search.constraints import refusal
from regpoly.search.folds import Folds
from regpoly.search.lanes import Lanes
from regpoly.search.offer import Caps, Offer
from regpoly.search.rules import Candidate, Scores, allowance, best_of, standard_error
from regpoly.search.scoring import Scorers
from regpoly.spec import Spec
from regpoly.summary.store import Summaries
from regpoly.support import progress
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError
from regpoly.support.limits import SEARCH_CONVEX_TERMS, SEARCH_DEGREE, SEARCH_TERMS

# A pass costs about as much as summarising so many terms, so it may as well: over rows that must
# be fetched, and over those that stay in the cache.
_FAR_AHEAD_TERMS, _NEAR_AHEAD_TERMS = 500, 40
# Five digits of the target's range, and for how many degrees past them an error may go on falling
# before the search takes it for the endless series of a smooth function.
_ENOUGH, _SERIES = 3e-6, 5
_SUBSET_TERMS = 12


@dataclass
class Outcome:
    floor: float
    """Errors below this are rounding noise."""
    scores: Scores = field(default_factory=dict)
    highest: int = 0
    """The last degree that was tried."""
    cut_short: str | None = None
    """Which limit ended the search while the error was still falling."""
    enough: float | None = None
    """The RMSE to settle for, where each higher degree only adds digits."""
    notes: list[str] = field(default_factory=list)


class Searcher:
    """Scores what a request offers, on one data set and its folds."""

    def __init__(
        self, spec: Spec, folds: Folds, summaries: Summaries, like: "Searcher | None" = None,
        caps: Caps | None = None,
    ) -> None:  # fmt: skip
        self.spec, self.folds, self.summaries = spec, folds, summaries
        self.offer = Offer(summaries.data, spec, caps)
        self.scorers: Scorers = Scorers(
            spec, self.offer, folds, summaries, like.scorers if like else None
        )

    def search(self, budget: int = SEARCH_TERMS) -> Outcome:
        outcome, given = Outcome(rounding_floor(self.scorers.target_ends())), self.offer.degrees
        if given is None:
            most = SEARCH_CONVEX_TERMS if self.spec.programme else budget
            self._raise_degree(outcome, min(budget, most))
        for degree in given or ():
            outcome.scores |= self._score(outcome, degree, max(given or ()))
        if not outcome.scores:
            raise self.refusal(outcome.highest)
        if given is None:
            self._settle(outcome)
        return outcome

    def refusal(self, degree: int) -> RegpolyError:
        """For a programme that found no solution among the terms up to this degree."""
        if self.offer.constraints is None or self.scorers.is_feasible(degree):
            structure = self.spec.structure
            if structure.through and (structure.max_terms or structure.unpenalised):
                return RegpolyError(
                    "the terms that were chosen are too few to pass through all the points of "
                    "through. Allow more, by a larger max_terms or a smaller alpha."
                )
            return RegpolyError(
                f"double precision ran out in solving for {' and '.join(self.spec.programme)} at "
                f"degree {degree}. Try a lower degree, or centred and standardised terms."
            )
        terms = "the listed terms" if self.spec.listed else f"terms up to degree {degree}"
        return refusal(self.offer.constraints, terms)

    def _raise_degree(self, outcome: Outcome, budget: int) -> None:
        """Go on while the error falls. Odd and even functions have flat steps: wait those out."""
        count, rows = self.offer.count, self.summaries.data.rows
        is_near = rows.in_memory and rows.count <= BATCH_ROWS
        cheap = min(budget, _NEAR_AHEAD_TERMS if is_near else _FAR_AHEAD_TERMS)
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
            outcome.scores |= found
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

    def _score(self, outcome: Outcome, degree: int, ahead: int) -> Scores:
        """The candidates of one degree: none, if its terms cannot obey the constraints."""
        offer, spec = self.offer, self.spec
        if not (offer.is_wide(degree) or self.scorers.by_downdates):
            while offer.is_wide(ahead):
                ahead -= 1
            self.summaries.prepare(offer.terms(degree).tree, offer.terms(ahead).tree)
        outcome.highest = degree
        if not self.scorers.is_feasible(degree):
            return {}
        progress.listener.stage(f"Cross-validating degree {degree}")
        found: Scores = {}
        for center in spec.centerings:
            found.update(Lanes(spec, offer, self.summaries, self.scorers, degree, center).scores())
        return found

    def try_subsets(self, outcome: Outcome) -> None:
        """Least squares on a few of the terms, up to the best degree, as a sparse law needs."""
        spec = self.spec
        structure = spec.structure
        is_settled = structure.max_terms or structure.blocks or structure.through
        if len(self.summaries.data.columns) == 1 or is_settled or spec.loss == "max":
            return
        for degree in range(1, best_of(outcome.scores, outcome.floor).degree + 1):
            outcome.scores |= self._subsets(outcome, degree)

    def _subsets(self, outcome: Outcome, degree: int) -> Scores:
        # A law is sparse in plain powers, and a response surface about its centre.
        plans = [self.offer.plan(degree, "ridge", center) for center in (True, False)[:degree]]
        terms, rows, found = len(plans[0].terms), self.summaries.data.rows.count, Scores()
        if plans[0].wide or not (most := min(terms // 2, rows // 2, _SUBSET_TERMS)):
            return found
        errors = np.array([self.scorers.of_subsets(plan, most) for plan in plans])
        wholes = [candidate for candidate in outcome.scores if not candidate.max_terms]
        # Each term is the best of many, and must pay for that. With none, the mean is left.
        cost = allowance(1, rows) * terms ** (1 / rows)
        means = np.append(max(wholes, key=lambda c: c.alpha).mean_mse, errors.mean(2).min(0))
        worth = np.argmin(means * cost ** np.arange(len(means)))
        # A sparse law gains by losing terms. On few rows, much else would pass as no worse.
        whole = min((c.mean_mse for c in wholes if c.degree == degree), default=np.inf)
        allowed = whole * (1 + 2 / rows) + outcome.floor
        for size, at in enumerate(errors.mean(2).argmin(0)[:worth], 1):
            plan, error = plans[at], errors[at, size - 1]
            if self.spec.programme and error.mean() <= allowed:  # So far it only follows one.
                sized = replace(plan, max_terms=size, subset_reach=most)
                (error,) = self.scorers.in_folds(sized, lambda fold: fold(np.zeros(1))[0])
            mean, spread = float(error.mean()), float(standard_error(error))
            if mean <= allowed:
                found[Candidate(degree, "ridge", 0.0, plan.center, size, mean, spread)] = error
        return found

    def _settle(self, outcome: Outcome) -> None:
        best = best_of(outcome.scores, outcome.floor)
        enough = _ENOUGH * float(np.ptp(self.scorers.target_ends()))
        first = min((c.degree for c in outcome.scores if c.mean_mse <= enough**2), default=None)
        if first is None or best.mean_mse <= outcome.floor or self.spec.tolerance is not None:
            return
        reached = min(c.mean_mse for c in outcome.scores if c.degree == first)
        if reached < 100 * best.mean_mse:
            # Short of another digit, what is left to fit is the rounding of the data.
            outcome.scores = {
                c: errors for c, errors in outcome.scores.items() if c.degree <= first
            }
            outcome.cut_short = None
        elif best.degree > first + _SERIES:
            outcome.enough, outcome.cut_short = enough, None
            outcome.notes.append(
                f"Degree {first} is right to five digits, and higher ones only add more. "
                "Give a tolerance or a degree for another length."
            )


def rounding_floor(ends: Floats) -> float:
    """The mean squared error that the last digits alone can make, of a target with these ends."""
    return float((1e-15 * np.abs(ends).max()) ** 2 + (1e-13 * np.ptp(ends)) ** 2)
