"""The active-set method in square-root form, which keeps its digits where a Gram matrix cannot.

The tableau is Qᵀ[A q], with Q such that the active columns form a triangle U. Admitting a column
is a reflection and dropping one a few rotations, each applied to the whole tableau, so Q itself
is never needed. With s the signs and b the bounds, the residual at the optimum over the active
terms is ρ = (U⁻ᵀ(b·s), the tableau's q below U): taken so, it has no cancellation in it.
"""

import numpy as np
from scipy.linalg import qr

from regpoly.solvers.problem import Problem
from regpoly.summary.precision import EPS
from regpoly.support.compiled import (
    INTS_OUT,
    MATRIX_OUT,
    VECTOR,
    VECTOR_OUT,
    Floats,
    Ints,
    helper,
    kernel,
)
from regpoly.support.parallel import checkpoint

_PAUSE_AFTER = 300_000_000
_DEPENDENT = 1e-13
_ACTIVE, _STEPS = range(2)


class RootForm:
    def __init__(self, problem: Problem, l1_ratio: float, phi: Floats) -> None:
        self._problem, self._l1_ratio = problem, l1_ratio
        self._root = problem.require_root()
        self.phi = phi.copy()
        self._tableau: Floats | None = None

    def solve(self, alpha: float) -> float:
        """Move to the optimum at `alpha`, and return the relative duality gap."""
        problem, penalty = self._problem, self._problem.scaling.factors
        if self._l1_ratio < 1:
            # The elastic net is a lasso with the rows of its ridge part stacked beneath A.
            self._start(problem.stacked(alpha * (1 - self._l1_ratio) * penalty**2))
        elif self._tableau is None:
            self._start(self._root)
        assert self._tableau is not None
        bound, residual = alpha * self._l1_ratio * penalty, np.zeros(len(self._tableau))
        self._state[_STEPS] = 50 * len(problem) + 1000
        while not _settle(
            self._tableau, bound, self._active, self.phi, self._sign, residual, self._state
        ):
            checkpoint()
        slopes = residual @ self._tableau
        # Columns are known only to rounding, so a slope within that of its bound is feasible.
        over = (np.abs(slopes[:-1]) - 16 * EPS * np.linalg.norm(residual)) / bound
        shrink = 1 / max(1.0, over.max(initial=0.0))
        dual = shrink * slopes[-1] - shrink**2 * (residual @ residual) / 2
        primal = problem.objective(self.phi, alpha, self._l1_ratio)
        return float(abs(primal - dual) / max(primal, 1e-20 * problem.total, 1e-300))

    def _start(self, root: Floats) -> None:
        """Make the triangle for the non-zero coefficients, less any whose column is dependent."""
        checkpoint()
        active = np.flatnonzero(self.phi)
        tableau = root.T.copy()
        if len(active):
            tableau, active = _reflected(root, active)
        kept = self.phi[active]
        self.phi[:] = 0.0
        self.phi[active] = kept
        self._tableau, self._sign = tableau, np.sign(self.phi)
        self._active = np.append(active, np.zeros(len(self.phi) + 1 - len(active), np.int64))
        self._state = np.array([len(active), 0])


def _reflected(root: Floats, active: Ints) -> tuple[Floats, Ints]:
    q, triangle, order = qr(root[active].T, pivoting=True, check_finite=False)
    active = active[order[: int((np.abs(triangle.diagonal()) > _DEPENDENT).sum())]]
    tableau = np.ascontiguousarray((root @ q).T)
    tableau[:, active] = np.triu(tableau[:, active])
    return tableau, active


@helper
def _back(tableau: Floats, active: Ints, count: int, v: Floats) -> None:
    """v ← U⁻¹v."""
    for i in range(count - 1, -1, -1):
        known = 0.0
        for j in range(i + 1, count):
            known += tableau[i, active[j]] * v[j]
        v[i] = (v[i] - known) / tableau[i, active[i]]


@helper
def _tail(tableau: Floats, count: int, term: int) -> float:
    """The length of what the active columns leave of a column."""
    square = 0.0
    for i in range(count, len(tableau)):
        square += tableau[i, term] ** 2
    return np.sqrt(square)


