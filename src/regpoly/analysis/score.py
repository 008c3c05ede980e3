"""R² of a model on any rows, in one pass."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from regpoly.fitted.fitted import Fitted
from regpoly.predict.inputs import is_tabular
from regpoly.predict.prediction import Predictor, joined, opened
from regpoly.rows.arrays import as_vector, row_number
from regpoly.rows.encoding import as_floats, not_finite
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, counted, warn


class Score(NamedTuple):
    r_squared: float
    rmse: float
    rows: int


def score(model: Fitted, data: Any, target: Any) -> Score:
    predictor, data = (
        Predictor(model),
        opened(model, data, model.target if target is None else target),
    )
    seen = rows = 0
    first = mean = total = error = 0.0
    for predicted, measured in _pairs(predictor, data, model.target if target is None else target):
        if np.isinf(measured).any():
            row = int(np.isinf(measured).argmax())
            raise not_finite(model.target, measured[row], row_number(seen + row))
        seen += len(measured)
        usable = ~(np.isnan(predicted) | np.isnan(measured))
        if not (count := int(usable.sum())):
            continue
        # Differences from one value keep the variance of a constant target at exactly zero.
        first = first if rows else float(measured[usable][0])
        y, rows = measured[usable] - first, rows + count
        step = float(y.mean()) - mean
        mean += step * count / rows
        total += count * (float(y.var()) + step**2 * (rows - count) / rows)
        with np.errstate(over="ignore"):
            error += float(np.square(predicted - measured)[usable].sum())
    if not total:
        raise RegpolyError(
            f"R² needs a target that varies, and it does not in {counted(rows, 'complete row')}. "
            "Give more rows."
        )
    predictor.warn_of_values()
    if rows < seen:
        warn(f"the score leaves out {counted(seen - rows, 'row')} of {seen:,} for a missing value.")
    return Score(1 - error / total, (error / rows) ** 0.5, rows)


def _pairs(predictor: Predictor, data: Any, target: Any) -> Iterator[tuple[Floats, Floats]]:
    inputs = predictor.inputs
    if not isinstance(target, str):
        predicted = joined([predictor.values(points) for points in inputs.read(data)])
        yield predicted, as_vector(target, "target", len(predicted))
        return
    if not is_tabular(data):
        raise RegpolyError("an array holds the inputs alone. Give the target's values too.")
    from regpoly.tables import open_table
    from regpoly.tables.table import NUMBER

    table = open_table(data)
    kinds, target = inputs.kinds(table), table.find(target)
    for chunk in table.chunks(kinds | {target: NUMBER}):
        predicted = predictor.values(inputs.of_chunk(table, list(kinds), chunk))
        yield predicted, as_floats(chunk.columns[target])
