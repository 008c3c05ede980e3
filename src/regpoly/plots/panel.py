"""One panel of a fit: rows, curves and bands along one input."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from regpoly.axes import Factor
from regpoly.model.model import Model
from regpoly.plots import style, text
from regpoly.plots.sample import Sample
from regpoly.plots.slices import Input, moved
from regpoly.plots.span import Span
from regpoly.plots.text import Entries
from regpoly.predict.intervals import confined_band
from regpoly.predict.points import fitted_at
from regpoly.predict.precision import average_weight, ruled_noise
from regpoly.predict.sections import resolved
from regpoly.support.compiled import Floats

_GRID, _FINEST_GRID = 400, 2_000
_NAMED_LEVELS = 24


@dataclass(frozen=True)
class Scene:
    """What all the panels of a picture share. The sample is the first model's."""

    models: list[tuple[str, Model]]
    sample: Sample
    band: str | None = None
    level: float = 0.95
    truth: Callable[[Any], Any] | None = None
    x_range: Any = None

    @cached_property
    def is_log(self) -> bool:
        return self.x_range is None and style.spans_decades(self.sample.given.y)


class Panel:
    def __init__(self, scene: Scene, along: Input) -> None:
        self._scene, self._along = scene, along
        self._is_factor = isinstance(along.column, Factor)
        self._places = scene.sample.settings[:, along.position]
        self._span = None if self._is_factor else Span.of(along, self._places, scene.x_range)
        self.grid = self._grid()
        self._heights = self._row_heights()
        self._curves = [self._curve(model) for _, model in scene.models]
        self._truth = None
        if scene.truth is not None:
            true = np.ravel(np.asarray(scene.truth(along.shown(self.grid)), np.float64))
            self._truth = np.broadcast_to(true, self.grid.shape)

    def _grid(self) -> Floats:
        column, span = self._along.column, self._span
        if isinstance(column, Factor):
            return np.arange(len(column.levels), dtype=np.float64)
        assert span is not None
        # A wide view must not leave the fitted range with only a few points.
        inner = np.clip(np.linspace(column.low, column.high, _GRID // 2), span.low, span.high)
        is_wide = span.high - span.low > 2 * (column.high - column.low)
        grid = np.union1d(span.grid(_GRID), inner if is_wide else [])
        return resolved(self._scene.sample.model, self._along.position, grid, _FINEST_GRID)

    def _row_heights(self) -> Floats:
        """With several inputs, each row's residual about this panel's curve."""
        sample, model = self._scene.sample, self._scene.sample.model
        if len(model.features) == 1:
            return sample.given.y
        on_curve = fitted_at(model, moved(sample, {self._along.position: self._places}))
        with np.errstate(all="ignore"):
            # The effects of the inputs add on the fit's scale, which a row on a bound is off.
            shifted = model.scale.inverse(
                on_curve + model.scale.forward(sample.given.y) - sample.fitted
            )
        return np.where(model.link.refuses(sample.given.y), sample.given.y, shifted)

    def _curve(self, model: Model) -> Floats:
        """The fit over the grid, and then the two edges of its band if there is one."""
        scene = self._scene
        points = moved(scene.sample, {self._along.position: self.grid}, model)
        fitted = fitted_at(model, points)
        values = model.scale.inverse(fitted)
        if scene.band is None:
            return values[None]
        rule = ruled_noise(model)
        noise = rule(points.encoded) if rule else 1 / average_weight(model)
        with np.errstate(over="ignore", invalid="ignore"):
            edges = confined_band(
                model, points, fitted, scene.level, noise * (scene.band == "prediction")
            )
        return np.array([values, *edges])

    def y_limits(self) -> tuple[float, float]:
        """Rows and truth decide. A curve that runs wild may leave the picture."""
        scene = self._scene
        sure = np.append(self._heights, [] if self._truth is None else self._truth)
        sure = sure[np.isfinite(sure) & ((sure > 0) | (not scene.is_log))]
        sure = sure if len(sure) else scene.sample.given.y
        low, high = sure.min(), sure.max()
        margin = 0.1 if scene.is_log else 0.3 if scene.x_range is None or scene.truth else 2
        curves = np.concatenate(self._curves, axis=None)
        drawn = np.append(
            np.clip(curves, *style.padded(low, high, margin, scene.is_log)), [low, high]
        )
        return style.padded(np.nanmin(drawn), np.nanmax(drawn), is_log=scene.is_log)

    def draw(self, ax: Axes, limits: tuple[float, float]) -> Entries:
        """Returns the entries for a legend."""
        entries = self.draw_rows(ax, limits)
        # Far beyond the limits, coordinates overflow in the renderer.
        is_log = self._scene.is_log
        floor, ceiling = style.padded(*limits, 1 if is_log else 1e4, is_log)
        drawn = [
            entry
            for position, curve in enumerate(self._curves)
            for entry in self._draw_model(ax, position, np.clip(curve, floor, ceiling))
        ]
        return drawn + entries

    def draw_rows(self, ax: Axes, limits: tuple[float, float]) -> Entries:
        """Everything but the models."""
        along, places, entries = self._along, self._places, []
        if self._is_factor:
            places = places + np.random.default_rng(0).uniform(-0.22, 0.22, len(places))
        style.scatter(ax, along.shown(places), self._heights)
        if self._truth is not None:
            (line,) = ax.plot(
                along.shown(self.grid), self._truth, ":", color=style.INK, lw=1.6, zorder=3
            )
            entries.append((line, "true curve"))
        entries += self._lay_out_range(ax, self._span) if self._span else self._name_levels(ax)
        if self._scene.is_log:
            style.logarithmic(ax, "y", limits[1] / limits[0])
        ax.set_ylim(*limits)
        text.label_axes(
            ax, *map(text.shortened, (along.column.name, self._scene.sample.model.target))
        )
        return entries

    def _draw_model(self, ax: Axes, position: int, curve: Floats) -> Entries:
        label, look = self._scene.models[position][0], style.line_style(position)
        x, colour, count = self._along.shown(self.grid), look["color"], len(self._curves)
        if self._is_factor:
            x = x + (position - (count - 1) / 2) * 0.5 / count
            size = 7 if len(x) <= _NAMED_LEVELS else 3
            look = {"color": colour, "ls": "", "marker": "Dos^vP"[position % 6], "ms": size}
        entries: Entries = [(ax.plot(x, curve[0], **look)[0], label)]
        if len(curve) > 1:
            shade = (
                ax.vlines(x, curve[1], curve[2], color=colour, lw=2)
                if self._is_factor
                else ax.fill_between(x, curve[1], curve[2], color=colour, alpha=0.17, lw=0)
            )
            entries += [(shade, self._band_label())] * (position == count - 1)
        return entries

    def _band_label(self) -> str:
        scene = self._scene
        exact = all(model.uncertainty.exact for _, model in scene.models)
        return f"{100 * scene.level:g}% {scene.band} interval{'' if exact else ' (approx.)'}"

    def _name_levels(self, ax: Axes) -> Entries:
        assert isinstance(self._along.column, Factor)
        levels = self._along.column.levels
        named = range(0, len(levels), -(-len(levels) // _NAMED_LEVELS))
        names = [text.shortened(levels[level], 18) for level in named]
        crowded = len(names) * (max(map(len, names)) + 1) > 32
        for label in text.name_ticks(ax.xaxis, named, names):
            if crowded:
                label.set(rotation=45, ha="right", rotation_mode="anchor", fontsize="x-small")
        ax.set_xlim(-0.6, len(levels) - 0.4)
        return []

    def _lay_out_range(self, ax: Axes, span: Span) -> Entries:
        along, left, right = self._along, span.low, span.high
        assert not isinstance(along.column, Factor)
        span.lay_out(ax, "x", 0.02 if self._scene.x_range is None else 0.0)
        low, high = along.column.low, along.column.high
        shades = [
            ax.axvspan(*along.shown(np.array(ends)), color=style.GREY, alpha=0.12, lw=0, zorder=0)
            for ends in ((left, min(low, right)), (max(high, left), right))
            if ends[1] - ends[0] > 1e-9 * (right - left)
        ]
        return [(shade, "outside the data") for shade in shades[:1]]
