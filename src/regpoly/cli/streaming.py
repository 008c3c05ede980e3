"""Predictions and inverses for a table of any size, written as they are made."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from regpoly.analysis.inverting.inverse import Inverter
from regpoly.axes import Date
from regpoly.model.model import Model
from regpoly.predict.budget import Budget, column_in
from regpoly.predict.prediction import Predictor
from regpoly.support import progress
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, counted, warn
from regpoly.tables import write_predictions
from regpoly.tables.table import NUMBER, Chunk, Table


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
    for note in table.notes_on(kinds):
        warn(note)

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
    write_predictions(table, kinds, compute, added, output)
    predictor.warn()
    if empty:
        warn(f"the prediction is empty in {counted(empty, 'row')}, for want of an input's value.")


def invert_to_file(
    inverter: Inverter, table: Table, output: Path | None, target: str | None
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
    for note in table.notes_on(kinds):
        warn(note)

    def compute(chunk: Chunk) -> list[Floats]:
        encoded = inputs.of_chunk(table, list(held), chunk).encoded if inputs else None
        found = inverter.solve(chunk.columns[readings], partial(column_in, table, chunk), encoded)
        rows = [(np.nan,) * 4 if e.problem else (*e.solutions[0], e.uncertainty) for e in found]
        return list(np.array(rows, dtype=np.float64).reshape(-1, 4).T.copy())[: len(added)]

    write_predictions(table, kinds, compute, added, output)
    inverter.warn()
    if inverter.note:
        warn(inverter.note)
