"""Files and data frames as tables. Names load on use, so that `ReadOptions` costs no NumPy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from regpoly.tables.options import ReadOptions

if TYPE_CHECKING:
    from regpoly.tables.frames import FrameTable
    from regpoly.tables.opening import open_table
    from regpoly.tables.writing import write_predictions

__all__ = ["FrameTable", "ReadOptions", "open_table", "write_predictions"]

_HOMES = {"FrameTable": "frames", "open_table": "opening", "write_predictions": "writing"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
