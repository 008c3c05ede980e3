"""A table written out again, row for row, with computed columns added."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from regpoly.support.atomic import check_output, replacing
from regpoly.tables import arrow
from regpoly.tables.csv_output import csv_lines, number_text, own_text
from regpoly.tables.parquet_output import typed, types_of
from regpoly.tables.stored import StoredTable
from regpoly.tables.table import Chunk, Kind, Table

Compute = Callable[[Chunk], Sequence[NDArray[Any]]]
_Batches = Iterator[tuple[list[tuple[StoredTable, str, Any]], Sequence[NDArray[Any]]]]
"""For each run of rows: the stored columns, each with its file and name, and the added ones."""


def write_predictions(
    table: Table,
    kinds: Mapping[str, Kind],
    compute: Compute,
    added_names: Sequence[str],
    output: Path | None,
) -> None:
    """Write every column of `table`, then what `compute` makes of each chunk read as `kinds`.

    It makes floats, with NaN for an empty cell, or booleans. The output is Parquet if its name
    ends in .parquet, else CSV; None is standard output.
    """
    assert isinstance(table, StoredTable)
    names = list(dict.fromkeys([*table.names, *map(table.find, kinds)]))
    header = [*_kept_names(names, added_names), *added_names]
    batches = (
        ([(part, *column) for column in stored.items()], compute(chunk))
        for part, stored, chunk in table.scan(kinds, names)
    )
    if output is None:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(_csv(header, batches))  # UTF-8, whatever the terminal has.
        sys.stdout.flush()
        return
    check_output(output, table.paths)
    with replacing(output) as draft, open(draft, "wb") as stream:
        if output.suffix.lower() == ".parquet":
            _write_parquet(header, types_of(table, names), batches, stream)
        else:
            stream.writelines(_csv(header, batches))


def _csv(header: Sequence[str], batches: _Batches) -> Iterator[Any]:
    """The header waits for the first rows, so that an early error prints nothing."""
    blocks = (
        csv_lines([*(own_text(*column) for column in kept), *map(number_text, added)])
        for kept, added in batches
    )
    first = next(blocks, b"")
    yield csv_lines([arrow.from_texts([name]) for name in header])
    yield first
    yield from blocks


def _write_parquet(
    header: Sequence[str], types: Sequence[Any], batches: _Batches, stream: BinaryIO
) -> None:
    from pyarrow.parquet import ParquetWriter

    def as_table(kept: Sequence[Any], added: Sequence[NDArray[Any]]) -> Any:
        arrays = [typed(type_, *column) for type_, column in zip(types, kept, strict=True)]
        arrays += [arrow.from_numpy(values, np.isnan(values)) for values in added]
        return pa.Table.from_arrays(arrays, list(header))

    tables = (as_table(*batch) for batch in batches)
    table = next(tables, None)
    empty = pa.schema(zip(header, [*types, *[pa.float64()] * len(header)], strict=False))
    with ParquetWriter(stream, empty if table is None else table.schema) as writer:
        while table is not None:
            writer.write_table(table)
            table = next(tables, None)


def _kept_names(names: Sequence[str], added: Sequence[str]) -> list[str]:
    """The input's names, with "_input" after any that an added column takes, in any case."""
    clashing = {name.casefold() for name in added}
    taken = clashing | {name.casefold() for name in names}
    kept = []
    for name in names:
        if name.casefold() in clashing:
            while name.casefold() in taken:
                name += "_input"
            taken.add(name.casefold())
        kept.append(name)
    return kept
