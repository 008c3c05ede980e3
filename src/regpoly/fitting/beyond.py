"""What a fit that regpoly chose does away from its rows."""

import math
from dataclasses import replace

import numpy as np
from msgspec import structs

from regpoly.axes import Date, Factor, Number, Variable, variables_of
from regpoly.axes.column import Ends
from regpoly.axes.seasons import is_cyclic
from regpoly.fitted.bridges import corners_of
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.trend import Trend
from regpoly.fitting.assembly import Trained
from regpoly.fitting.setting import Setting
from regpoly.learning.trends import trends_of
from regpoly.learning.truncations import bridges_of, truncations_of
from regpoly.support.compiled import Floats

# A law in a logarithm goes on for so many powers of ten beyond its rows.
_DECADES = 9


def continued(found: Trained, is_law: bool, setting: Setting) -> Trained:
    """A law goes on as it is. Any other curve is held, and goes on by the trend that it shows."""
    model, variables, given = found.model, found.data.variables, setting.data.columns
    assert setting.learning is not None
    columns, pilot = list(model.columns), setting.learning.pilot
    # A row that did not count says nothing of the curve there, but a point to pass through does.
    is_void = pilot.is_wild & (len(setting.errors.wild) > 0)
    is_void &= not setting.learning.spec.structure.through
    settings = pilot.settings[~is_void]
    used = {variables[v].position for v in model.polynomial.used_variables()}
    ranges = {
        at: _counted_ends(column, settings[:, at], pilot.settings[is_void, at])
        for at, column in enumerate(columns)
        if not (
            pilot.is_categorical[at]
            or isinstance(column, Factor)
            or column.low == column.high
            or is_cyclic(column.extras, column.high - column.low)
        )
    }
    met = truncations_of(columns, model.polynomial, settings, 0.0) if is_law else ()
    # A cubic meets any four values, and so is no law of them. Three are meant for a parabola.
    untested = {variables[each.variable].position for each in met if len(each.unseen) > 4}
    free = used - untested if is_law else set()
    for at, ends in ranges.items():
        variable = Variable(at, columns[at])
        if at not in free and (at in used or not (is_law and variable.transform.is_identity)):
            low, high = np.clip(ends, *variable.held or ends).tolist()
            columns[at] = structs.replace(columns[at], held=(low, high) if low < high else ends)
        elif variable.transform != Variable(at, given[at]).transform:
            # A logarithm that nobody asked for must refuse no value.
            columns[at] = structs.replace(columns[at], held=_far_ends(variable))
    model = replace(model, columns=tuple(columns))
    held = sorted(used & ranges.keys() - free)
    trends = _trends(model, settings, {at: ranges[at] for at in held})
    for at, rate in found.drift.items():
        trends = _drifting(trends, at, ranges[at], rate)
    # Knots that were stated, or placed at a sharp bend, are no sign of roughness.
    unknotted = [at for at in ranges if not corners_of(given[at], at)[0]]
    model = _with_unseen(replace(model, trends=tuple(trends)), settings, unknotted, is_law)
    return replace(found, model=model)


def _trends(model: Fitted, settings: Floats, held: dict[int, Ends]) -> list[Trend]:
    columns = list(model.columns)
    for at, (low, high) in held.items():
        columns[at] = structs.replace(columns[at], low=low, high=high)
    return list(trends_of(columns, model.polynomial, settings, list(held), model.uncertainty))


def _drifting(trends: list[Trend], date: int, ends: Ends, rate: float) -> list[Trend]:
    """With the variance that each unit of time adds, beyond the ends of the input at `date`."""
    low, high = ends
    of_date = [trend for trend in trends if trend.position == date] or [
        Trend(date, end, span, 0.0, 0.0, 0.0)
        for end, span in ((low, low - high), (high, high - low))
    ]
    return [trend for trend in trends if trend.position != date] + [
        structs.replace(trend, drift=max(trend.drift, rate * abs(trend.span)))
        for trend in of_date
        if rate or trend.deviation
    ]


def _with_unseen(model: Fitted, settings: Floats, unknotted: list[int], is_law: bool) -> Fitted:
    """With the variance of the pieces, or else of the powers, that its rows cannot see."""
    columns, variables, sigma = model.columns, variables_of(model.columns), model.uncertainty.sigma
    bridges = [found for at in unknotted if (found := bridges_of(columns[at], at, settings[:, at]))]
    bridged = {each.position for each in bridges}
    precision = model.uncertainty.weight / sigma**2 if is_law and sigma else 0.0
    truncations = tuple(
        each
        for each in truncations_of(columns, model.polynomial, settings, precision)
        if variables[each.variable].position not in bridged
    )
    return replace(model, truncations=truncations, bridges=tuple(bridges))


def _counted_ends(column: Number | Date, counted: Floats, void: Floats) -> Ends:
    """Its range, less a stretch at either end where only rows that did not count lie."""
    low = float(counted.min()) if column.low in void else column.low
    high = float(counted.max()) if column.high in void else column.high
    return (low, high) if low < high else (column.low, column.high)


def _far_ends(variable: Variable) -> Ends:
    shift = variable.transform.shift
    low, high = (math.floor(math.log10(end + shift)) for end in variable.scale.ends)
    least = max(10.0 ** (low - _DECADES) - shift, math.nextafter(-shift, math.inf))
    return least, 10.0 ** (high + _DECADES) - shift
