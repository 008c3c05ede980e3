"""Data frames, through Narwhals, and mappings of columns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from regpoly.support.errors import RegpolyError, counted
from regpoly.support.names import unique_names
from regpoly.tables import cells
from regpoly.tables.file import File
from regpoly.tables.options import DEFAULTS, ReadOptions
from regpoly.tables.stored import CHUNK_ROWS, Batch, StoredTable
from regpoly.tables.table import Kind, Labels


class FrameTable(StoredTable):
    """Columns in memory. None is touched until it is asked for, and float64 is never copied."""

    def __init__(
        self, frame: Any, source: File | str = "the data frame", options: ReadOptions = DEFAULTS
    ) -> None:
        super().__init__(source, options)
        index = []
        if hasattr(type(frame), "data_vars"):  # A Dataset of xarray has a row for each point.
            index = list(frame.sizes) if len(frame.sizes) == 1 < len(frame.data_vars) else []
            flat = frame.to_dataframe().reset_index() if frame.sizes else frame
            frame = {name: flat[name] for name in frame.variables}
        named = _mapping_columns(frame) if isinstance(frame, Mapping) else _frame_columns(frame)
        names = unique_names([str(name) for name, _ in named])
        self.name_columns(names, {name: "it is an index" for name in index if name in names})
        self._columns = dict(zip(names, (_plain(column) for _, column in named), strict=True))
        self.expected_rows = self._rows = len(named[0][1]) if named else 0

    def declared(self, name: str) -> Kind | None:
        return cells.kind_of(_cells(self._columns[name], slice(0))) if name in self._known else None

    def batches(self, names: Sequence[str], numbers: Sequence[str]) -> Iterator[Batch]:
        for start in range(0, self._rows, CHUNK_ROWS):
            rows = slice(start, min(start + CHUNK_ROWS, self._rows))
            yield rows.stop - start, {name: _cells(self._columns[name], rows) for name in names}

    def labels(self, name: str, kind: Kind) -> Labels:
        """In one piece, so that a level is spelt once and not once a chunk."""
        if name not in self._columns or kind.down:
            return super().labels(name, kind)
        found = self._convert(name, _cells(self._columns[name], slice(None)), kind, 0)
        assert isinstance(found, Labels)
        return found

    def place(self, row: int) -> str:
        return f"row {row}"


def _frame_columns(frame: Any) -> list[tuple[Any, Any]]:
    import narwhals as nw

    if isinstance(frame, nw.DataFrame | nw.LazyFrame | nw.Series):
        frame = frame.to_native()
    if nw.dependencies.is_pandas_like_dataframe(frame):  # Narwhals refuses repeated names.
        return list(frame.items())
    wrapped = nw.from_native(frame, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.Series):
        return [("column1" if wrapped.name in (None, "") else wrapped.name, frame)]
    if isinstance(wrapped, nw.LazyFrame):
        wrapped = wrapped.collect()
    if not isinstance(wrapped, nw.DataFrame):
        raise RegpolyError(
            f"cannot read a {type(frame).__name__} as a table. "
            "Give a path, a list of paths, a data frame, or a mapping from names to columns."
        )
    return [(series.name, series.to_native()) for series in wrapped.iter_columns()]


def _mapping_columns(mapping: Mapping[Any, Any]) -> list[tuple[Any, Any]]:
    columns = {name: _column(name, values) for name, values in mapping.items()}
    lengths = {name: len(c) for name, c in columns.items() if getattr(c, "ndim", 1)}
    first, rows = next(iter(lengths.items()), (None, 1))
    for name, length in lengths.items():
        if length != rows:
            raise RegpolyError(
                f"column {name!r} has {counted(length, 'value')}, but {first!r} has {rows:,}. "
                "Give every column the same length, or a single value."
            )
    return [
        (name, c if name in lengths else np.broadcast_to(c, rows)) for name, c in columns.items()
    ]


def _column(name: Any, values: Any) -> Any:
    """An array of at most one dimension, or a frame library's own series."""
    if not isinstance(values, np.ndarray | np.generic | list | tuple | range | str | int | float):
        import narwhals as nw

        series = nw.from_native(values, series_only=True, pass_through=True)
        if isinstance(series, nw.Series):
            return series.to_native()
    try:
        array = np.asanyarray(list(values) if isinstance(values, Iterator) else values)
    except ValueError:
        array = None
    if array is None or array.ndim > 1:
        raise RegpolyError(f"column {name!r} is not one-dimensional. Give it one value a row.")
    is_spelled = array.dtype.kind == "U" and isinstance(values, list | tuple)
    return np.array(values, object) if is_spelled else array  # Among texts, NumPy spells NaN out.


def _plain(column: Any) -> Any:
    """Without a mask; and the NumPy array behind a series, where that costs no copy."""
    if hasattr(column, "recordmask"):
        is_float = column.dtype.kind == "f"
        return column.filled(np.nan) if is_float else np.array(column.tolist(), object)
    if hasattr(column, "iloc"):
        is_wrapped = isinstance(column.dtype, np.dtype)
    else:
        is_float = hasattr(column, "n_chunks") and str(column.dtype) == "Float64"
        is_wrapped = is_float and column.n_chunks() == 1 and not column.null_count()
    return column.to_numpy() if is_wrapped else column


def _cells(column: Any, rows: slice) -> Any:
    if isinstance(column, np.ndarray):
        return column[rows]
    if hasattr(column, "iloc") and hasattr(column, "cat"):  # Its categories may be any objects.
        categories = np.fromiter(column.cat.categories, object)
        return cells.coded_labels(column.array.codes[rows], categories)
    import narwhals as nw

    series = nw.from_native(column, series_only=True)[rows]
    dtype = series.dtype
    is_typed = dtype.is_numeric() or dtype.is_temporal() or dtype == nw.Boolean
    is_text = dtype in (nw.String, nw.Categorical, nw.Enum)
    if (is_typed or is_text) and dtype not in (nw.Int128, nw.UInt128):  # Arrow has none so wide.
        return series.to_arrow()
    return np.fromiter(series.to_list(), object, len(series))
