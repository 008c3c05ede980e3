"""The estimator that chooses its degree and penalty."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self

from regpoly.estimators.base import seed_of
from regpoly.estimators.polynomial import CompleteRegressor
from regpoly.fitting.pipeline import fit_targets
from regpoly.options import Descent, Structure, jobs_of
from regpoly.spec import alphas_of, degrees_of
from regpoly.support.parallel import linear_algebra


class PolynomialRegressorCV(CompleteRegressor):
    """A PolynomialRegressor whose degree, penalty and alpha are chosen by cross-validation.

    Parameters
    ----------
    degrees : list of int, optional
        Those to choose among. By default the degree rises while the error falls.
    penalty : "auto", "ridge", "lasso" or "elasticnet"
        "auto" takes least squares unless one of the three clearly helps.
    alphas : list of float, optional
        Those to choose among. By default, a grid for each penalty.
    cv, rule, random_state
        How to cross-validate and choose, as in `regpoly.fit`.
    log, l1_ratio, center, standardize, fit_intercept, solver, structure, n_jobs
        As in `regpoly.fit`.

    Attributes
    ----------
    degree_, penalty_, alpha_
        The choice; after a y of several columns, one for each.
    cv_results_ : dict of arrays
        Every candidate, with its `mean_mse` and `se_mse`; for several targets, a list of these.
    model_, certificate_, coef_, intercept_, terms_, powers_, standardized_coef_
        As PolynomialRegressor has them.

    Examples
    --------
    >>> import numpy as np, regpoly as rp
    >>> x = np.linspace(-2, 2, 50)[:, None]
    >>> fit = rp.PolynomialRegressorCV().fit(x, x[:, 0] ** 3 - x[:, 0])
    >>> fit.degree_, fit.alpha_
    (3, 0.0)
    """

    def __init__(
        self,
        degrees: Iterable[int] | None = None,
        *,
        penalty: str = "auto",
        alphas: Iterable[float] | None = None,
        cv: Any = "auto",
        rule: str = "auto",
        log: Sequence[str] | Literal["auto"] | None = None,
        random_state: int | None = 0,
        l1_ratio: float = 0.5,
        center: bool | Literal["auto"] = True,
        standardize: bool = True,
        fit_intercept: bool = True,
        solver: str | Descent = "exact",
        structure: Structure | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.degrees = degrees
        self.penalty = penalty
        self.alphas = alphas
        self.cv = cv
        self.rule = rule
        self.log = log
        self.random_state = random_state
        self.l1_ratio = l1_ratio
        self.center = center
        self.standardize = standardize
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.structure = structure
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search, and fit the choice to all the rows. Each of `groups` stays within one fold."""
        with linear_algebra(jobs_of(self.n_jobs)):
            cv, groups = self._splits(self.cv, X, y, groups)
            spec = self._spec(
                degree=degrees_of(self.degrees, "degrees"), alpha=alphas_of(self.alphas, "alphas"),
                cv=cv, rule=self.rule, random_state=seed_of(self.random_state),
            )  # fmt: skip
            data = self._dataset(X, y, sample_weight, groups, self._choices(spec))
            fits = fit_targets(data, spec, evidence=False)
        infos = [fitted.model.info for fitted in fits]
        self.degree_ = self._by_target([info.degree for info in infos])
        self.penalty_ = self._by_target([info.penalty for info in infos])
        self.alpha_ = self._by_target([info.alpha for info in infos])
        results = [info.search.results() for info in infos if info.search]
        self.cv_results_ = results[0] if len(results) == 1 else results
        return self._adopt_fits(fits)
