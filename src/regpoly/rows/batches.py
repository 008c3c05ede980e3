"""Rows ready for fitting, wherever they are, behind one operation: map and merge."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, TypeVar

import numpy as np

from regpoly.support import progress
from regpoly.support.compiled import Floats, Ints
from regpoly.support.parallel import spans, stream_map

T = TypeVar("T")

BATCH_ROWS = 32_768
KEPT_VALUES = 1 << 20
# The golden ratio's fractional part, in units of 2⁻⁶⁴.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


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
    measured: tuple[Floats, ...] = ()
    """Where `y` and `weights` are working ones: the user's own, and each row's settings."""
    uncertainties: tuple[Floats, ...] = ()
    """The columns of standard uncertainties that were asked for."""

    @property
    def targets(self) -> tuple[Floats, ...]:
        return (self.y, *self.others)

    def only(self, target: int) -> "Batch":
        return replace(self, y=self.targets[target], others=())

    def numbers(self) -> Ints:
        """Each row's among the rows in use, for a batch of a pass."""
        return np.arange(self.start, self.start + len(self))

    def positions(self) -> Ints:
        """Each row's position in the user's data, for a batch of a pass or of a sample."""
        return self.numbers() if self.origins is None else self.origins

    def __len__(self) -> int:
        return len(self.y)

    def take(self, which: Any) -> "Batch":
        def part(values: Any) -> Any:
            return None if values is None else values[which]

        start = self.start + (which.start or 0 if isinstance(which, slice) else 0)
        return Batch(
            self.x[which], self.y[which], part(self.weights), part(self.groups),
            part(self.origins), start, tuple(map(part, self.others)),
            tuple(map(part, self.measured)), tuple(map(part, self.uncertainties)),
        )  # fmt: skip

    def picked(self, which: Any) -> "Batch":
        """Some rows that still know their positions."""
        origins = self.start + which if self.origins is None else self.origins[which]
        return replace(self.take(which), origins=origins)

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

    def each(field: str) -> Any:
        return tuple(
            map(np.concatenate, zip(*(getattr(batch, field) for batch in batches), strict=True))
        )

    fields = {field: whole(field) for field in ("x", "y", "weights", "groups", "origins")}
    return Batch(**fields, **{name: each(name) for name in ("others", "measured", "uncertainties")})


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

    def mapped(self, change: Callable[[Batch], Batch]) -> "Rows":
        """These rows with `change` applied to each batch."""
        return _Mapped(self, change)

    @abstractmethod
    def held(self, purpose: str) -> Batch:
        """All the rows at once, or an error that names the `purpose` that needs them."""

    def only(self, target: int) -> "Rows":
        return self.mapped(operator.methodcaller("only", target))

    def sample(self, most: int) -> Batch:
        """At most `most` rows, spread evenly. The batch is shared, and is not to be written to."""
        if (most := min(most, self.count)) not in self._samples:
            self._samples[most] = self.numbered(most)[0]
        return self._samples[most]

    @abstractmethod
    def numbered(self, most: int) -> tuple[Batch, Ints]:
        """That sample, and the number of each of its rows."""


def picks(numbers: Ints, share: float | Floats) -> Ints:
    """Which of these rows are in a sample of this share of all. A sample holds every smaller one.

    Steps of the golden ratio are spread evenly, and lock on to no period in the data.
    """
    return np.flatnonzero(numbers.view(np.uint64) * _GOLDEN < share * 2.0**64)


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
        # A change may widen the rows many times, so that of a large table is not kept.
        is_small = self._batch.x.size <= KEPT_VALUES
        return HeldRows(change(self._batch)) if is_small else _Mapped(self, change)

    def held(self, purpose: str) -> Batch:
        return self._batch

    def numbered(self, most: int) -> tuple[Batch, Ints]:
        numbers = np.arange(self.count)
        if most >= self.count:
            return self._batch, numbers
        numbers = picks(numbers, most / self.count)[:most]
        return self._batch.picked(numbers), numbers


class _Mapped(Rows):
    """It shares what was held or sampled of the rows beneath it."""

    def __init__(self, rows: Rows, change: Callable[[Batch], Batch]) -> None:
        super().__init__(rows.count)
        self._rows, self._change = rows, change
        self.in_memory, self.is_at_hand = rows.in_memory, rows.is_at_hand

    def _reduce(self, work: Callable[[Batch], T | None], merge: Callable[[T, T], T]) -> T | None:
        return self._rows._reduce(partial(_after, self._change, work), merge)

    def held(self, purpose: str) -> Batch:
        return self._change(self._rows.held(purpose))

    def numbered(self, most: int) -> tuple[Batch, Ints]:
        batch, numbers = self._rows.numbered(most)
        return self._change(batch), numbers


def _after(change: Callable[[Batch], Batch], work: Callable[[Batch], T], batch: Batch) -> T:
    return work(change(batch))
