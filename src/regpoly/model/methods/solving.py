"""From the target back to the inputs."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from regpoly.fitted.fitted import Fitted
from regpoly.support.checks import require_one_of

if TYPE_CHECKING:
    from regpoly.analysis.inverting.detection import DetectionLimits
    from regpoly.analysis.optimizing.optimum import Optimum
    from regpoly.analysis.optimizing.runs import Runs
    from regpoly.analysis.optimizing.stationary import StationaryPoint


def invert(
    self: Fitted,
    y: Any,
    level: float = 0.95,
    *,
    kind: Literal["prediction", "confidence"] = "prediction",
    weight: Any = None,
    bounds: tuple[Any, Any] | None = None,
    replicates: int = 1,
    at: Any = None,
    uncertainty: Any = None,
) -> Any:
    """Find x from y, with Fieller's interval. Any other inputs are held.

    Parameters
    ----------
    y : float, array, data frame, mapping or path
        One reading, several, or a table with a column named as the target.
    level : float
        The chance that the interval holds the true x.
    kind : "prediction" or "confidence"
        Whether y is measured, and so has noise of its own, or is known exactly.
    weight : float, array or str, optional
        The precision of a reading, as `weights` in `interval`.
    bounds : (low, high), optional
        Where to look; by default the training range. They do not limit the interval.
    replicates : int
        How many measurements each y is the mean of.
    at : mapping, data frame, path or list of str, optional
        Every input but the one to find: one value of each, or one for each reading. If y is a
        table they may be its own columns, which need naming only if it holds x too.
    uncertainty : mapping, optional
        The standard uncertainties of y and of held inputs, each a number or a column of y's table,
        as {"y": 0.2}. By default, those that the fit was given.

    Returns
    -------
    Inversion or table
        For one reading, `solutions` of (x, low, high), and `x` with its standard
        `uncertainty` if there is just one. For several, a row of `y`, `x`, `low`, `high` and
        `problem` for each. It warns where there is no solution or more than one.

    Examples
    --------
    >>> import regpoly as rp
    >>> model = rp.fit([0, 1, 2, 3, 4], [0.1, 1.9, 4.1, 5.9, 8.0], degree=1, alpha=0)
    >>> [round(value, 3) for value in model.invert(5, replicates=3).solutions[0]]
    [2.505, 2.375, 2.638]
    >>> [round(row.x, 3) for row in model.invert([1, 7])]
    [0.485, 3.515]
    """
    from regpoly.analysis.inverting.inverse import invert

    require_one_of("kind", ("prediction", "confidence"), kind)
    return invert(self, y, level, kind == "confidence", weight, bounds, replicates, at, uncertainty)


def detection_limits(
    self: Fitted,
    alpha: float = 0.01,
    *,
    beta: float | None = None,
    k: float = 3,
    replicates: int = 1,
    weight: float | None = None,
) -> "DetectionLimits":
    """The least amounts that a calibration can detect and measure, by ISO 11843 and DIN 32645.

    Parameters
    ----------
    alpha : float
        The chance of finding something in a blank.
    beta : float, optional
        The chance of missing an amount at the detection limit; by default `alpha`.
    k : float
        At the quantification limit, the interval reaches one part in k to either side.
    replicates : int
        How many measurements a reading is the mean of.
    weight : float, optional
        The precision of a reading near zero. Weights such as "1/x^2" give none, so they need it.

    Returns
    -------
    DetectionLimits
        `decision`, `detection` and `quantification` in the input's units, and `signal`, the
        reading at the decision limit.

    Examples
    --------
    >>> import regpoly as rp
    >>> model = rp.fit([0, 1, 2, 3, 4], [0.1, 1.9, 4.1, 5.9, 8.0], degree=1, alpha=0)
    >>> limits = model.detection_limits()
    >>> round(limits.decision, 3), round(limits.detection, 3)
    (0.318, 0.636)
    """
    from regpoly.analysis.inverting.detection import detection_limits

    return detection_limits(self, alpha, beta, k, replicates, weight)


def optimize(
    self: Fitted,
    goal: Literal["max", "min"] | float = "max",
    bounds: Mapping[str, Any] | None = None,
) -> "list[Optimum]":
    """Find the inputs at which the model is highest, is lowest, or has a given value.

    It is a wide search and not a proof. A mixture keeps its total. It warns when the result lies
    far from every training row.

    Parameters
    ----------
    goal : "max", "min" or float
        Of all the inputs that give a value, those nearest the middle of the ranges are chosen.
    bounds : mapping, optional
        From an input to (low, high), or to one value or level to hold it at. The others stay in
        their training range, and a block at its first level.

    Returns
    -------
    list of Optimum
        One for each combination of levels, the best first, with `value`, `interval`, `inputs`,
        `on_bound`, `no_effect` and `far_from_data`.

    Examples
    --------
    >>> import regpoly as rp
    >>> model = rp.fit([0, 1, 2, 3, 4], [0, 5, 8, 9, 8], degree=2, alpha=0)
    >>> best = model.optimize()[0]
    >>> round(best.inputs["x"], 6), round(best.value, 6)
    (3.0, 9.0)
    >>> round(model.optimize(5)[0].inputs["x"], 6)
    1.0
    """
    from regpoly.analysis.optimizing.optimum import optimize

    return optimize(self, goal, bounds)


def stationary_point(self: Fitted, at: Mapping[str, Any] | None = None) -> "StationaryPoint":
    """For a model of degree 2, the point where it is level, and its shape there.

    Parameters
    ----------
    at : mapping, optional
        From an input to a value or level to hold it at. A factor that changes the surface's shape
        needs one; any other is at its first level.

    Returns
    -------
    StationaryPoint
        `inputs`, `value`, `kind` ("maximum", "minimum", "saddle" or "ridge"), and `eigenvalues`
        with their `directions`, in units in which each input runs from -1 to 1 over its range.

    Examples
    --------
    >>> import regpoly as rp
    >>> a, b = [0, 1, 2] * 3, [0] * 3 + [2] * 3 + [4] * 3
    >>> y = [(u - 1.5) ** 2 - (v - 1) ** 2 for u, v in zip(a, b)]
    >>> point = rp.fit({"a": a, "b": b, "y": y}, "y", degree=2, alpha=0).stationary_point()
    >>> point.kind, [round(value, 6) for value in point.inputs.values()]
    ('saddle', [1.5, 1.0])
    >>> [round(value, 6) for value in point.eigenvalues]
    [1.0, -4.0]
    """
    from regpoly.analysis.optimizing.stationary import stationary_point

    return stationary_point(self, at)


def next_runs(self: Fitted, n: int, bounds: Mapping[str, Any] | None = None) -> "Runs":
    """Where to measure next: the runs that most reduce the average variance of predictions.

    They take the model's terms as right. A setting that comes twice is to be measured twice.

    Parameters
    ----------
    n : int
        How many runs, up to 1,000.
    bounds : mapping, optional
        Where to run and to predict, as for `optimize`. A mixture keeps its total.

    Returns
    -------
    table
        A row for each run, with a column for each input.

    Examples
    --------
    >>> import regpoly as rp
    >>> model = rp.fit([0, 1, 1, 1, 4], [0.1, 1.9, 2.1, 2.0, 8.0], degree=1, alpha=0)
    >>> [run.x for run in model.next_runs(1)]
    [4.0]
    """
    from regpoly.analysis.optimizing.runs import next_runs

    return next_runs(self, n, bounds)
