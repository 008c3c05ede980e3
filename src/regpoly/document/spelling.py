"""Numbers and sentences as a reader sees them."""

import math
from typing import Any

import numpy as np


def number(value: Any, digits: int = 4) -> str:
    if isinstance(value, np.datetime64):
        if np.isnat(value):
            return "open"
        return str(value.astype("M8[s]")).removesuffix("T00:00:00").replace("T", " ")
    if value is None or math.isnan(value):
        return "–"
    if math.isinf(value):
        return "open"
    if 10**digits <= abs(value) < 1e9:
        return f"{value:.0f}"
    mantissa, _, exponent = f"{value + 0.0:.{digits}g}".partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa


def share(r_squared: float) -> str:
    """With enough places that a near-perfect fit does not print as a perfect one."""
    if r_squared < -100:
        return f"{r_squared:.3g}"
    decimals = max(4, 1 - math.floor(math.log10(max(1 - r_squared, 1e-14))))
    return f"{r_squared:.{decimals}f}" if r_squared < 1 - 1e-14 else "1"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(message: str) -> str:
    """Messages start in lower case, to follow "warning:". A column's name keeps its case."""
    return capitalised(message) if message.split(" ", 1)[0].isalpha() else message
