"""From whatever the user hands over to a table."""

import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from regpoly.support.errors import RegpolyError, counted, listed
from regpoly.tables.excel import ExcelTable
from regpoly.tables.file import File
from regpoly.tables.frames import FrameTable
from regpoly.tables.options import DEFAULTS, ReadOptions, flag
from regpoly.tables.parquet import ParquetTable
from regpoly.tables.several import SeveralFiles
from regpoly.tables.stored import StoredTable
from regpoly.tables.table import Table
from regpoly.tables.text import TextTable

_PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
_TABLE_NAME = re.compile(r"(?is).+\.(?:[ct]sv(?:\.(?:gz|bz2|zst|xz))?|parquet|pq|parq)")
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_table(data: Any, options: ReadOptions = DEFAULTS) -> Table:
    """Open a file, a folder, "-" for standard input, a list of paths, a frame or a mapping."""
    if isinstance(data, Table):
        return data
    given = data if isinstance(data, list | tuple) else [data]
    if not all(isinstance(path, str | os.PathLike) for path in given):
        return FrameTable(data, options=options)
    if not given:
        raise RegpolyError("the list of files is empty. Name at least one file.")
    table = _open_paths([os.fsdecode(path) for path in given], options)
    if "-" in map(os.fsdecode, given):  # It may be a file too, which no output must replace.
        table.paths += (Path("-"),)
    if not table.names:
        skipped = f" below line {options.skip}" if options.skip else ""
        raise RegpolyError(f"{table.source} is empty{skipped}. Give a file with a header and rows.")
    return table


def _open_paths(given: Sequence[str], options: ReadOptions) -> Table:
    found = [_files_at(os.path.expanduser(name)) for name in given]
    names, notes = ([item for own in part for item in own] for part in zip(*found, strict=True))
    if len(names) == 1 and not notes:
        return _open_file(names[0], options)
    source = given[0] if len(given) == 1 else f"{given[0]} and {counted(len(given) - 1, 'other')}"
    return SeveralFiles([_open_file(name, options) for name in names], source, options, notes)


def _files_at(folder: str) -> tuple[list[str], list[str]]:
    """A file; or the tables in a folder, or else in its subfolders, and a note on the rest."""
    if folder == "-" or not os.path.isdir(folder):
        return [folder], []
    root = Path(folder)
    for pattern in ("*", "**/*"):
        entries = sorted(
            path
            for path in root.glob(pattern)
            if not any(part.startswith((".", "_")) for part in path.relative_to(root).parts)
        )
        named = {p for p in entries if _TABLE_NAME.fullmatch(p.name) and not p.is_dir()}
        # Beside runs.csv, runs.csv.gz holds the same rows.
        tables = sorted(path for path in named if path.with_suffix("") not in named)
        if tables:
            used = {*tables, *(parent for path in tables for parent in path.parents)}
            others = [str(path.relative_to(root)) for path in entries if path not in used]
            notes = [f"Passed over {listed(others, 5)} in {folder}."] if others else []
            return list(map(str, tables)), notes
    raise RegpolyError(
        f"the folder {folder} holds no .csv, .tsv or .parquet file. Name the files themselves."
    )


def _open_file(name: str, options: ReadOptions) -> StoredTable:
    try:
        is_stream = name == "-" or (os.path.exists(name) and not os.path.isfile(name))
        file = _spooled(name, options) if is_stream else File(Path(name), name, options.encoding)
    except (OSError, ValueError) as error:
        is_address = re.match(r"\w\w+://", name)
        remedy = "Download it first: only local files are read" if is_address else "Check the path"
        reason = getattr(error, "strerror", None) or error
        raise RegpolyError(f"cannot read {name}: {reason}. {remedy}.") from error
    if file.signature.startswith(_WORKBOOK_SIGNATURES):
        return ExcelTable(file, options)
    if options.sheet is not None:
        raise RegpolyError(f"{file.name} is not a workbook. Leave out {flag('sheet')}.")
    # The first page or the footer follows PAR1 with a control character, as no header does.
    named_parquet = file.size and name.lower().endswith(_PARQUET_SUFFIXES)
    if named_parquet or file.signature.startswith(b"PAR1\x15"):
        return ParquetTable(file, options)
    return TextTable(file, options)


def _spooled(name: str, options: ReadOptions) -> File:
    """A copy of a stream, which can be read twice and lasts as long as the result does."""
    folder = tempfile.TemporaryDirectory(prefix="regpoly-")
    path = Path(folder.name, "input")
    with nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb") as source:
        try:
            with open(path, "wb") as copy:
                shutil.copyfileobj(source, copy)
        except OSError as error:
            raise RegpolyError(
                f"cannot keep a copy of the input in {path.parent.parent}: {error.strerror}. "
                "Set TMPDIR to a folder with room, or name a file."
            ) from error
    file = File(path, "standard input" if name == "-" else name, options.encoding, is_copy=True)
    weakref.finalize(file, folder.cleanup)
    return file
