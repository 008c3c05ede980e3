"""A table written out again, row for row, with computed columns added."""

import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from regpoly.support.atomic import check_output, replacing
from regpoly.support.errors import RegpolyError
from regpoly.tables import parquet_output
from regpoly.tables.lines import Lines, csv_cell
from regpoly.tables.parquet import ParquetTable
from regpoly.tables.stored import StoredTable
from regpoly.tables.table import Chunk, Kind, Table

Compute = Callable[[Chunk], Sequence[NDArray[np.float64]]]


def write_predictions(
    table: Table,
    kinds: Mapping[str, Kind],
    compute: Compute,
    added_names: Sequence[str],
    output: Path | None,
) -> None:
    """Write every column of `table`, then what `compute` makes of each chunk read as `kinds`.

    The output is Parquet if its name ends in .parquet, else CSV; None is standard output.
    """
    if not isinstance(table, StoredTable):
        raise RegpolyError(f"cannot write {table.source} out again. Give a file or a data frame.")
    rows = _Rows(table, kinds, compute)
    header = [*_kept_names(table.names, added_names), *added_names]
    if output is None:
        _print(rows.csv(header))
        return
    check_output(output, table.paths)
    with replacing(output) as draft:
        if output.suffix.lower() == ".parquet":
            _write_parquet(rows, header, draft, output)
        else:
            _write(rows.csv(header), draft)


@dataclass(frozen=True)
class _Rows:
    table: StoredTable
    kinds: Mapping[str, Kind]
    compute: Compute

    def csv(self, header: Sequence[str]) -> Iterator[str]:
        """The header waits for the first rows, so that an early error prints nothing."""
        blocks = self.whole(defuse=True)
        first = next(blocks, "")
        yield ",".join(map(csv_cell, header)) + "\n"
        yield first
        yield from blocks

    def whole(self, defuse: bool) -> Iterator[str]:
        start = 0
        for part in self.table.parts():
            shown = [part.find(name) for name in self.table.names]
            for stored, lines in Lines(part, shown, defuse).beside(*part.wanted(self.kinds)):
                chunk = Chunk(start, stored.rows, part.converted(stored, self.kinds).columns)
                yield self._block(lines, chunk)
                start += stored.rows

    def added_only(self) -> Iterator[str]:
        """Lines with an empty first cell, so that a missing value does not leave a blank line."""
        for chunk in self.table.chunks(self.kinds):
            yield self._block([""] * chunk.rows, chunk)

    def _block(self, lines: list[str], chunk: Chunk) -> str:
        added = map(_spelled, self.compute(chunk))
        return "\n".join(map(",".join, zip(lines, *added, strict=True))) + "\n"


def _spelled(values: NDArray[np.float64]) -> list[str]:
    texts = list(map(repr, values.tolist()))
    for row in np.flatnonzero(np.isnan(values)):
        texts[row] = ""
    return texts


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


def _write(blocks: Iterator[str], path: Path) -> None:
    with open(path, "w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        stream.writelines(blocks)


def _print(blocks: Iterator[str]) -> None:
    # Bytes, because the output is UTF-8 whatever the terminal's encoding is.
    binary = getattr(sys.stdout, "buffer", None)
    try:
        sys.stdout.flush()
        for block in blocks:
            if binary is None:
                sys.stdout.write(block)
            else:
                binary.write(block.encode(errors="backslashreplace"))
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RegpolyError(
            f"cannot write to standard output: {error.strerror}. Send it to a place with room."
        ) from error


def _write_parquet(rows: _Rows, header: Sequence[str], draft: Path, output: Path) -> None:
    """DuckDB writes Parquet from a query only, so the rows wait in a scratch file meanwhile."""
    parts = list(rows.table.parts())
    sources = [part for part in parts if isinstance(part, ParquetTable)]
    # Beside the output there is room for data; the usual scratch folder may be held in memory.
    beside = draft.parent if draft.is_file() else None
    with tempfile.TemporaryDirectory(prefix=".regpoly-", dir=beside) as folder:
        staged = Path(folder, "rows.csv")
        job = parquet_output.Job(rows.table, header, staged, draft, output)
        if len(sources) == len(parts):
            _write(rows.added_only(), staged)
            job.join_to(sources)
        else:
            _write(rows.whole(defuse=False), staged)
            job.convert()
