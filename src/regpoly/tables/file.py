"""A file as it was when opened, so that a later change is noticed, and the text that it holds."""

import codecs
import copy
import io
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from regpoly.support.errors import RegpolyError
from regpoly.tables.compression import READING_ERRORS, decompressor
from regpoly.tables.options import flag

LONGEST_LINE = 1 << 24
_LONGEST_CELL = 1 << 18
_ADVISED = ("cp1252", "gbk", "latin-1", "utf-16-le", "utf-16-be")


class File:
    """Offsets count the bytes of its text, once that is decompressed and in UTF-8."""

    noun, can_seek = "line", False
    delimiter = ","
    """It shows which quotes open a cell, within which no block may end."""
    _text: bytes | None = None

    def __init__(self, path: Path, name: str, encoding: str, is_copy: bool = False) -> None:
        """`name` is for messages. `is_copy` says that `path` is this process's copy of a stream."""
        self.path, self.name, self.encoding, self.is_copy = path.resolve(), name, encoding, is_copy
        with open(path, "rb") as stream:
            status, self.signature = os.fstat(stream.fileno()), stream.read(10)
        self.size, self._modified, self._owner = status.st_size, status.st_mtime_ns, name

    def sheet(self, name: str, text: str) -> "File":
        """The same file, with the text of one of its sheets in place of its bytes."""
        sheet = copy.copy(self)
        sheet.noun, sheet._owner = "row", f"sheet {name!r} in {self.name}"
        sheet._text, sheet.signature, sheet.encoding = text.encode(errors="replace"), b"", "utf-8"
        return sheet

    def place(self, line: int, last: int = 0) -> str:
        span = f"{self.noun}s {line} to {last}" if last > line else f"{self.noun} {line}"
        return f"{span} of {self._owner}"

    def find_encoding(self) -> None:
        """A byte order mark settles it. Without one, nothing is guessed."""
        with self._stream("utf-8") as stream:
            shown = json.detect_encoding(stream.read(4))
        if shown in ("utf-8-sig", "utf-16", "utf-32"):
            self.encoding = shown.removesuffix("-sig")
        is_utf8 = codecs.lookup(self.encoding).name.startswith("utf-8")
        self.can_seek = is_utf8 and not decompressor(self.signature) and self._text is None

    def check_unchanged(self) -> None:
        try:
            status = os.stat(self.path)
        except OSError as error:
            raise RegpolyError(
                f"cannot read {self.path} any more: {error.strerror}. "
                "Keep it in place, under the same path on every machine that reads it."
            ) from error
        if (status.st_size, status.st_mtime_ns) != (self.size, self._modified):
            raise RegpolyError(
                f"{self.name} changed while it was being read. "
                "Wait until it is complete, or work on a copy."
            )

    def blocks(self, size: int, start: int = 0, end: int = sys.maxsize) -> Iterator[bytes]:
        """The text between two offsets, in whole records of about `size` bytes together."""
        with self._stream(self.encoding) as stream:
            at, data = stream.seek(start) if self.can_seek else 0, b""
            while at < start and (passed := stream.read(min(start - at, 1 << 22))):
                at += len(passed)
            while (more := stream.read(min(size, end - at))) or data:
                if cut := _last_record_end(data, self.delimiter) if more else len(data):
                    yield data[:cut]
                elif len(data) > LONGEST_LINE:
                    raise RegpolyError(
                        f"{self.name} has a line longer than {LONGEST_LINE:,} bytes. "
                        "Give a table with one row a line."
                    )
                at, data = at + len(more), data[cut:] + more

    def tail(self, size: int, start: int) -> tuple[bytes, int]:
        """The whole lines in the last `size` bytes from `start` on, and the offset of the end."""
        data, end = b"", max(start, self.size - size - 1) if self.can_seek else start
        for block in self.blocks(1 << 22, end):
            data, end = (data + block[-size:])[-size:], end + len(block)
        return (data if len(data) == end - start else b"".join(data.splitlines(True)[1:])), end

    def decoded(self, block: bytes) -> str:
        """With every kind of line end as a line feed."""
        try:
            return with_line_feeds(block).decode("utf-8-sig")
        except UnicodeError as error:
            raise self.not_text(block) from error

    def not_text(self, block: bytes = b"") -> RegpolyError:
        """Names those of the usual encodings that do make text of its head, and of this block."""
        with self._stream("utf-8") as stream:
            data, readable = block or stream.read(1 << 16), []
        for encoding in _ADVISED[3:] if b"\0" in data else _ADVISED[:3]:
            with suppress(UnicodeError):
                text = codecs.getincrementaldecoder(encoding)().decode(data)
                readable += [encoding] * ("\0" not in text and bool(re.search("[\r\n]", text)))
        remedy = f"Name its encoding with {flag('encoding')}: it reads as {' or '.join(readable)}."
        return RegpolyError(
            f"{self.name} is not {self.encoding} text. "
            + (remedy if readable else "If it is a table, save it as UTF-8 without NUL bytes.")
        )

    @contextmanager
    def _stream(self, encoding: str) -> Iterator[Any]:
        self.check_unchanged()
        try:
            with open(self.path, "rb") if self._text is None else io.BytesIO(self._text) as stream:
                decompress = decompressor(self.signature)
                source = decompress(stream) if decompress else stream
                if not codecs.lookup(encoding).name.startswith("utf-8"):
                    source = pa.transcoding_input_stream(pa.input_stream(source), encoding, "utf-8")
                yield source
        except UnicodeError as error:
            raise self.not_text() from error
        except READING_ERRORS as error:
            raise RegpolyError(
                f"cannot read {self.name}: {error}. Check that it is complete and readable."
            ) from error


def with_line_feeds(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def count_lines(block: bytes) -> int:
    octets = np.frombuffer(block, np.uint8)
    ends = octets == ord("\n")
    if b"\r" in block:
        ends[:-1] |= (octets[:-1] == ord("\r")) & ~ends[1:]
    return int(np.count_nonzero(ends[:-1])) + bool(block)


def _last_record_end(data: bytes, delimiter: str) -> int:
    """The offset after the last line end outside quotes; 0 if more text is needed to tell."""

    def line_start(at: int) -> int:
        return data.rfind(b"\n", 0, at) + 1 or data.rfind(b"\r", 0, at) + 1

    cut = line_start(len(data) - data.endswith(b"\r"))
    if b'"' not in data:
        return cut
    edges = (" \t" if delimiter == " " else delimiter).encode() + b"\r\n"
    octets = np.frombuffer(data, np.uint8, cut)
    quotes = np.flatnonzero(octets == ord('"'))
    if not len(quotes) % 2 and np.isin(octets[quotes[::2] - 1], list(edges + b'"')).all():
        return cut
    # Counting will not do: an inch mark opens no cell, nor does a quote that is never closed.
    edge = b"[" + re.escape(edges) + b"]"
    quoted = rb'(?:^|(?<=%b)) *"(?:[^"]|""){0,%d}+(?:" *(?=%b)|"? *\Z)'
    found = re.finditer(quoted % (edge, _LONGEST_CELL, edge), data)
    for start, end in reversed([match.span() for match in found]):
        if start < cut <= end:
            cut = line_start(start)
    return cut
