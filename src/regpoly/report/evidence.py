"""The tables that a model is judged by: its coefficients, its variance and its rows."""

import math
from typing import Any

import numpy as np

from regpoly.analysis.coefficients import Coefficient, CoefficientTable
from regpoly.analysis.residuals import read_back
from regpoly.analysis.shortening import length
from regpoly.analysis.verification import Verification
from regpoly.axes import Factor, Number
from regpoly.document.blocks import MOST_TABLE_ROWS, Table
from regpoly.document.figures import place
from regpoly.document.spelling import number, sentence
from regpoly.fitted.wording import threshold_of
from regpoly.model.model import Model
from regpoly.model.models import Models
from regpoly.plots.sample import Sample
from regpoly.plots.slices import Input, most_influential
from regpoly.support.errors import RegpolyError, counted
from regpoly.support.records import Records

_MOST_POINTS, _SHOWN_INPUTS, _DISCOUNTED = 100, 6, 10
_MOST_COEFFICIENTS, _CLEAREST, _MOST_MODELS = 3_000, 30, 500
_HEADINGS = {
    "sum_sq": "sum of squares", "mean_sq": "mean square", "f": "F", "p_value": "p",
    "train_rmse": "training RMSE", "cv_rmse": "cross-validated RMSE", "r_squared": "R²",
}  # fmt: skip


def _is_small(model: Model) -> bool:
    """Whether work that grows with the square of the terms stays quicker than the fit was."""
    spread = model.uncertainty.spread
    return spread is not None and len(spread.mean) <= _MOST_COEFFICIENTS


def coefficients(model: Model) -> list[Table]:
    """The equation's, and for a surface whose zero is outside the data the coded ones too."""
    if model.uncertainty.spread is not None and not _is_small(model):
        return [Table(notes=["There are too many to list here. model.coefficients() gives them."])]
    try:
        table = model.coefficients()
    except RegpolyError as refusal:
        return [Table(notes=[f"There is no table: {refusal}"])]
    exact = (
        "Standard errors, intervals and p-values are exact, for independent normal errors: this "
        "is least squares on terms that were fixed beforehand."
    )
    tables = [_of_coefficients(table, [exact] * table.exact + list(table.notes))]
    if table.p_at_centre and len(model.columns) > 1 and len(table) <= MOST_TABLE_ROWS:
        coded = model.coefficients(coded=True)
        notes = [note for note in coded.notes if note not in table.notes]
        tables.append(_of_coefficients(coded, notes, "In coded units"))
    return tables


def _of_coefficients(table: CoefficientTable, notes: list[str], title: str = "") -> Table:
    shown = list(range(len(table)))
    if len(table) > MOST_TABLE_ROWS:
        clearest = np.argsort([-_clearness(row) for row in table], kind="stable")
        shown = np.sort(clearest[:_CLEAREST]).tolist()
        notes.append(
            f"These are the {_CLEAREST} of {len(table):,} coefficients that are largest beside "
            "their standard errors, and make no equation. model.coefficients() gives them all."
        )
    head = table.heading()
    return Table(
        head, [_coefficient_cells(table[i])[: len(head)] for i in shown], notes, title=title
    )


def _clearness(row: Coefficient) -> float:
    return abs(row.value) / row.std_error if row.std_error else math.inf


def _coefficient_cells(row: Coefficient) -> list[str]:
    term = "constant" if row.term == "1" else row.term
    bounds = number(row.low, 5), number(row.high, 5)
    p_value = "< 1e-300" if row.p_value == 0 else number(row.p_value, 2)
    return [term, number(row.value, 7), number(row.std_error, 3), *bounds, p_value]


def _written(records: Records[Any]) -> list[list[str]]:
    """The heading, and then each row."""
    return [[_HEADINGS.get(name, name) for name in records.heading()], *map(records.cells, records)]


def overview(models: Models) -> Table:
    head, *rows = _written(models.overview())
    return Table(head, rows, most=_MOST_MODELS)


