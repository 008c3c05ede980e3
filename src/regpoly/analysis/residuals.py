"""Residuals row by row, with what judges them.

A training row pulled the fit toward itself, so its residual has the variance σ²·(1 − h), where h
is its leverage. That of a new row has σ²·(1 + h). Rows count as the training rows only if their
number, their mean and their error are all those of the fit.
"""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from regpoly.analysis.anova import why_no_projection
from regpoly.analysis.measurements import Measured, Measurements, measured
from regpoly.axes import Number
from regpoly.diagnostics.symptoms import LEAST_ROOM, OUTLIER_LEVEL
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.wording import fitted_target
from regpoly.support import progress
from regpoly.support.compiled import Floats
from regpoly.support.errors import counted, warn
from regpoly.support.records import Records
from regpoly.tables.table import Chunk, Table


class Residual(NamedTuple):
    predicted: float
    residual: float
    studentized: float
    leverage: float
    cooks_distance: float
    outlier: bool


class CalibrationResidual(NamedTuple):
    predicted: float
    residual: float
    studentized: float
    leverage: float
    cooks_distance: float
    outlier: bool
    back_calculated: float
    error_percent: float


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
    rows, inputs = measured(model, data, target, weights)
    census = _census(model, [rows])
    inputs.warn_of_range()
    columns = (column.tolist() for column in _columns(model, rows, census))
    return Residuals(map(_row_type(model), *columns), _notes(model, census))


def residuals_to_file(
    model: Fitted, table: Table, output: Path | None, target: str | None, weights: str | None
) -> list[str]:
    """Writes the table out again with its residuals, in two passes. Returns the notes."""
    from regpoly.tables import write_predictions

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
        used = ~np.isnan(part.y) & (part.weights > 0)
        y, weights = part.y[used], part.weights[used]
        with np.errstate(over="ignore", invalid="ignore"):
            errors = y - model.target_transform.inverse(model.polynomial(part.x[used]))
            sums += weights.sum(), weights @ (y - info.target_mean), weights @ errors**2
        count += len(y)
    is_training = count == info.rows
    if is_training:
        size = abs(info.target_mean) + info.target_deviation
        # The stated error may come from a summary, which keeps only half the digits of a close fit.
        slack = 1e-4 * info.train_rmse + 1e-6 * info.target_deviation + 1e-13 * size
        is_training = abs(sums[1] / sums[0]) <= 1e-9 * info.target_deviation + 1e-13 * size
        is_training &= abs(math.sqrt(sums[2] / sums[0]) - info.train_rmse) <= slack
    if not is_training:
        differ = f"{count:,}" if count != info.rows else "as many, with other values or weights"
        warn(
            f"these are not the training rows (the fit had {counted(info.rows, 'row')}, and "
            f"here are {differ}), so each is judged as a new measurement and has no Cook's "
            "distance. For the diagnostics of the fit itself, give all its rows, unchanged."
        )
    return _Census(count, bool(is_training))


def _columns(model: Fitted, rows: Measured, census: _Census) -> list[Any]:
    transform = model.target_transform
    with np.errstate(all="ignore"):
        y = transform.forward(rows.y)
        found = diagnosed(model, rows.x, y, rows.weights, census.is_training, census.rows)
        if _row_type(model) is Residual:
            return list(found.values())
        x, known = _back_calculated(model, rows.x[:, 0], y), rows.raw[:, 0]
        percent = np.where(known != 0, 100 * (x - known) / np.abs(known), np.nan)
    return [*found.values(), x, percent]


def _back_calculated(model: Fitted, x: Floats, y: Floats) -> Floats:
    """The input nearest to each row's own at which the polynomial is y; NaN if there is none.

    It may lie beyond the training range, as it does for half the readings of an end standard.
    """
    from regpoly.analysis.inverting.curve import Curve

    curve, found = Curve(model, "back-calculating"), np.full(len(x), np.nan)
    variable, (least, most), rows = (
        curve.variable,
        curve.reach(),
        np.flatnonzero(np.isfinite(x + y)),
    )
    reach = 100 * curve.width
    of, roots = curve.roots(
        y[rows], max(variable.low - reach, least), min(variable.high + reach, most)
    )
    order = np.lexsort((np.abs(roots - x[rows][of]), of))
    solved, nearest = np.unique(of[order], return_index=True)
    found[rows[solved]] = roots[order[nearest]]
    return variable.transform.inverse(found)


def diagnosed(
    model: Fitted, x: Floats, y: Floats, weights: Floats | None = None,
    is_training: bool = True, count: int | None = None,
) -> dict[str, Any]:  # fmt: skip
    """The fields of `Residual`, for variables and a target as the polynomial has them.

    The rows are some of `count`, which sets the bar for an outlier.
    """
    info, uncertainty, transform = model.info, model.uncertainty, model.target_transform
    weights = np.ones(len(y)) if weights is None else weights
    fitted = np.where(np.isnan(y), np.nan, model.polynomial(x))
    leverage = studentized = distance = np.full(len(y), np.nan)
    bar = math.inf
    with np.errstate(all="ignore"):
        predicted = transform.inverse(fitted)
        residual = transform.inverse(y) - predicted
        if uncertainty.spread is not None:
            leverage = uncertainty.spread.leverage(x) * weights / uncertainty.weight + 0 * fitted
        if uncertainty.sigma:
            scaled = np.copysign(y - fitted, residual) * np.sqrt(weights) / uncertainty.sigma
            scaled[weights == 0] = np.nan
            studentized = scaled / np.sqrt(1 + leverage)
            if is_training:
                studentized, distance = _of_training_rows(model, scaled, leverage)
            tail = OUTLIER_LEVEL / 2 / max(info.rows if count is None else count, 1)
            bar = -stdtrit(uncertainty.freedom - is_training, tail)
    # The residuals of an exact fit are rounding errors, which may have any distribution.
    is_real = np.abs(residual) > 1e-11 * (abs(info.target_mean) + info.target_deviation)
    columns = predicted, residual, studentized, leverage, distance
    return dict(
        zip(Residual._fields, (*columns, is_real & (np.abs(studentized) > bar)), strict=True)
    )


def _of_training_rows(model: Fitted, scaled: Floats, leverage: Floats) -> tuple[Floats, Floats]:
    """The externally studentized residuals, and Cook's distances."""
    freedom = model.uncertainty.freedom
    room = np.where(1 - leverage > LEAST_ROOM, 1 - leverage, np.nan)
    internal = scaled / np.sqrt(room)
    if model.info.loss != "squared":  # Cook's formula is of how least squares moves.
        return internal, np.full(len(internal), np.nan)
    distance = internal**2 * leverage / room / (model.info.rows - freedom)
    # The variance without a row, over that with it. Only least squares says how the others move.
    if why_no_projection(model):
        variance = (freedom - scaled**2) / (freedom - room)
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
