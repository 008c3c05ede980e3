"""Rows of inputs as a fit takes them, and what the fit is there, before its link is undone."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regpoly.axes import Column, Factor, spans_of, variables_of
from regpoly.axes.coding import encoded_from, settings_of, variables_from
from regpoly.axes.steps import slope_of
from regpoly.fitted.fitted import Fitted
from regpoly.support.compiled import Floats, Ints


class Points(NamedTuple):
    x: Floats
    """Rows × variables."""
    encoded: Floats
    missing: np.ndarray
    subjects: Ints | None = None
    """Each row's among the known subjects, or -1. None for the population at large."""

    @classmethod
    def at(cls, columns: Sequence[Column], settings: Floats) -> "Points":
        """From rows × inputs: a number in its own units, or the position of a level."""
        encoded = encoded_from(columns, settings)
        return cls(variables_from(columns, encoded), encoded, np.zeros(len(encoded), dtype=bool))

    @classmethod
    def joined(cls, parts: Sequence["Points"]) -> "Points":
        if len(parts) == 1:
            return parts[0]
        fields: Any = zip(*parts, strict=True)
        return cls(*[None if field[0] is None else np.concatenate(field) for field in fields])  # type: ignore[arg-type]


def fitted_at(model: Fitted, points: Points) -> Floats:
    """The polynomial, with the trends beyond its ends and the effects of known subjects."""
    fitted = model.polynomial(points.x)
    for trend, values in zip(model.trends, _along_trends(model, points), strict=True):
        if trend.gain and (beyond := (values - trend.end) * trend.span > 0).any():
            fitted[beyond] += trend(values[beyond])
    if model.effects is not None and points.subjects is not None:
        fitted += model.effects(points.subjects)
    fitted[points.missing] = np.nan
    return fitted


def variance_at(model: Fitted, points: Points) -> Floats:
    """Of the error in `fitted_at`, for the row's own subject."""
    variance = model.uncertainty.variance(points.x) + model.uncertainty.between
    for unseen in filter(None, (*model.truncations, *model.bridges, model.placement)):
        variance += unseen.variance(model.columns, model.polynomial, points.x)
    for trend, values in zip(model.trends, _along_trends(model, points), strict=True):
        variance += trend.variance(values)
    if (effects := model.effects) is not None:
        variance += (
            effects.between if points.subjects is None else effects.variance(points.subjects)
        )
    return np.maximum(variance, 0.0)


def between_levels(model: Fitted, points: Points) -> Floats:
    """An unseen level gets the average of the others, and may lie as far from that as they do."""
    variance, of_subjects = np.zeros(len(points.x)), model.effects.inputs if model.effects else ()
    for at, (column, span) in enumerate(zip(model.columns, spans_of(model.columns), strict=True)):
        if not isinstance(column, Factor) or column.unknown != "average" or at in of_subjects:
            continue
        if not (is_unseen := (points.x[:, span] % 1 > 0).any(axis=1)).any():
            continue
        mean = model.polynomial(x := points.x[is_unseen])
        # Their average and their spread are themselves from few levels.
        same = float(np.square(column.shares).sum())
        for level, share in enumerate(np.array(column.shares) * (1 + same) / (1 - same)):
            x[:, span] = np.arange(column.baseline, len(column.levels)) == level
            variance[is_unseen] += share * np.square(model.polynomial(x) - mean)
    return variance


def noise_at(model: Fitted, points: Points, fitted: Floats) -> Floats:
    """The variance of a measurement of weight 1. Under a link it is in the target's own units."""
    variance = model.uncertainty.deviation**2 * model.link.variance(fitted)
    if model.noise:
        variance *= model.noise(settings_of(model.columns, points.encoded), fitted)
        variance *= model.noise.gaps(model.columns, points.encoded)
    return variance


def working_noise(model: Fitted, points: Points, fitted: Floats) -> Floats:
    """As `noise_at`, but always on the polynomial's scale."""
    slope = 1.0 if model.link.name == "identity" else model.link.slope(fitted)
    return noise_at(model, points, fitted) / np.maximum(slope, 1e-100) ** 2


def slopes_at(model: Fitted, points: Points) -> Floats:
    """Of `fitted_at` along each input in its own units: rows × inputs, with 0 for a factor."""
    slopes = np.zeros((len(model.columns), len(points.x)))
    with np.errstate(all="ignore"):
        for v, variable in enumerate(variables_of(model.columns)):
            if not isinstance(variable.column, Factor) and not variable.is_indicator:
                along = model.polynomial.derivative(v)(points.x)
                slopes[variable.position] += along * variable.slope(points.encoded[:, v])
    for trend, values in zip(model.trends, _along_trends(model, points), strict=True):
        slopes[trend.position] += trend.gain * slope_of(trend.steps, values)
    return slopes.T


def _along_trends(model: Fitted, points: Points) -> list[Floats]:
    spans = spans_of(model.columns) if model.trends else []
    return [points.encoded[:, spans[trend.position].start] for trend in model.trends]
