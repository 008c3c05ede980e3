"""The one kind of transform, of an input or of the target: a shifted power."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from regpoly.support.checks import is_number, require

_LARGEST_POWER = 20
# x^p is 1 + p·log(x) + ..., so nearer to 0 it loses more digits than it differs from the logarithm.
_LEAST_POWER = 1e-8


@dataclass(frozen=True)
class Power:
    """The transform (x + shift)^power, which at power 0 is log(x + shift).

    It is defined where x + shift is positive, and at zero too if the power is. So it always has
    an inverse, and a model that transforms its target still predicts in the target's own units.

    Parameters
    ----------
    power : float
        From -20 to 20. 0, or within 1e-8 of it, is "log", 0.5 is "sqrt" and -1 is "reciprocal".
    shift : float
        Added first, as 273.15 is to degrees Celsius.

    Examples
    --------
    >>> import regpoly as rp
    >>> kelvin_inverse = rp.Power(-1, shift=273.15)
    >>> print(kelvin_inverse.written("T"))
    (1/(T + 273.15))
    >>> round(float(kelvin_inverse.inverse(1 / 300)), 2)
    26.85
    """

    power: float
    shift: float = 0.0

    def __post_init__(self) -> None:
        valid = is_number(self.power, -_LARGEST_POWER, _LARGEST_POWER)
        require(valid, "power", f"from -{_LARGEST_POWER} to {_LARGEST_POWER}", self.power)
        require(is_number(self.shift, -math.inf), "shift", "a finite number", self.shift)
        power = float(self.power)
        object.__setattr__(self, "power", power if abs(power) >= _LEAST_POWER else 0.0)
        object.__setattr__(self, "shift", float(self.shift) + 0.0)

    @property
    def is_identity(self) -> bool:
        return self.power == 1 and not self.shift

    @property
    def is_rising(self) -> bool:
        return self.power >= 0

    @property
    def domain(self) -> str:
        """The values that it admits, in words."""
        least = f"{0.0 - self.shift:.10g}"
        if self.power > 0:
            return "any value" if self.power == 1 else f"values of {least} or more"
        return f"values over {least}" if self.shift else "positive values"

    def refuses(self, x: Any) -> Any:
        """Which values lie outside the domain. NaN does not."""
        shifted = np.add(x, self.shift)
        return (shifted < 0) & (self.power != 1) if self.power > 0 else shifted <= 0

    def forward(self, x: Any) -> Any:
        """The transformed values; NaN outside the domain."""
        if self.power == 1:
            return np.add(x, self.shift) if self.shift else x
        shifted = np.where(self.refuses(x), np.nan, np.add(x, self.shift))
        with np.errstate(over="ignore"):
            return np.power(shifted, self.power) if self.power else np.log(shifted)

    def inverse(self, values: Any) -> Any:
        """The x that gives each value. One that no x gives has the nearest end of the domain."""
        if self.power == 1:
            return np.subtract(values, self.shift) if self.shift else values
        with np.errstate(over="ignore", divide="ignore"):
            if not self.power:
                return np.exp(values) - self.shift
            return np.power(np.maximum(values, 0.0), 1 / self.power) - self.shift

    def derivative(self, x: Any) -> Any:
        """The slope of `forward` at x."""
        with np.errstate(all="ignore"):
            return (self.power or 1.0) * np.power(np.add(x, self.shift), self.power - 1)

    def slope(self, values: Any) -> Any:
        """Of `inverse`."""
        # With the shift left on, an x that is tiny beside it keeps its digits.
        bare = Power(self.power)
        with np.errstate(all="ignore"):
            return 1 / bare.derivative(bare.inverse(values))

    def written(self, name: str) -> str:
        """The transform of `name` as equations print it, safe to multiply or raise to a power."""
        sign = "+" if self.shift > 0 else "-"
        inner = f"{name} {sign} {_spelled(abs(self.shift))}" if self.shift else name
        if function := {0.0: "log", 0.5: "sqrt"}.get(self.power):
            return f"{function}({inner})"
        inner = f"({inner})" if self.shift else inner
        if self.power == 1:
            return inner
        return f"(1/{inner})" if self.power == -1 else f"({inner}^{_spelled(self.power)})"


def _spelled(value: float) -> str:
    return repr(value).removesuffix(".0")


IDENTITY, LOG = Power(1), Power(0)
NAMED_TRANSFORMS = {"log": LOG, "sqrt": Power(0.5), "reciprocal": Power(-1)}
