"""The subcommands that say whether a saved model is adequate."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from regpoly import options
from regpoly.cli import flags, saved
from regpoly.support import progress
from regpoly.support.atomic import check_output
from regpoly.support.names import printable
from regpoly.tables import ReadOptions

# Errors end with 1, and mistaken flags with 2.
_FAILED = 3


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


def verify(
    model_file: flags.ModelFile,
    files: flags.Files,
    tolerance: Annotated[
        str, Option(help="In the target's units, or as 0.5% of the reading, or as 0.1%FS.")
    ],
    full_scale: Annotated[
        float | None, Option(help="What %FS is of. [default: the readings' span]")
    ] = None,
    report: Annotated[Path | None, Option(help="Write an HTML report here.")] = None,
    target: saved.Target = None,
    key: saved.Key = None,
    json: flags.Json = False,
    delimiter: flags.Delimiter = None,
    decimal: flags.Decimal = None,
    skip: flags.Skip = None,
    date_format: flags.DateFormat = None,
    encoding: flags.Encoding = "utf-8",
    sheet: flags.Sheet = None,
    na_values: flags.NaValues = None,
) -> None:
    """Judge a model on reference readings. The exit status is 0 for a pass, and 3 for a failure."""
    from regpoly.cli import summary

    reading = ReadOptions(delimiter, decimal, skip, date_format, encoding, sheet, na_values)
    if report:
        check_output(report, [model_file])
    model = saved.loaded(model_file, key, target)
    table = saved.opened(model, files, reading, *saved.targets(model, target))
    named = [target] if target else []
    found = model.verify(table, *named, tolerance=tolerance, full_scale=full_scale)
    if report:
        from regpoly.report import write_report

        write_report(model, table, report, y=target, verification=found)
    units = [{"model": name, **_verdict(unit)} for name, unit in found.units.items()]
    facts = _verdict(found) | {"units": units, "readings": saved.as_objects(found)}
    summary.show(facts if json else found.text())
    if not found.passed:
        raise SystemExit(_FAILED)


def _verdict(found: Any) -> dict[str, Any]:
    return {"passed": found.passed, "max_error": found.max_error, "tolerance": found.tolerance}
