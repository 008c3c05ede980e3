"""Bounds and single values of an input, between the user's units and the polynomial's variable."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from regpoly.axes import MICROSECONDS, Column, Date, Factor, Variable
from regpoly.support.checks import require
from regpoly.support.compiled import Floats
from regpoly.support.errors import ExtrapolationWarning, RegpolyError, listed, warn
from regpoly.support.names import find_name, printable

# As for training data: powers of anything larger leave the range of a double.
_LARGEST = 1e120


def to_user(variable: Variable, value: float) -> Any:
    """A number, or for a date a NumPy datetime (NaT for an open end)."""
    column, transform = variable.column, variable.transform
    assert not isinstance(column, Factor)
    if isinstance(column, Date):
        # Further from the origin than this, a count of microseconds overflows.
        is_finite = abs(value) < column.elapsed(np.array(2.0**62))
        return column.moment(value) if is_finite else np.datetime64("NaT", "us")
    if transform.is_identity:
        return float(value)
    # A bound or an end of the range comes back as it was, and not a rounding error outside it.
    measured = float(transform.inverse(value))
    near = 1e-12 * (abs(measured) + abs(transform.shift))
    for end in (column.low, column.high, *(column.held or ()), float(f"{measured:.11g}")):
        if abs(measured - end) <= near and transform.forward(end) == value:
            return end
    return measured


def from_user(variable: Variable, value: Any) -> float:
    """The variable, were it not held."""
    column, transform = variable.column, variable.transform
    try:
        if isinstance(column, Date):
            moment = np.datetime64(value, "us")
            microseconds = np.array(math.nan if np.isnat(moment) else moment).astype(float)
            number = float(column.elapsed(microseconds))
        else:
            number = float(transform.forward(float(value)))
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        wanted = "a date such as 2024-01-31" if isinstance(column, Date) else "a finite number"
        if transform.power != 1:
            wanted += f" (the model takes {transform.written(column.name)!r}: {transform.domain})"
        raise RegpolyError(
            f"a bound for {column.name!r} must be {wanted}, not {value!r}. "
            "Give a range as (low, high), or to the command as LOW..HIGH."
        )
    return min(max(number, -_LARGEST), _LARGEST)


def recounted(old: Column, new: Column, values: Floats) -> Floats:
    """Values of one model's input as another counts them: dates may have different origins."""
    if isinstance(old, Date) and isinstance(new, Date) and old != new:
        return unit_ratio(old, new) * values + new.elapsed(np.array(old.moment(0)).astype(float))
    return values


def unit_ratio(old: Column, new: Column) -> float:
    if isinstance(old, Date) and isinstance(new, Date):
        return MICROSECONDS[old.unit] / MICROSECONDS[new.unit]
    return 1.0


def named_bounds(bounds: Mapping[str, Any] | None, names: Sequence[str]) -> dict[str, Any]:
    """Under the model's own spelling of each input's name."""
    bounds = {} if bounds is None else bounds
    require(isinstance(bounds, Mapping), "bounds", "a mapping such as {'x': (0, 1)}", bounds)
    return {find_name(name, names, "the model"): bound for name, bound in bounds.items()}


def range_of(
    variable: Variable, bounds: Any, usual: tuple[float, float] | None = None
) -> tuple[float, float]:
    """The variable's least and most, from one value of the input or from (low, high).

    None keeps an end as it is in `usual`, by default the training range as far as it is not held.
    """
    column, transform = variable.column, variable.transform
    assert not isinstance(column, Factor)
    pair = bounds if isinstance(bounds, tuple | list | np.ndarray) else (bounds, bounds)
    if len(pair) != 2:
        raise RegpolyError(f"give the bounds of {column.name!r} as (low, high).")
    held = variable.held or (column.low, column.high)
    usual = usual or held
    first, last = (
        float(transform.forward(inner if transform.refuses(end) else end))
        if given is None
        else from_user(variable, given)
        for end, inner, given in zip(usual, held, pair, strict=True)
    )
    if first < last if transform.power < 0 else first > last:
        raise RegpolyError(
            f"the bounds of {column.name!r} run from {shown(to_user(variable, first))} down "
            f"to {shown(to_user(variable, last))}. Give the lower one first."
        )
    return min(first, last), max(first, last)


def levels_of(factor: Factor, wanted: Any) -> tuple[str, ...]:
    """From one level, several, or None for all."""
    if wanted is None:
        return factor.levels
    given = wanted if isinstance(wanted, tuple | list) else [wanted]
    levels = tuple(dict.fromkeys(_level(level, factor) for level in given))
    if not levels or not set(levels) <= set(factor.levels):
        raise RegpolyError(
            f"{factor.name!r} has the levels {listed(factor.levels)}, not {wanted!r}."
        )
    return levels


def _level(value: Any, factor: Factor) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    text = str(value)
    return text if text in factor.levels or isinstance(value, str) else text.removesuffix(".0")


def is_outside(variable: Variable, value: Any) -> Any:
    """Whether values of the variable, were it not held, lie outside the training range."""
    column = variable.column
    assert not isinstance(column, Factor)
    low, high = range_of(variable, None, (column.low, column.high))
    return (value < low) | (value > high)


def warn_if_outside(variable: Variable, value: float) -> None:
    column = variable.column
    assert not isinstance(column, Factor)
    if is_outside(variable, value):
        effect = "The model holds it at the nearer end."
        warn(
            f"{column.name!r} = {shown(to_user(variable, value))} is outside the training range, "
            f"{span(variable, range_of(variable, None, (column.low, column.high)))}. "
            + (effect if variable.held else "A polynomial can be far off there."),
            ExtrapolationWarning,
        )


def span(variable: Variable, ends: tuple[float, float]) -> str:
    """Two values of the variable as "low to high" in the input's own units."""
    return " to ".join(map(shown, sorted(to_user(variable, end) for end in ends)))


def shown(value: Any) -> str:
    if isinstance(value, np.datetime64):
        return "open" if np.isnat(value) else str(np.datetime_as_string(value, "s"))
    return printable(value) if isinstance(value, str) else f"{value:.8g}"


def setting_lines(inputs: Mapping[str, Any], remarks: Mapping[str, str]) -> list[str]:
    """An indented line for each input."""
    return [
        f"  {printable(name)} = {shown(value)}"
        + (f"  ({remarks[name]})" if name in remarks else "")
        for name, value in inputs.items()
    ]
