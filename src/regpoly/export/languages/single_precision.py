"""A bound on what the nested form loses in single precision, by following each rounding.

The ranges are cut into boxes, small enough to see where terms cancel, and each box is bounded in
interval arithmetic.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regpoly.axes import MICROSECONDS, Date, Factor, Variable
from regpoly.axes.coding import variables_at
from regpoly.axes.steps import slope_of, value_of
from regpoly.export.digits import spelled
from regpoly.export.formula import Formula
from regpoly.export.nested import EFFECT, PIECE, Nested, Node
from regpoly.export.steps import AnyStep, Centred
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError

# A rounding changes a value by up to this fraction, or by _TINY if it is flushed to zero.
_UNIT, _TINY, _HUGE = 2.0**-24, 2.0**-126, 2.0**127
_MOST_BOXES, _MOST_WORK = 4096, 2_000_000
# How many half gaps a step loses. The library's functions are allowed two ulps.
_ROUNDINGS = {"hold": 0, "floor": 0, "negate": 0, "add": 1, "divide": 1, "sqrt": 1}
_ROUNDINGS |= {"reciprocal": 1, "library": 4, "logistic": 12}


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
    if formula.target_transform.power == 1 and formula.link.name != "log":
        return anywhere, ()
    # The target's inverse may be steep or endless in corners that no real row is near.
    scale = formula.target_transform if formula.link.is_identity else formula.link
    results = sorted(float(f"{y:.4g}") for y in scale.inverse(_usual_values(formula)))
    low, high = np.sort(scale.forward(np.array(results)))[:, None]
    usually = _worst(_followed(form.result, _Bound(low, high, np.array([_worst(polynomial)]))))
    return (anywhere, ()) if anywhere <= 10 * usually else (usually, results)


def _worst(bound: _Bound) -> float:
    return float(np.nan_to_num(bound.error, nan=np.inf, posinf=np.inf).max())


def _usual_values(formula: Formula) -> Floats:
    columns, random = formula.columns, np.random.default_rng(0)
    settings = np.zeros((1000, len(columns)))
    for variable in filter(lambda variable: variable.is_own, formula.variables):
        spread = random.uniform(variable.low, variable.high, len(settings))
        settings[:, variable.position] = variable.transform.inverse(spread)
    values = formula.polynomial(variables_at(columns, settings))
    is_power = formula.target_transform.power not in (0, 1) and (values > 0).any()
    return np.quantile(values[values > 0] if is_power else values, [0.01, 0.99])


def _variables(form: Nested) -> dict[int, _Bound]:
    """The variables of one input share its boxes, so that hinges are seen to cancel."""
    measured = [at for at, column in form.columns.items() if not isinstance(column, Factor)]
    boxes = max(min(_MOST_BOXES, _MOST_WORK // form.root.size), 1)
    pieces = int(boxes ** (1 / max(len(measured), 1)) + 1e-9)
    # An unseen level makes an indicator its share, which is rounded.
    bounds = dict.fromkeys(form.variables, _Bound(np.zeros(1), np.ones(1), np.full(1, _UNIT / 2)))
    for v, centred in form.variables.items():
        if (at := centred.variable.position) in measured and not centred.variable.is_indicator:
            piece = np.arange(pieces ** len(measured)) // pieces ** measured.index(at) % pieces
            bounds[v] = _Bound(*(part[piece] for part in _variable(centred, pieces)))
    if form.pieces:
        bounds[PIECE] = _of_ranges(form, bounds)
    if form.effects:
        effects = np.array([0.0, *form.effects.values()])
        if len(np.unique(np.array(list(form.effects), np.float32), axis=0)) < len(form.effects):
            raise RegpolyError("Single precision cannot tell the subjects apart. Export to 'c'.")
        exact = _Bound(effects.min(keepdims=True), effects.max(keepdims=True), np.zeros(1))
        bounds[EFFECT] = _rounded(exact)
    return bounds


def _of_ranges(form: Nested, variables: dict[int, _Bound]) -> _Bound:
    """Within a rounding of a knot the wrong piece may be taken, and differs by its slope."""
    x, knots = variables[0], np.array([-np.inf, *form.knots, np.inf])[:, None]
    blur = x.error + _half_gap(x.size + x.error)
    is_taken = (knots[:-1] <= x.high + blur) & (x.low - blur <= knots[1:])
    parts = np.array([np.broadcast_arrays(*_node(node, variables)) for node in form.pieces])
    low, high, error = np.where(is_taken[:, None], parts, np.nan).transpose(1, 0, 2)
    slopes = np.nansum((high - low) / np.maximum(x.high - x.low, _TINY), axis=0)
    error = np.where(is_taken, error, 0.0).max(axis=0) + (is_taken.sum(axis=0) > 1) * slopes * blur
    return _Bound(np.fmin.reduce(low), np.fmax.reduce(high), error)


def _variable(centred: Centred, pieces: int) -> _Bound:
    """Followed on a finer grid than the pieces, as a transform may be steep at one end."""
    column = centred.variable.column
    assert not isinstance(column, Factor)
    itself = Variable(0, column)
    grid = np.linspace(itself.low, itself.high, pieces * (_MOST_BOXES // pieces) + 1)
    edges = np.sort(np.clip(itself.transform.inverse(grid), column.low, column.high))
    edges[[0, -1]] = column.low, column.high
    given = _Bound(edges[:-1], edges[1:], np.zeros(len(edges) - 1))
    # The input's own rounding covers that of a fill in its place.
    steps = [step for step in centred.admission if step[0] == "hold"] + centred.arithmetic
    fine = _followed(steps, _rounded(given))
    if isinstance(column, Date):
        # Its steps are in double precision, from a count of seconds that is itself rounded.
        moments = (column.moment(end).astype(np.int64) for end in (0, column.low, column.high))
        error = 2.0**-48 * float(max(map(abs, moments))) / MICROSECONDS[column.unit]
        steepest = np.abs(slope_of(steps, edges)).max()  # type: ignore[arg-type]
        fine = _rounded(fine._replace(error=given.error + error * steepest))
    low, high, errors = (part.reshape(pieces, -1) for part in fine)
    return _Bound(low.min(axis=1), high.max(axis=1), errors.max(axis=1))


def _followed(steps: Sequence[AnyStep], bound: _Bound) -> _Bound:
    for operation, numbers in steps:
        if operation not in ("sin", "cos", "gaussian"):
            bound = _of_monotone((operation, numbers), bound)
            continue
        # The angle has five roundings, or the square four, and each function's slope is at most 1.
        rate, ones = numbers[0] * math.pi / numbers[1] if numbers else 1, np.ones_like(bound.low)
        error = rate * (bound.error + 6 * _UNIT * bound.size)
        bound = _rounded(_Bound(-ones, ones, error), _ROUNDINGS["library"])
    return bound


def _of_monotone(step: AnyStep, bound: _Bound) -> _Bound:
    """Each bends one way, or little within a box, so an error tells most at an end of the box."""
    (operation, numbers), ends = step, np.array(bound[:2])

    def function(x: Floats, numbers: Sequence[float] = numbers) -> Floats:
        x = np.maximum(x, 0.0) if operation in ("log", "sqrt", "reciprocal", "power") else x
        return value_of([(operation, numbers)], x)  # type: ignore[list-item]

    values, moved = function(ends), np.array([ends - bound.error, ends + bound.error])
    literals = np.array(numbers, np.float32).tolist()
    error = np.abs(function(moved, literals) - values).max(axis=(0, 1))
    if operation in ("hold", "floor", "logistic"):  # These are steepest between the ends.
        steepest = 0.25 if operation == "logistic" else np.ptp(function(moved), axis=(0, 1)) > 0
        error = np.maximum(error, steepest * bound.error)
    is_exact = operation == "divide" and math.frexp(numbers[0])[0] == 0.5
    roundings = 0 if is_exact else _ROUNDINGS.get(operation, _ROUNDINGS["library"])
    return _rounded(_Bound(values.min(axis=0), values.max(axis=0), error + _TINY), roundings)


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
