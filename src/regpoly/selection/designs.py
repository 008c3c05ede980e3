"""For any training rows and degree, the design to solve and a way to score its fits."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from regpoly.options import Settings
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.selection.folds import Folds
from regpoly.solvers.columns import Columns, predictions
from regpoly.solvers.design import DenseDesign, Design
from regpoly.solvers.problem import Problem, Solutions
from regpoly.solvers.wide import WideDesign
from regpoly.summary.store import Parts, Subset, Summaries
from regpoly.summary.summary import NeedsRoot, Summary
from regpoly.summary.term_sums import TermSums
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, counted
from regpoly.support.limits import MAX_DEGREE, MAX_DENSE, MAX_TERMS
from regpoly.terms import Family, Terms

T = TypeVar("T")
Scorer = Callable[[Solutions], Floats]
"""The weighted mean squared error of each fit on a split's test rows."""

# With more terms than this and than rows, the rows are smaller than their summary.
_WIDE_TERMS = 2_500


def family_of(data: Dataset, settings: Settings) -> Family:
    structure = settings.structure
    caps = {data.position(name, "max_degree"): cap for name, cap in structure.max_degree.items()}
    return Family(
        tuple(variable.position for variable in data.variables),
        tuple(
            min(
                caps.get(variable.position, MAX_DEGREE), MAX_DEGREE if variable.level is None else 1
            )
            for variable in data.variables
        ),
        structure.max_interaction or MAX_DEGREE,
    )


def check_size(family: Family, degree: int, most: int, purpose: str, remedy: str = "") -> None:
    """Refuse more than `most` terms, before any is made."""
    count = family.count(degree)
    if count > most:
        fitting = next(lower for lower in range(degree) if family.count(lower + 1) > most)
        raise RegpolyError(
            f"{counted(len(set(family.inputs)), 'input')} at degree {degree} make "
            f"{count + 1:,} terms ({count:,} besides the constant), and the limit{purpose} is "
            f"{most:,}. Degree {fitting} would fit, with {family.count(fitting) + 1:,}; so might "
            f"fewer inputs, or a cap on interactions{remedy}."
        )


class Designs:
    def __init__(self, data: Dataset, settings: Settings, folds: Folds) -> None:
        self.data, self.settings, self.folds = data, settings, folds
        self.family = family_of(data, settings)
        self.summaries = Summaries(data, self.family, folds, settings.fit_intercept)
        self._wide: dict[int, tuple[Terms, TermSums]] = {}
        self.check(max(settings.degrees or (1,)))

    def check(self, degree: int) -> None:
        settings, rows = self.settings, self.data.rows.count
        check_size(self.family, degree, MAX_TERMS, "")
        if settings.descent is not None:
            check_size(self.family, degree, MAX_DENSE, " for descent", ", or the exact solver")
        sparse = settings.structure.max_terms or (
            all(map(settings.l1_share, settings.penalties)) and 0 not in (settings.alphas or ())
        )
        if rows > MAX_DENSE and not sparse:
            purpose = f" for ridge and least squares on more than {MAX_DENSE:,} rows"
            check_size(self.family, degree, MAX_DENSE, purpose, ", or the lasso")

    def is_wide(self, degree: int) -> bool:
        count = self.family.count(degree)
        few_rows = count > max(_WIDE_TERMS, self.data.rows.count) and self.data.rows.in_memory
        return count > MAX_DENSE or (few_rows and self.settings.descent is None)

    def route(self, degree: int) -> str:
        return "working set" if self.is_wide(degree) else "QR" if self.summaries.precise else "Gram"

    def terms(self, degree: int) -> Terms:
        return self._wide[degree][0] if degree in self._wide else self.family.terms(degree)

    def attempt(self, degree: int, work: Callable[[], T], ahead: int = 0) -> T:
        """Do `work` at a degree on the quick summaries, and again on QR's if it asks for them."""
        if self.is_wide(degree):
            if degree not in self._wide:
                terms = self.family.terms(degree)
                self._wide[degree] = terms, TermSums(terms)
            return work()
        while self.is_wide(ahead):
            ahead -= 1
        self.summaries.prepare(degree, ahead)
        try:
            return work()
        except NeedsRoot:
            if self.summaries.precise:
                raise
        self.summaries.prepare(degree, precise=True)
        return work()

    def design(self, parts: Parts, degree: int, centred: bool) -> Design:
        settings = self.settings
        if self.is_wide(degree):
            terms, sums = self._wide[degree]
            centring = self.data.centred * centred
            return WideDesign(
                Columns(
                    self._rows(parts), terms, sums, centring,
                    settings.standardize, settings.fit_intercept,
                )
            )  # fmt: skip
        terms = self.terms(degree)

        def make(centred: bool) -> Problem:
            return Problem.of(self.summaries.scatter(parts, terms, centred), settings.standardize)

        return DenseDesign(make, centred or not settings.fit_intercept)

    def scorer(self, part: int, degree: int) -> Scorer:
        if self.is_wide(degree):
            return partial(_score_on_rows, self._rows((part,)))
        return partial(_score_on_summary, self.summaries.summary((part,), self.terms(degree)))

    def _rows(self, parts: Parts) -> Batch:
        batch = self.data.rows.held(f"a fit with more than {MAX_DENSE:,} terms")
        return batch if parts == self.folds.whole else Subset(self.folds, parts)(batch)


def _score_on_rows(batch: Batch, solutions: Solutions) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        errors = predictions(solutions.scaling, solutions.phi, batch.x) - batch.y
        return np.average(errors**2, axis=1, weights=batch.weights)


def _score_on_summary(summary: Summary, solutions: Solutions) -> Floats:
    scaling = solutions.scaling
    coef = np.zeros((len(summary.terms), len(solutions.phi)))
    constant, others = scaling.coefficients(solutions.phi)
    coef[0], coef[scaling.ids] = constant, others.T
    return summary.squared_errors(scaling.basis, coef) / summary.weight
