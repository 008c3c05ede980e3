"""A table written out again, row for row, with computed columns added."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from regpoly.support.atomic import check_output, replacing
from regpoly.tables import arrow
from regpoly.tables.copying import typed, types_of, without_formulas
from regpoly.tables.stored import StoredTable
from regpoly.tables.table import Chunk, Kind, Table

Compute = Callable[[Chunk], Sequence[NDArray[Any]]]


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
    is_parquet = output is not None and output.suffix.lower() == ".parquet"
    check_output(output, table.paths)
    types = types_of(table, names) if is_parquet else [pa.string()] * len(names)
    batches: Iterator[list[Any]] = (
        [typed(type_, part, name, stored[name]) for type_, name in zip(types, stored, strict=True)]
        + [arrow.from_numpy(values, np.isnan(values)) for values in compute(chunk)]
        for part, stored, chunk in table.scan(kinds, names)
    )
    # The first rows show the added types, and an early error then prints no header.
    empty = [pa.nulls(0, type_) for type_ in (*types, *[pa.float64()] * len(added_names))]
    batches = chain([next(batches, empty)], batches)
    if output is None:
        sys.stdout.flush()
        _write_csv(header, batches, sys.stdout.buffer)  # UTF-8, whatever the terminal has.
        sys.stdout.flush()
        return
    with replacing(output) as draft, open(draft, "wb") as stream:
        (_write_parquet if is_parquet else _write_csv)(header, batches, stream)


def _write_csv(header: list[str], batches: Iterator[list[Any]], stream: BinaryIO) -> None:
    for batch in chain([[arrow.from_texts([name]) for name in header]], batches):
        safe = [without_formulas(arrow.whole(c)) if c.type == pa.string() else c for c in batch]
        # Arrow quotes every text or none, so its CSVWriter would put quotes round 007 and 1.50.
        texts = (bytes(column.buffers()[2] or b"") for column in safe if column.type == pa.string())
        quoting = "needed" if any(sign in text for text in texts for sign in b',"\r\n') else "none"
        options = csv.WriteOptions(include_header=False, quoting_style=quoting)
        csv.write_csv(pa.Table.from_arrays(safe, header), stream, options)


def _write_parquet(header: list[str], batches: Iterator[list[Any]], stream: BinaryIO) -> None:
    from pyarrow.parquet import ParquetWriter

    tables = (pa.Table.from_arrays(batch, header) for batch in batches)
    with ParquetWriter(stream, (first := next(tables)).schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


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
