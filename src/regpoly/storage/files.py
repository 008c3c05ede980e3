"""Writing and reading model files, of any version."""

import os
from pathlib import Path

import msgspec
import numpy as np

from regpoly.fitted.fitted import Fitted
from regpoly.storage.migrations import MIGRATIONS
from regpoly.storage.parts import FORMAT, VERSION, File, file_of, model_of
from regpoly.support.atomic import replacing
from regpoly.support.errors import RegpolyError
from regpoly.support.limits import MAX_MODEL_BYTES

MODELS_FORMAT = "regpoly models"


class _Header(msgspec.Struct):
    format: str
    version: int


def encoded(model: Fitted) -> bytes:
    # A line for each part keeps the file readable without spreading every number over a line.
    whole = msgspec.json.encode(file_of(model), enc_hook=np.generic.item)
    parts = msgspec.json.decode(whole, type=dict[str, msgspec.Raw]).items()
    lines = [b' "%s": %s' % (name.encode(), msgspec.json.encode(part)) for name, part in parts]
    return b"{\n" + b",\n".join(lines) + b"\n}\n"


def write(path: str | os.PathLike[str], model: Fitted) -> None:
    if len(content := encoded(model)) > MAX_MODEL_BYTES:
        raise RegpolyError(f"{_too_large(path, len(content))} Fit fewer terms.")
    with replacing(path) as draft:
        draft.write_bytes(content)


def read(path: str | os.PathLike[str]) -> bytes:
    try:
        if (size := Path(path).stat().st_size) > MAX_MODEL_BYTES:
            raise RegpolyError(f"{_too_large(path, size)} Check that it is a model file.")
        with open(path, "rb") as stream:
            text = stream.read(size or MAX_MODEL_BYTES)
    except OSError as error:
        raise RegpolyError(f"cannot read {path}: {error.strerror}. Check the name.") from None
    return text


def format_of(text: bytes) -> str | None:
    try:
        return msgspec.json.decode(text, type=_Header).format
    except (ValueError, RecursionError):
        return None


def decoded(text: bytes, path: str) -> Fitted:
    """`path` is what to call the text in a message."""
    try:
        header = msgspec.json.decode(text, type=_Header)
        if header.format != FORMAT or header.version < 1:
            raise ValueError("its format is not regpoly's")
        if header.version <= VERSION:
            return model_of(msgspec.json.decode(_current(text, header.version), type=File))
    except (msgspec.DecodeError, ValueError, RecursionError, OverflowError) as error:
        raise RegpolyError(
            f"{path} is damaged, or is not a regpoly model file ({error}). "
            "Restore it from a copy, or fit the model again."
        ) from None
    raise RegpolyError(
        f"{path} has format version {header.version}, from a newer regpoly; this one reads up to "
        f"version {VERSION}. Upgrade regpoly."
    )


def _current(text: bytes, version: int) -> bytes:
    if version == VERSION:
        return text
    content = msgspec.json.decode(text)
    try:
        for earlier in range(version, VERSION):
            MIGRATIONS[earlier](content)
    except (AttributeError, LookupError, TypeError) as error:
        raise ValueError(f"it is not laid out as version {version} was") from error
    return msgspec.json.encode(content)


def _too_large(path: object, size: int) -> str:
    return f"{path} takes {size / 2**20:,.0f} MiB; the limit is {MAX_MODEL_BYTES >> 20:,} MiB."
