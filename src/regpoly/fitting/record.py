"""What a model keeps of the contest that chose it."""

from dataclasses import replace

from regpoly.fitted.finding import Finding
from regpoly.fitted.info import Search
from regpoly.fitted.wording import error_name
from regpoly.fitting import cautions
from regpoly.fitting.contest import Contest
from regpoly.search.rules import Candidate, Scores, best_of


def recorded_search(
    contest: Contest, chosen: Candidate, error: float, loss: str
) -> tuple[Search, list[Finding]]:
    """`error` is the choice's in the target's own units, to which all scores are scaled."""
    spec, folds, rule = contest.spec, contest.folds, replace(contest.rule, tolerance=None)
    shown, findings, notes = _shown(contest, chosen), list[Finding](), list(folds.notes)
    if (outcome := contest.outcomes.get(chosen.source)) is not None:
        covered = "adaptive" in contest.searchers or chosen.source == "logarithms"
        outcome = replace(outcome, scores=shown, cut_short=None if covered else outcome.cut_short)
        findings, more = cautions.about_search(outcome, chosen, spec)
        notes += [*outcome.notes, *more]
    picks = [
        chosen if degree == chosen.degree and chosen in shown
        else rule.choose({c: errors for c, errors in shown.items() if c.degree == degree})
        for degree in sorted({candidate.degree for candidate in shown})
    ]  # fmt: skip
    factor = error / chosen.mean_mse if chosen.mean_mse else 1.0
    for rival in contest.scores:
        if rival.source == "adaptive" != chosen.source:
            score = f"{error_name(loss)} {rival.scaled(factor).mean_mse ** 0.5:#.5g}"
            notes.append(f"Adaptive terms: {score} on the same folds.")
    if factor != 1 and len(contest.scores) > 1:
        notes.append(
            "Rows count by their precision here. Errors are scaled to the choice's plain one."
        )
    search = Search(
        len(folds.splits) * folds.holds_out, folds.description, spec.rule,
        chosen.scaled(factor), tuple(each.scaled(factor) for each in {**shown, chosen: None}),
        tuple(notes), tuple(pick.scaled(factor) for pick in picks),
    )  # fmt: skip
    return search, findings


def _shown(contest: Contest, chosen: Candidate) -> Scores:
    """The complete polynomials of one source: the choice's, or else that of the best of them."""
    complete = [candidate for candidate in contest.scores if candidate.has_degree]
    if not complete:
        return {}
    source = (chosen if chosen.has_degree else best_of(complete, contest.rule.floor)).source
    return {
        candidate: contest.scores[candidate]
        for candidate in complete
        if candidate.source == source and (chosen.max_terms or not candidate.max_terms)
    }
