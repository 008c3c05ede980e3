"""LAPACK routines that SciPy wraps while holding the GIL, called without it."""

import ctypes
from functools import cache, lru_cache
from typing import Any

import numpy as np
import scipy
from numba.extending import get_cython_function_address

from regpoly.support.compiled import Floats

_PANEL = 32


@cache
def _routine(name: str, arguments: int, library: str = "lapack") -> Any:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)


@cache
def _integer() -> Any:
    """The type of LAPACK's integers. SciPy states it since it can be built with wide ones."""
    built = scipy.show_config("dicts")["Build Dependencies"]["blas"]
    return ctypes.c_int64 if built.get("cython blas ilp64") else ctypes.c_int32


def call(name: str, *arguments: Any) -> int:
    """Call with arrays of doubles, integers and one-letter options; INFO is added and returned."""
    routine, integer = _routine(name, len(arguments) + 1), _integer()
    info = integer()
    routine(*[_pointer(argument, integer) for argument in arguments], ctypes.byref(info))
    assert info.value >= 0, f"{name} rejected argument {-info.value}"
    return info.value


def _pointer(argument: Any, integer: Any) -> Any:
    if isinstance(argument, np.ndarray):
        assert argument.dtype.kind == "f" or argument.itemsize == ctypes.sizeof(integer)
        return argument.ctypes.data
    return _constant(argument)


@lru_cache(maxsize=1024)
def _constant(argument: Any) -> Any:
    return argument.encode() if isinstance(argument, str) else ctypes.byref(_integer()(argument))


def prefix(matrix: np.ndarray) -> str:
    """Of the routines for its precision."""
    return "s" if matrix.dtype == np.float32 else "d"


def inverted(upper: np.ndarray) -> np.ndarray:
    inverse = np.array(upper, order="C")
    _invert(inverse, max(len(upper), 1))
    return inverse


def _invert(upper: np.ndarray, stride: int) -> None:
    """By halves, since OpenBLAS multiplies triangles several times as fast as it inverts them."""
    count, half = len(upper), len(upper) // 32 * 16
    if half < _PANEL:
        call(f"{prefix(upper)}trtri", "L", "N", count, upper, stride)
        return
    first, corner, last = upper[:half, :half], upper[:half, half:], upper[half:, half:]
    _invert(first, stride)
    _invert(last, stride)
    _trmm("R", "N", -1, first, stride, corner, stride)
    _trmm("L", "N", 1, last, stride, corner, stride)


def multiply(upper: np.ndarray, block: np.ndarray) -> None:
    """block ← upperᵀ·block. Both are contiguous, and of one precision."""
    _trmm("R", "T", 1, upper, len(upper), block, block.shape[1])


def _trmm(
    side: str, how: str, sign: int, upper: np.ndarray, stride: int, block: np.ndarray, step: int
) -> None:
    factor = np.array([sign], block.dtype)
    arguments = side, "L", how, "N", *block.shape[::-1], factor, upper, stride, block, step
    _routine(f"{prefix(block)}trmm", len(arguments), "blas")(
        *[_pointer(argument, _integer()) for argument in arguments]
    )


def svd(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """The thin one. Divide and conquer is quicker, but now and then fails on a singular matrix."""
    try:
        return np.linalg.svd(matrix, full_matrices=False)
    except np.linalg.LinAlgError:
        return scipy.linalg.svd(matrix, full_matrices=False, lapack_driver="gesvd")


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
    return np.where(
        _lower(width, kept) if width <= _PANEL else np.tri(width, kept, dtype=bool),
        columns[:, :kept],
        0.0,
    )


@cache
def _lower(rows: int, columns: int) -> np.ndarray:
    return np.tri(rows, columns, dtype=bool)


def absorb(triangle: Floats, columns: Floats, is_triangle: bool = False) -> None:
    """Update a square Rᵀ with further rows, which are overwritten."""
    width, height = columns.shape
    panel = min(width, _PANEL)
    work = np.empty((2, width * panel))
    call(
        "dtpqrt", height, width, height * is_triangle, panel,
        triangle, width, columns, height, work[0], panel, work[1],
    )  # fmt: skip
