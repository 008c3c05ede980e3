"""What a fit leaves. Every analysis is a function of it."""

from dataclasses import dataclass
from typing import TypeVar

from regpoly.axes import IDENTITY, Column, Power
from regpoly.fitted.info import Info
from regpoly.fitted.uncertainty import Uncertainty
from regpoly.polynomial import Polynomial


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    target: str
    info: Info
    columns: tuple[Column, ...]
    polynomial: Polynomial
    uncertainty: Uncertainty
    target_transform: Power = IDENTITY
    """The polynomial and its uncertainty are of the target after this transform."""

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the inputs, in the order of an array's columns."""
        return tuple(column.name for column in self.columns)


AnyFitted = TypeVar("AnyFitted", bound=Fitted)
"""What is derived from a fit keeps the face that it came in."""
