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
    if not (isinstance(column, Number) and column.log):
        return float(value)
    # An end of the range comes back as it was, and not a rounding error outside it.
    ends = {variable.low: column.low, variable.high: column.high}
    return ends.get(value, math.exp(min(value, 709)) if value < math.inf else value)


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
        elif variable.logged:
            number = float(np.log(float(value))) if float(value) > 0 else math.nan
        else:
            number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        wanted = "a positive number" if variable.logged else "a finite number"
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
    low = variable.low if pair[0] is None else from_user(variable, pair[0])
    high = variable.high if pair[1] is None else from_user(variable, pair[1])
    if low > high:
        raise RegpolyError(
            f"the bounds of {variable.column.name!r} run from {shown(to_user(variable, low))} down "
            f"to {shown(to_user(variable, high))}. Give the lower one first."
        )
    return low, high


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
