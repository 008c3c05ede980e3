"""Data frames, through Narwhals, and mappings of columns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regpoly.support.errors import RegpolyError, counted
from regpoly.tables import cells
from regpoly.tables.options import ReadOptions
from regpoly.tables.stored import CHUNK_ROWS, DATE, SAMPLE_ROWS, StoredTable, unique_names
from regpoly.tables.table import NUMBER, TEXT, Chunk, Kind, Labels, Values


class FrameTable(StoredTable):
    """Columns in memory. None is touched until it is asked for, and float64 is never copied."""

    def __init__(
        self,
        frame: Any,
        source: str = "the data frame",
        date_format: str | None = None,
        decimal: str | None = None,
    ) -> None:
        super().__init__(source, ReadOptions(date_format=date_format, decimal=decimal))
        named = _mapping_columns(frame) if isinstance(frame, Mapping) else _frame_columns(frame)
        self.names = unique_names([str(name) for name, _ in named])
        self._columns = dict(zip(self.names, (column for _, column in named), strict=True))
        self._rows = len(named[0][1]) if named else 0
        self.expected_rows = self._rows

    def declared(self, name: str) -> Kind | None:
        column = self._columns[name]
        if isinstance(column, np.ndarray):
            kinds = {"b": TEXT, "M": DATE} | dict.fromkeys("fium", NUMBER)
            return kinds.get(column.dtype.kind)
        return _series_kind(self._series(name))

    def head(self, name: str) -> Values:
        return self._cells(name, 0, SAMPLE_ROWS)

    def stored(self, names: Sequence[str], numbers: Sequence[str] = ()) -> Iterator[Chunk]:
        for start in range(0, self._rows, CHUNK_ROWS):
            stop = min(start + CHUNK_ROWS, self._rows)
            yield Chunk(
                start, stop - start, {name: self._cells(name, start, stop) for name in names}
            )

    def place(self, row: int) -> str:
        return f"row {row}"

    def _series(self, name: str) -> Any:
        import narwhals as nw

        return nw.from_native(self._columns[name], series_only=True)

    def _cells(self, name: str, start: int, stop: int) -> Values:
        column = self._columns[name]
        if isinstance(column, np.ndarray):
            return cells.cells_of(column[start:stop])
        return _series_cells(self._series(name)[start:stop])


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
        array = _array(values)
    except ValueError:
        array = None
    if array is None or array.ndim > 1:
        raise RegpolyError(f"column {name!r} is not one-dimensional. Give it one value a row.")
    return array


def _array(values: Any) -> NDArray[Any]:
    array = np.asanyarray(list(values) if isinstance(values, Iterator) else values)
    return array.astype(object) if array.dtype.kind == "U" else array


def _series_kind(series: Any) -> Kind | None:
    import narwhals as nw

    dtype = series.dtype
    if dtype in (nw.Categorical, nw.Enum, nw.Boolean):
        return TEXT
    if dtype.is_numeric() or dtype == nw.Duration:
        return NUMBER
    return DATE if dtype.is_temporal() else None


def _series_cells(series: Any) -> Values:
    import narwhals as nw

    dtype = series.dtype
    if dtype == nw.Datetime and dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if dtype.is_integer() and series.null_count():
        mask = series.is_null().to_numpy()
        return cells.cells_of(np.ma.array(series.fill_null(0).to_numpy(), mask=mask))
    if dtype.is_float() or dtype.is_integer() or dtype in (nw.Datetime, nw.Date, nw.Duration):
        return cells.cells_of(series.to_numpy())
    labels = cells.cells_of(np.fromiter(series.to_list(), object, len(series)))
    assert isinstance(labels, Labels)
    return labels