def failures(models: Models) -> Table:
    rows = [
        [", ".join(key) if isinstance(key, tuple) else key, sentence(why)]
        for key, why in models.failures.items()
    ]
    return Table(["model", "why"], rows, words=1, most=_MOST_MODELS)


def anova(model: Model) -> list[Table]:
    if not _is_small(model):
        return []
    try:
        found = model.anova()
    except RegpolyError:
        return []
    columns = (column for column in zip(*_written(found), strict=True) if any(column[1:]))
    head, *rows = zip(*columns, strict=True)
    return [Table(head, rows, found.notes)]


def discounted(model: Model) -> list[Table]:
    if (set_aside := model.info.huber or model.info.wild) is None or not model.info.discounted:
        return []
    rows = [
        [place(model, row or ""), number(residual, 3), number(weight, 2)]
        for _, row, residual, weight in model.info.discounted[:_DISCOUNTED]
    ]
    note = (
        f"The Huber loss discounts the {counted(set_aside.count, 'row')} whose residuals pass "
        f"{threshold_of(set_aside, model.info.reweighted)}. "
        "Normal noise alone takes 18% of rows that far."
    )
    if model.info.huber is None:
        note = f"The fit leaves {counted(set_aside.count, 'wild row')} out of account."
    rest = f" These are the worst {len(rows)}." * (len(rows) < set_aside.count)
    return [Table(["row", "residual", "weight kept"], rows, [note + rest])]


def verified(verification: Verification) -> Table:
    """Its readings. Where there are too many to list, those that failed come first."""
    rows = list(verification)
    if len(rows) > _MOST_POINTS:
        rows.sort(key=lambda row: row.passed is not False)
    failed = [at for at, row in enumerate(rows[:_MOST_POINTS]) if row.passed is False]
    cells, notes = list(map(verification.cells, rows)), verification.notes[:-1]
    return Table(verification.heading(), cells, notes, marked=failed, most=_MOST_POINTS)


def points(sample: Sample) -> list[Table]:
    """Every row, where they are few. For one input, also what the curve reads back from each."""
    model, given = sample.model, sample.given
    if sample.total > _MOST_POINTS or len(sample) < sample.total:
        return []
    inputs, found = most_influential(sample, _SHOWN_INPUTS), sample.diagnosis
    columns = [
        ("row", [str(row + 1) for row in given.positions()]),
        *((along.column.name, _settings(along, sample)) for along in inputs),
        (model.target, [number(value, 8) for value in given.y]),
        ("predicted", [number(value, 6) for value in sample.predicted]),
        ("residual", [number(value, 3) for value in given.y - sample.predicted]),
        ("studentized", _fixed(found["studentized"], 2)),
        ("leverage", _fixed(found["leverage"], 3)),
    ]
    notes = [
        "Rows count from 1, in the order of the data. Messages give a file's line instead, and "
        "count the rows of data in memory from 0."
    ]
    if len(model.columns) == 1 and isinstance(model.columns[0], Number) and length(model):
        read, percent = read_back(model, sample.points, given.y)
        columns += [("read back", [number(x, 6) for x in read]), ("error %", _fixed(percent, 2))]
        notes.append(
            f"Read back is the {model.features[0]} at which the curve has the row's value."
        )
    if len(inputs) < len(model.columns):
        notes.append(f"Only the {len(inputs)} most influential inputs are shown.")
    outliers = np.flatnonzero(found["outlier"]).tolist()
    notes += ["A row in bold is an outlier, at 5% over all the rows."] * bool(outliers)
    head, *rows = zip(*([name, *cells] for name, cells in columns), strict=True)
    return [Table(head, rows, [" ".join(notes)], marked=outliers, most=_MOST_POINTS)]


def _settings(along: Input, sample: Sample) -> list[str]:
    places = sample.settings[:, along.position]
    if isinstance(along.column, Factor):
        return [along.column.levels[int(level)] for level in places]
    return [number(value, 8) for value in along.shown(places)]


def _fixed(values: np.ndarray, decimals: int) -> list[str]:
    return [f"{v:.{decimals}f}" if abs(v) < 1e4 else number(v, 3) for v in values.tolist()]
