"""Columns that have been read already, as a table that can be passed over again."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from regpoly.tables.table import Chunk, Kind, Table


class KeptTable(Table):
    """Chunks that were read as `kinds`. `place` finds their rows in the table they came from."""

    def __init__(
        self, source: str, kinds: Mapping[str, Kind], chunks: Sequence[Chunk],
        place: Callable[[int], str],
    ) -> None:  # fmt: skip
        self.source, self.names = source, tuple(kinds)
        self.expected_rows = sum(chunk.rows for chunk in chunks)
        self._kinds, self._chunks, self._place = kinds, chunks, place

    def kind(self, name: str) -> Kind:
        return self._kinds[name]

    def chunks(self, kinds: Mapping[str, Kind]) -> Iterator[Chunk]:
        for chunk in self._chunks:
            yield Chunk(chunk.start, chunk.rows, {name: chunk.columns[name] for name in kinds})

    def place(self, row: int) -> str:
        return self._place(row)
