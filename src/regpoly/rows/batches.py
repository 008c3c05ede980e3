"""Rows ready for fitting, wherever they are, behind one operation: map and merge."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from regpoly.support import progress
from regpoly.support.compiled import Floats, Ints
from regpoly.support.parallel import spans, stream_map

T = TypeVar("T")

BATCH_ROWS = 32_768


@dataclass(frozen=True)
class Batch:
    """Finite rows of positive weight. `start` counts the rows in use before them."""

    x: Floats
    y: Floats
    weights: Floats | None = None
    groups: Floats | None = None
    origins: Ints | None = None
    """Each row's position in the user's data, where that differs from its position here."""
    start: int = 0
    others: tuple[Floats, ...] = ()
    """The targets after the first, which is `y`."""

    @property
    def targets(self) -> tuple[Floats, ...]:
        return (self.y, *self.others)

    def only(self, target: int) -> "Batch":
        return replace(self, y=self.targets[target], others=())

    def positions(self) -> Ints:
        """Each row's position in the user's data, for a batch of a pass or of a sample."""
        return self.start + np.arange(len(self)) if self.origins is None else self.origins

    def __len__(self) -> int:
        return len(self.y)

    def take(self, which: Any) -> "Batch":
        def part(values: Any) -> Any:
            return None if values is None else values[which]

        start = self.start + (which.start or 0 if isinstance(which, slice) else 0)
        return Batch(
            self.x[which], self.y[which], part(self.weights), part(self.groups),
            part(self.origins), start, tuple(map(part, self.others)),
        )  # fmt: skip

    def weights_or_ones(self) -> Floats:
        return _ones(len(self)) if self.weights is None else self.weights


@lru_cache(maxsize=8)
def _ones(count: int) -> Floats:
    return np.broadcast_to(1.0, count)


def joined(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return replace(batches[0], start=0)

    def whole(field: str) -> Any:
        parts = [getattr(batch, field) for batch in batches]
        return None if parts[0] is None else np.concatenate(parts)

    others = tuple(map(np.concatenate, zip(*(batch.others for batch in batches), strict=True)))
    fields = {field: whole(field) for field in ("x", "y", "weights", "groups", "origins")}
    return Batch(**fields, others=others)


def merged(merge: Callable[[T, T], T], a: T | None, b: T | None) -> T | None:
    """`merge`, where None stands for no rows."""
    return b if a is None else a if b is None else merge(a, b)


def merge_all(merge: Callable[[T, T], T], results: Iterable[T | None]) -> T | None:
    total = None
    for result in results:
        total = merged(merge, total, result)
    return total


def reporting(work: Callable[[Any], T], size: Callable[[Any], int] = len) -> Callable[[Any], T]:
    """`work`, telling the progress listener of each piece that it finishes."""

    def run(piece: Any) -> T:
        result = work(piece)
        progress.advance(size(piece))
        return result

    return run


class Rows(ABC):
    in_memory: bool
    is_at_hand: bool
    """Whether a pass needs neither a parser nor a cluster, so that several may run at once."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._samples: dict[int, Batch] = {}

    def reduce(self, work: Callable[[Batch], T | None], merge: Callable[[T, T], T], what: str) -> T:
        """One pass. `work` may run on any thread or machine; results merge in row order."""
        progress.listener.stage(what, self.count)
        result = self._reduce(work, merge)
        assert result is not None
        return result

    @abstractmethod
    def _reduce(
        self, work: Callable[[Batch], T | None], merge: Callable[[T, T], T]
    ) -> T | None: ...

    @abstractmethod
    def mapped(self, change: Callable[[Batch], Batch]) -> "Rows":
        """These rows with `change` applied to each batch."""

    @abstractmethod
    def held(self, purpose: str) -> Batch:
        """All the rows at once, or an error that names the `purpose` that needs them."""

    def only(self, target: int) -> "Rows":
        return _OneTarget(self, target)

    def sample(self, most: int) -> Batch:
        """At most `most` rows, one from each of equal stretches, the same however they are cut.

        The batch is shared between callers, and is not to be written to.
        """
        stretch = -(-self.count // most)
        if stretch not in self._samples:
            self._samples[stretch] = self._sample(stretch)
        return self._samples[stretch]

    def _sample(self, stretch: int) -> Batch:
        return joined(
            self.reduce(lambda batch: [_picked(batch, stretch)], operator.add, "Sampling")
        )


def picks(batch: Batch, stretch: int) -> Ints:
    """The batch's rows in a sample of one from each `stretch`, however the rows are cut."""
    number = np.arange(batch.start // stretch, (batch.start + len(batch) - 1) // stretch + 1)
    # Steps of the golden ratio keep the choice from locking on to a period in the data.
    offset = (number * 0.6180339887498949 % 1 * stretch).astype(np.int64)
    rows = number * stretch + offset - batch.start
    return rows[(rows >= 0) & (rows < len(batch))]


def _picked(batch: Batch, stretch: int) -> Batch:
    rows = picks(batch, stretch)
    origins = batch.start + rows if batch.origins is None else batch.origins[rows]
    return replace(batch.take(rows), origins=origins)


class HeldRows(Rows):
    in_memory = is_at_hand = True

    def __init__(self, batch: Batch) -> None:
        super().__init__(len(batch))
        self._batch = batch

    def _reduce(self, work: Callable[[Batch], T | None], merge: Callable[[T, T], T]) -> T | None:
        # Waking another thread takes longer than a pass over so few values.
        if self.count <= max(BATCH_ROWS // 8, BATCH_ROWS // 2 // self._batch.x.shape[1] ** 2):
            return work(self._batch)
        cuts = spans(self.count, min(BATCH_ROWS, self.count - 1))
        return merge_all(merge, stream_map(reporting(work), map(self._batch.take, cuts)))

    def mapped(self, change: Callable[[Batch], Batch]) -> Rows:
        return HeldRows(change(self._batch))

    def held(self, purpose: str) -> Batch:
        return self._batch

    def _sample(self, stretch: int) -> Batch:
        return self._batch if stretch == 1 else _picked(self._batch, stretch)


class _OneTarget(Rows):
    """Views of several targets share what was held or sampled for any of them."""

    def __init__(self, whole: Rows, target: int) -> None:
        super().__init__(whole.count)
        self._whole, self._target, self.in_memory = whole, target, whole.in_memory
        self.is_at_hand = whole.is_at_hand
        self._own = whole.mapped(operator.methodcaller("only", target))

    def _reduce(self, work: Callable[[Batch], T | None], merge: Callable[[T, T], T]) -> T | None:
        return self._own._reduce(work, merge)

    def mapped(self, change: Callable[[Batch], Batch]) -> Rows:
        return self._own.mapped(change)

    def held(self, purpose: str) -> Batch:
        return self._whole.held(purpose).only(self._target)

    def sample(self, most: int) -> Batch:
        return self._whole.sample(most).only(self._target)
