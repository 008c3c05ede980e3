"""Checks of the arguments that users give."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from regpoly.support.errors import RegpolyError, listed

_SHOWN = 120


def require(holds: bool, option: str, wanted: str, value: object) -> None:
    if not holds:
        shown = text if len(text := repr(value)) <= _SHOWN else f"a long {type(value).__name__}"
        raise RegpolyError(f"{option} must be {wanted}, not {shown}.")


def is_whole(value: Any, least: int = 0, most: float = math.inf) -> bool:
    whole = type(value) is int or (isinstance(value, Integral) and not is_flag(value))
    return whole and least <= int(value) <= most


def is_number(value: Any, least: float = 0, most: float = math.inf) -> bool:
    real = isinstance(value, float) or (isinstance(value, Real) and not is_flag(value))
    return real and math.isfinite(value) and least <= value <= most


def is_flag(value: object) -> bool:
    return type(value).__name__ == "bool"  # NumPy's too


def require_one_of(option: str, choices: Iterable[str], value: object) -> None:
    if not (isinstance(value, str) and value in choices):
        require(False, option, f"one of {listed(choices)}", value)