@helper
def _admit(tableau: Floats, count: int, term: int, length: float, products: Floats) -> None:
    """Reflect the rows from `count` on, so that the column is zero below that one."""
    height, width = tableau.shape
    pivot = -length if tableau[count, term] > 0 else length
    head = tableau[count, term] - pivot
    for j in range(width):
        products[j] = head * tableau[count, j]
    for i in range(count + 1, height):
        entry = tableau[i, term]
        if entry != 0:
            for j in range(width):
                products[j] += entry * tableau[i, j]
    for i in range(count, height):
        entry = (head if i == count else tableau[i, term]) / (pivot * head)
        if entry != 0:
            for j in range(width):
                tableau[i, j] += entry * products[j]
        tableau[i, term] = pivot if i == count else 0.0


@helper
def _drop(tableau: Floats, active: Ints, count: int, at: int) -> None:
    for i in range(at, count - 1):
        term = active[i] = active[i + 1]
        length = np.hypot(tableau[i, term], tableau[i + 1, term])
        cos, sin = tableau[i, term] / length, tableau[i + 1, term] / length
        for j in range(tableau.shape[1]):
            a, b = tableau[i, j], tableau[i + 1, j]
            tableau[i, j], tableau[i + 1, j] = cos * a + sin * b, cos * b - sin * a
        tableau[i + 1, term] = 0.0


@helper
def _move(
    active: Ints, count: int, phi: Floats, sign: Floats, step: Floats, longest: float
) -> tuple[float, int]:
    """Go along `step` until a coefficient reaches zero: how far, and which one, or -1."""
    length, leaving = longest, -1
    for i in range(count):
        j = active[i]
        if sign[j] * step[i] < 0 and abs(phi[j] / step[i]) <= length:
            length, leaving = abs(phi[j] / step[i]), i
    if length < np.inf:
        for i in range(count):
            phi[active[i]] += length * step[i]
    if leaving >= 0:
        phi[active[leaving]] = sign[active[leaving]] = 0.0
    return length, leaving


@kernel(MATRIX_OUT, VECTOR, INTS_OUT, VECTOR_OUT, VECTOR_OUT, VECTOR_OUT, INTS_OUT)
def _settle(
    tableau: Floats, bound: Floats, active: Ints, phi: Floats, sign: Floats,
    residual: Floats, state: Ints,
) -> bool:  # fmt: skip
    """False when it has paused. It leaves ρ in `residual`."""
    height, width = tableau.shape
    target, count = width - 1, state[_ACTIVE]
    step, slope = np.empty(width), np.empty(width)
    entered, finished = -1, False
    for _ in range(_PAUSE_AFTER // (height * width) + 2):
        for i in range(count):
            step[i] = bound[active[i]] * sign[active[i]]
        for i in range(count):
            residual[i] = step[i] / tableau[i, active[i]]
            for j in range(i + 1, count):
                step[j] -= residual[i] * tableau[i, active[j]]
            step[i] = tableau[i, target] - residual[i]
        for i in range(count, height):
            residual[i] = tableau[i, target]
        state[_STEPS] -= 1
        finished = state[_STEPS] < 0
        if finished:
            break
        _back(tableau, active, count, step)
        for i in range(count):
            step[i] -= phi[active[i]]
        length, leaving = _move(active, count, phi, sign, step, 1.0)
        if leaving >= 0:
            if length == 0 and active[leaving] == entered:
                state[_STEPS] = 0  # It entered by rounding error, and would do so again.
            _drop(tableau, active, count, leaving)
            count -= 1
            continue

        square = 0.0
        for j in range(width):
            slope[j] = 0.0
        for i in range(height):
            entry = residual[i]
            square += entry * entry
            for j in range(width):
                slope[j] += entry * tableau[i, j]
        entered, largest = -1, 8 * EPS * np.sqrt(square)
        for j in range(target):
            over = abs(slope[j]) - bound[j] * (1 + 1e-11)
            if sign[j] == 0 and over > largest:
                entered, largest = j, over
        finished = entered < 0
        if finished:
            break
        direction = 1.0 if slope[entered] > 0 else -1.0
        if _tail(tableau, count, entered) <= _DEPENDENT:
            # Trade it for the columns that make it up, which changes no fitted value.
            for i in range(count):
                step[i] = -direction * tableau[i, entered]
            _back(tableau, active, count, step)
            length, leaving = _move(active, count, phi, sign, step, np.inf)
            finished = leaving < 0
            if finished:
                break
            phi[entered] = direction * length
            _drop(tableau, active, count, leaving)
            count -= 1
        _admit(tableau, count, entered, _tail(tableau, count, entered), step)
        sign[entered], active[count] = direction, entered
        count += 1
    state[_ACTIVE] = count
    return finished
