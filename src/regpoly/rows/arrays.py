"""Training data from plain arrays, used where they lie."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regpoly.axes import Number
from regpoly.rows.batches import Batch, HeldRows
from regpoly.rows.cautions import with_doubts
from regpoly.rows.dask_maps import is_dask
from regpoly.rows.dataset import Dataset, Reading, row_number
from regpoly.rows.encoding import not_finite
from regpoly.rows.extent import Extent
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, counted, warn

__all__ = ["as_matrix", "as_numbers", "as_vector", "default_names", "from_arrays", "row_number"]

# Up to this many values, threads cost more than they save on the first look.
_FEW_VALUES = 1 << 18


def default_names(count: int) -> list[str]:
    return ["x"] if count == 1 else [f"x{number}" for number in range(1, count + 1)]


def as_numbers(values: Any, name: str) -> Floats:
    try:
        if np.ma.isMaskedArray(values):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"it holds {array.dtype}")
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise RegpolyError(
            f"{name} must be an array of real numbers ({error}). "
            "Inputs that are text or dates go in a data frame."
        ) from None


def as_matrix(values: Any, name: str = "X") -> Floats:
    """Rows × inputs; a vector is one input."""
    x = as_numbers(values, name)
    if x.ndim > 2:
        raise RegpolyError(f"{name} has {x.ndim} dimensions. Give it as rows × inputs.")
    return x if x.ndim == 2 else x.reshape(-1, 1)


def as_vector(values: Any, name: str, rows: int) -> Floats:
    vector = as_numbers(values, name)
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise RegpolyError(f"{name} has the shape {vector.shape}. Give one value for each row.")
    if len(vector) != rows:
        raise RegpolyError(
            f"the inputs have {counted(rows, 'row')} but {name} has "
            f"{counted(len(vector), 'value')}. Give one value for each row."
        )
    return vector


def bad_weight(value: float, where: str) -> RegpolyError:
    return RegpolyError(f"the weight at {where} is {value:g}. Give finite weights of zero or more.")


def from_arrays(
    inputs: Any, outputs: Any, weights: Any = None,
    names: Sequence[str] | None = None, target: str | Sequence[str] = "y",
) -> Dataset:  # fmt: skip
    """Every value must be finite. Rows of weight zero are left out.

    With several names in `target`, `outputs` has a vector for each.
    """
    x = as_matrix(inputs)
    if not x.size:
        raise RegpolyError(f"there is nothing to fit: X has the shape {x.shape}. Give it rows.")
    named = names is not None
    names = default_names(x.shape[1]) if names is None else names
    targets, outputs = ([target], [outputs]) if isinstance(target, str) else (target, outputs)
    y, *others = (as_vector(output, "y", len(x)) for output in outputs)
    whole = batch = Batch(x, y, others=tuple(others))
    if weights is not None:
        batch = _weighted(whole, as_vector(weights, "sample_weight", len(x)))
    rows = HeldRows(batch)
    extent = Extent.of(batch) if x.size <= _FEW_VALUES else None
    extent = extent or rows.reduce(Extent.of, Extent.merge, "Looking at the rows")
    if len(batch) < len(x) or not np.isfinite(extent.mean).all():
        _require_finite([*names, *targets], [*x.T, *whole.targets], len(names))
    columns = tuple(map(Number, names, extent.low.tolist(), extent.high.tolist()))
    reading = Reading(
        "the arrays",
        named,
        zero_weight_rows=len(x) - len(batch),
        weights=None if weights is None else "sample_weight",
        equal_weights=batch.weights is not None and not np.ptp(batch.weights),
    )
    data = Dataset(rows, columns, targets[0], extent, reading, other_targets=tuple(targets[1:]))
    return with_doubts(data, "make it NaN and fill it, or leave those rows out")


def _require_finite(names: Sequence[str], columns: Sequence[Floats], inputs: int) -> None:
    for number, (name, values) in enumerate(zip(names, columns, strict=True)):
        if not np.isfinite(values).all():
            row = int(np.argmin(np.isfinite(values)))
            error = not_finite(name, values[row], row_number(row))
            can_fill = number < inputs and np.isnan(values[row])
            raise RegpolyError(
                str(error) + " Or use regpoly.fit with missing='fill'." * int(can_fill)
            )


def _weighted(batch: Batch, weights: Floats) -> Batch:
    valid = np.isfinite(weights) & (weights >= 0)
    if not valid.all():
        row = int(np.argmin(valid))
        raise bad_weight(weights[row], row_number(row))
    if not weights.any():
        raise RegpolyError("all weights are zero. Give at least one row a positive weight.")
    if weights.all():
        return replace(batch, weights=weights)
    return replace(batch, weights=weights, origins=np.arange(len(batch))).take(weights > 0)


def check_indexes(parts: Iterable[Any]) -> None:
    """Rows are matched by position: refuse labels in two orders, and warn of other labels."""
    indexes = [part.index for part in parts if hasattr(part, "iloc") and not is_dask(part)]
    for index in indexes[1:]:
        if len(index) == len(indexes[0]) and not index.equals(indexes[0]):
            reordered = bool(index.isin(indexes[0]).all() and indexes[0].isin(index).all())
            how = "the same labels in different orders" if reordered else "different labels"
            message = (
                f"the indexes of the data have {how}, but rows are matched by position. To match "
                "them by label, use y.loc[X.index]; if position is meant, use y.to_numpy()."
            )
            if reordered:
                raise RegpolyError(message)
            return warn(message)
