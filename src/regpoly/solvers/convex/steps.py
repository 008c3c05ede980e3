"""One step d from z, by a quadratic or a linear programme. DAQP and HiGHS do the solving.

Both are given whitened unknowns, constraints of length 1 and a step of about that size, so their
tolerances are shares of the residual, however small it is beside the target.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from regpoly.solvers.constraints import Infeasible, Stalled
from regpoly.summary.precision import EPS
from regpoly.support import lapack
from regpoly.support.compiled import Floats
from regpoly.support.parallel import checkpoint

_NONE = np.zeros(0)
_EQUALITY, _HELD = 5, 3  # DAQP's marks of one, and of a lower limit to start from
# Its exit flags. It is also optimal with soft slack (2), or inexactly (4); a certificate decides.
_OPTIMAL, _OUT_OF_ITERATIONS = (1, 2, 4), -4
_CONTRADICTORY = -1, -6  # The limits, or the equalities among them
_FEASIBILITY = 1e-14, 1e-12, 1e-10, 1e-8
_FINER = 1e-2  # HiGHS takes no tolerance under 1e-10, so its unit is made smaller.
_DUST, _LOOSE = 1e-10, 30.0


@dataclass(frozen=True)
class Limits:
    """rows · d ≥ least, with equality in the first `equal` of them."""

    rows: Floats
    least: Floats
    equal: int = 0
    held: tuple[int, ...] = ()
    """Those that held a like step, from which a solver may start."""

    def plus(self, rows: Floats, least: Floats, multipliers: Floats = _NONE) -> "Limits":
        """`multipliers` are those that the first of them had in a like step."""
        held = *self.held, *(len(self.least) + np.flatnonzero(multipliers > 0)).tolist()
        return Limits(np.vstack([self.rows, rows]), np.append(self.least, least), self.equal, held)

    def widened(self, unknowns: int) -> "Limits":
        """With further unknowns, which they leave free."""
        return replace(self, rows=np.pad(self.rows, ((0, 0), (0, unknowns))))


@dataclass(frozen=True)
class Step:
    change: Floats
    multipliers: Floats
    """One for each limit."""
    length: float
    """In the curvature's own measure."""


class Quadratic:
    """Minimises ½‖whitener⁻¹ · d‖² + gradient · d + Σ lassoⱼ · |zⱼ + dⱼ|."""

    def __init__(self, whitener: Floats, gradient: Floats, z: Floats, lasso: Floats) -> None:
        self._inverse = whitener
        self._gradient, self._z, self._lasso = gradient, z, lasso
        self._penalised = np.flatnonzero(lasso)

    def __call__(self, limits: Limits, size: float) -> Step:
        if not len(self._penalised):
            return self._smooth(self._gradient, limits, size)
        signs = np.where(self._z != 0, np.sign(self._z), np.where(self._gradient > 0, -1.0, 1.0))
        try:
            return self._by_orthants(signs, limits, size)
        except Infeasible:
            start = self._z + self._smooth(self._gradient, limits, size).change
        return self._by_orthants(np.where(start < 0, -1.0, 1.0), limits, size)

    def _by_orthants(self, signs: Floats, limits: Limits, size: float) -> Step:
        """With signs fixed the lasso is linear. A coefficient held at zero harder than the
        penalty's whole jump there changes sign, which lowers the cost, until none is."""
        z, count, penalised = self._z, len(limits.least), self._penalised
        lowest = np.inf
        while True:
            walls = np.eye(len(z))[penalised] * signs[penalised, None]
            within = limits.plus(walls, -(signs * z)[penalised])
            step = self._smooth(self._gradient + self._lasso * signs, within, size)
            held, change = step.multipliers[count:], step.change
            zeros = penalised[(held > 0) | ((signs * (z + change))[penalised] <= _DUST * size)]
            change[zeros] = -z[zeros]
            crossing = penalised[held > 2 * self._lasso[penalised] * (1 + 1e-9)]
            if not len(crossing):
                return Step(change, step.multipliers[:count], step.length)
            cost = step.length**2 / 2 + self._gradient @ change + self._lasso @ np.abs(z + change)
            if not cost < lowest - 1e-12 * size**2:
                return self._by_bounds(np.abs(z + change)[penalised], limits, size)
            lowest, signs[crossing] = float(cost), -signs[crossing]

    def _by_bounds(self, near: Floats, limits: Limits, size: float) -> Step:
        """Where more limits meet than there are unknowns, multipliers cannot tell which signs to
        change. So each |z + d| gets a bound as an unknown of its own, loosely held `near` here."""
        z, count, penalised = self._z, len(limits.least), self._penalised
        spans = _LOOSE * np.linalg.norm(self._inverse[penalised], axis=1)
        inverse = block_diag(self._inverse, np.diag(spans))
        picks, bounds = np.eye(len(z))[penalised], np.eye(len(penalised))
        rows = np.block([[-picks, bounds], [picks, bounds]])
        least = np.append(z[penalised] - near, -z[penalised] - near)
        within = limits.widened(len(penalised)).plus(rows, least)
        goal = -np.append(self._gradient, self._lasso[penalised]) @ inverse
        whitened, multipliers = _nearest(goal, within, inverse, size)
        change, held = (inverse @ whitened)[: len(z)], multipliers[count:].reshape(2, -1)
        zeros = penalised[(held > 0).all(axis=0) | (np.abs(z + change)[penalised] <= _DUST * size)]
        change[zeros] = -z[zeros]
        return Step(change, multipliers[:count], float(np.linalg.norm(whitened[: len(z)])))

    def _smooth(self, gradient: Floats, limits: Limits, size: float) -> Step:
        whitened, multipliers = -gradient @ self._inverse, np.zeros(0)
        if len(limits.least):
            whitened, multipliers = _nearest(whitened, limits, self._inverse, size)
        return Step(self._inverse @ whitened, multipliers, float(np.linalg.norm(whitened)))


