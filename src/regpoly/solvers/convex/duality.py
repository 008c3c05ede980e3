"""The certificate of a programme, from the polynomial that the user gets.

The solver hands over its multipliers, but nothing rests on their being right: any that are not
negative give a lower bound on the objective, and wrong ones only give a poor one.
"""

import numpy as np

from regpoly.polynomial import Polynomial
from regpoly.solvers.convex.cuts import MARGIN
from regpoly.solvers.convex.dips import lowest
from regpoly.solvers.convex.programme import TINY, Evidence, Programme
from regpoly.solvers.convex.proof import is_monotone
from regpoly.solvers.convex.steps import whitener_of
from regpoly.support.compiled import Floats

TOLERANCE = 1e-6
_ROUNDINGS = 64
# An objective under this share of the fit's variance counts as that share, as it may be zero.
_NOTHING = 1e-15


def gap_of(programme: Programme, evidence: Evidence, polynomial: Polynomial, z: Floats) -> float:
    """By how much the objective can exceed the least that obeys the constraints, as its share."""
    excess, left, cuts = evidence.slack, evidence.gradient + programme.ridge * z, programme.cuts
    if cuts is not None:
        multipliers, points = cuts.multipliers.of_points, cuts.constraints
        left = left - multipliers @ cuts.through
        excess += float(np.abs(multipliers) @ np.abs(polynomial(points.x) - points.y))
        for slope, (x, multipliers) in zip(cuts.slopes, cuts.multipliers.of_cuts, strict=True):
            pull = np.maximum(multipliers, 0.0) @ slope.rows(x)
            left, excess = left - pull, excess + max(float(pull @ z), 0.0)
    lasso = programme.lasso
    left = left + np.where(z != 0, lasso * np.sign(z), -np.clip(left, -lasso, lasso))
    cost = evidence.cost + programme.penalty(z)
    size = max((2 * cost) ** 0.5, TINY)
    length = float(np.linalg.norm(left @ whitener_of(programme.curvature(evidence.root, z, size))))
    excess += length**2 / 2 if evidence.radius is None else length * max(evidence.radius, 2 * size)
    # The last digits of the fitted values leave this much, whatever the coefficients are.
    rounding = _ROUNDINGS * min(programme.frame.rounding(z), 1e-14 * _size(programme, z))
    spread = _size(programme, programme.frame.padded(programme.frame.split(z)[1]))
    excess = max(excess - rounding * (size + rounding), 0.0)
    return excess / max(cost, _NOTHING * spread**2, TINY**2)


def feasibility(
    programme: Programme, evidence: Evidence, polynomial: Polynomial, z: Floats
) -> tuple[float, tuple[bool, ...]]:
    """The largest violation and, for each direction and then each point, whether it is proved.

    A violation is in the target's fitted units: a miss, or a wrong slope per half range.
    """
    if (cuts := programme.cuts) is None:
        return 0.0, ()
    constraints, size = cuts.constraints, (2 * evidence.cost) ** 0.5
    misses = np.abs(polynomial(constraints.x) - constraints.y)
    sizes = np.abs(cuts.through) @ np.abs(z) + _size(programme, z)
    violation, proved = float((misses * (misses > 1e-12 * sizes)).max(initial=0.0)), []
    for slope, (x, _) in zip(cuts.slopes, cuts.multipliers.of_cuts, strict=True):
        allowance = MARGIN * size + _ROUNDINGS * slope.rounding(z)
        holds = is_monotone(polynomial, constraints, slope.direction, allowance)
        dip = 0.0 if holds else -float(lowest(slope, z, x, seed=2)[1][0])
        if holds is False or dip > allowance:
            violation = max(violation, dip, allowance)
        proved.append(bool(holds))
    return violation, (*proved, *[True] * len(misses))


def _size(programme: Programme, z: Floats) -> float:
    """The root mean square of the fitted values."""
    return float(np.linalg.norm(programme.frame.root @ z))
