"""The settings that some models' inputs may take, and each model as a function of them."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import msgspec
import numpy as np

from regpoly.analysis.optimizing.box import Box, Marks
from regpoly.axes import IDENTITY, Date, Factor, Variable
from regpoly.fitted.fitted import Fitted
from regpoly.predict.distance import is_far
from regpoly.predict.points import Points, fitted_at, slopes_at
from regpoly.predict.prediction import is_unreachable, warn_of_unreachable
from regpoly.predict.ranges import (
    is_outside,
    levels_of,
    named_bounds,
    range_of,
    recounted,
    to_user,
    unit_ratio,
    warn_if_outside,
)
from regpoly.predict.sections import corners_of, reach_of, resolved, to_input
from regpoly.support.compiled import Floats
from regpoly.support.errors import ExtrapolationWarning, RegpolyError, listed, warn
from regpoly.support.limits import MAX_LEVELS

# Of the further points that a sweep along an input with seasons or pieces looks at.
_MOST_STOPS = 1_000


class Region:
    """A box with an axis for each numeric input, and the combinations of levels to try in it.

    An axis is the input after the first model's transform; for a mixture, the amount itself.
    """

    def __init__(self, models: Sequence[Fitted], bounds: Mapping[str, Any] | None) -> None:
        self._users: dict[str, list[tuple[Fitted, int]]] = {}
        for model in models:
            for position, name in enumerate(model.features):
                self._users.setdefault(name, []).append((model, position))
        uses = {name: [m.columns[at] for m, at in users] for name, users in self._users.items()}
        self.names = list(uses)
        self.bounds = named_bounds(bounds, self.names)
        self.blocks = {name for model in models for name in model.info.blocks}
        mixed = next((model for model in models if model.info.mixture), None)
        mixture = mixed.info.mixture if mixed else ()
        numeric = [use for use in uses.values() if not isinstance(use[0], Factor)]
        self.axes = [_axis(use, use[0].name in mixture) for use in numeric]
        ends = np.array([self._ends(axis) for axis in self.axes]).reshape(-1, 4)
        shares = np.array([axis.column.name in mixture for axis in self.axes], dtype=bool)
        low, high, usual_low, usual_high = ends.T.copy()
        total = _total(mixed, low[shares].sum(), high[shares].sum()) if mixed else 0.0
        marks = list(map(self._marks, self.axes, ends))
        self.box = Box(low, high, usual_low, usual_high, shares, total, marks)
        self.factors = {
            name: self._levels(use) for name, use in uses.items() if isinstance(use[0], Factor)
        }

    def _ends(self, axis: Variable) -> tuple[float, ...]:
        """The bounds, without any stretch where the models are flat, and the training range."""
        column = axis.column
        assert not isinstance(column, Factor)
        low, high = range_of(axis, self.bounds.get(column.name), (column.low, column.high))
        if axis.held:
            reaches = [reach_of(*user) for user in self._users[column.name]]
            low, high = np.clip([np.min(reaches), np.max(reaches)], low, high).tolist()
        return low, high, axis.low, axis.high

    def _marks(self, axis: Variable, ends: Floats) -> Marks:
        corners, stops = [], []
        for model, position in self._users[axis.column.name]:
            column = model.columns[position]
            grid = recounted(axis.column, column, to_input(axis, ends[:2]))
            corners += recounted(column, axis.column, corners_of(model, position)).tolist()
            grid = resolved(model, position, grid, _MOST_STOPS)[1:-1]
            stops += recounted(column, axis.column, grid).tolist()
        found = (np.unique(axis.transform.forward(np.array(each))) for each in (corners, stops))
        return Marks(*(x[(ends[0] < x) & (x < ends[1])] for x in found))

    def _levels(self, columns: list[Any]) -> tuple[str, ...]:
        common = [level for level in columns[0].levels if all(level in c.levels for c in columns)]
        factor = Factor(columns[0].name, tuple(common))
        levels = levels_of(factor, self.bounds.get(factor.name))
        # A block shifts every setting alike, so one of its levels serves.
        is_unasked_block = factor.name in self.blocks and self.bounds.get(factor.name) is None
        return levels[:1] if is_unasked_block else levels

    def combinations(self) -> list[dict[str, str]]:
        if (count := math.prod(map(len, self.factors.values()))) > MAX_LEVELS:
            raise RegpolyError(
                f"the factors have {count:,} combinations of levels, and the limit is "
                f"{MAX_LEVELS:,}. Hold some of them at one level, with bounds."
            )
        choices = product(*self.factors.values())
        return [dict(zip(self.factors, levels, strict=True)) for levels in choices]

    def inputs(self, point: Floats, levels: Mapping[str, str]) -> dict[str, Any]:
        """A point in the user's units."""
        values = map(to_user, self.axes, point.tolist())
        found = {axis.column.name: value for axis, value in zip(self.axes, values, strict=True)}
        return {name: levels[name] if name in levels else found[name] for name in self.names}

    def warn_of_range(self, points: Sequence[Floats]) -> bool:
        """Once for each input that leaves its range at any point. Returns whether one does."""
        is_any = False
        for axis, values in zip(self.axes, np.transpose(points), strict=True):
            for value in values[is_outside(axis, values)][:1].tolist():
                warn_if_outside(axis, value)
                is_any = True
        return is_any

    def on_bound(self, point: Floats) -> dict[str, str]:
        found = {}
        for a in self.box.free:
            axis, low, high = self.axes[a], self.box.low[a], self.box.high[a]
            if point[a] in (low, high):
                is_low = (point[a] == low) == (axis.transform.power >= 0)
                found[axis.column.name] = "low" if is_low else "high"
        return found


