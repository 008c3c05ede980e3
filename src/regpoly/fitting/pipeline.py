"""From a data set and settings to a model."""

from dataclasses import dataclass, replace

import numpy as np

from regpoly.columns import Column, variables_of
from regpoly.export import written
from regpoly.fitting import doubts
from regpoly.fitting.adequacy import with_adequacy
from regpoly.fitting.final import Fit, solve
from regpoly.fitting.footprint import with_footprint
from regpoly.fitting.noise import uncertainty_of
from regpoly.inference.adequacy import AdequacyWarning
from regpoly.model.info import Info, Search
from regpoly.model.model import Model
from regpoly.options import GradientDescent, Settings
from regpoly.rows.dataset import Dataset, Reading
from regpoly.rows.extent import Extent
from regpoly.selection.designs import Designs
from regpoly.selection.folds import folds_for
from regpoly.selection.logs import with_chosen_logs
from regpoly.selection.rules import Candidate, best_of, choose, within_reach
from regpoly.selection.search import Outcome, search
from regpoly.solvers.design import DenseDesign
from regpoly.support import progress
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import RegpolyWarning, warn
from regpoly.terms import Family


@dataclass(frozen=True)
class Fitted:
    """A model, and what the estimators show beside it."""

    model: Model
    family: Family
    ids: Ints
    theta: Floats
    """The standardised coefficients of the terms `ids`."""


@dataclass(frozen=True)
class Context:
    """What a model takes from its data, the rows apart."""

    columns: tuple[Column, ...]
    target: str
    extent: Extent
    reading: Reading
    family: Family
    warnings: tuple[str, ...]

    @classmethod
    def of(cls, data: Dataset, family: Family) -> "Context":
        return cls(data.columns, data.target, data.extent, data.reading, family, data.warnings)


def fit_dataset(data: Dataset, settings: Settings) -> tuple[Fitted, Designs]:
    folds = folds_for(data, settings)
    designs = Designs(with_chosen_logs(data, settings, folds), settings, folds)
    if folds.splits:
        outcome = search(designs)
        contenders = [_finish(designs, choice, outcome) for choice in _choices(outcome, settings)]
        fitted = contenders[0] if len(contenders) == 1 else min(contenders, key=_length)
    else:
        fitted = _finish(designs, given_choice(settings), None)
    model = with_adequacy(with_footprint(fitted.model, designs.data), designs.data)
    announce(model)
    return replace(fitted, model=model), designs


def announce(model: Model) -> None:
    of_adequacy = model.info.adequacy.warnings if model.info.adequacy else ()
    for message in model.info.warnings:
        warn(message, AdequacyWarning if message in of_adequacy else RegpolyWarning)


def given_choice(settings: Settings) -> Candidate:
    assert settings.degrees and settings.alphas
    return Candidate(
        settings.degrees[0], settings.penalties[0], settings.alphas[0],
        settings.centerings[0], settings.structure.max_terms,
    )  # fmt: skip


def _choices(outcome: Outcome, settings: Settings) -> list[Candidate]:
    """The rule's choice in each basis that is about as good as the best."""
    reach = within_reach(best_of(outcome.candidates, outcome.floor), outcome.floor)
    by_basis = [[c for c in outcome.candidates if c.center == own] for own in settings.centerings]
    return [
        choose(candidates, settings.rule, outcome.floor)
        for candidates in by_basis
        if best_of(candidates, outcome.floor).mean_mse <= reach
    ]


def _length(fitted: Fitted) -> int:
    return int(np.count_nonzero(written(fitted.model.formula).coef))


def _finish(designs: Designs, choice: Candidate, outcome: Outcome | None) -> Fitted:
    settings, folds = designs.settings, designs.folds
    context, found = Context.of(designs.data, designs.family), None
    if outcome is not None:
        warnings, notes = doubts.about_search(outcome, choice, settings)
        context = replace(context, warnings=(*context.warnings, *warnings))
        found = Search(
            len(folds.splits), folds.description, settings.rule, choice,
            tuple(outcome.candidates), tuple(notes),
        )  # fmt: skip

    def work() -> Fitted:
        progress.listener.stage(f"Fitting degree {choice.degree}")
        design = designs.design(folds.whole, choice.degree, choice.center)
        fit = solve(design, choice, settings, designs.data.rows)
        return assemble(fit, choice, settings, context, designs.route(choice.degree), found)

    return designs.attempt(choice.degree, work)


def assemble(
    fit: Fit, choice: Candidate, settings: Settings, context: Context, route: str,
    found: Search | None = None,
) -> Fitted:  # fmt: skip
    structure, descent = settings.structure, settings.descent
    selected = bool(structure.max_terms or (structure.unpenalised and choice.alpha))
    selected |= found is not None and (len(found.candidates) > 1 or settings.log == "auto")
    cv_error = None if found is None else choice.mean_mse
    uncertainty = uncertainty_of(fit, settings.fit_intercept, selected, cv_error)
    total = fit.design.total
    solver = "exact" if descent is None else "gd" if isinstance(descent, GradientDescent) else "sgd"
    variables = variables_of(context.columns)
    info = Info(
        rows=context.extent.rows,
        reading=context.reading,
        degree=choice.degree,
        penalty=choice.penalty,
        alpha=choice.alpha,
        l1_ratio=settings.l1_share(choice.penalty),
        center=choice.center,
        standardize=bool(settings.standardize),
        fit_intercept=bool(settings.fit_intercept),
        refit=bool(structure.unpenalised),
        solver=solver,
        route=route,
        terms=len(fit.scaling.terms) - 1,
        train_rmse=float(np.sqrt(fit.error)),
        cv_rmse=None if cv_error is None else float(np.sqrt(cv_error)),
        r_squared=1 - fit.error / total if total else 1.0,
        residual_sd=uncertainty.sigma,
        target_mean=float(context.extent.mean[-1]),
        target_deviation=float(np.sqrt(total)),
        certificate=fit.certificate,
        search=found,
        history=fit.history,
        warnings=(*context.warnings, *doubts.about_fit(fit, variables, settings)),
    )
    model = Model(context.target, info, context.columns, fit.polynomial, uncertainty)
    return Fitted(model, context.family, *standardized(fit))


def standardized(fit: Fit) -> tuple[Ints, Floats]:
    """The terms and their θ, in the objective's own basis even if another was solved in."""
    scaling, phi = fit.scaling, fit.phi
    if isinstance(fit.design, DenseDesign) and fit.problem is not fit.design.problem:
        scaling = fit.design.problem.scaling
        moved = fit.polynomial.in_basis(scaling.basis)
        coef = np.zeros(len(scaling.terms))
        coef[scaling.terms.locate(moved.terms.monomials())] = moved.coef
        phi = coef[scaling.ids] * scaling.deviation
    return scaling.ids, scaling.theta(phi)
