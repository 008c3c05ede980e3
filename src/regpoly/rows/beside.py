"""Inputs as an array or a frame, with the targets and other roles as vectors beside them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regpoly.rows.arrays import as_matrix, as_numbers, as_vector, default_names
from regpoly.rows.dask_maps import is_dask
from regpoly.rows.request import ColumnChoices
from regpoly.rows.roles import has, uncertainties_in
from regpoly.rows.streams import Source
from regpoly.support.errors import RegpolyError, counted
from regpoly.tables import ReadOptions
from regpoly.tables.table import is_frame

_VECTOR_NAMES = {"weights": "sample_weight", "groups": "groups", "by": "by"}


def input_names(x: Any) -> list[str] | None:
    """Those of a frame or of a named series."""
    if is_frame(x):
        names = getattr(x, "column_names" if hasattr(type(x), "column_names") else "columns", x)
        return [str(name) for name in names]
    return [name] if (name := _own_name(x)) and not is_dask(x) else None


def name_of(y: Any, taken: Sequence[str]) -> str:
    return _unused(_own_name(y) or "y", taken)


def _own_name(values: Any) -> str | None:
    # A Dask array's name is the key of its graph.
    name = (
        None if hasattr(values, "map_blocks") and is_dask(values) else getattr(values, "name", None)
    )
    return name if isinstance(name, str) and name else None


def _unused(name: str, taken: Sequence[str]) -> str:
    return _unused(name + "_", taken) if name in taken else name


def target_count(y: Any) -> int:
    if not hasattr(y, "shape"):
        is_nested = (
            isinstance(y, list | tuple) and y and isinstance(y[0], list | tuple | np.ndarray)
        )
        return max(1, np.size(y[0])) if is_nested else 1
    if is_frame(y):
        return len(input_names(y) or ())
    return y.shape[1] if len(y.shape) == 2 and y.shape[1] > 1 else 1


def targets_of(y: Any, taken: Sequence[str]) -> dict[str, Any]:
    """A vector for each target, by a name that no input has."""
    if (count := target_count(y)) <= 1:
        return {name_of(y, taken): y}
    if is_frame(y):
        names, vectors = input_names(y) or [], _series(y)
    else:
        y = y if is_dask(y) else as_numbers(y, "y")
        names, vectors = [f"y{j + 1}" for j in range(count)], [y[:, j] for j in range(count)]
    targets: dict[str, Any] = {}
    for name, vector in zip(names, vectors, strict=True):
        targets[_unused(name, [*taken, *targets])] = vector
    return targets


def as_source(
    x: Any, y: Any, choices: ColumnChoices, reading: ReadOptions
) -> tuple[Source, list[str], ColumnChoices]:
    """One table of everything, the targets' names in it, and choices that name its columns."""
    names = input_names(x)
    extras = targets_of(y, names or ["x"])
    targets, named = list(extras), dict[str, Any]()
    for role, name in _VECTOR_NAMES.items():
        if (values := getattr(choices, role)) is not None and not isinstance(values, str):
            name = (_own_name(values) or name) if role == "by" else name
            named[role] = _unused(name, [*(names or ()), *extras])
            extras[named[role]] = values
    if is_dask(x):
        from regpoly.rows import cluster

        source = cluster.of_frame(x, reading, extras) if names else cluster.of_arrays(x, extras)
    else:
        from regpoly.tables import open_table

        labels = [named.get("groups"), named.get("by")]
        table = open_table(_columns(x, names, extras, labels, bool(choices.categorical)), reading)
        table.source = "the data"
        source = Source(table)
    if choices.features is None:  # Every column of X is asked for, even one that is like a label.
        inputs = source.table.names[: -len(extras)]
        roles = [getattr(choices, role) for role in _VECTOR_NAMES]
        others = [name for name in roles if isinstance(name, str) and has(source.table, name)]
        others += choices.uncertainties
        taken = {source.table.find(name) for name in (*choices.exclude, *others)}
        inputs = tuple(name for name in inputs if name not in taken)
        errors = uncertainties_in(source.table, choices.weights)
        named["features"] = [name for name in inputs if name != errors] or inputs
    return source, targets, replace(choices, **named)


def _columns(
    x: Any, names: list[str] | None, extras: dict[str, Any], labels: Sequence[str | None],
    any_type: bool,
) -> dict[str, Any]:  # fmt: skip
    if names and is_frame(x):
        columns = dict(zip(names, _series(x), strict=True))
        if len(columns) < len(names):
            raise RegpolyError("two columns of X have the same name. Rename one of them.")
    else:
        x = _cells(x) if any_type else as_matrix(x)
        columns = dict(zip(names or default_names(x.shape[1]), x.T, strict=True))
    rows = len(next(iter(columns.values()), ()))
    for name, values in extras.items():
        columns[name] = np.ravel(values) if name in labels else as_vector(values, name, rows)
        if len(columns[name]) != rows:
            raise RegpolyError(
                f"the inputs have {counted(rows, 'row')} but {name} has {len(columns[name]):,}. "
                "Give one value for each row."
            )
    return columns


def _cells(x: Any) -> np.ndarray:
    """Rows × inputs, some of which may be text."""
    cells = np.asanyarray(x, None if hasattr(x, "dtype") else object)
    if cells.ndim > 2:
        raise RegpolyError(f"X has {cells.ndim} dimensions. Give it as rows × inputs.")
    return cells if cells.ndim == 2 else cells.reshape(-1, 1)


def _series(frame: Any) -> list[Any]:
    if hasattr(frame, "items"):
        return [series for _, series in frame.items()]
    return [frame[name] for name in input_names(frame) or ()]
