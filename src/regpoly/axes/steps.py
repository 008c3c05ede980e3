"""The way from an input to a variable, or from the polynomial to the target, as a chain of steps.

Predictions, slopes, equations and exported code are all read off the same chain, so they agree.
"""

from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import expit

from regpoly.axes.transform import Power

Operation = Literal[
    "marker", "missing", "fill", "hold", "over", "from", "floor", "add", "negate", "divide",
    "log", "exp", "logistic", "gaussian", "sqrt", "reciprocal", "power", "sin", "cos",
]  # fmt: skip
"""marker(a) makes the value a missing. missing is 1 for a missing operand, and else 0. fill(a) is
a where the operand is missing, and hold(a, b) keeps it within a to b. over(a) and from(a) give no
value unless it is over a, or a at least. floor is max(operand, 0), and gaussian is
exp(−operand²). sin(a, b) is that of a·π·operand/b, and cos likewise."""


class Step(NamedTuple):
    operation: Operation
    numbers: tuple[float, ...] = ()


def _passing(*_: Any) -> float:
    return 1.0


# For each operation its value, and its slope.
_RULES: dict[Operation, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "marker": (lambda x, a: np.where(x == a, np.nan, x), _passing),
    "missing": (lambda x: 1.0 * np.isnan(x), lambda x: 0.0),
    "fill": (lambda x, a: np.where(np.isnan(x), a, x), _passing),
    "hold": (np.clip, lambda x, a, b: 1.0 * ((a <= x) & (x <= b))),
    "over": (lambda x, a: np.where(x > a, x, np.nan), _passing),
    "from": (lambda x, a: np.where(x >= a, x, np.nan), _passing),
    "floor": (lambda x: np.maximum(x, 0.0), lambda x: 1.0 * (x > 0)),
    "add": (np.add, _passing),
    "negate": (np.negative, lambda x: -1.0),
    "divide": (np.divide, lambda x, a: 1 / a),
    "log": (np.log, lambda x: np.divide(1.0, x)),
    "exp": (np.exp, np.exp),
    "logistic": (expit, lambda x: expit(x) * expit(-x)),
    "gaussian": (lambda x: np.exp(-x * x), lambda x: -2 * x * np.exp(-x * x)),
    "sqrt": (np.power, lambda x, a: a * np.power(x, a - 1)),
    "reciprocal": (np.power, lambda x, a: a * np.power(x, a - 1)),
    "power": (np.power, lambda x, a: a * np.power(x, a - 1)),
    "sin": (
        lambda x, a, b: np.sin(a * np.pi * x / b),
        lambda x, a, b: a * np.pi / b * np.cos(a * np.pi * x / b),
    ),
    "cos": (
        lambda x, a, b: np.cos(a * np.pi * x / b),
        lambda x, a, b: -a * np.pi / b * np.sin(a * np.pi * x / b),
    ),
}


def value_of(steps: Iterable[Step], values: Any) -> Any:
    with np.errstate(all="ignore"):
        for operation, numbers in steps:
            values = _RULES[operation][0](values, *numbers)
    return values


def slope_of(steps: Iterable[Step], values: Any) -> Any:
    """By the chain rule. Where one step is level, so is the chain."""
    slope = np.ones(np.shape(values))
    with np.errstate(all="ignore"):
        for operation, numbers in steps:
            value, derivative = _RULES[operation]
            slope = np.where(slope == 0, 0.0, slope * derivative(values, *numbers))
            values = value(values, *numbers)
    return slope


def admitting(transform: Power, held: tuple[float, float] | None) -> list[Step]:
    """To a value that the transform takes."""
    if held is not None:
        return [Step("hold", tuple(map(float, held)))]
    least = Step("from" if transform.power > 0 else "over", (0.0 - transform.shift,))
    return [least] * (transform.power != 1)


def forward(transform: Power) -> list[Step]:
    """As `Power.forward`, within the domain."""
    raised = _raised(transform.power) if transform.power else [Step("log")]
    return [*added(transform.shift), *raised]


def inverse(transform: Power) -> list[Step]:
    """As `Power.inverse`."""
    power = transform.power
    floor = [Step("floor")] * (power != 1)
    return [*([*floor, *_raised(1 / power)] if power else [Step("exp")]), *added(-transform.shift)]


def added(value: float) -> list[Step]:
    return [Step("add", (value,))] if value else []


def divided(value: float) -> list[Step]:
    return [Step("divide", (value,))] if value != 1 else []


def _raised(power: float) -> list[Step]:
    named: dict[float, Operation] = {0.5: "sqrt", -1.0: "reciprocal"}
    return [] if power == 1 else [Step(named.get(power, "power"), (power,))]
