"""Residuals row by row, with what judges them.

A training row pulled the fit toward itself, so its residual has the variance σ²·(1 − h), where h
is its leverage. That of a new row has σ²·(1 + h). Rows count as the training rows only if their
number, their mean and their error are all those of the fit.
"""

import math
from collections import namedtuple
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from regpoly.analysis.anova import residual_freedom, why_no_projection
from regpoly.analysis.measurements import Measured, Measurements, measured
from regpoly.axes import Number, Variable
from regpoly.diagnostics.symptoms import LEAST_ROOM, OUTLIER_LEVEL
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.wording import fitted_target
from regpoly.predict.intervals import band
from regpoly.predict.points import Points, fitted_at, variance_at, working_noise
from regpoly.predict.sections import reach_of, shapes_of, to_input
from regpoly.rows.dask_maps import is_dask
from regpoly.support import progress
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, counted, warn
from regpoly.support.records import Records
from regpoly.tables import write_predictions
from regpoly.tables.table import Chunk, Table


class Residual(NamedTuple):
    predicted: float
    residual: float
    studentized: float
    leverage: float
    cooks_distance: float
    outlier: bool


CalibrationResidual = namedtuple(  # type: ignore[misc]
    "CalibrationResidual", [*Residual._fields, "back_calculated", "error_percent"]
)


class Residuals(Records[Any]):
    def cells(self, row: Any) -> list[str]:
        formats = ".7g", ".4g", ".2f", ".3f", ".3f", "", ".6g", ".2f"
        return [
            "yes" * value if not form else "" if math.isnan(value) else format(value, form)
            for value, form in zip(row, formats, strict=False)
        ]


class _Census(NamedTuple):
    rows: int
    """Those that are complete and have a positive weight."""
    is_training: bool


def residuals(model: Fitted, data: Any, target: Any = None, weights: Any = None) -> Residuals:
    if is_dask(data):
        raise RegpolyError(
            "residuals are listed row by row, in memory. Give data.compute(), or write them "
            "from the files with the command: regpoly residuals."
        )
    source, inputs = measured(model, data, target, weights)
    if not (parts := list(source)):
        raise RegpolyError("the data have no rows. Give the rows whose residuals you want.")
    census = _census(model, parts)
    inputs.warn_of_range()
    columns = zip(*(_columns(model, part, census) for part in parts), strict=True)
    rows = map(_row_type(model), *(np.concatenate(column).tolist() for column in columns))
    return Residuals(rows, _notes(model, census))


def residuals_to_file(
    model: Fitted, table: Table, output: Path | None, target: str | None, weights: str | None
) -> list[str]:
    """Writes the table out again with its residuals, in two passes. Returns the notes."""
    progress.listener.stage("Reading")
    census = _census(model, Measurements(model, table, target, weights))
    source = Measurements(model, table, target, weights)
    progress.listener.stage("Writing residuals" if output else "", table.expected_rows)

    def compute(chunk: Chunk) -> list[Any]:
        progress.listener.advance(chunk.rows)
        return _columns(model, source.of_chunk(chunk), census)

    write_predictions(table, source.kinds, compute, _row_type(model)._fields, output)
    source.inputs.warn_of_range()
    return _notes(model, census)


def _row_type(model: Fitted) -> Any:
    is_curve = len(model.columns) == 1 and isinstance(model.columns[0], Number)
    return CalibrationResidual if is_curve else Residual


