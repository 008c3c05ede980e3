"""What a model is good for, as tables for the report: effects, optima and calibration."""

import math

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator

from regpoly.analysis.optimizing.optimum import Optimum
from regpoly.analysis.sensitivity import Effects
from regpoly.analysis.shortening import length
from regpoly.axes import Factor, Number
from regpoly.document import figures
from regpoly.document.blocks import MOST_TABLE_ROWS, Table
from regpoly.document.spelling import number
from regpoly.model.model import Model
from regpoly.predict.points import Points, fitted_at
from regpoly.predict.precision import average_weight, ruled_noise
from regpoly.support.errors import RegpolyError

# The report must not take longer than the fit. Past these, it names the method to call.
_MOST_COMBINATIONS, _MOST_STATIONARY_INPUTS, _MOST_EFFECT_TERMS = 30, 8, 50_000
_MOST_SEARCH_WORK = 3_000_000


def effects(model: Model) -> Effects | None:
    return figures.effects(model) if length(model) < _MOST_EFFECT_TERMS else None


def stationary(model: Model) -> list[Table]:
    """For a quadratic surface: the point, and how the surface bends there."""
    if not 2 <= sum(not isinstance(c, Factor) for c in model.columns) <= _MOST_STATIONARY_INPUTS:
        return []
    try:
        point = model.stationary_point()
    except RegpolyError:
        return []
    rows = [[model.target, number(point.value, 6)]]
    rows += [[name, v if isinstance(v, str) else number(v, 6)] for name, v in point.inputs.items()]
    far = ["It lies far from every training row, where the model is a guess."] * point.far_from_data
    bends = [
        [number(eigenvalue), *(f"{part:.3f}" for part in direction.values())]
        for eigenvalue, direction in zip(point.eigenvalues, point.directions, strict=True)
    ]
    coded = (
        "Each row is a direction, with each input from −1 to 1 over its range. A step s along it "
        f"changes {model.target} by the eigenvalue times s²."
    )
    return [
        Table(["", f"a {point.kind}"], rows, far, marked=[0]),
        Table(["eigenvalue", *point.directions[0]], bends, [coded]),
    ]


def limits(model: Model) -> list[Table]:
    """For a line or a parabola in one input whose values begin near zero, as amounts do."""
    column, rule = model.columns[0], ruled_noise(model)
    if len(model.columns) > 1 or not isinstance(column, Number) or model.info.degree > 2:
        return []
    if not 0 <= column.low <= column.high / 4 or not model.info.residual_sd:
        return []
    lowest = Points.at(model.columns, np.array([[column.low]])).encoded
    weight = 1 / float(rule(lowest)[0]) if rule else average_weight(model)
    try:
        found = model.detection_limits(weight=weight)
    except RegpolyError:
        return []
    is_in_range = found.detection < column.high
    if not is_in_range or len(model.invert(found.signal, weight=weight).solutions) > 1:
        return []
    rows = [
        ["decision", number(found.decision), "a blank reads as more than this 1% of the time"],
        ["detection", number(found.detection), "this reads as less than that 1% of the time"],
        ["quantification", number(found.quantification), "the 99% interval is within a third"],
    ]
    whose = "the lowest standard" if rule else "the average row"
    notes = ["By ISO 11843-2 and DIN 32645, for one reading. They hold only if the model fits."]
    if model.info.reading.weights:
        notes.append(f"A reading near zero is given the weight of {whose}.")
    return [Table(["limit", column.name, "meaning"], rows, [*notes, *found.notes], words=1)]


def extremes(model: Model) -> list[Table]:
    """The highest and lowest points, and then those of each combination of levels."""
    if not length(model):
        return [Table(notes=["The model is a constant, so it has no highest or lowest point."])]
    factors = [column for column in model.columns if isinstance(column, Factor)]
    factors = [factor for factor in factors if factor.name not in model.info.blocks]
    combinations = math.prod(len(factor.levels) for factor in factors)
    if combinations > _MOST_COMBINATIONS or combinations * _work(model) > _MOST_SEARCH_WORK:
        reason = "The model has too many terms or combinations of levels to search here."
        return [Table(notes=[f"{reason} regpoly optimize, or model.optimize(), does it."])]
    try:
        highest, lowest = model.optimize("max"), model.optimize("min")
    except RegpolyError as refusal:
        return [Table(notes=[f"There is no table: {refusal}"])]
    tables = [_overall(model, highest, lowest)]
    if len(highest) > 1:
        tables.append(_by_level([factor.name for factor in factors], highest, lowest))
    return tables


