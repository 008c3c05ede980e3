"""From rows and a request to the candidate that the rule takes, and its fit."""

import math
from dataclasses import replace

import numpy as np
from msgspec import structs

from regpoly.axes import LOG, Column, Number
from regpoly.axes.seasons import is_cyclic
from regpoly.fitted.finding import note
from regpoly.fitted.info import Info
from regpoly.fitting.assembly import Trained, with_findings
from regpoly.fitting.beyond import continued
from regpoly.fitting.contest import Contest
from regpoly.fitting.finishing import given_choice, trained
from regpoly.fitting.handicaps import Handicaps
from regpoly.fitting.setting import Setting
from regpoly.fitting.shortest import shortest, with_front
from regpoly.learning.inputs import logarithm_for
from regpoly.learning.pilot import Pilot
from regpoly.learning.plans import proposed
from regpoly.learning.proposal import Learning
from regpoly.predict.points import Points
from regpoly.rows.dataset import Dataset
from regpoly.search.folds import Folds, folds_for
from regpoly.search.logs import with_chosen_logs
from regpoly.search.rules import Candidate, allowance
from regpoly.spec import Spec
from regpoly.summary.store import Summaries
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError
from regpoly.support.limits import ADAPTIVE_TERMS, CONTEST_TERMS, PROGRAMME_TERMS, RIVALLED_ROWS

# On so few rows, a fold that cannot fit the terms says nothing against them.
_UNCHECKED_ROWS = 6
# The pass over all rows costs rows × terms². It gets this much.
_PASS_FLOPS = 6e10
# Where noise has a long tail, its large values make their own rows seem noisy, and weights then
# pull the mean down. They may move the targets' total by this share. So many standard errors
# are a bias, and no chance of a few loud rows.
_IMBALANCE, _BIASED = 0.03, 3.0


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


def learnt(data: Dataset, spec: Spec) -> Trained:
    """Where a pilot fit has something to add: the terms themselves, a link or the noise."""
    learning = Learning.of(data, spec)
    if learning is None and spec.terms == "adaptive":
        raise RegpolyError(
            "terms='adaptive' has no terms to choose from: no input varies and may have a power, "
            "or the target does not vary. Add an input that varies, or raise max_degree."
        )
    if spec.is_stated or learning is None:
        stated_setting = Setting.of(data, spec, learning.completed() if learning else None)
        return stated(stated_setting, spec, folds_for(stated_setting.working, spec))
    # An exact law needs no more learning, and what is learnt of its rounding would hide it.
    contest, setting, pilot = None, None, learning.pilot
    if spec.terms == "auto" and pilot.errors.mean() < 0.01 * np.var(pilot.y) * pilot.weights.mean():
        contest = _polynomials(setting := Setting.of(data, spec, learning), spec)
    is_given = spec.link not in ("auto", "identity") or spec.noise == "learnt"
    if contest and setting and not is_given and contest.is_exact() and not len(learning.unheard):
        return _decided(contest, setting, spec)
    known = contest if setting and not setting.errors else None
    found = _balanced(modelled := learning.completed().knotted().reheard(), spec, known)
    if not modelled.has_chosen_errors or (rows := data.rows.count) > RIVALLED_ROWS:
        return found
    plain = _balanced(replace(learning, is_plain=True).completed().knotted(), spec, known)
    return found if found.perplexity() * allowance(1, rows) < plain.perplexity() else plain


def _balanced(learning: Learning, spec: Spec, contest: Contest | None) -> Trained:
    """Its fit, without learnt weights if those move the total. `contest` is of the plain rows."""
    setting = Setting.of(data := learning.data, spec, learning)
    if contest is None or learning.placed or setting.errors:
        contest = _polynomials(setting, spec)
    found = _decided(_with_adaptive(contest, setting, spec), setting, spec)
    share, score = found.imbalance
    if share <= _IMBALANCE or (balanced := learning.balanced()) is None:
        return found
    setting = Setting.of(data, spec, balanced)
    even = _decided(_with_adaptive(_polynomials(setting, spec), setting, spec), setting, spec)
    # If it clearly misses the quiet rows, the total is that of a few loud ones.
    pilot = learning.pilot
    if score <= _BIASED and pilot.quietly_beats(*(_means(fit, pilot) for fit in (found, even))):
        return found
    return min(even, found, key=lambda fit: fit.imbalance.share)


