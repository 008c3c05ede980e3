"""Messages and the progress line, on standard error.

Rich's progress bars will not do: they show nothing in a log until they end, and need ipywidgets
in a notebook.
"""

import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from regpoly.support import progress
from regpoly.support.checks import is_flag, require
from regpoly.support.names import printable_lines

_QUIET_SECONDS = 2.0
_LOG_SECONDS = 5.0
REFRESH_SECONDS = 0.2


class Status(progress.Listener):
    """One line that is rewritten in a terminal or a notebook; elsewhere, a line now and then."""

    def __init__(self, quiet_seconds: float = _QUIET_SECONDS) -> None:
        self._lock = threading.RLock()
        self._quiet_seconds = quiet_seconds
        is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
        self._is_terminal = is_notebook or (bool(sys.stderr) and sys.stderr.isatty())
        self._next: float | None = None
        self._what, self._began, self._rows, self._expected = "", 0.0, 0, 0
        self._shown, self._part = 0, ""
        self._has_compiled = False

    def compiling(self) -> None:
        if not self._has_compiled:
            self._has_compiled = True
            self.say("Compiling for this machine. It is done once, and takes up to half a minute.")

    def stage(self, what: str, expected_rows: int | None = None) -> None:
        with self._lock:
            self._what, self._began = what, time.monotonic()
            self._next = self._next or self._began + self._quiet_seconds
            self._rows, self._expected = 0, expected_rows or 0
            if not what:
                self.clear()

    def part(self, which: str) -> None:
        self._part = f"{which}: " * bool(which)

    def advance(self, rows: int) -> None:
        with self._lock:
            self._rows += rows

    def say(self, message: str) -> None:
        with self._lock:
            self.clear()
            self._write(printable_lines(message) + "\n")

    def refresh(self) -> None:
        with self._lock:
            now = time.monotonic()
            if not self._what or now < (self._next or now):
                return
            line = self._part + self._line(now - self._began)
            if self._is_terminal:
                line = line[: shutil.get_terminal_size().columns - 1]
                self._write("\r" + line.ljust(self._shown))
                self._shown = len(line)
            else:
                self._write(line + "\n")
                self._next = now + _LOG_SECONDS

    def _line(self, elapsed: float) -> str:
        if not self._rows:
            return f"{self._what} ({elapsed:.0f} s)"
        if self._rows >= self._expected:
            return f"{self._what}: {self._rows:,} rows"
        left = elapsed * (self._expected / self._rows - 1)
        return f"{self._what}: {self._rows:,} of {self._expected:,} rows, about {left:.0f} s left"

    def clear(self) -> None:
        with self._lock:
            if self._shown:
                self._write("\r" + " " * self._shown + "\r")
                self._shown = 0

    def _write(self, text: str) -> None:
        with suppress(OSError):  # With nowhere to report to, the work can still be done.
            print(text, end="", file=sys.stderr, flush=True)


@contextmanager
def showing(wanted: object) -> Iterator[None]:
    """Show the progress of the work in the block, if that is `wanted` and nobody else does."""
    require(is_flag(wanted), "progress", "True or False", wanted)
    if not wanted or progress.is_heard():
        yield
        return
    before, began, done = progress.listener, time.monotonic(), threading.Event()
    status = progress.listener = Status(quiet_seconds=0)

    def tick() -> None:
        while not done.wait(REFRESH_SECONDS):
            status.refresh()

    ticker = threading.Thread(target=tick, name="regpoly-progress", daemon=True)
    ticker.start()
    try:
        yield
    finally:
        done.set()
        ticker.join()
        progress.listener = before
        status.clear()
    status.say(f"Fitted in {time.monotonic() - began:.1f} s.")
