"""What a model says about rows."""

from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from regpoly.fitted.fitted import Fitted
from regpoly.options import jobs_of
from regpoly.predict import prediction
from regpoly.rows.dask_maps import is_dask, map_rows
from regpoly.support.checks import require_one_of
from regpoly.support.compiled import Floats

if TYPE_CHECKING:
    from regpoly.analysis.verification import Verification
    from regpoly.support.records import Records


def predict(self: Fitted, data: Any, *, uncertainty: Any = None, n_jobs: int | None = None) -> Any:
    """Predict the target.

    It warns of rows outside the training ranges, and of rows far from all the training rows.

    Parameters
    ----------
    data : data frame, mapping, path or array
        Columns are matched by name. An array is rows × inputs, in the order of `features`.
    uncertainty : mapping, optional
        The new readings' standard uncertainties, each a number or a column, as {"x": 0.2}. With
        it, even if it is empty, the result is a pair: `value`, and its standard `uncertainty`,
        which includes the model's own.
    n_jobs : int, optional
        Threads to use; by default every core.

    Returns
    -------
    array
        A value for each row, NaN where an input that it uses is missing and not filled. A known
        subject gets its own effect. Dask data give a lazy result.

    Examples
    --------
    >>> import regpoly as rp
    >>> model = rp.fit([0, 1, 2, 3, 4], [1, 2, 5, 10, 17], degree=2, alpha=0)
    >>> model.predict([0.5, 2.5]).round(6).tolist()
    [1.25, 7.25]
    """
    if uncertainty is not None:
        return prediction.estimate(self, data, uncertainty)
    if is_dask(data):
        return map_rows(
            partial(predict, self), data, self.features if self.info.reading.named else None
        )
    return prediction.predict(self, data, jobs_of(n_jobs))


def interval(
    self: Fitted,
    data: Any,
    level: float = 0.95,
    kind: Literal["prediction", "confidence"] = "prediction",
    weights: Any = None,
    uncertainty: Any = None,
) -> tuple[Floats, Floats]:
    """Bounds for a new measurement at each row, or for the true value there.

    Parameters
    ----------
    data : data frame, mapping, path or array
        As for `predict`.
    level : float
        The chance that the bounds hold.
    kind : "prediction" or "confidence"
        For one new measurement, or for the mean of many (of a transformed target, their median).
    weights : float, array or str, optional
        The precision of the new measurements, on the scale of the training weights: one number,
        one for each row, or a column's name. By default they follow the fit's rule, such as
        "1/x^2", or its column. Otherwise they are 1, with a warning if the training ones were not.
    uncertainty : mapping, optional
        The new readings' standard uncertainties, each a number or a column, as {"x": 0.2}. The
        target's takes the place of the noise. A new measurement has those of the fit by default.

    Returns
    -------
    low, high : array
        In the target's own units. They are exact for least squares on terms fixed beforehand.

    Examples
    --------
    >>> import regpoly as rp
    >>> model = rp.fit([0, 1, 2, 3, 4], [0.1, 1.9, 4.1, 5.9, 8.0], degree=1, alpha=0)
    >>> low, high = model.interval([2])
    >>> print(f"{low[0]:.2f} to {high[0]:.2f}")
    3.62 to 4.38
    """
    require_one_of("kind", ("prediction", "confidence"), kind)
    return prediction.interval(self, data, level, kind == "confidence", weights, uncertainty)


def gradient(self: Fitted, data: Any) -> Floats:
    """The slope of the prediction along each input that is not a factor.

    Parameters
    ----------
    data : data frame, mapping, path or array
        As for `predict`.

    Returns
    -------
    array
        Rows × inputs, in the target's and the inputs' own units. Beyond a held end it is the
        slope of the trend and of any season.

    Examples
    --------
    >>> import regpoly as rp
    >>> model = rp.fit([0, 1, 2, 3, 4], [1, 2, 5, 10, 17], degree=2, alpha=0)
    >>> model.gradient([1, 3]).round(6).tolist()
    [[2.0], [6.0]]
    """
    return prediction.gradient(self, data)


def score(self: Fitted, data: Any, target: Any = None) -> float:
    """R² on some rows: the share of the target's variance that the predictions account for.

    Held-out rows often stray just past the training range, so it does not warn of that.

    Parameters
    ----------
    data : data frame, mapping, path or array
        As for `predict`. Rows with a missing value are left out, with a warning.
    target : str or array, optional
        The measured values, or their column if it is not named as the model's target.

    Returns
    -------
    float
        1 at best, and negative if the mean would do better. It is unweighted, about the mean, and
        in the target's own units.

    Examples
    --------
    >>> import regpoly as rp
    >>> model = rp.fit([0, 1, 2, 3, 4], [1, 2, 5, 10, 17], degree=2, alpha=0)
    >>> round(model.score({"x": [1, 2, 3], "y": [2.5, 5, 9.5]}), 3)
    0.98
    """
    from regpoly.analysis.score import score

    return score(self, data, target).r_squared


def verify(
    self: Fitted,
    data: Any,
    target: Any = None,
    *,
    tolerance: float | str,
    full_scale: float | None = None,
) -> "Verification":
    """Judge the model on reference readings: is every error within a tolerance?

    Parameters
    ----------
    data, target
        As for `score`.
    tolerance : float or str
        In the target's units, or a share of each reading ("0.5%") or of full scale ("0.1%FS").
    full_scale : float, optional
        By default the span of the reference values.

    Returns
    -------
    table
        With `passed` and `max_error`, and for each reading its `row`, `reference`, `predicted`,
        `error`, `allowed` and `passed`.

    Examples
    --------
    >>> import regpoly as rp
    >>> model = rp.fit([0, 1, 2, 3, 4], [1, 2, 5, 10, 17], degree=2, alpha=0)
    >>> result = model.verify({"x": [1, 3], "y": [2.05, 10.02]}, tolerance="1%")
    >>> result.passed, round(result.max_error, 6), [row.passed for row in result]
    (False, 0.05, [False, True])
    """
    from regpoly.analysis.verification import verify

    return verify(self, data, target, tolerance, full_scale)


def residuals(self: Fitted, data: Any, target: Any = None, weights: Any = None) -> "Records[Any]":
    """How each training row stands to the model.

    Parameters
    ----------
    data : data frame, mapping, path or array
        The rows that the model was fitted on. Any others are judged as new measurements, with
        a warning.
    target : str or array, optional
        The measured values, or their column if it is not named as the model's target.
    weights : str or array, optional
        The rows' weights; by default the fit's own column or rule.

    Returns
    -------
    table
        A row for each, with `predicted`, `residual`, `studentized` (externally), `leverage`,
        `cooks_distance` and `outlier` (by Bonferroni's test at 5%), and for one numeric input
        `back_calculated` and `error_percent`. They are NaN where a value is missing.

    Examples
    --------
    >>> import regpoly as rp
    >>> data = {"x": [0, 1, 2, 3, 4], "y": [0.1, 1.9, 4.1, 5.9, 8.0]}
    >>> model = rp.fit(data, "y", degree=1, alpha=0)
    >>> [round(row.leverage, 2) for row in model.residuals(data)]
    [0.6, 0.3, 0.2, 0.3, 0.6]
    """
    from regpoly.analysis.residuals import residuals

    return residuals(self, data, target, weights)
