"""Parquet files, streamed a batch at a time however large their row groups are."""

import copy
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import accumulate, groupby
from typing import Any

import pyarrow as pa

from regpoly.support.errors import RegpolyError
from regpoly.support.names import unique_names
from regpoly.support.parallel import thread_count
from regpoly.tables import arrow
from regpoly.tables.file import File
from regpoly.tables.options import ReadOptions
from regpoly.tables.stored import CHUNK_ROWS, Batch, StoredTable
from regpoly.tables.table import CATEGORICAL, Kind, Table

PIECE_ROWS = 1 << 20
_BATCH_CELLS = 1 << 22
_PANDAS_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


class ParquetTable(StoredTable):
    file: File

    def __init__(self, file: File, options: ReadOptions) -> None:
        super().__init__(file, options)
        with self._reader() as reader:
            schema, groups = reader.schema_arrow, range(reader.num_row_groups)
            sizes = [reader.metadata.row_group(group).num_rows for group in groups]
        self._fields = dict(zip(unique_names(schema.names), schema, strict=True))
        self.types = {name: field.type for name, field in self._fields.items()}
        self._declared = {name: arrow.kind_of(type_) for name, type_ in self.types.items()}
        with suppress(ValueError, KeyError, TypeError):  # Only pandas tells of numbers as levels.
            for column in schema.pandas_metadata["columns"]:
                if column["pandas_type"] == "categorical":
                    self._declared[column["field_name"]] = CATEGORICAL
        self.name_columns([name for name in self._fields if not _PANDAS_INDEX.fullmatch(name)])
        if len(self.names) < len(self._fields):
            self.notes = (f"Left out the unnamed pandas index of {self.source}.",)
        self._groups, self._starts = list(groups), [0, *accumulate(sizes)]
        self.expected_rows = self._starts[-1]

    def declared(self, name: str) -> Kind | None:
        return self._declared.get(name)

    def batches(self, names: Sequence[str], numbers: Sequence[str]) -> Iterator[Batch]:
        stored = list(dict.fromkeys(self._fields[name].name for name in names))
        rows = min(CHUNK_ROWS, max(_BATCH_CELLS // (len(names) or 1), 1024))
        groups, in_parallel = self._groups, thread_count() > 1
        with self._reader() as reader:
            for batch in reader.iter_batches(rows, groups, stored, in_parallel) if groups else ():
                columns = zip(unique_names(batch.schema.names), batch.columns, strict=True)
                yield batch.num_rows, dict(columns)

    def place(self, row: int) -> str:
        return f"row {self._starts[self._groups[0]] + row + 1} of {self.source}"

    def pieces(self) -> list[Table]:
        whole, pieces = super().pieces(), list[Table]()
        for _, groups in groupby(self._groups, lambda group: self._starts[group] // PIECE_ROWS):
            pieces.append(piece := copy.copy(self))
            piece._groups, piece.expected_rows = list(groups), None
        return pieces or whole

    @contextmanager
    def _reader(self) -> Iterator[Any]:
        from pyarrow.parquet import ParquetFile

        self.check_unchanged()
        try:
            with pa.OSFile(str(self.file.path)) as stream:
                # Without these settings, a whole row group is held at once.
                # In nanoseconds, old INT96 timestamps wrap round outside the years 1677 to 2262.
                yield ParquetFile(
                    stream, pre_buffer=False, buffer_size=1 << 16, page_checksum_verification=True,
                    coerce_int96_timestamp_unit="us",
                )  # fmt: skip
        except (pa.ArrowException, OSError, UnicodeError) as error:
            self.check_unchanged()
            reason = str(error).partition("\n")[0].rstrip(". ")
            raise RegpolyError(
                f"cannot read {self.source} as Parquet: {reason}. "
                "If it is damaged or incomplete, or has a type that Arrow lacks, write it again."
            ) from error
