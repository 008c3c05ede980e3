"""What the estimators on complete terms show of their coefficients."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from regpoly.estimators.base import Regressor
from regpoly.export import term_names
from regpoly.fitting.assembly import Standardized, Trained
from regpoly.rows.request import NO_CHOICES, ColumnChoices
from regpoly.spec import Spec, spec_of
from regpoly.support.compiled import Floats, Ints
from regpoly.terms import TermSet


class CompleteRegressor(Regressor):
    _standardized: list[Standardized]

    @property
    def terms_(self) -> list[str]:
        """The name of each entry of `coef_`."""
        terms = self._terms()
        monomials, zero = terms.tree.monomials(terms.offered), np.zeros(terms.tree.variables)
        return term_names(monomials, self._models[0].columns, zero)

    @property
    def powers_(self) -> Ints:
        """The power of each variable in each term, as PolynomialFeatures has them."""
        return self._terms().tree.powers()[self._terms().offered]

    @property
    def coef_(self) -> Floats:
        """Of the plain monomials, in the user's units. Predictions never use them."""
        offered = self._terms().offered
        return self._by_target([coef[offered] for coef in self._plain()])

    @property
    def intercept_(self) -> Any:
        return self._by_target([float(coef[0]) for coef in self._plain()])

    @property
    def standardized_coef_(self) -> Floats:
        """The objective's own coefficients θ."""
        terms = self._terms()
        theta = np.zeros((len(self._standardized), len(terms.tree)))
        for row, standardized in zip(theta, self._standardized, strict=True):
            row[standardized.terms.offered] = standardized.theta
        return self._by_target(list(theta[:, terms.offered]))

    def _terms(self) -> TermSet:
        """Of the highest degree that any target has. Those of a lower one come first in it."""
        check_is_fitted(self, "model_")
        return max((fit.terms for fit in self._standardized), key=len)

    def _plain(self) -> Floats:
        tree = self._terms().tree
        coef = np.zeros((len(self._models), len(tree)))
        for row, model in zip(coef, self._models, strict=True):
            plain = model.polynomial.about(np.zeros(tree.variables))
            row[tree.locate(plain.terms.monomials())] = plain.unscaled()
        return coef

    def _spec(self, **search: Any) -> Spec:
        return spec_of(
            penalty=self.penalty, l1_ratio=self.l1_ratio, center=self.center,
            standardize=self.standardize, fit_intercept=self.fit_intercept, solver=self.solver,
            structure=self.structure, log=self.log, **search,
        )  # fmt: skip

    def _choices(self, spec: Spec) -> ColumnChoices:
        blocks = spec.structure.blocks
        return ColumnChoices(categorical=blocks) if blocks else NO_CHOICES

    def _adopt_fits(self, fits: list[Trained]) -> Self:
        self._standardized = [fitted.standardized for fitted in fits if fitted.standardized]
        return self._adopt([fitted.model for fitted in fits])
