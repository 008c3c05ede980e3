"""Arrays inside immutable records: bytes compare, hash and save exactly, and cannot be changed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def pack(values: Any, kind: str = "<f8") -> bytes:
    return np.asarray(values).astype(kind, copy=False).tobytes()


def floats(packed: bytes) -> NDArray[np.float64]:
    return np.frombuffer(packed, "<f8")


def pack_monomials(monomials: NDArray[np.int64]) -> bytes:
    return pack(monomials, "<i4")


def monomials(packed: bytes, count: int) -> NDArray[np.int64]:
    flat = np.frombuffer(packed, "<i4").astype(np.int64)
    return flat.reshape(count, len(flat) // max(count, 1))
