"""scikit-learn estimators: thin adapters over the same engine as `regpoly.fit`."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from regpoly import options
from regpoly.columns import Number
from regpoly.fitting.pipeline import Fitted, fit_dataset
from regpoly.fitting.running import Running, extended, fit_so_far
from regpoly.model.info import Certificate
from regpoly.model.model import Model
from regpoly.options import Descent, Settings, StochasticGradientDescent, Structure
from regpoly.rows.arrays import from_arrays
from regpoly.rows.dask_maps import is_dask, map_rows
from regpoly.rows.dataset import Dataset
from regpoly.rows.opening import from_xy, name_of
from regpoly.selection.folds import splits_of
from regpoly.support import checks
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import ExtrapolationWarning, RegpolyError
from regpoly.support.parallel import linear_algebra
from regpoly.tables.table import is_frame
from regpoly.terms import Terms


class _Regressor(RegressorMixin, BaseEstimator):
    model_: Model
    certificate_: Certificate

    def predict(self, X: Any) -> Any:
        check_is_fitted(self, "model_")
        if is_dask(X):
            return map_rows(self._predict, X, None)
        return self._predict(X, self.n_jobs)

    def _predict(self, X: Any, n_jobs: int | None) -> Floats:
        model = self.model_
        if all(isinstance(column, Number) for column in model.columns):
            X = self._numbers(X, reset=False, least_rows=0)
        else:
            validate_data(self, X, reset=False, skip_check_array=True)
        return model._predict(X, n_jobs, refuse_missing=True)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R². Held-out rows often stray just past the training range, so it does not warn of it."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ExtrapolationWarning)
            return float(super().score(X, y, sample_weight))

    @property
    def powers_(self) -> Ints:
        return self._terms().powers()[1:]

    @property
    def coef_(self) -> Floats:
        return self._plain()[1:]

    @property
    def intercept_(self) -> float:
        return float(self._plain()[0])

    @property
    def standardized_coef_(self) -> Floats:
        theta = np.zeros(len(self._terms()))
        theta[self._fitted.ids] = self._fitted.theta
        return theta[1:]

    def _terms(self) -> Terms:
        check_is_fitted(self, "model_")
        return self._fitted.family.terms(self.model_.info.degree)

    def _plain(self) -> Floats:
        terms = self._terms()
        plain = self.model_.polynomial.about(np.zeros(terms.variables))
        coef = np.zeros(len(terms))
        coef[terms.locate(plain.terms.monomials())] = plain.unscaled()
        return coef

    def _settings(self, degrees: Any, alphas: Any, **search: Any) -> Settings:
        return Settings(
            degrees, self.penalty, alphas, self.l1_ratio, self.center, self.standardize,
            self.fit_intercept, options.descent_of(self.solver),
            options.structure_of(self.structure), options.log_of(self.log), **search,
        )  # fmt: skip

    def _numbers(self, X: Any, reset: bool, least_rows: int = 1) -> Floats:
        """Values that are not finite are left for us to refuse, by row and column."""
        checks = {"dtype": np.float64, "ensure_all_finite": False, "ensure_min_samples": least_rows}
        is_clean = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size
        return validate_data(self, X, reset=reset, skip_check_array=bool(is_clean), **checks)

    def _dataset(self, X: Any, y: Any, weights: Any, groups: Any, reset: bool = True) -> Dataset:
        if y is None:
            raise RegpolyError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        if is_dask(X) or groups is not None or (is_frame(X) and not _is_numeric(X)):
            data = from_xy(X, y, weights, groups)
            stand_in = np.empty((0, len(data.columns))) if is_dask(X) else X
            validate_data(self, getattr(X, "_meta", X) if is_frame(X) else stand_in,
                          reset=reset, skip_check_array=True)  # fmt: skip
            return data
        x = self._numbers(X, reset)
        names = getattr(self, "feature_names_in_", None)
        names = None if names is None else names.tolist()
        return from_arrays(x, _target(y), weights, names, name_of(y, names or ["x"]))

    def _adopt(self, fitted: Fitted) -> Self:
        self._fitted, self.model_ = fitted, fitted.model
        self.certificate_ = fitted.model.info.certificate
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")


def _is_numeric(frame: Any) -> bool:
    import narwhals as nw

    if nw.dependencies.is_pandas_like_dataframe(frame):
        return all(getattr(dtype, "kind", "O") in "fiu" for dtype in frame.dtypes)
    return all(dtype.is_numeric() for dtype in nw.from_native(frame).schema.values())


def _target(y: Any) -> Any:
    if type(y) is np.ndarray and y.dtype == np.float64 and y.ndim == 1:
        return y
    y = check_array(y, ensure_2d=False, dtype=np.float64, ensure_all_finite=False, input_name="y")
    return column_or_1d(y, warn=True)


class PolynomialRegressor(_Regressor):
    """Least squares, ridge, lasso or elastic net on the polynomial terms of the inputs.

    `alpha=None` is least squares. The fitted `model_` prints, saves and exports itself; `powers_`,
    `coef_` and `intercept_` describe it in plain monomials. See docs/reference.md.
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
        settings = self._fixed_settings()
        with linear_algebra(options.jobs_of(self.n_jobs)):
            fitted, designs = fit_dataset(self._dataset(X, y, sample_weight, None), settings)
            self._running = Running.after_fit(designs)
        return self._adopt(fitted)

    @available_if(lambda self: not _is_stochastic(self.solver))
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """The exact fit on these rows and all earlier ones, those given to `fit` included."""
        settings, first = self._fixed_settings(), not hasattr(self, "model_")
        if not first and self._running is None:
            raise RegpolyError("the last fit had too many terms to keep a summary. Use fit again.")
        if not first and _adds_nothing(X, sample_weight):
            return self
        with linear_algebra(options.jobs_of(self.n_jobs)):
            data = self._dataset(X, y, sample_weight, None, reset=first)
            running = extended(None if first else self._running, data, settings)
            fitted = fit_so_far(running, settings)
        self._running = running
        return self._adopt(fitted)

    def _fixed_settings(self) -> Settings:
        checks.require_one_of("penalty", options.PENALTIES, self.penalty)
        if self.alpha is None and self.penalty != "ridge":
            raise RegpolyError(
                f"penalty={self.penalty!r} needs an alpha. Give one, or let "
                "PolynomialRegressorCV choose it."
            )
        alphas = options.alphas_of([0.0 if self.alpha is None else self.alpha])
        return self._settings(options.degrees_of([self.degree]), alphas)


