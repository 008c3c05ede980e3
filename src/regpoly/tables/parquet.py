"""Parquet files, read by DuckDB a range of rows at a time."""

import copy
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from regpoly.support.errors import RegpolyError
from regpoly.support.parallel import thread_count
from regpoly.tables import cells, engine
from regpoly.tables.file import File
from regpoly.tables.options import ReadOptions
from regpoly.tables.stored import CHUNK_ROWS, DATE, SAMPLE_ROWS, StoredTable
from regpoly.tables.table import NUMBER, TEXT, Chunk, Kind, Table, Values

PIECE_ROWS = 1 << 20
_PANDAS_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_TICKS_A_SECOND = {
    f"timedelta64[{unit}]": 1000**n for n, unit in enumerate(("s", "ms", "us", "ns"))
}
_CELLS_A_QUERY = 2_500_000
# Without the first two, DuckDB holds several times the size of a large row group.
_SETTINGS = (
    "SET disable_parquet_prefetching = true; "
    "SET allocator_bulk_deallocation_flush_threshold = '0MB'; "
    "SET parquet_metadata_cache = true; "
    "SET TimeZone = 'UTC'"
)
_NATIVE_NUMBERS = ("DOUBLE", "FLOAT", "TINYINT", "SMALLINT", "INTEGER", "BIGINT")


