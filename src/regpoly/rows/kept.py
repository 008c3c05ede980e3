"""Columns that have been read already, as a table that can be passed over again."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from regpoly.tables.table import Chunk, Kind, Table


class KeptTable(Table):
    """Some chunks of `original`, read as `kinds`. `place` finds their rows in it."""

    def __init__(
        self, original: Table, kinds: Mapping[str, Kind], chunks: Sequence[Chunk],
        place: Callable[[int], str] | None = None,
    ) -> None:  # fmt: skip
        self.source, self.notes, self.paths = original.source, original.notes, original.paths
        self.names, self.expected_rows = tuple(kinds), sum(chunk.rows for chunk in chunks)
        self._kinds, self._chunks, self._place = kinds, chunks, place or original.place

    def kind(self, name: str) -> Kind:
        return self._kinds[name]

    def chunks(self, kinds: Mapping[str, Kind]) -> Iterator[Chunk]:
        for chunk in self._chunks:
            yield Chunk(chunk.start, chunk.rows, {name: chunk.columns[name] for name in kinds})

    def place(self, row: int) -> str:
        return self._place(row)
