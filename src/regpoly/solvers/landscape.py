"""The cost J that a descent moves on, and its record of where it has been."""

import math
from typing import NamedTuple

import numpy as np

from regpoly.options import Callback
from regpoly.solvers.history import LANDSCAPE_TERMS, History
from regpoly.solvers.problem import Problem
from regpoly.support import packed
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError


class Coordinates(NamedTuple):
    """The (b, v) in which a fit is b + Σ vⱼ·(Aⱼ / shrinkⱼ + meanⱼ)."""

    shrink: Floats
    mean: Floats


class Landscape:
    """J, twice the objective, as a function of a point: the constant and then v.

    A step that the user gives is a step on the objective's own terms, as in the textbook. If the
    step is ours to choose, the descent may take the same cost on standardised axes (`levelled`),
    where it is far quicker. Either way the record is in θ.
    """

    def __init__(
        self, problem: Problem, alpha: float, l1_ratio: float, intercept: bool, levelled: bool
    ) -> None:
        scaling = problem.scaling
        self.problem, self.intercept = problem, intercept
        self._alpha, self._l1_ratio = alpha, l1_ratio
        level = Coordinates(np.ones(len(problem)), np.zeros(len(problem)))
        means = scaling.mean / scaling.deviation / scaling.units
        self._theta = level if scaling.standardize else Coordinates(scaling.units, means)
        self.axes = level if levelled else self._theta
        weight = scaling.factors / self.axes.shrink
        self.l1, self.l2 = alpha * l1_ratio * weight, alpha * (1 - l1_ratio) * weight**2
        self._steps: list[int] = []
        self._costs: list[float] = []
        self._points: list[Floats] = []

    def phi(self, point: Floats) -> tuple[float, Floats]:
        """By how much the fit's mean is off, and φ."""
        offset = point[0] + self.axes.mean @ point[1:] - self.problem.scaling.y_mean
        return float(offset), point[1:] / self.axes.shrink

    def cost(self, point: Floats) -> float:
        offset, phi = self.phi(point)
        with np.errstate(over="ignore", invalid="ignore"):
            return offset * offset + 2 * self.problem.objective(phi, self._alpha, self._l1_ratio)

    def hessian(self) -> Floats:
        """Of half the mean squared error, the constant first."""
        means = np.append(float(self.intercept), self.axes.mean)
        hessian = np.outer(means, means)
        hessian[1:, 1:] += self.problem.gram / np.outer(self.axes.shrink, self.axes.shrink)
        return hessian

    def _in_theta(self, point: Floats) -> Floats:
        if self.axes is self._theta:
            return point.copy()
        theta = point[1:] * self._theta.shrink
        return np.append(point[0] - self._theta.mean @ theta, theta)

    def record(self, step: int, point: Floats) -> None:
        if step not in self._steps[-1:]:
            self._steps.append(step)
            self._costs.append(self.cost(point))
            self._points.append(self._in_theta(point))

    def wants_stop(self, callback: Callback | None, step: int, point: Floats) -> bool:
        if callback is None:
            return False
        answer = callback(step, self.cost(point), self._in_theta(point))
        return isinstance(answer, bool | np.bool_) and bool(answer)

    def history(self, learning_rate: float, converged: bool) -> History:
        scaling = self.problem.scaling
        gain = 1 / (scaling.deviation * self._theta.shrink)
        return History(
            learning_rate, converged, tuple(self._steps), tuple(self._costs),
            packed.pack(self._points),
            packed.pack_monomials(scaling.terms.monomials(scaling.ids)),
            tuple(scaling.basis.centre.tolist()), tuple(scaling.basis.scale.tolist()),
            packed.pack(scaling.mean * scaling.standardize), packed.pack(gain),
            packed.pack(self._root()) if len(gain) <= LANDSCAPE_TERMS else b"",
            self._alpha * self._l1_ratio, self._alpha * (1 - self._l1_ratio),
        )  # fmt: skip

    def _root(self) -> Floats:
        """Rows for the target, the constant and each term, with their mean products for a Gram."""
        values, vectors = np.linalg.eigh(self.problem.bordered)
        spread = vectors * np.sqrt(np.maximum(values, 0))
        rows = [spread[-1:], np.zeros((1, len(values))), spread[:-1] / self._theta.shrink[:, None]]
        means = np.concatenate([[self.problem.scaling.y_mean, 1.0], self._theta.mean])
        return np.column_stack([means, np.vstack(rows)])


def diverged(learning_rate: float, when: str, safe: float) -> RegpolyError:
    unit = 10.0 ** (math.floor(math.log10(safe)) - 1)
    return RegpolyError(
        f"the descent diverged {when}: learning_rate={learning_rate:g} is too large for these "
        f"data. Use learning_rate={math.floor(safe / unit) * unit:.2g} or less, or leave it out."
    )
