"""From a fit to a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from msgspec import structs

from regpoly.axes import Column, Power, coding
from regpoly.fitted.finding import Finding
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.info import Info, knots_of
from regpoly.fitted.uncertainty import Uncertainty
from regpoly.fitting.measuring import Imbalance
from regpoly.options import GradientDescent
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset, Reading
from regpoly.rows.extent import Extent
from regpoly.rows.keys import numbers_in
from regpoly.search.rules import Candidate
from regpoly.solvers.fit import Fit
from regpoly.solvers.training import SummarisedTraining
from regpoly.spec import Spec
from regpoly.support.compiled import Floats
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
    findings: tuple[Finding, ...]

    @classmethod
    def of(cls, data: Dataset, spec: Spec) -> "Context":
        findings = [Finding("data", warning) for warning in data.warnings]
        findings += [Finding("marker", marker.warning) for marker in data.markers if spec.is_stated]
        return cls(
            data.columns, data.target, data.target_transform, data.extent, data.reading,
            tuple(findings),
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
    """A fit, and what is known of it only while its rows are at hand."""

    model: Fitted
    data: Dataset
    """Its working rows, in its own variables."""
    given: Dataset
    """With the user's own targets and weights."""
    perplexity: Callable[[], float]
    """Of its held-out rows. It takes their errors one by one, so it is found only if asked for."""
    standardized: Standardized | None = None
    training: SummarisedTraining | None = None
    optimism: float = 1.0
    largest: tuple[float, int] | None = None
    """The largest error and its position, where working rows do not show them."""
    drift: Mapping[int, float] = field(default_factory=dict)
    """For a date, the variance that each unit of time ahead adds."""
    imbalance: Imbalance = field(default_factory=Imbalance)

    def sample(self, most: int) -> Batch:
        """Rows as they are encoded for the fit, with the target in its own units.

        Their `groups` are the numbers of their subjects, where those have effects.
        """
        plain = self.given.plain
        rows = plain.rows.sample(most)
        x = coding.recoded(plain.columns, self.model.columns, rows.x)
        groups, subjects = self.data.groups, None
        if groups is not None and rows.groups is not None and self.model.effects is not None:
            subjects = numbers_in(groups.keys, rows.groups).astype(np.float64)
        y = self.model.target_transform.inverse(rows.y)
        return replace(rows, x=x, y=y, groups=subjects)


def assemble(
    context: Context, spec: Spec, choice: Candidate, fit: Fit, uncertainty: Uncertainty, *,
    terms: int, findings: Sequence[Finding] = (), **more: Any,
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
        cv_rmse=None,
        r_squared=1 - fit.error / fit.total if fit.total else 1.0,
        residual_sd=uncertainty.sigma,
        target_mean=float(context.extent.mean[-1]),
        target_deviation=float(np.sqrt(fit.total)),
        certificate=fit.certificate,
        search=None,
        history=fit.history,
        findings=(*context.findings, *findings),
        knots=knots_of(context.columns, fit.polynomial),
        loss=spec.loss,
        blocks=tuple(find_name(name, names, "blocks") for name in spec.structure.blocks),
        mixture=tuple(find_name(name, names, "mixture") for name in spec.structure.mixture),
        **more,
    )
    return Fitted(
        context.target, info, context.columns, fit.polynomial, uncertainty, context.target_transform
    )


def with_info(model: Fitted, **changes: Any) -> Fitted:
    return replace(model, info=structs.replace(model.info, **changes))


def with_findings(model: Fitted, findings: Sequence[Finding]) -> Fitted:
    return with_info(model, findings=(*model.info.findings, *findings))
