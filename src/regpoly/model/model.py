"""The fitted model that users hold."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from regpoly import export
from regpoly.columns import IDENTITY, Column, Factor, Power, variables_of
from regpoly.export import Formula
from regpoly.inference.uncertainty import Uncertainty
from regpoly.model.info import Info
from regpoly.model.inputs import Inputs, Rows, is_tabular
from regpoly.options import jobs_of
from regpoly.polynomial import Polynomial
from regpoly.rows.arrays import as_numbers, as_vector
from regpoly.rows.dask_maps import is_dask, map_rows
from regpoly.support.checks import require_one_of
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, warn
from regpoly.support.lazy import lazy
from regpoly.support.parallel import threads

if TYPE_CHECKING:
    from regpoly.model.coefficients import CoefficientTable
    from regpoly.model.inverse import Inversion
    from regpoly.model.optimum import Optimum

SHOWN_TERMS = 12


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A polynomial in the user's columns, with the evidence for it in `info`.

    Wherever a method takes `data`, that is a data frame, a mapping or a path, whose columns are
    matched by name, or an array of rows × inputs in the order of `features`.
    """

    target: str
    info: Info
    columns: tuple[Column, ...]
    polynomial: Polynomial
    uncertainty: Uncertainty
    target_transform: Power = IDENTITY
    """The polynomial and its uncertainty are of the target after this transform."""

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def predict(self, data: Any, *, n_jobs: int | None = None) -> Any:
        """A value for each row, NaN where an input is missing. Dask data give a lazy result."""
        if is_dask(data):
            return map_rows(self.predict, data, self.features if self._is_named else None)
        return self._predict(data, jobs_of(n_jobs))

    def _predict(self, data: Any, n_jobs: int | None, refuse_missing: bool = False) -> Floats:
        inputs = Inputs(self.columns, self._is_named, refuse_missing)
        with threads(n_jobs):
            values = _joined([self._values(rows) for rows in inputs.read(data)])
        inputs.warn_of_range()
        return values

    def interval(
        self,
        data: Any,
        level: float = 0.95,
        kind: Literal["prediction", "confidence"] = "prediction",
        weights: Any = None,
    ) -> tuple[Floats, Floats]:
        """Bounds for a new measurement at each row, or for the true mean there ("confidence").

        `weights` are the precisions of the new measurements, on the scale of the training weights:
        one number, one for each row, or a column's name. They default to 1.
        """
        require_one_of("kind", ("prediction", "confidence"), kind)
        self.uncertainty.quantile(level)
        parts = self._read(data)
        x, values = [x for x, _ in parts], _joined([self._values(rows) for rows in parts])
        noise = self._noise(data, weights, len(values)) if kind == "prediction" else 0.0
        half = self.uncertainty.half_widths(np.vstack(x), level, noise) if x else values
        return values - half, values + half

    def gradient(self, data: Any) -> Floats:
        """The slope along each input that is not a factor, in its own units: rows × inputs."""
        variables = [
            (v, variable.logged)
            for v, variable in enumerate(variables_of(self.columns))
            if not isinstance(variable.column, Factor)
        ]
        derivatives = [self.polynomial.derivative(v) for v, _ in variables]
        parts = [np.zeros((0, len(variables)))]
        for x, missing in self._read(data):
            slopes = np.empty((len(x), len(variables)))
            for slope, derivative, (v, logged) in zip(
                slopes.T, derivatives, variables, strict=True
            ):
                slope[:] = derivative(x) * (np.exp(-x[:, v]) if logged else 1.0)
            slopes[missing] = np.nan
            parts.append(slopes)
        return np.vstack(parts)

    def equation(self, max_terms: int | None = None) -> str:
        """The equation on one line, and any notes on the next. `max_terms` shows the largest."""
        return export.equation(self.formula, max_terms)

    def export(self, to: str, *, name: str = "predict", cells: Sequence[str] | None = None) -> str:
        """Code that predicts without regpoly, in one of the formats of docs/export.md."""
        return export.export(self.formula, to, name=name, cells=cells)

    def coefficients(self, level: float = 0.95, *, plain: bool = False) -> "CoefficientTable":
        """The equation's terms with standard errors and intervals; `plain` forces plain powers."""
        from regpoly.model.coefficients import coefficient_table

        return coefficient_table(self.formula, self.uncertainty, level, plain)

    def invert(
        self,
        y: float,
        level: float = 0.95,
        *,
        kind: Literal["prediction", "confidence"] = "prediction",
        weight: float | None = None,
        bounds: tuple[Any, Any] | None = None,
    ) -> "Inversion":
        """For a model of one input, every x in the training range (or `bounds`) that gives y."""
        from regpoly.model.inverse import invert

        require_one_of("kind", ("prediction", "confidence"), kind)
        noise = float(self._noise(None, weight, 1)[0]) if kind == "prediction" else 0.0
        return invert(self.formula, self.uncertainty, y, level, noise, bounds)

    def optimize(
        self, goal: Literal["max", "min"] = "max", bounds: Mapping[str, Any] | None = None
    ) -> "list[Optimum]":
        """The best inputs for each combination of factor levels, the best combination first.

        `bounds` maps an input to (low, high), or to one value or level to hold it at. Other
        inputs stay within their training range.
        """
        from regpoly.model.optimum import optimize

        return optimize(self.formula, self.uncertainty, goal, bounds or {})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, exactly. A file that is there is replaced only on success."""
        from regpoly.model.storage import write

        write(path, self)

    def __str__(self) -> str:
        return self.equation(max_terms=200)

    def __repr__(self) -> str:
        return f"<Model {self.equation(SHOWN_TERMS)}>"

    def _repr_latex_(self) -> str:
        return f"$${export.latex(self.formula, max_terms=30)}$$"

    @property
    def _is_named(self) -> bool:
        return self.info.reading.named

    @lazy
    def formula(self) -> Formula:
        info = self.info
        size = abs(info.target_mean) + info.target_deviation
        tolerance = max(min(1e-6 * info.target_deviation, info.train_rmse / 100), 1e-13 * size)
        spread = self.uncertainty.spread
        typical = None if spread is None else spread.typical_sizes(self.polynomial.terms)
        transform = self.target_transform
        tolerance *= abs(float(transform.derivative(info.target_mean + 3 * info.target_deviation)))
        return Formula(self.polynomial, self.columns, self.target, tolerance, typical, transform)

    def _inputs(self) -> Inputs:
        return Inputs(self.columns, self._is_named)

    def _read(self, data: Any) -> list[Rows]:
        inputs = self._inputs()
        parts = list(inputs.read(data))
        inputs.warn_of_range()
        return parts

    def _values(self, rows: Rows) -> Floats:
        x, missing = rows
        values = self.polynomial(x)
        values[missing] = np.nan
        return values

    def _noise(self, data: Any, weights: Any, rows: int) -> Floats:
        """The variance of each new measurement, in units of σ²."""
        if weights is None:
            typical = self.uncertainty.weight / self.info.rows
            if not 0.1 <= typical <= 10:
                warn(
                    f"the training weights average {typical:.3g}, but this interval is for a "
                    "measurement of weight 1. Give the weight of the new measurements."
                )
            return np.ones(rows)
        if isinstance(weights, str) and is_tabular(data):
            weights = read_column(data, weights)
        weights = as_numbers(weights, "weights")
        weights = (
            np.full(rows, weights) if not weights.ndim else as_vector(weights, "weights", rows)
        )
        if (weights <= 0).any():
            raise RegpolyError("the weights of new measurements must be positive: they are 1/σ².")
        return 1 / weights


def read_column(data: Any, name: str) -> Floats:
    from regpoly.tables import open_table
    from regpoly.tables.table import NUMBER

    table = open_table(data)
    name = table.find(name)
    return _joined([chunk.columns[name] for chunk in table.chunks({name: NUMBER})])


def _joined(parts: list[Any]) -> Floats:
    return parts[0] if len(parts) == 1 else np.concatenate([np.zeros(0), *parts])


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` or `regpoly fit -o` wrote."""
    from regpoly.model.storage import read

    return read(path)
