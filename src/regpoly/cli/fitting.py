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
        named: dict[str, Any] = {k: texts and _names_in(table, texts) for k, texts in lists.items()}
        choices = choices_for(spec, replace(choices, **named))
        for path in (output, report):
            check_output(path, table.paths)
        targets = _names_in(table, targets) or targets
        target = targets[0] if len(targets) == 1 else targets
        if report:
            from regpoly.report import SAMPLE_ROWS
        sample_rows = SAMPLE_ROWS if report else 0
        if is_many(table, target, choices):
            from regpoly.fitting.many import fit_many

            model: Any = fit_many(table, target, choices, spec, reading, scheduler, sample_rows)
            sample: Any = model.members.samples
        else:
            with dataset(table, target, choices, reading, scheduler) as data:
                (fitted,) = fit_targets(data, spec)
                model = Model.of(fitted.model)
                announce(model.info.findings)
                sample = report and fitted.sample(sample_rows)
        page = _page(model, sample, table) if report else ""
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


def _page(model: Any, sample: Any, table: Table) -> str:
    """The report. Several models have a sample of rows for each level and target."""
    from regpoly.report import render, render_many

    progress.listener.stage("Drawing the report")
    command = shlex.join(["regpoly", *sys.argv[1:]])
    files = [path for path in table.paths if path != Path("-")]  # Its copy is among them too.
    if isinstance(model, Model):
        return render(model, sample, command=command, files=files)
    return render_many(model, lambda *pair: sample[pair], command=command, files=files)
