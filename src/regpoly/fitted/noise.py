"""How the noise varies: a factor on its variance that follows the prediction and the inputs."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from regpoly.axes import Column, coding
from regpoly.support.compiled import Floats

PREDICTION = -1
"""In place of an input's position: the value of the polynomial."""


class Profile(Struct, frozen=True, forbid_unknown_fields=True):
    """A part of the variance's logarithm: straight between its points, and level beyond them."""

    position: int
    points: tuple[float, ...]
    values: tuple[float, ...]

    def __post_init__(self) -> None:
        is_rising = (np.diff(self.points) > 0).all()
        if not (0 < len(self.points) == len(self.values) and is_rising):
            raise ValueError("a profile of its noise is wrong")

    def __call__(self, settings: Floats, fitted: Floats) -> Floats:
        along = fitted if self.position == PREDICTION else settings[:, self.position]
        return np.interp(along, self.points, self.values)


class Gaps(Struct, frozen=True, forbid_unknown_fields=True):
    """A row with a gap is noisier, by what the missing input would have explained."""

    shares: tuple[tuple[int, float], ...] = ()
    """An input's position, and the variance that its gap adds, over that of a whole row."""

    def __bool__(self) -> bool:
        return bool(self.shares)

    def __call__(self, columns: Sequence[Column], rows: Floats) -> Floats | float:
        """The factor on the variance, for encoded rows or their variables."""
        indicators = coding.gap_variables(columns) if self.shares else {}
        return 1.0 + sum(share * rows[:, indicators[at]] for at, share in self.shares)


class Noise(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    profiles: tuple[Profile, ...] = ()
    limits: tuple[float, float] = (-200.0, 200.0)
    """Of their sum. Ends that no row has together must not add up to more than any row showed."""
    gaps: Gaps = Gaps()
    """A further factor, which the settings cannot show."""

    @classmethod
    def as_mean(cls, low: float, high: float) -> "Noise":
        """Poisson's, under a logarithmic link, between these values of the polynomial."""
        ends = float(low), float(max(high, low + 1e-6))
        return cls((Profile(PREDICTION, ends, ends),))

    def __bool__(self) -> bool:
        return bool(self.profiles or self.gaps)

    def __call__(self, settings: Floats, fitted: Floats) -> Floats:
        total = sum((profile(settings, fitted) for profile in self.profiles), np.zeros(len(fitted)))
        return np.exp(np.clip(total, *self.limits))


EVEN = Noise()
