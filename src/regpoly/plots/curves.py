"""Fits over their data."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from regpoly.plots import style, text
from regpoly.plots.manual import documented
from regpoly.plots.panel import Panel, Scene
from regpoly.plots.sample import sample_of
from regpoly.plots.slices import Input, most_influential, named_inputs, what_is_held
from regpoly.plots.subjects import check_comparable, labelled_models
from regpoly.support.checks import require, require_one_of
from regpoly.support.errors import RegpolyError, counted

MOST_PANELS = 12


@documented
def fit(
    models: Any,
    data: Any,
    y: Any = None,
    *,
    features: Sequence[str] | None = None,
    truth: Callable[[Any], Any] | None = None,
    band: Literal["prediction", "confidence"] | None = None,
    level: float = 0.95,
    x_range: tuple[Any, Any] | None = None,
    ax: Axes | Sequence[Axes] | None = None,
) -> Any:
    """One model or several, as curves over the data.

    With several inputs there is a panel for each: the others are held at their medians or
    commonest levels, and each row is drawn at its residual from that curve.

    Parameters
    ----------
    $models
    $rows
    features : list of str, optional
        The inputs to draw; by default all, or the 12 that move the predictions most.
    truth : function, optional
        From a panel's input to the true curve, which is drawn dotted.
    band : "prediction" or "confidence", optional
        Shade the interval of a new measurement, or of the mean.
    level : float
        Of the band.
    x_range : (low, high), optional
        To look beyond the data. Like `truth`, it is for a single panel.
    ax : Axes or list of Axes, optional
        One for each panel; by default they are on a new figure.

    Returns
    -------
    Axes, or an array of them

    $curve
    >>> model = rp.fit(data, "y", degree=2, alpha=0)
    >>> ax = rp.plots.fit(model, data, band="prediction")
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['degree 2', '95% prediction interval']
    """
    labelled = labelled_models(models)
    first = labelled[0][1]
    for _, other in labelled[1:]:
        check_comparable(first, other)
    if band is not None:
        require_one_of("band", ("prediction", "confidence"), band)
    require(truth is None or callable(truth), "truth", "a function of the input", truth)
    sample = sample_of(first, data, y).in_view()
    scene = Scene(labelled, sample, band, level, truth, x_range)
    given = None if ax is None else list(np.ravel(np.asarray(ax, dtype=object)))
    inputs = _inputs(scene, features, None if given is None else len(given))
    panels = [Panel(scene, along) for along in inputs]
    if given is None and len(panels) > 1:  # Small panels have no corner to spare.
        axes = style.new_axes(len(panels), (3.5, 2.9))
        entries = draw_panels(panels, axes)
        text.legend(axes[0].figure.figure, entries, "outside upper center", ncols=4)
    else:
        axes = list(map(style.dressed, (given or [None])[: len(panels)]))
        text.legend(axes[0], draw_panels(panels, axes))
    remarks = sample.remarks
    if features is None and len(inputs) < len(first.features):
        remarks.append(f"the {len(inputs)} most influential of {len(first.features):,} inputs")
    text.remarks(axes[0], remarks + what_is_held(first, 1))
    return axes[0] if len(axes) == 1 else np.array(axes, dtype=object)


def _inputs(scene: Scene, features: Sequence[str] | None, axes: int | None) -> list[Input]:
    if features is None:
        chosen = most_influential(scene.sample, axes or MOST_PANELS)
    else:
        chosen = named_inputs(scene.sample.model, features)
    if axes is not None and axes < len(chosen):
        raise RegpolyError(
            f"{counted(len(chosen), 'panel')} cannot go on {axes} Axes. Give one for each feature."
        )
    if len(chosen) > 1 and (scene.truth is not None or scene.x_range is not None):
        raise RegpolyError("truth and x_range are for one panel. Name its input in features.")
    return chosen


def draw_panels(panels: Sequence[Panel], axes: Sequence[Axes]) -> text.Entries:
    """All on one scale, so that the steeper curve is the larger effect. Returns the legend."""
    ends = np.array([panel.y_limits() for panel in panels])
    limits = ends[:, 0].min(), ends[:, 1].max()
    entries = [panel.draw(ax, limits) for panel, ax in zip(panels, axes, strict=True)]
    return entries[0]
