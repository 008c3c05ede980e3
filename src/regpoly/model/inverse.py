"""x from y, for a model of one input.

The interval is Fieller's: the x around a solution whose own interval for y holds the given y.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev
from scipy.optimize import brentq

from regpoly.columns import Factor, Variable
from regpoly.export import Formula
from regpoly.inference.uncertainty import Uncertainty
from regpoly.model.ranges import range_of, shown, to_user, warn_if_outside
from regpoly.support.checks import is_number, require
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, counted, listed, warn

Curve = Callable[[Floats], Floats]


class Solution(NamedTuple):
    """An end of the interval is infinite if the data do not bound it, and NaN without any noise
    estimate. For a date, all three are NumPy datetimes."""

    x: Any
    low: Any
    high: Any


@dataclass(frozen=True)
class Inversion:
    feature: str
    y: float
    level: float
    exact: bool
    solutions: tuple[Solution, ...]
    problem: str | None
    """Says so if there is no solution in range, or more than one."""

    @property
    def x(self) -> Any:
        """The solution, which must be the only one."""
        if self.problem is not None:
            raise RegpolyError(self.problem)
        return self.solutions[0].x

    def __str__(self) -> str:
        kind = f"{'' if self.exact else 'approximate '}{100 * self.level:g}% interval"
        lines = [
            f"{self.feature} = {shown(x)}  ({kind}: {shown(low)} to {shown(high)})"
            for x, low, high in self.solutions
        ]
        return "\n".join(lines) or str(self.problem)


def invert(
    formula: Formula, uncertainty: Uncertainty, y: float, level: float, noise: float, bounds: Any
) -> Inversion:
    if len(formula.columns) != 1 or isinstance(formula.columns[0], Factor):
        raise RegpolyError(
            f"inverting needs a model of one numeric input, and this one has "
            f"{listed(column.name for column in formula.columns)}. Fit it with one feature."
        )
    require(is_number(y, -math.inf), "y", "a finite number", y)
    variable, polynomial = formula.variables[0], formula.polynomial
    low, high = range_of(variable, bounds)

    def miss(x: Floats) -> Floats:
        return polynomial(x[:, None]) - y

    def slack(x: Floats) -> Floats:
        return uncertainty.half_widths(x[:, None], level, noise) - np.abs(miss(x))

    knots = _monotone_pieces(miss, polynomial.terms.degree, low, high)
    misses = miss(knots)
    flat = np.ptp(misses) == 0 and low < high
    roots = [] if flat else _roots(miss, knots, 1e-14 * (abs(y) + np.abs(misses).max()))
    solutions = []
    for root in roots:
        ends = [math.nan, math.nan]
        if uncertainty.sigma is not None:
            ends = [_edge(slack, root, way * max(high - low, 1e-9), knots) for way in (-1, 1)]
        solutions.append(Solution(*(to_user(variable, own) for own in (root, *ends))))
        warn_if_outside(variable, root)
    problem = _problem(formula, variable, y, solutions, (low, high), misses + y)
    if problem:
        warn(problem)
    return Inversion(variable.column.name, y, level, uncertainty.exact, tuple(solutions), problem)


def _monotone_pieces(curve: Curve, degree: int, low: float, high: float) -> Floats:
    """Points between which the curve does not turn. Extra ones do no harm."""
    if degree < 2 or low == high:
        return np.unique([low, high])
    turns = Chebyshev.interpolate(curve, degree, domain=[low, high]).deriv().trim().roots().real
    return np.unique([low, *turns[(turns > low) & (turns < high)], high])


def _roots(curve: Curve, knots: Floats, rounding: float) -> list[float]:
    values = curve(knots)
    signs = np.where(np.abs(values) <= rounding, 0, np.sign(values))
    # Neighbouring knots that both touch zero are one flat root.
    touching = (signs == 0) & np.append(True, signs[:-1] != 0)
    crossing = np.flatnonzero(signs[:-1] * signs[1:] < 0)
    return sorted([*knots[touching].tolist(), *(_zero(curve, *knots[i : i + 2]) for i in crossing)])


def _zero(curve: Curve, a: float, b: float) -> float:
    return float(
        brentq(lambda x: curve(np.array([x]))[0], a, b, xtol=1e-16 * abs(b - a), maxiter=500)
    )


def _edge(slack: Curve, root: float, reach: float, knots: Floats) -> float:
    """Where the slack first turns negative, going from `root` up to twice `reach` away."""
    turns = (knots - root) / reach
    steps = np.unique(np.concatenate([[0], np.linspace(0, 2, 2000), turns[turns > 0]]))
    x = root + reach * steps
    beyond = np.flatnonzero(slack(x) < 0)
    if not len(beyond):
        return math.copysign(math.inf, reach)
    return _zero(slack, x[beyond[0] - 1], x[beyond[0]]) if beyond[0] else root


def _problem(
    formula: Formula, variable: Variable, y: float, solutions: list[Solution],
    ends: tuple[float, float], values: Floats,
) -> str | None:  # fmt: skip
    if len(solutions) == 1:
        return None
    name, wanted = variable.column.name, f"{formula.target} = {y:.8g}"
    where = f"{name} from {' to '.join(shown(to_user(variable, end)) for end in ends)}"
    if solutions:
        found = ", ".join(shown(solution.x) for solution in solutions)
        return (
            f"{wanted} has more than one solution, {counted(len(solutions), 'value')} of {where}: "
            f"{found}. Narrow the bounds to choose one."
        )
    if np.ptp(values) == 0:
        return f"{wanted} has no single solution: the model is constant at {values[0]:.8g}."
    return (
        f"{wanted} has no solution for {where}, where the model runs from {values.min():.8g} to "
        f"{values.max():.8g}. Check the value, or widen the bounds to extrapolate."
    )
