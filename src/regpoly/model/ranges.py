"""Single values of an input, between the user's units and the polynomial's variable."""

import math
from typing import Any

import numpy as np

from regpoly.columns import Date, Number, Variable
from regpoly.support.errors import ExtrapolationWarning, RegpolyError, warn


def to_user(variable: Variable, value: float) -> Any:
    """A number, or for a date a NumPy datetime (NaT for an open end)."""
    column = variable.column
    if isinstance(column, Date):
        return column.moment(value) if math.isfinite(value) else np.datetime64("NaT", "us")
    assert isinstance(column, Number)
    if variable.transform.is_identity:
        return float(value)
    # An end of the range comes back as it was, and not a rounding error outside it.
    ends = {float(variable.of(end)): end for end in column.held or (column.low, column.high)}
    return ends.get(value, float(variable.transform.inverse(value)))


def from_user(variable: Variable, value: Any) -> float:
    column = variable.column
    try:
        if isinstance(column, Date):
            moment = np.datetime64(value, "us")
            number = (
                math.nan
                if np.isnat(moment)
                else float(column.elapsed(np.array(moment).astype(float)))
            )
        else:
            number = float(variable.transform.forward(float(value)))
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        wanted = "a finite number"
        if variable.transform.power != 1:
            wanted += f" among the {variable.transform.domain} that its transform takes"
        wanted = "a date such as 2024-01-31" if isinstance(column, Date) else wanted
        raise RegpolyError(
            f"a bound for {column.name!r} must be {wanted}, not {value!r}. "
            "Give a range as (low, high), or to the command as LOW..HIGH."
        )
    return number


def range_of(variable: Variable, bounds: Any) -> tuple[float, float]:
    """From (low, high), where None keeps the training range's end, or from one value."""
    pair = bounds if isinstance(bounds, tuple | list | np.ndarray) else (bounds, bounds)
    if len(pair) != 2:
        raise RegpolyError(f"give the bounds of {variable.column.name!r} as (low, high).")
    way = -1 if variable.transform.power < 0 else 1
    own = (variable.low, variable.high)[::way]
    first, last = (
        end if given is None else from_user(variable, given)
        for end, given in zip(own, pair, strict=True)
    )
    if way * first > way * last:
        raise RegpolyError(
            f"the bounds of {variable.column.name!r} run from {shown(to_user(variable, first))} "
            f"down to {shown(to_user(variable, last))}. Give the lower one first."
        )
    return min(first, last), max(first, last)


def warn_if_outside(variable: Variable, value: float) -> None:
    if not variable.low <= value <= variable.high:
        low, high, own = (shown(to_user(variable, v)) for v in (variable.low, variable.high, value))
        warn(
            f"{variable.column.name!r} = {own} is outside the training range, {low} to {high}. "
            "A polynomial can be far off there.",
            ExtrapolationWarning,
        )


def shown(value: Any) -> str:
    if isinstance(value, np.datetime64):
        return "open" if np.isnat(value) else str(np.datetime_as_string(value, "s"))
    return value if isinstance(value, str) else f"{value:.8g}"
