"""Training data after the first look: rows to pass over, and what is known about them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from msgspec import Struct

from regpoly.axes import (
    IDENTITY,
    Column,
    Factor,
    Number,
    Power,
    Variable,
    Weighting,
    variables_of,
)
from regpoly.rows.batches import Batch, Rows
from regpoly.rows.extent import Extent
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import RegpolyError, listed
from regpoly.support.names import find_name

# Squares and their sums must stay well inside the range of a double.
_LARGEST, _SMALLEST = 1e120, 1e-120


class Reading(Struct, frozen=True, forbid_unknown_fields=True):
    """What was read, and what was passed over."""

    source: str
    named: bool = True
    """False for arrays, whose columns were given names for want of their own."""
    dropped_rows: int = 0
    """Rows left out for a missing value."""
    zero_weight_rows: int = 0
    weights: str | None = None
    groups: str | None = None
    notes: tuple[str, ...] = ()
    weighting: Weighting | None = None
    """The rule that gave the weights, if they follow an input."""
    equal_weights: bool = False
    """Whether the weights in a column are known to be all the same."""
    na_values: tuple[str, ...] | None = None
    """The markers of missing values that were given in place of the usual ones."""


@dataclass(frozen=True)
class Groups:
    """The distinct groups in the order of their labels: a number for each, and its row count."""

    keys: Floats
    counts: Ints


def row_number(row: int) -> str:
    return f"row {row} (counting from 0)"


@dataclass(frozen=True)
class Dataset:
    rows: Rows
    columns: tuple[Column, ...]
    target: str
    extent: Extent
    reading: Reading
    warnings: tuple[str, ...] = ()
    groups: Groups | None = None
    """None without groups, and when there are too many to list."""
    target_transform: Power = IDENTITY
    """What the rows' target has been through."""
    other_targets: tuple[str, ...] = ()
    own_warnings: tuple[tuple[str, ...], ...] = ()
    """With several targets, the warnings that concern each alone."""
    place: Callable[[int], str] = row_number
    """Where a user finds one of `Batch.positions`. It may read a file again to say so."""
    paths: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        if not self.variables:
            raise RegpolyError(
                f"no input varies: {listed(column.name for column in self.columns)} "
                "has one level. Add an input that does."
            )
        extent = self.extent
        with np.errstate(over="ignore"):
            size = np.maximum(np.abs(extent.low), np.abs(extent.high))
        if size.max() > _LARGEST or size.min(where=size > 0, initial=1) < _SMALLEST:
            worst = int(np.argmax((size > _LARGEST) | ((size > 0) & (size < _SMALLEST))))
            name = [*(variable.column.name for variable in self.variables), *self.targets][worst]
            raise RegpolyError(
                f"{name!r} reaches {size[worst]:.3g}; sizes must lie between {_SMALLEST:g} and "
                f"{_LARGEST:g}. Change its units, or remove values that stand for 'missing'."
            )
        if not _SMALLEST**0.5 < extent.weight < _LARGEST**0.5:
            raise RegpolyError(f"the weights add up to {extent.weight:.3g}. Scale them toward 1.")

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target, *self.other_targets)

    def only(self, target: int) -> "Dataset":
        """These rows with one of their targets."""
        if not self.other_targets:
            return self
        return replace(
            self,
            rows=self.rows.only(target),
            target=self.targets[target],
            extent=self.extent.only(target),
            warnings=(*self.warnings, *(self.own_warnings[target] if self.own_warnings else ())),
            other_targets=(),
            own_warnings=(),
        )

    @cached_property
    def variables(self) -> list[Variable]:
        return variables_of(self.columns)

    @cached_property
    def centred(self) -> Floats:
        """1 for each variable that centring applies to, and 0 for each indicator."""
        return np.array([float(variable.level is None) for variable in self.variables])

    def position(self, name: str, option: str) -> int:
        """Of the input that an option names, whatever its letter case."""
        names = [column.name for column in self.columns]
        return names.index(find_name(name, names, f"the list of inputs for {option}"))

    def recoded(
        self, columns: Sequence[Column], target_transform: Power | None = None
    ) -> "Dataset":
        """The same rows for columns that transform or hold these, or drop a factor's baseline.

        Only what differs is applied, so what is held already must stay so. None keeps the
        target's present transform.
        """
        columns, old, new = tuple(columns), self.target_transform, target_transform
        new = old if new is None else new
        if list(map(_coding, columns)) == list(map(_coding, self.columns)) and new == old:
            return self if columns == self.columns else replace(self, columns=columns)
        for column in columns:
            if isinstance(column, Number):
                least = column.low if column.held is None else column.held[0]
                _check_domain(column.name, column.transform, least)
        ends = old.inverse(np.array([self.extent.low, self.extent.high])[:, -len(self.targets) :])
        for target, least in zip(self.targets, ends.min(axis=0).tolist(), strict=True):
            _check_domain(target, new, least)
        rows = self.rows.mapped(partial(_recode, self.columns, columns, old, new))
        extent = rows.reduce(Extent.of, Extent.merge, "Transforming")
        return replace(self, rows=rows, columns=columns, extent=extent, target_transform=new)


def _coding(column: Column) -> object:
    """All that decides a column's variables, given its values."""
    if isinstance(column, Factor):
        return column.baseline
    return column.held, Variable(0, column).transform


def _check_domain(name: str, transform: Power, least: float) -> None:
    if transform.refuses(least):
        raise RegpolyError(
            f"{name!r} goes down to {least:g}, but {transform.written(name)} needs "
            f"{transform.domain}. Shift it, as rp.Power({transform.power:g}, shift=...) does, "
            "remove those rows, or leave it untransformed."
        )


def _recode(
    old: tuple[Column, ...], new: tuple[Column, ...], was: Power, becomes: Power, batch: Batch
) -> Batch:
    x, start = batch.x, 0
    for before, after in zip(old, new, strict=True):
        width = len(before.indicated) if isinstance(before, Factor) else 1
        if _coding(before) == _coding(after):
            start += width
        elif isinstance(after, Factor):
            x = np.insert(x, start, 1 - x[:, start : start + width].sum(axis=1), axis=1)
            start += width + 1
        else:
            x = np.array(x, order="F") if x is batch.x else x
            x[:, start] = Variable(0, after).of(Variable(0, before).transform.inverse(x[:, start]))
            start += 1
    y, *others = (
        own if was == becomes else becomes.forward(was.inverse(own)) for own in batch.targets
    )
    return replace(batch, x=x, y=y, others=tuple(others))


def doubts_about(columns: tuple[Column, ...]) -> list[str]:
    """Warnings about inputs that seem to hold nothing but rounding error."""
    return [
        f"{column.name!r} varies only from {column.low!r} to {column.high!r}, which looks like "
        "rounding noise. It was kept, and a small change in it can move predictions wildly. "
        "If it is meant to be constant, leave it out of the features."
        for column in columns
        if isinstance(column, Number) and _looks_like_noise(column.low, column.high)
    ]


def _looks_like_noise(low: float, high: float) -> bool:
    size = max(abs(low), abs(high))
    if low == high:
        return False
    if high - low < 1e-9 * size:
        # Whole numbers, such as timestamps, are exact however little they vary.
        return not (low.is_integer() and high.is_integer() and size < 2.0**53)
    # What cancellation leaves near zero has few binary digits; a real tiny quantity has many.
    return size < 1e-9 and all(end.as_integer_ratio()[0].bit_length() <= 16 for end in (low, high))
