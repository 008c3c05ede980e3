"""The subcommands that use a saved model."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import regpoly
from regpoly import options
from regpoly.cli import flags, parsing
from regpoly.support import checks, progress
from regpoly.support.atomic import check_output, replacing
from regpoly.support.errors import RegpolyError, warn
from regpoly.tables import ReadOptions

Output = Annotated[Path | None, Option("--output", "-o", help="[default: standard output]")]


def predict(
    model_file: flags.ModelFile,
    files: flags.Files,
    output: Annotated[
        Path | None, Option("--output", "-o", help="CSV or .parquet. [default: standard output]")
    ] = None,
    interval: Annotated[bool, Option("--interval", help="Add the columns low and high.")] = False,
    level: flags.Level = 0.95,
    kind: flags.IntervalKind = "prediction",
    weights: Annotated[str | None, Option(help="A column of the new rows' weights.")] = None,
    delimiter: flags.Delimiter = None,
    decimal: flags.Decimal = None,
    skip: flags.Skip = None,
    date_format: flags.DateFormat = None,
    encoding: flags.Encoding = "utf-8",
    sheet: flags.Sheet = None,
    n_jobs: flags.Jobs = None,
) -> None:
    """Write a table out again, row for row, with a `prediction` column."""
    checks.require_one_of("--kind", ("prediction", "confidence"), kind)
    if not interval and (level != 0.95 or kind != "prediction" or weights):
        raise RegpolyError("--level, --kind and --weights describe intervals. Add --interval.")
    reading = ReadOptions(delimiter, decimal, skip, date_format, encoding, sheet)
    if output:
        check_output(output, [model_file])

    from regpoly.model.streaming import predict_to_file
    from regpoly.support.parallel import linear_algebra, thread_count
    from regpoly.tables import open_table

    model = regpoly.load(model_file)
    with linear_algebra(options.jobs_of(n_jobs)):
        table = open_table(files, reading, thread_count())
        for note in table.notes:
            warn(note)
        progress.listener.stage("Predicting" if output else "", table.expected_rows)
        predict_to_file(model, table, output, level if interval else None, kind, weights)


def show(model_file: flags.ModelFile, level: flags.Level = 0.95, json: flags.Json = False) -> None:
    """Print a saved model: how it was chosen, its whole equation and its coefficients."""
    from regpoly.cli import summary

    model = regpoly.load(model_file)
    checks.require(0 < level < 1, "--level", "between 0 and 1, such as 0.95", level)
    try:
        table = model.coefficients(level)
        text, rows = str(table), [row._asdict() for row in table]
    except RegpolyError as error:
        text, rows = f"No standard errors: {error}", []
    if json:
        summary.show(summary.as_object(model) | {"coefficients": rows})
    else:
        warnings = "".join(f"\n\nwarning: {message}" for message in model.info.warnings)
        summary.show(f"{summary.as_text(model, whole=True)}\n\n{text}{warnings}")


def export(
    model_file: flags.ModelFile,
    to: Annotated[str, Option(help="python, c, c-float, javascript, sql, excel, latex or sympy.")],
    output: Output = None,
    name: Annotated[str, Option(help="The function's name.")] = "predict",
    cells: Annotated[str | None, Option(help="For excel, the inputs' cells, as A2,B2.")] = None,
) -> None:
    """Write a model as code that does not need regpoly."""
    if output:
        check_output(output, [model_file])
    code = regpoly.load(model_file).export(to, name=name, cells=parsing.names(cells))
    encoded = (code.rstrip("\n") + "\n").encode()
    if output:
        with replacing(output) as draft:
            draft.write_bytes(encoded)
    else:
        sys.stdout.buffer.write(encoded)


def invert(
    model_file: flags.ModelFile,
    values: Annotated[list[float], Argument(metavar="Y...", help="Values of the target.")],
    level: flags.Level = 0.95,
    kind: flags.IntervalKind = "prediction",
    weight: Annotated[float | None, Option(help="The measurement's weight.")] = None,
    bounds: Annotated[str | None, Option(help="Look in LOW..HIGH, not the training range.")] = None,
    json: flags.Json = False,
) -> None:
    """Find x from y, with its interval, for a model of one input."""
    from regpoly.cli import summary

    model: Any = regpoly.load(model_file)
    ends = None if bounds is None else parsing.interval(bounds)
    found = [model.invert(y, level, kind=kind, weight=weight, bounds=ends) for y in values]
    if json:
        results = [
            asdict(own) | {"solutions": [s._asdict() for s in own.solutions]} for own in found
        ]
        summary.show({"target": model.target, "results": results})
    else:
        summary.show("\n".join(summary.of_inversion(model, own) for own in found))
    if not all(own.solutions for own in found):
        raise SystemExit(1)


def optimize(
    model_file: flags.ModelFile,
    goal: Annotated[str, Option(help="max or min.")] = "max",
    bounds: Annotated[
        list[str] | None,
        Option(help="NAME=LOW..HIGH, or NAME=VALUE to hold an input. Repeat it for others."),
    ] = None,
    json: flags.Json = False,
) -> None:
    """Find the inputs at which the model is highest or lowest, for each level of its factors."""
    from regpoly.cli import summary

    model: Any = regpoly.load(model_file)
    found = model.optimize(goal, parsing.bounds(bounds))
    if json:
        summary.show({"target": model.target, "goal": goal, "optima": list(map(asdict, found))})
    else:
        title = f"{'Maximum' if goal == 'max' else 'Minimum'} {model.target} ="
        summary.show("\n\n".join(f"{title} {optimum}" for optimum in found))
