"""Compressed text as a stream of its bytes.

The format is told by its first bytes, since a pipe has no name for Arrow or fsspec to go by.
"""

import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import pyarrow as pa

READING_ERRORS = (
    OSError, EOFError, NotImplementedError, lzma.LZMAError, zipfile.BadZipFile, zlib.error,
)  # fmt: skip


class _XzStreams(io.RawIOBase):
    """lzma.open stops in silence at the padding that the format allows between streams."""

    def __init__(self, source: Any) -> None:
        self._source, self._stream = source, lzma.LZMADecompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        text = data = b""
        while not text:
            if self._stream.eof:
                data = self._stream.unused_data
                while not (data := data.lstrip(b"\0")):
                    if not (data := self._source.read(1 << 16)):
                        return 0
                self._stream = lzma.LZMADecompressor()
            elif self._stream.needs_input and not (data := self._source.read(1 << 16)):
                raise EOFError("it ends in the middle of a stream")
            text, data = self._stream.decompress(data, len(buffer)), b""
        buffer[: len(text)] = text
        return len(text)


def _only_member(source: Any) -> Any:
    archive = zipfile.ZipFile(source)
    names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/", name)]
    if len(names) != 1 or archive.getinfo(names[0]).flag_bits & 1:
        raise zipfile.BadZipFile("an archive must hold one text, without a password; unpack it")
    return archive.open(names[0])


_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,  # Arrow's refuses the zeros that may pad a file.
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": partial(pa.input_stream, compression="zstd"),
    rb"BZh[1-9]1AY&SY": partial(pa.input_stream, compression="bz2"),
    rb"\xfd7zXZ": lambda source: io.BufferedReader(_XzStreams(source)),
    rb"PK\x03\x04": _only_member,
}


def decompressor(signature: bytes) -> Callable[[Any], Any] | None:
    return next((read for sign, read in _DECOMPRESSORS.items() if re.match(sign, signature)), None)
