"""How rows are divided for cross-validation.

Rows belong to *parts*, each summarised once. A split trains on some parts and tests on another.
"""

import heapq
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from regpoly.axes import Date, coding
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset, Groups
from regpoly.rows.keys import mixed, numbers_in
from regpoly.search.rare_levels import rare_rows
from regpoly.spec import Spec
from regpoly.summary.parts import AllBut, Partition, Parts
from regpoly.support.checks import is_whole, require
from regpoly.support.compiled import INT, INTS, INTS_OUT, Floats, Ints, helper, kernel
from regpoly.support.errors import RegpolyError, counted
from regpoly.support.limits import LEARNT_ROWS

Split = tuple[Parts, int]

_USUAL_FOLDS, _FEW_FOLDS = 5, 16
# Few rows can afford more folds, and need them: a fifth of a designed experiment is too much to
# lose. So there are this many over the rows, which leaves 40 rows out one at a time.
# Under a direction each fold is a programme, and fewer are afforded.
_FOLD_ROWS, _MONOTONE_FOLD_ROWS = 1_600, 400


class Folds(Partition):
    """None, unless a subclass makes some."""

    splits: Sequence[Split] = ()
    description = "no cross-validation"
    notes: tuple[str, ...] = ()
    holds_out = True
    by_group = is_forward = False
    date: int | None = None
    edges: Floats = np.zeros(0)
    """The position of the date that they follow, and where each fold's training rows end."""


class _Labelled(Folds, ABC):
    """Each row is in one part, and a split holds one part out."""

    def __init__(self, count: int, description: str) -> None:
        self.whole, self.description = range(count), description
        self.splits = [(AllBut(count, i), i) for i in range(count)]

    @abstractmethod
    def labels(self, batch: Batch, numbers: Ints) -> Ints: ...

    def divided(self, batch: Batch, numbers: Ints) -> Sequence[Ints]:
        labels = self.labels(batch, numbers)
        if len(self.whole) <= _FEW_FOLDS:
            return [np.flatnonzero(labels == part) for part in self.whole]
        ends = np.bincount(labels, minlength=len(self.whole)).cumsum()
        return np.split(np.argsort(labels, kind="stable"), ends[:-1])


class _Resubstituted(Folds):
    """For a tolerance that the training rows themselves must meet."""

    splits, description, holds_out = (((0,), 0),), "error on the training rows", False


class _Dealt(_Labelled):
    """Each run of k rows is dealt to the k folds in an order that depends on its position alone.

    So folds are balanced, cover sorted data evenly, and do not depend on how the rows are cut up.
    """

    def __init__(self, count: int, seed: int, one_each: bool = False) -> None:
        super().__init__(
            count, f"{'leave-one-out' if one_each else f'{count}-fold'} cross-validation"
        )
        self.seed = seed

    def labels(self, batch: Batch, numbers: Ints) -> Ints:
        labels = np.empty(len(numbers), np.int64)
        _deal(self.seed, numbers, np.empty(len(self.whole), np.int64), labels)
        return labels


_mixed_in_kernel = helper(mixed)


@kernel(INT, INTS, INTS_OUT, INTS_OUT)
def _deal(seed: int, numbers: Ints, run: Ints, labels: Ints) -> None:
    salt, start = _mixed_in_kernel(np.uint64(seed) + np.uint64(1)), -len(run)
    for row, number in enumerate(numbers):
        if number >= start + len(run):
            start = number - number % len(run)
            for i in range(len(run)):
                draw = _mixed_in_kernel(salt + np.uint64(start + i) * np.uint64(0x9E3779B97F4A7C15))
                other = (draw >> np.uint64(32)) * np.uint64(i + 1) >> np.uint64(32)
                run[i] = run[other]
                run[other] = i
        labels[row] = run[number - start]


class _Sparing(_Labelled):
    """Other folds, less some rows that form a last part of their own, which is never held out."""

    def __init__(self, folds: _Dealt, spared: Ints, rows: int) -> None:
        # With a fold or two for each row, some would be left empty.
        count = min(len(folds.whole), rows - len(spared))
        folds = _Dealt(count, folds.seed, len(folds.whole) == rows)
        super().__init__(count + 1, folds.description)
        self.splits, self._folds, self._spared = self.splits[:-1], folds, spared
        self.notes = (
            f"{counted(len(spared), 'row')} of rare levels stayed in every fold's training rows, "
            "so nothing checks those levels.",
        )

    def labels(self, batch: Batch, numbers: Ints) -> Ints:
        labels = self._folds.labels(batch, numbers - self._spared.searchsorted(numbers))
        return np.where(np.isin(numbers, self._spared), len(self.splits), labels)


