"""What a fit does beyond one end of an input's training range."""

import numpy as np
from msgspec import Struct

from regpoly.axes.steps import Step, added, divided, value_of
from regpoly.support.compiled import Floats


class Trend(Struct, frozen=True, forbid_unknown_fields=True):
    """With u = max(0, (x − end) / span), it adds gain · log(1 + u) to the polynomial.

    So it sets out in a straight line, and fades as it gets further than the rows reach.
    """

    position: int
    end: float
    span: float
    """Negative at the low end."""
    gain: float
    drift: float
    deviation: float
    """It adds the variance drift · u + (deviation · u)², and the square of what has faded."""

    def __post_init__(self) -> None:
        if not (self.span and min(self.position, self.drift, self.deviation) >= 0):
            raise ValueError("a trend is wrong")

    @property
    def steps(self) -> list[Step]:
        """From the input, once filled, to what `gain` multiplies."""
        return [*self._to_distance, *added(1.0), Step("log")]

    @property
    def _to_distance(self) -> list[Step]:
        return [*added(-self.end), *divided(self.span), Step("floor")]

    def __call__(self, values: Floats) -> Floats:
        return self.gain * value_of(self.steps, values)

    def variance(self, values: Floats) -> Floats:
        u = np.minimum(value_of(self._to_distance, values), 1e30)
        return self.drift * u + (self.deviation * u) ** 2 + (self.gain * (u - np.log1p(u))) ** 2