def _means(found: Trained, pilot: Pilot) -> Floats:
    model = found.model
    with np.errstate(over="ignore"):
        return model.link.inverse(model.polynomial(Points.at(model.columns, pilot.settings).x))


def _with_adaptive(contest: Contest, setting: Setting, spec: Spec) -> Contest:
    assert setting.learning is not None
    count, pilot = setting.data.rows.count, setting.learning.pilot
    affordable = np.clip(np.sqrt(_PASS_FLOPS / count), 150, ADAPTIVE_TERMS)
    most = PROGRAMME_TERMS if spec.programme else int(affordable)
    rows = len(pilot.y) * count // len(setting.learning.sample)
    plan = proposed(pilot.growth, pilot.posterior, most, rows)
    contest.enter_adaptive(setting.working, *plan, pilot.posterior.optimism)
    if not contest.scores:
        raise contest.searchers["adaptive"].refusal(0)
    return contest


def _polynomials(setting: Setting, spec: Spec) -> Contest:
    """Complete terms by ridge, least squares and subsets: of the inputs, and their logarithms."""
    data = setting.working
    # Long and short are fitted alike, and shortened afterwards.
    unlimited = replace(spec.structure, max_terms=None)
    assert setting.learning is not None
    hindsight = math.exp(2 * setting.learning.placed / len(setting.learning.pilot.y))
    request = replace(spec, structure=unlimited, auto_penalties=("ridge",))
    contest = Contest(request, folds_for(data, spec), hindsight)
    if spec.terms == "adaptive":
        return contest
    budget = min(CONTEST_TERMS, max(2 * data.rows.count, 70))
    contest.enter(Summaries(data, contest.folds, True), budget)
    if contest.is_exact() or spec.structure.through:
        return contest
    # Under a logarithmic link, a line in the logarithms is a power law.
    logged = _logged(setting, spec, setting.errors.link.name == "log")
    if logged == data.columns:  # Though no input is skewed, the law may be a logarithm.
        logged, budget = _logged(setting, spec, True), 0
    if logged != data.columns:
        contest.enter(Summaries(data.recoded(logged), contest.folds, True), budget, "logarithms")
    return contest


def _logged(setting: Setting, spec: Spec, is_for_all: bool) -> tuple[Column, ...]:
    """The columns, with the logarithms of the skewed ones, or also of all that are positive."""
    assert setting.learning is not None
    data, settings = setting.working, setting.learning.pilot.settings
    logged = list(data.columns)
    capped = {data.position(name, "max_degree") for name in spec.structure.max_degree}
    for at, column in enumerate(data.columns):
        if isinstance(column, Number) and column.transform.is_identity and at not in capped:
            has_curves = any(extra.highest_power > 1 for extra in column.extras)
            if not has_curves and not is_cyclic(column.extras, column.high - column.low):
                is_taken = is_for_all and column.low > 0
                transform = LOG if is_taken else logarithm_for(column, np.sort(settings[:, at]))
                logged[at] = structs.replace(column, transform=transform)
    return tuple(logged)


def _decided(contest: Contest, setting: Setting, spec: Spec) -> Trained:
    assert setting.learning is not None
    unseen = Handicaps(contest, setting.learning.pilot)
    choice = contest.choice(unseen)
    if spec.structure.max_terms or (spec.tolerance is not None and not spec.programme):
        sides = (
            {c: e for c, e in contest.scores.items() if (c.source == "adaptive") == is_adaptive}
            for is_adaptive in (False, True)
        )
        rivals = [contest.choice(unseen, side) for side in sides if side]
        at, found = shortest(
            [trained(contest, rival, setting) for rival in rivals], spec, contest.folds
        )
        choice = rivals[at]
    else:
        found = trained(contest, choice, setting)
        while not found.model.info.certificate.optimal and contest.withdraw(choice):
            found = trained(contest, choice := contest.choice(unseen), setting)
        found = with_front(found, contest.folds)
    is_noise = _may_be_noise(found.model.info)
    is_law = contest.is_law(choice, found.model.link.name != "identity") and not is_noise
    is_law |= bool(spec.structure.through) and choice.source != "adaptive"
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
