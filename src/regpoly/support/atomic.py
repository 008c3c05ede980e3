"""Output files that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from regpoly.support.errors import RegpolyError

_unfinished: set[Path] = set()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block succeeds."""
    given = Path(path)
    if given.is_dir():
        raise RegpolyError(f"cannot write {given}: it is a folder. Name a file inside it.")
    try:
        if given.exists() and not given.is_file():
            yield given  # A device or a pipe must be written to, never replaced.
            return
        target = given.resolve()
        draft = target.with_name(f".regpoly-{os.urandom(6).hex()}.tmp")
        _unfinished.add(draft)
        try:
            draft.touch(exist_ok=False)
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
            _unfinished.discard(draft)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RegpolyError(
            f"cannot write {given}: {error.strerror or error}. "
            "Choose a folder that exists, is writable and has room."
        ) from error


def discard_unfinished() -> None:
    """Remove the drafts of other threads, before the process exits without unwinding them."""
    for draft in list(_unfinished):
        draft.unlink(missing_ok=True)


def check_output(output: Path | None, inputs: Iterable[Path]) -> None:
    """Refuse, before any work, an output that has no folder or would replace an input."""
    if output is None:
        return
    if not output.resolve().parent.is_dir():
        raise RegpolyError(f"cannot write {output}: the folder {output.parent} does not exist.")
    if output.is_dir():
        raise RegpolyError(f"cannot write {output}: it is a folder. Name a file inside it.")
    if output.is_file() and any(_is_same(output, path) for path in inputs):
        raise RegpolyError(f"{output} is an input and would be overwritten. Choose another name.")


def _is_same(output: Path, source: Path) -> bool:
    with suppress(OSError):
        return os.path.samestat(output.stat(), os.stat(0 if source == Path("-") else source))
    return False
