"""Arrow arrays to NumPy and back, by their buffers.

`pa.array`, `pa.scalar` and `to_numpy` each import pandas if it is installed, which would add 400
modules and a third of a second to every command.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import types

from regpoly.tables.table import CATEGORICAL, CLOCK, DATE, DURATION, NUMBER, TEXT, Kind, Labels


def kind_of(type_: Any) -> Kind | None:
    """The kind that a type settles; None for text that could hold anything."""
    if is_text(type_) or types.is_null(type_):
        return None
    if types.is_integer(getattr(type_, "storage_type", type_)):  # As the periods of pandas are.
        return NUMBER
    if types.is_floating(type_) or types.is_decimal(type_):
        return NUMBER
    if types.is_temporal(type_):
        return DURATION if types.is_duration(type_) else CLOCK if types.is_time(type_) else DATE
    return CATEGORICAL if types.is_dictionary(type_) else TEXT


def is_text(type_: Any) -> bool:
    return types.is_string(type_) or types.is_large_string(type_) or types.is_string_view(type_)


def whole(array: Any) -> Any:
    """One plain array for a chunked one, copied only if it has several chunks."""
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    return getattr(array, "storage", array) if kind_of(array.type) == NUMBER else array


def coded(array: Any) -> tuple[NDArray[Any], Any] | None:
    """Codes, with -1 for null, and the distinct cells; if they are text, levels or integers."""
    array = whole(array)
    if is_text(array.type) or _is_discrete(array.type):
        array = array.cast(pa.large_string()) if types.is_string_view(array.type) else array
        array = array.dictionary_encode()
    if not types.is_dictionary(array.type):
        return None
    codes, distinct = to_numpy(array.indices), array.dictionary
    codes = np.nan_to_num(codes, nan=-1).astype(np.int32) if array.null_count else codes
    is_spelled = is_text(distinct.type) or _is_discrete(distinct.type)
    return codes, distinct.cast(pa.large_string()).to_pylist() if is_spelled else distinct


def _is_discrete(type_: Any) -> bool:
    return types.is_integer(type_) or types.is_boolean(type_)


def to_numpy(array: Any) -> NDArray[Any]:
    """Numbers, durations or moments in UTC, with NaN or NaT for null."""
    array = whole(array)
    type_, dtype = array.type, None
    if types.is_decimal(type_):  # By way of text, a decimal is rounded once and not twice.
        array = array.cast(pa.string()).cast(pa.float64())
    elif types.is_date(type_) or types.is_time(type_):
        unit = pa.timestamp("us") if types.is_date(type_) else pa.time64("us")
        array, dtype = array.cast(unit, safe=False), "M8[us]"
    elif types.is_temporal(type_):
        dtype = f"{'m' if types.is_duration(type_) else 'M'}8[{type_.unit}]"
    letter = "f" if types.is_floating(array.type) else "iu"[types.is_unsigned_integer(array.type)]
    validity, data = array.buffers()[:2]
    end = array.offset + len(array)
    values = np.frombuffer(data or b"", dtype or f"{letter}{array.type.byte_width}", end)
    if array.null_count:
        valid = np.unpackbits(np.frombuffer(validity, np.uint8), count=end, bitorder="little")
        values = np.where(valid, values, np.array("NaT", dtype) if dtype else np.nan)
    return values[array.offset :]


def from_numpy(values: NDArray[Any], missing: NDArray[np.bool_] | None = None) -> Any:
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    validity = _bits(~missing) if missing is not None and missing.any() else None
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def from_bytes(cells: Sequence[bytes]) -> Any:
    buffers = map(pa.py_buffer, (np.cumsum([0, *map(len, cells)], dtype=np.int32), b"".join(cells)))
    return pa.Array.from_buffers(pa.binary(), len(cells), [None, *buffers])


def from_texts(texts: Sequence[str]) -> Any:
    return from_bytes([text.encode(errors="backslashreplace") for text in texts]).view(pa.string())


def from_labels(labels: Labels) -> Any:
    return from_texts(labels.levels).take(from_numpy(labels.codes, labels.codes < 0))


def nulled(text: Any, markers: Sequence[str]) -> Any:
    """Text with null in place of these markers."""
    import pyarrow.compute as pc

    text = text.cast(pa.string())
    return pc.if_else(pc.is_in(text, from_texts(markers)), pa.nulls(1, pa.string())[0], text)


def _bits(flags: NDArray[np.bool_]) -> Any:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
