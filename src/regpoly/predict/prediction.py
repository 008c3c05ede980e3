"""Values, intervals and slopes at new rows, in the target's own units."""

from functools import partial
from typing import Any

import numpy as np

from regpoly.axes import Factor, Power, variables_of
from regpoly.fitted.fitted import Fitted
from regpoly.predict.budget import Budget, Estimate
from regpoly.predict.distance import FarRows
from regpoly.predict.inputs import Inputs, is_tabular
from regpoly.predict.points import Points, fitted_at, slopes_at
from regpoly.support.compiled import Floats
from regpoly.support.errors import ExtrapolationWarning, counted, warn
from regpoly.support.parallel import threads


def inputs_of(model: Fitted) -> Inputs:
    """A reader of rows in the model's variables."""
    return Inputs(model.columns, model.info.reading.named, effects=model.effects)


def _unused(model: Fitted) -> list[int]:
    """The variables of the inputs on which neither a prediction nor its noise depends."""
    variables, monomials = variables_of(model.columns), model.polynomial.nonzero()[0]
    used = {variables[v].position for v in np.unique(monomials[monomials >= 0]).tolist()}
    used |= {trend.position for trend in model.trends}
    used |= {profile.position for profile in model.noise.profiles}
    used |= {position for position, _ in model.noise.gaps.shares}
    used |= set(model.effects.inputs if model.effects else ())
    return [v for v, variable in enumerate(variables) if variable.position not in used]


class Predictor:
    """Serves one call, however many chunks it has, and then gives each warning once."""

    def __init__(self, model: Fitted, refuse_missing: bool = False) -> None:
        self._model, self._far, self._unreachable = model, FarRows(model), 0
        self.inputs = Inputs(
            model.columns, model.info.reading.named, refuse_missing, self._far, model.effects,
            partial(_unused, model),
        )  # fmt: skip

    def fitted(self, points: Points) -> Floats:
        """The values on the fit's own scale."""
        fitted = fitted_at(self._model, points)
        if not self._model.target_transform.is_identity:
            self._unreachable += int(is_unreachable(self._model.target_transform, fitted).sum())
        return fitted

    def values(self, points: Points) -> Floats:
        return self._model.scale.inverse(self.fitted(points))

    def warn(self) -> None:
        self.inputs.warn_of_range()
        self._far.warn()
        self.warn_of_values()

    def warn_of_values(self) -> None:
        if self._unreachable:
            warn_of_unreachable(self._model, f"in {counted(self._unreachable, 'row')}")


def is_unreachable(transform: Power, fitted: Any) -> Any:
    """Which values of the polynomial no finite target gives."""
    if transform.power == 1:
        return np.zeros(np.shape(fitted), dtype=bool)
    return np.isinf(transform.inverse(fitted)) | (np.less(fitted, 0) & (transform.power != 0))


def warn_of_unreachable(model: Fitted, where: str) -> None:
    transform = model.target_transform
    end = float(transform.inverse(0.0 if transform.power else np.inf))
    warn(
        f"{where}, the model gives a value of {transform.written(model.target)!r} that no "
        f"{model.target!r} has. The result there is the limit, {end:g}, and is no estimate. "
        "Keep nearer to the training rows, or fit with another transform of the target.",
        ExtrapolationWarning,
    )


def predict(model: Fitted, data: Any, n_jobs: int | None, refuse_missing: bool = False) -> Floats:
    predictor, data = Predictor(model, refuse_missing), opened(model, data)
    with threads(n_jobs):
        values = joined([predictor.values(points) for points in predictor.inputs.read(data)])
    predictor.warn()
    return values


def interval(
    model: Fitted, data: Any, level: float, is_of_mean: bool, weights: Any, uncertainty: Any = None
) -> tuple[Floats, Floats]:
    model.uncertainty.quantile(level)
    points, fitted, table = _whole(model, data)
    budget = Budget(model, table, is_of_mean, weights, uncertainty)
    return budget.band(points, fitted, level, partial(read_column, table))


def estimate(model: Fitted, data: Any, uncertainty: Any) -> Estimate:
    points, fitted, table = _whole(model, data)
    budget = Budget(model, table, True, None, uncertainty)
    standard = budget.standard(points, fitted, partial(read_column, table))
    return Estimate(model.scale.inverse(fitted), standard)


def _whole(model: Fitted, data: Any) -> tuple[Points, Floats, Any]:
    """All the rows, the fit there, and their table if they are one."""
    from regpoly.tables import open_table

    predictor, table = (
        Predictor(model),
        open_table(opened(model, data)) if is_tabular(data) else None,
    )
    parts = list(predictor.inputs.read(data if table is None else table))
    points = Points.joined(parts or [Points.at(model.columns, np.zeros((0, len(model.columns))))])
    fitted = predictor.fitted(points)
    predictor.warn()
    return points, fitted, table


def gradient(model: Fitted, data: Any) -> Floats:
    numeric = [not isinstance(column, Factor) for column in model.columns]
    predictor, parts = Predictor(model), [np.zeros((0, sum(numeric)))]
    for points in predictor.inputs.read(opened(model, data)):
        slopes = slopes_at(model, points)[:, numeric]
        if not model.scale.is_identity:
            with np.errstate(all="ignore"):
                slopes *= target_slope(model, predictor.fitted(points))[:, None]
        slopes[points.missing] = np.nan
        parts.append(slopes)
    predictor.warn()
    return np.vstack(parts)


def target_slope(model: Fitted, fitted: Floats) -> Floats:
    """How fast the target moves with the polynomial; NaN where no target gives its value."""
    return np.where(
        is_unreachable(model.target_transform, fitted), np.nan, model.scale.slope(fitted)
    )


def opened(model: Fitted, data: Any, *targets: Any) -> Any:
    """A table is found by the columns wanted, and read with the markers that the fit used."""
    if not is_tabular(data):
        return data
    from regpoly.tables import ReadOptions, open_table

    reading = ReadOptions(na_values=model.info.reading.na_values)
    return open_table(data, reading.naming(targets, [column.name for column in model.columns]))


def read_column(data: Any, name: str) -> Floats:
    from regpoly.tables import open_table
    from regpoly.tables.table import NUMBER

    table = open_table(data)
    name = table.find(name)
    return joined([chunk.columns[name] for chunk in table.chunks({name: NUMBER})])


def joined(parts: Any) -> Any:
    return parts[0] if len(parts) == 1 else np.concatenate(parts or [np.zeros(0)])
