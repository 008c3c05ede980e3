"""From a fit to a model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs

from regpoly.axes import Column, Power
from regpoly.fitted.adequacy import AdequacyWarning
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.info import Info, Search
from regpoly.fitted.uncertainty import Uncertainty
from regpoly.options import GradientDescent
from regpoly.rows.dataset import Dataset, Reading
from regpoly.rows.extent import Extent
from regpoly.search.rules import Candidate
from regpoly.solvers.fit import Fit
from regpoly.solvers.training import SummarisedTraining
from regpoly.spec import Spec
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyWarning, warn
from regpoly.support.names import find_name
from regpoly.terms import TermSet


@dataclass(frozen=True)
class Context:
    """What a model takes from its data, the rows apart."""

    columns: tuple[Column, ...]
    target: str
    target_transform: Power
    extent: Extent
    reading: Reading
    warnings: tuple[str, ...]

    @classmethod
    def of(cls, data: Dataset) -> "Context":
        return cls(
            data.columns, data.target, data.target_transform, data.extent, data.reading,
            data.warnings,
        )  # fmt: skip


@dataclass(frozen=True)
class Standardized:
    """The objective's own coefficients θ, one for each of the terms offered."""

    terms: TermSet
    theta: Floats

    @classmethod
    def of(cls, fit: Fit, terms: TermSet) -> "Standardized":
        assert fit.scaling is not None and fit.phi is not None
        theta = np.zeros(len(terms.tree))
        theta[fit.scaling.ids] = fit.scaling.theta(fit.phi)
        return cls(terms, theta[terms.offered])


@dataclass(frozen=True)
class Trained:
    """A model, and its training rows in its own variables."""

    model: Fitted
    data: Dataset
    standardized: Standardized | None = None
    training: SummarisedTraining | None = None


@dataclass(frozen=True)
class Contender:
    """What one source of terms has to offer, before its final fit."""

    errors: Floats
    """The weighted mean squared error in each split, in the target's own units."""
    terms: int
    """How many its equation has, besides the constant."""
    finish: Callable[[], Trained]


def assemble(
    context: Context, spec: Spec, choice: Candidate, fit: Fit, uncertainty: Uncertainty, *,
    terms: int, search: Search | None = None, warnings: tuple[str, ...] = (), **more: Any,
) -> Fitted:  # fmt: skip
    """`terms` counts those on offer, and `more` are further fields of the model's info."""
    descent, names = spec.descent, [column.name for column in context.columns]
    solver = "exact" if descent is None else "gd" if isinstance(descent, GradientDescent) else "sgd"
    info = Info(
        rows=context.extent.rows,
        reading=context.reading,
        degree=choice.degree,
        penalty=choice.penalty,
        alpha=choice.alpha,
        l1_ratio=spec.l1_share(choice.penalty),
        center=choice.center,
        standardize=bool(spec.standardize),
        fit_intercept=spec.intercept,
        refit=bool(spec.structure.unpenalised),
        solver=solver,
        route=fit.route,
        terms=terms,
        train_rmse=float(np.sqrt(fit.error)),
        cv_rmse=float(np.sqrt(choice.mean_mse)) if search and search.folds else None,
        r_squared=1 - fit.error / fit.total if fit.total else 1.0,
        residual_sd=uncertainty.sigma,
        target_mean=float(context.extent.mean[-1]),
        target_deviation=float(np.sqrt(fit.total)),
        certificate=fit.certificate,
        search=search,
        history=fit.history,
        warnings=(*context.warnings, *warnings),
        loss=spec.loss,
        blocks=tuple(find_name(name, names, "blocks") for name in spec.structure.blocks),
        mixture=tuple(find_name(name, names, "mixture") for name in spec.structure.mixture),
        **more,
    )
    return Fitted(
        context.target, info, context.columns, fit.polynomial, uncertainty, context.target_transform
    )


def announce(model: Fitted) -> None:
    of_adequacy = model.info.adequacy.warnings if model.info.adequacy else ()
    for message in model.info.warnings:
        warn(message, AdequacyWarning if message in of_adequacy else RegpolyWarning)


def with_info(model: Fitted, **changes: Any) -> Fitted:
    return replace(model, info=structs.replace(model.info, **changes))


def noted(model: Fitted, notes: list[str]) -> Fitted:
    return with_info(model, notes=(*model.info.notes, *notes)) if notes else model
