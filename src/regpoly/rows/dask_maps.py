"""Recognising Dask collections, and predicting on them lazily, without importing Dask."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from regpoly.support.names import find_name


def is_dask(data: object) -> bool:
    # xarray has Dask's methods whatever it holds, and NumPy reads it either way.
    return hasattr(type(data), "__dask_graph__") and not hasattr(type(data), "coords")


def map_rows(
    predict: Callable[..., Any], data: Any, names: Sequence[str] | None,
    targets: Sequence[str] | None = None,
) -> Any:  # fmt: skip
    """A lazy array for an array, and a lazy series for a frame; with `targets`, a column each."""
    on_worker = partial(predict, n_jobs=1)
    if hasattr(data, "map_blocks"):
        rows = (data[:, None] if data.ndim == 1 else data).rechunk({1: -1})
        if targets is None:
            return rows.map_blocks(on_worker, drop_axis=1, meta=np.zeros(0))
        return rows.map_blocks(
            on_worker, chunks=(rows.chunks[0], len(targets)), meta=np.zeros((0, 0))
        )
    data = data.to_frame() if data.ndim == 1 else data
    for name in names or ():
        find_name(name, [str(column) for column in data.columns], "the Dask data frame")
    meta = ("prediction", "f8") if targets is None else dict.fromkeys(targets, "f8")
    return data.map_partitions(partial(_labelled, on_worker, targets), meta=meta)


def _labelled(predict: Callable[[Any], Any], targets: Sequence[str] | None, frame: Any) -> Any:
    import pandas as pd

    if targets is None:
        return pd.Series(predict(frame), index=frame.index, name="prediction")
    return pd.DataFrame(predict(frame), index=frame.index, columns=list(targets))
