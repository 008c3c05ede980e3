"""A file as it was when opened, so that a later change is noticed, and the text that it holds."""

import codecs
import lzma
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from regpoly.support.errors import RegpolyError
from regpoly.tables.options import flag

LONGEST_LINE = 1 << 24
_LONGEST_CELL = 1 << 18
_PACKINGS: dict[str, bytes | tuple[bytes, ...]] = {
    "gzip": b"\x1f\x8b",
    "zstd": b"\x28\xb5\x2f\xfd",
    "xz": b"\xfd7zXZ",
    "bz2": tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)),
}


class File:
    """Offsets count the bytes of its text, once that is unpacked and in UTF-8."""

    def __init__(self, path: Path, name: str, encoding: str, is_copy: bool = False) -> None:
        """`name` is for messages. `is_copy` says that `path` is this process's copy of a stream."""
        self.path, self.name, self.encoding, self.is_copy = path.resolve(), name, encoding, is_copy
        with open(path, "rb") as stream:
            status, self.signature = os.fstat(stream.fileno()), stream.read(10)
        self.size, self._modified = status.st_size, status.st_mtime_ns
        packings = (own for own, signs in _PACKINGS.items() if self.signature.startswith(signs))
        self._packing = next(packings, None)
        self.can_seek = not self._packing and codecs.lookup(encoding).name.startswith("utf-8")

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
        with self._stream() as stream:
            at, data = stream.seek(start) if self.can_seek else 0, b""
            while at < start and (passed := stream.read(min(start - at, 1 << 22))):
                at += len(passed)
            while (more := stream.read(min(size, end - at))) or data:
                if cut := _last_record_end(data) if more else len(data):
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
            raise self.not_text() from error

    def not_text(self) -> RegpolyError:
        return RegpolyError(
            f"{self.name} is not {self.encoding} text. If it is text, name its encoding with "
            f"{flag('encoding')}, such as cp1252, latin-1, gbk or utf-16; or remove its NUL bytes."
        )

    @contextmanager
    def _stream(self) -> Iterator[Any]:
        self.check_unchanged()
        opener, packing = (lzma.open, None) if self._packing == "xz" else (open, self._packing)
        try:
            with opener(self.path, "rb") as stream:
                if not self.can_seek:
                    stream = pa.input_stream(stream, compression=packing)
                    stream = pa.transcoding_input_stream(stream, self.encoding, "utf-8")
                yield stream
        except UnicodeError as error:
            raise self.not_text() from error
        except (OSError, EOFError, lzma.LZMAError) as error:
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


def _last_record_end(data: bytes) -> int:
    """The offset after the last line end outside quotes; 0 if more text is needed to tell."""

    def line_start(at: int) -> int:
        return data.rfind(b"\n", 0, at) + 1 or data.rfind(b"\r", 0, at) + 1

    last = cut = line_start(len(data) - data.endswith(b"\r"))
    quotes = np.count_nonzero(np.frombuffer(data, np.uint8, cut) == ord('"')) if b'"' in data else 0
    while quotes % 2 and last - cut < _LONGEST_CELL:
        earlier = line_start(data.rfind(b'"', 0, cut))
        quotes, cut = quotes - data.count(b'"', earlier, cut), earlier
    # A quote that stays open for longer than a cell can be is a stray one, such as an inch mark.
    return cut if last - cut < _LONGEST_CELL else last