def _census(model: Fitted, parts: Iterable[Measured]) -> _Census:
    info, sums, count = model.info, np.zeros(3), 0
    for part in parts:
        weights = _weights(model, part)
        used = ~np.isnan(part.y) & (weights > 0)
        with np.errstate(over="ignore", invalid="ignore"):
            errors = (part.y - model.scale.inverse(fitted_at(model, part.points)))[used]
            y, weights = part.y[used], weights[used] * ~_is_wild(model, errors)
            sums += weights.sum(), weights @ (y - info.target_mean), weights @ errors**2
        count += len(y)
    with np.errstate(all="ignore"):
        offset, rmse = sums[1] / sums[0], np.sqrt(sums[2] / sums[0])
    is_training = count == info.rows
    if info.chi_squared is not None and _is_linearised(model):
        is_training = is_training and math.isclose(rmse, info.train_rmse, rel_tol=0.05)
    # Wild rows that the fit does not list cannot be left out of the sums.
    elif is_training and (info.wild is None or info.wild.count == len(info.wild.rows)):
        size = abs(info.target_mean) + info.target_deviation
        # The stated error may come from a summary, which keeps only half the digits of a close fit.
        slack = 1e-4 * info.train_rmse + 1e-6 * info.target_deviation + 1e-13 * size
        is_training = abs(offset) <= 1e-9 * info.target_deviation + 1e-13 * size
        is_training &= abs(rmse - info.train_rmse) <= slack
    if not is_training:
        differ = f"{count:,}" if count != info.rows else "as many, with other values or weights"
        warn(
            f"these are not the training rows (the fit had {counted(info.rows, 'row')}, and "
            f"here are {differ}), so each is judged as a new measurement and has no Cook's "
            "distance. For the diagnostics of the fit itself, give all its rows, unchanged."
        )
    return _Census(count, bool(is_training))


def _is_linearised(model: Fitted) -> bool:
    """Whether known uncertainties pass through slopes, which differ a little from row to fit."""
    return set(model.info.uncertainties) != {model.target} or not model.scale.is_identity


def _weights(model: Fitted, rows: Measured) -> Floats:
    if rows.weights is None and (name := model.info.reading.weights):
        raise RegpolyError(
            f"the model was fitted with weights, and the data have no column {name!r}. A residual "
            "is judged by its row's weight, so give them as weights."
        )
    return np.ones(len(rows.y)) if rows.weights is None else rows.weights


def _is_wild(model: Fitted, errors: Floats) -> np.ndarray:
    """Which residuals are those of rows that the fit lists as left out of account."""
    listed = np.sort([-np.inf, *(model.info.wild.residuals if model.info.wild else ()), np.inf])
    slack = 1e-7 * np.abs(np.nan_to_num(errors))
    return listed.searchsorted(errors - slack) < listed.searchsorted(errors + slack)


def _columns(model: Fitted, rows: Measured, census: _Census) -> list[Any]:
    weights = _weights(model, rows)
    found = diagnosed(model, rows.points, rows.y, weights, census.is_training, census.rows)
    read = read_back(model, rows.points, rows.y) if _row_type(model) is not Residual else ()
    return [*found.values(), *read]


def read_back(model: Fitted, points: Points, y: Floats) -> tuple[Floats, Floats]:
    """The input nearest each row's own at which the model is y, or NaN; and its error in %.

    It may lie beyond the training range, as it does for half the readings of an end standard.
    """
    from regpoly.analysis.inverting.inverse import on_scale, traced

    variable, known = Variable(0, model.columns[0]), points.encoded[:, 0]
    # A shape that goes on turning has its nearest solution near.
    reach = (1 if shapes_of(model, 0) else 100) * (variable.high - variable.low or 1.0)
    ends = np.clip([variable.low - reach, variable.high + reach], *reach_of(model, 0)).tolist()
    population = fitted_at(model, points._replace(subjects=None))
    found = np.full(len(y), np.nan)
    with np.errstate(all="ignore"):
        wanted = on_scale(model, y) - (fitted_at(model, points) - population)
        for curves, rows, of in traced(model, 0, ends, np.zeros(points.x.shape)):
            which, roots = curves.roots(wanted[rows], of)
            order = np.lexsort((np.abs(roots - points.x[rows[which], 0]), which))
            solved, nearest = np.unique(which[order], return_index=True)
            found[rows[solved]] = to_input(variable, roots[order[nearest]])
        return found, np.where(known != 0, 100 * (found - known) / np.abs(known), np.nan)


def _working_residuals(model: Fitted, fitted: Floats, y: Floats) -> Floats:
    """On the polynomial's scale. Under a link that is along its tangent, which any y lies on."""
    with np.errstate(all="ignore"):
        if model.link.name == "identity":
            return model.target_transform.forward(y) - fitted
        return (y - model.link.inverse(fitted)) / model.link.slope(fitted)


