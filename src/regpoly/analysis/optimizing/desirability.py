"""One setting of the inputs for several targets, by Derringer and Suich's desirability."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from regpoly.analysis.optimizing.box import Box, Steps, lowest
from regpoly.analysis.optimizing.region import Region, Response, warn_of_far
from regpoly.fitted.fitted import Fitted
from regpoly.predict.prediction import target_slope
from regpoly.predict.ranges import setting_lines
from regpoly.support.checks import is_number, require
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, listed, warn
from regpoly.support.names import find_name

# Below this the logarithm goes on as a line, which leads the search out of where a goal is missed.
_LEAST = 1e-6


@dataclass(frozen=True, kw_only=True)
class Goal:
    """What is wanted of one target, for `Models.optimize`.

    Its desirability is 1 at `best`, and falls in a straight line to 0 at `low` and at `high`.
    Without `high`, anything over `best` is as good as it; without `low`, anything under.

    Parameters
    ----------
    low : float, optional
        The value at and below which the result is useless.
    best : float
        The value that satisfies fully.
    high : float, optional
        The value at and above which the result is useless.
    weight : float
        How much the target counts beside the others, in their geometric mean.

    Examples
    --------
    >>> import regpoly as rp
    >>> strong = rp.Goal(low=120, best=170)
    >>> strong.desirability([100, 145, 200]).tolist()
    [0.0, 0.5, 1.0]
    >>> rp.Goal(low=400, best=500, high=600).desirability([475, 590]).tolist()
    [0.75, 0.1]
    """

    low: float | None = None
    best: float
    high: float | None = None
    weight: float = 1.0

    def __post_init__(self) -> None:
        best, low, high = self.best, self.low, self.high
        require(is_number(best, -math.inf), "best", "a finite number", best)
        if low is None and high is None:
            raise RegpolyError(
                "a goal needs a value that is useless. Give low to ask for more, high to ask for "
                "less, or both to ask for best itself."
            )
        is_under = low is None or (is_number(low, -math.inf) and low < best)
        require(is_under, "low", f"a number under best, {best:g}", low)
        is_over = high is None or (is_number(high, -math.inf) and high > best)
        require(is_over, "high", f"a number over best, {best:g}", high)
        require(is_number(self.weight, 1e-6, 1e6), "weight", "from 1e-6 to 1e6", self.weight)

    def desirability(self, values: Any) -> Any:
        """How well values of the target meet the goal.

        Parameters
        ----------
        values : float or array

        Returns
        -------
        float or array
            From 0 to 1.

        Examples
        --------
        >>> import regpoly as rp
        >>> float(rp.Goal(best=2, high=10).desirability(4))
        0.75
        """
        return np.maximum(_unclipped(self, np.asarray(values, dtype=np.float64)), 0.0)


def _limits(goal: Goal) -> list[float]:
    return [end for end in (goal.low, goal.high) if end is not None]


def _unclipped(goal: Goal, values: Floats) -> Floats:
    ramps = [(values - end) / (goal.best - end) for end in _limits(goal)]
    return np.minimum(np.min(ramps, axis=0), 1.0)


@dataclass(frozen=True)
class Compromise:
    desirability: float
    """The weighted geometric mean of `desirabilities`: 0 if any target is useless."""
    inputs: dict[str, Any]
    values: dict[str, float]
    """Each target's prediction there."""
    desirabilities: dict[str, float]
    on_bound: dict[str, str]
    """The inputs that are at a bound, each with "low" or "high"."""
    far_from_data: bool

    def __str__(self) -> str:
        bounds = {name: f"at its {side} bound" for name, side in self.on_bound.items()}
        each = {name: f"desirability {score:.3g}" for name, score in self.desirabilities.items()}
        inputs, values = setting_lines(self.inputs, bounds), setting_lines(self.values, each)
        return "\n".join([f"Desirability {self.desirability:.5g} at", *inputs, "where", *values])


