"""Predictions beside measured values, and their R²."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from regpoly.analysis.measurements import vector
from regpoly.axes.column import MISSING_LEVEL
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.members import Members
from regpoly.predict.inputs import is_tabular
from regpoly.predict.many import evaluate
from regpoly.predict.prediction import Predictor, joined, opened
from regpoly.rows.arrays import row_number
from regpoly.rows.encoding import as_floats, not_finite
from regpoly.rows.grouping import Sorting, ordered
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import RegpolyError, counted, warn
from regpoly.tables.table import NUMBER, Kind


class Compared(NamedTuple):
    rows: Ints
    """Their positions in the data."""
    predicted: Floats
    measured: Floats

    @property
    def usable(self) -> np.ndarray:
        return ~(np.isnan(self.predicted) | np.isnan(self.measured))


class Score(NamedTuple):
    r_squared: float
    """NaN if the target does not vary."""
    rmse: float
    rows: int


def compared(model: Fitted, predictor: Predictor, data: Any, target: Any) -> Iterator[Compared]:
    """In parts, in one pass. `target` is a column, its values, or None for the model's."""
    inputs, data = predictor.inputs, opened(model, data, model.target if target is None else target)
    if not isinstance(target, str | None):
        predicted = joined([predictor.values(points) for points in inputs.read(data)])
        yield _checked(model.target, 0, predicted, vector(data, target, "target", len(predicted)))
        return
    table = _table(data)
    kinds, target = inputs.kinds(table), table.find(target or model.target)
    for chunk in table.chunks(kinds | {target: NUMBER}):
        predicted = predictor.values(inputs.of_chunk(table, list(kinds), chunk))
        yield _checked(target, chunk.start, predicted, as_floats(chunk.columns[target]))


def compared_by_key(models: Members, data: Any) -> dict[Any, Compared]:
    """For each level that has rows, and each target."""
    table = _table(opened(models.distinct()[0], data, *models.targets))
    predicted, found = evaluate(models, table, None)[0], {}
    groups: dict[str | None, Any] = {None: slice(None)}
    if models.by is not None:
        kind = Kind("text", levels=frozenset(models.levels))
        labels = ordered(table.labels(table.find(models.by), kind))
        levels = (*labels.levels, MISSING_LEVEL)
        sorting = Sorting.of(labels.codes.astype(np.int64) % len(levels), len(levels))
        present = np.flatnonzero(np.diff(sorting.starts)).tolist()
        groups = {levels[group]: sorting.order[sorting.span(group)] for group in present}
    for target, values in zip(models.targets, predicted, strict=True):
        whole = _checked(target, 0, values, vector(table, target, "target", len(values)))
        for level, rows in groups.items():
            found[models.key_of((level, target))] = Compared(*(part[rows] for part in whole))
    return found


def _table(data: Any) -> Any:
    if not is_tabular(data):
        raise RegpolyError("an array holds the inputs alone. Give the target's values too.")
    return data


def _checked(target: str, start: int, predicted: Floats, measured: Floats) -> Compared:
    for row in np.flatnonzero(np.isinf(measured))[:1]:
        raise not_finite(target, measured[row], row_number(start + int(row)))
    return Compared(start + np.arange(len(measured)), predicted, measured)


def score(model: Fitted, data: Any, target: Any) -> Score:
    predictor = Predictor(model)
    found, seen = _score(compared(model, predictor, data, target))
    if np.isnan(found.r_squared):
        raise RegpolyError(
            "R² needs a target that varies, and it does not in "
            f"{counted(found.rows, 'complete row')}. Give more rows."
        )
    predictor.warn_of_values()
    warn_of_missing("the score", seen - found.rows, seen)
    return found


def scores(models: Members, data: Any) -> dict[Any, Score]:
    found = {key: _score(iter([part])) for key, part in compared_by_key(models, data).items()}
    seen = sum(count for _, count in found.values())
    warn_of_missing("the score", seen - sum(each.rows for each, _ in found.values()), seen)
    return {key: each for key, (each, _) in found.items()}


def warn_of_missing(what: str, missing: int, seen: int) -> None:
    if missing:
        warn(f"{what} leaves out {counted(missing, 'row')} of {seen:,} for a missing value.")


def _score(parts: Iterator[Compared]) -> tuple[Score, int]:
    """With the number of rows, complete or not."""
    seen = rows = 0
    first = mean = total = error = 0.0
    for part in parts:
        seen, usable = seen + len(part.rows), part.usable
        if not (count := int(usable.sum())):
            continue
        # Differences from one value keep the variance of a constant target at exactly zero.
        first = first if rows else float(part.measured[usable][0])
        y, rows = part.measured[usable] - first, rows + count
        step = float(y.mean()) - mean
        mean += step * count / rows
        total += count * (float(y.var()) + step**2 * (rows - count) / rows)
        with np.errstate(over="ignore"):
            error += float(np.square(part.predicted - part.measured)[usable].sum())
    return Score(1 - error / (total or np.nan), (error / (rows or np.nan)) ** 0.5, rows), seen
