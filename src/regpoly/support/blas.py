"""Holding BLAS to one thread while fits run, and giving the user's setting back.

Where fits overlap in threads, threadpoolctl's own limit restores what another fit had set.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

Setting = tuple[Callable[[int], Any], int]
"""How to set a library's number of threads, and what that was."""


class _SharedLimit:
    """Of the libraries with one setting for the whole process: the last fit to end restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.users = 0
        self._before: list[Setting] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self.users:
                self._before = _limited(per_thread=False)
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self.users -= 1
            if not self.users:
                _restore(self._before)


def _forget_fits() -> None:
    global _shared
    if _shared.users:  # The threads of those fits do not exist in the child.
        _restore(_shared._before)
    _shared = _SharedLimit()


_shared = _SharedLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_fits)


@contextmanager
def single_threaded() -> Iterator[None]:
    with _shared:
        local = _limited(per_thread=True)
        try:
            yield
        finally:
            _restore(local)


def limit_pool_thread() -> None:
    """For a thread of regpoly's own, where there is nothing to give back."""
    if _shared.users:
        _limited(per_thread=True)


def _limited(per_thread: bool) -> list[Setting]:
    before = [(setter, blas.get_num_threads()) for blas, setter in _libraries(per_thread)]
    for setter, _ in before:
        setter(1)
    return before


def _restore(settings: list[Setting]) -> None:
    for setter, count in settings:
        setter(count)


@cache
def _libraries(per_thread: bool) -> list[tuple[Any, Callable[[int], Any]]]:
    import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, found only once it is loaded.

    found = ThreadpoolController().select(user_api="blas").lib_controllers
    return [(blas, _setter(blas)) for blas in found if _is_per_thread(blas) == per_thread]


def _is_per_thread(blas: Any) -> bool:
    uses_openmp = blas.internal_api == "openblas" and blas.threading_layer == "openmp"
    return uses_openmp or blas.internal_api == "mkl"


def _setter(blas: Any) -> Callable[[int], Any]:
    if blas.internal_api != "openblas" or _is_per_thread(blas):
        return blas.set_num_threads
    # threadpoolctl lets only the thread that set a limit undo it, but another may end last.
    getter = next(name for name in blas.check_symbols if hasattr(blas.dynlib, name))
    return getattr(blas.dynlib, getter.replace("_get_", "_set_"))
