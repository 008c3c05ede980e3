"""Arithmetic on pairs (high, low) whose sum carries about 32 digits, for use in kernels.

The parts may be doubles or vectors.
"""

from regpoly.support.compiled import exact_helper
from regpoly.support.simd import fused

Pair = tuple[float, float]
UNRESOLVED = 1e-28
"""A result that is a smaller share of the numbers it came from is zero but for rounding."""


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
    return high, fused(a, b_low, fused(a_low, b, fused(a, b, -high)))


@exact_helper
def add_product(
    total: float, total_low: float, a: float, a_low: float, b: float, b_low: float
) -> Pair:
    """total + a·b, in ten operations, because the low part is left to grow."""
    high = total + a * b
    from_product = high - total
    error = fused(a, b_low, fused(a_low, b, fused(a, b, -from_product)))
    return high, total_low + ((total - (high - from_product)) + error)
