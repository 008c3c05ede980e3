"""Dask collections cut into blocks that hold the same rows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import dask
import numpy as np

from regpoly.rows.arrays import check_indexes
from regpoly.rows.dask_maps import is_dask
from regpoly.support.errors import RegpolyError

Compute = Callable[[Any], Any]


def partitions(frame: Any, vectors: Mapping[str, Any], compute: Compute) -> list[tuple[Any, ...]]:
    """Each delayed partition of a frame, with the same rows of each vector."""
    # Optimised apart, X and y would each get a shuffle of their own, and so an order of their own.
    optimise = not (vectors and _shuffles(frame))
    parts = frame.to_delayed(optimize_graph=optimise)
    lengths = _lengths(parts, compute) if vectors else ()
    columns = [parts]
    for name, values in vectors.items():
        is_labelled = is_dask(values) and hasattr(values, "map_partitions")
        labelled = values.to_delayed(optimize_graph=optimise) if is_labelled else []
        if labelled and _lengths(labelled, compute) == lengths:
            _check_shuffles(parts[0], labelled[0], name)
            columns.append(list(map(dask.delayed(_beside), parts, labelled)))
        else:
            columns.append(blocks(parts[0], name, values, lengths))
    return list(zip(*columns, strict=True))


def blocks(inputs: Any, name: str, values: Any, lengths: tuple[int, ...]) -> Any:
    """A vector as delayed blocks of these lengths, to stand beside `inputs`."""
    vector = sized(values)
    _check_shuffles(inputs, vector, name)
    vector = vector[:, 0] if vector.shape[1:] == (1,) else vector
    if vector.shape != (sum(lengths),):
        raise RegpolyError(
            f"the inputs have {sum(lengths):,} rows but {name} has the shape {vector.shape}. "
            "Give one value for each row."
        )
    return delayed_blocks(vector.rechunk((lengths,)))


def delayed_blocks(array: Any) -> Any:
    return array.to_delayed(optimize_graph=not _shuffles(array)).ravel()


def sized(array: Any) -> Any:
    import dask.array as da

    array = array.to_dask_array() if hasattr(array, "to_dask_array") else array
    array = array if is_dask(array) else da.from_array(np.asanyarray(array))
    return array.compute_chunk_sizes() if np.isnan(array.shape).any() else array


def _lengths(parts: Sequence[Any], compute: Compute) -> tuple[int, ...]:
    return tuple(compute(dask.delayed(list)([dask.delayed(len)(part) for part in parts])))


def _beside(part: Any, values: Any) -> Any:
    check_indexes([part, values])
    return np.ravel(values)


def _shuffles(collection: Any) -> set[Any]:
    """The steps that wait at a barrier: they give their rows in the order that they arrived."""
    graph = dict(collection.__dask_graph__())
    barriers = {key for key in graph if "barrier-" in str(key)}
    waiting = (key for key in graph if barriers & dask.core.get_dependencies(graph, key))
    return {key[0] for key in waiting if isinstance(key, tuple)} if barriers else set()


def _check_shuffles(inputs: Any, vector: Any, name: str) -> None:
    if _shuffles(inputs) != _shuffles(vector):
        raise RegpolyError(
            f"the rows of the inputs and of {name} cannot be paired: they do not come from the "
            "same shuffle (a merge, a sort or a new index), whose order differs from run to run. "
            "Keep both in one Dask data frame, and give its columns as they are, or persist() it "
            "before taking them."
        )
