"""Adaptive terms: learn them, score them on the folds, and make a model of the fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regpoly.adaptive.holdout import HoldOut
from regpoly.adaptive.inputs import prepared
from regpoly.adaptive.learning import Learnt, learnt, sample_of
from regpoly.adaptive.prior import Limits
from regpoly.adaptive.products import HIGHEST_DEGREE
from regpoly.adaptive.result import Result
from regpoly.fitted.front import Front, Penalty
from regpoly.fitted.info import Search
from regpoly.fitted.uncertainty import Spread, Uncertainty
from regpoly.fitting.assembly import Contender, Context, Trained, assemble
from regpoly.rows.dataset import Dataset
from regpoly.search.folds import Folds
from regpoly.search.rules import Candidate
from regpoly.solvers.fit import Certificate, Fit
from regpoly.spec import Spec
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError

# Each further input in a term doubles its divisors, and no table has been seen to need more.
_MOST_INTERACTION = 8
_FEW_DEGREES = 5.0


def adaptive_contender(data: Dataset, spec: Spec, folds: Folds) -> Contender:
    found = Adaptive.of(data, spec, folds)
    if found is None:
        raise RegpolyError(
            "terms='adaptive' has no terms to choose from: no input varies and may have a power. "
            "Add an input that varies, or raise max_degree."
        )
    return found.contender()


def standard_error(errors: Floats) -> float:
    """Of their mean. They are scaled first, since their squares could overflow."""
    size = float(np.abs(errors).max(initial=0))
    if len(errors) < 2 or not size:
        return 0.0
    return size * float(np.std(errors / size, ddof=1) / np.sqrt(len(errors)))


@dataclass(frozen=True, eq=False)
class Adaptive:
    learnt: Learnt
    spec: Spec

    @classmethod
    def of(cls, data: Dataset, spec: Spec, folds: Folds) -> "Adaptive | None":
        """None if there is no term to be had."""
        limits = _limits(data, spec)
        if not any(own.low < own.high and limits.caps[own.position] for own in data.variables):
            return None
        as_given = {data.position(name, "max_degree") for name in spec.structure.max_degree}
        data = data.recoded(prepared(data.columns, sample_of(data).x, as_given))
        # A calibration's range is chosen, so its two ends say nothing of rows beyond them.
        is_calibration = len(data.variables) == 1 and not spec.time_ordered
        return cls(learnt(data, sample_of(data), HoldOut(folds, not is_calibration), limits), spec)

    def contender(self, beaten: Search | None = None) -> Contender:
        """`beaten` is the search of the complete polynomial, which the model then shows too."""
        terms = len(self.learnt.ridge.products)
        return Contender(self.learnt.errors, terms, lambda: self._fitted(beaten))

    @cached_property
    def _result(self) -> Result:
        return Result(self.learnt.data, self.learnt.ridge)

    def _fitted(self, beaten: Search | None) -> Trained:
        result, data, errors = self._result, self.learnt.data, self.learnt.errors
        error, gap = result.audit()
        fit = Fit(
            polynomial=result.polynomial, error=error, certificate=Certificate.of(gap),
            total=float(result.ridge.sums.variance[-1]), route="Gram",
        )  # fmt: skip
        # Each term has a factor of its own, which holds all of the penalty's strength.
        degree, spread = fit.polynomial.terms.degree, standard_error(errors)
        choice = Candidate(degree, "ridge", 1.0, True, None, float(errors.mean()), spread)
        model = assemble(
            Context.of(data), self.spec, choice, fit, self._uncertainty(error),
            terms=len(result.ridge.products), search=self._search(choice, beaten),
            warnings=tuple(_doubts(fit.certificate)), term_source="adaptive",
            shorter=Front(penalty=Penalty.of(result.penalty_root()), error=error),
        )  # fmt: skip
        return Trained(model, data)

    def _search(self, choice: Candidate, beaten: Search | None) -> Search:
        folds = self.learnt.holdout.folds
        others: Sequence[Candidate] = () if beaten is None else beaten.candidates
        return Search(
            len(folds.splits) * folds.holds_out, folds.description, self.spec.rule, choice,
            (*others, choice), folds.notes,
            () if beaten is None else beaten.picks,
        )  # fmt: skip

    def _uncertainty(self, error: float) -> Uncertainty:
        result, sums = self._result, self.learnt.ridge.sums
        spread = Spread(
            result.monomials.basis, result.monomials.written[1:], result.mean, result.deviation,
            result.factor(), True,
        )  # fmt: skip
        freedom = max(sums.rows - 1 - result.used(), min(_FEW_DEGREES, sums.rows - 1.0), 1.0)
        is_held_out = self.learnt.holdout.folds.holds_out
        variance = self.learnt.noise() if is_held_out else error * sums.weight / freedom
        return Uncertainty(False, float(np.sqrt(variance)), freedom, sums.weight, spread, 0.0)


def _limits(data: Dataset, spec: Spec) -> Limits:
    structure, caps = spec.structure, [HIGHEST_DEGREE] * len(data.columns)
    for name, cap in structure.max_degree.items():
        caps[data.position(name, "max_degree")] = cap
    return Limits(
        tuple(caps),
        min(structure.max_interaction or _MOST_INTERACTION, _MOST_INTERACTION),
        tuple(data.position(name, "blocks") for name in structure.blocks),
    )


def _doubts(certificate: Certificate) -> list[str]:
    if certificate.optimal:
        return []
    return [
        f"the fit is not certified: its gap is {certificate.gap:.1e}, where "
        f"{certificate.tolerance:g} is asked, so it may be short of the optimum. "
        "Lower max_degree, or try terms='complete'."
    ]
