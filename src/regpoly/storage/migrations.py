"""From each released version of the model file to the next. All that is new has a default."""

from collections.abc import Callable
from typing import Any

Content = dict[str, Any]


def _from_1(content: Content) -> None:
    """A logarithm becomes a transform."""
    for column in content["columns"]:
        if column.pop("log", False):
            column["transform"] = {"power": 0.0, "shift": 0.0}


def _from_2(content: Content) -> None:
    """Warnings and notes become findings, whose kinds were not recorded."""
    if content.get("target_transform") is None:
        content.pop("target_transform", None)
    info = content["info"]
    of_adequacy = (info.get("adequacy") or {}).pop("warnings", ())
    levels = [
        (text, "adequacy" if text in of_adequacy else "warning") for text in info.pop("warnings")
    ]
    levels += [(text, "note") for text in info.pop("notes", ())]
    info["findings"] = [{"kind": "saved", "text": text, "level": level} for text, level in levels]
    search = info["search"]
    if search and info.get("term_source") == "adaptive":
        long = [
            candidate
            for candidate in search["candidates"]
            if candidate[2] == 1 and candidate[0] == info["degree"]
        ]
        for candidate in (search["chosen"], *long[-1:]):
            candidate.append("adaptive")


MIGRATIONS: dict[int, Callable[[Content], None]] = {1: _from_1, 2: _from_2}
