"""The plateau that fits the rows of a lone input best, and what the rows leave open of it."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from regpoly.axes import Gap, Number, Plateau
from regpoly.axes.plateaus import FORMS
from regpoly.fitted.placement import Placement
from regpoly.learning.laws import left_out
from regpoly.learning.pilot import Pilot, tail_luck
from regpoly.learning.placing import Placing, Readings
from regpoly.rows.dataset import Dataset
from regpoly.search.constraints import constraints_of
from regpoly.spec import Spec

# The best form has had the luck of one more degree of freedom, and a peak's place that of several.
_PEAK_LUCK = 4
# The root of a weight that makes a reading a point to pass through.
_PINNED = 1e4


class Levelling(NamedTuple):
    error: float
    """The mean square that the pilot's rows would have if each were left out, times `luck`."""
    plateau: Plateau
    hindsight: float
    """By which held-out errors are too low, since all the rows have placed it."""
    luck: float
    """What it may owe to being the best of many, or to a long tail."""


def levelling(data: Dataset, spec: Spec, pilot: Pilot) -> Levelling | None:
    """For a lone input that the user has left as it is, unless a line would do as well. It is
    fitted to the targets themselves, under the pilot's noise."""
    column, *others = data.columns
    if others or not isinstance(column, Number) or not column.transform.is_identity:
        return None
    is_shaped = isinstance(spec.knots, Mapping) or isinstance(spec.seasons, Mapping)
    if spec.terms != "auto" or spec.structure.max_degree or is_shaped or Gap() in column.extras:
        return None
    readings, rows = _readings(data, spec, pilot), int(np.count_nonzero(~pilot.is_wild))
    values, found = np.unique(readings.x[:rows]), []
    # Far from zero a logarithm is all but straight.
    may_log = 0 <= min(column.low, readings.x.min()) < column.high / 2
    for name, form in FORMS.items():
        is_barred = (form.is_logged and not may_log) or (form.turns and spec.structure.monotone)
        if is_barred or len(values) < form.parameters + 4:
            continue
        placing, freedom = Placing(name, readings, values), rows - 2 - form.parameters
        if (misses := placing.misses) is not None:
            luck = math.exp((_PEAK_LUCK if form.turns else 1) / freedom) * tail_luck(misses[:rows])
            # As in generalised cross-validation.
            error = float(misses @ misses) * rows / freedom**2
            hindsight = ((rows - 2) / freedom) ** 2
            found.append((error * luck, name, placing, hindsight, luck))
    if not found:
        return None
    (error, _, placing, hindsight, luck), (x, y, roots) = min(found), readings
    if error > np.square(left_out(x[:, None], y, roots, 1)[:rows]).mean():
        return None
    return Levelling(error, placing.rounded(), hindsight, luck)


def mimics_plateau(data: Dataset, spec: Spec, pilot: Pilot) -> bool:
    """Whether its link and its terms only stand in for one that keeps within the same bounds."""
    freedom = pilot.posterior.trial.freedoms.sum()
    found = levelling(data, spec, pilot) if freedom >= 2 else None
    if found is None or freedom < 1 + found.plateau.form.parameters:
        return False
    x, y, roots = _readings(data, spec, pilot)
    level, height = np.linalg.lstsq((found.plateau.tangents(x)[:2] * roots).T, y * roots)[0]
    levels = [level, level + height * (found.plateau.form.operation == "logistic")]
    return found.error < pilot.weighted_error and not pilot.link.refuses(levels).any()


def placement_of(plateau: Plateau, pilot: Pilot, variance: float) -> Placement:
    """`variance` is that of the mean of the pilot's rows."""
    tangents = plateau.tangents(pilot.settings[:, 0]) * pilot.roots
    root = np.asarray(np.linalg.qr(tangents.T[~pilot.is_wild], "r"))
    deviations = (variance * len(pilot.y)) ** 0.5 * np.linalg.inv(root).T[2:]
    return Placement(tuple(map(tuple, deviations.tolist())))


def _readings(data: Dataset, spec: Spec, pilot: Pilot) -> Readings:
    """The pilot's rows that count, less their subjects' effects; then points to pass through."""
    rows = np.array([pilot.settings[:, 0], pilot.y - pilot.effects, pilot.roots])[:, ~pilot.is_wild]
    if points := constraints_of(data, spec.structure):
        rows = np.hstack([rows, [points.x[:, 0], points.y, np.full(len(points.y), _PINNED)]])
    return Readings(*rows)
