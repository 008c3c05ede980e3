"""The candidates from every source of terms, scored on the same folds, and the rule's choice."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from msgspec import structs

from regpoly.basis.functions import Functions
from regpoly.fitting.continuing import continued, continued_errors
from regpoly.learning.pilot import Pilot
from regpoly.learning.plateaus import Levelling
from regpoly.learning.wild import distances
from regpoly.rows.batches import Batch, joined
from regpoly.rows.dataset import Dataset
from regpoly.search.downdates import Downdates
from regpoly.search.folds import Folds
from regpoly.search.offer import Caps
from regpoly.search.rules import Candidate, Rule, Scores, best_of, standard_error, stands_out
from regpoly.search.scoring import target_ends
from regpoly.search.search import Outcome, Searcher, rounding_floor
from regpoly.solvers.penalty import Penalty
from regpoly.solvers.plan import Plan
from regpoly.solvers.problem import Solutions
from regpoly.solvers.solve import Solve
from regpoly.spec import Spec
from regpoly.summary.store import Summaries
from regpoly.support.compiled import Floats
from regpoly.support.limits import SEARCH_TERMS
from regpoly.support.parallel import parallel_map
from regpoly.terms import Terms, TermSet

_LAW_DEGREE = 4
# Within this factor of their least, errors have levelled off.
_LEVEL = 1.01


@dataclass(eq=False)
class Contest:
    spec: Spec
    folds: Folds
    hindsight: float = 1.0
    """By which all held-out errors are raised, for knots that all the rows have placed."""
    is_skewed: bool = False
    """As the rule takes it."""
    scores: Scores = field(default_factory=dict)
    searchers: dict[str, Searcher] = field(default_factory=dict)
    """By the source of their terms."""
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    handicaps: dict[Candidate, float] = field(default_factory=dict)
    optimism: dict[str, float] = field(default_factory=dict)
    """By which the held-out errors of each source were raised."""
    _adaptive: Plan | None = None
    _adaptive_folds: Downdates | list[Solutions] | None = None
    _continued: list[Floats] = field(default_factory=list)

    def enter(
        self, summaries: Summaries, budget: int = SEARCH_TERMS, source: str = "complete",
        caps: Caps | None = None, luck: float = 1.0,
    ) -> None:  # fmt: skip
        """Complete or listed terms, of each degree that is worth trying. They may owe `luck` to
        inputs that were picked for them on all the rows."""
        searcher = Searcher(self.spec, self.folds, summaries, self.searchers.get("complete"), caps)
        self.searchers[source], self.optimism[source] = searcher, self.hindsight
        if not self.folds.splits:
            return
        outcome = self.outcomes[source] = searcher.search(budget)
        if not self.spec.is_stated:
            searcher.try_subsets(outcome)
        # Akaike's allowance, for an alpha that these very folds have picked.
        picks_alpha = self.spec.alphas is None and self.spec.rule == "auto"
        self._admit(source, outcome.scores, luck, 2 * picks_alpha / summaries.data.rows.count)

    def enter_plateau(self, data: Dataset, level: Levelling) -> None:
        """A line in it, by least squares. It counts as a cubic, for its place and width."""
        column = structs.replace(data.columns[0], extras=(level.plateau,))
        spec = replace(self.spec, degrees=(3,), alphas=(0.0,), center=True)
        summaries, caps = Summaries(data.recoded([column]), self.folds, True), Caps(np.arange(2))
        searcher = Searcher(spec, self.folds, summaries, self.searchers["complete"], caps)
        self.searchers["plateau"], self.optimism["plateau"] = searcher, level.hindsight
        if searcher.scorers.is_feasible(1):
            self._admit("plateau", searcher.search().scores, level.luck, 0.0)

    def _admit(self, source: str, scores: Scores, luck: float, of_alpha: float) -> None:
        for candidate, errors in scores.items():
            candidate = structs.replace(candidate.scaled(self.optimism[source]), source=source)
            self.scores[candidate] = errors * self.optimism[source]
            if share := luck - 1 + of_alpha * bool(candidate.alpha):
                self.handicaps[candidate] = share * candidate.mean_mse

    def enter_adaptive(
        self, data: Dataset, functions: Functions, tree: Terms, precisions: Floats, pilot: Pilot
    ) -> None:
        summaries = Summaries(data.recoded(functions.columns), self.folds, True, basis=functions)
        searcher = self.searchers["adaptive"] = Searcher(
            self.spec, self.folds, summaries, self.searchers.get("complete")
        )
        # Each term has a factor of its own, which holds all of the penalty's strength.
        penalty = Penalty(standardize=False, factors=np.sqrt(precisions), is_prior=True)
        plan = Plan(
            terms=TermSet.whole(tree), basis=functions, penalty=penalty, loss=self.spec.loss,
            constraints=searcher.offer.constraints,
            least_median=float(np.median(distances(pilot)[2])),
        )  # fmt: skip
        if (errors := self._adaptive_errors(searcher, plan)) is None:
            return
        optimism = pilot.posterior.optimism * self.hindsight if self.folds.holds_out else 1.0
        self._adaptive, self.optimism["adaptive"] = plan, optimism
        errors = np.fmin(errors, 1e280) * optimism
        score = errors.max() if searcher.scorers.loss.scorer.by_worst else errors.mean()
        degree = functions.in_powers(tree).monomials.shape[1]
        scores = float(score), float(standard_error(errors))
        self.scores[Candidate(degree, "ridge", 1.0, True, None, *scores, source="adaptive")] = (
            errors
        )

    def _adaptive_errors(self, searcher: Searcher, plan: Plan) -> Floats | None:
        """In each fold; None if one has no solution."""
        found = self._adaptive_folds = self._in_folds(searcher, plan, 1.0)
        scorers = searcher.scorers
        if isinstance(found, Downdates):
            return found.errors(scorers.total)[:, 0]
        if any(np.isnan(solutions.gaps).any() for solutions in found):
            return None
        if self.spec.loss != "squared":
            scorers.pilots = [np.hstack([scorers.fitted(*pair) for pair in enumerate(found)])]
        if self._goes_beyond(searcher) and self.spec.loss == "squared":
            self._continued = list(continued(searcher.summaries.data, scorers, found))
            return continued_errors(searcher.summaries.data, scorers, self._continued)
        pairs = zip(scorers.of(plan), found, strict=True)
        return np.array([score(solutions)[0] for score, solutions in pairs])

    def _goes_beyond(self, searcher: Searcher) -> bool:
        """Whether held-out rows often lie past the ends of the others."""
        data = searcher.summaries.data
        return self.folds.is_forward or bool(data.subject_variance) or data.grouped_by == "subject"

    def plan(self, candidate: Candidate) -> Plan:
        if candidate.source == "adaptive" and self._adaptive is not None:
            return self._adaptive
        offer = self.searchers[candidate.source].offer
        return offer.plan(
            candidate.degree, candidate.penalty, candidate.center, candidate.max_terms
        )

    def held_out(self, candidate: Candidate, data: Dataset | None = None) -> tuple[Batch, Floats]:
        """The rows that the folds hold out, and its fits there as they were scored. They are its
        own working rows, or others."""
        searcher, is_adaptive = self.searchers[candidate.source], candidate.source == "adaptive"
        if data is not None and not is_adaptive:
            summaries = Summaries(data, self.folds, self.spec.intercept)
            searcher = Searcher(self.spec, self.folds, summaries)
        found = self._adaptive_folds if is_adaptive else None
        found = found or self._in_folds(searcher, self.plan(candidate), candidate.alpha)
        if isinstance(found, Downdates):
            return found.predictions()
        if self._goes_beyond(searcher) and is_adaptive:
            fitted = self._continued or [
                *continued(searcher.summaries.data, searcher.scorers, found)
            ]
        else:
            fitted = [searcher.scorers.predicted(*pair)[0] for pair in enumerate(found)]
        return joined(searcher.scorers.held_out), np.concatenate(fitted)

    def _in_folds(
        self, searcher: Searcher, plan: Plan, alpha: float
    ) -> Downdates | list[Solutions]:
        def solved(at: int) -> Solutions:
            return Solve(searcher.scorers.training(at), plan)(np.array([alpha]))[0]

        quick = searcher.scorers.downdated(plan, np.array([alpha]))
        if quick is not None and np.isfinite(quick.misses).all():
            return quick
        if not plan.wide:
            searcher.summaries.prepare(plan.terms.tree)
        return parallel_map(solved, range(len(self.folds.splits)), len(plan.terms) > 40)

    @property
    def rule(self) -> Rule:
        spec, outcomes = self.spec, self.outcomes.values()
        # Whoever names a penalty, or asks for a short equation, wants one.
        plain = spec.penalty == "auto" and spec.center != "auto" and not spec.structure.unpenalised
        floor = min((outcome.floor for outcome in outcomes), default=0.0)
        enough = next((outcome.enough for outcome in outcomes if outcome.enough), None)
        data = next(iter(self.searchers.values())).summaries.data
        copies = data.groups if data.grouped_by == "setting" else None
        rows = data.rows.count if copies is None else len(copies.keys)
        tolerance = spec.tolerance or enough
        return Rule(spec.rule, floor, plain, tolerance, self.handicaps, rows, self.is_skewed)

    def choice(self, unseen: Callable[[Candidate], float], among: Scores) -> Candidate:
        """`unseen` is what a polynomial adds to its error between the rows. It takes a fit, so it
        is asked only of one that would win."""
        classes: dict[object, Scores] = {}
        rule, scores = self.rule, Scores()
        # Least squares that is not unique has no bounds, and may have no noise left to measure.
        sound = [c for c in among if c.certified and (c.determined or c.mean_mse <= rule.floor)]
        for candidate in sound or among:
            classes.setdefault(candidate.complexity, {})[candidate] = among[candidate]
        for alike in (_without_faint(each, rule) for each in classes.values()):
            scores |= {
                pick: alike[pick] for pick in (rule.choose(alike), best_of(alike, rule.floor))
            }
        examined = set[Candidate]()
        while (chosen := rule.choose(scores)) not in examined:
            self.handicaps[chosen] = self.handicaps.get(chosen, 0.0) + unseen(chosen)
            examined.add(chosen)
        return chosen

    def withdraw(self, failed: Candidate) -> bool:
        """A polynomial that cannot be solved on all rows leaves, with those of higher degree."""
        others = {
            candidate: errors
            for candidate, errors in self.scores.items()
            if candidate.source != failed.source or candidate.degree < failed.degree
        }
        if is_replaceable := bool(others) and failed.source != "adaptive":
            self.scores = others
        return is_replaceable

    def is_exact(self, unseen: Callable[[Candidate], float]) -> bool:
        """Whether a polynomial is right to five digits, and between its rows too, which leaves
        nothing else to gain."""
        data = next(iter(self.searchers.values())).summaries.data
        enough = max((5e-6 * np.ptp(target_ends(data))) ** 2, rounding_floor(target_ends(data)))
        exact = [candidate for candidate in self.scores if candidate.mean_mse <= enough]
        return bool(exact) and unseen(min(exact, key=lambda c: c.complexity)) <= enough

    def is_law(self, chosen: Candidate, is_linked: bool) -> bool:
        """Whether it may go on past its rows as it is. A higher power would run away, and so would
        any but the first under a link, in logarithms, or beside knots that the rows placed. A
        plateau must stand out from a quadratic."""
        if chosen.source == "adaptive":
            return False
        is_straight = chosen.source == "complete" and not is_linked
        if chosen.mean_mse <= self.rule.floor or (is_straight and chosen.degree == 1):
            return True
        if chosen.source == "plateau":
            rival = min(
                (c.mean_mse for c in self.scores if c.has_degree and c.steps < 2), default=0
            )
            return stands_out(rival / chosen.mean_mse - 1, self.rule.rows, 1)
        alike = [candidate for candidate in self.scores if candidate.source == chosen.source]
        lower = [candidate.mean_mse for candidate in alike if candidate.degree < chosen.degree]
        # The strongest penalty leaves only the mean.
        rival = min(lower, default=max(alike, key=lambda candidate: candidate.alpha).mean_mse)
        is_low = chosen.degree <= (_LAW_DEGREE if is_straight and self.hindsight == 1 else 1)
        inputs = len(self.searchers[chosen.source].summaries.data.columns)
        return is_low and stands_out(rival / chosen.mean_mse - 1, self.rule.rows, inputs)


def _without_faint(alike: Scores, rule: Rule) -> Scores:
    """Less the penalties that are weaker than the error asks for. Along what the rows cannot tell
    apart, they would only make the intervals ever wider."""
    enough = _LEVEL * min(candidate.mean_mse for candidate in alike)
    needed = max(candidate.alpha for candidate in alike if candidate.mean_mse <= enough)
    is_free = rule.name == "auto" and rule.tolerance is None
    return {c: errors for c, errors in alike.items() if not (is_free and 0 < c.alpha < needed)}
