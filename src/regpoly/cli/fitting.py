"""What `regpoly fit` does once its flags are read: fit, save, report and print."""

import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from regpoly.cli import parsing, summary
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
    with linear_algebra(jobs_of(n_jobs)):
        others = [*_either_way(choices.features or ()), choices.groups, choices.by]
        table = open_table(files, reading.naming(_either_way(targets), others))
        lists = {key: getattr(choices, key) for key in ("features", "exclude", "categorical")}
        named: dict[str, Any] = {key: own and _names_in(table, own) for key, own in lists.items()}
        choices = choices_for(spec, replace(choices, **named))
        for path in filter(None, (output, report)):
            check_output(path, table.paths)
        targets = _names_in(table, targets) or targets
        target = targets[0] if len(targets) == 1 else targets
        fit = _fit_many if is_many(table, target, choices) else _fit_one
        model, page = fit(table, target, spec, choices, reading, scheduler, bool(report))
    if output:
        model.save(output)
    if report:
        with replacing(report) as draft:
            draft.write_text(page, encoding="utf-8", errors="xmlcharrefreplace")
    summary.show(summary.as_object(model) if json else summary.as_text(model, output, report))


def _either_way(texts: Sequence[str]) -> list[str]:
    """Until the header is found, a comma may divide two names or belong to one."""
    return list(dict.fromkeys([*texts, *(parsing.all_names(list(texts)) or ())]))


def _names_in(table: Table, texts: Sequence[str]) -> list[str]:
    """Commas divide names, except within the name of a column."""
    names = []
    for text in texts:
        parts = text.split(",") if '"' not in text or has(table, text) else []
        names += [] if parts else parsing.names(text) or []
        while parts:
            whole = (n for n in range(len(parts), 1, -1) if has(table, ",".join(parts[:n])))
            count = next(whole, 1)
            names, parts = [*names, ",".join(parts[:count]).strip()], parts[count:]
    return list(filter(None, names))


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