def optimize(
    models: Mapping[str, Fitted], goals: Mapping[str, Goal], bounds: Mapping[str, Any] | None
) -> Compromise:
    """`models` are by target. Those without a goal are only predicted."""
    valid = isinstance(goals, Mapping) and all(isinstance(goal, Goal) for goal in goals.values())
    example = "a mapping such as {'y': rp.Goal(low=1, best=2)}"
    require(valid and bool(goals), "goals", example, goals)
    goals = {find_name(name, list(models), "the list of targets"): goals[name] for name in goals}
    region = Region([*(models[name] for name in goals), *models.values()], bounds)
    found = []
    for levels in region.combinations():
        responses = [Response(models[name], region, levels) for name in goals]
        aim = _Aim(responses, list(goals.values()), region.box)
        point = aim.best()
        found.append((float(aim.cost(point[None])[0]), point, levels))
    _, point, levels = min(found, key=itemgetter(0))
    by_target = {name: Response(model, region, levels) for name, model in models.items()}
    return _described(by_target, goals, point)


def _described(
    responses: Mapping[str, Response], goals: Mapping[str, Goal], point: Floats
) -> Compromise:
    first = responses[next(iter(goals))]
    values = {name: response.optimal_value(point) for name, response in responses.items()}
    each = {name: float(goal.desirability(values[name])) for name, goal in goals.items()}
    weight = sum(goal.weight for goal in goals.values())
    overall = math.prod(each[name] ** (goal.weight / weight) for name, goal in goals.items())
    if missed := [name for name, score in each.items() if not score]:
        warn(
            f"no setting within the bounds makes every target acceptable. This one comes nearest, "
            f"and misses {listed(missed)}. Loosen a goal, or widen the bounds."
        )
    if far := any(responses[name].is_far(point) for name in goals):
        warn_of_far("the most desirable setting", first.model)
    first.region.warn_of_range([point])
    inputs, on_bound = first.region.inputs(point, first.levels), first.region.on_bound(point)
    return Compromise(overall, inputs, values, each, on_bound, far)


class _Aim:
    """Minus the logarithm of the overall desirability."""

    def __init__(self, responses: Sequence[Response], goals: Sequence[Goal], box: Box) -> None:
        self._responses, self._goals, self._box = responses, goals, box
        weights = np.array([goal.weight for goal in goals])
        self._weights = weights / weights.sum()

    def best(self) -> Floats:
        terms = [response.model.polynomial.terms for response in self._responses]
        degree = max(term.degree for term in terms)
        return lowest(self.cost, self._box, self._polish, degree, sum(map(len, terms)))

    def _values(self, points: Floats) -> Floats:
        values = [response.model.scale.inverse(response(points)) for response in self._responses]
        return np.clip(values, -1e150, 1e150)

    def _each(self, points: Floats) -> Floats:
        return np.array(list(map(_unclipped, self._goals, self._values(points))))

    def _cost_of(self, each: Floats) -> Floats:
        kept = np.maximum(each, _LEAST)
        return -self._weights @ (np.log(kept) + (each - kept) / _LEAST)

    def cost(self, points: Floats) -> Floats:
        """Of equally good points, the one nearest the middle is the most certain."""
        distance = np.minimum(self._box.distance(points), 1e3)
        return self._cost_of(self._each(points)) + 1e-13 * distance

    def _polish(self, box: Box, start: Floats) -> Floats:
        """The optimum often lies on a kink. With each desirability an unknown of its own, kept
        under its ramps, the problem is smooth."""
        steps, each = Steps(box, start), self._each(start[None])[:, 0]
        free, scale = len(steps.free), max(1.0, float(self._cost_of(each)))
        ramps = [
            (g, end, goal.best - end) for g, goal in enumerate(self._goals) for end in _limits(goal)
        ]
        of, ends, lengths = map(np.array, zip(*ramps, strict=True))

        def cost(unknowns: Floats) -> tuple[float, Floats]:
            scores = unknowns[free:]
            slopes = np.append(np.zeros(free), -self._weights / np.maximum(scores, _LEAST))
            return float(self._cost_of(scores)) / scale, slopes / scale

        def slack(unknowns: Floats) -> Floats:
            values = self._values(steps.point(unknowns)[None])[of, 0]
            return (values - ends) / lengths - unknowns[free:][of]

        def slack_slopes(unknowns: Floats) -> Floats:
            x = steps.point(unknowns)[None]
            slopes = np.array(
                [response.slopes(x, steps.free)[0] * target_slope(response.model, response(x))
                 for response in self._responses]
            )  # fmt: skip
            by_step = np.nan_to_num(slopes[of]) * steps.widths / lengths[:, None]
            return np.hstack([by_step, -np.eye(len(each))[of]])

        under_ramps = {"type": "ineq", "fun": slack, "jac": slack_slopes}
        return steps.search(cost, [under_ramps], [(score, 1.0) for score in each])
