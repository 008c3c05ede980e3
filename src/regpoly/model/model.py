"""The fitted model that users hold."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from regpoly import export
from regpoly.columns import IDENTITY, Column, Power
from regpoly.export import Formula
from regpoly.inference.uncertainty import Uncertainty
from regpoly.model import prediction
from regpoly.model.info import Info
from regpoly.model.precision import stated_noise
from regpoly.options import jobs_of
from regpoly.polynomial import Polynomial
from regpoly.rows.dask_maps import is_dask, map_rows
from regpoly.support.checks import require_one_of
from regpoly.support.compiled import Floats
from regpoly.support.lazy import lazy
from regpoly.support.records import Records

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
            return map_rows(self.predict, data, self.features if self.info.reading.named else None)
        return prediction.predict(self, data, jobs_of(n_jobs))

    def _predict(self, data: Any, n_jobs: int | None, refuse_missing: bool = False) -> Floats:
        return prediction.predict(self, data, n_jobs, refuse_missing)  # TRANSITIONAL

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
        return prediction.interval(self, data, level, kind == "confidence", weights)

    def gradient(self, data: Any) -> Floats:
        """The slope along each input that is not a factor, in its own units: rows × inputs."""
        return prediction.gradient(self, data)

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
        noise = float(stated_noise(1 if weight is None else weight, 1)[0]) * (kind == "prediction")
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

    def shortened(self, max_terms: int) -> "Model":
        """A whole model of at most `max_terms` terms besides the constant, with its own error."""
        from regpoly.model.shortening import shortened

        return shortened(self, max_terms)

    def anova(self) -> "Records[Any]":
        """The analysis of variance, by groups of terms."""
        from regpoly.model.anova import anova

        return anova(self)

    def residuals(self, data: Any, target: Any = None) -> "Records[Any]":
        """How each row stands to the model."""
        from regpoly.model.residuals import residuals

        return residuals(self, data, target)

    def summary(self) -> Any:
        """What the command prints about the model."""
        from regpoly.model.summary import summary

        return summary(self)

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

    @lazy
    def formula(self) -> Formula:
        info = self.info
        size = abs(info.target_mean) + info.target_deviation
        tolerance = max(min(1e-6 * info.target_deviation, info.train_rmse / 100), 1e-13 * size)
        transform = self.target_transform
        if transform.power != 1:
            # The least slope over the target's likely range, which stops short of the domain's end.
            middle, reach = info.target_mean + transform.shift, 3 * info.target_deviation
            ends = np.array([max(middle - reach, middle / 100), middle + reach])
            slope = float(np.abs(Power(transform.power).derivative(ends)).min())
            tolerance = tolerance * slope if 0 < slope < np.inf else 0.0
        return Formula(
            self.polynomial, self.columns, self.target, tolerance, target_transform=transform
        )

    def _inputs(self) -> Any:  # TRANSITIONAL
        return prediction.inputs_of(self)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` or `regpoly fit -o` wrote."""
    from regpoly.model.storage import read

    return read(path)
