"""What every loss shares: the penalty at one alpha, the constraints, and a step within them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from regpoly.polynomial import Polynomial
from regpoly.solvers.convex.cuts import Cuts
from regpoly.solvers.convex.frame import Frame, Passes
from regpoly.solvers.convex.scorer import LossScorer
from regpoly.solvers.convex.steps import Limits, Quadratic, Step, whitener_of
from regpoly.solvers.fit import Discounted
from regpoly.solvers.plan import Plan
from regpoly.solvers.problem import Problem
from regpoly.support.compiled import Floats
from regpoly.support.lazy import lazy

TINY = 1e-140
"""Stands for the size of residuals that are all zero."""

# The lasso's slope alone may carry a coefficient this many times its fit's size in one step.
_REACH = 1e4
_FIRMEST = 1e60


@dataclass
class Steadying:
    """A share of some curvature that only shortens steps, and leaves the optimum where it is."""

    share: float = 1e-4
    least: float = 0.0
    _last: float = np.inf

    def eased(self, step: Step, root: Floats) -> bool:
        """It is eased where steps close in slowly, and it is what holds them back."""
        is_slow, self._last = step.length > self._last / 2, step.length
        held = self.share * np.linalg.norm(root @ step.change[: root.shape[1]])
        if is_eased := bool(is_slow and held > step.length / 2):
            self.share = max(self.share / 10, self.least)
        return is_eased


@dataclass(frozen=True, eq=False)
class Programme:
    """Minimise loss(z) + ½ Σ ridgeⱼ·zⱼ² + Σ lassoⱼ·|zⱼ| within the constraints."""

    frame: Frame
    cuts: Cuts | None
    alpha: float
    l1_ratio: float
    rough: bool
    """Whether a few digits are enough, as for a fold."""
    steadying: Steadying = field(default_factory=Steadying, init=False)

    @lazy
    def ridge(self) -> Floats:
        return self.alpha * (1 - self.l1_ratio) * self._factors**2

    @lazy
    def lasso(self) -> Floats:
        return self.alpha * self.l1_ratio * self._factors

    @lazy
    def _factors(self) -> Floats:
        factors = np.minimum(self.frame.padded(self.frame.scaling.factors), _FIRMEST)
        return factors * (factors > 1 / _FIRMEST)

    def penalty(self, z: Floats) -> float:
        return float(self.ridge @ z**2 / 2 + self.lasso @ np.abs(z)) if self.alpha else 0.0

    def curvature(self, root: Floats, z: Floats, size: float) -> Floats:
        """The loss's root, with the penalty's beneath it."""
        if not self.alpha:
            return root
        terms = z[int(self.frame.scaling.intercept) :]
        steadying = self.lasso / (_REACH * (np.abs(terms).sum() + size))
        return np.vstack([root, np.diag(np.sqrt(self.ridge + steadying))])

    def steadied(self, root: Floats, share: float | None = None) -> Floats:
        """Where rows are sparse, slopes can swing at no cost, and cuts there would be lost in a
        solver's tolerance. This holds a step back from that."""
        share = share or self.steadying.share
        return root if self.cuts is None else np.vstack([root, share * self.cuts.swing])

    def whitener(self, root: Floats, z: Floats, size: float) -> Floats:
        """Of steps, for a loss with the curvature rootᵀ·root. `size` is the residuals'."""
        return whitener_of(self.steadied(self.curvature(root, z, size)))

    def step(self, z: Floats, whitener: Floats, gradient: Floats, size: float) -> Step:
        """`gradient` is the loss's."""
        model = Quadratic(whitener, gradient + self.ridge * z, z, self.lasso)
        return self.within(partial(model, size=size), z, size)

    def within(self, solve: Callable[[Limits], Step], z: Floats, size: float) -> Step:
        if self.cuts is None:
            return solve(Limits(np.zeros((0, len(z))), np.zeros(0)))
        return self.cuts.step(solve, z, size, self.rough)

    def eased(self, step: Step) -> bool:
        return self.cuts is not None and self.steadying.eased(step, self.cuts.swing)

    def is_small(self, length: float, z: Floats, size: float) -> bool:
        """Whether a step of this length leaves nothing to gain."""
        rounding = self.frame.rounding(z)
        # Where the errors are only rounding, finer steps would chase it.
        lost = rounding if self.rough or size <= 100 * rounding else self.frame.resolution(z)
        return length <= (1e-3 if self.rough else 1e-9) * size + 4 * lost


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What the rows say of a polynomial, whatever found it."""

    cost: float
    """The loss, or the part of it that a gap is measured against."""
    gradient: Floats
    """The slope in z of a convex function that lies nowhere above the loss."""
    root: Floats
    """Of that function's curvature."""
    slack: float = 0.0
    """How far below the loss that function is here."""
    radius: float | None = None
    """If it is flat, how far away the optimum can be, as `root` measures it."""
    error: float
    """The weighted mean squared error."""
    noise: float | None = None
    """What stands for that error in the noise's estimate."""
    discounted: Discounted | None = None


class Loss(ABC):
    """One loss on some rows. It keeps what helps from one alpha to the next."""

    scorer = LossScorer

    def __init__(self, frame: Frame, problem: Problem, passes: Passes, plan: Plan) -> None:
        self.frame, self.problem, self.passes, self.plan = frame, problem, passes, plan

    @abstractmethod
    def minimise(self, programme: Programme, z: Floats) -> tuple[Floats, bool]:
        """From `z`: the optimum, and whether the steps came to an end."""

    @abstractmethod
    def evidence(self, polynomial: Polynomial, z: Floats) -> Evidence:
        """From a pass over the rows. `z` is the same fit."""