def _work(model: Model) -> int:
    """The search sweeps a grid along each input, evaluating every term."""
    terms = model.polynomial.terms
    swept = len(np.unique(model.polynomial.nonzero()[0]))
    return swept * (4 * terms.degree + 6) * (len(terms) + 10 * terms.variables)


def _value(optimum: Optimum) -> str:
    return number(optimum.value, 6) + " (a guess)" * optimum.far_from_data


def _setting(optimum: Optimum, name: str) -> str:
    value = optimum.inputs[name]
    if name in optimum.no_effect:
        return "no effect"
    flag = f" ({optimum.on_bound[name]} bound)" if name in optimum.on_bound else ""
    return value if isinstance(value, str) else number(value, 6) + flag


def _overall(model: Model, maxima: list[Optimum], minima: list[Optimum]) -> Table:
    highest, lowest, notes = maxima[0], minima[0], []
    rows = [[name, _setting(highest, name), _setting(lowest, name)] for name in highest.inputs]
    if len(rows) > MOST_TABLE_ROWS:
        rows.sort(key=lambda row: row[1:] == ["no effect"] * 2)
    if any(optimum.far_from_data for optimum in maxima + minima):
        notes.append("A guess lies far from every training row, though each input is in its range.")
    if highest.on_bound or lowest.on_bound:
        notes.append("An input on a bound is held back by the end of its range in the data.")
    if len(model.features) > 1:
        notes.append("Confirm an optimum by measuring there.")
    rows.insert(0, [model.target, _value(highest), _value(lowest)])
    head, most = ["", "maximum", "minimum"], MOST_TABLE_ROWS + 1
    return Table(head, rows, notes, words=2, marked=[0], most=most, noun="input")


def _by_level(factors: list[str], highest: list[Optimum], lowest: list[Optimum]) -> Table:
    def levels(optimum: Optimum) -> tuple[str, ...]:
        return tuple(optimum.inputs[name] for name in factors)

    def cell(optimum: Optimum) -> str:
        others = [name for name in optimum.inputs if name not in (*factors, *optimum.no_effect)]
        settings = [f"{name} = {_setting(optimum, name)}" for name in others]
        return "\n".join([_value(optimum), *settings])

    low = {levels(optimum): optimum for optimum in lowest}
    rows = [[", ".join(levels(high)), cell(high), cell(low[levels(high)])] for high in highest]
    return Table([", ".join(factors), "maximum", "minimum"], rows, title="At each level", words=2)


def inverse(model: Model) -> list[Table]:
    """For one numeric input, where the curve takes some round values."""
    if len(model.features) > 1 or isinstance(column := model.columns[0], Factor):
        return []
    grid = np.linspace(column.low, column.high, 500)
    curve = model.scale.inverse(fitted_at(model, Points.at(model.columns, grid[:, None])))
    low, high = curve.min(), curve.max()
    if not np.isfinite(curve).all() or high - low <= 1e-12 * np.abs(curve).max():
        return []
    locator = LogLocator(subs=(1, 3)) if 0 < 100 * low < high < 1e8 * low else MaxNLocator(10)
    values = [y for y in locator.tick_values(low, high) if low < y < high]
    weight = None if ruled_noise(model) else average_weight(model)
    try:
        found = model.invert(values, weight=weight).inversions
    except RegpolyError:
        return []
    rows = [
        [number(inversion.y, 12), *(number(x, 6) for x in solution)]
        for inversion in found
        for solution in inversion.solutions
    ]
    notes = [_interval_note(model)]
    if any(len(inversion.solutions) > 1 for inversion in found):
        notes.append("The curve turns, so some values have more than one solution.")
    head = [model.target, model.features[0], "95% from", "to"]
    return [Table(head, rows, notes, noun="solution")] if rows else []


def _interval_note(model: Model) -> str:
    if model.info.residual_sd is None:
        return "There are no intervals, because the noise is unknown."
    kind = "exact" if model.uncertainty.exact else "approximate"
    reading = model.info.reading
    weight = " of average weight" if reading.weights else ""
    weight = f" whose weight follows {reading.weights}" if ruled_noise(model) else weight
    return f"The intervals are {kind}, and are for one new measurement{weight}."
