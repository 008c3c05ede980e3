"""Rows ready for fitting, wherever they are, behind one operation: map and merge."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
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

    def __len__(self) -> int:
        return len(self.y)

    def take(self, which: Any) -> "Batch":
        def part(values: Any) -> Any:
            return None if values is None else values[which]

        start = self.start + (which.start or 0 if isinstance(which, slice) else 0)
        return Batch(
            self.x[which], self.y[which], part(self.weights), part(self.groups),
            part(self.origins), start,
        )  # fmt: skip

    def weights_or_ones(self) -> Floats:
        return np.broadcast_to(1.0, len(self)) if self.weights is None else self.weights


def joined(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return replace(batches[0], start=0)

    def whole(field: str) -> Any:
        parts = [getattr(batch, field) for batch in batches]
        return None if parts[0] is None else np.concatenate(parts)

    return Batch(*map(whole, ("x", "y", "weights", "groups", "origins")))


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
        progress.listener.advance(size(piece))
        return result

    return run


class Rows(ABC):
    count: int
    in_memory: bool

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

    def sample(self, most: int) -> Batch:
        """At most `most` rows, one from each of equal stretches, the same however they are cut."""
        stretch = -(-self.count // most)

        def pick(batch: Batch) -> list[Batch]:
            position = batch.start + np.arange(len(batch))
            # Steps of the golden ratio keep the choice from locking on to a period in the data.
            offset = (position // stretch * 0.6180339887498949 % 1 * stretch).astype(np.int64)
            return [batch.take(position % stretch == offset)]

        return joined(self.reduce(pick, lambda a, b: a + b, "Sampling"))


class HeldRows(Rows):
    in_memory = True

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self.count = len(batch)

    def _reduce(self, work: Callable[[Batch], T | None], merge: Callable[[T, T], T]) -> T | None:
        if self.count <= BATCH_ROWS // 8:
            return work(self._batch)
        cuts = spans(self.count, min(BATCH_ROWS, self.count - 1))
        return merge_all(merge, stream_map(reporting(work), map(self._batch.take, cuts)))

    def mapped(self, change: Callable[[Batch], Batch]) -> Rows:
        return HeldRows(change(self._batch))

    def held(self, purpose: str) -> Batch:
        return self._batch
