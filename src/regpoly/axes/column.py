"""A model's inputs, and the variables that each gives the polynomial."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import Struct

from regpoly.axes.axis import Axis, Copy, Ends, Gap, Scale
from regpoly.axes.pieces import Hinge
from regpoly.axes.plateaus import Plateau
from regpoly.axes.seasons import Wave
from regpoly.axes.steps import Step, slope_of, value_of
from regpoly.axes.transform import IDENTITY, Power
from regpoly.support.compiled import Floats

DateUnit = Literal["days", "hours", "minutes", "seconds"]
MICROSECONDS: dict[DateUnit, int] = {
    "days": 86_400_000_000,
    "hours": 3_600_000_000,
    "minutes": 60_000_000,
    "seconds": 1_000_000,
}
MISSING_LEVEL = "(missing)"
Extra = Copy | Gap | Hinge | Plateau | Wave
"""The axes that a model file can name."""

_OWN = Axis()


class _Column(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    name: str


class Number(_Column, frozen=True, tag="number"):
    """The range, `held` and `fill` are of the number, before its transform."""

    low: float
    high: float
    transform: Power = IDENTITY
    held: Ends | None = None
    """A value beyond these ends counts as the nearer one. A law's lie far outside the range."""
    fill: float | None = None
    """What a missing value counts as."""
    duration: bool = False
    """Whether the number is a duration in seconds, which a spreadsheet holds in days."""
    extras: tuple[Extra, ...] = ()
    """The variables that follow its own."""
    markers: tuple[float, ...] = ()
    """Values, such as -999, that stand for a missing one."""
    unit: str | None = None
    """What followed or went before every number in training, such as "kg"."""
    down: bool = False
    """Whether a gap in a table counts as the value above it."""


class Date(_Column, frozen=True, tag="date"):
    """The time since `origin` (ISO 8601, UTC) in `unit`, as its other fields are."""

    low: float
    high: float
    origin: str
    unit: DateUnit
    format: str | None = None
    held: Ends | None = None
    fill: float | None = None
    extras: tuple[Extra, ...] = ()
    down: bool = False

    @property
    def transform(self) -> Power:
        return IDENTITY

    @property
    def markers(self) -> tuple[float, ...]:
        return ()

    def elapsed(self, microseconds: Floats) -> Floats:
        """The variable, from microseconds since 1970."""
        origin = np.datetime64(self.origin, "us").astype(np.int64)
        return (microseconds - float(origin)) / MICROSECONDS[self.unit]

    def moment(self, elapsed: float) -> np.datetime64:
        """The inverse of `elapsed`."""
        offset = np.timedelta64(round(elapsed * MICROSECONDS[self.unit]), "us")
        return np.datetime64(self.origin, "us") + offset


class Factor(_Column, frozen=True, tag="factor"):
    """A 0-or-1 variable for each level, but for the first if that is the `baseline`."""

    levels: tuple[str, ...]
    baseline: bool = True
    shares: tuple[float, ...] = ()
    """Each level's share of the training weight; files of version 1 have none."""
    unknown: Literal["error", "average", "nan"] = "error"
    """What another level gives. With "average", each indicator is its level's share."""
    fill: str | None = None
    """The level that a missing value counts as."""
    down: bool = False

    @property
    def indicated(self) -> tuple[str, ...]:
        """The levels that have a variable."""
        return self.levels[self.baseline :]


Column = Number | Date | Factor


class Variable(NamedTuple):
    """A variable of the polynomial: a level or an axis of the input at `position`."""

    position: int
    column: Column
    level: str | None = None
    axis: Axis = _OWN

    @property
    def is_own(self) -> bool:
        """Whether it is the first variable of a number or a date: the input itself."""
        return self.level is None and self.axis == _OWN

    @property
    def is_indicator(self) -> bool:
        return self.level is not None or isinstance(self.axis, Gap)

    @property
    def is_centred(self) -> bool:
        return self.level is None and self.axis.is_centred

    @property
    def highest_power(self) -> int:
        return self.axis.highest_power if self.level is None else 1

    @property
    def transform(self) -> Power:
        """That of the input, or of this copy of it."""
        if isinstance(self.axis, Copy):
            return self.axis.transform
        return IDENTITY if isinstance(self.column, Factor) else self.column.transform

    @property
    def is_full(self) -> bool:
        """Whether it is a copy that differs from the input's own variable only by its tails."""
        return isinstance(self.axis, Copy) and self.transform == self.scale.transform

    @property
    def held(self) -> Ends | None:
        """The ends at which the curve stops, unless it goes on past its rows."""
        (low, _), held, _ = self.scale
        return held if held and held[0] >= low else None

    @property
    def scale(self) -> Scale:
        column = self.column
        if isinstance(column, Factor):
            return Scale((0.0, 1.0), None, IDENTITY)
        return Scale((column.low, column.high), column.held, column.transform)

    @property
    def steps(self) -> list[Step]:
        """From the input's value, once filled."""
        return [*self.axis.admission(self.scale), *self.axis.arithmetic(self.scale)]

    @property
    def is_plain(self) -> bool:
        """Whether the variable is the encoded value as it stands."""
        is_bare = self.is_own and self.held is None and self.transform.is_identity
        return is_bare or self.is_indicator

    @property
    def low(self) -> float:
        """The least that the variable is in training. A transform may turn the range round."""
        return self._ends()[0]

    @property
    def high(self) -> float:
        return self._ends()[1]

    def of(self, values: Any) -> Any:
        """The variable at values of the input; NaN outside the transform's domain."""
        return value_of(self.steps, values)

    def slope(self, values: Any) -> Any:
        """The derivative of `of` along the input."""
        return np.zeros(np.shape(values)) if self.is_indicator else slope_of(self.steps, values)

    def _ends(self) -> Ends:
        return (
            self.scale.ends if self.axis == _OWN and self.is_plain else self.axis.ends(self.scale)
        )


def variables_of(columns: Sequence[Column]) -> list[Variable]:
    found = []
    for position, column in enumerate(columns):
        if isinstance(column, Factor):
            found += [Variable(position, column, level) for level in column.indicated]
        else:
            found += [Variable(position, column, None, axis) for axis in (_OWN, *column.extras)]
    return found


def spans_of(columns: Sequence[Column]) -> list[slice]:
    """Where each input's variables stand."""
    spans, start = [], 0
    for column in columns:
        width = len(column.indicated) if isinstance(column, Factor) else 1 + len(column.extras)
        spans.append(slice(start, start := start + width))
    return spans


class Weighting(Struct, frozen=True, forbid_unknown_fields=True):
    """Weights that follow a column: 1 / |value|^power, before any transform."""

    input: str
    power: float

    def of(self, values: Any) -> Any:
        with np.errstate(divide="ignore", over="ignore"):
            return np.abs(values) ** -self.power
