"""The uncertainty budget of new rows: what their own readings add to the model's doubt."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from regpoly.axes import Number
from regpoly.fitted.fitted import Fitted
from regpoly.options import columns_among, uncertainties_of
from regpoly.predict.intervals import confined_band
from regpoly.predict.points import Points, between_levels, slopes_at, variance_at, working_noise
from regpoly.predict.precision import (
    Noise,
    found_noise,
    known_in,
    noise_of,
    stated_noise,
    weights_column,
)
from regpoly.rows.encoding import as_floats
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError
from regpoly.support.lazy import lazy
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
        self, model: Fitted, table: Table | None, is_of_mean: bool, weights: Any,
        uncertainty: Any, sought: str | None = None,
    ) -> None:  # fmt: skip
        """`sought` is an input that is being solved for, and so has no reading."""
        self._model, self._weights = model, None if is_of_mean else weights
        self.sources, self._column = _sources(model, uncertainty, weights, sought), None
        if not is_of_mean and weights is None:
            unsaid = [name for name in model.info.uncertainties if name not in self.sources]
            self.sources |= {n: known_in(model, n, table) for n in unsaid if n != sought}
        is_known = model.info.uncertainties or model.target in self.sources
        self._is_unstated = not (is_of_mean or is_known) and weights is None
        if self._is_unstated and (column := weights_column(model, table)):
            self._column, self._is_unstated = column, False
        named = [name for name in (self._weights, self._column) if isinstance(name, str)]
        self.columns = [*columns_among(self.sources), *named]
        """Those to read."""
        if table is None and self.columns:
            raise RegpolyError(
                f"{self.columns[0]!r} names a column, but the readings are no table. "
                "Give a number, or a table."
            )

    def band(
        self, points: Points, fitted: Floats, level: float, read: Read
    ) -> tuple[Floats, Floats]:
        noise = self.stated(len(fitted), read) + self.unstated(points.encoded)
        added = self.added(points, fitted, read)
        return confined_band(self._model, points, fitted, level, noise, added)

    def standard(self, points: Points, fitted: Floats, read: Read) -> Floats:
        """In the target's own units."""
        noise = self.stated(len(fitted), read) + self.unstated(points.encoded)
        deviation = deviation_at(
            self._model, points, fitted, noise, self.added(points, fitted, read)
        )
        return np.where(points.missing, np.nan, deviation * np.abs(self._model.scale.slope(fitted)))

    def stated(self, rows: int, read: Read) -> Floats:
        """1/w for rows whose weights are given, and else 0."""
        if self._weights is not None:
            weights = read(self._weights) if isinstance(self._weights, str) else self._weights
            return stated_noise(weights, rows)
        return found_noise(self._model, read(self._column)) if self._column else np.zeros(rows)

    @lazy
    def unstated(self) -> Noise:
        """1/w for the others."""
        return noise_of(self._model) if self._is_unstated else lambda raw: np.zeros(len(raw))

    def added(self, points: Points, fitted: Floats, read: Read, replicates: int = 1) -> Floats:
        """The variance from unseen levels and known uncertainties, on the polynomial's scale."""
        model, variance = self._model, between_levels(self._model, points)
        if not self.sources:
            return variance
        slopes = dict(zip(model.features, slopes_at(model, points).T, strict=True))
        of_scale = model.scale.slope(fitted)
        slopes[model.target] = replicates**-0.5 / np.where(of_scale != 0, of_scale, 1.0)
        for name, given in self.sources.items():
            if np.any((values := read(given) if isinstance(given, str) else given) < 0):
                raise RegpolyError(f"the uncertainty {given!r} is negative. Give 0 or more.")
            variance += (slopes[name] * values) ** 2
        return variance


def deviation_at(
    model: Fitted, points: Points, fitted: Floats, noise: Floats, added: Floats
) -> Floats:
    """On the polynomial's scale. `noise` and `added` are as for `band`."""
    return np.sqrt(
        variance_at(model, points) + added + noise * working_noise(model, points, fitted)
    )


def column_in(table: Table, chunk: Chunk, name: str) -> Floats:
    return as_floats(chunk.columns[table.find(name)])


def _sources(
    model: Fitted, uncertainty: Any, weights: Any, sought: str | None
) -> dict[str, str | float]:
    """By the model's own names."""
    names = [c.name for c in model.columns if isinstance(c, Number) and c.name != sought]
    owner = "the list of readings that may have an uncertainty"
    given = uncertainties_of(uncertainty).items()
    sources = {find_name(name, [*names, model.target], owner): source for name, source in given}
    if weights is not None and model.target in sources:
        raise RegpolyError("weights and the target's uncertainty say the same. Give one of them.")
    return sources
