"""How long work says what it is doing. Nobody listens, but for the command and `progress=True`."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Listener:
    """Receives progress, from any thread."""

    def compiling(self) -> None:
        """A kernel is not in the cache and is being compiled."""

    def stage(self, what: str, expected_rows: int | None = None) -> None:
        """A new step has begun; it passes over about `expected_rows` rows, if that is known."""

    def part(self, which: str) -> None:
        """The steps that follow belong to one part of the work, such as one of many groups."""

    def advance(self, rows: int) -> None:
        """The current step has dealt with this many more rows."""

    def clear(self) -> None:
        """Something else is about to be written."""


class _Diverted(threading.local):
    rows: list[int] | None = None


listener = Listener()
_diverted = _Diverted()


def is_heard() -> bool:
    return type(listener) is not Listener


def advance(rows: int) -> None:
    if _diverted.rows is None:
        listener.advance(rows)
    else:
        _diverted.rows.append(rows)


@contextmanager
def diverted() -> Iterator[list[int]]:
    """Collect this thread's advances, for a worker whose listener is on another machine."""
    rows = _diverted.rows = list[int]()
    try:
        yield rows
    finally:
        _diverted.rows = None
