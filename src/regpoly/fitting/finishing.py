"""The chosen candidate, solved on all the rows and made a fit."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
from msgspec import structs

from regpoly.axes import NO_LINK
from regpoly.diagnostics.noise import front_of, uncertainty_of
from regpoly.fitted.finding import Finding
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.noise import EVEN
from regpoly.fitting import cautions, programmes
from regpoly.fitting.assembly import Context, Standardized, Trained, assemble
from regpoly.fitting.calibration import Calibration
from regpoly.fitting.contest import Contest
from regpoly.fitting.measuring import Imbalance, measured
from regpoly.fitting.perplexity import perplexity_of
from regpoly.fitting.record import recorded_search
from regpoly.fitting.reweighting import reweighted
from regpoly.fitting.robust import under_huber
from regpoly.fitting.setting import Setting
from regpoly.learning import findings
from regpoly.rows.dataset import Dataset
from regpoly.search.rules import Candidate, best_of
from regpoly.solvers.constraints import Infeasible, Stalled
from regpoly.solvers.fit import Fit
from regpoly.solvers.plan import Plan
from regpoly.solvers.solve import Solve
from regpoly.solvers.training import SummarisedTraining
from regpoly.spec import Spec
from regpoly.support import progress


def given_choice(spec: Spec, degree: int) -> Candidate:
    assert spec.alphas
    return Candidate(
        degree, spec.penalties[0], spec.alphas[0], spec.centerings[0], spec.structure.max_terms
    )


def plain_model(context: Context, spec: Spec, choice: Candidate, plan: Plan, fit: Fit) -> Fitted:
    """Of a fit for which nothing was chosen."""
    return assemble(
        context, spec, choice, fit, uncertainty_of(fit, context.extent.rows, fit.exact, None),
        terms=len(plan.terms), findings=cautions.about_fit(fit, context.columns, spec.intercept),
    )  # fmt: skip


def trained(contest: Contest, choice: Candidate, setting: Setting) -> Trained:
    spec, searcher, plan = contest.spec, contest.searchers[choice.source], contest.plan(choice)
    progress.listener.stage(f"Fitting {len(plan.terms):,} terms")
    data, training = searcher.summaries.data, SummarisedTraining(searcher.summaries)
    # Under a link this is only where reweighting starts.
    solve = Solve(training, plan, rough=setting.errors.link != NO_LINK)
    try:
        fit = solve.fit(choice.alpha)
    except Infeasible as error:
        raise error if isinstance(error, Stalled) else searcher.refusal(choice.degree) from None
    if setting.errors.link != NO_LINK:
        data, fit = reweighted(setting, data, plan, choice.alpha, fit)
    is_adaptive, learning = choice.source == "adaptive", setting.learning
    residuals_link = setting.errors.link
    if learning and learning.spec.loss != spec.loss:  # Squares have stood in for Huber's loss.
        setting, data, fit = under_huber(setting, data, plan, choice.alpha, fit)
        spec, residuals_link = replace(spec, loss="huber"), NO_LINK
    record = programmes.record_of(fit, plan, data, residuals_link)
    link, noise = NO_LINK, EVEN
    if learning:
        is_law = spec.is_stated or contest.is_law(choice, True)
        link, noise = learning.link(is_adaptive, is_law), learning.noise
    found = cautions.about_fit(fit, data.columns, spec.intercept, data.rows)
    found += programmes.findings_on(fit, plan, data, spec)
    found += programmes.about_discounting(record.get("huber"), bool(setting.errors))
    was_chosen = "boxcox" in spec.transforms.values() or spec.choose_logs or not spec.is_stated
    was_chosen |= any(candidate.degree != choice.degree for candidate in contest.scores)
    is_exact = fit.exact and not setting.errors
    is_likeliest = fit.exact and fit.certificate.optimal and setting.is_textbook
    is_comparable = contest.scores and contest.folds.holds_out and data.target_transform.is_identity
    uncertainty = uncertainty_of(
        fit, data.rows.count, is_exact and not was_chosen,
        choice.mean_mse if is_comparable and not setting.errors else None, spec.structure.refit,
    )  # fmt: skip
    source = "listed" if spec.listed else "complete" if choice.has_degree else choice.source
    mean_weight = setting.data.extent.weight / data.rows.count if setting.errors else None
    model = assemble(
        Context.of(data, spec), spec, choice, fit, uncertainty, terms=len(plan.terms),
        term_source=source,
        chosen_least_squares=is_exact and was_chosen, mean_weight=mean_weight,
        maximum_likelihood=is_likeliest and link.name != "identity",
        shorter=front_of(fit, choice.alpha) if is_adaptive or setting.errors else None,
        **record,
    )  # fmt: skip
    model = programmes.with_record_for_shortening(model, plan, data)
    calibration = Calibration(
        replace(model, link=link, noise=noise), data, contest, choice, setting
    )
    model, changes, largest, imbalance = calibration.model, {**calibration.info}, None, Imbalance()
    if setting.errors or not model.scale.is_identity or model.info.mixture:
        figures = measured(model, data, len(setting.errors.wild))
        changes, largest, imbalance = changes | figures.info, figures.largest, figures.imbalance
        imbalance = Imbalance() if model.info.huber else imbalance  # It follows no total.
        found += [findings.of_wild(figures.wild)] if figures.wild else []
    found += findings.of_link(model.link, data.target)
    found += findings.of_noise(noise, data.columns, learning.pilot.fitted) if learning else []
    if contest.scores:
        changes["search"], of_search = recorded_search(
            contest, choice, calibration.error, spec.loss
        )
        found = [*of_search, *_of_choice(contest, choice, solve, fit, data), *found]
    if setting.errors.copies is not None and changes.get("known_rmse") is None:
        changes["known_rmse"] = changes["train_rmse"]
    info = structs.replace(model.info, findings=(*model.info.findings, *found), **changes)
    standardized = None if is_adaptive or setting.errors else Standardized.of(fit, plan.terms)
    return Trained(
        replace(model, info=info), data, setting.data, cache(partial(perplexity_of, calibration)),
        standardized, None if plan.wide else training, calibration.optimism, largest,
        calibration.drift, imbalance,
    )  # fmt: skip


def _of_choice(
    contest: Contest, choice: Candidate, solve: Solve, fit: Fit, data: Dataset
) -> list[Finding]:
    found = cautions.about_saturation(fit, data.rows.count) if contest.spec.alphas is None else []
    searcher = contest.searchers.get("complete" if choice.source == "adaptive" else choice.source)
    if searcher and (caps := searcher.offer.caps):
        used = {data.variables[v].position for v in fit.polynomial.used_variables()}
        found += cautions.about_aliases(caps.aliases, searcher.summaries.data.columns, used)
    if choice.source == "adaptive":
        return found + _twins_of_rival(contest)
    if len(contest.scores) > 1 and (choice.alpha or choice.max_terms):
        assert fit.scaling is not None and fit.phi is not None
        found += cautions.about_twins(solve.twins(), fit.scaling, fit.phi, data.columns)
    return found


def _twins_of_rival(contest: Contest) -> list[Finding]:
    """Adaptive terms may keep one twin alone. The best complete polynomial still shows both."""
    rivals = [candidate for candidate in contest.scores if candidate.source == "complete"]
    if not rivals:
        return []
    rival, summaries = best_of(rivals, 0.0), contest.searchers["complete"].summaries
    solve = Solve(SummarisedTraining(summaries), contest.plan(rival), rough=True)
    if not (twins := solve.twins()):
        return []
    (found,) = solve(np.array([rival.alpha]))
    return cautions.about_twins(twins, found.scaling, found.phi[0], summaries.data.columns)