class _Grouped(_Labelled):
    """Whole groups, largest first, go to the fold with the fewest rows; very many go by hash."""

    def __init__(self, count: int, seed: int, groups: Groups | None, noun: str) -> None:
        one_each = groups is not None and count == len(groups.keys) and noun != "group"
        name = f"leave-one-{noun}-out cross-validation"
        super().__init__(count, name if one_each else f"{count}-fold cross-validation by {noun}")
        self.by_group = True
        self._salt = mixed(np.array([seed], dtype=np.uint64) + np.uint64(1))
        self._keys = self._folds = None
        if groups is not None:
            folds = np.empty(len(groups.keys), dtype=np.int64)
            loads = [(0, fold) for fold in range(count)]
            for group in np.lexsort((self._hashed(groups.keys), -groups.counts)).tolist():
                load, folds[group] = loads[0]
                heapq.heapreplace(loads, (load + int(groups.counts[group]), loads[0][1]))
            order = np.argsort(groups.keys)
            self._keys, self._folds = groups.keys[order], folds[order]

    def _hashed(self, keys: Any) -> Any:
        return mixed((keys + 0.0).view(np.uint64) + self._salt)

    def labels(self, batch: Batch, numbers: Ints) -> Ints:
        assert batch.groups is not None
        if self._keys is None or self._folds is None:
            return (self._hashed(batch.groups) % np.uint64(len(self.whole))).astype(np.int64)
        return self._folds[np.searchsorted(self._keys, batch.groups)]


class _TimeOrdered(_Labelled):
    """Train on all earlier rows and test on the next stretch, as TimeSeriesSplit does."""

    def __init__(self, count: int, rows: int) -> None:
        super().__init__(count + 1, f"{count} time-ordered folds")
        self.splits = [(self.whole[:i], i) for i in range(1, count + 1)]
        self.is_forward = True
        self._length = rows // (count + 1)
        self._spare = rows - self._length * (count + 1)

    def labels(self, batch: Batch, numbers: Ints) -> Ints:
        return np.maximum(numbers - self._spare, 0) // self._length


class _Forward(_Labelled):
    """Train on all earlier dates and test on the next, over the later half of them."""

    is_forward = True

    def __init__(self, date: int, values: Floats) -> None:
        super().__init__(_USUAL_FOLDS + 1, f"{_USUAL_FOLDS} folds forward in time")
        self.splits = [(self.whole[:i], i) for i in range(1, _USUAL_FOLDS + 1)]
        distinct = np.unique(values)
        self.date = date
        self.edges = distinct[
            np.arange(_USUAL_FOLDS, 2 * _USUAL_FOLDS) * len(distinct) // (2 * _USUAL_FOLDS) - 1
        ]

    def labels(self, batch: Batch, numbers: Ints) -> Ints:
        return self.edges.searchsorted(batch.measured[2][:, self.date])


class _Listed(Folds):
    """Given splits. A training set that is not just the other folds is a part of its own."""

    def __init__(self, pairs: list[tuple[Ints, Ints]], rows: int) -> None:
        self.description = f"cross-validation on {counted(len(pairs), 'given split')}"
        everything, count = np.arange(rows), len(pairs)
        self._parts, self._rows = [test for _, test in pairs], rows

        def covers(*parts: Ints) -> bool:
            rows_of = np.concatenate(parts)
            return len(rows_of) == rows and bool(np.bincount(rows_of, minlength=rows).all())

        if covers(*self._parts) and all(covers(*pair) for pair in pairs):
            self.whole = range(count)
            self.splits = [(AllBut(count, i), i) for i in range(count)]
        else:
            self._parts += [*(train for train, _ in pairs), everything]
            self.whole = (2 * count,)
            self.splits = [((count + i,), i) for i in range(count)]

    def divided(self, batch: Batch, numbers: Ints) -> Sequence[Ints]:
        bounds = numbers.min(initial=self._rows), numbers.max(initial=-1) + 1
        near = (part[slice(*part.searchsorted(bounds))] for part in self._parts)
        return [numbers.searchsorted(part[np.isin(part, numbers)]) for part in near]


