"""The settings that some models' inputs may take, and each model as a function of them."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import msgspec
import numpy as np

from regpoly.analysis.optimizing.box import Box
from regpoly.axes import IDENTITY, MICROSECONDS, Column, Date, Factor, Variable, variables_of
from regpoly.fitted.fitted import Fitted
from regpoly.polynomial import Polynomial
from regpoly.predict.distance import is_far
from regpoly.predict.ranges import (
    is_outside,
    levels_of,
    named_bounds,
    range_of,
    to_user,
    warn_if_outside,
)
from regpoly.support.compiled import Floats
from regpoly.support.errors import ExtrapolationWarning, RegpolyError, listed, warn
from regpoly.support.limits import MAX_LEVELS


class Region:
    """A box with an axis for each numeric input, and the combinations of levels to try in it.

    An axis is the input after the first model's transform; for a mixture, the amount itself.
    """

    def __init__(self, models: Sequence[Fitted], bounds: Mapping[str, Any] | None) -> None:
        uses: dict[str, list[Column]] = {}
        for column in (column for model in models for column in model.columns):
            uses.setdefault(column.name, []).append(column)
        self.names = list(uses)
        self.bounds = named_bounds(bounds, self.names)
        self.blocks = {name for model in models for name in model.info.blocks}
        mixed = next((model for model in models if model.info.mixture), None)
        mixture = mixed.info.mixture if mixed else ()
        numeric = [own for own in uses.values() if not isinstance(own[0], Factor)]
        self.axes = [_axis(own, own[0].name in mixture) for own in numeric]
        ends = np.array([self._ends(axis) for axis in self.axes]).reshape(-1, 4)
        shares = np.array([axis.column.name in mixture for axis in self.axes], dtype=bool)
        low, high, usual_low, usual_high = ends.T.copy()
        total = _total(mixed, low[shares].sum(), high[shares].sum()) if mixed else 0.0
        self.box = Box(low, high, usual_low, usual_high, shares, total)
        self._factors = {
            name: self._levels(own) for name, own in uses.items() if isinstance(own[0], Factor)
        }

    def _ends(self, axis: Variable) -> tuple[float, ...]:
        """The bounds, without any stretch where the models are flat, and the training range."""
        column = axis.column
        assert not isinstance(column, Factor)
        low, high = range_of(axis, self.bounds.get(column.name), (column.low, column.high))
        if axis.held:
            low, high = np.clip([axis.low, axis.high], low, high).tolist()
        return low, high, axis.low, axis.high

    def _levels(self, columns: list[Any]) -> tuple[str, ...]:
        common = [own for own in columns[0].levels if all(own in c.levels for c in columns)]
        factor = Factor(columns[0].name, tuple(common))
        levels = levels_of(factor, self.bounds.get(factor.name))
        # A block shifts every setting alike, so one of its levels serves.
        is_unasked_block = factor.name in self.blocks and self.bounds.get(factor.name) is None
        return levels[:1] if is_unasked_block else levels

    def combinations(self) -> list[dict[str, str]]:
        if (count := math.prod(map(len, self._factors.values()))) > MAX_LEVELS:
            raise RegpolyError(
                f"the factors have {count:,} combinations of levels, and the limit is "
                f"{MAX_LEVELS:,}. Hold some of them at one level, with bounds."
            )
        choices = product(*self._factors.values())
        return [dict(zip(self._factors, levels, strict=True)) for levels in choices]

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
        box = self.box
        return {
            self.axes[a].column.name: "low"
            if (point[a] == box.low[a]) == (self.axes[a].transform.power >= 0)
            else "high"
            for a in box.free
            if point[a] in (box.low[a], box.high[a])
        }


def _axis(columns: list[Any], is_share: bool) -> Variable:
    """Over the range that all the models share, and held only where they all hold it."""
    first = columns[0]
    if any(type(own) is not type(first) for own in columns):
        raise RegpolyError(f"the models read {first.name!r} as different kinds. Fit them together.")
    ranges = [_moved(own, first, np.array([own.low, own.high])) for own in columns]
    low, high = float(max(own[0] for own in ranges)), float(min(own[1] for own in ranges))
    if low > high:
        raise RegpolyError(
            f"the models were fitted on ranges of {first.name!r} that do not overlap. "
            "Fit them on the same runs."
        )
    is_alike = all(own == first for own in columns)
    changes = {"low": low, "high": high, "held": first.held if is_alike and not is_share else None}
    if not isinstance(first, Date) and (is_share or (first.held and not is_alike)):
        changes["transform"] = IDENTITY
    return Variable(0, msgspec.structs.replace(first, **changes))


def _moved(old: Column, new: Column, values: Floats) -> Floats:
    """Values of one model's input as another counts them: dates may have different origins."""
    if isinstance(old, Date) and isinstance(new, Date):
        return _date_ratio(old, new) * values + new.elapsed(np.array(old.moment(0)).astype(float))
    return values


