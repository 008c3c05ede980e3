"""What a fit that regpoly chose does away from its rows."""

import math
from dataclasses import replace

from msgspec import structs

from regpoly.axes import Factor, Variable
from regpoly.axes.seasons import is_cyclic
from regpoly.fitted.bridges import corners_of
from regpoly.fitted.trend import Trend
from regpoly.fitting.assembly import Trained
from regpoly.fitting.setting import Setting
from regpoly.learning.trends import trends_of
from regpoly.learning.truncations import bridges_of, truncations_of

# A law in a logarithm goes on for so many powers of ten beyond its rows.
_DECADES = 9


def continued(found: Trained, is_law: bool, setting: Setting) -> Trained:
    """A law goes on as it is. Any other curve is held, and goes on by the trend that it shows."""
    model, variables = found.model, found.data.variables
    assert setting.learning is not None
    columns, pilot = list(model.columns), setting.learning.pilot
    settings = pilot.settings
    used = {variables[v].position for v in model.polynomial.used_variables()}
    ranges = {
        at: (column.low, column.high)
        for at, column in enumerate(columns)
        if not (
            pilot.is_categorical[at]
            or isinstance(column, Factor)
            or column.low == column.high
            or is_cyclic(column.extras, column.high - column.low)
        )
    }
    free = used if is_law else set()
    for at, ends in ranges.items():
        variable = Variable(at, columns[at])
        # A logarithm that nobody asked for must refuse no value.
        is_chosen = variable.transform != Variable(at, setting.data.columns[at]).transform
        if at not in free and not (is_law and variable.transform.is_identity):
            columns[at] = structs.replace(columns[at], held=variable.held or ends)
        elif is_chosen:
            columns[at] = structs.replace(columns[at], held=_far_ends(variable))
    held = sorted(used & ranges.keys() - free)
    trends = list(trends_of(columns, model.polynomial, settings, held, model.uncertainty))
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


def _far_ends(variable: Variable) -> tuple[float, float]:
    shift = variable.transform.shift
    low, high = (math.floor(math.log10(end + shift)) for end in variable.scale.ends)
    least = max(10.0 ** (low - _DECADES) - shift, math.nextafter(-shift, math.inf))
    return least, 10.0 ** (high + _DECADES) - shift
