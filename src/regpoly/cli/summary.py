"""What the command prints about a model, as text for a terminal or as JSON."""

import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from regpoly.document import record, record_of_many, summary, summary_of_many
from regpoly.model.model import Model
from regpoly.support import progress
from regpoly.support.names import printable_lines

if TYPE_CHECKING:
    from regpoly.model.models import Models


def show(content: str | dict[str, Any]) -> None:
    progress.listener.stage("")
    if isinstance(content, str):
        print(printable_lines(content), flush=True)
    else:
        sys.stdout.buffer.write(msgspec.json.encode(content, enc_hook=_plain) + b"\n")
        sys.stdout.flush()


def _plain(value: Any) -> Any:
    if isinstance(value, np.datetime64):
        return None if np.isnat(value) else str(value)
    return value.item()


def as_object(model: "Model | Models") -> dict[str, Any]:
    return record(model) if isinstance(model, Model) else record_of_many(model.members)


def as_text(
    model: "Model | Models",
    output: Path | None = None,
    report: Path | None = None,
    whole: bool = False,
) -> str:
    """A terminal too narrow for an equation gets a term to a line; a file or a pipe never."""
    page = (
        summary(model, whole) if isinstance(model, Model) else summary_of_many(model.members, whole)
    )
    text = page.text(shutil.get_terminal_size().columns if sys.stdout.isatty() else None)
    written = [f"{what} {path}" for what, path in (("Model:", output), ("Report:", report)) if path]
    return "\n".join([text, "", *written]) if written else text
