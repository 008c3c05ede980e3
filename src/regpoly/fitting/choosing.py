"""From rows and a request to the candidate that the rule takes, and its fit."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from regpoly.axes import NO_LINK
from regpoly.fitted.finding import note
from regpoly.fitted.info import Info
from regpoly.fitting.assembly import Trained, with_findings
from regpoly.fitting.beyond import continued
from regpoly.fitting.contest import Contest
from regpoly.fitting.finishing import given_choice, trained
from regpoly.fitting.handicaps import Handicaps
from regpoly.fitting.setting import Setting
from regpoly.fitting.shortest import shortest, with_front
from regpoly.learning.inputs import with_logarithms
from regpoly.learning.logarithms import logarithms_to_try
from regpoly.learning.narrowing import narrowing
from regpoly.learning.plans import proposed
from regpoly.learning.plateaus import levelling
from regpoly.learning.redundancy import caps_for
from regpoly.search.folds import Folds, folds_for
from regpoly.search.logs import with_chosen_logs
from regpoly.search.rules import Candidate, allowance
from regpoly.spec import Spec
from regpoly.summary.store import Summaries
from regpoly.support.errors import RegpolyError
from regpoly.support.limits import ADAPTIVE_TERMS, CONTEST_TERMS, PROGRAMME_TERMS

# On so few rows, a fold that cannot fit the terms says nothing against them.
_UNCHECKED_ROWS = 6
# The pass over all rows costs rows × terms². It gets this much.
_PASS_FLOPS = 6e10


def stated(
    setting: Setting, spec: Spec, folds: Folds, summaries: Summaries | None = None
) -> Trained:
    """Complete or listed terms. `summaries` are of the same rows, where targets share them."""
    data = setting.working
    if spec.choose_logs:
        data, summaries = with_chosen_logs(data, spec, folds), None
    contest = Contest(spec, folds)
    contest.enter(summaries or Summaries(data, folds, spec.intercept))
    fits = [trained(contest, choice, setting) for choice in _choices(contest, data.rows.count)]
    return min(fits, key=lambda fit: np.count_nonzero(fit.model.polynomial.coef[1:]))


def _choices(contest: Contest, rows: int) -> list[Candidate]:
    """The rule's choice about each centre that is as good as the best."""
    spec, scores, offer = contest.spec, contest.scores, contest.searchers["complete"].offer
    if not scores:
        return [given_choice(spec, max(offer.degrees or ()))]
    rule = contest.rule
    if rule.prefers_least_squares and spec.degrees and len(spec.degrees) == 1:
        is_saturated = len(offer.terms(spec.degrees[0])) + spec.intercept == rows
        unpenalised = [candidate for candidate in scores if not candidate.alpha]
        if is_saturated and rows <= _UNCHECKED_ROWS and len(unpenalised) == 1:
            return unpenalised
    centres = {
        candidate.center for candidate in replace(rule, name="1se", tolerance=None).good(scores)
    }
    by_centre = [
        {c: scores[c] for c in scores if c.center == centering}
        for centering in spec.centerings
        if centering in centres
    ]
    return list(map(rule.choose, by_centre))


def with_adaptive(contest: Contest, setting: Setting, spec: Spec) -> Contest:
    assert setting.learning is not None
    if not spec.shortens:
        return contest
    count, pilot = setting.data.rows.count, setting.learning.pilot
    affordable = np.clip(np.sqrt(_PASS_FLOPS / count), 150, ADAPTIVE_TERMS)
    most = PROGRAMME_TERMS if spec.programme else int(affordable)
    rows = len(pilot.y) * count // len(setting.learning.sample)
    plan = proposed(pilot.growth, pilot.posterior, most, rows)
    contest.enter_adaptive(setting.working, *plan, pilot)
    if not contest.scores:
        raise contest.searchers["adaptive"].refusal(0)
    return contest


