"""The noise of a new measurement, as a variance in units of σ²: one over its weight."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from regpoly.axes import variables_of
from regpoly.axes.coding import variables_from
from regpoly.fitted.fitted import Fitted
from regpoly.predict.points import Points, fitted_at
from regpoly.rows.arrays import as_numbers, as_vector
from regpoly.rows.roles import has
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, warn
from regpoly.tables.table import Table

Noise = Callable[[Floats], Floats]
"""From rows × variables, neither held nor transformed, to the noise at each."""


def stated_noise(weights: Any, rows: int) -> Floats:
    """From one weight for all the rows, or one for each."""
    weights = as_numbers(weights, "weights")
    weights = np.full(rows, weights) if not weights.ndim else as_vector(weights, "weights", rows)
    if (weights <= 0).any():
        raise RegpolyError("the weights of new measurements must be positive: they are 1/σ².")
    return 1 / weights


def ruled_noise(model: Fitted) -> Noise | None:
    """By the rule that weighted the training rows, if they followed an input or the target."""
    rule = model.info.reading.weighting
    names = [variable.column.name for variable in variables_of(model.columns)]
    if rule is None or rule.input not in (*names, model.target):
        return None

    def followed(raw: Floats) -> Floats:
        if rule.input in names:
            return raw[:, names.index(rule.input)]
        # A new measurement is not known yet, so its prediction stands in.
        points = Points(variables_from(model.columns, raw), raw, np.zeros(len(raw), dtype=bool))
        return model.scale.inverse(fitted_at(model, points))

    def noise(raw: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return 1 / rule.of(followed(raw))

    return noise


def weights_column(model: Fitted, table: Table | None) -> str | None:
    """The column that weighted the training rows, if new rows have it too."""
    reading = model.info.reading
    name = reading.weighting.input if reading.weighting else reading.weights
    is_there = name is not None and table is not None and has(table, name)
    return name if is_there and ruled_noise(model) is None else None


def found_noise(model: Fitted, values: Floats) -> Floats:
    """From that column. A row that has no weight there gets no interval."""
    rule = model.info.reading.weighting
    weights = rule.of(values) if rule else values
    return 1 / np.where(weights > 0, weights, np.nan)


def known_in(model: Fitted, name: str, table: Table | None) -> str | float:
    """An uncertainty that the fit was given: its column if new rows have it, or else a number."""
    known = model.info.uncertainties[name]
    if known.column is not None and table is not None and has(table, known.column):
        return known.column
    if known.varies:
        warn(
            f"this interval assumes an uncertainty of {known.typical:.3g} in {name!r}, which is "
            f"typical of the training rows. Give the new readings' own, as uncertainty."
        )
    return known.typical


def known_noise(model: Fitted, uncertainty: float) -> Noise:
    """Of a measurement of the target with this standard uncertainty."""

    def noise(raw: Floats) -> Floats:
        points = Points(variables_from(model.columns, raw), raw, np.zeros(len(raw), dtype=bool))
        return (uncertainty / model.scale.slope(fitted_at(model, points))) ** 2

    return noise


def average_weight(model: Fitted) -> float:
    """Of the training rows, as the user gave them."""
    return model.info.mean_weight or model.uncertainty.weight / model.info.rows


def noise_of(model: Fitted) -> Noise:
    """For rows of unstated weight: by the rule, or else of weight 1, which it may warn of."""
    if known := model.info.uncertainties:
        typical = known_in(model, model.target, None) if model.target in known else 0.0
        return known_noise(model, float(typical))
    if ruled := ruled_noise(model):
        return ruled
    reading, average = model.info.reading, average_weight(model)
    is_one = math.isclose(average, 1)
    if not is_one or (reading.weights and not reading.equal_weights):
        training = "are all" if reading.equal_weights else "average"
        warn(
            f"this interval assumes a measurement of weight 1, where the training weights "
            f"{training} {average:.3g}. Give the weight of the new measurements."
        )
    return even_noise


def even_noise(raw: Floats) -> Floats:
    return np.ones(len(raw))
