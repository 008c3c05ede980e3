"""Predictions and inverses for a table of any size, written as they are made."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from regpoly.axes import Date
from regpoly.model.model import Model
from regpoly.model.models import Models
from regpoly.predict.budget import Budget, column_in
from regpoly.predict.many import Evaluation
from regpoly.predict.prediction import Predictor
from regpoly.support import progress
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, counted, warn
from regpoly.tables.table import NUMBER, Chunk, Kind, Table
from regpoly.tables.writing import Compute, write_predictions

if TYPE_CHECKING:
    from regpoly.analysis.inverting.inverse import Inverter


def predict_to_file(
    model: Model, table: Table, output: Path | None,
    level: float | None, kind: str, weights: str | None, uncertainty: Any = None,
) -> None:  # fmt: skip
    """Add `prediction` to the table's columns, and with a `level`, `low` and `high` too.

    Where uncertainties are known, `uncertainty` follows: that of what the interval is for.
    """
    predictor, empty = Predictor(model), 0
    kinds = predictor.inputs.kinds(table)
    names = list(kinds)
    budget = Budget(model, table, level is None or kind == "confidence", weights, uncertainty)
    kinds |= {table.find(name): NUMBER for name in budget.columns if table.find(name) not in kinds}
    has_standard = bool(uncertainty or (level and model.info.uncertainties))

    def compute(chunk: Chunk) -> list[Floats]:
        nonlocal empty
        points = predictor.inputs.of_chunk(table, names, chunk)
        fitted = predictor.fitted(points)
        values = model.scale.inverse(fitted)
        empty += int(points.missing.sum())
        progress.listener.advance(chunk.rows)
        read = partial(column_in, table, chunk)
        ends = () if level is None else budget.band(points, fitted, level, read)
        return [values, *ends, *([budget.standard(points, fitted, read)] if has_standard else [])]

    added = ["prediction", *["low", "high"] * (level is not None), *["uncertainty"] * has_standard]
    _write(table, kinds, compute, added, output)
    predictor.warn()
    if empty:
        warn(f"the prediction is empty in {counted(empty, 'row')}, for want of an input's value.")


def predict_many_to_file(
    models: Models, table: Table, output: Path | None,
    level: float | None, kind: str, weights: str | None,
) -> None:  # fmt: skip
    """Add `prediction`, and with a `level`, `low` and `high`; of several, as `mass_prediction`."""
    evaluation, empty = Evaluation(models.members, table, level, kind == "confidence"), 0
    kinds = dict(evaluation.kinds)
    by = None if models.by is None else table.find(models.by)
    if by is not None:
        kinds[by] = evaluation.by_kind()
    weights, as_noise = evaluation.weighting(weights)
    if weights is not None:
        kinds[weights] = NUMBER

    def compute(chunk: Chunk) -> list[Floats]:
        nonlocal empty
        labels: Any = None if by is None else chunk.columns[by]
        noise = None if weights is None else as_noise(chunk.columns[weights], chunk.rows)
        found = evaluation.of_chunk(chunk, labels, noise)
        empty += int(np.isnan(found[0]).any(axis=0).sum())
        progress.listener.advance(chunk.rows)
        return [part for target in found.transpose(1, 0, 2) for part in target]

    parts = ["prediction"] if level is None else ["prediction", "low", "high"]
    prefixes = [f"{target}_" for target in models.targets] if models.members.has_targets else [""]
    _write(table, kinds, compute, [a + b for a in prefixes for b in parts], output)
    evaluation.warn()
    if empty:
        warn(f"a prediction is empty in {counted(empty, 'row')}, for want of a value or a model.")


def invert_to_file(
    inverter: "Inverter", table: Table, output: Path | None, target: str | None
) -> None:
    """Add `estimate`, `low` and `high`, which are empty without exactly one solution.

    Where uncertainties are known, `uncertainty` follows.
    """
    if isinstance(inverter.variable.column, Date):
        raise RegpolyError("the solutions are dates, which no added column holds. Use --json.")
    readings = table.find(target or inverter.model.target)
    added = ["estimate", "low", "high", *["uncertainty"] * inverter.shows_standard]
    inputs = inverter.held.inputs
    held = inputs.kinds(table) if inputs else {}
    kinds = held | dict.fromkeys([readings, *map(table.find, inverter.budget.columns)], NUMBER)

    def compute(chunk: Chunk) -> list[Floats]:
        encoded = inputs.of_chunk(table, list(held), chunk).encoded if inputs else None
        found = inverter.solve(chunk.columns[readings], partial(column_in, table, chunk), encoded)
        rows = [(np.nan,) * 4 if e.problem else (*e.solutions[0], e.uncertainty) for e in found]
        return list(np.array(rows, dtype=np.float64).reshape(-1, 4).T.copy())[: len(added)]

    _write(table, kinds, compute, added, output)
    inverter.warn()
    if inverter.note:
        warn(inverter.note)


def _write(
    table: Table, kinds: dict[str, Kind], compute: Compute, added: list[str], output: Path | None
) -> None:
    for note in table.notes_on(kinds):
        warn(note)
    write_predictions(table, kinds, compute, added, output)
