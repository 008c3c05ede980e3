"""Flags that several subcommands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def panel(title: str) -> Any:
    """A maker of options that the help lists under `title`."""

    def option(help: str, *names: str, **settings: Any) -> Any:
        return Option(*names, help=help, rich_help_panel=title, **settings)

    return option


_reading = panel("Reading files")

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

Delimiter = Annotated[str | None, _reading("The separator: a character, tab or space.")]
Decimal = Annotated[str | None, _reading("The decimal mark: . or ,")]
Skip = Annotated[int | None, _reading("Lines above the header.")]
DateFormat = Annotated[str | None, _reading("How dates are written, such as %d/%m/%Y.")]
Encoding = Annotated[str, _reading("Any that Python knows, such as cp1252, gbk or utf-16.")]
Sheet = Annotated[str | None, _reading("A workbook's sheet, by name or by number from 1.")]
NaValues = Annotated[
    list[str] | None,
    _reading(
        "A cell that means missing, such as -999; repeat it for more. Replaces NA, ? and the rest.",
        "--na-values",
        metavar="CELL",
    ),
]
