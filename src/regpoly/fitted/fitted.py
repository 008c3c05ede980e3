"""What a fit leaves. Every analysis is a function of it."""

from dataclasses import dataclass
from typing import TypeVar

from regpoly.axes import IDENTITY, NO_LINK, Column, Link, Power
from regpoly.fitted.bridges import Bridges
from regpoly.fitted.effects import Effects
from regpoly.fitted.info import Info
from regpoly.fitted.noise import EVEN, Noise
from regpoly.fitted.placement import Placement
from regpoly.fitted.trend import Trend
from regpoly.fitted.truncation import Truncation
from regpoly.fitted.uncertainty import Uncertainty
from regpoly.polynomial import Polynomial


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """The prediction is scale.inverse(polynomial + trends + effects)."""

    target: str
    info: Info
    columns: tuple[Column, ...]
    polynomial: Polynomial
    uncertainty: Uncertainty
    target_transform: Power = IDENTITY
    link: Link = NO_LINK
    noise: Noise = EVEN
    trends: tuple[Trend, ...] = ()
    effects: Effects | None = None
    truncations: tuple[Truncation, ...] = ()
    bridges: tuple[Bridges, ...] = ()
    placement: Placement | None = None

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the inputs, in the order of an array's columns."""
        return tuple(column.name for column in self.columns)

    @property
    def placed(self) -> int:
        """How many parameters the rows have set besides the coefficients."""
        return len(self.placement.deviations) if self.placement else 0

    @property
    def scale(self) -> Power | Link:
        """That of the polynomial and its uncertainty. A fit never has both."""
        return self.target_transform if self.link.is_identity else self.link


AnyFitted = TypeVar("AnyFitted", bound=Fitted)
"""What is derived from a fit keeps the face that it came in."""
