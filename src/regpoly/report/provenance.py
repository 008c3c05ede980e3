"""When a report was written, by what, and from which data. None of it goes into a model."""

import hashlib
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

import regpoly
from regpoly.rows.batches import Batch

_FILES_NAMED = 6

Facts = list[tuple[str, str]]


def provenance(command: str | None) -> Facts:
    """SOURCE_DATE_EPOCH fixes the date, as it does for any reproducible build."""
    fixed = os.environ.get("SOURCE_DATE_EPOCH", "")
    now = datetime.fromtimestamp(int(fixed), UTC) if fixed.isdecimal() else datetime.now(UTC)
    written = f"{now:%Y-%m-%d %H:%M} UTC, by regpoly {regpoly.__version__}"
    return [("Written", written), *[("Command", command or "")] * bool(command)]


def of_files(files: Sequence[str | os.PathLike[str]]) -> Facts:
    """Lines as sha256sum prints them. Many files get one digest, of theirs in order."""
    digests = []
    for path in map(Path, files):
        with path.open("rb") as file:
            digests.append((hashlib.file_digest(file, "sha256").hexdigest(), path.name))
    if len(digests) > _FILES_NAMED:
        whole = hashlib.sha256("".join(f"{sha}\n" for sha, _ in digests).encode()).hexdigest()
        return [("SHA-256", f"{whole}  of the digests of {len(digests):,} files, one a line")]
    return [("SHA-256", "\n".join(map("  ".join, digests)))] * bool(digests)


class RowDigest:
    """For data that are in no file: of the rows in use, as little-endian doubles."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def __call__(self, rows: Batch) -> None:
        weights = [] if rows.weights is None else [rows.weights]
        self._hash.update(np.column_stack([rows.x, rows.y, *weights]).astype("<f8").tobytes())

    def facts(self, whose: str) -> Facts:
        return [("SHA-256", f"{self._hash.hexdigest()}  of the values in the rows used{whose}")]
