"""Predictions for a table of any size, written as they are made."""

from pathlib import Path

import numpy as np

from regpoly.model.model import Model
from regpoly.rows.encoding import as_floats
from regpoly.support import progress
from regpoly.support.compiled import Floats
from regpoly.support.errors import counted, warn
from regpoly.tables import write_predictions
from regpoly.tables.table import NUMBER, Chunk, Table


def predict_to_file(
    model: Model, table: Table, output: Path | None,
    level: float | None, kind: str, weights: str | None,
) -> None:  # fmt: skip
    """Add `prediction` to the table's columns, and with a `level`, `low` and `high` too."""
    inputs, empty = model._inputs(), 0
    kinds = inputs.kinds(table)
    names, noise = list(kinds), np.zeros(1)
    if weights is not None:
        weights = table.find(weights)
        kinds[weights] = NUMBER
    elif level is not None and kind == "prediction":
        noise = model._noise(None, None, 1)

    def compute(chunk: Chunk) -> list[Floats]:
        nonlocal empty
        x, missing = inputs.of_chunk(table, names, chunk)
        values = model._values((x, missing))
        empty += int(missing.sum())
        progress.listener.advance(chunk.rows)
        if level is None:
            return [values]
        own = noise
        if weights is not None and kind == "prediction":
            own = model._noise(None, as_floats(chunk.columns[weights]), chunk.rows)
        half = model.uncertainty.half_widths(x, level, own)
        return [values, values - half, values + half]

    added = ["prediction"] if level is None else ["prediction", "low", "high"]
    write_predictions(table, kinds, compute, added, output)
    inputs.warn_of_range()
    if empty:
        warn(f"the prediction is empty in {counted(empty, 'row')}, for want of an input's value.")
