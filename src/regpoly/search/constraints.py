"""From the constraints that a user names to those of the polynomial."""

from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import combinations
from typing import Any

import numpy as np

from regpoly.axes import Column, Date, Factor, Hinge, Number, Plateau, Power, Variable
from regpoly.options import Structure
from regpoly.rows.dataset import Dataset
from regpoly.solvers.constraints import Constraints, Direction, Infeasible
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import RegpolyError, listed
from regpoly.support.names import find_name


def constraints_of(data: Dataset, structure: Structure) -> Constraints | None:
    if not (structure.monotone or structure.through):
        return None
    directions = [_direction(data, *pair) for pair in structure.monotone.items()]
    if len({direction.variable for direction, _ in directions}) < len(directions):
        raise RegpolyError("monotone names one input twice. Give each a single direction.")
    points = [_point(data, point) for point in structure.through]
    values = np.array([row for row, _ in points]).reshape(len(points), len(data.variables) + 1)
    ends = np.array([(variable.low, variable.high) for variable in data.variables])
    constraints = Constraints(
        values[:, :-1], values[:, -1], tuple(direction for direction, _ in directions),
        ends[:, 0], ends[:, 1], tuple(_levels(data)),
        tuple(words for _, words in (*directions, *points)),
    )  # fmt: skip
    _check_agreement(constraints)
    return constraints


def _direction(data: Dataset, name: str, way: str) -> tuple[Direction, str]:
    position = data.position(name, "monotone")
    if isinstance(column := data.columns[position], Factor):
        raise RegpolyError(
            f"monotone names {column.name!r}, which is a factor, and levels have no order. "
            "Give it as a number, or leave it out."
        )
    at = next(v for v, variable in enumerate(data.variables) if variable.position == position)
    sign = _sign(data.variables[at].transform) * _sign(data.target_transform)
    for v, variable in enumerate(data.variables):
        if variable.position == position and isinstance(variable.axis, Plateau):
            at, sign = v, sign if variable.axis.is_rising else -sign  # It stands in for the input.
    words = f"{data.target} is {way} in {column.name}"
    knots = tuple(
        (v, variable.axis.knot)
        for v, variable in enumerate(data.variables)
        if variable.position == position and isinstance(variable.axis, Hinge)
    )
    return Direction(at, sign if way == "increasing" else -sign, knots), words


def _sign(transform: Power) -> float:
    return -1.0 if transform.power < 0 else 1.0


def _levels(data: Dataset) -> list[tuple[Ints, Floats]]:
    return [
        (
            np.flatnonzero([variable.position == position for variable in data.variables]),
            np.eye(len(column.levels))[:, column.baseline :],
        )
        for position, column in enumerate(data.columns)
        if isinstance(column, Factor)
    ]


def _point(data: Dataset, point: Mapping[str, Any]) -> tuple[list[float], str]:
    """Its variables and then its target, as they are fitted."""
    names = [*(column.name for column in data.columns), data.target]
    owner = "the list of inputs and targets for through"
    given = {find_name(str(name), names, owner): value for name, value in point.items()}
    if lacking := [name for name in names if name not in given]:
        raise RegpolyError(
            f"the point {dict(point)} in through lacks {listed(lacking)}. Give a value for every "
            "input and for the target."
        )
    target = Variable(0, Number(data.target, 0.0, 0.0, data.target_transform))
    values = [
        _value(variable, given[variable.column.name]) for variable in (*data.variables, target)
    ]
    where = ", ".join(f"{name} = {given[name]}" for name in names[:-1])
    return values, f"{data.target} = {given[data.target]} at {where}"


def _value(variable: Variable, given: Any) -> float:
    column = variable.column
    if isinstance(column, Factor):
        return float(_level(column, given) == variable.level)
    value = 0.0 if variable.is_indicator else number_of(column, given)
    if not np.isfinite(fitted := float(variable.of(value))) or abs(fitted) > 1e120:
        transform = variable.transform
        need = f"{transform.written(column.name)} needs {transform.domain}"
        raise RegpolyError(
            f"through gives {given!r} for {column.name!r}, but "
            f"{need if transform.refuses(value) else 'that is not finite, or is too large'}. "
            "Correct the point."
        )
    return fitted


def number_of(column: Column, given: Any, option: str = "through") -> float:
    try:
        if not isinstance(column, Date):
            return float(given)
        return float(column.elapsed(np.array(_moment(column, given), "M8[us]").astype(np.float64)))
    except (TypeError, ValueError, OverflowError):
        kind = f"a date such as {column.origin[:10]!r}" if isinstance(column, Date) else "a number"
        raise RegpolyError(f"{option} gives {given!r} for {column.name!r}. Give {kind}.") from None


def _moment(column: Date, given: Any) -> datetime:
    try:
        moment = datetime.strptime(str(given), column.format or "")
    except ValueError:
        moment = datetime.fromisoformat(str(given))
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _level(factor: Factor, given: Any) -> str:
    text = str(given).strip()
    for spelling in (str(given), text, text.removesuffix(".0"), text.lower()):
        if spelling in factor.levels:
            return spelling
    raise RegpolyError(
        f"through gives {given!r} for {factor.name!r}, whose levels are {listed(factor.levels)}. "
        "Give one of them."
    )


def _check_agreement(constraints: Constraints) -> None:
    """Two points that no function can join, whatever its terms."""
    x, y, count = constraints.x, constraints.y, len(constraints.directions)
    signs = np.zeros(x.shape[1])
    for direction in constraints.directions:
        signs[direction.variable] = direction.sign
    inside = (constraints.low <= x) & (x <= constraints.high)
    for a, b in combinations(range(len(y)), 2):
        differs = x[a] != x[b]
        contradicts = (signs * (x[b] - x[a]) * np.sign(y[b] - y[a]) < 0)[differs].all()
        if y[a] != y[b] and contradicts and (not differs.any() or inside[[a, b]].all()):
            pairs = zip(constraints.directions, constraints.words, strict=False)
            broken = [words for direction, words in pairs if differs[direction.variable]]
            clash = [constraints.words[count + a], constraints.words[count + b], *broken]
            raise Infeasible(
                f"these constraints cannot all hold: {'; '.join(clash)}. Correct or remove one."
            )
    if not count or x.shape[1] > 1:
        return
    within = inside[:, 0]
    if len(np.unique(y[within])) < len(np.unique(x[within])) and np.ptp(y):
        raise Infeasible(
            f"these constraints cannot all hold: {'; '.join(constraints.words)}. The curve would "
            "be level between two of the points, and then a polynomial is level everywhere. "
            "Correct or remove one."
        )


def refusal(constraints: Constraints, terms: str) -> Infeasible:
    return Infeasible(
        f"the constraints cannot all hold with {terms}: {'; '.join(constraints.words)}. "
        "Allow more terms, or remove a constraint."
    )