def whitener_of(root: Floats) -> Floats:
    """W such that ‖root · W · v‖ = ‖v‖. `root` has full rank."""
    return lapack.inverted(lapack.triangulate(np.array(root.T, order="C")).T)


def _nearest(goal: Floats, limits: Limits, inverse: Floats, size: float) -> tuple[Floats, Floats]:
    """The point nearest to `goal` within the limits, and their multipliers."""
    import daqp

    checkpoint()
    rows, least, lengths = _normalised(limits.rows @ inverse, limits.least)
    equal = np.arange(len(least)) < limits.equal
    size = max(size, np.where(equal, np.abs(least), least).max(), 1e-3 * np.linalg.norm(goal))
    problem = (
        np.eye(len(goal)), -goal / size, rows, np.where(equal, least / size, 1e30),
        np.maximum(least / size, -1e30),
    )  # fmt: skip
    cold = (_EQUALITY * equal).astype(np.int32)
    warm = np.where(np.isin(np.arange(len(least)), limits.held), np.int32(_HELD), cold)
    # Limits that all but coincide can pass for a contradiction, until they are given more room.
    attempts = [(warm, _FEASIBILITY[0])] * bool(limits.held) + [(cold, t) for t in _FEASIBILITY]
    # Nor can they be met more closely than their sums round: DAQP would go round in circles.
    rounding = 16 * EPS * len(goal)
    flags: list[int] = []
    for marks, tolerance in attempts:
        iterations = (200 + 20 * len(goal)) * 10 ** min(flags.count(_OUT_OF_ITERATIONS), 2)
        found, _, flag, info = daqp.solve(
            *(array.copy() for array in (*problem, marks)), primal_tol=max(tolerance, rounding),
            sing_tol=1e-14, progress_tol=0.0, cycle_tol=100, iter_limit=iterations,
        )  # fmt: skip
        if flag in _OPTIMAL:
            # DAQP works with the limits' Gram matrix, which has half their digits.
            held = equal | (info["lam"] != 0)
            misses = least[held] / size - rows[held] @ found
            if np.abs(misses).max(initial=0.0) > _FEASIBILITY[0]:
                found = found + np.linalg.lstsq(rows[held], misses, rcond=1e-9)[0]
            return found * size, -info["lam"] * size / lengths
        flags += [flag] * (marks is cold)
    if flag in _CONTRADICTORY:
        raise Infeasible
    cause = "ran out of iterations" if flag == _OUT_OF_ITERATIONS else f"ended with the flag {flag}"
    raise Stalled(
        f"the solver of quadratic programmes, DAQP, {cause}. That does not show the constraints "
        "to conflict. Try a lower degree, a penalty, or centred and standardised terms."
    )


def linear(cost: Floats, inverse: Floats, limits: Limits, size: float) -> Step:
    """Minimises cost · d, in the unknowns v of d = inverse · v.

    HiGHS is given the dual, whose basis is as small as the unknowns are few.
    """
    from scipy.optimize import linprog

    checkpoint()
    rows, least, lengths = _normalised(limits.rows @ inverse, limits.least)
    bounds = np.tile([0.0, np.inf], (len(least), 1))
    bounds[: limits.equal, 0], size = -np.inf, size * _FINER
    for tolerance in _FEASIBILITY[2:]:
        options = {f"{side}_feasibility_tolerance": tolerance for side in ("primal", "dual")}
        found = linprog(
            -least / size, A_eq=rows.T, b_eq=cost @ inverse, bounds=bounds, method="highs-ds",
            options=options | {"presolve": False},
        )  # fmt: skip
        if found.status == 0:
            whitened = -found.eqlin.marginals * size
            return Step(inverse @ whitened, found.x / lengths, float(np.linalg.norm(whitened)))
    raise Infeasible


def _normalised(rows: Floats, least: Floats) -> tuple[Floats, Floats, Floats]:
    lengths = np.linalg.norm(rows, axis=1)
    lengths = np.where(lengths > EPS**2, lengths, 1.0)
    return rows / lengths[:, None], least / lengths, lengths
