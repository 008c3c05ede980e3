"""Several files with the same columns, read one after another."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from regpoly.support.errors import RegpolyError, listed
from regpoly.tables.options import ReadOptions
from regpoly.tables.stored import Batch, StoredTable
from regpoly.tables.table import Chunk, Kind, Table

_MOST_NOTES = 12


class SeveralFiles(StoredTable):
    """Kinds are judged over all the files; each converts its cells by its own conventions."""

    def __init__(
        self,
        files: Iterable[StoredTable],
        source: str,
        options: ReadOptions,
        notes: Sequence[str] = (),
    ) -> None:
        super().__init__(source, options)
        self._files = []
        for file in files:
            file.forget_samples()
            self._files.append(file)
        filled = [file for file in self._files if file.expected_rows]
        self._parts = filled or [max(self._files, key=lambda file: len(file.names))]
        first = self._parts[0]
        self.name_columns(first.names)
        self.unasked = first.unasked
        for part in self._parts[1:]:
            _check_same_columns(first, part)
        self.paths = tuple(path for file in self._files for path in file.paths)
        self.expected_rows = sum(part.expected_rows or 0 for part in self._parts)
        self.notes = (*notes, *_brief([note for part in self._parts for note in part.notes]))
        self._counts: dict[int, int] = {}

    def parts(self) -> Iterator[StoredTable]:
        for part in self._parts:
            try:
                yield part
            finally:
                part.forget_samples()  # Or memory would grow with the number of files.
        for file in self._files:
            file.check_unchanged()

    def find(self, name: str) -> str:
        return self._parts[0].find(name)

    def declared(self, name: str) -> Kind | None:
        if name not in self._known:
            return None
        kinds = {part.declared(part.find(name)) for part in self._parts}
        return kinds.pop() if len(kinds) == 1 else None

    def arrow_type(self, name: str) -> Any:
        types = {part.arrow_type(part.find(name)) for part in self._parts}
        return types.pop() if len(types) == 1 else None

    def sample(self, name: str) -> list[str]:
        if name not in self._known:  # A folder's key has one value in each file.
            return [cell for part in self._parts for cell in part.sample(part.find(name))]
        later = (part.sample(part.find(name)) for part in self.parts())
        return self._parts[0].sample(name) or next(filter(None, later), [])

    def head(self, name: str) -> Iterable[str]:
        return self._parts[0].head(name) if name in self._known else ()

    def notes_on(self, kinds: Mapping[str, Kind]) -> list[str]:
        """Numbers in different units must not be mixed, so those are refused."""
        notes = {tuple(part.notes_on(kinds)) for part in self.parts()}
        for name in (name for name in kinds if len(notes) > 1 and kinds[name].type == "number"):
            filled = (part for part in self.parts() if part.sample(part.find(name)))
            units = {part.style(part.find(name)).unit: part for part in filled}
            if len(units) > 1:
                each = (f"{unit or 'no unit'} in {part.source}" for unit, part in units.items())
                raise RegpolyError(f"{name!r} has {' but '.join(each)}. Convert it to one unit.")
        return [*max(notes, key=len)]

    def batches(self, names: Sequence[str], numbers: Sequence[str]) -> Iterator[Batch]:
        for part in self.parts():
            for chunk in part.stored([part.find(name) for name in names]):
                yield chunk.rows, {name: chunk.columns[part.find(name)] for name in names}

    def chunks(self, kinds: Mapping[str, Kind]) -> Iterator[Chunk]:
        start = 0
        for index, part in enumerate(self.parts()):
            rows = 0
            for chunk in part.chunks(kinds):
                yield Chunk(start + rows, chunk.rows, chunk.columns)
                rows += chunk.rows
            self._counts[index] = rows
            start += rows

    def place(self, row: int) -> str:
        for index, part in enumerate(self._parts[:-1]):
            if index not in self._counts:
                self._counts[index] = sum(chunk.rows for chunk in part.chunks({}))
            if row < self._counts[index]:
                return part.place(row)
            row -= self._counts[index]
        return self._parts[-1].place(row)

    def pieces(self) -> list[Table]:
        return [piece for part in self._parts for piece in part.pieces()]


def _check_same_columns(first: Table, other: Table) -> None:
    def only_in(one: Table, two: Table) -> list[str]:
        known = {name.strip().casefold() for name in two.names}
        return [name for name in one.names if name.strip().casefold() not in known]

    lacking, extra = only_in(first, other), only_in(other, first)
    faults = [f"lacks {listed(lacking)}"] * bool(lacking) + [f"adds {listed(extra)}"] * bool(extra)
    if faults or len(first.names) != len(other.names):
        raise RegpolyError(
            f"{other.source} does not have the columns of {first.source}: it "
            f"{' and '.join(faults) or 'repeats a name'}. Give files with the same columns."
        )


def _brief(notes: list[str]) -> list[str]:
    if len(notes) <= _MOST_NOTES:
        return notes
    rest = len(notes) - _MOST_NOTES
    return [*notes[:_MOST_NOTES], f"There are {rest:,} more such notes on the other files."]
