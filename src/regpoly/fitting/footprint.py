"""A model that knows where its training rows lie."""

from dataclasses import replace

import msgspec
import numpy as np

from regpoly.inference.footprint import Footprint
from regpoly.inference.marginals import recurrences
from regpoly.inference.outline import MOST_WATCHED, Outline, outline_of, spread_over
from regpoly.model.model import Model
from regpoly.rows.dataset import Dataset
from regpoly.support.compiled import Floats, Ints
from regpoly.support.packed import pack

# Every fit pays for the footprint, so each part looks at a bounded number of rows.
_MOST_ROWS, _MOST_VALUES = 10_000, 1_000_000
_OUTLINED_ROWS = 2_000
_MOST_OUTLYING = 32


def with_footprint(model: Model, data: Dataset) -> Model:
    """`data` are its training rows, in its own variables and with its target's transform.

    One input needs none: it accounts for all the variance, and its range is its outline.
    """
    if len(model.columns) == 1:
        return model
    x = data.rows.sample(min(_MOST_ROWS, max(500, _MOST_VALUES // len(data.variables)))).x
    points, rows = np.ascontiguousarray(x.T), len(x)
    degrees, sizes = _degrees_and_sizes(model)
    marginals = recurrences(points, np.full(rows, 1 / rows), degrees)
    shares = [v for v, own in enumerate(data.variables) if own.column.name in model.info.mixture]
    total = float(np.median(_amounts(data, points, shares))) if shares else None
    points = points[:, spread_over(rows, _OUTLINED_ROWS)]
    footprint = Footprint(
        rows, tuple(degrees.tolist()), pack(marginals), _outline(model, data, points, sizes),
        _largest_leverage(model, points), total,
    )  # fmt: skip
    return replace(model, info=msgspec.structs.replace(model.info, footprint=footprint))


def _amounts(data: Dataset, points: Floats, shares: list[int]) -> Floats:
    return np.sum([data.variables[v].transform.inverse(points[v]) for v in shares], axis=0)


def _degrees_and_sizes(model: Model) -> tuple[Ints, Floats]:
    """For each variable its highest power, at least 1, and a rough measure of its effect."""
    terms = model.polynomial.terms
    power = np.zeros(len(terms), dtype=np.int64)
    for level in terms.levels():
        parent = terms.parent[level]
        power[level] = 1 + power[parent] * (terms.variable[parent] == terms.variable[level])
    degrees = np.ones(terms.variables, dtype=np.int64)
    np.maximum.at(degrees, terms.variable[1:], power[1:])
    sizes = np.bincount(terms.variable[1:], np.abs(model.polynomial.coef[1:]), terms.variables)
    return degrees, sizes


def _outline(model: Model, data: Dataset, points: Floats, sizes: Floats) -> Outline | None:
    """Numbers are watched before levels, and then those of most effect. A block only shifts."""
    variables, blocks = data.variables, model.info.blocks
    ranked = np.lexsort((-sizes, -data.centred)).tolist()
    watched = [v for v in ranked if variables[v].column.name not in blocks][:MOST_WATCHED]
    inputs = np.array([variables[v].position for v in watched])
    return outline_of(points[watched], np.array(watched, dtype=np.int64), inputs)


def _largest_leverage(model: Model, points: Floats) -> float:
    """Leverage costs terms² a row, so it is found only for the rows furthest from the middle."""
    spread = model.uncertainty.spread
    if spread is None:
        return 0.0
    if points.shape[1] > _MOST_OUTLYING:
        squares = np.square(points - points.mean(axis=1)[:, None])
        totals = squares.sum(axis=1)
        distance = (1 / np.where(totals > 1e-300, totals, np.inf)) @ squares
        points = points[:, np.argpartition(distance, -_MOST_OUTLYING)[-_MOST_OUTLYING:]]
    largest = float(np.fmin(spread.leverage(points.T).max(), 1e300))
    return largest / (len(spread.mean) + 1)
