"""Training data after the first look: rows to pass over, and what is known about them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from regpoly.axes import (
    IDENTITY,
    Column,
    Number,
    Power,
    Variable,
    Weighting,
    coding,
    variables_of,
)
from regpoly.rows.batches import Batch, Rows
from regpoly.rows.extent import Extent
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import RegpolyError, listed
from regpoly.support.names import find_name

# Squares and their sums must stay well inside the range of a double.
_LARGEST, _SMALLEST = 1e120, 1e-120


class Reading(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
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
    """The rule that gave the weights, if they follow a column's values."""
    equal_weights: bool = False
    """Whether the weights in a column are known to be all the same."""
    na_values: tuple[str, ...] | None = None
    """The markers of missing values that were given in place of the usual ones."""
    pooled: bool = False
    """Whether `groups` are the levels of a factor that has too many for indicators."""
    folders: tuple[str, ...] = ()
    """Those of its files, which a model file leaves out of all that it says."""


@dataclass(frozen=True)
class Groups:
    """The distinct groups in the order of their labels: a number for each, and its row count."""

    keys: Floats
    counts: Ints
    labels: tuple[Any, ...] = ()


class Marker(NamedTuple):
    """Values of a column, such as -999, that seem to stand for "missing"."""

    name: str
    values: tuple[float, ...]
    warning: str
    """For a fit that takes them as they are."""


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
    encoded: tuple[Rows, tuple[Column, ...], Extent] | None = None
    """What `plain` has, where that differs."""
    markers: tuple[Marker, ...] = ()
    grouped_by: str | None = None
    """What a group is, such as "subject", where the rows have groups."""
    subject_variance: float = 0.0
    """Of an effect that the rows of a group share, over that of a row of weight 1."""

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
            raise RegpolyError(
                f"the weights add up to {extent.weight:.3g}. Scale them toward 1. If you gave "
                f"none, {self.target!r} spans too many decades for a link: use --log (log=)."
            )

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target, *self.other_targets)

    def only(self, target: int) -> "Dataset":
        """These rows with one of their targets."""
        if not self.other_targets:
            return self
        encoded = self.encoded
        return replace(
            self,
            encoded=encoded and (encoded[0].only(target), encoded[1], encoded[2].only(target)),
            rows=self.rows.only(target),
            target=self.targets[target],
            extent=self.extent.only(target),
            warnings=(*self.warnings, *(self.own_warnings[target] if self.own_warnings else ())),
            markers=tuple(
                m
                for m in self.markers
                if m.name == self.targets[target] or m.name not in self.targets
            ),
            other_targets=(),
            own_warnings=(),
        )

    @cached_property
    def variables(self) -> list[Variable]:
        return variables_of(self.columns)

    @cached_property
    def centred(self) -> Floats:
        """1 for each variable that centring applies to, and 0 for the others."""
        return np.array([float(variable.is_centred) for variable in self.variables])

    def position(self, name: str, option: str) -> int:
        """Of the input that an option names, whatever its letter case."""
        names = [column.name for column in self.columns]
        return names.index(find_name(name, names, f"the list of inputs for {option}"))

    def recoded(self, columns: Sequence[Column]) -> "Dataset":
        """The same rows in the variables of other columns for the same inputs."""
        if (columns := tuple(columns)) == self.columns:
            return self
        for variable in variables_of(columns):
            if isinstance(column := variable.column, Number) and not variable.is_indicator:
                _check_domain(column.name, variable.transform, (column.held or (column.low,))[0])
        plain = self.plain
        return plain._changed(plain.rows.mapped(partial(recode, plain.columns, columns)), columns)

    def transformed(self, transform: Power) -> "Dataset":
        """With a transform of the targets, which have none yet."""
        if transform.is_identity:
            return self
        for target, least in zip(self.targets, self.extent.low[-len(self.targets) :], strict=True):
            _check_domain(target, transform, float(least))
        return replace(self, target_transform=transform).mapped(partial(_transform, transform))

    def mapped(self, change: Callable[[Batch], Batch]) -> "Dataset":
        """With other targets, weights or groups. `change` is given the rows as encoded."""
        plain = self.plain
        rows = plain.rows.mapped(change)
        if self.encoded is None:
            return replace(self, rows=rows, extent=_extent(rows))
        recoding = partial(recode, plain.columns, self.columns)
        return replace(plain, rows=rows)._changed(rows.mapped(recoding), self.columns)

    @property
    def plain(self) -> "Dataset":
        """These rows in the columns that they were read in, which hold and transform nothing."""
        if self.encoded is None:
            return self
        rows, columns, extent = self.encoded
        return replace(self, rows=rows, columns=columns, extent=extent, encoded=None)

    def _changed(self, rows: Rows, columns: tuple[Column, ...]) -> "Dataset":
        encoded = self.rows, self.columns, self.extent
        return replace(self, rows=rows, columns=columns, extent=_extent(rows), encoded=encoded)


def _extent(rows: Rows) -> Extent:
    return rows.reduce(Extent.of, Extent.merge, "Transforming")


def _check_domain(name: str, transform: Power, least: float) -> None:
    if transform.refuses(least):
        raise RegpolyError(
            f"{name!r} goes down to {least:g}, but {transform.written(name)} needs "
            f"{transform.domain}. Shift it, as rp.Power({transform.power:g}, shift=...) does, "
            "remove those rows, or leave it untransformed."
        )


def recode(old: Sequence[Column], new: Sequence[Column], batch: Batch) -> Batch:
    """From rows as encoded for the old columns, to the variables of the new."""
    return replace(batch, x=coding.converted(old, new, batch.x))


def _transform(transform: Power, batch: Batch) -> Batch:
    y, *others = map(transform.forward, batch.targets)
    return replace(batch, y=y, others=tuple(others))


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
