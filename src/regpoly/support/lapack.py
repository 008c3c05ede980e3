"""LAPACK routines that SciPy wraps while holding the GIL, called without it."""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from regpoly.support.compiled import Floats

_PANEL = 32


@cache
def _routine(name: str, arguments: int) -> Any:
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)


def call(name: str, *arguments: Any) -> int:
    """Call with arrays, integers and one-letter options; the final INFO is added and returned."""
    info = ctypes.c_int()
    pointers = [_pointer(argument) for argument in arguments]
    _routine(name, len(pointers) + 1)(*pointers, ctypes.byref(info))
    assert info.value >= 0, f"{name} rejected argument {-info.value}"
    return info.value


def _pointer(argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        return argument.ctypes.data
    return argument.encode() if isinstance(argument, str) else ctypes.byref(ctypes.c_int(argument))


# Below, a matrix is held as its transpose in C order, one column to a row, as Fortran lays it out.


def triangulate(columns: Floats) -> Floats:
    """Rᵀ, from the QR factorisation of a matrix, which is overwritten if it is contiguous."""
    columns = np.ascontiguousarray(columns)
    width, height = columns.shape
    kept = min(width, height)
    if kept:
        panel = min(kept, _PANEL)
        work = np.empty((2, width * panel))
        call("dgeqrt", height, width, panel, columns, height, work[0], panel, work[1])
    return np.tril(columns[:, :kept])


def absorb(triangle: Floats, columns: Floats, is_triangle: bool = False) -> None:
    """Update a square Rᵀ with further rows, which are overwritten."""
    width, height = columns.shape
    panel = min(width, _PANEL)
    work = np.empty((2, width * panel))
    call(
        "dtpqrt", height, width, height * is_triangle, panel,
        triangle, width, columns, height, work[0], panel, work[1],
    )  # fmt: skip
