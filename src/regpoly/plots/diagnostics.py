"""How the rows lie about a fit."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.special import betaincinv, ndtri

from regpoly.plots import style, text
from regpoly.plots.manual import documented
from regpoly.plots.sample import Sample, sample_of
from regpoly.plots.subjects import model_of
from regpoly.predict.points import noise_at
from regpoly.predict.precision import average_weight
from regpoly.support.compiled import Floats

_ROWS_IN_A_MEAN, _JOINED_ROWS = 25, 100


@documented
def predicted_vs_actual(model: Any, data: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Each row's prediction against its measured value. A perfect fit lies on the diagonal.

    $of_rows
    >>> rp.plots.predicted_vs_actual(model, data).get_ylabel()
    'predicted y'
    """
    return _drawn(draw_predictions, model, data, y, ax)


@documented
def residuals(model: Any, data: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Actual minus predicted, against predicted; scaled by √weight where weights or the noise vary.

    A curve in them is a missing term, and a funnel calls for weights. Outliers are ringed.

    $of_rows
    >>> rp.plots.residuals(model, data).get_xlabel()
    'predicted y'
    """
    return _drawn(draw_residuals, model, data, y, ax)


@documented
def qq(model: Any, data: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """The studentized residuals against normal quantiles. Normal noise follows the line.

    $of_rows
    >>> rp.plots.qq(model, data).get_xlabel()
    'normal quantile'
    """
    return _drawn(draw_quantiles, model, data, y, ax)


@documented
def run_order(model: Any, data: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """The studentized residuals in the order of the rows, where a drift or a step shows.

    $of_rows
    >>> rp.plots.run_order(model, data).get_ylabel()
    'studentized residual'
    """
    return _drawn(draw_order, model, data, y, ax)


def _drawn(
    draw: Callable[[Axes, Sample], Axes], model: Any, data: Any, y: Any, ax: Axes | None
) -> Axes:
    sample = sample_of(model_of(model), data, y).in_view()
    ax = draw(style.dressed(ax), sample)
    text.remarks(ax, sample.remarks)
    return ax


def draw_predictions(ax: Axes, sample: Sample) -> Axes:
    actual, predicted = sample.given.y, sample.predicted
    style.scatter(ax, actual, predicted)
    both = np.append(actual, predicted[np.isfinite(predicted)])
    if is_log := style.spans_decades(both):
        for side in "xy":
            style.logarithmic(ax, side, both.max() / both.min())
    limits = style.padded(both.min(), both.max(), is_log=is_log)
    (diagonal,) = ax.plot(limits, limits, color=style.BLUE, linewidth=1.5)
    ax.set(xlim=limits, ylim=limits)
    target = text.shortened(sample.model.target, 32)
    text.label_axes(ax, f"actual {target}", f"predicted {target}")
    text.legend(ax, [(diagonal, "a perfect fit")], loc="upper left")
    return ax


def draw_residuals(ax: Axes, sample: Sample) -> Axes:
    model, predicted, weights = sample.model, sample.predicted, sample.known_weights
    errors, name = sample.given.y - predicted, "residual"
    if weights is not None:
        errors, name = errors * np.sqrt(weights / average_weight(model)), "weighted residual"
    if model.noise:  # The funnel that the model knows of would hide one that it does not.
        noise = noise_at(model, sample.points, sample.fitted)
        errors, name = errors * np.sqrt(np.nanmean(noise) / noise), "weighted residual"
    if style.spans_decades(predicted):
        style.logarithmic(ax, "x", predicted.max() / predicted.min())
    _about_zero(ax, sample, predicted, errors)
    text.label_axes(ax, f"predicted {text.shortened(model.target, 32)}", name)
    return ax


def draw_order(ax: Axes, sample: Sample) -> Axes:
    rows, (errors, name) = sample.given.positions().astype(float) + 1, _standardised(sample)
    _about_zero(ax, sample, rows, errors)
    if len(rows) < _JOINED_ROWS:
        ax.plot(rows, errors, color=style.GREY, linewidth=0.6, alpha=0.6, zorder=0.9)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    text.label_axes(ax, "row, in the order of the data", name)
    return ax


def draw_quantiles(ax: Axes, sample: Sample) -> Axes:
    errors, name = _standardised(sample)
    order = np.argsort(errors)[: np.isfinite(errors).sum()]
    count, ranks = len(order), np.arange(1, len(order) + 1)
    expected = ndtri((ranks - 0.375) / (count + 0.25))
    style.scatter(ax, expected, errors[order])
    # The k-th smallest of n uniform numbers has a beta distribution.
    some = np.unique(np.searchsorted(expected, np.linspace(-5, 5, 200)).clip(0, count - 1))[:count]
    low, high = (ndtri(betaincinv(ranks[some], count + 1 - ranks[some], p)) for p in (0.025, 0.975))
    band = ax.fill_between(expected[some], low, high, color=style.BLUE, alpha=0.13, linewidth=0)
    line = ax.axline((0, 0), slope=1, color=style.BLUE, linewidth=1.5)
    outliers = _outliers(ax, expected, errors[order], sample.diagnosis["outlier"][order])
    entries = [(line, "normal noise"), (band, "95% range of each point"), *outliers]
    text.legend(ax, entries, loc="upper left")
    text.label_axes(ax, "normal quantile", name)
    return ax


def _standardised(sample: Sample) -> tuple[Floats, str]:
    """Studentized, if the model knows its leverages and its noise."""
    studentized = sample.diagnosis["studentized"]
    if np.isfinite(studentized).any():
        return studentized, "studentized residual"
    errors = sample.diagnosis["residual"] * np.sqrt(sample.weights)
    return errors / (np.sqrt(np.nanmean(errors**2)) or 1.0), "residual over its deviation"


def _about_zero(ax: Axes, sample: Sample, x: Floats, errors: Floats) -> None:
    style.scatter(ax, x, errors)
    ax.axhline(0, color=style.INK, linewidth=1)
    entries = _outliers(ax, x, errors, sample.diagnosis["outlier"])
    known = np.flatnonzero(np.isfinite(x) & np.isfinite(errors))
    groups = min(len(known) // _ROWS_IN_A_MEAN, 15)
    if groups >= 4 and np.ptp(x[known]) > 0:
        parts = np.array_split(known[np.argsort(x[known])], groups)
        means = np.array([(x[part].mean(), errors[part].mean()) for part in parts])
        (line,) = ax.plot(*means.T, "o-", color=style.BLUE, markersize=3)
        entries.insert(0, (line, "local mean"))
    text.legend(ax, entries, ncols=2)


def _outliers(ax: Axes, x: Floats, y: Floats, flagged: Any) -> text.Entries:
    if not flagged.any():
        return []
    (rings,) = ax.plot(x[flagged], y[flagged], "o", color=style.VERMILION, fillstyle="none", ms=8)
    return [(rings, "outlier")]
