"""Rows with their measured target and their weights, as residuals and pictures need them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from regpoly.axes import Weighting
from regpoly.fitted.fitted import Fitted
from regpoly.predict.budget import Budget, column_in
from regpoly.predict.inputs import Inputs, is_tabular
from regpoly.predict.points import Points, fitted_at
from regpoly.predict.precision import ruled_noise, weights_column
from regpoly.predict.prediction import inputs_of, opened, read_column
from regpoly.rows.arrays import as_vector, bad_weight, row_number
from regpoly.rows.encoding import Place, as_floats, not_finite
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, gathered
from regpoly.tables.table import NUMBER, TEXT, Chunk, Labels, Table, Values


class Measured(NamedTuple):
    points: Points
    y: Floats
    """In the target's own units; NaN in a row that lacks any value."""
    weights: Floats | None
    """As given, or by the fit's rule. None if there are neither."""


class Measurements:
    """`target` and `weights` are names of the table's columns, or None for those of the fit.

    `only` is a column and a level of it. Rows of any other level count as incomplete.
    """

    def __init__(
        self, model: Fitted, table: Table, target: str | None, weights: str | None,
        only: tuple[str, str] | None = None,
    ) -> None:  # fmt: skip
        self._model, self.table, reading = model, table, model.info.reading
        self.inputs = inputs_of(model)
        self.kinds = self.inputs.kinds(table)
        self._features = list(self.kinds)
        self._rule = reading.weighting if weights is None else None
        self._target = table.find(target or model.target)
        weights = weights or weights_column(model, table)
        self._weights = weights and table.find(weights)
        self.kinds |= {name: NUMBER for name in (self._target, self._weights) if name}
        self._budget = None
        if model.info.uncertainties and not weights:
            with gathered():  # A score needs no weights, so the want of a column is no concern.
                self._budget = Budget(model, table, False, None, None)
            self.kinds |= dict.fromkeys(map(table.find, self._budget.columns), NUMBER)
        # A fit leaves out the rows that have no group.
        if reading.groups in table.names:
            self.kinds.setdefault(reading.groups, table.kind(reading.groups))
        self._only = only and (table.find(only[0]), only[1])
        self.kinds |= {self._only[0]: TEXT} if self._only else {}

    def __iter__(self) -> Iterator[Measured]:
        return map(self.of_chunk, self.table.chunks(self.kinds))

    def of_chunk(self, chunk: Chunk) -> Measured:
        """An incomplete row is blanked: it may hold a level that the fit, too, never saw."""
        columns = zip(self._features, self._model.columns, strict=False)
        filled = {name for name, column in columns if column.fill is not None}
        gaps = [np.isnan(as_floats(chunk.columns[n])) for n in self.kinds if n not in filled]
        if self._only and isinstance(labels := chunk.columns[self._only[0]], Labels):
            gaps.append(np.array([*labels.levels, None])[labels.codes] != self._only[1])
        incomplete = np.logical_or.reduce(gaps)
        values = {name: _blanked(cells, incomplete) for name, cells in chunk.columns.items()}
        points = self.inputs.of_chunk(self.table, self._features, replace(chunk, columns=values))
        weights = as_floats(values[self._weights]) if self._weights else None
        if self._budget is not None:
            fitted, read = fitted_at(self._model, points), partial(column_in, self.table, chunk)
            weights = 1 / np.maximum(self._budget.added(points, fitted, read), 1e-300)

        def place(row: int) -> str:
            return self.table.place(chunk.start + row)

        y = as_floats(values[self._target])
        return _measured(self._model, points, y, weights, self._rule, place)


def _blanked(values: Values, rows: np.ndarray) -> Values:
    if isinstance(values, Labels):
        return replace(values, codes=np.where(rows, -1, values.codes).astype(np.int32))
    blank = np.array("nan" if values.dtype.kind == "f" else "NaT", values.dtype)
    return np.where(rows, blank, values)


def measured(
    model: Fitted, data: Any, target: Any, weights: Any, only: tuple[str, str] | None = None
) -> tuple[Iterator[Measured], Inputs]:
    """The rows in parts, and their reader. `target` and `weights` may be vectors too."""
    rule = model.info.reading.weighting if weights is None else None
    if is_tabular(data):
        data = opened(model, data, model.target if target is None else target)
        if all(isinstance(given, str | None) for given in (target, weights)):
            source = Measurements(model, data, target, weights, only)
            return iter(source), source.inputs
        weights = weights_column(model, data) if weights is None else weights
    elif isinstance(target, str | None) or isinstance(weights, str):
        raise RegpolyError("an array holds the inputs alone. Give the target's values too, as y.")
    inputs = inputs_of(model)
    if not (parts := list(inputs.read(data))):
        return iter([]), inputs
    points = Points.joined(parts)
    y = vector(data, model.target if target is None else target, "target", len(points.x))
    weights = None if weights is None else vector(data, weights, "weights", len(y))
    return iter([_measured(model, points, y, weights, rule, row_number)]), inputs


def vector(data: Any, values: Any, role: str, rows: int) -> Floats:
    """From the values themselves, or the name of their column."""
    return as_vector(read_column(data, values) if isinstance(values, str) else values, role, rows)


def ruled_weights(model: Fitted, points: Points) -> Floats | None:
    with np.errstate(divide="ignore"):
        return 1 / rule(points.encoded) if (rule := ruled_noise(model)) else None


def _measured(
    model: Fitted, points: Points, y: Floats, weights: Floats | None,
    rule: Weighting | None, place: Place,
) -> Measured:  # fmt: skip
    """With a `rule`, any `weights` are the values of the column that it follows."""
    for row in np.flatnonzero(np.isinf(y))[:1]:
        raise not_finite(model.target, y[row], place(int(row)))
    y = np.where(points.missing, np.nan, y)
    followed = y if rule and rule.input == model.target else weights
    weights = rule.of(followed) if rule and followed is not None else weights
    if weights is None:
        return Measured(points, y, ruled_weights(model, points))
    for row in np.flatnonzero((weights < 0) | np.isinf(weights))[:1]:
        raise bad_weight(weights[row], place(int(row)))
    return Measured(points, np.where(np.isnan(weights), np.nan, y), weights)
