"""What a fit that regpoly chose does away from its rows."""

import math
from dataclasses import replace

import numpy as np
from msgspec import structs

from regpoly.axes import Date, Factor, Number, Variable
from regpoly.axes.column import Ends
from regpoly.axes.seasons import is_cyclic
from regpoly.fitted.bridges import corners_of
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
    model, variables = found.model, found.data.variables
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
        # A logarithm that nobody asked for must refuse no value.
        is_chosen = variable.transform != Variable(at, setting.data.columns[at]).transform
        if at not in free and (at in used or not (is_law and variable.transform.is_identity)):
            low, high = np.clip(ends, *variable.held or ends).tolist()
            columns[at] = structs.replace(columns[at], held=(low, high) if low < high else ends)
        elif is_chosen:
            columns[at] = structs.replace(columns[at], held=_far_ends(variable))
    held, shown = sorted(used & ranges.keys() - free), list(columns)
    for at in held:
        shown[at] = structs.replace(columns[at], low=ranges[at][0], high=ranges[at][1])
    trends = list(trends_of(shown, model.polynomial, settings, held, model.uncertainty))
    for at, rate in found.drift.items():
        low, high = ranges[at]
        of_date = [trend for trend in trends if trend.position == at] or [
            Trend(at, end, span, 0.0, 0.0, 0.0)
            for end, span in ((low, low - high), (high, high - low))
        ]
        trends = [trend for trend in trends if trend.position != at]
        trends += [
            structs.replace(t, drift=max(t.drift, rate * abs(t.span)))
            for t in of_date
            if rate or t.deviation
        ]
    sigma = model.uncertainty.sigma
    precision = model.uncertainty.weight / sigma**2 if is_law and sigma else 0.0
    # Knots that were stated, or placed at a sharp bend, are no sign of roughness.
    unknotted = (at for at in ranges if not corners_of(setting.data.columns[at], at)[0])
    bridges = tuple(
        filter(None, (bridges_of(columns[at], at, settings[:, at]) for at in unknotted))
    )
    bridged = {each.position for each in bridges}
    truncations = tuple(
        each
        for each in truncations_of(columns, model.polynomial, settings, precision)
        if variables[each.variable].position not in bridged
    )
    model = replace(
        model,
        columns=tuple(columns),
        trends=tuple(trends),
        truncations=truncations,
        bridges=bridges,
    )
    return replace(found, model=model)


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
