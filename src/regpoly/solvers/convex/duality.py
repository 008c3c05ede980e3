"""The certificate of a programme, from the polynomial that the user gets.

The solver hands over its multipliers, but nothing rests on their being right: any that are not
negative give a lower bound on the objective, and wrong ones only give a poor one.
"""

from dataclasses import dataclass

import numpy as np

from regpoly.polynomial import Polynomial
from regpoly.solvers.convex.cuts import MARGIN
from regpoly.solvers.convex.programme import TINY, Evidence, Programme
from regpoly.solvers.convex.proof import is_monotone
from regpoly.solvers.convex.steps import whitener_of
from regpoly.support.compiled import Floats

TOLERANCE = 1e-6
_ROUNDINGS = 64
# An objective under this share of the fit's variance counts as that share, as it may be zero.
_NOTHING = 1e-15


@dataclass(frozen=True)
class Feasibility:
    """Of one constraint."""

    breach: float
    """In the target's fitted units: a miss, or a wrong slope per half range. 0 if it holds."""
    proved: bool


def gap_of(programme: Programme, evidence: Evidence, polynomial: Polynomial, z: Floats) -> float:
    """By how much the objective can exceed the least that obeys the constraints, as its share."""
    excess, left, cuts = evidence.slack, evidence.gradient + programme.ridge * z, programme.cuts
    if cuts is not None:
        forces, points = cuts.forces.of_points, cuts.constraints
        left = left - forces @ cuts.through
        excess += float(np.abs(forces) @ np.abs(polynomial(points.x) - points.y))
        for slope, (x, forces) in zip(cuts.slopes, cuts.forces.of_cuts, strict=True):
            forces, rows = np.maximum(forces, 0.0), slope.rows(x)
            left, excess = left - forces @ rows, excess + max(float(forces @ rows @ z), 0.0)
    lasso = programme.lasso
    left = left + np.where(z != 0, lasso * np.sign(z), -np.clip(left, -lasso, lasso))
    cost = evidence.cost + programme.penalty(z)
    size = max((2 * cost) ** 0.5, TINY)
    length = float(np.linalg.norm(left @ whitener_of(programme.curvature(evidence.root, z, size))))
    excess += length**2 / 2 if evidence.radius is None else length * max(evidence.radius, 2 * size)
    # The last digits of the fitted values leave this much, whatever the coefficients are.
    rounding = _ROUNDINGS * min(programme.frame.rounding(z), 1e-14 * _size(programme, z))
    spread = _size(programme, programme.frame.padded(programme.frame.split(z)[1]))
    return max(excess - rounding * (size + rounding), 0.0) / max(
        cost, _NOTHING * spread**2, TINY**2
    )


def feasibility(
    programme: Programme, evidence: Evidence, polynomial: Polynomial, z: Floats
) -> list[Feasibility]:
    """For each direction and then each point."""
    cuts, found = programme.cuts, []
    assert cuts is not None
    constraints, size = cuts.constraints, (2 * evidence.cost) ** 0.5
    for direction, slope, (x, _) in zip(
        constraints.directions, cuts.slopes, cuts.forces.of_cuts, strict=True
    ):
        allowance = MARGIN * size + _ROUNDINGS * slope.rounding(z)
        holds = is_monotone(polynomial, constraints, direction, allowance)
        breach = 0.0 if holds else -float(slope.lowest(z, x, seed=2)[1][0])
        if holds is None and breach <= allowance:
            breach = 0.0
        found.append(Feasibility(max(breach, allowance) if holds is False else breach, bool(holds)))
    misses = np.abs(polynomial(constraints.x) - constraints.y)
    sizes = np.abs(cuts.through) @ np.abs(z) + _size(programme, z)
    return found + [Feasibility(own, True) for own in (misses * (misses > 1e-12 * sizes)).tolist()]


def _size(programme: Programme, z: Floats) -> float:
    """The root mean square of the fitted values."""
    return float(np.linalg.norm(programme.frame.root @ z))
