"""From whatever a user passes to a data set."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from regpoly.rows.arrays import as_matrix, as_vector, default_names, from_arrays
from regpoly.rows.dask_maps import is_dask
from regpoly.rows.dataset import Dataset
from regpoly.rows.loading import from_table
from regpoly.rows.streams import Source
from regpoly.support.errors import RegpolyError, counted
from regpoly.support.parallel import thread_count
from regpoly.tables import ReadOptions
from regpoly.tables.table import Table, is_frame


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
        yield Source(open_table(data, options, thread_count()))
    else:
        from regpoly.rows import cluster

        with cluster.on_scheduler(open_table(data, options), scheduler) as source:
            yield source


def from_xy(
    x: Any, y: Any, weights: Any = None, groups: Any = None, drop_missing: bool = False
) -> Dataset:
    """Inputs as an array or a frame, with the other roles as vectors beside them."""
    if not (is_frame(x) or is_dask(x) or groups is not None or drop_missing):
        series = [x.name] if isinstance(getattr(x, "name", None), str) and x.name else None
        return from_arrays(x, y, weights, series, name_of(y, series or default_names(1)))
    names = _names(x)
    extras = {name_of(y, names): y}
    roles = {"weights": ("sample_weight", weights), "groups": ("groups", groups)}
    named = {
        role: _unused(name, [*names, *extras]) for role, (name, v) in roles.items() if v is not None
    }
    extras |= {name: roles[role][1] for role, name in named.items()}
    if is_dask(x):
        from regpoly.rows import cluster

        source, names = cluster.of_arrays(x, extras)
    else:
        source = Source(_table(x, extras, named.get("groups")))
        names = list(source.table.names[: -len(extras)])
    data = from_table(
        source, next(iter(extras)), names, named.get("weights"), named.get("groups"), drop_missing
    )
    return (
        data if is_frame(x) else replace(data, reading=structs.replace(data.reading, named=False))
    )


def name_of(y: Any, taken: Sequence[str]) -> str:
    name = getattr(y, "name", None) if not hasattr(y, "chunks") else None
    return _unused(name if isinstance(name, str) and name else "y", taken)


def _unused(name: str, taken: Sequence[str]) -> str:
    return _unused(name + "_", taken) if name in taken else name


def _names(x: Any) -> list[str]:
    return [str(name) for name in getattr(x, "column_names", x.columns)] if is_frame(x) else []


def _table(x: Any, extras: dict[str, Any], groups: str | None) -> Table:
    from regpoly.tables import FrameTable

    if is_frame(x):
        columns = dict(zip(_names(x), _series(x), strict=True))
        if len(columns) < x.shape[1]:
            raise RegpolyError("two columns of X have the same name. Rename one of them.")
    else:
        x = as_matrix(x)
        columns = dict(zip(default_names(x.shape[1]), x.T, strict=True))
    rows = x.shape[0]
    for name, values in extras.items():
        columns[name] = np.ravel(values) if name == groups else as_vector(values, name, rows)
        if len(columns[name]) != rows:
            raise RegpolyError(
                f"the inputs have {counted(rows, 'row')} but groups has {len(columns[name]):,}. "
                "Give one group for each row."
            )
    return FrameTable(columns, "the data")


def _series(frame: Any) -> list[Any]:
    if hasattr(frame, "items"):
        return [series for _, series in frame.items()]
    return [frame[name] for name in _names(frame)]
