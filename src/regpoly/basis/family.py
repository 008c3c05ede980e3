"""Some functions of one input that go together: one prior describes them all."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regpoly.axes import Axis, Variable
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy


class Name(NamedTuple):
    """Of a variable, whatever others its input has."""

    position: int
    level: str | None = None
    axis: Axis = Axis()

    @classmethod
    def of(cls, variable: Variable) -> "Name":
        return cls(variable.position, variable.level, variable.axis)


Monomial = tuple[Name, int]
"""A power of one variable."""
Centring = Callable[[Name], tuple[float, float]]
"""The centre and the scale that a variable's powers are written in."""


class Family(ABC):
    """Each function brings in one monomial, and is a sum of that and those of earlier functions."""

    position: int
    orders: Ints
    """From 1, for each function. The higher the order, the rougher the function."""
    is_local = False
    """Whether a function is zero on most rows."""

    @abstractmethod
    def monomial(self, function: int) -> Monomial: ...

    @lazy
    def monomials(self) -> list[Monomial]:
        return list(map(self.monomial, range(len(self.orders))))

    @abstractmethod
    def values(self, variable: Callable[[Name], Floats], functions: Ints) -> Floats:
        """Functions × rows, each of about unit size."""

    @abstractmethod
    def written(self, function: int, centring: Centring) -> tuple[float, dict[Monomial, float]]:
        """The function's constant, and its coefficient of each monomial."""


@dataclass(frozen=True, eq=False)
class Straight(Family):
    """Variables as they are, but for their size: indicators, waves and copies."""

    position: int
    orders: Ints
    names: tuple[Name, ...]
    sizes: tuple[float, ...]

    def monomial(self, function: int) -> Monomial:
        return self.names[function], 1

    def values(self, variable: Callable[[Name], Floats], functions: Ints) -> Floats:
        return np.array([variable(self.names[f]) / self.sizes[f] for f in functions.tolist()])

    def written(self, function: int, centring: Centring) -> tuple[float, dict[Monomial, float]]:
        (centre, scale), size = centring(self.names[function]), self.sizes[function]
        return centre / size, {self.monomial(function): scale / size}
