"""The default of `regpoly.fit`, as an estimator."""

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from regpoly.axes import Power
from regpoly.estimators.base import Regressor, seed_of
from regpoly.fitting.pipeline import fit_targets
from regpoly.fitting.preparing import choices_for
from regpoly.model.model import Model
from regpoly.options import Structure, jobs_of
from regpoly.predict import prediction
from regpoly.predict.precision import average_weight
from regpoly.rows.request import ColumnChoices
from regpoly.spec import spec_of
from regpoly.support.compiled import Floats
from regpoly.support.errors import ExtrapolationWarning
from regpoly.support.parallel import linear_algebra

_ONE_DEVIATION = math.erf(0.5**0.5)


class AdaptiveRegressor(Regressor):
    """A polynomial that chooses its own terms: adaptive ones, or complete ones if they do as well.

    It takes frames as they are, with text, dates and gaps.

    Parameters
    ----------
    missing : "fill" or "drop"
        A gap in an input counts as its median, or as a level of its own. "drop" refuses gaps.
    unknown : "average", "error" or "nan"
        What predicting does with a level that was not seen in training.
    transforms : mapping, optional
        The `transform` of `regpoly.fit`. scikit-learn reserves that name: it takes any object
        that has it for a transformer.
    terms, structure, tolerance, loss, link, noise, seasons, knots
        As in `regpoly.fit`.
    categorical, cv, random_state, n_jobs
        As in `regpoly.fit`.

    Attributes
    ----------
    model_ : Model, or Models after a y of several columns
        It prints, shortens, saves and exports itself.
    certificate_ : Certificate
        Whether the coefficients are `optimal`, and the solver's `gap`.

    Examples
    --------
    >>> import numpy as np, regpoly as rp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(-1, 1, (300, 3))
    >>> y = np.sin(3 * X[:, 0]) + X[:, 1] ** 2 + rng.normal(0, 0.1, 300)
    >>> fit = rp.AdaptiveRegressor().fit(X, y)
    >>> mean, std = fit.predict([[0.5, 0, 0]], return_std=True)
    >>> mean.round(1), std.round(1)
    (array([1.]), array([0.1]))
    """

    _refuses_gaps = False

    def __init__(
        self,
        *,
        terms: str | Sequence[str] = "auto",
        transforms: Mapping[str, str | Power] | None = None,
        structure: Structure | None = None,
        tolerance: float | None = None,
        loss: str = "squared",
        link: str = "auto",
        noise: str = "auto",
        seasons: Any = "auto",
        knots: Any = "auto",
        categorical: Sequence[str] | None = None,
        missing: str = "fill",
        unknown: str = "average",
        cv: Any = "auto",
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.terms = terms
        self.transforms = transforms
        self.structure = structure
        self.tolerance = tolerance
        self.loss = loss
        self.link = link
        self.noise = noise
        self.seasons = seasons
        self.knots = knots
        self.categorical = categorical
        self.missing = missing
        self.unknown = unknown
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit rows × inputs X to y. Each of `groups` stays within one fold."""
        with linear_algebra(jobs_of(self.n_jobs)):
            cv, groups = self._splits(self.cv, X, y, groups)
            spec = spec_of(
                terms=self.terms, transform=self.transforms, structure=self.structure,
                tolerance=self.tolerance, loss=self.loss, link=self.link, noise=self.noise,
                seasons=self.seasons, knots=self.knots, cv=cv,
                random_state=seed_of(self.random_state),
            )  # fmt: skip
            choices = ColumnChoices(
                categorical=self.categorical, missing=self.missing, unknown=self.unknown
            )
            choices = choices_for(spec, choices)
            fits = fit_targets(self._dataset(X, y, sample_weight, groups, choices), spec)
        return self._adopt([fitted.model for fitted in fits])

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """A value for each row; with `return_std`, also the deviation of a new measurement."""
        if not return_std:
            return super().predict(X)
        check_is_fitted(self, "model_")
        X = self._checked(X)
        values, deviations = zip(
            *(_with_deviation(model, X) for model in self._models), strict=True
        )
        return self._by_target(values).T, self._by_target(deviations).T


def _with_deviation(model: Model, X: Any) -> tuple[Floats, Floats]:
    """Half the width of the interval that holds a normal value within one deviation."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ExtrapolationWarning)
        weight = average_weight(model)
        low, high = model.interval(X, _ONE_DEVIATION, weights=weight)
    return prediction.predict(model, X, None), (high - low) / 2