def _date_ratio(old: Column, new: Column) -> float:
    if isinstance(old, Date) and isinstance(new, Date):
        return MICROSECONDS[old.unit] / MICROSECONDS[new.unit]
    return 1.0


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
    """A model's polynomial at points of a region, for one combination of levels."""

    def __init__(
        self, model: Fitted, region: Region, levels: Mapping[str, str],
        polynomial: Polynomial | None = None,
    ) -> None:  # fmt: skip
        self.model, self.polynomial = model, polynomial or model.polynomial
        self._axes, self._variables = region.axes, variables_of(model.columns)
        place = {axis.column.name: a for a, axis in enumerate(self._axes)}
        self._fixed = np.array(
            [own.level is not None and levels[own.column.name] == own.level
             for own in self._variables], dtype=np.float64,
        )  # fmt: skip
        self.variable_of = {
            place[own.column.name]: v for v, own in enumerate(self._variables) if own.level is None
        }
        """For each axis that the model has, its variable."""
        self._converted = {
            a: v
            for a, v in self.variable_of.items()
            if self._variables[v].held or self._axes[a].column != self._variables[v].column
        }
        self._derivatives: dict[int, Polynomial] = {}

    def variables(self, points: Floats) -> Floats:
        if list(self.variable_of) == list(range(len(self._fixed))) and not self._converted:
            return points[:, : len(self._fixed)]
        x = np.tile(self._fixed, (len(points), 1))
        x[:, list(self.variable_of.values())] = points[:, list(self.variable_of)]
        for a, v in self._converted.items():
            x[:, v] = self._variables[v].of(self._raw(points, a))
        return x

    def _raw(self, points: Floats, a: int) -> Floats:
        axis, column = self._axes[a], self._variables[self.variable_of[a]].column
        return _moved(axis.column, column, axis.transform.inverse(points[:, a]))

    def __call__(self, points: Floats) -> Floats:
        return self.polynomial(self.variables(points))

    def slopes(self, points: Floats, axes: Sequence[int]) -> Floats:
        """Points × axes."""
        x, slopes = self.variables(points), np.zeros((len(points), len(axes)))
        for slope, a in zip(slopes.T, axes, strict=True):
            if (v := self.variable_of.get(a)) is None:
                continue
            if v not in self._derivatives:
                self._derivatives[v] = self.polynomial.derivative(v)
            slope[:] = self._derivatives[v](x)
            axis, variable = self._axes[a], self._variables[v]
            if axis.column != variable.column:
                with np.errstate(all="ignore"):
                    own = axis.transform.derivative(axis.transform.inverse(points[:, a]))
                    chain = variable.slope(self._raw(points, a)) / own
                slope *= np.nan_to_num(chain) * _date_ratio(axis.column, variable.column)
        return slopes

    def is_far(self, point: Floats) -> bool:
        return is_far(self.model, self.variables(point[None])[0])


def warn_of_far(what: str, model: Fitted) -> None:
    remedy = "Narrow the bounds, or measure there."
    footprint = model.info.footprint
    if (
        footprint
        and footprint.outline
        and footprint.outline.has_fixed_sum
        and not model.info.mixture
    ):
        remedy += " If inputs are shares of a whole, fit with --mixture (Structure(mixture=))."
    warn(
        f"{what} lies far from every training row, where the model is a guess: the rows leave "
        f"that corner of the ranges empty. {remedy}",
        ExtrapolationWarning,
    )
