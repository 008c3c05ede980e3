"""A bounded sample of a user's rows, as the user knows them and as a model does."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from regpoly.analysis.residuals import diagnosed
from regpoly.model.model import Model
from regpoly.plots.slices import places_of, variables_at
from regpoly.predict.inputs import Inputs, is_tabular
from regpoly.predict.precision import average_weight, ruled_noise
from regpoly.predict.prediction import inputs_of, opened
from regpoly.rows.arrays import as_vector
from regpoly.rows.batches import Batch, joined
from regpoly.rows.dask_maps import is_dask
from regpoly.rows.encoding import as_floats, encode
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, counted
from regpoly.tables.table import NUMBER, TEXT, Chunk, Labels, Table

# More dots than this show nothing new, and take longer to draw than the fit took.
DRAWN_ROWS = 20_000
# In deviations of the noise: beside such a row, the others would lie flat on one line.
_WILD = 20


@dataclass(frozen=True, eq=False)
class Sample:
    model: Model
    given: Batch
    """Filled and encoded, but neither held nor transformed; the target in its own units."""
    total: int
    """How many usable rows there were to choose from."""
    off_scale: int = 0
    """How many of the chosen rows were too wild to draw."""

    @classmethod
    def of_training(cls, model: Model, rows: Batch) -> "Sample":
        """From a sample of them, as encoded."""
        return cls(model, rows, model.info.rows)

    def __len__(self) -> int:
        return len(self.given)

    @cached_property
    def rows(self) -> Batch:
        """As the polynomial has them, with the weights that the model's rule gives them."""
        model, given = self.model, self.given
        rule = ruled_noise(model) if given.weights is None else None
        with np.errstate(divide="ignore"):
            weights = given.weights if rule is None else 1 / rule(given.x)
        x, y = variables_at(model, given.x), model.target_transform.forward(given.y)
        return replace(given, x=x, y=y, weights=weights)

    @cached_property
    def places(self) -> Floats:
        return places_of(self.model, self.given.x)

    @cached_property
    def predicted(self) -> Floats:
        return self.model.target_transform.inverse(self.model.polynomial(self.rows.x))

    @property
    def weights(self) -> Floats:
        """A row of unknown weight has the average one."""
        known = self.rows.weights
        return np.full(len(self), average_weight(self.model)) if known is None else known

    @cached_property
    def diagnosis(self) -> dict[str, Any]:
        """The columns of `Model.residuals`."""
        model, rows, is_training = self.model, self.rows, self.total == self.model.info.rows
        return diagnosed(model, rows.x, rows.y, self.weights, is_training, self.total)

    def in_view(self) -> "Sample":
        """Without the wild rows that a Huber fit sets aside. Any other fit must show its own."""
        if self.model.info.huber is None:
            return self
        wild = np.abs(self.diagnosis["studentized"]) > _WILD
        if not 0 < wild.sum() < len(self) / 2:
            return self
        return replace(self, given=self.given.take(~wild), off_scale=int(wild.sum()))

    @property
    def remarks(self) -> list[str]:
        chosen = len(self) + self.off_scale
        sampled = [f"a sample of {chosen:,} of {self.total:,} rows"] * (chosen < self.total)
        return sampled + [f"{counted(self.off_scale, 'wild row')} not drawn"] * bool(self.off_scale)


def sample_of(
    model: Model, data: Any, y: Any = None, most: int = DRAWN_ROWS,
    group: tuple[str, str] | None = None, watch: Callable[[Batch], None] | None = None,
) -> Sample:  # fmt: skip
    """Complete rows of `data`. `y` is the target's values, or its name if not the model's.

    `group` is a column and the level of it to keep. `watch` is shown all the usable rows.
    """
    if is_dask(data):
        raise RegpolyError("pictures take rows that are at hand. Give data.sample(...).compute().")
    if y is not None and not isinstance(y, str):
        batches: Iterable[Batch] = [_of_xy(model, data, y)]
    elif is_tabular(data):
        batches = _of_table(model, opened(model, data, y or model.target), y or model.target, group)
    else:
        raise RegpolyError("an array holds the inputs alone. Give the target's values too, as y.")
    return Sample(model, *_thinned(batches, most, watch))


def _of_xy(model: Model, data: Any, y: Any) -> Batch:
    parts = [(own.missing, own.encoded) for own in inputs_of(model).read(data)]
    if not parts:
        raise _no_rows()
    missing, raw = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    batch = Batch(raw, as_vector(y, "y", len(raw)), origins=np.arange(len(raw)))
    usable = ~missing & np.isfinite(batch.y)
    return batch if usable.all() else batch.take(usable)


def _of_table(
    model: Model, table: Table, target: str, group: tuple[str, str] | None
) -> Iterator[Batch]:
    kinds, reading = (
        Inputs(model.columns, model.info.reading.named).kinds(table),
        model.info.reading,
    )
    roles = [table.find(target)]
    if reading.weights in table.names and reading.weighting is None:
        roles.append(reading.weights)
    by = {table.find(group[0]): TEXT} if group else {}
    for chunk in table.chunks(kinds | dict.fromkeys(roles, NUMBER) | by):
        needed = [n for n, c in zip(kinds, model.columns, strict=True) if c.fill is None] + roles
        usable = np.logical_and.reduce([np.isfinite(as_floats(chunk.columns[n])) for n in needed])
        for name in roles[1:]:
            usable &= as_floats(chunk.columns[name]) > 0
        for name in by:
            labels = chunk.columns[name]
            assert isinstance(labels, Labels) and group
            usable &= np.array([*(own == group[1] for own in labels.levels), False])[labels.codes]
        yield _of_chunk(model, table, chunk, [*kinds, *roles], np.flatnonzero(usable))


def _of_chunk(model: Model, table: Table, chunk: Chunk, names: list[str], kept: Any) -> Batch:
    """Rows that the fit left out go before encoding: they may hold levels that it never saw."""

    def place(row: int) -> str:
        return table.place(chunk.start + int(kept[row]))

    values, count = [chunk.columns[name][kept] for name in names], len(model.columns)
    raw = encode(model.columns, values[:count], place)
    missing = inputs_of(model).checked(raw, place).missing
    y, *weights = map(as_floats, values[count:])
    batch = Batch(raw, y, weights[0] if weights else None, origins=chunk.start + kept)
    return batch.take(~missing) if missing.any() else batch


def _thinned(
    batches: Iterable[Batch], most: int, watch: Callable[[Batch], None] | None
) -> tuple[Batch, int]:
    """Each row draws a lot, and the lowest lots stay: a uniform sample in one pass."""
    generator, total = np.random.default_rng(0), 0
    held: list[Batch] = []
    lots, highest = np.zeros(0), 1.0
    for batch in batches:
        if watch:
            watch(batch)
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
    return joined(held), total


def _no_rows() -> RegpolyError:
    return RegpolyError("the data have no complete row to draw. Give rows with every value.")
