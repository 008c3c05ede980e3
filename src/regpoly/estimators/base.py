"""What the estimators share: taking X and y as scikit-learn gives them, and predicting."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from regpoly.axes import Number
from regpoly.fitted.finding import announce
from regpoly.fitted.fitted import Fitted
from regpoly.model.model import Model
from regpoly.options import Descent, Structure
from regpoly.predict import prediction
from regpoly.rows.arrays import as_numbers, check_indexes, from_arrays
from regpoly.rows.beside import targets_of
from regpoly.rows.dask_maps import is_dask, map_rows
from regpoly.rows.dataset import Dataset
from regpoly.rows.opening import from_xy
from regpoly.rows.request import NO_CHOICES, ColumnChoices
from regpoly.search.folds import splits_of
from regpoly.solvers.fit import Certificate
from regpoly.support.checks import is_whole
from regpoly.support.compiled import Floats
from regpoly.support.errors import ExtrapolationWarning, RegpolyError
from regpoly.tables.table import is_frame


class Regressor(RegressorMixin, BaseEstimator):
    model_: Any
    certificate_: Certificate
    _models: list[Model]
    _refuses_gaps: ClassVar[bool] = True

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, the fields of a structure or a solver too, as `structure__max_terms`."""
        params = super().get_params(deep)
        return params | {
            f"{name}__{field}": value
            for name, options in params.items()
            if deep and isinstance(options, Structure | Descent)
            for field, value in vars(options).items()
        }

    def set_params(self, **params: Any) -> Self:
        """A structure or a solver is immutable, so one with other fields takes its place."""
        current = self.get_params(deep=False) | params
        for key in list(params):
            name, _, field = key.partition("__")
            options = current.get(name, ())
            options = Structure() if name == "structure" and options is None else options
            if isinstance(options, Structure | Descent) and field in vars(options):
                params[name] = current[name] = replace(options, **{field: params.pop(key)})
        return super().set_params(**params)

    def predict(self, X: Any) -> Any:
        """A value for each row of X, or after a y of several columns, a row of values."""
        check_is_fitted(self, "model_")
        if not is_dask(X):
            return self._predict(X, self.n_jobs)
        if len(self._models) > 1:
            raise RegpolyError("lazy prediction takes one target. Use model_[target].predict.")
        return map_rows(self._predict, X, None)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R². Held-out rows often stray just past the training range, so it does not warn of it."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ExtrapolationWarning)
            return float(super().score(X, y, sample_weight))

    def _predict(self, X: Any, n_jobs: int | None) -> Floats:
        X, (first, *others) = self._checked(X), self._models
        values = [prediction.predict(first, X, n_jobs, refuse_missing=self._refuses_gaps)]
        for model in others:
            with warnings.catch_warnings():  # The first has said all there is to say of the rows.
                warnings.simplefilter("ignore", ExtrapolationWarning)
                values.append(prediction.predict(model, X, n_jobs))
        return self._by_target(values).T

    def _checked(self, X: Any) -> Any:
        model = self._models[0]
        if not model.info.reading.pooled and all(
            isinstance(column, Number) for column in model.columns
        ):
            return self._numbers(X, reset=False, least_rows=0)
        validate_data(self, X, reset=False, skip_check_array=True)
        return X

    def _by_target(self, values: Sequence[Any]) -> Any:
        return values[0] if len(values) == 1 else np.array(values)

    def _numbers(self, X: Any, reset: bool, least_rows: int = 1) -> Floats:
        """Values that are not finite are left for us to refuse, by row and column."""
        X = as_numbers(X, "X") if np.ma.isMaskedArray(X) else X
        checks = {"dtype": np.float64, "ensure_all_finite": False, "ensure_min_samples": least_rows}
        is_clean = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size
        return validate_data(self, X, reset=reset, skip_check_array=bool(is_clean), **checks)

    def _dataset(
        self, X: Any, y: Any, weights: Any, groups: Any = None,
        choices: ColumnChoices = NO_CHOICES, reset: bool = True,
    ) -> Dataset:  # fmt: skip
        if y is None:
            raise RegpolyError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        if is_dask(X) or (is_frame(X) and (choices is not NO_CHOICES or not _is_numeric(X))):
            data = from_xy(X, y, weights, groups, choices=choices)
            stand_in = np.empty((0, len(data.columns))) if is_dask(X) else X
            validate_data(self, getattr(X, "_meta", X) if is_frame(X) else stand_in,
                          reset=reset, skip_check_array=True)  # fmt: skip
            return data
        x, targets = self._numbers(X, reset), _targets(y)
        if groups is not None or choices is not NO_CHOICES:
            return from_xy(X if is_frame(X) else x, targets, weights, groups, choices=choices)
        check_indexes([X, y, weights])
        names = getattr(self, "feature_names_in_", None)
        names = None if names is None else names.tolist()
        named = targets_of(y if hasattr(y, "name") or is_frame(y) else targets, names or ["x"])
        return from_arrays(x, list(np.atleast_2d(targets.T)), weights, names, list(named))

    def _splits(self, cv: Any, X: Any, y: Any, groups: Any) -> tuple[Any, Any]:
        """The folds as the engine takes them, and the groups if it is to deal them itself."""
        if cv is None or isinstance(cv, str) or is_whole(cv):
            return "auto" if cv is None else cv, groups
        return splits_of(cv, X, y, groups) if hasattr(cv, "split") and not is_dask(X) else cv, None

    def _adopt(self, fits: list[Fitted]) -> Self:
        models = list(map(Model.of, fits))
        for model in models:
            announce(model.info.findings)
        self._models, self.model_ = models, models[0]
        if len(models) > 1:
            from regpoly.fitted.members import Members
            from regpoly.model.models import Models

            self.model_ = Models(Members.of_targets(models))
        certificates = (model.info.certificate for model in models)
        self.certificate_ = max(certificates, key=lambda found: (not found.optimal, found.gap))
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.input_tags.allow_nan = not self._refuses_gaps
        return tags


def seed_of(random_state: Any) -> Any:
    is_generator = isinstance(random_state, np.random.RandomState)
    return int(random_state.randint(2**31)) if is_generator else random_state


def _is_numeric(frame: Any) -> bool:
    import narwhals as nw

    if nw.dependencies.is_pandas_like_dataframe(frame):
        return all(getattr(dtype, "kind", "O") in "fiu" for dtype in frame.dtypes)
    return all(dtype.is_numeric() for dtype in nw.from_native(frame).collect_schema().values())


def _targets(y: Any) -> Floats:
    """A vector, or rows × targets if there are several."""
    if type(y) is np.ndarray and y.dtype == np.float64 and y.ndim == 1:
        return y
    y = as_numbers(y, "y") if np.ma.isMaskedArray(y) else y
    y = check_array(y, ensure_2d=False, dtype=np.float64, ensure_all_finite=False, input_name="y")
    return y if y.ndim == 2 and y.shape[1] > 1 else column_or_1d(y, warn=True)