class ParquetTable(StoredTable):
    def __init__(self, file: File, options: ReadOptions, threads: int | None = None) -> None:
        super().__init__(file, options)
        self.file, self._threads = file, threads
        path = engine.only_file(file.path)
        with self._connection() as connection:
            schema = connection.sql(f"FROM read_parquet({path}, hive_partitioning = false)")
            self._types = dict(zip(schema.columns, map(str, schema.types), strict=True))
            groups = connection.execute(
                f"SELECT DISTINCT row_group_id, row_group_num_rows FROM parquet_metadata({path}) "
                "ORDER BY row_group_id"
            ).fetchall()
            described = connection.execute(
                f"SELECT value FROM parquet_kv_metadata({path}) WHERE key = 'pandas'"
            ).fetchone()
        self._pandas_types = _pandas_types(described[0]) if described else {}
        self.names = tuple(name for name in self._types if not _PANDAS_INDEX.fullmatch(name))
        if len(self.names) < len(self._types):
            self.notes = (f"Left out the unnamed pandas index of {self.source}.",)
        self._bounds = [0, *accumulate(rows for _, rows in groups)]
        self.expected_rows = self._bounds[-1]

    def declared(self, name: str) -> Kind | None:
        stored_as = self._types[name]
        if stored_as.endswith("]") or self._pandas_types.get(name) == "categorical":
            return TEXT
        if stored_as == "VARCHAR":
            return None
        if _is_native_number(stored_as) or stored_as.startswith(("DECIMAL", "INTERVAL")):
            return NUMBER
        return DATE if stored_as.startswith(("DATE", "TIME")) else TEXT

    def head(self, name: str) -> Values:
        with self._connection() as connection:
            query = f"SELECT {self._value_sql(name)} FROM {self.scan()} LIMIT {SAMPLE_ROWS}"
            (column,) = connection.execute(query).fetchnumpy().values()
        return cells.cells_of(column)

    def stored(self, names: Sequence[str], numbers: Sequence[str] = ()) -> Iterator[Chunk]:
        return (chunk for chunk, _ in self.stored_with(names, []))

    def stored_with(
        self, names: Sequence[str], extras: Sequence[str]
    ) -> Iterator[tuple[Chunk, list[Any]]]:
        """Each chunk, with the values of some more SQL expressions on its rows."""
        selected = [*map(self._value_sql, names), *extras]
        # A Python string costs as much memory as many numbers.
        weight = sum(1 if self.declared(name) in (NUMBER, DATE) else 8 for name in names)
        weight += 3 * len(extras) * len(self.names)
        with self._connection() as connection:
            for start, stop in self._ranges(max(_CELLS_A_QUERY // (weight or 1), 1024)):
                columns = self._fetch(connection, selected, start, stop)
                for low in range(0, stop - start, CHUNK_ROWS):
                    rows = min(CHUNK_ROWS, stop - start - low)
                    # Copies, or a chunk that is kept would keep its whole range.
                    part = [column[low : low + rows].copy() for column in columns]
                    named = dict(zip(names, map(cells.cells_of, part), strict=False))
                    yield Chunk(start + low - self._bounds[0], rows, named), part[len(names) :]
                del columns
        self.check_unchanged()

    def place(self, row: int) -> str:
        return f"row {self._bounds[0] + row + 1} of {self.source}"

    def pieces(self) -> list[Table]:
        whole = super().pieces()
        pieces: list[Table] = []
        for start, stop in pairwise(_merged(self._bounds, PIECE_ROWS)):
            piece = copy.copy(self)
            piece._bounds = [bound for bound in self._bounds if start <= bound <= stop]
            piece.expected_rows = stop - start
            pieces.append(piece)
        return pieces or whole

    def scan(self) -> str:
        """The file in SQL, with its columns called c0, c1, ... so that no name needs quoting."""
        aliases = ", ".join(f"c{index}" for index in range(len(self._types)))
        path = engine.only_file(self.file.path)
        return f"read_parquet({path}, hive_partitioning = false) AS source({aliases})"

    def column_sql(self, name: str) -> str:
        return f"c{list(self._types).index(name)}"

    def text_sql(self, name: str) -> str:
        is_duration = self._pandas_types.get(name) in _TICKS_A_SECOND
        return f"{self._value_sql(name) if is_duration else self.column_sql(name)}::VARCHAR"

    def _ranges(self, most: int) -> Iterator[tuple[int, int]]:
        """Whole row groups where they are small enough, else equal parts of one."""
        for start, stop in pairwise(_merged(self._bounds, most)):
            parts = -(-(stop - start) // most)
            yield from pairwise(np.linspace(start, stop, parts + 1).round().astype(int).tolist())

    def _fetch(self, connection: Any, selected: Sequence[str], start: int, stop: int) -> list[Any]:
        if not selected:
            return []
        aliased = ", ".join(f"{sql} AS v{index}" for index, sql in enumerate(selected))
        query = (
            f"SELECT {aliased} FROM {self.scan()} "
            f"WHERE file_row_number >= {start} AND file_row_number < {stop}"
        )
        columns = list(connection.execute(query).fetchnumpy().values())
        if len(columns[0]) != stop - start:
            raise RegpolyError(f"{self.source} does not hold the rows it lists. Write it again.")
        return columns

    def _value_sql(self, name: str) -> str:
        """The column as a type that NumPy has."""
        column, stored_as = self.column_sql(name), self._types[name]
        if stored_as == "BIGINT" and self._pandas_types.get(name) in _TICKS_A_SECOND:
            return f"({column} / {_TICKS_A_SECOND[self._pandas_types[name]]})"
        if _is_native_number(stored_as) or stored_as in ("VARCHAR", "BOOLEAN"):
            return column
        kind = self.declared(name)
        if kind == NUMBER:  # By way of text, a decimal is rounded once and not twice.
            return f"epoch({column})" if stored_as == "INTERVAL" else f"{column}::VARCHAR::DOUBLE"
        if kind == DATE:
            has_day = stored_as.startswith(("DATE", "TIMESTAMP"))
            moment = column if has_day else f"DATE '1970-01-01' + {column}::VARCHAR::TIME"
            return f"({moment})::TIMESTAMP"
        return f"{column}::VARCHAR"

    @contextmanager
    def _connection(self) -> Iterator[Any]:
        import duckdb

        self.check_unchanged()
        try:
            with engine.connect(thread_count(self._threads)) as connection:
                connection.execute(_SETTINGS)
                yield connection
        except (duckdb.Error, UnicodeError) as error:
            self.check_unchanged()
            raise RegpolyError(
                f"cannot read {self.source} as Parquet: {engine.reason(error)}. "
                "If it is damaged or incomplete, write it again."
            ) from error


def _pandas_types(described: bytes) -> dict[str, str]:
    """What pandas says of its columns, since Parquet has no type for categories or durations."""
    try:
        return {
            column["field_name"]: str(
                column["pandas_type" if column["pandas_type"] == "categorical" else "numpy_type"]
            )
            for column in json.loads(described)["columns"]
        }
    except (ValueError, KeyError, TypeError):
        return {}


def _is_native_number(stored_as: str) -> bool:
    return stored_as.removeprefix("U") in _NATIVE_NUMBERS


def _merged(bounds: Sequence[int], most: int) -> list[int]:
    """Drop bounds between row groups for as long as a range stays within `most` rows."""
    kept = [bounds[0]]
    for low, high in pairwise(bounds):
        if high - kept[-1] > most and low > kept[-1]:
            kept.append(low)
    return kept if bounds[-1] == kept[-1] else [*kept, bounds[-1]]
