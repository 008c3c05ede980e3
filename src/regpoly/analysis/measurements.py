"""Rows with their measured target and their weights, as residuals need them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from regpoly.axes import Weighting, variables_of
from regpoly.fitted.fitted import Fitted
from regpoly.predict.inputs import Inputs, is_tabular
from regpoly.predict.points import Points
from regpoly.predict.prediction import opened, read_column
from regpoly.rows.arrays import as_vector, bad_weight, row_number
from regpoly.rows.dask_maps import is_dask
from regpoly.rows.encoding import Place, as_floats, not_finite
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError
from regpoly.tables.table import NUMBER, Chunk, Labels, Table, Values


class Measured(NamedTuple):
    x: Floats
    raw: Floats
    """The variables before any hold or transform."""
    y: Floats
    """In the target's own units; NaN in a row that lacks any value."""
    weights: Floats


class Measurements:
    """`target` and `weights` are names of the table's columns, or None for those of the fit."""

    def __init__(self, model: Fitted, table: Table, target: str | None, weights: str | None):
        self._model, self.table, reading = model, table, model.info.reading
        self.inputs = Inputs(model.columns, reading.named)
        self.kinds = self.inputs.kinds(table)
        self._features = list(self.kinds)
        self._target = table.find(target or model.target)
        self._rule = _outside_rule(model) if weights is None else None
        if weights is None and reading.weights and (self._rule or not reading.weighting):
            weights = self._rule.input if self._rule else reading.weights
            if not any(weights.casefold() == name.casefold() for name in table.names):
                raise _no_weights(f", and {table.source} has no column {weights!r}")
        self._weights = weights and table.find(weights)
        self.kinds |= {name: NUMBER for name in (self._target, self._weights) if name}
        # A fit leaves out the rows that have no group.
        if reading.groups in table.names:
            self.kinds.setdefault(reading.groups, table.kind(reading.groups))

    def __iter__(self) -> Iterator[Measured]:
        return map(self.of_chunk, self.table.chunks(self.kinds))

    def of_chunk(self, chunk: Chunk) -> Measured:
        """An incomplete row is blanked: it may hold a level that the fit, too, never saw."""
        columns = zip(self._features, self._model.columns, strict=True)
        filled = {name for name, column in columns if column.fill is not None}
        gaps = [np.isnan(as_floats(chunk.columns[n])) for n in self.kinds if n not in filled]
        incomplete = np.logical_or.reduce(gaps)
        values = {name: _blanked(own, incomplete) for name, own in chunk.columns.items()}
        points = self.inputs.of_chunk(self.table, self._features, replace(chunk, columns=values))
        weights = as_floats(values[self._weights]) if self._weights else None
        weights = self._rule.of(weights) if self._rule else weights

        def place(row: int) -> str:
            return self.table.place(chunk.start + row)

        return _measured(self._model, points, as_floats(values[self._target]), weights, place)


def _outside_rule(model: Fitted) -> Weighting | None:
    """The rule of the weights, if it follows a column that is neither an input nor the target."""
    rule, own = model.info.reading.weighting, [column.name for column in model.columns]
    return rule if rule and rule.input not in (*own, model.target) else None


def _blanked(values: Values, rows: np.ndarray) -> Values:
    if isinstance(values, Labels):
        return replace(values, codes=np.where(rows, -1, values.codes).astype(np.int32))
    return np.where(
        rows, np.array("nan" if values.dtype.kind == "f" else "NaT", values.dtype), values
    )


def measured(model: Fitted, data: Any, target: Any, weights: Any) -> tuple[Measured, Inputs]:
    """All the rows at once. `target` and `weights` may be vectors too."""
    if is_dask(data):
        raise RegpolyError(
            "residuals are listed row by row, in memory. Give data.compute(), or write them "
            "from the files with the command: regpoly residuals."
        )
    data = opened(model, data, model.target if target is None else target)
    reading = model.info.reading
    if is_tabular(data) and all(isinstance(own, str | None) for own in (target, weights)):
        from regpoly.tables import open_table

        source = Measurements(model, open_table(data), target, weights)
        return Measured(*map(np.concatenate, zip(*_some(list(source)), strict=True))), source.inputs
    if not is_tabular(data) and (isinstance(target, str | None) or isinstance(weights, str)):
        raise RegpolyError("an array has no named columns. Give the target's values as a vector.")
    inputs = Inputs(model.columns, reading.named)
    points = Points.joined(_some(list(inputs.read(data))))
    if weights is None and reading.weights and not reading.weighting:
        if not (is_tabular(data) and reading.weights != "sample_weight"):
            raise _no_weights("")
        weights = reading.weights
    elif weights is None and (rule := _outside_rule(model)):
        if not is_tabular(data):
            raise _no_weights("")
        weights = rule.of(read_column(data, rule.input))
    y = _vector(data, model.target if target is None else target, "target", len(points.x))
    weights = None if weights is None else _vector(data, weights, "weights", len(y))
    return _measured(model, points, y, weights, row_number), inputs


def _vector(data: Any, values: Any, role: str, rows: int) -> Floats:
    return as_vector(read_column(data, values) if isinstance(values, str) else values, role, rows)


def _some(parts: list[Any]) -> list[Any]:
    if not parts:
        raise RegpolyError("the data have no rows. Give the rows whose residuals you want.")
    return parts


def _no_weights(detail: str) -> RegpolyError:
    return RegpolyError(
        f"the model was fitted with weights{detail}. A residual is judged by its row's weight, "
        "so give them as weights."
    )


def _measured(
    model: Fitted, points: Points, y: Floats, weights: Floats | None, place: Place
) -> Measured:
    (x, raw, missing, _), rule = points, model.info.reading.weighting
    if weights is None and rule is not None:
        names = [variable.column.name for variable in variables_of(model.columns)]
        weights = rule.of(raw[:, names.index(rule.input)] if rule.input in names else y)
    elif weights is None:
        weights = np.ones(len(y))
    else:
        for row in np.flatnonzero((weights < 0) | np.isinf(weights))[:1]:
            raise bad_weight(weights[row], place(int(row)))
    for row in np.flatnonzero(np.isinf(y))[:1]:
        raise not_finite(model.target, y[row], place(int(row)))
    return Measured(x, raw, np.where(missing | np.isnan(weights), np.nan, y), weights)
