"""Flags that several subcommands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from regpoly.tables.options import DEFAULTS, ReadOptions


def panel(title: str) -> Any:
    """A maker of options that the help lists under `title`."""
    return lambda help, *names, **more: Option(*names, help=help, rich_help_panel=title, **more)


Files = Annotated[
    list[str],
    Argument(
        metavar="FILE...", help="CSV, text, Parquet or Excel; a folder; - for standard input."
    ),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that `regpoly fit -o` wrote.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of text.")]
Level = Annotated[float, Option(help="The intervals' level.")]
IntervalKind = Annotated[
    str, Option(help="prediction (of a new measurement) or confidence (of the mean).")
]
Uncertainty = Annotated[
    list[str] | None,
    Option(help="Known standard uncertainties, each a column or a number: y=u_y,x=0.2."),
]
Jobs = Annotated[int | None, Option(help="Threads to use. [default: every core]")]

_reading = panel("Reading files")
_MARKERS = (
    "A cell that means missing, such as -999; repeat it for more. Replaces NA, ? and the rest."
)
_READING = {
    "delimiter": Annotated[str | None, _reading("The separator: a character, tab or space.")],
    "decimal": Annotated[str | None, _reading("The decimal mark: . or ,")],
    "skip": Annotated[int | None, _reading("Lines above the header.")],
    "date_format": Annotated[str | None, _reading("How dates are written, such as %d/%m/%Y.")],
    "encoding": Annotated[str, _reading("Any that Python knows, such as cp1252, gbk or utf-16.")],
    "sheet": Annotated[str | None, _reading("A workbook's sheet, by name or by number from 1.")],
    "na_values": Annotated[list[str] | None, _reading(_MARKERS, metavar="CELL")],
}


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the flags of `ReadOptions` in place of the command's parameter `reading`."""

    @wraps(command)
    def run(**given: Any) -> None:
        command(reading=ReadOptions(**{name: given.pop(name) for name in _READING}), **given)

    kept = [p for p in signature(command).parameters.values() if p.name != "reading"]
    added = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=getattr(DEFAULTS, name), annotation=hint)
        for name, hint in _READING.items()
    ]
    run.__signature__ = Signature([*kept, *added])  # type: ignore[attr-defined]
    return run
