"""What a model is good for, as tables for the report: coefficients, extremes and the inverse."""

import math
import warnings
from dataclasses import replace

import numpy as np
from matplotlib.ticker import MaxNLocator

from regpoly.columns import Factor
from regpoly.model.coefficients import Coefficient
from regpoly.model.model import Model
from regpoly.model.optimum import Optimum
from regpoly.plots.subjects import average_weight
from regpoly.report.facts import MOST_TABLE_ROWS, Grid, number
from regpoly.support.errors import ExtrapolationWarning, RegpolyError, RegpolyWarning

# The report must not take longer than the fit. Past these, it names the method to call.
_MOST_COEFFICIENTS = 3_000
_MOST_COMBINATIONS = 30
_MOST_SEARCH_WORK = 3_000_000


def coefficients(model: Model) -> Grid:
    spread = model.uncertainty.spread
    if spread is not None and len(spread.mean) > _MOST_COEFFICIENTS:
        return Grid(notes=["There are too many to list here. model.coefficients() gives them."])
    try:
        table = model.coefficients()
    except RegpolyError as refusal:
        return Grid(notes=[f"There is no table: {refusal}"])
    notes = [
        "Standard errors, intervals and p-values are exact, for independent normal errors: this "
        "is least squares on terms that were fixed beforehand."
        if table.exact
        else "Standard errors and intervals are approximate, and there are no p-values, because "
        "the model is penalised, was chosen on these data or stopped short of the optimum."
    ]
    rows = list(table)
    if len(rows) > MOST_TABLE_ROWS:
        clearest = np.argsort([-_clearness(row) for row in rows], kind="stable")[:MOST_TABLE_ROWS]
        notes.append(
            f"These are the {MOST_TABLE_ROWS} of {len(rows):,} coefficients that are largest "
            "beside their standard errors. model.coefficients() gives them all."
        )
        rows = [rows[i] for i in np.sort(clearest)]
    head = ["term", "coefficient", "std. error", "95% from", "to", *["p"] * table.exact]
    return Grid(head, [_coefficient_cells(row)[: len(head)] for row in rows], notes)


def _clearness(row: Coefficient) -> float:
    return abs(row.value) / row.std_error if row.std_error else math.inf


def _coefficient_cells(row: Coefficient) -> list[str]:
    term = "constant" if row.term == "1" else row.term
    bounds = number(row.low, 5), number(row.high, 5)
    p_value = "< 1e-300" if row.p_value == 0 else number(row.p_value, 2)
    return [term, number(row.value, 7), number(row.std_error, 3), *bounds, p_value]


def extremes(model: Model) -> list[Grid]:
    """The highest and lowest points, and then those of each combination of levels."""
    if not len(np.flatnonzero(model.polynomial.coef[1:])):
        return [Grid(notes=["The model is a constant, so it has no highest or lowest point."])]
    factors = [column for column in model.columns if isinstance(column, Factor)]
    combinations = math.prod(len(factor.levels) for factor in factors)
    if combinations > _MOST_COMBINATIONS or combinations * _work(model) > _MOST_SEARCH_WORK:
        reason = "The model has too many terms or combinations of levels to search here."
        return [Grid(notes=[f"{reason} regpoly optimize, or model.optimize(), does it."])]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ExtrapolationWarning)  # The page says it instead.
        highest, lowest = model.optimize("max"), model.optimize("min")
    overall = _overall(model, highest[0], lowest[0])
    if any(optimum.far_from_data for optimum in highest + lowest):
        doubt = "Some of these points lie far from every training row, where the model is a guess."
        overall = replace(overall, notes=[*overall.notes, doubt])
    if combinations == 1:
        return [overall]
    return [overall, _by_level([factor.name for factor in factors], highest, lowest)]


def _work(model: Model) -> int:
    """The search sweeps a grid along each input, evaluating every term."""
    terms = model.polynomial.terms
    swept = len(np.unique(model.polynomial.nonzero()[0]))
    return swept * (4 * terms.degree + 6) * (len(terms) + 10 * terms.variables)


def _setting(optimum: Optimum, name: str) -> str:
    value = optimum.inputs[name]
    if name in optimum.no_effect:
        return "no effect"
    flag = f" ({optimum.on_bound[name]} bound)" if name in optimum.on_bound else ""
    return value if isinstance(value, str) else number(value, 6) + flag


def _overall(model: Model, highest: Optimum, lowest: Optimum) -> Grid:
    rows = [[name, _setting(highest, name), _setting(lowest, name)] for name in model.features]
    notes = []
    if len(rows) > MOST_TABLE_ROWS:
        rows.sort(key=lambda row: row[1:] == ["no effect"] * 2)
        notes.append(f"{len(rows) - MOST_TABLE_ROWS:,} more inputs are not listed.")
    if highest.on_bound or lowest.on_bound:
        notes.append("An input on a bound is held back by the end of its range in the data.")
    if len(model.features) > 1:
        notes.append(
            "Each input stays in its own range, but together they may be far from any row, "
            "where a polynomial can be far off. Confirm an optimum by measuring there."
        )
    values = [model.target, number(highest.value, 6), number(lowest.value, 6)]
    return Grid(["", "maximum", "minimum"], [values, *rows[:MOST_TABLE_ROWS]], notes, False, 0)


def _by_level(factors: list[str], highest: list[Optimum], lowest: list[Optimum]) -> Grid:
    def levels(optimum: Optimum) -> tuple[str, ...]:
        return tuple(optimum.inputs[name] for name in factors)

    def cell(optimum: Optimum) -> str:
        others = [name for name in optimum.inputs if name not in (*factors, *optimum.no_effect)]
        settings = [f"{name} = {_setting(optimum, name)}" for name in others]
        return "\n".join([number(optimum.value, 6), *settings])

    low = {levels(optimum): optimum for optimum in lowest}
    rows = [[", ".join(levels(high)), cell(high), cell(low[levels(high)])] for high in highest]
    return Grid([", ".join(factors), "maximum", "minimum"], rows, numeric=False)


def inverse(model: Model) -> Grid:
    """For one numeric input, where the curve takes some round values."""
    if len(model.features) > 1 or isinstance(model.columns[0], Factor):
        return Grid()
    variable = model.formula.variables[0]
    curve = model.polynomial(np.linspace(variable.low, variable.high, 500)[:, None])
    low, high = curve.min(), curve.max()
    if high - low <= 1e-12 * np.abs(curve).max():
        return Grid()
    values = [y for y in MaxNLocator(10).tick_values(low, high) if low <= y <= high]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RegpolyWarning)  # The table shows every solution.
        found = [model.invert(float(y), weight=average_weight(model)) for y in values]
    rows = [
        [number(inversion.y, 12), *(number(own, 6) for own in solution)]
        for inversion in found
        for solution in inversion.solutions
    ]
    notes = [_interval_note(model)]
    if any(len(inversion.solutions) > 1 for inversion in found):
        notes.append("The curve turns, so some values have more than one solution.")
    if len(rows) > MOST_TABLE_ROWS:
        notes.append(f"{len(rows) - MOST_TABLE_ROWS:,} more solutions are not listed.")
    return Grid([model.target, model.features[0], "95% from", "to"], rows[:MOST_TABLE_ROWS], notes)


def _interval_note(model: Model) -> str:
    if model.info.residual_sd is None:
        return "There are no intervals, because the noise is unknown."
    kind = "exact" if model.uncertainty.exact else "approximate"
    weight = " of average weight" if model.info.reading.weights else ""
    return f"The intervals are {kind}, and are for one new measurement{weight}."
