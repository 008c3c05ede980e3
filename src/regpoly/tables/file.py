"""A file as it was when opened, so that a later change is noticed."""

import os
from dataclasses import dataclass
from pathlib import Path

from regpoly.support.errors import RegpolyError


@dataclass(frozen=True)
class File:
    name: str
    """What to call it in a message."""
    path: Path
    size: int
    modified: int
    is_copy: bool = False
    """Whether `path` is this process's own copy of a stream."""

    @classmethod
    def at(cls, path: Path, name: str) -> "File":
        status = os.stat(path)
        return cls(name, path.resolve(), status.st_size, status.st_mtime_ns)

    def check_unchanged(self) -> None:
        try:
            status = os.stat(self.path)
        except OSError as error:
            raise RegpolyError(
                f"cannot read {self.path} any more: {error.strerror}. "
                "Keep it in place, under the same path on every machine that reads it."
            ) from error
        if (status.st_size, status.st_mtime_ns) != (self.size, self.modified):
            raise RegpolyError(
                f"{self.name} changed while it was being read. "
                "Wait until it is complete, or work on a copy."
            )

    def check_shared(self) -> None:
        if self.is_copy:
            raise RegpolyError(
                f"the workers of a cluster cannot read {self.name}. "
                "Save it as a file that they can all reach, and name that."
            )
