"""Recognising Dask collections, and predicting on them lazily, without importing Dask."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from regpoly.support.names import find_name


def is_dask(data: object) -> bool:
    # xarray has Dask's methods whatever it holds, and NumPy reads it either way.
    return hasattr(type(data), "__dask_graph__") and not hasattr(type(data), "coords")


def map_rows(predict: Callable[..., Any], data: Any, names: Sequence[str] | None) -> Any:
    """A lazy array for an array, and a lazy series for a frame."""
    on_worker = partial(predict, n_jobs=1)
    if hasattr(data, "map_blocks"):
        rows = (data[:, None] if data.ndim == 1 else data).rechunk({1: -1})
        return rows.map_blocks(on_worker, drop_axis=1, meta=np.zeros(0))
    data = data.to_frame() if data.ndim == 1 else data
    for name in names or ():
        find_name(name, [str(own) for own in data.columns], "the Dask data frame")
    return data.map_partitions(partial(_as_series, on_worker), meta=("prediction", "f8"))


def _as_series(predict: Callable[[Any], Any], frame: Any) -> Any:
    import pandas as pd

    return pd.Series(predict(frame), index=frame.index, name="prediction")
