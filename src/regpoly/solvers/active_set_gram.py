"""The active-set method on a Gram matrix, with an updated Cholesky factor: the fast form."""

import numpy as np

from regpoly.solvers.problem import Problem
from regpoly.summary.precision import EPS
from regpoly.support import lapack
from regpoly.support.compiled import (
    FLOAT,
    INTS_OUT,
    MATRIX,
    MATRIX_OUT,
    VECTOR,
    VECTOR_OUT,
    Floats,
    Ints,
    helper,
    kernel,
    span,
)
from regpoly.support.parallel import checkpoint

_PAUSED = -1.0
_PAUSE_AFTER = 300_000_000  # multiplications; Python must get a turn for Ctrl-C to work
_DEPENDENT = 1e-14
_LARGEST_BATCH = 64
_ACTIVE, _FACTORED, _BATCH = range(3)


class GramForm:
    def __init__(self, problem: Problem, l1_ratio: float, phi: Floats) -> None:
        count = len(problem)
        self._bordered = np.ascontiguousarray(problem.bordered)
        self._penalty, self._l1_ratio = problem.scaling.factors, l1_ratio
        self.phi = phi.copy()
        start = np.flatnonzero(phi)
        self._active = np.zeros(count, dtype=np.int64)
        self._active[: len(start)] = start
        self._factor = np.empty((count, count))
        self._work = np.zeros((5, count))
        self._work[0] = problem.cross - phi[start] @ problem.gram[start]
        self._work[1] = np.sign(phi)
        self._state = np.array([len(start), 0, 4])

    def solve(self, alpha: float) -> float:
        """Move to the optimum at `alpha`, and return the relative duality gap."""
        l1, l2 = alpha * self._l1_ratio, alpha * (1 - self._l1_ratio)
        if l2 or self._state[_FACTORED] < self._state[_ACTIVE]:
            self._refactor(l2)
        while True:
            gap: float = _settle(
                self._bordered, self._penalty, l1, l2,
                self._factor, self._active, self.phi, self._work, self._state,
            )  # fmt: skip
            if gap != _PAUSED:
                return gap
            checkpoint()

    def _refactor(self, l2: float) -> None:
        """The kernel does it a column at a time if LAPACK is not worth calling, or refuses."""
        count = int(self._state[_ACTIVE])
        self._state[_FACTORED] = 0
        if count > 48:
            checkpoint()
            _gather(self._bordered, self._penalty, l2, self._active, self._state, self._factor)
            if not lapack.call("dpotrf", "L", count, self._factor, len(self._factor)):
                self._state[_FACTORED] = count


@kernel(MATRIX, VECTOR, FLOAT, INTS_OUT, INTS_OUT, MATRIX_OUT)
def _gather(
    gram: Floats, penalty: Floats, l2: float, active: Ints, state: Ints, factor: Floats
) -> None:
    for i in range(state[_ACTIVE]):
        row = active[i]
        for j in span(i, state[_ACTIVE]):
            factor[i, j] = gram[row, np.uint64(active[j])]
        factor[i, i] += l2 * penalty[row] ** 2


@helper
def _forward(factor: Floats, count: int, v: Floats) -> None:
    """v ← U⁻ᵀv, two rows at a time to halve the passes over v."""
    for i in range(0, count - 1, 2):
        a = v[i] / factor[i, i]
        b = (v[i + 1] - a * factor[i, i + 1]) / factor[i + 1, i + 1]
        v[i], v[i + 1] = a, b
        for j in span(i + 2, count):
            v[j] -= a * factor[i, j] + b * factor[i + 1, j]
    if count % 2:
        v[count - 1] /= factor[count - 1, count - 1]


@helper
def _backward(factor: Floats, count: int, v: Floats, result: Floats) -> None:
    """result ← U⁻¹v, likewise."""
    if count % 2:
        result[count - 1] = v[count - 1] / factor[count - 1, count - 1]
    for i in range(count - count % 2 - 2, -1, -2):
        a = b = 0.0
        for j in span(i + 2, count):
            a += factor[i, j] * result[j]
            b += factor[i + 1, j] * result[j]
        result[i + 1] = (v[i + 1] - b) / factor[i + 1, i + 1]
        result[i] = (v[i] - a - factor[i, i + 1] * result[i + 1]) / factor[i, i]


@helper
def _append(
    gram: Floats, ridge: float, factor: Floats, active: Ints, count: int, column: Floats
) -> bool:
    """Extend the factor by active[count], and say whether that column is independent.

    A dependent one gets a tiny pivot. The next step then runs along the null direction until an
    old coefficient reaches zero and leaves, which swaps the two.
    """
    term = active[count]
    for i in range(count):
        column[i] = gram[term, active[i]]
    _forward(factor, count, column)
    pivot = gram[term, term] + ridge
    for i in range(count):
        factor[i, count] = column[i]
        pivot -= column[i] * column[i]
    factor[count, count] = np.sqrt(max(pivot, _DEPENDENT))
    return pivot > 100 * _DEPENDENT


@helper
def _remove(factor: Floats, active: Ints, count: int, at: int, v: Floats) -> None:
    """Delete a column and rotate the factor back to a triangle, and v = U⁻ᵀ(…) along with it."""
    one = np.uint64(1)
    for i in range(at + 1):
        for j in span(at, count - 1):
            factor[i, j] = factor[i, j + one]
    for i in range(at, count - 1):
        active[i] = active[i + 1]
        length = np.sqrt(factor[i, i] ** 2 + factor[i + 1, i + 1] ** 2)
        cos, sin = factor[i, i] / length, factor[i + 1, i + 1] / length
        upper, lower = factor[i], factor[i + 1]
        for j in span(i, count - 1):
            a, b = upper[j], lower[j + one]
            upper[j], lower[j] = cos * a + sin * b, cos * b - sin * a
        v[i], v[i + 1] = cos * v[i] + sin * v[i + 1], cos * v[i + 1] - sin * v[i]


