"""Columns that have been read already, as a table that can be passed over again."""

import pickle
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress

from regpoly.support.limits import MAX_KEPT_BYTES, MAX_SCRATCH_BYTES
from regpoly.tables.table import Chunk, Kind, Table

# What is kept of a frame is mostly the frame's own memory, so it may be this much larger.
_FRAME_TIMES = 16


class KeptTable(Table):
    """Chunks that were read as `kinds`. `place` finds their rows in the table they came from."""

    def __init__(
        self, source: str, kinds: Mapping[str, Kind], chunks: Iterable[Chunk], rows: int,
        place: Callable[[int], str],
    ) -> None:  # fmt: skip
        self.source, self.names, self.expected_rows = source, tuple(kinds), rows
        self._kinds, self._chunks, self._place = kinds, chunks, place

    def kind(self, name: str) -> Kind:
        return self._kinds[name]

    def chunks(self, kinds: Mapping[str, Kind]) -> Iterator[Chunk]:
        for chunk in self._chunks:
            yield Chunk(chunk.start, chunk.rows, {name: chunk.columns[name] for name in kinds})

    def place(self, row: int) -> str:
        return self._place(row)


class Keeper:
    """Saves a table's chunks as they are first read, so that later passes need not parse it.

    A small table stays in memory, and a larger file goes to a scratch file. `kept` is None where
    neither has the room: the table is then read again.
    """

    def __init__(self, table: Table, columns: int) -> None:
        self._row_bytes = 8 * columns
        self._room = MAX_KEPT_BYTES * (1 if table.paths else _FRAME_TIMES)
        self.kept: list[Chunk] | _Scratch | None = []
        if (size := self._row_bytes * (table.expected_rows or 0)) > self._room:
            self.kept = None
            with suppress(OSError):
                free = shutil.disk_usage(tempfile.gettempdir()).free
                self._room = min(MAX_SCRATCH_BYTES, free // 4)
                self.kept = _Scratch() if table.paths and size <= self._room else None

    def passing(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        for chunk in chunks:
            yield chunk
            if self._row_bytes * (chunk.start + chunk.rows) > self._room:
                self.kept = None
            try:
                if self.kept is not None:
                    self.kept.append(chunk)
            except OSError:
                self.kept = None


class _Scratch:
    """Chunks in a file without a name, which goes with this process however that ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115  It outlives any block.
        weakref.finalize(self, self._file.close)
        self._offsets, self._lock = list[int](), threading.Lock()

    def append(self, chunk: Chunk) -> None:
        self._offsets.append(self._file.tell())
        with open(self._file.fileno(), "wb", closefd=False) as stream:
            pickle.dump(chunk, stream, protocol=5)

    def __iter__(self) -> Iterator[Chunk]:
        for offset in self._offsets:
            with self._lock, open(self._file.fileno(), "rb", closefd=False) as stream:
                stream.seek(offset)
                chunk = pickle.load(stream)
            yield chunk