def polynomials(setting: Setting, spec: Spec) -> Contest:
    """Complete terms by ridge, least squares and subsets: of the inputs, and their logarithms."""
    data, learning = setting.working, setting.learning
    assert learning is not None
    budget = min(CONTEST_TERMS, max(2 * data.rows.count, 70))
    if spec.loss == "huber":  # With more terms it could pass through half the rows, wild or not.
        budget = min(budget, max(data.rows.count // 2, 35))
    request = replace(spec, center="auto", auto_penalties=("ridge",), loss=learning.searched_loss)
    if spec.shortens:  # Long and short are fitted alike, and shortened afterwards.
        structure = replace(spec.structure, max_terms=None)
        request = replace(request, center=spec.center, structure=structure)
    hindsight = math.exp(2 * learning.placed / len(learning.pilot.y))
    contest = Contest(request, folds_for(data, spec), hindsight)
    if spec.terms == "adaptive":
        return contest
    narrowed = narrowing(learning, caps := caps_for(learning, data.columns), budget)
    luck, caps = narrowed.luck, narrowed.of(caps, data.variables)
    contest.enter(Summaries(data, contest.folds, True), budget, caps=caps, luck=luck)
    is_exact = contest.is_exact(Handicaps(contest, learning.pilot))
    if is_exact and contest.rule.choose(contest.scores).degree == 1:
        return contest
    logged, is_promising = logarithms_to_try(learning, is_exact)
    if logged != data.columns:
        contest.is_skewed = logged == with_logarithms(data, spec, learning.pilot.settings, False)
        summaries = Summaries(data.recoded(logged), contest.folds, True)
        caps = narrowed.of(caps_for(learning, logged), data.variables)
        with suppress(RegpolyError):  # These terms may be unable to obey the constraints.
            contest.enter(summaries, budget if is_promising else 0, "logarithms", caps, luck)
    if learning.pilot.link == NO_LINK and (level := levelling(setting.data, spec, learning.pilot)):
        contest.enter_plateau(data, level)
    return contest


def decided(contest: Contest, setting: Setting, spec: Spec) -> Trained:
    assert setting.learning is not None
    unseen = Handicaps(contest, setting.learning.pilot)

    def certified(*sources: str) -> tuple[Candidate, Trained] | None:
        """The choice among these sources' candidates, once those that cannot be solved are out."""
        last = None
        while among := {c: errors for c, errors in contest.scores.items() if c.source in sources}:
            last = (choice := contest.choice(unseen, among)), trained(contest, choice, setting)
            if last[1].model.info.certificate.optimal or not contest.withdraw(choice):
                break
        return last

    if (spec.structure.max_terms or spec.tolerance is not None) and not spec.programme:
        rivals = list(
            filter(None, (certified("complete", "logarithms", "plateau"), certified("adaptive")))
        )
        rivals = [rival for rival in rivals if rival[0] in contest.scores]
        at, found = shortest([fit for _, fit in rivals], spec, contest.folds)
        choice = rivals[at][0]
    else:
        chosen = certified(*contest.searchers)
        assert chosen is not None
        choice, found = chosen[0], with_front(chosen[1], contest.folds)
    is_noise = _may_be_noise(found.model.info)
    is_law = contest.is_law(choice, found.model.link.name != "identity") and not is_noise
    found = continued(found, is_law, setting)
    if not is_noise:
        return found
    doubt = (
        "The held-out error is not clearly below the target's own deviation, "
        f"{found.model.info.target_deviation:.5g}: what was fitted may be only noise."
    )
    return replace(found, model=with_findings(found.model, [note("only noise", doubt)]))


def _may_be_noise(info: Info) -> bool:
    if info.cv_rmse is None or info.loss != "squared" or info.search is None:
        return False
    chosen = info.search.chosen
    luck = allowance(chosen.max_terms or 0, info.rows)
    return (info.cv_rmse**2 + chosen.se_mse) * luck >= info.target_deviation**2
