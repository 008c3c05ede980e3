"""Complete or listed terms: search what is open, choose, and fit all the rows."""

from dataclasses import replace

import numpy as np

from regpoly.diagnostics.noise import uncertainty_of
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.info import Search
from regpoly.fitting import doubts, programmes
from regpoly.fitting.assembly import Contender, Context, Standardized, Trained, assemble
from regpoly.rows.dataset import Dataset
from regpoly.search.folds import Folds
from regpoly.search.logs import with_chosen_logs
from regpoly.search.rules import Candidate, Rule, best_of, within_reach
from regpoly.search.search import Outcome, Searcher
from regpoly.solvers.constraints import Infeasible
from regpoly.solvers.fit import Fit
from regpoly.solvers.plan import Plan
from regpoly.solvers.solve import Solve
from regpoly.solvers.training import SummarisedTraining
from regpoly.spec import Spec
from regpoly.summary.store import Summaries
from regpoly.support import progress
from regpoly.support.limits import SEARCH_TERMS

# On so few rows, a fold that cannot fit the terms says nothing against them.
_UNCHECKED_ROWS = 6


def complete_contender(
    data: Dataset, spec: Spec, folds: Folds, summaries: Summaries | None = None,
    budget: int = SEARCH_TERMS,
) -> Contender:  # fmt: skip
    """`summaries` are those of `data`, where other targets share them."""
    if spec.choose_logs:
        data, summaries = with_chosen_logs(data, spec, folds), None
    searcher = Searcher(spec, folds, summaries or Summaries(data, folds, spec.intercept))
    if not folds.splits:
        choice = given_choice(spec, max(searcher.offer.degrees or ()))
        fitted = _finish(searcher, choice, None)
        return Contender(np.zeros(0), _length(fitted), lambda: fitted)
    outcome = searcher.search(budget)
    finished = [(own, _finish(searcher, own, outcome)) for own in _choices(searcher, outcome)]
    choice, fitted = min(finished, key=lambda pair: _length(pair[1]))
    return Contender(outcome.errors[choice], _length(fitted), lambda: fitted)


def given_choice(spec: Spec, degree: int) -> Candidate:
    assert spec.alphas
    return Candidate(
        degree, spec.penalties[0], spec.alphas[0], spec.centerings[0], spec.structure.max_terms
    )


def plain_model(context: Context, spec: Spec, choice: Candidate, plan: Plan, fit: Fit) -> Fitted:
    """Of a fit for which nothing was chosen."""
    return assemble(
        context, spec, choice, fit, uncertainty_of(fit, context.extent.rows, fit.exact, None),
        terms=len(plan.terms), warnings=doubts.about_fit(fit, context.columns, spec.intercept),
    )  # fmt: skip


def _rule(spec: Spec, outcome: Outcome) -> Rule:
    # Whoever names a penalty, or asks for a short equation, wants one.
    plain = spec.penalty == "auto" and spec.center != "auto" and not spec.structure.unpenalised
    return Rule(spec.rule, outcome.floor, plain, spec.tolerance or outcome.enough)


def _choices(searcher: Searcher, outcome: Outcome) -> list[Candidate]:
    """The rule's choice in each basis that is about as good as the best."""
    spec, candidates, floor = searcher.spec, outcome.candidates, outcome.floor
    rule, rows = _rule(spec, outcome), searcher.summaries.data.rows.count
    if rule.prefers_least_squares and spec.degrees and len(spec.degrees) == 1:
        is_saturated = len(searcher.offer.terms(spec.degrees[0])) + spec.intercept == rows
        unpenalised = [candidate for candidate in candidates if not candidate.alpha]
        if is_saturated and rows <= _UNCHECKED_ROWS and len(unpenalised) == 1:
            return unpenalised
    reach = within_reach(best_of(candidates, floor), floor)
    by_basis = [[c for c in candidates if c.center == own] for own in spec.centerings]
    return [rule.choose(own) for own in by_basis if best_of(own, floor).mean_mse <= reach]


def _length(fitted: Trained) -> int:
    return int(np.count_nonzero(fitted.model.polynomial.coef[1:]))


def _finish(searcher: Searcher, choice: Candidate, outcome: Outcome | None) -> Trained:
    spec, data = searcher.spec, searcher.summaries.data
    progress.listener.stage(f"Fitting degree {choice.degree}")
    plan = searcher.offer.plan(choice.degree, choice.penalty, choice.center, choice.max_terms)
    training = SummarisedTraining(searcher.summaries)
    solve = Solve(training, plan)
    try:
        fit = solve.fit(choice.alpha)
    except Infeasible:
        raise searcher.refusal(choice.degree) from None
    warnings = doubts.about_fit(fit, data.columns, spec.intercept)
    warnings += programmes.warnings_on(fit, plan, data)
    search, cv_error, chosen_terms = None, None, "boxcox" in spec.transforms.values()
    if outcome is not None:
        search, of_search = _record(searcher, outcome, choice)
        of_search += doubts.about_saturation(fit, data.rows.count) if spec.alphas is None else []
        twins = solve.twins() if len(outcome.candidates) > 1 and choice.alpha else []
        warnings = (*of_search, *doubts.about_twins(twins, fit, data.columns), *warnings)
        cv_error = choice.mean_mse if search.folds and data.target_transform.is_identity else None
        chosen_terms |= spec.choose_logs or any(
            c.degree != choice.degree for c in search.candidates
        )
    uncertainty = uncertainty_of(fit, data.rows.count, fit.exact and not chosen_terms, cv_error)
    model = assemble(
        Context.of(data), spec, choice, fit, uncertainty, terms=len(plan.terms), search=search,
        warnings=warnings, term_source="listed" if spec.listed else "complete",
        chosen_least_squares=fit.exact and chosen_terms, **programmes.record_of(fit, plan, data),
    )  # fmt: skip
    return Trained(model, data, Standardized.of(fit, plan.terms), None if plan.wide else training)


def _record(searcher: Searcher, outcome: Outcome, choice: Candidate) -> tuple[Search, list[str]]:
    spec, folds, candidates = searcher.spec, searcher.folds, outcome.candidates
    warnings, notes = doubts.about_search(outcome, choice, spec)
    rule = replace(_rule(spec, outcome), tolerance=None)
    picks = [
        choice
        if degree == choice.degree
        else rule.choose([c for c in candidates if c.degree == degree])
        for degree in sorted({candidate.degree for candidate in candidates})
    ]
    search = Search(
        len(folds.splits) * folds.holds_out, folds.description, spec.rule, choice,
        tuple(candidates), (*folds.notes, *outcome.notes, *notes), tuple(picks),
    )  # fmt: skip
    return search, warnings
