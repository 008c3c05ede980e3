"""From whatever the user hands over to a table."""

import os
import re
import shutil
import sys
import tempfile
import weakref
import zipfile
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from regpoly.support.errors import RegpolyError, counted
from regpoly.tables.file import File
from regpoly.tables.folders import files_in
from regpoly.tables.frames import FrameTable
from regpoly.tables.options import DEFAULTS, ReadOptions, flag
from regpoly.tables.several import SeveralFiles
from regpoly.tables.stored import StoredTable
from regpoly.tables.table import Table

_PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")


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
    names, notes = list[str](), list[str]()
    for path in map(os.path.expanduser, given):
        files, passed_over = files_in(path) if path != "-" and os.path.isdir(path) else ([path], [])
        names += files
        notes += passed_over
    if len(names) == 1 and not notes:
        return _open_file(names[0], options)
    source = given[0] if len(given) == 1 else f"{given[0]} and {counted(len(given) - 1, 'other')}"
    return SeveralFiles([_open_file(name, options) for name in names], source, options, notes)


def _open_file(name: str, options: ReadOptions) -> StoredTable:
    try:
        is_stream = name == "-" or (os.path.exists(name) and not os.path.isfile(name))
        file = _spooled(name, options) if is_stream else File(Path(name), name, options.encoding)
    except (OSError, ValueError) as error:
        is_address = re.match(r"\w\w+://", name)
        remedy = "Download it first: only local files are read" if is_address else "Check the path"
        reason = getattr(error, "strerror", None) or error
        raise RegpolyError(f"cannot read {name}: {reason}. {remedy}.") from error
    if _is_workbook(file):
        from regpoly.tables.excel import open_sheet

        return open_sheet(file, options)
    if options.sheet is not None:
        raise RegpolyError(f"{file.name} is not a workbook. Leave out {flag('sheet')}.")
    # The first page or the footer follows PAR1 with a control character, as no header does.
    named_parquet = file.size and name.lower().endswith(_PARQUET_SUFFIXES)
    if named_parquet or file.signature.startswith(b"PAR1\x15"):
        from regpoly.tables.parquet import ParquetTable

        return ParquetTable(file, options)
    from regpoly.tables.text import TextTable

    return TextTable(file, options)


def _is_workbook(file: File) -> bool:
    """A workbook is an old compound file, or an archive with a list of its parts."""
    if file.signature.startswith(b"PK\x03\x04"):
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(file.path) as archive:
            return not {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist())
    return file.signature.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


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
