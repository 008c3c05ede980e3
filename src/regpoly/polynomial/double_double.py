"""Arithmetic on pairs (high, low) whose sum carries about 32 digits, for use in kernels."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from regpoly.support.compiled import exact_helper

Pair = tuple[float, float]
UNRESOLVED = 1e-28
"""A result that is a smaller share of the numbers it came from is zero but for rounding."""


@intrinsic
def _fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c with a single rounding."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), generate


@exact_helper
def exact_sum(a: float, b: float) -> Pair:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


@exact_helper
def add(a: float, a_low: float, b: float, b_low: float) -> Pair:
    """Self-contained, so that `add.py_func` serves for NumPy arrays too."""
    high = a + b
    from_b = high - a
    error = ((a - (high - from_b)) + (b - from_b)) + (a_low + b_low)
    total = high + error
    return total, error - (total - high)


@exact_helper
def multiply(a: float, a_low: float, b: float, b_low: float) -> Pair:
    high = a * b
    return high, _fused(a, b_low, _fused(a_low, b, _fused(a, b, -high)))
