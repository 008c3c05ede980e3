"""The highest or lowest point of a model within bounds.

A polynomial can have many local optima, so the search is wide first and exact last: thousands of
points, the best few hundred swept along each input in turn, and the best of those polished.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy.optimize import minimize

from regpoly.columns import Factor
from regpoly.export import Formula
from regpoly.inference.uncertainty import Uncertainty
from regpoly.model.ranges import range_of, shown, to_user, warn_if_outside
from regpoly.polynomial import Polynomial
from regpoly.support.checks import require, require_one_of
from regpoly.support.compiled import Floats
from regpoly.support.errors import ExtrapolationWarning, RegpolyError, listed, warn
from regpoly.support.limits import MAX_LEVELS
from regpoly.support.names import find_name

_SAMPLES, _SWEPT, _SWEEPS, _POLISHED = 4096, 192, 3, 8


@dataclass(frozen=True)
class Optimum:
    value: float
    interval: tuple[float, float] | None
    """The 95% confidence interval of the value at these inputs, if the noise could be measured."""
    inputs: dict[str, Any]
    on_bound: dict[str, str]
    """The inputs that a bound holds back, each with "low" or "high"."""
    no_effect: tuple[str, ...]
    """The inputs that do not change the value there. They are given at mid-range."""
    far_from_data: bool
    """Whether no training row is near, although every input may be within its range."""

    def __str__(self) -> str:
        flags = {name: f"  (at its {side} bound)" for name, side in self.on_bound.items()}
        flags |= dict.fromkeys(self.no_effect, "  (no effect)")
        lines = [f"  {name} = {shown(x)}{flags.get(name, '')}" for name, x in self.inputs.items()]
        ends = "" if self.interval is None else " (95%: {:.6g} to {:.6g})".format(*self.interval)
        return "\n".join([f"{self.value:.8g}{ends} at", *lines])


def optimize(
    formula: Formula, uncertainty: Uncertainty, goal: str, bounds: Mapping[str, Any]
) -> list[Optimum]:
    require_one_of("goal", ("max", "min"), goal)
    require(isinstance(bounds, Mapping), "bounds", "a mapping such as {'x': (0, 1)}", bounds)
    names = [column.name for column in formula.columns]
    bounds = {find_name(name, names, "the model"): own for name, own in bounds.items()}
    factors = [column for column in formula.columns if isinstance(column, Factor)]
    choices = [_levels(factor, bounds.get(factor.name)) for factor in factors]
    if (count := math.prod(map(len, choices))) > MAX_LEVELS:
        raise RegpolyError(
            f"the factors have {count:,} combinations of levels, and the limit is {MAX_LEVELS:,}. "
            "Hold some of them at one level, with bounds."
        )
    surface = _Surface(formula.polynomial, -1.0 if goal == "max" else 1.0)
    factor_names = [factor.name for factor in factors]
    found = [
        _optimum(
            formula, uncertainty, surface, bounds, dict(zip(factor_names, levels, strict=True))
        )
        for levels in product(*choices)
    ]
    return sorted(found, key=lambda optimum: surface.sign * optimum.value)


def _levels(factor: Factor, wanted: Any) -> tuple[str, ...]:
    if wanted is None:
        return factor.levels
    given = wanted if isinstance(wanted, tuple | list) else [wanted]
    levels = tuple(str(own).lower() if isinstance(own, bool) else str(own) for own in given)
    if not levels or not set(levels) <= set(factor.levels):
        raise RegpolyError(
            f"{factor.name!r} has the levels {listed(factor.levels)}, not {wanted!r}."
        )
    return levels


def _optimum(
    formula: Formula,
    uncertainty: Uncertainty,
    surface: "_Surface",
    bounds: Mapping[str, Any],
    levels: dict[str, str],
) -> Optimum:
    box = [
        range_of(variable, bounds.get(variable.column.name))
        if variable.level is None
        else (float(levels[variable.column.name] == variable.level),) * 2
        for variable in formula.variables
    ]
    low, high = np.array(box).T
    x, idle = surface.lowest(low, high)
    inputs: dict[str, Any] = {column.name: levels.get(column.name) for column in formula.columns}
    on_bound, no_effect = {}, []
    for v, variable in enumerate(formula.variables):
        name = variable.column.name
        if variable.level is None:
            inputs[name] = to_user(variable, x[v])
            warn_if_outside(variable, x[v])
            if idle[v]:
                no_effect.append(name)
            elif low[v] < high[v] and x[v] in (low[v], high[v]):
                on_bound[name] = "low" if x[v] == low[v] else "high"
    value, interval = float(formula.polynomial(x[None])[0]), None
    if uncertainty.sigma is not None:
        half = float(uncertainty.half_widths(x[None], 0.95, 0.0)[0])
        interval = value - half, value + half
    if far := bool(uncertainty.is_far_from_rows(x[None])[0]):
        warn(
            f"the optimum, {value:.6g}, lies far from every training row, where the model is a "
            "guess: inputs that vary together leave corners of their ranges empty. Narrow the "
            "bounds, or measure there.",
            ExtrapolationWarning,
        )
    return Optimum(value, interval, inputs, on_bound, tuple(no_effect), far)


class _Surface:
    """sign × polynomial, to be minimised."""

    def __init__(self, polynomial: Polynomial, sign: float) -> None:
        self.sign, self._polynomial = sign, polynomial
        used = np.unique(polynomial.nonzero()[0])
        self._slopes = {v: polynomial.derivative(v) for v in used[used >= 0].tolist()}

    def __call__(self, x: Floats) -> Floats:
        return self.sign * self._polynomial(x)

    def lowest(self, low: Floats, high: Floats) -> tuple[Floats, np.ndarray]:
        """The point, and which variables have no effect at it."""
        free = [v for v in self._slopes if low[v] < high[v]]
        shares = np.random.default_rng(0).uniform(-0.15, 1.15, (_SAMPLES, len(low)))
        points = _between(low, high, shares)
        values = self(points)
        spread = float(np.ptp(values))
        best = points[np.argmin(values)]
        if free and spread:
            # The best samples crowd into one basin, so as many again are taken as they come.
            starts = np.vstack([points[np.argsort(values)[:_SWEPT]], points[:_SWEPT]])
            for v in free * _SWEEPS:
                lines = self._lines(starts, v, low, high)
                starts = lines[np.arange(len(starts)), self._along(lines).argmin(axis=1)]
            _, distinct = np.unique(self(starts), return_index=True)
            ends = [self._polish(starts[i], free, low, high, spread) for i in distinct[:_POLISHED]]
            best = min(ends, key=lambda point: self(point[None])[0])
        idle = np.zeros(len(low), dtype=bool)
        for v in np.flatnonzero(low < high).tolist():
            line = self._along(self._lines(best[None], v, low, high))
            idle[v] = np.ptp(line) <= 1e-11 * spread + 1e-15 * np.abs(line).max()
            if idle[v]:
                best[v] = (low[v] + high[v]) / 2
        return best, idle

    def _lines(self, points: Floats, v: int, low: Floats, high: Floats) -> Floats:
        """For each point, itself and then a grid along variable v."""
        grid = np.linspace(low[v], high[v], 4 * self._polynomial.terms.degree + 5)
        lines = np.repeat(points[:, None], len(grid) + 1, axis=1)
        lines[:, 1:, v] = grid
        return lines

    def _along(self, lines: Floats) -> Floats:
        return self(lines.reshape(-1, lines.shape[2])).reshape(lines.shape[:2])

    def _polish(
        self, start: Floats, free: list[int], low: Floats, high: Floats, spread: float
    ) -> Floats:
        low, high = low[free], high[free]
        base = self(start[None])[0]

        def at(shares: Floats) -> Floats:
            point = start.copy()
            point[free] = _between(low, high, shares)
            return point

        def cost(shares: Floats) -> tuple[float, Floats]:
            x = at(shares)[None]
            slopes = np.array([self._slopes[v](x)[0] for v in free]) * (high - low)
            return (self(x)[0] - base) / spread, self.sign * slopes / spread

        found = minimize(
            cost, (start[free] - low) / (high - low), jac=True, method="L-BFGS-B",
            bounds=[(0, 1)] * len(free), options={"ftol": 0, "gtol": 1e-13, "maxiter": 500},
        )  # fmt: skip
        return at(found.x)


def _between(low: Floats, high: Floats, shares: Floats) -> Floats:
    """Shares of 0 or less and of 1 or more give the bounds themselves, exactly."""
    return np.where(shares >= 1, high, np.clip(low + shares * (high - low), low, high))
