"""One model to solve for: a request with nothing left open but alpha."""

from dataclasses import dataclass, field

from regpoly.options import Descent
from regpoly.polynomial import Basis
from regpoly.solvers.constraints import Constraints
from regpoly.solvers.penalty import Penalty
from regpoly.terms import TermSet


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan:
    terms: TermSet
    basis: Basis | None = None
    """What the terms are products of, if not the variables themselves."""
    wide: bool = False
    """Whether the terms are too many for a summary."""
    center: bool = True
    penalty: Penalty = field(default_factory=Penalty)
    loss: str = "squared"
    least_median: float = 0.0
    """Of the errors' sizes, as held-out rows show it. Many terms would hide it in their own."""
    constraints: Constraints | None = None
    max_terms: int | None = None
    subset_reach: int | None = None
    """The largest `max_terms` among plans that share one subset search."""
    refit: bool = False
    keep_parents: bool = False
    descent: Descent | None = None
    """How the final fit is reached. Folds always use the exact solver."""

    @property
    def is_programme(self) -> bool:
        """Whether it takes a general convex programme, and not penalised least squares."""
        return self.loss != "squared" or self.constraints is not None
