"""A descent as an animation."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes

from regpoly.axes import Factor
from regpoly.plots import style, text
from regpoly.plots.descent import cost, history_of, step_name
from regpoly.plots.diagnostics import draw_predictions
from regpoly.plots.manual import documented
from regpoly.plots.panel import Panel, Scene
from regpoly.plots.sample import Sample, sample_of
from regpoly.plots.slices import inputs_of, moved
from regpoly.plots.subjects import model_of
from regpoly.polynomial import Polynomial
from regpoly.solvers.history import History
from regpoly.support.checks import is_whole, require

# Every row is drawn again in every frame.
_FILMED_ROWS = 2_000
_FRAME_MILLISECONDS = 125

Mover = Callable[[Polynomial], None]


class _Film(FuncAnimation):
    """An animation that needs no video encoder, as a GIF or in a notebook."""

    def save(self, filename: Any, writer: Any = None, *args: Any, **kwargs: Any) -> None:
        if writer is None and os.fspath(filename).lower().endswith(".gif"):
            writer = "pillow"
        super().save(filename, writer, *args, **kwargs)

    def _repr_html_(self) -> str:
        from matplotlib import pyplot

        player = self.to_jshtml()
        # A notebook would show the open figure too, as a still under the player.
        pyplot.close(self._fig)  # type: ignore[attr-defined]
        return player


@documented
def animation(
    model: Any,
    data: Any,
    y: Any = None,
    *,
    truth: Callable[[Any], Any] | None = None,
    frames: int = 40,
    ax: Axes | None = None,
) -> FuncAnimation:
    """The fit closing in on the data, beside the falling cost.

    One input shows the curve, and several show predicted against actual.

    Parameters
    ----------
    $model
        It must have been fitted by a descent.
    $rows
    truth : function, optional
        From the one input to the true curve, which is drawn dotted.
    frames : int
        At most so many, at growing intervals.
    ax : Axes, optional
        Draw the fit there, and leave the cost out.

    Returns
    -------
    matplotlib.animation.FuncAnimation
        It plays in a notebook, and saves as a GIF without a video encoder.

    $curve
    >>> model = rp.fit(data, "y", degree=2, alpha=0, solver="gd")
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     rp.plots.animation(model, data, frames=3).save(pathlib.Path(folder, "descent.gif"))
    """
    model = model_of(model)
    history = history_of(model)
    require(is_whole(frames, 2), "frames", "a whole number, 2 or more", frames)
    is_curve = len(model.features) == 1 and not isinstance(model.columns[0], Factor)
    require(is_curve or truth is None, "truth", "None unless there is one numeric input", truth)
    sample = sample_of(model, data, y, _FILMED_ROWS)
    main, *beside = style.new_axes(2, (4.4, 3.5)) if ax is None else [style.dressed(ax)]
    move = _curve(main, sample, truth) if is_curve else _cloud(main, sample)
    dots = [cost(model, ax=side).plot([], [], "o", color=style.VERMILION)[0] for side in beside]
    text.remarks(main, sample.remarks)
    coefficients = history.coefficients

    def show(record: int) -> list[Any]:
        step, height = history.iterations[record], history.costs[record]
        move(history.polynomial(coefficients[record]))
        main.set_title(f"{step_name(model)} {step:,}", loc="left")
        for dot in dots:
            dot.set_data([step], [height])
        return []

    figure: Any = main.figure.figure
    show(0)
    if ax is None:  # Laying out once is quicker, and keeps the frames from jittering.
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
    return _Film(figure, show, _records(history, frames), interval=_FRAME_MILLISECONDS)


def _records(history: History, frames: int) -> list[int]:
    """Steps at growing intervals, since a descent slows down; always the first and the last."""
    if len(history.iterations) <= frames:
        return list(range(len(history.iterations)))
    steps = np.geomspace(history.iterations[-1], 1, frames - 1).round()
    return np.unique([0, *np.searchsorted(history.iterations, steps)]).tolist()


def _curve(ax: Axes, sample: Sample, truth: Callable[[Any], Any] | None) -> Mover:
    model, along = sample.model, inputs_of(sample.model)[0]
    panel = Panel(Scene([("", model)], sample, truth=truth), along)
    entries = panel.draw_rows(ax, panel.y_limits())
    x = moved(sample, {along.position: panel.grid}).x

    def heights(polynomial: Polynomial) -> Any:
        return model.scale.inverse(polynomial(x))

    last = heights(model.polynomial)
    (line,) = ax.plot(along.shown(panel.grid), last, **style.line_style(0))
    # Placed for the last frame and then fixed, or the legend would dodge the moving curve.
    corner = "upper left" if last[0] < last[-1] else "upper right"
    text.legend(ax, [(line, "fit so far"), *entries], loc=corner)
    return lambda polynomial: line.set_ydata(heights(polynomial))


def _cloud(ax: Axes, sample: Sample) -> Mover:
    dots, inverse = draw_predictions(ax, sample).collections[-1], sample.model.scale.inverse
    actual, x = sample.given.y, sample.points.x
    return lambda polynomial: dots.set_offsets(np.column_stack([actual, inverse(polynomial(x))]))
