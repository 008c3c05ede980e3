"""A bound on what the nested form loses in single precision, by following each rounding.

The ranges are cut into boxes, small enough to see where terms cancel, and each box is bounded in
interval arithmetic.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regpoly.axes import MICROSECONDS, Date, Factor
from regpoly.axes.steps import Step
from regpoly.export.digits import spelled
from regpoly.export.formula import Formula
from regpoly.export.nested import Nested, Node
from regpoly.export.steps import Centred
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError

# A rounding changes a value by up to this fraction, or by _TINY if it is flushed to zero.
_UNIT, _TINY, _HUGE = 2.0**-24, 2.0**-126, 2.0**127
_MOST_BOXES, _MOST_WORK = 4096, 2_000_000


class _Bound(NamedTuple):
    """In each box the exact value lies from `low` to `high`, and the computed within `error`."""

    low: Floats
    high: Floats
    error: Floats

    @property
    def size(self) -> Floats:
        return np.maximum(np.abs(self.low), np.abs(self.high))


def error_remarks(formula: Formula, form: Nested) -> list[str]:
    """The two errors of the result, each by its name."""
    with np.errstate(all="ignore"):
        error, results = _rounding_error(formula, form)
    if not math.isfinite(error):
        raise RegpolyError(
            "The model's numbers are too large or too small for single precision. "
            "Export to 'c', or fit it in other units."
        )
    where = f", for results from {spelled(results[0])} to {spelled(results[1])}" if results else ""
    lines = [
        f"Rounding error: at most {_rounded_up(error)} within the fitted ranges{where}.",
        "That bounds all rounding to single precision, of the inputs too, in the result's units.",
    ]
    if formula.max_error is None:
        return [*lines, "The fit's own error comes on top of it."]
    lines.append(f"Largest residual of the fit: {formula.max_error:.3g}, on top of the rounding.")
    return lines + ["Rounding may be the greater: 'c' has almost none."] * (
        error > formula.max_error
    )


def _rounded_up(error: float) -> str:
    # The margin covers the double-precision model's own rounding, which is far smaller.
    step = 10.0 ** (math.floor(math.log10(error * 1.001)) - 1)
    return f"{math.ceil(error * 1.001 / step) * step:.2g}"


def _rounding_error(formula: Formula, form: Nested) -> tuple[float, Sequence[float]]:
    """The bound, and the range of results that it is confined to, if it is."""
    polynomial = _node(form.root, _variables(form))
    anywhere = _worst(_followed(form.result, polynomial))
    if formula.target_transform.power == 1:
        return anywhere, ()
    # The target's inverse may be steep or endless in corners that no real row is near.
    results = _usual_results(formula)
    low, high = np.sort(formula.target_transform.forward(np.array(results)))[:, None]
    usually = _worst(_followed(form.result, _Bound(low, high, np.array([_worst(polynomial)]))))
    return (anywhere, ()) if anywhere <= 10 * usually else (usually, results)


def _worst(bound: _Bound) -> float:
    return float(np.nan_to_num(bound.error, nan=np.inf, posinf=np.inf).max())


def _usual_results(formula: Formula) -> list[float]:
    low, high = formula.ranges
    x = np.random.default_rng(0).uniform(low, high, (1000, len(low)))
    values = formula.polynomial(x * [variable.level is None for variable in formula.variables])
    transform = formula.target_transform
    reached = values[values > 0] if transform.power and (values > 0).any() else values
    results = transform.inverse(np.quantile(reached, [0.01, 0.99]))
    return sorted(float(f"{result:.4g}") for result in results)


def _variables(form: Nested) -> dict[int, _Bound]:
    measured = [v for v, centred in form.variables.items() if centred.variable.level is None]
    boxes = max(min(_MOST_BOXES, _MOST_WORK // form.root.size), 1)
    pieces = int(boxes ** (1 / max(len(measured), 1)) + 1e-9)
    # An unseen level makes an indicator its share, which is rounded.
    bounds = dict.fromkeys(form.variables, _Bound(np.zeros(1), np.ones(1), np.full(1, _UNIT / 2)))
    for axis, v in enumerate(measured):
        piece = np.arange(pieces ** len(measured)) // pieces**axis % pieces
        bounds[v] = _Bound(*(part[piece] for part in _variable(form.variables[v], pieces)))
    return bounds


def _variable(centred: Centred, pieces: int) -> _Bound:
    """Followed on a finer grid than the pieces, as a transform may be steep at one end."""
    variable, column = centred.variable, centred.variable.column
    assert not isinstance(column, Factor)
    ends = np.clip([column.low, column.high], *(column.held or (-np.inf, np.inf)))
    grid = np.linspace(variable.low, variable.high, pieces * (_MOST_BOXES // pieces) + 1)
    edges = np.sort(np.clip(variable.transform.inverse(grid), *ends))
    edges[[0, -1]] = ends
    given = _Bound(edges[:-1], edges[1:], np.zeros(len(edges) - 1))
    if isinstance(column, Date):
        # It is centred in double precision, from a count of seconds that is itself rounded.
        moments = (column.moment(end).astype(np.int64) for end in (0, column.low, column.high))
        error = 2.0**-50 * float(max(map(abs, moments))) / MICROSECONDS[column.unit]
        low, high = ((end - centred.centre) / centred.scale for end in given[:2])
        fine = _rounded(_Bound(low, high, given.error + error / centred.scale))
    else:
        # The input's own rounding covers that of a held end or a fill in its place.
        fine = _followed(centred.arithmetic, _rounded(given))
    low, high, errors = (part.reshape(pieces, -1) for part in fine)
    return _Bound(low.min(axis=1), high.max(axis=1), errors.max(axis=1))


def _followed(steps: Sequence[Step], bound: _Bound) -> _Bound:
    for operation, numbers in steps:
        low, high, error = bound
        if operation == "add":
            bound = _rounded(
                _Bound(low + numbers[0], high + numbers[0], error + _literal(*numbers))
            )
        elif operation == "divide":  # By a power of two, which is exact if a float can hold it.
            lost = _TINY if _TINY <= numbers[0] <= _HUGE else np.inf
            bound = _Bound(low / numbers[0], high / numbers[0], error / numbers[0] + lost)
        elif operation == "floor":
            bound = _Bound(np.maximum(low, 0.0), np.maximum(high, 0.0), error)
        else:
            bound = _of_function(Step(operation, numbers), bound)
    return bound


def _of_function(step: Step, bound: _Bound) -> _Bound:
    """Each function is monotone and bends one way, so an error tells most at an end of the box."""

    def function(x: Floats, power: float = step.numbers[0] if step.numbers else 0.0) -> Floats:
        if step.operation == "exp":
            return np.exp(x)
        return np.maximum(x, 0.0) ** power if power else np.log(np.maximum(x, 0.0))

    ends = np.array(bound[:2])
    values = function(ends)
    moved = np.array([ends - bound.error, ends + bound.error])
    error = np.abs(function(moved) - values).max(axis=(0, 1))
    if step.operation == "power":
        rounded_power = function(moved, float(np.float32(step.numbers[0])))
        error += 2 * np.abs(rounded_power - function(moved)).max(axis=(0, 1))
    # Division and the square root round once. The library's functions are allowed two ulps.
    roundings = 1 if step.operation in ("sqrt", "reciprocal") else 4
    return _rounded(_Bound(values.min(axis=0), values.max(axis=0), error), roundings)


def _node(node: Node, variables: dict[int, _Bound]) -> _Bound:
    constant = np.full(1, node.constant)
    low, high, error, sizes = constant, constant, _literal(node.constant), np.abs(constant)
    for v, branch in node.branches:
        part = _product(_node(branch, variables), variables[v])
        low, high, error = low + part.low, high + part.high, error + part.error
        sizes = sizes + part.size
    additions = len(node.branches) + bool(node.constant) - 1
    # Whatever their order, no partial sum exceeds the sum of the sizes, and the last is the total.
    for _ in range(additions - 1):
        error = error + _half_gap(sizes + error)
    return _rounded(_Bound(low, high, error)) if additions > 0 else _Bound(low, high, error)


def _product(a: _Bound, b: _Bound) -> _Bound:
    corners = np.array([a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high])
    error = a.size * b.error + b.size * a.error + a.error * b.error
    return _rounded(_Bound(corners.min(axis=0), corners.max(axis=0), error))


def _rounded(bound: _Bound, times: int = 1) -> _Bound:
    return bound._replace(error=bound.error + times * _half_gap(bound.size + bound.error))


def _half_gap(size: Floats) -> Floats:
    """Between floats of this size; infinite where there are none."""
    gap = np.where(size > 0, np.ldexp(_UNIT, np.frexp(size)[1] - 1), 0.0)
    return np.where(size <= _HUGE, gap + _TINY, np.inf)


def _literal(value: float) -> Floats:
    return np.full(1, abs(value - float(np.float32(value))) + _TINY)
