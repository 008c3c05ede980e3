"""From the polynomial to the target's mean, within the values that the target can take."""

import math
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from scipy.special import logit

from regpoly.axes.steps import Step, added, divided, slope_of, value_of
from regpoly.axes.transform import Power

# Stands for an open end in a hold, where code has no portable infinity.
_OPEN = 1e300


class Link(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """It has the methods of a `Power`, but links the mean: the target itself is not transformed."""

    name: Literal["identity", "log", "logit"] = "identity"
    low: float | None = None
    high: float | None = None
    """The target's bounds. The logarithm needs the first, and the logit both."""
    reached: bool = False
    """Whether a measurement can lie on a bound, as a count of zero does."""
    crossed: bool = False
    """Whether one can lie beyond it, as a noisy reading of a decay does."""
    whole: bool = False
    """Whether measurements are whole numbers."""
    ceiling: float | None = None
    """Where a logarithmic link holds the mean. A measurement may be larger."""

    def __post_init__(self) -> None:
        needed = {"identity": (), "log": (self.low,), "logit": (self.low, self.high)}[self.name]
        is_held = self.ceiling is None or (self.name == "log" and self.ceiling > self.bounds[0])
        if None in needed or not (self.bounds[0] < self.bounds[1] and is_held):
            raise ValueError("its link's bounds are wrong")

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = self.low, self.high
        return -math.inf if low is None else low, math.inf if high is None else high

    @property
    def is_identity(self) -> bool:
        return self.low is None and self.high is None

    @property
    def is_binary(self) -> bool:
        """Whether each measurement is a yes or a no."""
        return self.whole and self.bounds == (0, 1)

    @property
    def is_rising(self) -> bool:
        return True

    @property
    def steps(self) -> list[Step]:
        """Those of `inverse`."""
        low, high = self.bounds
        if self.name == "log":
            held = [] if self.ceiling is None else [Step("hold", (low, self.ceiling))]
            return [Step("exp"), *added(low), *held]
        if self.name == "logit":
            return [Step("logistic"), *divided(1 / (high - low)), *added(low)]
        if (low, high) == (0, math.inf):
            return [Step("floor")]
        return [Step("hold", (max(low, -_OPEN), min(high, _OPEN)))] * (not self.is_identity)

    def inverse(self, values: Any) -> Any:
        """The mean, from the polynomial's values."""
        return value_of(self.steps, values)

    def slope(self, values: Any) -> Any:
        """Of `inverse`."""
        return slope_of(self.steps, values)

    def forward(self, mean: Any) -> Any:
        """NaN for a mean that the link never gives."""
        low, high = self.bounds
        mean = np.where(self.refuses(mean), np.nan, mean)
        if self.name == "identity":
            return mean
        return np.log(mean - low) if self.name == "log" else logit((mean - low) / (high - low))

    def refuses(self, mean: Any) -> Any:
        low, high = self.bounds
        if self.name == "identity":
            return np.less(mean, low) | np.greater(mean, high)
        is_over = np.greater(mean, math.inf if self.ceiling is None else self.ceiling)
        return np.less_equal(mean, low) | np.greater_equal(mean, high) | is_over

    def variance(self, values: Any) -> Any:
        """The variance function at the polynomial's values: a share scatters least at its ends."""
        if self.name != "logit":
            return np.ones(np.shape(values))
        return self.slope(values) * (self.bounds[1] - self.bounds[0])

    def written(self, name: str) -> str:
        low, high = self.bounds
        if self.name != "logit":
            return Power(0, -low).written(name) if self.name == "log" else name
        share = Power(1, -low).written(name) + f"/{high - low:.15g}" * (high - low != 1)
        return f"logit({share})"


NO_LINK = Link()
