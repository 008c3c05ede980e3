"""Predictions of many models for a table of any size, written as they are made."""

from pathlib import Path

import numpy as np

from regpoly.model.models import Models
from regpoly.predict.many import Evaluation
from regpoly.support import progress
from regpoly.support.compiled import Floats
from regpoly.support.errors import counted, warn
from regpoly.tables import write_predictions
from regpoly.tables.table import NUMBER, Chunk, Labels, Table


def predict_to_file(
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
    for note in table.notes_on(kinds):
        warn(note)

    def compute(chunk: Chunk) -> list[Floats]:
        nonlocal empty
        labels = None if by is None else chunk.columns[by]
        assert labels is None or isinstance(labels, Labels)
        noise = None if weights is None else as_noise(chunk.columns[weights], chunk.rows)
        found = evaluation.of_chunk(chunk, labels, noise)
        empty += int(np.isnan(found[0]).any(axis=0).sum())
        progress.listener.advance(chunk.rows)
        return [part for target in found.transpose(1, 0, 2) for part in target]

    parts = ["prediction"] if level is None else ["prediction", "low", "high"]
    prefixes = [f"{target}_" for target in models.targets] if models.members.has_targets else [""]
    write_predictions(table, kinds, compute, [a + b for a in prefixes for b in parts], output)
    evaluation.warn()
    if empty:
        warn(f"a prediction is empty in {counted(empty, 'row')}, for want of a value or a model.")
