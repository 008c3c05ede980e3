"""A bounded sample of a user's rows, as the user knows them and as a model does."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from regpoly.analysis.measurements import Measured, measured, ruled_weights
from regpoly.analysis.residuals import diagnosed
from regpoly.axes import Factor
from regpoly.axes.coding import settings_of
from regpoly.model.model import Model
from regpoly.predict.points import Points, fitted_at
from regpoly.predict.precision import average_weight
from regpoly.predict.sections import points_from
from regpoly.rows.batches import Batch, joined
from regpoly.rows.dask_maps import is_dask
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, counted

# More dots than this show nothing new, and take longer to draw than the fit took.
DRAWN_ROWS = 20_000
# In deviations of the noise: beside such a row, the others would lie flat on one line.
_WILD = 20


@dataclass(frozen=True, eq=False)
class Sample:
    model: Model
    given: Batch
    """Filled and encoded, but neither held nor transformed; the target in its own units.
    Its `groups` are the subjects of `Points`."""
    total: int
    """How many usable rows there were to choose from."""
    off_scale: int = 0
    """How many of the chosen rows were too wild to draw."""

    def __len__(self) -> int:
        return len(self.given)

    @cached_property
    def points(self) -> Points:
        model, given, subjects = self.model, self.given, None
        if given.groups is not None:
            subjects = given.groups.astype(np.int64)
        elif model.effects is not None:
            subjects = model.effects.subjects_at(settings_of(model.columns, given.x))
        return points_from(model, given.x)._replace(subjects=subjects)

    @cached_property
    def settings(self) -> Floats:
        """A level that the model never saw is drawn at the nearest."""
        found, columns = settings_of(self.model.columns, self.given.x), self.model.columns
        return np.where([isinstance(column, Factor) for column in columns], found.round(), found)

    @cached_property
    def typical(self) -> Floats:
        """Each number at its median, each factor at its commonest level, a mixture at its mean."""
        row = np.median(self.settings, axis=0)
        for at, column in enumerate(self.model.columns):
            if isinstance(column, Factor):
                row[at] = np.bincount(self.settings[:, at].astype(np.int64)).argmax()
            elif column.name in self.model.info.mixture:
                row[at] = self.settings[:, at].mean()
        return row

    @cached_property
    def fitted(self) -> Floats:
        return fitted_at(self.model, self.points)

    @property
    def predicted(self) -> Floats:
        return self.model.scale.inverse(self.fitted)

    @cached_property
    def known_weights(self) -> Floats | None:
        given = self.given.weights
        return ruled_weights(self.model, self.points) if given is None else given

    @property
    def weights(self) -> Floats:
        """A row of unknown weight has the average one."""
        known = self.known_weights
        return np.full(len(self), average_weight(self.model)) if known is None else known

    @cached_property
    def diagnosis(self) -> dict[str, Any]:
        """The columns of `Model.residuals`."""
        model, is_training = self.model, self.total == self.model.info.rows
        return diagnosed(model, self.points, self.given.y, self.weights, is_training, self.total)

    def in_view(self) -> "Sample":
        """Without the wild rows that the fit set aside. Any other fit must show its own."""
        if (self.model.info.huber or self.model.info.wild) is None:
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
    return Sample(model, *_thinned(_usable(measured(model, data, y, None, group)[0]), most, watch))


def _usable(parts: Iterable[Measured]) -> Iterator[Batch]:
    start = 0
    for points, y, weights in parts:
        subjects = None if points.subjects is None else points.subjects.astype(np.float64)
        batch = Batch(points.encoded, y, weights, subjects, start + np.arange(len(y)))
        usable, start = ~np.isnan(y) & (batch.weights_or_ones() > 0), start + len(y)
        yield batch if usable.all() else batch.take(usable)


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
        raise RegpolyError("the data have no complete row to draw. Give rows with every value.")
    return joined(held), total