def _axis(columns: list[Any], is_share: bool) -> Variable:
    """Over the range that all the models share, and held only where they all hold it."""
    first = columns[0]
    if any(type(column) is not type(first) for column in columns):
        raise RegpolyError(f"the models read {first.name!r} as different kinds. Fit them together.")
    ranges = [recounted(column, first, np.array([column.low, column.high])) for column in columns]
    low, high = float(max(ends[0] for ends in ranges)), float(min(ends[1] for ends in ranges))
    if low > high:
        raise RegpolyError(
            f"the models were fitted on ranges of {first.name!r} that do not overlap. "
            "Fit them on the same runs."
        )
    is_alike = all((c.held, c.transform) == (first.held, first.transform) for c in columns)
    is_alike &= all(np.array_equal(ranges[0], each) for each in ranges)
    changes = {"low": low, "high": high, "held": first.held if is_alike and not is_share else None}
    if not isinstance(first, Date) and (is_share or (first.held and not is_alike)):
        changes["transform"] = IDENTITY
    return Variable(0, msgspec.structs.replace(first, **changes))


def _total(model: Fitted, least: float, most: float) -> float:
    """What a mixture adds up to, which the bounds must allow."""
    footprint, names = model.info.footprint, listed(model.info.mixture)
    if footprint is None or footprint.total is None:
        raise RegpolyError(f"the model does not say what {names} add up to. Fit it with rp.fit.")
    total = float(f"{footprint.total:.14g}")
    if not least - 1e-12 * abs(total) <= total <= most + 1e-12 * abs(total):
        raise RegpolyError(
            f"{names} add up to {total:.8g}, but within these bounds their sum runs from "
            f"{least:.8g} to {most:.8g}. Widen the bounds."
        )
    return total


class Response:
    """A model on its own scale at points of a region. `levels` are one for all, or one for each."""

    def __init__(self, model: Fitted, region: Region, levels: Mapping[str, Any]) -> None:
        self.model, self.region, self.levels, self._axes = model, region, levels, region.axes
        positions = {name: position for position, name in enumerate(model.features)}
        names = (axis.column.name for axis in self._axes)
        self.position_of = {a: positions[name] for a, name in enumerate(names) if name in positions}
        """For each axis that the model has, its input."""
        self._levels = {
            position: list(map(column.levels.index, np.atleast_1d(levels[column.name])))
            for position, column in enumerate(model.columns)
            if isinstance(column, Factor)
        }

    def _settings(self, points: Floats) -> Floats:
        settings = np.empty((len(points), len(self.model.columns)), order="F")
        for position, levels in self._levels.items():
            settings[:, position] = levels
        for a, position in self.position_of.items():
            axis, column = self._axes[a], self.model.columns[position]
            settings[:, position] = recounted(axis.column, column, to_input(axis, points[:, a]))
        return settings

    def rows(self, points: Floats) -> Points:
        return Points.at(self.model.columns, self._settings(points))

    def __call__(self, points: Floats) -> Floats:
        return fitted_at(self.model, self.rows(points))

    def at(self, point: Floats) -> float:
        return float(self(point[None])[0])

    def optimal_value(self, point: Floats) -> float:
        """In the target's units, with a warning if no target gives the polynomial's value."""
        if is_unreachable(self.model.target_transform, fitted := self.at(point)):
            warn_of_unreachable(self.model, "at the optimum")
        return float(self.model.scale.inverse(fitted))

    def slopes(self, points: Floats, axes: Sequence[int]) -> Floats:
        """Points × axes."""
        settings, chain = self._settings(points), np.zeros(points.shape)
        for a, position in self.position_of.items():
            axis, values = self._axes[a], settings[:, position]
            if (transform := axis.transform).power != 1:
                # A root is upright at the end of its domain, so it is taken just inside.
                inside = np.nextafter(-transform.shift, np.inf) + 1e-30 * (transform.power > 0)
                np.maximum(values, inside, out=values)
            ratio = unit_ratio(axis.column, self.model.columns[position])
            with np.errstate(all="ignore"):
                chain[:, a] = ratio / transform.derivative(values)
        slopes = slopes_at(self.model, Points.at(self.model.columns, settings))
        with np.errstate(all="ignore"):
            slopes = slopes[:, [self.position_of.get(a, 0) for a in axes]] * chain[:, axes]
        return np.where(np.isnan(slopes), 0.0, slopes)

    def is_far(self, point: Floats) -> bool:
        return is_far(self.model, self.rows(point[None]).x[0])


def warn_of_far(what: str, model: Fitted) -> None:
    remedy = "Narrow the bounds, or measure there."
    outline = model.info.footprint and model.info.footprint.outline
    if outline and outline.has_fixed_sum and not model.info.mixture:
        remedy += " If inputs are shares of a whole, fit with --mixture (Structure(mixture=))."
    warn(
        f"{what} lies far from every training row, where the model is a guess: the rows leave "
        f"that corner of the ranges empty. {remedy}",
        ExtrapolationWarning,
    )
