"""Numba's disk cache, made to notice stale and damaged entries.

Numba looks only at the file of the kernel itself, and trusts whatever it reads back.
"""

import inspect
import pickle
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numba.core import caching, serialize, types
from numba.core.runtime import rtsys


class _Checked(caching.CompileResultCacheImpl):
    def reduce(self, compiled: Any) -> tuple[int, bytes]:
        content = serialize.dumps(super().reduce(compiled))
        return zlib.crc32(content), content

    def rebuild(self, context: Any, stored: tuple[int, bytes]) -> Any:
        checksum, content = stored
        if zlib.crc32(content) != checksum:  # Damaged machine code would crash the process.
            raise ValueError("a cached kernel is damaged")
        return super().rebuild(context, pickle.loads(content))


class KernelCache(caching.FunctionCache):
    _impl_class = _Checked

    def __init__(self, dispatcher: Any) -> None:
        super().__init__(dispatcher.py_func)
        self._digest = sha256(repr(list(_ingredients(dispatcher, set()))).encode()).hexdigest()

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return (*super()._index_key(signature, codegen), self._digest)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own would first import all of its compiler, where machine code needs the runtime.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # Unpickling damaged bytes can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # A full disk, or a damaged index that could not be replaced.
            super().save_overload(signature, compiled)


def _ingredients(used: Any, seen: set[int]) -> Iterator[object]:
    """What is compiled in: a constant, or a function's code and all that it names in turn."""
    if isinstance(used, np.ndarray):
        yield used.tobytes()
    elif isinstance(used, int | float | str | np.generic | types.Type):
        yield str(used)
    elif isinstance(used, tuple):
        for part in used:
            yield from _ingredients(part, seen)
    elif inspect.isfunction(function := inspect.unwrap(used)) and id(used) not in seen:
        seen.add(id(used))
        fastmath = getattr(used, "targetoptions", {}).get("fastmath")
        yield sorted(fastmath) if isinstance(fastmath, set) else fastmath
        yield from _of_code(function.__code__, function, seen)
        for cell in function.__closure__ or ():
            yield from _ingredients(cell.cell_contents, seen)


def _of_code(code: CodeType, function: Callable[..., Any], seen: set[int]) -> Iterator[object]:
    yield code.co_code, code.co_names
    for constant in code.co_consts:
        is_code = isinstance(constant, CodeType)
        yield from _of_code(constant, function, seen) if is_code else _ingredients(constant, seen)
    named = [function.__globals__.get(name) for name in code.co_names]
    package = function.__module__.partition(".")[0]
    for module in [value for value in named if isinstance(value, ModuleType)]:
        if module.__name__.partition(".")[0] == package:
            named += [vars(module).get(name) for name in code.co_names]
    for referred in named:
        yield from _ingredients(referred, seen)