def _is_stochastic(solver: Any) -> bool:
    return isinstance(solver, StochasticGradientDescent) or (
        isinstance(solver, str) and solver == "sgd"
    )


def _adds_nothing(X: Any, weights: Any) -> bool:
    empty = getattr(X, "shape", (1,))[:1] == (0,)
    return empty or (weights is not None and not is_dask(weights) and not np.any(weights))


class PolynomialRegressorCV(_Regressor):
    """A PolynomialRegressor whose degree, penalty and alpha are chosen by cross-validation.

    The choice is in `degree_`, `penalty_` and `alpha_`, and every candidate in `cv_results_`.
    """

    def __init__(
        self,
        degrees: Iterable[int] | None = None,
        *,
        penalty: str = "auto",
        alphas: Iterable[float] | None = None,
        cv: Any = 5,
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
        cv = 5 if self.cv is None else self.cv
        splitter = hasattr(cv, "split") and not isinstance(cv, str) and not is_dask(X)
        with linear_algebra(options.jobs_of(self.n_jobs)):
            data = self._dataset(X, y, sample_weight, groups if checks.is_whole(cv) else None)
            settings = self._settings(
                options.degrees_of(self.degrees, "degrees"),
                options.alphas_of(self.alphas, "alphas"),
                cv=splits_of(cv, X, y, groups) if splitter else cv,
                rule=self.rule,
                random_state=_seed(self.random_state),
            )
            fitted, _ = fit_dataset(data, settings)
        info = fitted.model.info
        assert info.search is not None
        self.degree_, self.penalty_, self.alpha_ = info.degree, info.penalty, info.alpha
        self.cv_results_ = info.search.results()
        return self._adopt(fitted)


def _seed(random_state: Any) -> Any:
    is_generator = isinstance(random_state, np.random.RandomState)
    return int(random_state.randint(2**31)) if is_generator else random_state
