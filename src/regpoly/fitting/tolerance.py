"""Whether a least largest error holds between the rows, as it does at them."""

from typing import NamedTuple

import numpy as np

from regpoly.axes import Factor, coding
from regpoly.fitted.finding import Finding
from regpoly.fitted.fitted import Fitted
from regpoly.predict.points import Points, fitted_at
from regpoly.rows.dataset import Dataset
from regpoly.search.scoring import target_ends
from regpoly.search.search import rounding_floor
from regpoly.spec import Spec
from regpoly.support.compiled import Floats
from regpoly.support.limits import LEARNT_ROWS

_STEPS = np.arange(1, 8) / 8
_PAIRS, _NEIGHBOURS = 500, 4
# Between rows a fit may magnify their errors this many times before it counts as swinging.
_SWING = 3.0


class Between(NamedTuple):
    """How far a model of one input lies from a spline through its rows."""

    x: Floats
    misses: Floats
    doubt: Floats
    """Of the spline itself: how far one through every other row misses those left out."""
    error: Floats
    """What is left of that with all the rows, whose gaps are half as wide."""


def about_tolerance(model: Fitted, data: Dataset, spec: Spec, largest: float) -> list[Finding]:
    """`largest` is the largest error at a row."""
    if spec.loss != "max" or all(isinstance(column, Factor) for column in model.columns):
        return []
    remedy = "Add rows there, lower the degree, or fit ranges, with knots."
    promised = max(spec.tolerance or 0.0, largest) + 1e3 * rounding_floor(target_ends(data)) ** 0.5
    if len(model.columns) > 1:
        if (gain := _gain(model, data)) <= _SWING or gain * largest <= (spec.tolerance or 0.0):
            return []
        text = (
            "the rows are too sparse to tell that the largest error holds between them: there the "
            f"fit can magnify their errors {gain:,.0f} times. {remedy}"
        )
        return [Finding("between rows", text)]
    found, name = between(model, data), model.columns[0].name
    is_met = spec.tolerance is not None and largest <= spec.tolerance
    is_off = found.misses - found.doubt > promised * (1 if is_met else _SWING)
    if is_off.any():
        at = int(np.argmax(found.misses * is_off))
        text = (
            f"the largest error at a row is {largest:.3g}, but between the rows the model is off "
            f"by about {found.misses[at]:.3g}, at {name} = {found.x[at]:.6g}. {remedy}"
        )
    elif is_met and (bound := found.misses + found.error).max() > promised:
        text = (
            f"the rows are too sparse to tell that the tolerance of {spec.tolerance:g} holds "
            f"between them, above all near {name} = {found.x[bound.argmax()]:.6g}. Add rows there."
        )
    else:
        return []
    return [Finding("between rows", text)]


def curve_of(data: Dataset) -> tuple[Floats, Floats]:
    """The one input's distinct values, transformed and in order, and the target's midrange."""
    column, rows = data.columns[0], data.plain.rows.sample(LEARNT_ROWS)
    assert not isinstance(column, Factor)
    x = column.transform.forward(rows.x[:, 0])
    order = np.argsort(x, kind="stable")
    x, starts = np.unique(x[order], return_index=True)
    y = data.target_transform.inverse(rows.y[order])
    return x, (np.minimum.reduceat(y, starts) + np.maximum.reduceat(y, starts)) / 2


def between(model: Fitted, data: Dataset) -> Between:
    """The spline is of the degree that best predicts each row from every other one."""
    from scipy.interpolate import make_interp_spline
    from scipy.ndimage import maximum_filter1d

    (x, y), column = curve_of(data), model.columns[0]
    assert not isinstance(column, Factor)
    if len(x) < 3:
        return Between(column.transform.inverse(x), 0 * x, *np.full((2, len(x)), np.inf))

    def held_out(degree: int) -> Floats:
        errors = np.zeros(len(x))
        for first in (1, 2):
            kept = np.delete(np.arange(len(x)), slice(first, -1, 2))
            errors += np.abs(make_interp_spline(x[kept], y[kept], degree)(x) - y)
        return errors

    trials = {degree: held_out(degree) for degree in range(1, min((len(x) + 1) // 2, 6))}
    # Under noise a curved spline overshoots, so it must do clearly better than straight lines.
    degree = min(trials, key=lambda degree: trials[degree].max() * min(degree, 2))
    fine = (x[:-1, None] + np.diff(x)[:, None] * _STEPS).ravel()
    settings = column.transform.inverse(fine)
    values = model.scale.inverse(fitted_at(model, Points.at(model.columns, settings[:, None])))
    misses = np.abs(values - make_interp_spline(x, y, degree)(fine))
    # A sharp bend shows in only one of the rows beside it.
    doubt = np.interp(fine, x, maximum_filter1d(trials[degree], 3))
    # At an end the function may be steep without bound, and a spline then closes in slowly.
    is_inner = (x[1] < fine) & (fine < x[-2])
    return Between(settings, misses, doubt, doubt / np.where(is_inner, 2 ** (degree + 1), 2))


def _gain(model: Fitted, data: Dataset) -> float:
    """The root of the greatest leverage halfway between neighbours. At a row it is 1 at most."""
    from scipy.spatial import KDTree

    if (spread := model.uncertainty.spread) is None:
        return 0.0
    settings = coding.settings_of(data.plain.columns, data.plain.rows.sample(_PAIRS).x)
    settings = np.unique(settings, axis=0)
    scaled = settings / np.maximum(np.ptp(settings, axis=0), 1e-300)
    count = min(_NEIGHBOURS + 1, len(settings))
    others = settings[KDTree(scaled).query(scaled, np.arange(count) + 1)[1].T]
    is_number = [not isinstance(column, Factor) for column in model.columns]
    halfway = np.vstack(list(settings + (others - settings) / 2 * is_number))
    return (
        float(spread.leverage(coding.variables_at(model.columns, halfway)).max() / data.rows.count)
        ** 0.5
    )
