"""What the subcommands that use a saved model share."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import regpoly
from regpoly.support.errors import RegpolyError, listed, warn
from regpoly.tables import ReadOptions

if TYPE_CHECKING:
    from regpoly.model.model import Model
    from regpoly.support.records import Records
    from regpoly.tables.table import Table

Key = Annotated[
    str | None,
    Option("--model", metavar="KEY", help="Of a file with several models, a target or a level."),
]
TableOutput = Annotated[
    Path | None, Option("--output", "-o", help="CSV or .parquet. [default: standard output]")
]
Target = Annotated[str | None, Option(help="The measured column, if not named as the target.")]
Bounds = Annotated[
    list[str] | None,
    Option(help="NAME=LOW..HIGH, or NAME=VALUE to hold an input. Repeat it for others."),
]


def loaded(path: Path, key: str | None, target: str | None = None) -> Any:
    """A Model, or without a key whatever the file holds. `target` is the flag of that name."""
    found = regpoly.load(path)
    if key is None:
        if target and not isinstance(found, regpoly.Model):
            raise RegpolyError("--target is for one model. Choose one with --model.")
        return found
    if isinstance(found, regpoly.Model):
        raise RegpolyError(f"{path} holds one model. Leave --model out.")
    return regpoly.Model.of(found.members.pick(key))


def one_model(path: Path, key: str | None, remedy: str = "Choose") -> "Model":
    found = loaded(path, key)
    if not isinstance(found, regpoly.Model):
        raise RegpolyError(
            f"{path} holds {len(found):,} models, and this takes one. {remedy} one with "
            f"--model: {listed(map(spelled, found))}."
        )
    return found


def spelled(key: Any) -> str:
    """As --model takes it."""
    return key if isinstance(key, str) else ",".join(key)


def targets(model: Any, target: str | None) -> tuple[str, ...]:
    return (target or model.target,) if isinstance(model, regpoly.Model) else model.targets


def opened(model: Any, files: list[str], reading: ReadOptions, *targets: str) -> "Table":
    """Unless told otherwise, with the markers of missing values that the fit used."""
    from regpoly.tables import open_table

    first = model if isinstance(model, regpoly.Model) else next(iter(model.values()))
    if reading.na_values is None:
        reading = replace(reading, na_values=first.info.reading.na_values)
    table = open_table(files, reading.naming(targets, [column.name for column in first.columns]))
    for note in table.notes:
        warn(note)
    return table


def as_objects(table: "Records[Any]") -> list[dict[str, Any]]:
    return [row._asdict() for row in table]


def show(content: str | dict[str, Any]) -> None:
    """As `summary.show`, whose imports the help must not wait for."""
    from regpoly.cli import summary

    summary.show(content)


def show_table(table: "Records[Any]", json: bool, name: str, **about: Any) -> None:
    show(about | {name: as_objects(table), "notes": table.notes} if json else table.text())
