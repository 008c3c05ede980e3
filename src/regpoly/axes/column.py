"""A model's inputs, and how each becomes the polynomial's variables.

A measured value is filled if it is missing, then held within its ends, and then transformed.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import Struct

from regpoly.axes.transform import IDENTITY, Power
from regpoly.support.compiled import Floats

DateUnit = Literal["days", "hours", "minutes", "seconds"]
MICROSECONDS: dict[DateUnit, int] = {
    "days": 86_400_000_000,
    "hours": 3_600_000_000,
    "minutes": 60_000_000,
    "seconds": 1_000_000,
}


class Number(Struct, frozen=True, forbid_unknown_fields=True, tag="number"):
    """One variable. The range, `held` and `fill` are of the number, before its transform."""

    name: str
    low: float
    high: float
    transform: Power = IDENTITY
    held: tuple[float, float] | None = None
    """A value beyond these ends counts as the nearer one."""
    fill: float | None = None
    """What a missing value counts as."""
    duration: bool = False
    """Whether the number is a duration in seconds, which a spreadsheet holds in days."""


class Date(Struct, frozen=True, forbid_unknown_fields=True, tag="date"):
    """One variable: the time since `origin` (ISO 8601, UTC) in `unit`, as its other fields are."""

    name: str
    low: float
    high: float
    origin: str
    unit: DateUnit
    format: str | None = None
    held: tuple[float, float] | None = None
    fill: float | None = None

    def elapsed(self, microseconds: Floats) -> Floats:
        """The variable, from microseconds since 1970."""
        origin = np.datetime64(self.origin, "us").astype(np.int64)
        return (microseconds - float(origin)) / MICROSECONDS[self.unit]

    def moment(self, elapsed: float) -> np.datetime64:
        """The inverse of `elapsed`."""
        offset = np.timedelta64(round(elapsed * MICROSECONDS[self.unit]), "us")
        return np.datetime64(self.origin, "us") + offset


class Factor(Struct, frozen=True, forbid_unknown_fields=True, tag="factor"):
    """A 0-or-1 variable for each level, but for the first if that is the `baseline`."""

    name: str
    levels: tuple[str, ...]
    baseline: bool = True
    shares: tuple[float, ...] = ()
    """Each level's share of the training weight; files of version 1 have none."""
    unknown: Literal["error", "average", "nan"] = "error"
    """What another level gives. With "average", each indicator is its level's share."""
    fill: str | None = None
    """The level that a missing value counts as."""

    @property
    def indicated(self) -> tuple[str, ...]:
        """The levels that have a variable."""
        return self.levels[self.baseline :]


Column = Number | Date | Factor


class Variable(NamedTuple):
    """A variable of the polynomial: the input at `position`, and for an indicator its level."""

    position: int
    column: Column
    level: str | None = None

    @property
    def transform(self) -> Power:
        return self.column.transform if isinstance(self.column, Number) else IDENTITY

    @property
    def held(self) -> tuple[float, float] | None:
        return None if isinstance(self.column, Factor) else self.column.held

    @property
    def is_plain(self) -> bool:
        """Whether the variable is the input's value as it stands."""
        return self.held is None and self.transform.is_identity

    @property
    def low(self) -> float:
        """The least that the variable is in training. A transform may turn the range round."""
        return min(self._ends())

    @property
    def high(self) -> float:
        return max(self._ends())

    def of(self, values: Any) -> Any:
        """The variable at values of the input; NaN outside the transform's domain."""
        return self.transform.forward(values if self.held is None else np.clip(values, *self.held))

    def slope(self, values: Any) -> Any:
        """The derivative of `of`."""
        if self.held is None:
            return self.transform.derivative(values)
        inside = np.clip(values, *self.held)
        return np.where(inside == values, self.transform.derivative(inside), 0.0)

    def _ends(self) -> list[float]:
        if isinstance(self.column, Factor):
            return [0.0, 1.0]
        ends = [self.column.low, self.column.high]
        return ends if self.is_plain else self.of(np.array(ends, dtype=np.float64)).tolist()


def variables_of(columns: Sequence[Column]) -> list[Variable]:
    return [
        Variable(position, column, level)
        for position, column in enumerate(columns)
        for level in (column.indicated if isinstance(column, Factor) else (None,))
    ]


class Weighting(Struct, frozen=True, forbid_unknown_fields=True):
    """Weights that follow an input: 1 / |value|^power, before any transform."""

    input: str
    power: float

    def of(self, values: Any) -> Any:
        with np.errstate(divide="ignore", over="ignore"):
            return np.abs(values) ** -self.power
