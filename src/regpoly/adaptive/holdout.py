"""The folds' splits, arranged so that a long model is summarised once and solved a few times.

More splits than `_MOST_ROUNDS` are held out several at a time. Each is still scored on its own
rows, by a model that has not seen them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from operator import add

import numpy as np

from regpoly.adaptive.products import Products
from regpoly.adaptive.sums import Ridge, Sums, is_heavy
from regpoly.axes import Power
from regpoly.rows.batches import Batch, Rows, joined
from regpoly.search.folds import Folds
from regpoly.summary.parts import AllBut, Parts
from regpoly.support.compiled import Floats, Ints
from regpoly.support.parallel import parallel_map

_MOST_ROUNDS = 10
# Splits that have less than this share of their training parts in common stay apart.
_KEPT_SHARE = 0.75


@dataclass(frozen=True, eq=False)
class Probe:
    """Some of the rows, and for each round which of them it trains on and tests on."""

    batch: Batch
    trained: np.ndarray
    tested: np.ndarray


@dataclass(frozen=True, eq=False)
class Round:
    """A model that has not seen some rows, and how it does on those of them in a probe."""

    products: Products
    coef: Floats
    ends: tuple[Floats | float, Floats | float]
    squares: Floats
    """The weighted squared errors."""
    expected: Floats
    """What those should be, in units of the noise's variance."""

    def predict(self, x: Floats) -> Floats:
        return self.products.evaluate(self.coef, np.clip(x, *self.ends))


class HoldOut:
    def __init__(self, folds: Folds, holds_ends: bool = True) -> None:
        """With `holds_ends`, a fold's model is held at the ends of its own training rows."""
        self.folds, self._holds_ends = folds, holds_ends
        self._rounds, self._trains = _rounds(folds)
        # Parts that the same models train on need only one summary between them.
        cells: dict[tuple[bool, ...], list[int]] = {}
        users = [*self._trains, set(folds.whole)]
        for part in sorted(set().union(*users)):
            cells.setdefault(tuple(part in user for user in users), []).append(part)
        self._uses, self._cells = np.array(list(cells)).T, list(cells.values())

    def __len__(self) -> int:
        return len(self._rounds)

    @property
    def summaries(self) -> int:
        return len(self._cells)

    def cells(self, rows: Rows, products: Products, origin: float) -> list[Sums]:
        work = partial(self._sums_of, products, origin)
        return rows.reduce(work, _added, f"Summarising {len(products):,} terms")

    def training(self, cells: Sequence[Sums], at: int) -> Sums:
        """The sums of a round's training rows. Those of all the rows come last."""
        return Sums.total(list(compress(cells, self._uses[at])))

    def scored(self, ridge: Ridge, probe: Probe, at: int) -> Round:
        """What is kept of a round's fit, whose matrices are large."""
        ends = (ridge.sums.low, ridge.sums.high) if self._holds_ends else (-np.inf, np.inf)
        test = probe.batch.take(probe.tested[at])
        x, weights = np.clip(test.x, *ends), test.weights_or_ones()
        squares = weights * np.square(test.y - ridge.predict(x))
        return Round(ridge.products, ridge.coef, ends, squares, 1 + weights * ridge.variances(x))

    def _sums_of(self, products: Products, origin: float, batch: Batch) -> list[Sums]:
        members = self.folds.members(batch)
        return parallel_map(
            lambda cell: Sums.of(products, origin, batch.take(_of(members, cell))),
            self._cells,
            is_heavy(products, batch),
        )

    def errors(self, rows: Rows, models: Sequence[Round], transform: Power) -> Floats:
        """Each split's mean squared error: in the target's own units, and as transformed."""
        totals = rows.reduce(partial(self._errors_of, models, transform), add, "Cross-validating")
        return totals[1:] / np.maximum(totals[0], 1e-300)

    def _errors_of(self, models: Sequence[Round], transform: Power, batch: Batch) -> Floats:
        members, splits = self.folds.members(batch), self.folds.splits
        totals = np.zeros((3, len(splits)))
        for model, held in zip(models, self._rounds, strict=True):
            parts = [splits[at][1] for at in held]
            test = batch.take(_of(members, parts))
            fitted, weights = model.predict(test.x), test.weights_or_ones()
            split = np.repeat(held, [len(members[part]) for part in parts])
            squares = 1.0, squared_errors(fitted, test.y, transform), np.square(fitted - test.y)
            totals += [np.bincount(split, weights * own, len(splits)) for own in squares]
        return totals

    def probe(self, rows: Rows, most: int) -> Probe:
        """Every row, or about `most` of them."""
        parts = rows.reduce(partial(self._probe_of, most / rows.count), add, "Sampling the folds")
        masks = np.concatenate([own for _, own in parts], axis=-1)
        return Probe(joined([batch for batch, _ in parts]), *masks)

    def _probe_of(self, share: float, batch: Batch) -> list[tuple[Batch, np.ndarray]]:
        members, splits = self.folds.members(batch), self.folds.splits
        masks = np.zeros((2, len(self), len(batch)), dtype=bool)
        for at, (train, held) in enumerate(zip(self._trains, self._rounds, strict=True)):
            masks[0, at, _of(members, sorted(train))] = True
            masks[1, at, _of(members, [splits[split][1] for split in held])] = True
        # Steps of the golden ratio are spread evenly, and lock on to no period in the data.
        picked = (batch.start + np.arange(len(batch))) * 0.6180339887498949 % 1 < share
        return [(batch.take(picked), masks[..., picked])]


def squared_errors(fitted: Floats, y: Floats, transform: Power) -> Floats:
    """In the target's own units, from transformed values. One that overflows is merely huge."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.fmin(np.square(transform.inverse(fitted) - transform.inverse(y)), 1e240)


def _rounds(folds: Folds) -> tuple[list[list[int]], list[set[int]]]:
    """The splits of each round, and the parts that all of them may train on."""
    splits, every = folds.splits, np.arange(len(folds.splits))
    count = min(len(splits), _MOST_ROUNDS)
    # Neighbouring splits of sorted rows would leave a gap. In time, only they share a past.
    if all(isinstance(train, AllBut) for train, _ in splits):
        rounds = [every[first::count].tolist() for first in range(count)]
    else:
        rounds = [run.tolist() for run in np.array_split(every, count)]
    trains = [_common([splits[at][0] for at in held]) for held in rounds]
    if all(
        _KEPT_SHARE * len(splits[held[0]][0]) <= len(own)
        for held, own in zip(rounds, trains, strict=True)
    ):
        return rounds, trains
    return [[at] for at in range(len(splits))], [set(train) for train, _ in splits]


def _common(trains: list[Parts]) -> set[int]:
    common = set(trains[0])
    for train in trains[1:]:
        if isinstance(train, AllBut):
            common.discard(train.out)
        else:
            common.intersection_update(train)
    return common


def _of(members: Sequence[Ints], parts: Sequence[int]) -> Ints:
    return np.concatenate([members[part] for part in parts])


def _added(a: list[Sums], b: list[Sums]) -> list[Sums]:
    return list(map(add, a, b))
