"""Compiled kernels: one signature each, compiled on first use and cached on disk."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import event
from numpy.typing import NDArray

from regpoly.support import progress
from regpoly.support.errors import RegpolyError
from regpoly.support.kernel_cache import KernelCache

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

# Argument types. Inputs are declared read-only, which admits writable arrays too.
INT, FLOAT, BOOL = types.int64, types.float64, types.boolean
INTS = types.Array(INT, 1, "C", readonly=True)
VECTOR = types.Array(FLOAT, 1, "C", readonly=True)
MATRIX = types.Array(FLOAT, 2, "C", readonly=True)
STRIDED_VECTOR = types.Array(FLOAT, 1, "A", readonly=True)
STRIDED_MATRIX = types.Array(FLOAT, 2, "A", readonly=True)
INTS_OUT, VECTOR_OUT, MATRIX_OUT = INT[::1], FLOAT[::1], FLOAT[:, ::1]
BLOCKS, BLOCKS_OUT = types.Array(FLOAT, 3, "C", readonly=True), FLOAT[:, :, ::1]

# Sums may be reordered and fused, so that they vectorise. NaN and infinity keep their meaning.
_REORDER = {"reassoc", "contract", "nsz"}
_lock = threading.RLock()


class _Announcer(event.Listener):
    def on_start(self, _: object) -> None:
        progress.listener.compiling()

    def on_end(self, _: object) -> None:
        pass


def kernel(*signature: Any, exact: bool = False) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function without the GIL. `exact` keeps every operation as it is written."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        dispatcher = numba.njit(
            nogil=True, error_model="numpy", fastmath=False if exact else _REORDER
        )(function)
        ready = False

        def call(*arguments: Any) -> Any:
            nonlocal ready
            if not ready:
                with _lock, event.install_listener("numba:compile", _Announcer()):
                    if not ready:
                        _compile(dispatcher, signature)
                        ready = True
            return dispatcher(*arguments)

        return call

    return decorate


def _compile(dispatcher: Any, signature: tuple[Any, ...]) -> None:
    if not hasattr(dispatcher, "compile"):
        raise RegpolyError(
            "NUMBA_DISABLE_JIT is set, but regpoly's kernels use vector instructions, which run "
            "only when compiled. Unset it, or set it to 0."
        )
    with suppress(RuntimeError):  # With no writable folder the kernel works all the same.
        dispatcher._cache = KernelCache(dispatcher)
    dispatcher.compile(signature)
    dispatcher.disable_compile()


def helper(function: Callable[..., Any]) -> Any:
    """A function that kernels call."""
    return _internal(function, _REORDER)


def exact_helper(function: Callable[..., Any]) -> Any:
    """A function that kernels call, with every operation kept as it is written."""
    return _internal(function, False)


def _internal(function: Callable[..., Any], fastmath: object) -> Any:
    # Helpers allocate nothing, so they can do without reference counts, which cost more than a
    # short loop does, and without the wrappers that take most of the time to compile.
    return numba.njit(
        error_model="numpy",
        fastmath=fastmath,
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )(function)


@helper
def span(start: int, stop: int) -> Any:
    """A range of unsigned indices. Signed ones might be negative, which prevents vectorising."""
    return range(np.uint64(start), np.uint64(max(start, stop)))
