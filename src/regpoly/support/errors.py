"""What regpoly raises and warns of. Every message names the cause and the remedy."""

import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from regpoly.support import progress


class RegpolyError(ValueError):
    """The data, an option or a model file cannot be used as given."""


class RegpolyWarning(UserWarning):
    """There is a result, and something that its user should know."""


class ExtrapolationWarning(RegpolyWarning):
    """Some inputs lie outside the range that the model was fitted on."""


Said = tuple[str, type[RegpolyWarning]]


class _Gathering(threading.local):
    said: list[Said] | None = None


_gathering = _Gathering()


@contextmanager
def gathered() -> Iterator[list[Said]]:
    """Collect what this thread would warn of within the block."""
    before, _gathering.said = _gathering.said, (said := list[Said]())
    try:
        yield said
    finally:
        _gathering.said = before


def warn(message: str, category: type[RegpolyWarning] = RegpolyWarning) -> None:
    """Warn at the line that called into regpoly, however deep the cause lies."""
    if _gathering.said is not None:
        _gathering.said.append((message, category))
        return
    package = str(Path(__file__).parents[1])
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    progress.listener.clear()
    warnings.warn(message, category, stacklevel=level)


def counted(count: int, noun: str) -> str:
    """`counted(1200, "row")` is "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[object], most: int = 12) -> str:
    """Quote the first few of some names, for a message."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
