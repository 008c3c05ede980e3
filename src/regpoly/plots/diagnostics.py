"""How the rows lie about a fit."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from regpoly.model.model import Model
from regpoly.plots import style, text
from regpoly.plots.sample import Sample, sample_of
from regpoly.plots.subjects import average_weight, model_of
from regpoly.rows.batches import Batch

_ROWS_IN_A_MEAN = 25


def predicted_vs_actual(model: Any, data: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Each row's prediction against its measured value. A perfect fit lies on the diagonal."""
    model = model_of(model)
    sample = sample_of(model, data, y)
    return _with_remarks(draw_predictions(style.dressed(ax), model, sample.rows), sample)


def residuals(model: Any, data: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Actual minus predicted, against predicted; scaled by √weight if the table has weights."""
    model = model_of(model)
    sample = sample_of(model, data, y)
    return _with_remarks(draw_residuals(style.dressed(ax), model, sample.rows), sample)


def _with_remarks(ax: Axes, sample: Sample) -> Axes:
    for words in sample.remarks:
        text.remark(ax, words)
    return ax


def draw_predictions(ax: Axes, model: Model, rows: Batch) -> Axes:
    predicted, target = model.polynomial(rows.x), text.shortened(model.target, 32)
    style.scatter(ax, rows.y, predicted)
    both = np.append(rows.y, predicted[np.isfinite(predicted)])
    limits = style.padded(both.min(), both.max())
    (diagonal,) = ax.plot(limits, limits, color=style.BLUE, linewidth=1.5)
    ax.set(xlim=limits, ylim=limits)
    text.label_axes(ax, f"actual {target}", f"predicted {target}")
    text.legend(ax, [(diagonal, "a perfect fit")], loc="upper left")
    return ax


def draw_residuals(ax: Axes, model: Model, rows: Batch) -> Axes:
    predicted = model.polynomial(rows.x)
    errors, name = rows.y - predicted, "residual"
    if rows.weights is not None:
        errors, name = errors * np.sqrt(rows.weights / average_weight(model)), "weighted residual"
    style.scatter(ax, predicted, errors)
    ax.axhline(0, color=style.INK, linewidth=1)
    groups = min(len(rows) // _ROWS_IN_A_MEAN, 15)
    if groups >= 4 and np.ptp(predicted) > 0:
        parts = np.array_split(np.argsort(predicted), groups)
        means = np.array([(predicted[part].mean(), errors[part].mean()) for part in parts])
        (trend,) = ax.plot(*means.T, "o-", color=style.VERMILION, markersize=3)
        text.legend(ax, [(trend, "local mean")], loc="upper left")
    text.label_axes(ax, f"predicted {text.shortened(model.target, 32)}", name)
    return ax
