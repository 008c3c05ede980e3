"""One panel of a fit: rows, curves and bands along one input."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from regpoly.columns import Date, Factor
from regpoly.model.model import Model
from regpoly.model.ranges import range_of
from regpoly.plots import style, text
from regpoly.plots.slices import Input, is_logged, recoded, typical_row
from regpoly.plots.subjects import average_weight
from regpoly.rows.batches import Batch
from regpoly.support.compiled import Floats

_GRID = 400
_NAMED_LEVELS = 24

Entries = list[tuple[Any, str]]


@dataclass(frozen=True)
class Scene:
    """What all the panels of a picture share. The rows are in the first model's variables."""

    models: list[tuple[str, Model]]
    rows: Batch
    band: str | None = None
    level: float = 0.95
    truth: Callable[[Any], Any] | None = None
    x_range: Any = None

    @property
    def first(self) -> Model:
        return self.models[0][1]

    @cached_property
    def typical(self) -> Floats:
        return typical_row(self.first, self.rows.x)

    @cached_property
    def residuals(self) -> Floats:
        return self.rows.y - self.first.polynomial(self.rows.x)


class Panel:
    def __init__(self, scene: Scene, along: Input) -> None:
        self._scene, self._along = scene, along
        self._is_factor = isinstance(along.column, Factor)
        self._places = along.places(scene.rows.x)
        self.grid = self._grid()
        self.grid_rows = along.moved(scene.typical, self.grid)
        self._heights = self._row_heights()
        self._curves = [self._curve(model) for _, model in scene.models]
        self._truth = None
        if scene.truth is not None:
            true = np.ravel(np.asarray(scene.truth(along.shown(self.grid)), np.float64))
            self._truth = np.broadcast_to(true, self.grid.shape)

    def _grid(self) -> Floats:
        if isinstance(self._along.column, Factor):
            return np.arange(len(self._along.column.levels), dtype=np.float64)
        low, high = self._fitted_range()
        ends = min(low, self._places.min()), max(high, self._places.max())
        if self._scene.x_range is not None:
            variable = self._scene.first.formula.variables[self._along.variables.start]
            ends = range_of(variable, self._scene.x_range)
        if ends[0] == ends[1]:
            ends = style.padded(*ends)
        # A wide view must not leave the fitted range with only a few points.
        inner = np.clip(np.linspace(low, high, _GRID // 2), *ends)
        is_wide = ends[1] - ends[0] > 2 * (high - low)
        return np.union1d(np.linspace(*ends, _GRID), inner if is_wide else [])

    def _fitted_range(self) -> tuple[float, float]:
        variable = self._scene.first.formula.variables[self._along.variables.start]
        return variable.low, variable.high

    def _row_heights(self) -> Floats:
        """With several inputs, each row's residual about this panel's curve."""
        scene = self._scene
        if len(scene.first.features) == 1:
            return scene.rows.y
        if self._is_factor:
            on_curve = scene.first.polynomial(self.grid_rows)[self._places.astype(np.int64)]
        else:
            on_curve = scene.first.polynomial(self._along.moved(scene.typical, self._places))
        return on_curve + scene.residuals

    def _curve(self, model: Model) -> Floats:
        """The fit over the grid, and then the two edges of its band if there is one."""
        scene = self._scene
        x = recoded(self.grid_rows, scene.first, model)
        values = model.polynomial(x)
        if scene.band is None:
            return values[None]
        noise = 1 / average_weight(model) if scene.band == "prediction" else 0.0
        with np.errstate(over="ignore", invalid="ignore"):
            half = model.uncertainty.half_widths(x, scene.level, noise)
            return np.array([values, values - half, values + half])

    def y_limits(self) -> tuple[float, float]:
        """Rows and truth decide. A curve that runs wild may leave the picture."""
        sure = np.append(self._heights, [] if self._truth is None else self._truth)
        low, high = sure[np.isfinite(sure)].min(), sure[np.isfinite(sure)].max()
        room = (high - low) * (0.3 if self._scene.x_range is None or self._scene.truth else 2)
        drawn = np.clip(np.concatenate(self._curves, axis=None), low - room, high + room)
        return style.padded(np.nanmin(np.append(drawn, low)), np.nanmax(np.append(drawn, high)))

    def draw(self, ax: Axes, limits: tuple[float, float]) -> Entries:
        """Returns the entries for a legend."""
        entries = self.draw_rows(ax, limits)
        # Far beyond the limits, coordinates overflow in the renderer.
        floor, ceiling = style.padded(*limits, 1e4)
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
        entries += self._name_levels(ax) if self._is_factor else self._lay_out_range(ax)
        ax.set_ylim(*limits)
        text.label_axes(ax, *map(text.shortened, (along.column.name, self._scene.first.target)))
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
            band = (
                ax.vlines(x, curve[1], curve[2], color=colour, lw=2)
                if self._is_factor
                else ax.fill_between(x, curve[1], curve[2], color=colour, alpha=0.17, lw=0)
            )
            entries += [(band, self._band_label())] * (position == count - 1)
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
        ax.set_xticks(named, names)
        crowded = len(names) * (max(map(len, names)) + 1) > 32
        for label, name in zip(ax.get_xticklabels(), names, strict=True):
            text.write(label, name)
            if crowded:
                label.set(rotation=45, ha="right", rotation_mode="anchor", fontsize="x-small")
        ax.set_xlim(-0.6, len(levels) - 0.4)
        return []

    def _lay_out_range(self, ax: Axes) -> Entries:
        along, (left, right) = self._along, self.grid[[0, -1]]
        if is_logged(along.column) and right - left > np.log(4):
            ax.set_xscale("log")
            style.log_ticks(ax.xaxis, np.exp(min(2 * (right - left), 700)))
        elif isinstance(along.column, Date):
            locator = AutoDateLocator(minticks=3, maxticks=7)
            ax.xaxis.set_major_locator(locator)
            ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        margin = 0.02 if self._scene.x_range is None else 0.0
        ax.set_xlim(*along.shown(np.array(style.padded(left, right, margin))))
        low, high = self._fitted_range()
        shades = [
            ax.axvspan(*along.shown(np.array(ends)), color=style.GREY, alpha=0.12, lw=0, zorder=0)
            for ends in ((left, min(low, right)), (max(high, left), right))
            if ends[0] < ends[1]
        ]
        return [(shade, "outside the data") for shade in shades[:1]]
