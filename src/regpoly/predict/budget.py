"""The uncertainty budget of new rows: what their own readings add to the model's doubt."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from regpoly.axes import Number
from regpoly.fitted.fitted import Fitted
from regpoly.options import columns_among, uncertainties_of
from regpoly.predict.intervals import band
from regpoly.predict.points import Points, noise_at, slopes_at, variance_at
from regpoly.predict.precision import (
    found_noise,
    known_in,
    noise_of,
    stated_noise,
    weights_column,
)
from regpoly.rows.encoding import as_floats
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError
from regpoly.support.names import find_name
from regpoly.tables.table import Chunk, Table

Read = Callable[[str], Floats]
"""From a column's name to its values."""


class Estimate(NamedTuple):
    value: Floats
    uncertainty: Floats
    """The standard uncertainty, in the target's own units."""


class Budget:
    """Serves one call. A new measurement has the noise that the fit knows of, unless told another.

    Uncertainties pass through the model's slopes, and are taken to be independent.
    """

    def __init__(
        self, model: Fitted, table: Table | None, is_of_mean: bool, weights: Any, uncertainty: Any
    ) -> None:
        self._model, self._weights, self._unstated = model, None if is_of_mean else weights, None
        self._sources = sources_of(model, uncertainty, weights)
        self._column = None
        if not is_of_mean and weights is None:
            unsaid = [name for name in model.info.uncertainties if name not in self._sources]
            self._sources |= {name: known_in(model, name, table) for name in unsaid}
            if not (model.info.uncertainties or model.target in self._sources):
                self._column = weights_column(model, table)
                self._unstated = None if self._column else noise_of(model)
        named = [name for name in (self._weights, self._column) if isinstance(name, str)]
        self.columns = [*columns_among(self._sources), *named]
        """Those to read."""
        if table is None and self.columns:
            raise RegpolyError(
                f"{self.columns[0]!r} names a column, but the data are an array. Give a number, "
                "or a table."
            )

    def band(
        self, points: Points, fitted: Floats, level: float, read: Read
    ) -> tuple[Floats, Floats]:
        noise, added = self._noise(points, read), self._added(points, fitted, read)
        return band(self._model, points, fitted, level, noise, added)

    def standard(self, points: Points, fitted: Floats, read: Read) -> Floats:
        model, slope = self._model, self._model.scale.slope(fitted)
        variance = slope**2 * (variance_at(model, points) + self._added(points, fitted, read))
        noise = self._noise(points, read) * noise_at(model, points, fitted)
        variance += noise * (slope**2 if model.link.name == "identity" else 1.0)
        return np.where(points.missing, np.nan, np.sqrt(variance))

    def _noise(self, points: Points, read: Read) -> Floats | float:
        if self._weights is not None:
            weights = read(self._weights) if isinstance(self._weights, str) else self._weights
            return stated_noise(weights, len(points.x))
        if self._column is not None:
            return found_noise(self._model, read(self._column))
        return 0.0 if self._unstated is None else self._unstated(points.encoded)

    def _added(self, points: Points, fitted: Floats, read: Read) -> Floats | float:
        """On the polynomial's scale."""
        if not (sources := self._sources):
            return 0.0
        model = self._model
        slopes = dict(zip(model.features, slopes_at(model, points).T, strict=True))
        with np.errstate(all="ignore"):
            slopes[model.target] = 1 / np.where(
                (slope := model.scale.slope(fitted)) != 0, slope, 1.0
            )
        return sum((slopes[name] * values_of(given, read)) ** 2 for name, given in sources.items())


def column_in(table: Table, chunk: Chunk, name: str) -> Floats:
    return as_floats(chunk.columns[table.find(name)])


def sources_of(model: Fitted, uncertainty: Any, weights: Any) -> dict[str, str | float]:
    """By the model's own names."""
    names = [column.name for column in model.columns if isinstance(column, Number)]
    owner = "the list of the target and numeric inputs for uncertainty"
    given = uncertainties_of(uncertainty).items()
    sources = {find_name(name, [*names, model.target], owner): source for name, source in given}
    if weights is not None and model.target in sources:
        raise RegpolyError("weights and the target's uncertainty say the same. Give one of them.")
    return sources


def values_of(source: str | float, read: Read) -> Floats | float:
    if np.any((values := read(source) if isinstance(source, str) else source) < 0):
        raise RegpolyError(f"the uncertainty {source!r} has a negative value. Give 0 or more.")
    return values
