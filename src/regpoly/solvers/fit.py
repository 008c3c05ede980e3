"""What a solve gives for all the rows: plain data, which holds none of them."""

from dataclasses import dataclass

from msgspec import Struct

from regpoly.polynomial import Polynomial
from regpoly.solvers.constraints import Constraints
from regpoly.solvers.history import History
from regpoly.solvers.problem import TOLERANCE, Problem, Scaling
from regpoly.support.compiled import Floats


class Certificate(Struct, frozen=True, forbid_unknown_fields=True):
    """How far from the optimum the model can be.

    `gap` bounds the share by which its objective exceeds the least that any coefficients reach.
    A model that breaks one of its constraints is not `optimal`, whatever its gap.
    """

    optimal: bool
    gap: float
    tolerance: float
    violation: float = 0.0
    """The worst breach of a constraint: a miss, or a wrong slope times half the input's range."""

    @classmethod
    def of(cls, gap: float, tolerance: float = TOLERANCE, violation: float = 0.0) -> "Certificate":
        shown = (float(value) if value < 1e300 else 1e300 for value in (gap, violation))
        return cls(bool(gap <= tolerance and not violation), next(shown), tolerance, next(shown))


class Discounted(Struct, frozen=True, forbid_unknown_fields=True):
    """The rows beyond the Huber loss's threshold: how many, and the worst of them in order."""

    threshold: float
    """For a row of weight 1, on the scale that the target is fitted on. A link or a learnt noise
    gives each row a weight of its own."""
    count: int
    rows: tuple[int, ...]
    """Positions in the user's data, from 0."""
    residuals: tuple[float, ...]
    weights: tuple[float, ...]
    """The share of its own weight that each row kept."""
    places: tuple[str, ...] = ()
    """Where a user finds the first few."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Curvature:
    """How firmly the rows hold a fit, from which its intervals follow."""

    variance: float | None
    """The noise of a row of weight 1. None if no degree of freedom is left."""
    freedom: float
    weight: float
    scaling: Scaling | None = None
    """The terms in the model. None where they are too many, and `typical_leverage` stands in."""
    factor: Floats | None = None
    """U, with UᵀU their Gram matrix plus the ridge part of the penalty."""
    typical_leverage: float = 0.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    polynomial: Polynomial
    error: float
    """The weighted mean squared error of the polynomial, as it evaluates, on the training rows."""
    total: float
    """The same of the model with no terms."""
    certificate: Certificate
    route: str
    curvature: Curvature | None = None
    exact: bool = False
    """Whether it is plain least squares on all the terms offered, whose tests are exact."""
    rank: int | None = None
    """For least squares, the number of coefficients that the data fix, besides the constant."""
    scaling: Scaling | None = None
    phi: Floats | None = None
    """The coefficients of the columns of `scaling`, which are the objective's own."""
    problem: Problem | None = None
    """What was solved last, unless it had more terms than a summary holds."""
    history: History | None = None
    warnings: tuple[str, ...] = ()
    discounted: Discounted | None = None
    proved: tuple[bool, ...] = ()
    """For each constraint, whether it was proved to hold, and not just searched for a breach."""
    constraints: Constraints | None = None
    """With the cuts that held it, from which a like fit can start."""
