"""A bounded sample of a user's rows, in a model's variables."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from regpoly.model.inputs import is_tabular
from regpoly.model.model import Model
from regpoly.rows.arrays import as_vector
from regpoly.rows.batches import Batch, joined
from regpoly.rows.dask_maps import is_dask
from regpoly.rows.encoding import as_floats, encode, take
from regpoly.support.errors import RegpolyError
from regpoly.tables import open_table
from regpoly.tables.table import NUMBER, Chunk, Table, Values

# More dots than this show nothing new, and take longer to draw than the fit took.
DRAWN_ROWS = 20_000


@dataclass(frozen=True)
class Sample:
    rows: Batch
    total: int
    """How many usable rows there were to choose from."""

    @property
    def remarks(self) -> list[str]:
        drawn = len(self.rows)
        return [f"a sample of {drawn:,} of {self.total:,} rows"] if drawn < self.total else []


def sample_of(model: Model, data: Any, y: Any = None, most: int = DRAWN_ROWS) -> Sample:
    """Complete rows of `data`. `y` is the target's values, or its name if not the model's."""
    if is_dask(data):
        raise RegpolyError("pictures take rows that are at hand. Give data.sample(...).compute().")
    if y is not None and not isinstance(y, str):
        return _thinned([_of_xy(model, data, y)], most)
    if not is_tabular(data):
        raise RegpolyError("an array holds the inputs alone. Give the target's values too, as y.")
    return _thinned(_of_table(model, open_table(data), y or model.target), most)


def _of_xy(model: Model, data: Any, y: Any) -> Batch:
    parts = list(model._inputs().read(data))
    if not parts:
        raise _no_rows()
    x, missing = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    batch = Batch(x, as_vector(y, "y", len(x)))
    usable = ~missing & np.isfinite(batch.y)
    return batch if usable.all() else batch.take(usable)


def _of_table(model: Model, table: Table, target: str) -> Iterator[Batch]:
    kinds = model._inputs().kinds(table)
    roles, weights = [table.find(target)], model.info.reading.weights
    if weights in table.names:
        roles.append(weights)
    for chunk in table.chunks(kinds | dict.fromkeys(roles, NUMBER)):
        values = [chunk.columns[name] for name in kinds]
        yield _of_chunk(model, table, chunk, values, [chunk.columns[name] for name in roles])


def _of_chunk(
    model: Model, table: Table, chunk: Chunk, values: list[Values], roles: list[Any]
) -> Batch:
    """Rows that the fit left out go before encoding: they may hold levels that it never saw."""
    usable = np.logical_and.reduce([np.isfinite(as_floats(own)) for own in (*values, *roles)])
    kept = np.flatnonzero(usable & (roles[1] > 0) if roles[1:] else usable)

    def place(row: int) -> str:
        return table.place(chunk.start + int(kept[row]))

    x = encode(model.columns, [take(own, kept) for own in values], place)
    return Batch(model._inputs().checked(x, place)[0], *(own[kept] for own in roles))


def _thinned(batches: Iterable[Batch], most: int) -> Sample:
    """Each row draws a lot, and the lowest lots stay: a uniform sample in one pass."""
    generator, total = np.random.default_rng(0), 0
    held: list[Batch] = []
    lots, highest = np.zeros(0), 1.0
    for batch in batches:
        total += len(batch)
        new = generator.random(len(batch))
        low = new < highest
        held.append(batch if low.all() else batch.take(low))
        lots = np.append(lots, new[low])
        if len(lots) > most:
            kept = np.sort(np.argpartition(lots, most)[:most])
            held, lots = [joined(held).take(kept)], lots[kept]
            highest = lots.max()
    if not total:
        raise _no_rows()
    return Sample(joined(held), total)


def _no_rows() -> RegpolyError:
    return RegpolyError("the data have no complete row to draw. Give rows with every value.")
