"""The inputs at which a model is highest, lowest, or has a given value."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regpoly.analysis.optimizing.box import Box, Steps, along, lowest
from regpoly.analysis.optimizing.region import Region, Response, warn_of_far
from regpoly.analysis.refusals import refuse_overflow
from regpoly.axes import Power, variables_of
from regpoly.fitted.fitted import Fitted
from regpoly.predict.intervals import confined_band
from regpoly.predict.ranges import setting_lines
from regpoly.support.checks import is_number, require
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, warn

# An input has no effect if it moves the model by less than this share of what all of them do.
_NO_EFFECT = 1e-11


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
    blocks: tuple[str, ...] = ()
    """The inputs that are blocks: another level shifts the value, and moves nothing."""

    def __str__(self) -> str:
        remarks = {name: f"at its {side} bound" for name, side in self.on_bound.items()}
        remarks |= dict.fromkeys(self.no_effect, "no effect")
        remarks |= dict.fromkeys(self.blocks, "a block: the others only shift the value")
        ends = "" if self.interval is None else " (95%: {:.6g} to {:.6g})".format(*self.interval)
        return "\n".join([f"{self.value:.8g}{ends} at", *setting_lines(self.inputs, remarks)])


def optimize(model: Fitted, goal: Any, bounds: Mapping[str, Any] | None) -> list[Optimum]:
    is_extreme = isinstance(goal, str) and goal in ("max", "min")
    require(is_extreme or is_number(goal, -math.inf), "goal", "'max', 'min' or a number", goal)
    scale, region = model.scale, Region([model], bounds)
    if not is_extreme and scale.refuses(goal):
        between = "values between {:g} and {:g}"
        gives = scale.domain if isinstance(scale, Power) else between.format(*scale.bounds)
        raise RegpolyError(
            f"the model is of {scale.written(model.target)!r}, so it gives {gives} "
            f"and never {goal:g}. Choose such a goal."
        )
    found, points = [], []
    for levels in region.combinations():
        response = Response(model, region, levels)
        if is_extreme:
            sign = -1.0 if (goal == "max") == scale.is_rising else 1.0
            point, idle = _extreme(response, sign)
            rank = sign * response.at(point), 0.0
        else:
            point, miss = _nearest(response, float(scale.forward(goal)))
            idle, rank = [], (miss, region.box.distance(point[None])[0])
        points.append(point)
        found.append((rank, _described(response, point, idle)))
    found.sort(key=lambda pair: pair[0])
    (miss, _), best = found[0]
    if not is_extreme and miss:
        warn(
            f"{model.target!r} does not reach {goal:.8g} within the bounds. The nearest is "
            f"{best.value:.8g}. Widen the bounds to extrapolate."
        )
    region.warn_of_range(points)
    if far := [optimum for _, optimum in found if optimum.far_from_data]:
        others = f" (as at {len(far) - 1:,} more of the combinations of levels)" * (len(far) > 1)
        which = "the optimum" if far[0] is best else "the optimum for some levels"
        warn_of_far(f"{which}, {far[0].value:.6g}{others},", model)
    return [optimum for _, optimum in found]


def _described(response: Response, point: Floats, idle: list[int]) -> Optimum:
    model, region, fitted = response.model, response.region, response(point[None])
    refuse_overflow(fitted)
    value, interval = response.optimal_value(point), None
    if model.uncertainty.sigma is not None:
        low, high = confined_band(model, response.rows(point[None]), fitted, 0.95, 0.0)
        interval = float(low[0]), float(high[0])
    inputs, far = region.inputs(point, response.levels), response.is_far(point)
    no_effect = tuple(region.axes[a].column.name for a in sorted(idle))
    sides = {name: side for name, side in region.on_bound(point).items() if name not in no_effect}
    return Optimum(value, interval, inputs, sides, no_effect, far, model.info.blocks)


def _extreme(response: Response, sign: float) -> tuple[Floats, list[int]]:
    """The point where sign × polynomial is lowest, and the axes that have no effect there."""
    model, region, box = response.model, response.region, response.region.box
    point, idle = _lowest(response, box, sign)
    remote = np.flatnonzero((np.abs(point - box.middle) > 100 * box.widths) & ~box.shares)
    if len(remote) and np.isfinite(response.at(point)):
        # Beside the huge value out there the other inputs' effects round away, so it is taken off.
        centre = model.polynomial.basis.centre.copy()
        inputs = [variable.position for variable in variables_of(model.columns)]
        moved = np.isin(inputs, [response.position_of[a] for a in remote.tolist()])
        centre[moved] = response.rows(point[None]).x[0, moved]
        about = model.polynomial.about(centre)
        rest = replace(model, polynomial=replace(about, coef=np.append(0.0, about.coef[1:])))
        box = box.holding(remote, point)
        point, idle = _lowest(Response(rest, region, response.levels), box, sign)
    return point, idle


def _lowest(response: Response, box: Box, sign: float) -> tuple[Floats, list[int]]:
    terms, samples = response.model.polynomial.terms, box.inner.samples(256)
    values = response(samples)
    spread, size = float(np.ptp(values)), float(np.abs(values).max())
    negligible = _NO_EFFECT * spread + 1e-15 * size
    # Rounding dust must not draw an input out to a distant bound.
    alone = [a for a in box.free if not box.shares[a]]
    effects = np.abs(response.slopes(samples, alone)).max(axis=0) * box.widths[alone]
    idle = [a for a, effect in zip(alone, effects, strict=True) if effect <= negligible]
    box = box.holding(idle, box.middle)

    def polish(box: Box, start: Floats) -> Floats:
        steps, base, scale = Steps(box, start), response.at(start), sign / (spread or 1.0)

        def cost(moves: Floats) -> tuple[float, Floats]:
            rise = response.at(steps.point(moves)) - base
            return scale * rise, scale * steps.slopes(response.slopes, moves)

        return steps.search(cost)

    point = lowest(lambda x: sign * response(x), box, polish, terms.degree, len(terms))
    for a in (a for a in box.free if not box.shares[a]):
        line = along(response, box.inner.lines(point[None], a, terms.degree))
        if np.isfinite(line).all() and np.ptp(line) <= negligible:
            point[a] = box.middle[a]
            idle.append(a)
    return point, idle


def _nearest(response: Response, wanted: float) -> tuple[Floats, float]:
    """A point where the polynomial is as wanted, and by how much it misses.

    Several inputs give a whole surface of them. The one nearest the middle is the most certain.
    """
    from scipy.optimize import brentq

    box = response.region.box

    def miss(point: Floats) -> float:
        return response.at(point) - wanted

    if not (sign := np.sign(miss(box.middle))):
        return box.middle, 0.0
    points = box.inner.samples()
    values = response(points)
    beyond = points[sign * (values - wanted) <= 0]
    if not len(beyond):
        beyond = _extreme(response, float(sign))[0][None]
        if sign * miss(beyond[0]) > 0:
            short = abs(miss(beyond[0]))
            return beyond[0], short * (short > 1e-14 * abs(wanted))
    way = beyond[box.distance(beyond).argmin()] - box.middle
    share = brentq(lambda t: miss(box.middle + t * way), 0, 1, xtol=1e-300, maxiter=2000)
    start = box.admitted(box.middle[None] + share * way)[0]
    steps, spread = Steps(box, start), float(np.ptp(values)) or 1.0

    def distance(moves: Floats) -> tuple[float, Floats]:
        away = (steps.point(moves) - box.middle)[steps.free] / steps.widths
        return float(away @ away), 2 * away

    on_value = {
        "type": "eq",
        "fun": lambda moves: miss(steps.point(moves)) / spread,
        "jac": lambda moves: steps.slopes(response.slopes, moves) / spread,
    }
    point = steps.search(distance, [on_value])
    is_nearer = np.argmin(box.distance(np.array([start, point])))
    return point if is_nearer and abs(miss(point)) <= 1e-11 * spread else start, 0.0
