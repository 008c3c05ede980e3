"""Values, intervals and slopes at new rows, in the target's own units."""

from typing import Any

import numpy as np

from regpoly.axes import Factor, Power, variables_of
from regpoly.fitted.fitted import Fitted
from regpoly.predict.distance import FarRows
from regpoly.predict.inputs import Inputs, is_tabular
from regpoly.predict.precision import noise_of, stated_noise
from regpoly.support.compiled import Floats
from regpoly.support.errors import ExtrapolationWarning, counted, warn
from regpoly.support.parallel import threads


def inputs_of(model: Fitted) -> Inputs:
    """A reader of rows in the model's variables."""
    return Inputs(model.columns, model.info.reading.named)


class Predictor:
    """Serves one call, however many chunks it has, and then gives each warning once."""

    def __init__(self, model: Fitted, refuse_missing: bool = False) -> None:
        self._model, self._far, self._unreachable = model, FarRows(model), 0
        self.inputs = Inputs(model.columns, model.info.reading.named, refuse_missing, self._far)

    def fitted(self, x: Floats, missing: np.ndarray) -> Floats:
        """The polynomial's values, which are of the transformed target."""
        fitted = self._model.polynomial(x)
        fitted[missing] = np.nan
        if not self._model.target_transform.is_identity:
            self._unreachable += int(is_unreachable(self._model.target_transform, fitted).sum())
        return fitted

    def values(self, x: Floats, missing: np.ndarray) -> Floats:
        return self._model.target_transform.inverse(self.fitted(x, missing))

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


def band(
    model: Fitted, x: Floats, fitted: Floats, level: float, noise: Floats | float
) -> tuple[Floats, Floats]:
    """The ends of intervals, the lower first though a transform may turn them round."""
    half = model.uncertainty.half_widths(x, level, noise)
    one, other = (model.target_transform.inverse(end) for end in (fitted - half, fitted + half))
    return (other, one) if model.target_transform.power < 0 else (one, other)


def predict(model: Fitted, data: Any, n_jobs: int | None, refuse_missing: bool = False) -> Floats:
    predictor, data = Predictor(model, refuse_missing), opened(model, data)
    with threads(n_jobs):
        values = joined([predictor.values(*rows) for rows in predictor.inputs.read(data)])
    predictor.warn()
    return values


def interval(
    model: Fitted, data: Any, level: float, is_of_mean: bool, weights: Any
) -> tuple[Floats, Floats]:
    model.uncertainty.quantile(level)
    predictor, data = Predictor(model), opened(model, data)
    parts = list(predictor.inputs.read_raw(data))
    if not parts:
        return np.zeros(0), np.zeros(0)
    x, missing, raw = map(joined, zip(*parts, strict=True))
    fitted = predictor.fitted(x, missing)
    predictor.warn()
    if is_of_mean:
        return band(model, x, fitted, level, 0.0)
    if isinstance(weights, str) and is_tabular(data):
        weights = read_column(data, weights)
    noise = noise_of(model)(raw) if weights is None else stated_noise(weights, len(x))
    return band(model, x, fitted, level, noise)


def gradient(model: Fitted, data: Any) -> Floats:
    variables = variables_of(model.columns)
    numeric = [v for v, own in enumerate(variables) if not isinstance(own.column, Factor)]
    derivatives = [model.polynomial.derivative(v) for v in numeric]
    predictor, parts = Predictor(model), [np.zeros((0, len(numeric)))]
    for x, missing, raw in predictor.inputs.read_raw(opened(model, data)):
        slopes = np.empty((len(x), len(numeric)))
        with np.errstate(all="ignore"):
            for slope, derivative, v in zip(slopes.T, derivatives, numeric, strict=True):
                slope[:] = derivative(x) * variables[v].slope(raw[:, v])
            if not model.target_transform.is_identity:
                slopes *= target_slope(model, predictor.fitted(x, missing))[:, None]
        slopes[missing] = np.nan
        parts.append(slopes)
    predictor.warn()
    return np.vstack(parts)


def target_slope(model: Fitted, fitted: Floats) -> Floats:
    """How fast the target moves with the polynomial; NaN where no target gives its value."""
    transform = model.target_transform
    # With the shift left on, a target that is tiny beside it keeps its digits.
    bare = Power(transform.power)
    with np.errstate(all="ignore"):
        slope = 1 / bare.derivative(bare.inverse(fitted))
    return np.where(is_unreachable(transform, fitted), np.nan, slope)


def raw_of(model: Fitted, x: Floats) -> Floats:
    """The inputs' own values at these variables."""
    variables = variables_of(model.columns)
    return np.column_stack([own.transform.inverse(x[:, v]) for v, own in enumerate(variables)])


def opened(model: Fitted, data: Any) -> Any:
    """A table is read with the markers of missing values that the fit used."""
    markers = model.info.reading.na_values
    if markers is None or not is_tabular(data):
        return data
    from regpoly.tables import ReadOptions, open_table

    return open_table(data, ReadOptions(na_values=markers))


def read_column(data: Any, name: str) -> Floats:
    from regpoly.tables import open_table
    from regpoly.tables.table import NUMBER

    table = open_table(data)
    name = table.find(name)
    return joined([chunk.columns[name] for chunk in table.chunks({name: NUMBER})])


def joined(parts: Any) -> Any:
    return parts[0] if len(parts) == 1 else np.concatenate(parts or [np.zeros(0)])
