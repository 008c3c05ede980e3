"""One plan's programme on some rows: followed down its alphas, or finished as a fit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from regpoly.polynomial import Polynomial
from regpoly.polynomial.double_double import add
from regpoly.rows.batches import Rows
from regpoly.solvers import audit, finishing, ridge
from regpoly.solvers.constraints import Infeasible
from regpoly.solvers.convex import duality
from regpoly.solvers.convex.cuts import Cuts
from regpoly.solvers.convex.frame import Frame, Passes
from regpoly.solvers.convex.losses import LOSSES
from regpoly.solvers.convex.programme import TINY, Programme
from regpoly.solvers.convex.squared import Squared
from regpoly.solvers.fit import Certificate, Fit
from regpoly.solvers.plan import Plan
from regpoly.solvers.problem import Problem, Solutions
from regpoly.support.compiled import Floats

_CLOSER_LOOKS = 20


class Solver:
    def __init__(
        self, problem: Problem, plan: Plan, rows: Callable[[], Rows], is_whitened: bool
    ) -> None:
        """`is_whitened` where the problem is not that of the rows as they are."""
        self._is_whitened = is_whitened
        self._problem, self._plan, self._rows = problem, plan, rows
        self._frame, self._z = Frame.of(problem)
        self._loss = LOSSES[plan.loss](self._frame, problem, Passes(self._frame, rows), plan)
        self._cuts: Cuts | None = None

    def solutions(self, alpha: float, rough: bool) -> Solutions:
        """Where the constraints cannot all hold, the coefficients and the gap are NaN."""
        try:
            gap, z = 0.0 if self._solve(alpha, rough)[1] else 1.0, self._z
        except Infeasible:
            gap, z = np.nan, np.full(len(self._frame), np.nan)
        (scaling, phi), free = self._frame.split(z), len(self._frame) - self._rank
        return Solutions(scaling, phi[None], np.array([gap]), 0 if alpha else free)

    def fit(self, alpha: float, route: str, rough: bool) -> Fit:
        if self._plan.constraints is not None or rough:
            programme, _ = self._solve(alpha, rough=True)
        for _ in range(0 if rough else _CLOSER_LOOKS):
            programme, _ = self._solve(alpha, rough=False)
            if self._cuts is None or not self._cuts.look_closer(self._z):
                break
        return self._finished(programme, *self._tidied(self._z), route)

    @property
    def _rank(self) -> int:
        """How many coefficients the rows and the points decide between them."""
        frame, cuts = self._frame, self._cuts
        if cuts is None or not cuts.fixed or frame.rank == len(frame):
            return frame.rank
        free = cuts.through @ frame.whitener[frame.rank :].T
        return frame.rank + int(np.linalg.matrix_rank(free, 1e-8))

    def _solve(self, alpha: float, rough: bool) -> tuple[Programme, bool]:
        plan = self._plan
        if plan.constraints is not None and self._cuts is None:
            self._cuts = Cuts(self._frame, plan.constraints, bool(alpha and plan.penalty.l1_ratio))
        programme = Programme(self._frame, self._cuts, alpha, plan.penalty.l1_ratio, rough)
        self._z, has_ended = self._loss.minimise(programme, self._z)
        return programme, has_ended

    def _tidied(self, z: Floats) -> tuple[Floats, Polynomial]:
        """A slope that is only its margin is zero, and a point is met to the last digit."""
        cuts, z = self._cuts, np.where(np.abs(z) > TINY, z, 0.0)
        for slope, is_flat in zip(cuts.slopes, cuts.flat(z), strict=True) if cuts else ():
            z[slope.columns] *= not is_flat
        if cuts is None or not len(cuts.through):
            return z, self._frame.polynomial(z)
        x, y, used = cuts.constraints.x, cuts.constraints.y, z != 0
        used[:1] |= self._frame.scaling.intercept
        misses = y - self._frame.polynomial(z)(x)
        z[used] += np.linalg.lstsq(cuts.through[:, used], misses, rcond=1e-11)[0]
        polynomial, at = self._frame.polynomial(z), np.abs(x).sum(axis=1).argmin()
        return z, _pinned(polynomial, x[at], y[at]) if self._frame.scaling.intercept else polynomial

    def _finished(self, programme: Programme, z: Floats, polynomial: Polynomial, route: str) -> Fit:
        problem, cuts = self._problem, self._cuts
        alpha, l1_ratio = programme.alpha, programme.l1_ratio
        scaling, phi = self._frame.split(z)
        if self._is_whitened and isinstance(self._loss, Squared):
            evidence = self._loss.of_summary(z)
        else:
            evidence = self._loss.evidence(polynomial, z)
        gap = duality.gap_of(programme, evidence, polynomial, z)
        gap = max(gap, self._unseen(programme, evidence.cost))
        violation, proved = duality.feasibility(programme, evidence, polynomial, z)
        used = problem if not (alpha and l1_ratio) else problem.select(np.flatnonzero(phi))
        rank = len(used) if alpha else self._rank - scaling.intercept
        curvature = finishing.curvature_of(
            used, alpha * (1 - l1_ratio) * used.scaling.factors**2,
            rank - (0 if cuts is None else cuts.fixed),
            evidence.error if evidence.noise is None else evidence.noise,
        )  # fmt: skip
        return Fit(
            polynomial=polynomial, error=evidence.error, total=problem.total, route=route,
            certificate=Certificate.of(gap, duality.TOLERANCE, violation), curvature=curvature,
            rank=None if alpha else rank, scaling=scaling, phi=phi, problem=problem,
            discounted=evidence.discounted, proved=proved,
            constraints=cuts.resumed if cuts else None,
        )  # fmt: skip

    def _unseen(self, programme: Programme, cost: float) -> float:
        """What directions that were lost in the columns' rounding might gain."""
        problem, alpha = self._problem, programme.alpha
        if cost <= (1e3 * self._frame.rounding(self._z)) ** 2:
            return 0.0
        if alpha:
            return audit.unseen_share(problem, alpha, programme.l1_ratio, 2 * cost)
        return float(audit.hides_directions(problem, ridge.least_squares(problem), self._rows()))


def _pinned(polynomial: Polynomial, x: Floats, y: float) -> Polynomial:
    """With the constant that meets a point in double-double, so that an equation written about
    that point, as about the origin, has no stray constant."""
    there, coef, low = polynomial.about(x), polynomial.coef.copy(), polynomial.low.copy()
    miss = add.py_func(y, 0.0, -there.coef[0], -there.low[0])
    coef[0], low[0] = add.py_func(coef[0], low[0], *miss)
    return replace(polynomial, coef=coef, low=low)