def diagnosed(
    model: Fitted, points: Points, y: Floats, weights: Floats, is_training: bool, count: int
) -> dict[str, Any]:
    """The fields of `Residual`. The rows are some of `count`, which sets the bar for an outlier."""
    info, uncertainty = model.info, model.uncertainty
    fitted = np.where(np.isnan(y), np.nan, fitted_at(model, points))
    # A leverage is a ratio of two variances, and so needs no σ.
    known = replace(model, uncertainty=replace(uncertainty, sigma=uncertainty.sigma or 1.0))
    leverage = studentized = distance = np.full(len(y), np.nan)
    bar = math.inf
    with np.errstate(all="ignore"):
        predicted = model.scale.inverse(fitted)
        residual, noise = y - predicted, working_noise(known, points, fitted) / weights
        if uncertainty.spread is not None:
            leverage = variance_at(known, points) / noise + 0 * fitted
        if uncertainty.sigma:
            scaled = np.copysign(_working_residuals(model, fitted, y), residual) / np.sqrt(noise)
            scaled[weights == 0] = np.nan
            studentized = scaled / np.sqrt(1 + leverage)
            if is_training:  # A wild row did not pull the fit, and so stands to it as a new one.
                pulled, wild = _of_training_rows(model, scaled, leverage), _is_wild(model, residual)
                studentized, distance = np.where(wild, [studentized, np.zeros(len(y))], pulled)
            freedom = uncertainty.noise_freedom - is_training
            bar = -stdtrit(freedom, OUTLIER_LEVEL / 2 / max(count, 1))
    # The residuals of an exact fit are rounding errors, which may have any distribution.
    is_real = np.abs(residual) > 1e-11 * (abs(info.target_mean) + info.target_deviation)
    outlier = is_real & (np.abs(studentized) > bar)
    if model.link.name != "identity" and outlier.any():  # Its noise is skewed away from a bound.
        with np.errstate(all="ignore"):
            low, high = band(model, points, fitted, 1 - OUTLIER_LEVEL / count, 1 / weights)
        outlier &= (y < low) | (y > high)
    columns = predicted, residual, studentized, leverage, distance, outlier
    return dict(zip(Residual._fields, columns, strict=True))


def _of_training_rows(model: Fitted, scaled: Floats, leverage: Floats) -> tuple[Floats, Floats]:
    """The externally studentized residuals, and Cook's distances."""
    freedom = model.uncertainty.freedom
    complement = np.where(1 - leverage > LEAST_ROOM, 1 - leverage, np.nan)
    internal = scaled / np.sqrt(complement)
    if model.info.loss != "squared":  # Cook's formula is of how least squares moves.
        return internal, np.full(len(internal), np.nan)
    distance = internal**2 * leverage / complement / (model.info.rows - residual_freedom(model))
    # Such a fit's noise was not estimated from these residuals alone.
    if model.info.reweighted or model.uncertainty.is_known:
        return internal, distance
    # The variance without a row, over that with it. Only least squares says how the others move.
    if why_no_projection(model):
        variance = (freedom - scaled**2) / (freedom - complement)
    else:
        variance = (freedom - internal**2) / (freedom - 1 if freedom > 1.5 else np.nan)
    return internal / np.sqrt(np.maximum(variance, 1e-16)), distance


def _notes(model: Fitted, census: _Census) -> list[str]:
    notes = []
    if not census.is_training:
        notes.append("These rows are not the training rows, and are judged as new measurements.")
    if model.uncertainty.spread is None:
        notes.append("The model has far more coefficients than rows, and so has no leverages.")
    elif not model.uncertainty.sigma:
        notes.append("The model passes through its rows, so no noise is left to judge them by.")
    elif obstacle := why_no_projection(model):
        notes.append(f"The diagnostics are approximate, because the fit {obstacle}.")
    if not model.target_transform.is_identity:
        notes.append(f"The studentized residuals are those of {fitted_target(model)}.")
    return notes