@helper
def _update_slopes(gram: Floats, active: Ints, count: int, phi: Floats, slope: Floats) -> None:
    terms = len(phi)
    for j in range(terms):
        slope[j] = gram[terms, j]
    for i in range(0, count - 3, 4):
        p, q, r, s = active[i], active[i + 1], active[i + 2], active[i + 3]
        a, b, c, d = phi[p], phi[q], phi[r], phi[s]
        for j in range(terms):
            slope[j] -= a * gram[p, j] + b * gram[q, j] + c * gram[r, j] + d * gram[s, j]
    for i in range(count - count % 4, count):
        p = active[i]
        a = phi[p]
        for j in range(terms):
            slope[j] -= a * gram[p, j]


@helper
def _assess(
    gram: Floats, penalty: Floats, l1: float, l2: float, phi: Floats, slope: Floats
) -> tuple[float, float, float]:
    """The objective, the relative duality gap, and the rounding error in a slope.

    The dual point is the residual, shrunk until no slope exceeds its bound.
    """
    terms = len(phi)
    error, size, along, norm, excess = gram[terms, terms], 0.0, 0.0, 0.0, 1.0
    for j in range(terms):
        pulled = slope[j] - l2 * penalty[j] ** 2 * phi[j]
        error -= phi[j] * (gram[terms, j] + pulled)
        size += l1 * penalty[j] * abs(phi[j])
        along += pulled * phi[j]
        norm += phi[j] * phi[j]
        excess = max(excess, abs(pulled) / (l1 * penalty[j]))
    objective = error / 2 + size
    gap = (1 - 1 / excess) ** 2 * error / 2 + size - along / excess
    # No gap below what rounding in the Gram matrix does to the objective can be believed.
    norm += gram[terms, terms]
    gap = max(abs(gap), EPS * norm)
    return objective, gap / max(objective, 1e-300), 4 * EPS * np.sqrt(norm)


@kernel(MATRIX, VECTOR, FLOAT, FLOAT, MATRIX_OUT, INTS_OUT, VECTOR_OUT, MATRIX_OUT, INTS_OUT)
def _settle(
    gram: Floats, penalty: Floats, l1: float, l2: float,
    factor: Floats, active: Ints, phi: Floats, work: Floats, state: Ints,
) -> float:  # fmt: skip
    """Alternate Newton steps on the active terms with admitting the worst violators."""
    slope, sign, v, step, violation = work[0], work[1], work[2], work[3], work[4]
    terms, count = len(phi), state[_ACTIVE]
    for i in range(state[_FACTORED], count):
        _append(gram, l2 * penalty[active[i]] ** 2, factor, active, i, step)
    spent, stalls, admitted, polished, best = 0, 0, 0, False, np.inf
    while True:
        for i in range(count):
            j = active[i]
            v[i] = slope[j] - penalty[j] * (l1 * sign[j] + l2 * penalty[j] * phi[j])
        _forward(factor, count, v)
        wrong = 0
        while count:
            _backward(factor, count, v, step)
            spent += count * count
            length, leaving = 1.0, -1
            for i in range(count):
                j = active[i]
                if sign[j] * step[i] < 0 and abs(phi[j]) <= length * abs(step[i]):
                    length, leaving = abs(phi[j] / step[i]), i
            for i in range(count):
                phi[active[i]] += length * step[i]
                v[i] *= 1 - length
            if leaving < 0:
                break
            wrong += length == 0
            phi[active[leaving]] = sign[active[leaving]] = 0.0
            _remove(factor, active, count, leaving, v)
            count -= 1
        # Admitting many at once saves passes, unless most are turned away again.
        if 3 * wrong > admitted:
            state[_BATCH] = max(state[_BATCH] // 2, 1)
        elif admitted == state[_BATCH]:
            state[_BATCH] = min(2 * state[_BATCH], _LARGEST_BATCH)

        _update_slopes(gram, active, count, phi, slope)
        spent += count * terms
        state[_ACTIVE] = state[_FACTORED] = count
        objective, gap, noise = _assess(gram, penalty, l1, l2, phi, slope)
        stalls = 0 if objective < best else stalls + 1
        best = min(best, objective)
        if stalls > 4 or not np.isfinite(gap):
            return gap
        if spent > _PAUSE_AFTER and admitted and not stalls:
            return _PAUSED

        for j in range(terms):
            over = abs(slope[j]) - l1 * penalty[j] * (1 + 1e-11) - noise
            violation[j] = over if sign[j] == 0 else 0.0
        admitted = 0
        for _ in range(state[_BATCH]):
            worst, largest = -1, 0.0
            for j in range(terms):
                if violation[j] > largest:  # Of twins, rounding must not pick: the first enters.
                    worst, largest = j, violation[j] + 16 * noise
            if worst < 0:
                break
            violation[worst], active[count] = 0.0, worst
            independent = _append(gram, l2 * penalty[worst] ** 2, factor, active, count, step)
            spent += count * count
            if independent or not admitted:
                sign[worst] = 1.0 if slope[worst] > 0 else -1.0
                count, admitted = count + 1, admitted + 1
                if not independent:
                    break
        if not admitted:
            if gap < 1e-10 or polished:
                return gap
            polished = True
