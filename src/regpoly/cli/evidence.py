"""The subcommands that say whether a saved model is adequate."""

import sys
from typing import Annotated

from typer import Option

from regpoly import options
from regpoly.cli import flags, saved
from regpoly.support import progress
from regpoly.support.atomic import check_output
from regpoly.support.names import printable
from regpoly.tables import ReadOptions


def anova(model_file: flags.ModelFile, key: saved.Key = None, json: flags.Json = False) -> None:
    """Print the analysis of variance, with lack of fit where rows repeat."""
    from regpoly.cli import summary

    model = saved.one_model(model_file, key)
    table = model.anova()
    found = {"target": model.target, "anova": saved.as_objects(table), "notes": table.notes}
    summary.show(found if json else table.text())


def residuals(
    model_file: flags.ModelFile,
    files: flags.Files,
    output: saved.TableOutput = None,
    target: saved.Target = None,
    weights: Annotated[str | None, Option(help="The weights' column. [default: as fitted]")] = None,
    key: saved.Key = None,
    delimiter: flags.Delimiter = None,
    decimal: flags.Decimal = None,
    skip: flags.Skip = None,
    date_format: flags.DateFormat = None,
    encoding: flags.Encoding = "utf-8",
    sheet: flags.Sheet = None,
    na_values: flags.NaValues = None,
    n_jobs: flags.Jobs = None,
) -> None:
    """Write the training table out again with each row's residual, leverage and outlier flag."""
    reading = ReadOptions(delimiter, decimal, skip, date_format, encoding, sheet, na_values)
    if output:
        check_output(output, [model_file])

    from regpoly.analysis.residuals import residuals_to_file
    from regpoly.support.parallel import linear_algebra

    model = saved.one_model(model_file, key)
    with linear_algebra(options.jobs_of(n_jobs)):
        table = saved.opened(model, files, reading, target or model.target)
        notes = residuals_to_file(model, table, output, target, weights)
    progress.listener.stage("")
    for note in notes:
        print(printable(note), file=sys.stderr)
