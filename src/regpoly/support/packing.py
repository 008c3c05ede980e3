"""Packed text as a stream of its bytes.

The packing is told by its first bytes, since a pipe has no name for Arrow or fsspec to go by.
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

    def __init__(self, packed: Any) -> None:
        self._packed, self._stream = packed, lzma.LZMADecompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            if self._stream.eof:
                more = self._stream.unused_data
                while not (packed := more.lstrip(b"\0")):
                    if not (more := self._packed.read(1 << 16)):
                        return 0
                self._stream = lzma.LZMADecompressor()
            elif (
                not (packed := self._packed.read(self._stream.needs_input << 16))
                and self._stream.needs_input
            ):
                raise EOFError("it ends in the middle of a stream")
            data = self._stream.decompress(packed, len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _only_member(packed: Any) -> Any:
    archive = zipfile.ZipFile(packed)
    names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/", name)]
    if len(names) != 1 or archive.getinfo(names[0]).flag_bits & 1:
        raise zipfile.BadZipFile("an archive must hold one text, without a password; unpack it")
    return archive.open(names[0])


_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,  # Arrow's refuses the zeros that may pad a file.
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": partial(pa.input_stream, compression="zstd"),
    rb"BZh[1-9]1AY&SY": partial(pa.input_stream, compression="bz2"),
    rb"\xfd7zXZ": lambda packed: io.BufferedReader(_XzStreams(packed)),
    rb"PK\x03\x04": _only_member,
}


def unpacker(signature: bytes) -> Callable[[Any], Any] | None:
    return next((own for sign, own in _UNPACKERS.items() if re.match(sign, signature)), None)
