"""From whatever a user passes to a data set."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from msgspec import structs

from regpoly.rows.arrays import check_indexes, from_arrays
from regpoly.rows.beside import (
    as_source,
    input_names,
    name_of,
    target_count,
    targets_of,
)
from regpoly.rows.dask_maps import is_dask
from regpoly.rows.dataset import Dataset
from regpoly.rows.loading import load
from regpoly.rows.request import NO_CHOICES, ColumnChoices
from regpoly.rows.streams import Source
from regpoly.support.checks import require
from regpoly.support.errors import RegpolyError
from regpoly.tables import ReadOptions
from regpoly.tables.table import Table, is_frame

__all__ = ["Opened", "dataset", "from_xy", "is_many", "name_of", "opened", "opened_for"]

_AS_FOUND = ReadOptions()


@dataclass(frozen=True)
class Opened:
    """A table whose rows have not been read yet, and the names of what is wanted from it."""

    source: Source
    targets: Sequence[str]
    choices: ColumnChoices
    named: bool = True
    """False where the inputs came as an array."""


def labelled(data: Dataset, named: bool, options: ReadOptions = _AS_FOUND) -> Dataset:
    """With a record of how new rows are to be read."""
    markers = None if options.na_values is None else tuple(options.na_values)
    if named and markers is None:
        return data
    return replace(data, reading=structs.replace(data.reading, named=named, na_values=markers))


@contextmanager
def dataset(
    data: Any, target: Any, choices: ColumnChoices = NO_CHOICES, reading: ReadOptions = _AS_FOUND,
    scheduler: str | None = None,
) -> Iterator[Dataset]:  # fmt: skip
    """The training rows of a table with named targets, or of inputs with targets beside them."""
    assert choices.by is None, "each group is a data set of its own"
    if _target_names(data, target) is None and _is_plain(data, choices) and not reading.na_values:
        _check_beside(data, target, choices, scheduler)
        yield _of_arrays(data, target, choices.weights)
        return
    with opened_for(data, target, choices, reading, scheduler) as opened:
        yield labelled(load(opened.source, opened.targets, opened.choices), opened.named, reading)


@contextmanager
def opened_for(
    data: Any, target: Any, choices: ColumnChoices, reading: ReadOptions,
    scheduler: str | None = None,
) -> Iterator[Opened]:  # fmt: skip
    if (names := _target_names(data, target)) is None:
        _check_beside(data, target, choices, scheduler)
        named = input_names(data) is not None
        yield Opened(*as_source(data, target, choices, reading), named)
        return
    for option in ("weights", "groups", "by"):
        name = getattr(choices, option)
        require(
            name is None or isinstance(name, str), option, "a column's name, as the target is", name
        )
    if isinstance(data, Mapping):
        check_indexes(data.values())
    reading = reading.naming(names, [*(choices.features or ()), choices.groups, choices.by])
    with opened(data, reading, scheduler) as source:
        yield Opened(source, names, choices)


@contextmanager
def opened(data: Any, options: ReadOptions, scheduler: str | None = None) -> Iterator[Source]:
    """Files, a data frame or a mapping, in this process or on a cluster."""
    from regpoly.tables import open_table

    if is_dask(data):
        from regpoly.rows import cluster

        if scheduler is not None:
            raise RegpolyError("scheduler is for files. A Dask data frame uses the current Client.")
        yield cluster.of_frame(data, options)
    elif scheduler is None:
        yield Source(open_table(data, options))
    else:
        from regpoly.rows import cluster

        with cluster.on_scheduler(open_table(data, options), scheduler) as source:
            yield source


def is_many(data: Any, target: Any, choices: ColumnChoices) -> bool:
    """Whether the fit is of several models: by groups, of a list of names, or of a matrix."""
    return choices.by is not None or wants_several_targets(data, target)


def wants_several_targets(data: Any, target: Any) -> bool:
    if isinstance(target, str | int):
        return False
    return _target_names(data, target) is not None or target_count(target) > 1


def _target_names(data: Any, target: Any) -> list[str] | None:
    """None if the targets are given as values."""
    if isinstance(target, str | int):
        return [str(target)]
    is_index = type(target).__name__ == "Index"  # As frame.columns[2:] is.
    if not (isinstance(target, list | tuple) or is_index) or not has_names(data):
        return None
    if not len(target):
        raise RegpolyError("the list of targets is empty. Name at least one column.")
    return list(target) if all(isinstance(name, str) for name in target) else None


def has_names(data: Any) -> bool:
    """Whether the data are a table, as opposed to an array."""
    first = data[0] if isinstance(data, list | tuple) and data else data
    return (
        isinstance(first, str | os.PathLike) or isinstance(data, Mapping | Table) or is_frame(data)
    )


def _is_plain(x: Any, choices: ColumnChoices) -> bool:
    return not (is_frame(x) or is_dask(x) or choices.groups is not None or choices.names_columns)


def _check_beside(x: Any, y: Any, choices: ColumnChoices, scheduler: str | None) -> None:
    if scheduler is not None:
        raise RegpolyError("scheduler is for files, whose target is given by its name.")
    check_indexes([x, y, choices.weights, choices.groups, choices.by])


def _of_arrays(x: Any, y: Any, weights: Any) -> Dataset:
    names = input_names(x)
    targets = targets_of(y, names or ["x"])
    return from_arrays(x, list(targets.values()), weights, names, list(targets))


def from_xy(
    x: Any, y: Any, weights: Any = None, groups: Any = None, drop_missing: bool = False,
    choices: ColumnChoices = NO_CHOICES,
) -> Dataset:  # fmt: skip
    """As the estimators take data: a gap is an error unless it is filled, or `drop_missing`."""
    choices = replace(choices, weights=weights, groups=groups)
    check_indexes([x, y, weights, groups])
    if _is_plain(x, choices) and not drop_missing:
        return _of_arrays(x, y, weights)
    opened = Opened(*as_source(x, y, choices, _AS_FOUND), input_names(x) is not None)
    return labelled(load(opened.source, opened.targets, opened.choices, drop_missing), opened.named)
