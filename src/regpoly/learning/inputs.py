"""The variables and the families of functions that each input offers to adaptive terms."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
from msgspec import structs

from regpoly.axes import (
    IDENTITY,
    LOG,
    Column,
    Copy,
    Date,
    Factor,
    Hinge,
    Number,
    Power,
    Variable,
    Wave,
    coding,
    spans_of,
    variables_of,
)
from regpoly.axes.seasons import is_cyclic, natural_waves, order_of
from regpoly.basis.family import Family, Name, Straight
from regpoly.basis.functions import Functions, centred
from regpoly.basis.hats import Hats
from regpoly.basis.legendre import HIGHEST_DEGREE, Legendre
from regpoly.learning.posterior import Study
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.spec import Spec
from regpoly.support.compiled import Floats
from regpoly.support.limits import INPUT_PIECES, MAX_PIECES

SKEWED = 1.0
"""Past this skewness most rows crowd into a corner of the range, and a logarithm spreads them."""
# A tail is the outer 0.2% of the rows. It is cut off if it adds 15% to the width of the rest.
_TAIL, _LONG_TAIL = 0.002, 0.15
# So few values cannot tell a corner from a curve, and get no pieces.
_LEVELS = 5


def study_of(data: Dataset, spec: Spec, sample: Batch) -> Study:
    structure, read = spec.structure, data.plain.columns
    settings = coding.settings_of(read, sample.x)
    caps = {data.position(name, "max_degree"): cap for name, cap in structure.max_degree.items()}
    monotone = {data.position(name, "monotone") for name in structure.monotone}
    columns, pieced = [], []
    for at, (column, values) in enumerate(zip(data.columns, settings.T, strict=True)):
        if isinstance(column, Factor):
            columns.append(smoothed(column, values, False, False))
            continue
        kinds = set(map(type, column.extras))
        # Two points to pass through could not differ within a held tail.
        offered = smoothed(
            column, values, at in caps or Hinge in kinds, at not in monotone, not structure.through
        )
        if isinstance(offered, Date) and spec.seasons == "auto" and at not in {*caps, *monotone}:
            seasons = natural_waves(offered.unit, values)
            offered = structs.replace(offered, extras=(*offered.extras, *seasons))
        columns.append(offered)
        may_bend = at not in caps and Hinge not in kinds
        pieced += [at] * (spec.knots == "auto" and may_bend and not spec.is_stated)
    x = coding.converted(read, columns, sample.x)
    functions = Functions.of(columns, families_of(columns, x, caps, pieced))
    # Any value near the mean serves, and wide tables have many functions.
    few = slice(0, None, -(-len(x) // 2048))
    weights = sample.weights_or_ones()[few]
    return Study(*centred(functions, x[few], weights / weights.sum()), x)


def is_categorical(column: Column, values: Floats) -> bool:
    """Whether it is a factor, or a 0 or 1 that stands for one, by a sample of its settings."""
    if not isinstance(column, Number):
        return isinstance(column, Factor)
    return (column.low, column.high) == (0, 1) and bool(((values == 0) | (values == 1)).all())


def smoothed(
    column: Column, values: Floats, as_given: bool, with_copy: bool, holds_tails: bool = True
) -> Column:
    """The column as adaptive terms take it, from a sample of its settings.

    A long tail gets a logarithm, unless it is to stay `as_given`. What that or a hold hides of a
    straight line is left to a copy of the input.
    """
    if isinstance(column, Factor):
        # A penalty would pull every level toward a baseline, and so depend on their names.
        return structs.replace(column, baseline=len(column.levels) <= 2)
    values, given = np.sort(values), column.transform
    if is_cyclic(column.extras, column.high - column.low) or column.low == column.high:
        return column
    if is_categorical(column, values):
        return column
    if as_given:
        return structs.replace(column, held=(column.low, column.high))
    if isinstance(column, Number) and given.is_identity:
        column = structs.replace(column, transform=logarithm_for(column, values))
    ends = _ends(column, values) if holds_tails else (column.low, column.high)
    column = structs.replace(column, held=ends)
    if with_copy and (column.transform != given or column.held != (column.low, column.high)):
        return structs.replace(column, extras=(*column.extras, Copy(given)))
    return column


def with_logarithms(
    data: Dataset, spec: Spec, settings: Floats, is_for_all: bool
) -> tuple[Column, ...]:
    """The columns, with the logarithms of the skewed ones, or also of all that are positive."""
    logged = list(data.columns)
    capped = {data.position(name, "max_degree") for name in spec.structure.max_degree}
    for at, column in enumerate(data.columns):
        if isinstance(column, Number) and column.transform.is_identity and at not in capped:
            has_curves = any(extra.highest_power > 1 for extra in column.extras)
            if not has_curves and not is_cyclic(column.extras, column.high - column.low):
                is_taken = is_for_all and column.low > 0
                transform = LOG if is_taken else logarithm_for(column, np.sort(settings[:, at]))
                logged[at] = structs.replace(column, transform=transform)
    return tuple(logged)


def skewness(values: Floats) -> float:
    deviation = (values - values.mean()) / (np.ptp(values) or 1.0)
    square = deviation * deviation
    return float((square * deviation).mean() / max(square.mean(), 1e-100) ** 1.5)


def logarithm_for(column: Number, values: Floats) -> Power:
    """For a long right tail among these sorted values. A few wild ones make no such tail."""
    cut = _tail_rows(len(values))
    body = values[cut : len(values) - cut]
    levels = int(np.count_nonzero(np.diff(body))) + 1
    # Adjusted for their number, as even a dilution of four has a skewness under 1. Three count as
    # four, so that 1, 10, 100 get a logarithm and 10, 20, 50 the parabola that they are meant for.
    count = max(levels, 4)
    most = SKEWED * (count - 2) / (count * (count - 1)) ** 0.5
    if levels < 3 or skewness(body) <= most:
        return IDENTITY
    # Far from zero, as kelvins are, a plain logarithm is all but straight.
    if column.low > 0 and skewness(np.log(body)) <= max(most, skewness(body) / 2):
        return LOG
    # A blank beside a series of dilutions needs a small shift, or the series stays crowded.
    above = body - body[0]
    raised = above[above > 0]
    # The last is the least dose of a short series, which may lie far below every quantile.
    shifts = [*np.quantile(raised, [0.5, 0.25, 0.1]).tolist(), float(raised[len(raised) // 10])]
    excess = next((s for s in shifts if skewness(np.log(above + s)) <= SKEWED / 2), shifts[0])
    # Wild values below the body are left to be held; the shift only has to admit them.
    shift = round(excess - column.low, _decimals(excess, 2))
    return Power(0, shift) if column.low + shift > 0 else IDENTITY


def _tail_rows(rows: int) -> int:
    return max(int(_TAIL * rows), min(rows // 20, 1))


def _ends(column: Number | Date, values: Floats) -> tuple[float, float]:
    cut = _tail_rows(len(values))
    points = np.array([column.low, values[cut], values[-1 - cut], column.high])
    below, width, above = np.abs(np.diff(column.transform.forward(points)))
    # In a small table one row is more than a tail, and must lie that much further out.
    limit = _LONG_TAIL * max(cut / (_TAIL * len(values)), 1) * width or np.inf
    low, high = float(points[1]), float(points[2])
    if below > limit:
        low = round(low, _decimals(min(low - column.low, high - low), 3))
    if above > limit:
        high = round(high, _decimals(min(column.high - high, high - low), 3))
    return low if below > limit else column.low, high if above > limit else column.high


def _decimals(size: float, digits: int) -> int:
    """The decimal places that give `size` so many digits."""
    return digits - 1 - math.floor(math.log10(size))


def families_of(
    columns: Sequence[Column], x: Floats, caps: Mapping[int, int], pieced: Sequence[int]
) -> list[Family]:
    """From a sample of the variables. `caps` limit powers, and the inputs `pieced` get hats."""
    families: list[Family] = []
    variables = variables_of(columns)
    pieces = int(np.clip(MAX_PIECES // max(len(pieced), 1), 4, INPUT_PIECES))
    for position, (column, span) in enumerate(zip(columns, spans_of(columns), strict=True)):
        if not (cap := min(caps.get(position, HIGHEST_DEGREE), HIGHEST_DEGREE)):
            continue
        offered = [(variables[v], x[:, v]) for v in range(span.start, span.stop)]
        if not isinstance(column, Factor):
            (first, values), *offered = offered
            if first.low < first.high and not is_cyclic(column.extras, column.high - column.low):
                families += _curves(first, values, cap, pieces * (position in pieced))
        for _, members in groupby(offered, lambda pair: _kind(pair[0])):
            families.append(_straight([variable for variable, _ in members]))
    return [family for family in families if len(family.orders)]


def _curves(variable: Variable, values: Floats, cap: int, pieces: int) -> list[Family]:
    position, low, high = variable.position, variable.low, variable.high
    distinct = len(np.unique(values))
    degrees, pieces = np.arange(1, np.clip(distinct - 1, 1, cap) + 1), pieces * (distinct > _LEVELS)
    smooth = Legendre(position, degrees, (low + high) / 2, (high - low) / 2)
    return [smooth, Hats.over(position, values, low, high, pieces)] if pieces else [smooth]


def _kind(variable: Variable) -> object:
    return type(variable.axis), getattr(variable.axis, "period", None)


def _straight(variables: list[Variable]) -> Straight:
    axes = getattr(variables[0].column, "extras", ())
    orders = [order_of(v.axis, axes) if isinstance(v.axis, Wave) else 1 for v in variables]
    sizes = [(variable.high - variable.low) / 12**0.5 or 1.0 for variable in variables]
    if variables[0].is_indicator:
        # With every level indicated, a difference between two of them has two coefficients.
        sizes = [1.0 if getattr(variables[0].column, "baseline", True) else 2.0] * len(variables)
    names = tuple(map(Name.of, variables))
    return Straight(variables[0].position, np.array(orders), names, tuple(sizes))
