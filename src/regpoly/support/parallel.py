"""Threads: one for each core, each with a single-threaded BLAS.

Work is cut into pieces and joined in an order that does not depend on the number of threads, so
neither do the results.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from typing import TypeVar

from regpoly.support import blas

T = TypeVar("T")
R = TypeVar("R")

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
)


class _Local(threading.local):
    workers: int | None = None
    abandoned: threading.Event | None = None


@cache
def _pool(workers: int) -> ThreadPoolExecutor:
    """Shared by concurrent fits, so that together they use no more cores than one does."""
    return ThreadPoolExecutor(workers, thread_name_prefix="regpoly")


_local = _Local()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def thread_count(n_jobs: int | None = None) -> int:
    """`n_jobs` as joblib reads it, except that None is every core the environment allows."""
    if n_jobs is None and _local.workers:
        return _local.workers
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    settings = [os.environ.get(name, "").split(",")[0] for name in _THREAD_VARIABLES]
    allowed = min([cores or 1, *(int(text) for text in settings if text.isdigit() and int(text))])
    return max(1, allowed + 1 + (n_jobs or -1))


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Set how many threads the maps below use within the block."""
    before, _local.workers = _local.workers, thread_count(n_jobs)
    try:
        yield
    finally:
        _local.workers = before


@contextmanager
def linear_algebra(n_jobs: int | None) -> Iterator[None]:
    """As `threads`, for work that calls BLAS."""
    with threads(n_jobs), blas.single_threaded():
        yield


def checkpoint() -> None:
    """Long tasks call this between steps, so that Ctrl-C or an error elsewhere ends them."""
    if _local.abandoned is not None and _local.abandoned.is_set():
        raise CancelledError


def stream_map(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Results in order. The caller's thread draws the next item while the others work.

    A lone item stays in this thread, and may use the others itself.
    """
    workers, rest = thread_count(), iter(items)
    first = deque(islice(rest, 2 * (workers > 1)))
    stream = chain((first.popleft() for _ in range(len(first))), rest)
    if len(first) < 2:
        yield from map(work, stream)
        return
    abandoned = threading.Event()

    def run(item: T) -> R:
        _local.workers, _local.abandoned = 1, abandoned
        checkpoint()
        blas.limit_pool_thread()
        return work(item)

    # Items of a list exist already, so all can wait in line; those of a stream cost memory.
    window = 8 * workers if isinstance(items, Sequence) else workers + 1
    pending: deque[Future[R]] = deque()
    try:
        for item in stream:
            pending.append(_pool(workers).submit(run, item))
            if len(pending) >= window:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        abandoned.set()


def parallel_map(work: Callable[[T], R], items: Sequence[T], worthwhile: bool = True) -> list[R]:
    """Results in order. A lone item stays in this thread, and may use the others itself."""
    if len(items) < 2 or not worthwhile:
        return [work(item) for item in items]
    return list(stream_map(work, items))


def spans(count: int, longest: int) -> list[slice]:
    """Cut `count` positions into runs of equal length; an even number, if more than one."""
    pieces = -(-count // longest)
    pieces += pieces % 2 if pieces > 1 else 0
    return [slice(count * i // pieces, count * (i + 1) // pieces) for i in range(pieces)]
