"""Passes over rows as Dask graphs: each worker reduces its pieces, and results merge in a tree."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import numpy as np

from regpoly.rows.arrays import default_names
from regpoly.rows.batches import merge_all
from regpoly.rows.encoding import as_floats
from regpoly.rows.streams import Source
from regpoly.support import progress
from regpoly.support.errors import RegpolyError
from regpoly.support.parallel import linear_algebra
from regpoly.tables import FrameTable, ReadOptions
from regpoly.tables.table import NUMBER, Chunk, Kind, Table

try:
    import dask

    from regpoly.rows import pairing
except ImportError:
    raise RegpolyError(
        "a cluster needs Dask. Install regpoly with its extra: regpoly[dask]."
    ) from None

T = TypeVar("T")

_FAN_IN = 4
_CONNECT_SECONDS = 10
_REPORT_SECONDS = 0.5


class ClusterSource(Source):
    """`pieces` are tables, or delayed tables. `table` is asked only for names and kinds."""

    remote = True

    def __init__(
        self, table: Table, pieces: Sequence[Any], client: Any = None, noun: str = "partition"
    ) -> None:
        super().__init__(table)
        self._pieces, self._client, self._noun = pieces, client, noun

    def place_in(self, piece: int, row: int) -> str:
        mine = self._pieces[piece]
        return mine.place(row) if isinstance(mine, Table) else f"row {row} of {self._noun} {piece}"

    def over_pieces(
        self, work: Callable[[Table, int], T | None], merge: Callable[[T, T], T]
    ) -> T | None:
        on_piece = dask.delayed(partial(_on_worker, work), pure=False, traverse=False)
        join = dask.delayed(partial(_join, merge), pure=False, traverse=False)
        leaves = level = [on_piece(piece, number) for number, piece in enumerate(self._pieces)]
        while len(level) > 1:
            level = [join(*level[at : at + _FAN_IN]) for at in range(0, len(level), _FAN_IN)]
        if not level:
            return None
        if not progress.is_heard():
            return _computed(level[0], self._client)[0]
        with _explained():
            return _reported(level[0], [leaf[1] for leaf in leaves], self._client)[0]


def _on_worker(work: Callable[[Table, int], T], piece: Table, number: int) -> tuple[T, int]:
    """The result, and the number of rows that it took."""
    with linear_algebra(1), progress.diverted() as rows:  # Dask has a thread for each core already.
        return work(piece, number), sum(rows)


def _join(merge: Callable[[T, T], T], *results: tuple[T | None, int]) -> tuple[T | None, int]:
    with linear_algebra(1):
        return merge_all(merge, [result for result, _ in results]), 0


def _reported(task: Any, counts: list[Any], client: Any) -> Any:
    """Compute the task, and report each piece's count of rows as it comes in."""
    client = client or getattr(dask.base.get_scheduler(), "__self__", None)
    if not hasattr(client, "scheduler_info"):  # Dask's threads, in this process.
        return dask.compute(task, *map(dask.delayed(progress.advance, pure=False), counts))[0]
    result, *waiting = client.compute([task, *counts])
    while not result.done():
        with suppress(TimeoutError):
            result.exception(timeout=_REPORT_SECONDS)  # Waits, without fetching the result.
        finished = {count for count in waiting if count.status == "finished"}
        waiting = [count for count in waiting if count not in finished]
        progress.advance(sum(client.gather(list(finished))))
    found = result.result()
    progress.advance(sum(client.gather(waiting)))
    return found


def _computed(task: Any, client: Any = None) -> Any:
    with _explained():
        return task.compute(scheduler=client)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except RegpolyError:
        raise
    except Exception as error:
        raise RegpolyError(
            f"Dask could not finish a pass over the data ({type(error).__name__}: {error}). "
            "Check that the workers are up, can read every file, and have the same regpoly."
        ) from error


@contextmanager
def on_scheduler(table: Table, address: str) -> Iterator[Source]:
    """The pieces of some files, read by the workers of the cluster at `address`."""
    import distributed

    pieces = table.pieces()
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise RegpolyError(
            f"cannot reach a Dask scheduler at {address} ({error}). "
            "Check the address, and that `dask scheduler` is running there."
        ) from None
    with client:
        progress.listener.stage("Waiting for a worker")
        try:
            client.wait_for_workers(1, timeout=3 * _CONNECT_SECONDS)
        except TimeoutError:
            raise RegpolyError(
                f"the scheduler at {address} has no workers. Start one: dask worker {address}"
            ) from None
        yield ClusterSource(table, pieces, client)


class _Partition(FrameTable):
    def place(self, row: int) -> str:
        return f"row {row} of {self.source}"


class _Outline(Table):
    """The names and kinds of a Dask collection's columns."""

    def __init__(self, source: str, names: Sequence[str], kind: Callable[[str], Kind]) -> None:
        self.source, self.names, self._kind = source, tuple(names), kind

    def kind(self, name: str) -> Kind:
        return self._kind(name)

    def chunks(self, kinds: Mapping[str, Kind]) -> Iterator[Chunk]:
        raise TypeError("the rows of a Dask collection are read by its workers")

    def place(self, row: int) -> str:
        return f"row {row}"


def of_frame(frame: Any, options: ReadOptions, extras: Mapping[str, Any] | None = None) -> Source:
    """From a Dask frame, and further vectors by name."""
    names = list(extras or ())

    def table_of(number: int, part: Any, *others: Any) -> Table:
        if others:
            part = dict(part.items()) | dict(zip(names, others, strict=True))
        return _Partition(part, f"partition {number}", options)

    parts = pairing.partitions(frame, extras or {}, _computed)
    pieces = [dask.delayed(table_of)(number, *part) for number, part in enumerate(parts)]
    empty = FrameTable(frame._meta)

    def kind(name: str) -> Kind:
        """From the column's type, or for text from the first partition that has values."""
        declared = None if name in names else empty.declared(name)
        for piece in pieces if declared is None else ():
            if found := _computed(dask.delayed(_kind_if_any)(piece, name)):
                return found
        return declared or NUMBER

    return ClusterSource(_Outline("the Dask data frame", [*empty.names, *names], kind), pieces)


def _kind_if_any(piece: FrameTable, name: str) -> Kind | None:
    kind = piece.kind(name)
    has_values = any(
        not np.isnan(as_floats(chunk.columns[name])).all() for chunk in piece.chunks({name: kind})
    )
    return kind if has_values else None


def of_arrays(x: Any, extras: Mapping[str, Any]) -> Source:
    """From rows × inputs, and further vectors by name."""
    x = pairing.sized(x)
    x = (x[:, None] if x.ndim == 1 else x).rechunk({1: -1})
    every = [*default_names(x.shape[1]), *extras]

    def table_of(number: int, block: Any, *others: Any) -> Table:
        return _Partition(dict(zip(every, [*block.T, *others], strict=True)), f"block {number}")

    vectors = [pairing.blocks(x, name, vector, x.chunks[0]) for name, vector in extras.items()]
    blocks = zip(pairing.delayed_blocks(x), *vectors, strict=True)
    pieces = [dask.delayed(table_of)(number, *block) for number, block in enumerate(blocks)]
    return ClusterSource(_Outline("the Dask arrays", every, lambda _: NUMBER), pieces, noun="block")
