"""Several files with the same columns, read one after another."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from regpoly.support.errors import RegpolyError, listed
from regpoly.tables.options import ReadOptions
from regpoly.tables.stored import StoredTable
from regpoly.tables.table import Kind, Table

_MOST_NOTES = 12


class SeveralFiles(StoredTable):
    """Kinds are judged over all the files; each converts its cells by its own conventions."""

    def __init__(
        self, files: Sequence[StoredTable], source: str, options: ReadOptions, notes: Sequence[str]
    ) -> None:
        super().__init__(source, options)
        self._empty = [file for file in files if not file.expected_rows]
        filled = [file for file in files if file.expected_rows]
        first, *others = self._parts = filled or [max(files, key=lambda file: len(file.names))]
        for part in others:
            _check_same_columns(first, part)
        keys = (
            k for k in first.keys if any(other.keys.get(k) != first.keys[k] for other in others)
        )
        self.name_columns(first.names, dict.fromkeys(keys, "it is part of the folders' names"))
        self.unasked = {**first.unasked, **self.unasked}
        self.paths = tuple(path for file in files for path in file.paths)
        self.types = {
            name: type_
            for name, type_ in first.types.items()
            if name in first.names and all(p.types.get(p.find(name)) == type_ for p in others)
        }
        self.expected_rows = sum(part.expected_rows or 0 for part in self._parts)
        of_files = [note for part in self._parts for note in part.notes]
        if (more := len(of_files) - _MOST_NOTES) > 0:
            of_files[_MOST_NOTES:] = [f"There are {more:,} more such notes."]
        self.notes = (*notes, *of_files)

    def parts(self) -> Iterator[StoredTable]:
        for part in self._parts:
            yield part
            part.forget_samples()  # Or memory would grow with the number of files.
        for file in self._empty:
            file.check_unchanged()

    def find(self, name: str) -> str:
        return self._parts[0].find(name)

    def declared(self, name: str) -> Kind | None:
        kinds = {part.declared(part.find(name)) for part in self._parts}
        return kinds.pop() if len(kinds) == 1 else None

    def sample(self, name: str) -> list[str]:
        each = (part.sample(part.find(name)) for part in self.parts())
        if name in self._known:
            return next(filter(None, each), [])
        return list(chain.from_iterable(each))  # A folder's key has one value in each file.

    def head(self, name: str) -> Iterable[str]:
        return self._parts[0].head(name)

    def place(self, row: int) -> str:
        for part in self._parts[:-1]:
            rows = sum(chunk.rows for chunk in part.chunks({})) if part.rows is None else part.rows
            if row < rows:
                return part.place(row)
            row -= rows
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
