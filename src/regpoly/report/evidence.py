"""The tables that a model is judged by: its variance by source, and its rows one by one."""

import numpy as np

from regpoly.columns import Factor, Number
from regpoly.model.model import Model
from regpoly.plots.sample import Sample
from regpoly.plots.slices import Input, most_influential
from regpoly.report.grid import MOST_COEFFICIENTS, Grid, number
from regpoly.support.errors import RegpolyError

MOST_POINTS, _SHOWN_INPUTS = 100, 6


def is_small(model: Model) -> bool:
    """Whether work that grows with the square of the terms stays quicker than the fit was."""
    spread = model.uncertainty.spread
    return spread is not None and len(spread.mean) <= MOST_COEFFICIENTS


def anova(model: Model) -> Grid:
    try:
        return Grid.of(model.anova()) if is_small(model) else Grid()
    except RegpolyError as refusal:
        return Grid(notes=[f"There is no table: {refusal}"])


def points(sample: Sample) -> Grid:
    """Every row, where they are few. For one input, also what the curve reads back from each."""
    model, given = sample.model, sample.given
    if sample.total > MOST_POINTS or len(sample) < sample.total:
        return Grid()
    inputs, found = most_influential(model, sample.rows.x, _SHOWN_INPUTS), sample.diagnosis
    columns = [
        ("row", [str(row + 1) for row in given.positions()]),
        *((own.column.name, _settings(own, sample.places[:, own.position])) for own in inputs),
        (model.target, [number(value, 8) for value in given.y]),
        ("predicted", [number(value, 6) for value in sample.predicted]),
        ("residual", [number(value, 3) for value in given.y - sample.predicted]),
        ("studentized", _fixed(found["studentized"], 2)),
        ("leverage", _fixed(found["leverage"], 3)),
    ]
    notes = ["Rows count from 1, in the order of the data."]
    if len(model.columns) == 1 and isinstance(model.columns[0], Number) and _varies(model):
        read = model.residuals(given.x, given.y, sample.weights)
        columns.append(("read back", [number(row.back_calculated, 6) for row in read]))
        columns.append(("error %", _fixed(np.array([row.error_percent for row in read]), 2)))
        notes.append(
            f"Read back is the {model.features[0]} at which the curve has the row's value."
        )
    if len(inputs) < len(model.columns):
        notes.append(f"Only the {len(inputs)} most influential inputs are shown.")
    outliers = np.flatnonzero(found["outlier"]).tolist()
    notes += ["A row in bold is an outlier, at 5% over all the rows."] * bool(outliers)
    head, cells = zip(*columns, strict=True)
    return Grid(
        list(head), list(map(list, zip(*cells, strict=True))), [" ".join(notes)], True, outliers
    )


def _varies(model: Model) -> bool:
    return bool(model.polynomial.coef[1:].any())


def _settings(along: Input, places: np.ndarray) -> list[str]:
    if isinstance(along.column, Factor):
        return [along.column.levels[int(place)] for place in places]
    return [number(value, 8) for value in along.shown(places)]


def _fixed(values: np.ndarray, decimals: int) -> list[str]:
    return [f"{v:.{decimals}f}" if abs(v) < 1e4 else number(v, 3) for v in values.tolist()]
