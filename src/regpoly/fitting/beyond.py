"""What a fit that regpoly chose does away from its rows."""

from dataclasses import replace

from msgspec import structs

from regpoly.axes import Factor, Variable
from regpoly.axes.seasons import is_cyclic
from regpoly.fitted.trend import Trend
from regpoly.fitting.assembly import Trained
from regpoly.fitting.setting import Setting
from regpoly.learning.trends import trends_of
from regpoly.learning.truncations import truncations_of


def continued(found: Trained, is_law: bool, setting: Setting) -> Trained:
    """A law goes on as it is. Any other curve is held, and goes on by the trend that it shows."""
    model, variables = found.model, found.data.variables
    assert setting.learning is not None
    columns, settings = list(model.columns), setting.learning.pilot.settings
    used = {variables[v].position for v in set(model.polynomial.nonzero()[0].ravel()) - {-1}}
    ranges = {
        at: (column.low, column.high)
        for at, column in enumerate(columns)
        if not (
            isinstance(column, Factor)
            or column.low == column.high
            or is_cyclic(column.extras, column.high - column.low)
        )
    }
    trends = []
    # An input that a law leaves out is held too, so that its logarithm refuses no value.
    for at in ranges.keys() - (used if is_law else set()):
        if not is_law or not Variable(at, columns[at]).transform.is_identity:
            held = Variable(at, columns[at]).held or ranges[at]
            columns[at] = structs.replace(columns[at], held=held)
    if not is_law:
        trends = list(trends_of(columns, model.polynomial, settings, sorted(used & ranges.keys())))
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
    truncations = tuple(truncations_of(columns, model.polynomial, settings, precision))
    model = replace(model, columns=tuple(columns), trends=tuple(trends), truncations=truncations)
    return replace(found, model=model)
