"""What `regpoly fit` does once its flags are read: fit, save, report and print."""

import shlex
import sys
from pathlib import Path
from typing import Any

from regpoly.cli import summary
from regpoly.fitted.finding import announce
from regpoly.fitting.pipeline import fit_targets
from regpoly.fitting.preparing import choices_for
from regpoly.model.model import Model
from regpoly.options import jobs_of
from regpoly.rows.opening import dataset, is_many
from regpoly.rows.request import ColumnChoices
from regpoly.rows.roles import has
from regpoly.spec import Spec
from regpoly.support import progress
from regpoly.support.atomic import check_output, replacing
from regpoly.support.parallel import linear_algebra
from regpoly.tables import ReadOptions, open_table
from regpoly.tables.table import Table


def fit_files(
    files: list[str], targets: list[str], spec: Spec, choices: ColumnChoices, reading: ReadOptions,
    scheduler: str | None, n_jobs: int | None, output: Path | None, report: Path | None, json: bool,
) -> None:  # fmt: skip
    choices = choices_for(spec, choices)
    with linear_algebra(jobs_of(n_jobs)):
        table = open_table(files, reading)
        for path in filter(None, (output, report)):
            check_output(path, table.paths)
        target = _target_in(table, targets)
        fit = _fit_many if is_many(table, target, choices) else _fit_one
        model, page = fit(table, target, spec, choices, reading, scheduler, bool(report))
    if output:
        model.save(output)
    if report:
        with replacing(report) as draft:
            draft.write_text(page, encoding="utf-8", errors="xmlcharrefreplace")
    summary.show(summary.as_object(model) if json else summary.as_text(model, output, report))


def _target_in(table: Table, given: list[str]) -> str | list[str]:
    """Commas divide a name that no column has."""
    names = [name for text in given for name in ([text] if has(table, text) else text.split(","))]
    return names[0] if len(names) == 1 else names


def _fit_one(
    table: Table, target: str | list[str], spec: Spec, choices: ColumnChoices,
    reading: ReadOptions, scheduler: str | None, with_report: bool,
) -> tuple[Any, str]:  # fmt: skip
    """The model, and the page of its report."""
    with dataset(table, target, choices, reading, scheduler) as data:
        (fitted,) = fit_targets(data, spec)
        model = Model.of(fitted.model)
        announce(model.info.findings)
        if not with_report:
            return model, ""
        from regpoly.report import SAMPLE_ROWS, render

        sample = fitted.sample(SAMPLE_ROWS)
    progress.listener.stage("Drawing the report")
    return model, render(model, sample, **_origin(table))


def _fit_many(
    table: Table, target: str | list[str], spec: Spec, choices: ColumnChoices,
    reading: ReadOptions, scheduler: str | None, with_report: bool,
) -> tuple[Any, str]:  # fmt: skip
    from regpoly.fitting.many import fit_many

    if not with_report:
        return fit_many(table, target, choices, spec, reading, scheduler), ""
    from regpoly.report import SAMPLE_ROWS, render_many

    models = fit_many(table, target, choices, spec, reading, scheduler, sample_rows=SAMPLE_ROWS)
    progress.listener.stage("Drawing the report")
    samples = models.members.samples
    return models, render_many(models, lambda *pair: samples[pair], **_origin(table))


def _origin(table: Table) -> dict[str, Any]:
    """For the report. Standard input is among the paths as its copy, too."""
    files = [path for path in table.paths if path != Path("-")]
    return {"command": shlex.join(["regpoly", *sys.argv[1:]]), "files": files}