def folds_for(data: Dataset, spec: Spec) -> Folds:
    cv = spec.cv
    if spec.tolerance is not None and (cv is None or spec.loss == "max"):
        return _Resubstituted()
    if cv is None:
        return Folds()
    is_ours = isinstance(cv, str) and cv == "auto"
    if is_ours:
        # Each fold of another loss is a whole programme, at every alpha.
        is_cheap = bool(spec.open_choices) and spec.loss == "squared"
        budget = _MONOTONE_FOLD_ROWS if spec.structure.monotone else _FOLD_ROWS
        cv = max(_USUAL_FOLDS, budget // data.rows.count * is_cheap)
    if not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, Iterable)):
        if spec.time_ordered:
            raise RegpolyError("time_ordered makes its own folds. Give cv as a number of them.")
        return _Listed(_pairs(data, cv), data.rows.count)
    require(
        is_whole(cv, 2), "cv", "'auto', 2 or more folds, a splitter, or (train, test) pairs", cv
    )
    if data.reading.groups and spec.time_ordered and not data.reading.pooled:
        raise RegpolyError("folds can follow groups or time, not both. Leave one of them out.")
    available, unit = data.rows.count - spec.time_ordered, "row"
    if data.groups is not None and not spec.time_ordered:
        available, unit = len(data.groups.keys), "group"
    if available < 2:
        have = available + spec.time_ordered
        raise RegpolyError(
            f"cross-validation cannot split {counted(have, unit)} (n_samples={have}). Give more, "
            "or give degree, penalty and alpha, and do without it (--no-cv, cv=None)."
        )
    count = min(int(cv), available)
    seed = secrets.randbits(62) if spec.random_state is None else int(spec.random_state)
    if spec.time_ordered:
        return _TimeOrdered(min(count, _USUAL_FOLDS) if is_ours else count, data.rows.count)
    if (dated := _dates(data, spec)) is not None:
        return _Forward(*dated)
    if data.grouped_by is not None:
        return _Grouped(count, seed, data.groups, data.grouped_by)
    # The only rows of a level cannot be predicted from others, and would decide every choice.
    spared = (
        rare_rows(data, data.rows.count // (2 * min(count, _USUAL_FOLDS)))
        if spec.open_choices
        else np.zeros(0, np.int64)
    )
    folds = _Dealt(count, seed, count == data.rows.count and is_ours)
    return _Sparing(folds, spared, data.rows.count) if len(spared) else folds


def is_forward(data: Dataset, spec: Spec) -> bool:
    return spec.time_ordered or _dates(data, spec) is not None


def _dates(data: Dataset, spec: Spec) -> tuple[int, Floats] | None:
    """The date that the default's folds follow, if there is one, and a sample of its values."""
    is_free = isinstance(spec.cv, str) and not (data.reading.groups and not data.reading.pooled)
    dated = [at for at, column in enumerate(data.columns) if isinstance(column, Date)]
    if spec.is_stated or not is_free or not dated:
        return None
    plain = data.plain
    settings = coding.settings_of(plain.columns, plain.rows.sample(LEARNT_ROWS).x)
    at = max(dated, key=lambda position: len(np.unique(settings[:, position])))
    return (at, settings[:, at]) if len(np.unique(settings[:, at])) >= 2 * _USUAL_FOLDS else None


def _pairs(data: Dataset, cv: Any) -> list[tuple[Ints, Ints]]:
    """Sorted positions among the rows in use. A list counts in the user's rows, dropped or not."""
    batch = data.rows.held("a splitter, or a list of splits,")
    reading, origins = data.reading, batch.origins
    total = len(batch) + reading.dropped_rows + reading.zero_weight_rows
    if hasattr(cv, "split"):
        groups: Any = batch.groups if data.grouped_by == "group" else None
        if groups is not None and data.groups is not None:
            groups = numbers_in(data.groups.keys, groups)
        cv, total, origins = splits_of(cv, batch.x, batch.y, groups), len(batch), None
    position = np.full(total, -1)
    position[slice(None) if origins is None else origins] = np.arange(len(batch))
    try:
        pairs = [(position[_index(train)], position[_index(test)]) for train, test in cv]
    except (IndexError, TypeError, ValueError) as error:
        raise RegpolyError(
            f"cv must list (train, test) pairs of row numbers below {total:,} ({error})."
        ) from None
    pairs = [(np.sort(train[train >= 0]), np.sort(test[test >= 0])) for train, test in pairs]
    if not pairs or not all(len(train) and len(test) for train, test in pairs):
        raise RegpolyError("every split in cv needs usable rows both to train on and to test on.")
    return pairs


def _index(rows: Any) -> Any:
    return np.asarray(rows) if len(rows) else np.zeros(0, dtype=np.int64)


def splits_of(splitter: Any, x: Any, y: Any, groups: Any) -> list[Any]:
    try:
        return list(splitter.split(x, y, groups))
    except ValueError as error:
        raise RegpolyError(f"{splitter!r} cannot split these rows: {error}") from None
