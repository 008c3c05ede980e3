"""Rows staged as CSV, turned into a Parquet file with fitting types."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from regpoly.support.errors import RegpolyError
from regpoly.tables import engine
from regpoly.tables.parquet import ParquetTable
from regpoly.tables.spelling import MISSING
from regpoly.tables.stored import StoredTable
from regpoly.tables.table import NUMBER

_ISO_DAY = r"\d{4}-\d\d-\d\d"
_ISO_TIME = _ISO_DAY + r"(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?"
# A column takes the first type that all its cells fit. Cells such as 007 fit none, and stay text.
_NUMBER_TYPES = {
    "BIGINT": r"-?(?:0|[1-9]\d{0,18})",
    "DOUBLE": r"(?i)[-+]?(?:(?:(?:0|[1-9]\d*)\.\d*|\.\d+|0|[1-9]\d{0,15})(?:e[-+]?\d+)?|inf)",
}
_OTHER_TYPES = {"BOOLEAN": "(?i)true|false", "DATE": _ISO_DAY, "TIMESTAMP": _ISO_TIME}
_MARKERS = ", ".join(map(engine.literal, sorted(MISSING)))


@dataclass(frozen=True)
class Job:
    table: StoredTable
    header: Sequence[str]
    staged: Path
    draft: Path
    output: Path

    def join_to(self, sources: Sequence[ParquetTable]) -> None:
        """Parquet columns go across untouched; only the added ones were staged."""
        selects = " UNION ALL ".join(
            f"SELECT {', '.join(part.column_sql(part.find(name)) for name in self.table.names)} "
            f"FROM {part.scan()}"
            for part in sources
        )
        aliases = [f"k{at}" for at in range(len(self.table.names))]
        with self._connection() as connection:
            source = f"({selects}) AS kept({', '.join(aliases)}) POSITIONAL JOIN {self._staged(1)}"
            self._copy(connection, aliases, source)
        for part in sources:
            part.check_unchanged()

    def convert(self) -> None:
        """Every column was staged as text, and takes a type that loses nothing."""
        source = self._staged(len(self.table.names))
        with self._connection() as connection:
            columns = [
                _cast(f"c{at}", found) if found else f"c{at}"
                for at, found in enumerate(self._types(connection, source))
            ]
            self._copy(connection, columns, source)

    def _types(self, connection: Any, source: str) -> list[str | None]:
        hopes = [self._possible_types(name) for name in self.table.names]
        tests = [
            _all_fit(f"c{at}", sql_type, pattern)
            for at, possible in enumerate(hopes)
            for sql_type, pattern in possible.items()
        ]
        query = f"SELECT {', '.join([*tests, 'count(*)'])} FROM {source}"
        verdicts = iter(connection.execute(query).fetchone())
        fitting = [[name for name in possible if next(verdicts)] for possible in hopes]
        return [next(iter(names), None) for names in fitting]

    def _possible_types(self, name: str) -> dict[str, str]:
        """The types, with their patterns, that the first rows do not already rule out."""
        if self.table.declared(name) == NUMBER:
            return {**_NUMBER_TYPES, "DOUBLE": ".*"}
        first = self.table.sample(name)[:100]
        if not self.table.holds_numbers(name):
            return {t: p for t, p in _OTHER_TYPES.items() if all(re.fullmatch(p, c) for c in first)}
        has_fraction = any("." in cell for cell in first)
        return {"DOUBLE": _NUMBER_TYPES["DOUBLE"]} if has_fraction else _NUMBER_TYPES

    def _staged(self, texts: int) -> str:
        added = range(len(self.header) - len(self.table.names))
        types = [f"c{at}: 'VARCHAR'" for at in range(texts)] + [f"a{at}: 'DOUBLE'" for at in added]
        return (
            f"read_csv({engine.only_file(self.staged)}, auto_detect = false, header = false, "
            """delim = ',', quote = '"', escape = '"', new_line = '\\n', """
            f"columns = {{{', '.join(types)}}}, hive_partitioning = false, buffer_size = 4194304)"
        )

    def _copy(self, connection: Any, kept: Sequence[str], source: str) -> None:
        columns = [*kept, *(f"a{at}" for at in range(len(self.header) - len(kept)))]
        named = ", ".join(
            f"{column} AS {engine.identifier(name or 'column')}"
            for column, name in zip(columns, self.header, strict=True)
        )
        connection.execute(
            f"COPY (SELECT {named} FROM {source}) TO {engine.literal(str(self.draft.absolute()))} "
            "(FORMAT parquet, USE_TMP_FILE false)"
        )

    @contextmanager
    def _connection(self) -> Iterator[Any]:
        import duckdb

        try:
            # On one thread the rows stream through in order, with no backlog to hold in memory.
            with engine.connect(threads=1) as connection:
                spill = engine.literal(str(self.staged.with_name("spill")))
                connection.execute(f"SET temp_directory = {spill}")
                connection.execute(f"SET memory_limit = '{200 + 6 * len(self.header)}MB'")
                yield connection
        except duckdb.Error as error:
            raise RegpolyError(
                f"cannot write {self.output}: {engine.reason(error)}. "
                "Choose a folder with room, or write CSV."
            ) from error


def _cast(column: str, sql_type: str) -> str:
    """Every marker of a missing value fails the cast, and so becomes null, except NaN."""
    # DuckDB moves the cast of a bare column into its CSV reader, where a failure is an error.
    cast = f"TRY_CAST(trim({column}) AS {sql_type})"
    return f"nullif({cast}, 'NaN'::DOUBLE)" if sql_type == "DOUBLE" else cast


def _all_fit(column: str, sql_type: str, pattern: str) -> str:
    fits = f"regexp_full_match({column}, {engine.literal(f' *(?:{pattern}) *')})"
    if sql_type != "DOUBLE":  # The pattern alone admits 30 February, or too large an integer.
        fits += f" AND {_cast(column, sql_type)} IS NOT NULL"
    is_missing = f"{column} IS NULL OR trim({column}) IN ({_MARKERS})"
    return f"bool_and(CASE WHEN {fits} THEN true ELSE {is_missing} END)"
