"""Version 2 of the model file, and the way to it from version 1."""

import msgspec

from regpoly.columns import IDENTITY, LOG, Date, Factor, Number, Power
from regpoly.model.info import Info
from regpoly.model.storage import version1
from regpoly.model.storage.version1 import Part, Polynomial, Uncertainty


class File(Part, frozen=True):
    format: str
    version: int
    target: str
    target_transform: Power
    columns: tuple[Number | Date | Factor, ...]
    polynomial: Polynomial
    info: Info
    uncertainty: Uncertainty


def upgraded(file: version1.File) -> File:
    """A logarithm becomes a transform. All else that is new has a default."""
    content = msgspec.to_builtins(file) | {"version": 2, "target_transform": IDENTITY}
    for column in content["columns"]:
        if column.pop("log", False):
            column["transform"] = LOG
    return msgspec.convert(content, File)
