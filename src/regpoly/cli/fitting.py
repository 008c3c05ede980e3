"""What `regpoly fit` does once its flags are read: fit, save, report and print."""

from pathlib import Path
from typing import Any

from regpoly.cli import summary
from regpoly.fitting.assembly import announce
from regpoly.fitting.pipeline import fit_targets
from regpoly.fitting.preparing import choices_for
from regpoly.options import jobs_of
from regpoly.rows.opening import dataset, is_many
from regpoly.rows.request import ColumnChoices
from regpoly.spec import Spec
from regpoly.support import progress
from regpoly.support.atomic import replacing
from regpoly.support.parallel import linear_algebra
from regpoly.tables import ReadOptions


def fit_files(
    files: list[str], targets: list[str], spec: Spec, choices: ColumnChoices, reading: ReadOptions,
    scheduler: str | None, n_jobs: int | None, output: Path | None, report: Path | None, json: bool,
) -> None:  # fmt: skip
    target, choices = targets[0] if len(targets) == 1 else targets, choices_for(spec, choices)
    model: Any
    page = ""
    with linear_algebra(jobs_of(n_jobs)):
        if is_many(files, target, choices):
            model, page = _fit_many(
                files, target, spec, choices, reading, scheduler, output, report
            )
        else:
            with dataset(files, target, choices, reading, scheduler, (output, report)) as data:
                (fitted,) = fit_targets(data, spec)
                announce(model := fitted.model)
                if report:
                    from regpoly.report import SAMPLE_ROWS, render

                    sample = fitted.data.rows.sample(SAMPLE_ROWS)
                    progress.listener.stage("Drawing the report")
                    page = render(model, sample)
    if output:
        model.save(output)
    if report:
        with replacing(report) as draft:
            draft.write_text(page, encoding="utf-8", errors="xmlcharrefreplace")
    summary.show(summary.as_object(model) if json else summary.as_text(model, output, report))


def _fit_many(
    files: list[str], target: str | list[str], spec: Spec, choices: ColumnChoices,
    reading: ReadOptions, scheduler: str | None, output: Path | None, report: Path | None,
) -> tuple[Any, str]:  # fmt: skip
    """The models, and the page of their report."""
    from regpoly.fitting.many import fit_many

    request = files, target, choices, spec, reading, scheduler, (output, report)
    if not report:
        return fit_many(*request), ""
    from regpoly.report import SAMPLE_ROWS, render_many

    models = fit_many(*request, sample_rows=SAMPLE_ROWS)
    progress.listener.stage("Drawing the report")
    return models, render_many(models, lambda level, target: models.samples[level, target])
