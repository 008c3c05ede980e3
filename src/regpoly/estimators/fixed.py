"""The estimator whose settings are all given."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from regpoly.estimators.polynomial import CompleteRegressor
from regpoly.fitting.pipeline import fit_targets
from regpoly.fitting.running import Running, extended, fit_so_far
from regpoly.options import PENALTIES, Descent, StochasticGradientDescent, Structure, jobs_of
from regpoly.rows.dask_maps import is_dask
from regpoly.spec import Spec
from regpoly.support.checks import require_one_of
from regpoly.support.errors import RegpolyError, counted
from regpoly.support.parallel import linear_algebra


class PolynomialRegressor(CompleteRegressor):
    """Least squares, ridge, lasso or elastic net on the polynomial terms of the inputs.

    Parameters
    ----------
    degree : int
        Every term up to this degree is offered.
    penalty : "ridge", "lasso" or "elasticnet"
        The last two need an alpha.
    alpha : float, optional
        The penalty's strength, as in scikit-learn's Lasso. None is least squares.
    l1_ratio, center, standardize, fit_intercept, solver, log, structure, n_jobs
        As in `regpoly.fit`.

    Attributes
    ----------
    model_ : Model, or Models after a y of several columns
        It prints, saves and exports itself. For speed it lacks the checks of adequacy and the
        sensitivity that a model from `regpoly.fit` has.
    certificate_ : Certificate
        Whether the coefficients are `optimal`, and the solver's `gap`.
    coef_, intercept_, terms_, powers_
        The model in plain monomials, with their names and their powers, in the order of
        PolynomialFeatures without the constant.
    standardized_coef_ : array
        The objective's own coefficients.

    Examples
    --------
    >>> import regpoly as rp
    >>> fit = rp.PolynomialRegressor(degree=2).fit([[0], [1], [2], [3]], [1, 2, 5, 10])
    >>> fit.terms_, fit.coef_.round(6) + 0
    (['x', 'x^2'], array([0., 1.]))
    """

    def __init__(
        self,
        degree: int = 2,
        *,
        penalty: str = "ridge",
        alpha: float | None = None,
        l1_ratio: float = 0.5,
        center: bool = True,
        standardize: bool = True,
        fit_intercept: bool = True,
        solver: str | Descent = "exact",
        log: Sequence[str] | None = None,
        structure: Structure | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.degree = degree
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.center = center
        self.standardize = standardize
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.log = log
        self.structure = structure
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit rows × inputs X, an array or a frame, to y: a vector, or rows × targets."""
        spec = self._fixed_spec()
        with linear_algebra(jobs_of(self.n_jobs)):
            data = self._dataset(X, y, sample_weight, choices=self._choices(spec))
            fits = fit_targets(data, spec, evidence=False)
            self._running = [Running.after_fit(fitted, spec) for fitted in fits]
        return self._adopt_fits(fits)

    @available_if(lambda self: not _is_stochastic(self.solver))
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """The exact fit on these rows and all earlier ones, those given to `fit` included."""
        spec, first = self._fixed_spec(), not hasattr(self, "model_")
        if not first and None in self._running:
            raise RegpolyError("the last fit had too many terms to keep a summary. Use fit again.")
        if not first and _adds_nothing(X, sample_weight):
            return self
        with linear_algebra(jobs_of(self.n_jobs)):
            data = self._dataset(X, y, sample_weight, reset=first)
            before = [None] * len(data.targets) if first else self._running
            if len(before) != len(data.targets):
                raise RegpolyError(f"y had {counted(len(before), 'column')} before. Give as many.")
            states = [extended(state, data.only(j), spec) for j, state in enumerate(before)]
            fits = [fit_so_far(running, spec, plan) for running, plan in states]
        self._running = [running for running, _ in states]
        self._standardized = [standardized for _, standardized in fits]
        return self._adopt([model for model, _ in fits])

    def _fixed_spec(self) -> Spec:
        require_one_of("penalty", PENALTIES, self.penalty)
        if self.alpha is None and self.penalty != "ridge":
            raise RegpolyError(
                f"penalty={self.penalty!r} needs an alpha. Give one, or let "
                "PolynomialRegressorCV choose it."
            )
        return self._spec(degree=[self.degree], alpha=[0.0 if self.alpha is None else self.alpha])


def _is_stochastic(solver: Any) -> bool:
    return isinstance(solver, StochasticGradientDescent) or (
        isinstance(solver, str) and solver == "sgd"
    )


def _adds_nothing(X: Any, weights: Any) -> bool:
    empty = getattr(X, "shape", (1,))[:1] == (0,)
    return empty or (weights is not None and not is_dask(weights) and not np.any(weights))
