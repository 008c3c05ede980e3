"""A model over two inputs at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import Locator, LogLocator, MaxNLocator

from regpoly.axes import Factor
from regpoly.model.model import Model
from regpoly.plots import style, text
from regpoly.plots.manual import documented
from regpoly.plots.sample import Sample, sample_of
from regpoly.plots.slices import Input, interactions, moved, named_inputs, what_is_held
from regpoly.plots.span import Span
from regpoly.plots.subjects import model_of
from regpoly.predict.points import fitted_at
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError

_MESH, _BANDS = 71, 10


@documented
def contours(
    model: Any,
    data: Any,
    y: Any = None,
    *,
    features: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The prediction over two inputs, with the others at typical values, and where the rows lie.

    Parameters
    ----------
    $model
    $rows
    features : two str, optional
        The inputs across and up; by default the pair that interacts most.
    $ax

    $surface
    >>> model = rp.fit(data, "y", degree=3, alpha=0)
    >>> ax = rp.plots.contours(model, data, features=["b", "a"])
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('b', 'a')
    """
    model = model_of(model)
    sample = sample_of(model, data, y).in_view()
    across, up = _pair(model, sample, features)
    remarks = sample.remarks + what_is_held(model, 2)
    return draw_contours(style.dressed(ax), sample, across, up, remarks)


def _pair(model: Model, sample: Sample, features: Sequence[str] | None) -> list[Input]:
    if features is None:
        pair = [along for _, *both in interactions(sample)[:1] for along in both]
    else:
        pair = named_inputs(model, features)
    names = {along.column.name for along in pair if not isinstance(along.column, Factor)}
    if len(pair) != 2 or len(names) != 2 or names == set(model.info.mixture):
        raise RegpolyError(
            "contours need two inputs that are numbers or dates, and that can vary apart. "
            "Name two in features, or draw one at a time with fit."
        )
    return pair


def draw_contours(
    ax: Axes, sample: Sample, across: Input, up: Input, remarks: Sequence[str] = ()
) -> Axes:
    model, pair = sample.model, (across, up)
    spans = [Span.of(along, sample.settings[:, along.position]) for along in pair]
    mesh = np.meshgrid(*(span.grid(_MESH) for span in spans))
    settings = {along.position: grid.ravel() for along, grid in zip(pair, mesh, strict=True)}
    fitted = fitted_at(model, moved(sample, settings))
    heights = np.ma.masked_invalid(model.scale.inverse(fitted).reshape(_MESH, _MESH))
    levels = _levels(heights.compressed(), sample.given.y)
    x, y = (along.shown(grid) for along, grid in zip(pair, mesh, strict=True))
    if len(levels):
        # Only the light end of the map, so that black lines and labels read on all of it.
        bands = colormaps["YlGnBu"](np.linspace(0.03, 0.52, len(levels) + 1))
        ends = min(heights.min(), levels[0]), max(heights.max(), levels[-1])
        ax.contourf(x, y, heights, np.insert(style.padded(*ends), 1, levels), colors=bands)
    for span, side in zip(spans, "xy", strict=True):
        span.lay_out(ax, side, 0.02)
    if len(levels):
        lines = ax.contour(x, y, heights, levels, colors=style.INK, linewidths=0.7, linestyles="-")
        ax.clabel(lines, fmt="%.8g", fontsize="x-small")
    x, y = (along.shown(sample.settings[:, along.position]) for along in pair)
    style.scatter(ax, x, y, style.INK)
    ax.grid(False)
    text.label_axes(ax, *(text.shortened(along.column.name) for along in pair))
    text.remarks(ax, remarks)
    title = ax.set_title("", loc="left", fontsize="medium", pad=6 + 8 * len(remarks))
    text.write(title, text.shortened(model.target, 24))
    return ax


def _levels(heights: Floats, measured: Floats) -> Floats:
    """Round values, near those that were measured: a corner that runs wild gets no lines."""
    near = np.clip(heights, *style.padded(measured.min(), measured.max(), 0.25))
    if not len(near) or np.ptp(near) <= 1e-12 * np.abs(near).max():
        return np.zeros(0)
    low, high = near.min(), near.max()
    locator: Locator = MaxNLocator(_BANDS, steps=[1, 2, 2.5, 5, 10])
    if style.spans_decades(near):
        locator = LogLocator(subs=(1, 2, 5) if high < 1e4 * low else (1,))
    ticks = locator.tick_values(low, high)
    return np.array([tick for tick in ticks if low < tick < high])
