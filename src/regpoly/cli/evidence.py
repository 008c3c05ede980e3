"""The subcommands that say whether a saved model is adequate."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from regpoly.cli import flags, saved
from regpoly.options import jobs_of
from regpoly.support import progress
from regpoly.support.atomic import check_output
from regpoly.support.names import printable
from regpoly.tables import ReadOptions

# Errors end with 1, and mistaken flags with 2.
_FAILED = 3


def anova(model_file: flags.ModelFile, key: saved.Key = None, json: flags.Json = False) -> None:
    """Print the analysis of variance, with lack of fit where rows repeat."""
    model = saved.one_model(model_file, key)
    saved.show_table(model.anova(), json, "anova", target=model.target)


@flags.reads_files
def residuals(
    reading: ReadOptions,
    model_file: flags.ModelFile,
    files: flags.Files,
    output: saved.TableOutput = None,
    target: saved.Target = None,
    weights: Annotated[str | None, Option(help="The weights' column. [default: as fitted]")] = None,
    key: saved.Key = None,
    n_jobs: flags.Jobs = None,
) -> None:
    """Write the training table out again with each row's residual, leverage and outlier flag."""
    check_output(output, [model_file])

    from regpoly.analysis.residuals import residuals_to_file
    from regpoly.support.parallel import linear_algebra

    model = saved.one_model(model_file, key)
    with linear_algebra(jobs_of(n_jobs)):
        table = saved.opened(model, files, reading, target or model.target)
        notes = residuals_to_file(model, table, output, target, weights)
    progress.listener.stage("")
    for note in notes:
        print(printable(note), file=sys.stderr)


@flags.reads_files
def verify(
    reading: ReadOptions,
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
) -> None:
    """Judge a model on reference readings. The exit status is 0 for a pass, and 3 for a failure."""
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
    saved.show(facts if json else found.text())
    if not found.passed:
        raise SystemExit(_FAILED)


def _verdict(found: Any) -> dict[str, Any]:
    return {"passed": found.passed, "max_error": found.max_error, "tolerance": found.tolerance}
