"""The active-set method on a Gram matrix, with an updated Cholesky factor: the fast form."""

import numpy as np

from regpoly.solvers import cholesky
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
_LARGEST_BATCH = 64
_LAPACK_TERMS = 500  # a factor of more outgrows the cache
_ACTIVE, _FACTORED, _BATCH, _DONE, _SPENT = range(5)
# In place of the number of terms factored: LAPACK is to be called, or has failed.
_GATHERED, _REFUSED = -1, -2
_V_ROW, _STEP_ROW = 2, 3


class GramForm:
    def __init__(self, problem: Problem, l1_ratio: float, phi: Floats) -> None:
        count = len(problem)
        self._bordered = np.ascontiguousarray(problem.bordered)
        self._penalty, self._l1_ratio = problem.scaling.factors, l1_ratio
        self._phi = phi.copy()
        start = np.flatnonzero(phi)
        self._active = np.zeros(count, dtype=np.int64)
        self._active[: len(start)] = start
        self._factor, self._work = cholesky.space_for(count, 5)
        self._work[0, :count] = problem.cross - phi[start] @ problem.gram[start]
        self._work[1, :count] = np.sign(phi)
        self._state = np.array([len(start), 0, 4, 0, 0])

    def follow(self, alphas: Floats, tolerances: Floats, phi: Floats, gaps: Floats) -> int:
        """Write the optimum and its relative duality gap at each alpha, and count those done.

        It ends at the first whose gap is past its tolerance, which is written but not counted.
        """
        state = self._state
        state[_DONE] = 0
        while not _follow(
            self._bordered, self._penalty, self._l1_ratio, alphas, tolerances,
            self._factor, self._active, self._phi, self._work, state, phi, gaps,
        ):  # fmt: skip
            checkpoint()
            if state[_FACTORED] == _GATHERED:
                count = int(state[_ACTIVE])
                failed = lapack.call("dpotrf", "L", count, self._factor, self._factor.shape[1])
                state[_FACTORED] = _REFUSED if failed else count
        return int(state[_DONE])


@helper
def _gather(
    gram: Floats, penalty: Floats, l2: float, active: Ints, count: int, factor: Floats
) -> None:
    for i in span(0, count):
        row = active[i]
        for j in span(i - i % 16, count):
            factor[i, j] = gram[row, np.uint64(active[j])]
        factor[i, i] += l2 * penalty[row] ** 2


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


@helper
def _settle(
    gram: Floats, penalty: Floats, l1: float, l2: float,
    factor: Floats, active: Ints, phi: Floats, work: Floats, state: Ints,
) -> float:  # fmt: skip
    """Alternate Newton steps on the active terms with admitting the worst violators."""
    slope, sign, v, step, violation = work[0], work[1], work[_V_ROW], work[_STEP_ROW], work[4]
    terms, count = len(phi), state[_ACTIVE]
    spent, stalls, admitted, polished, best = state[_SPENT], 0, 0, False, np.inf
    while True:
        for i in span(0, count):
            j = active[i]
            v[i] = slope[j] - penalty[j] * (l1 * sign[j] + l2 * penalty[j] * phi[j])
        cholesky.forward(factor, count, work, _V_ROW)
        wrong = 0
        while count:
            cholesky.backward(factor, count, work, _V_ROW, _STEP_ROW)
            spent += count * count
            length, leaving = 1.0, -1
            for i in span(0, count):
                j = active[i]
                if sign[j] * step[i] < 0 and abs(phi[j]) <= length * abs(step[i]):
                    length, leaving = abs(phi[j] / step[i]), int(np.int64(i))
            for i in span(0, count):
                phi[active[i]] += length * step[i]
                v[i] *= 1 - length
            if leaving < 0:
                break
            wrong += length == 0
            phi[active[leaving]] = sign[active[leaving]] = 0.0
            cholesky.remove(factor, count, leaving, v)
            count -= 1
            for i in span(leaving, count):
                active[i] = active[i + np.uint64(1)]
        # Admitting many at once saves passes, unless most are turned away again.
        if 3 * wrong > admitted:
            state[_BATCH] = max(state[_BATCH] // 2, 1)
        elif admitted == state[_BATCH]:
            state[_BATCH] = min(2 * state[_BATCH], _LARGEST_BATCH)

        _update_slopes(gram, active, count, phi, slope)
        spent += count * terms
        state[_ACTIVE], state[_FACTORED], state[_SPENT] = count, count, spent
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
            for i in span(0, count):
                step[i] = gram[worst, np.uint64(active[i])]
            pivot = gram[worst, worst] + l2 * penalty[worst] ** 2
            independent = cholesky.append(factor, count, work, _STEP_ROW, pivot)
            spent += count * count
            if independent or not admitted:
                sign[worst] = 1.0 if slope[worst] > 0 else -1.0
                count, admitted = count + 1, admitted + 1
                if not independent:
                    break
            else:
                cholesky.remove(factor, count + 1, count, v)
        if not admitted:
            if gap < 1e-10 or polished:
                return gap
            polished = True


@kernel(
    MATRIX, VECTOR, FLOAT, VECTOR, VECTOR,
    MATRIX_OUT, INTS_OUT, VECTOR_OUT, MATRIX_OUT, INTS_OUT, MATRIX_OUT, VECTOR_OUT,
)  # fmt: skip
def _follow(
    gram: Floats, penalty: Floats, l1_ratio: float, alphas: Floats, tolerances: Floats,
    factor: Floats, active: Ints, phi: Floats, work: Floats, state: Ints,
    found: Floats, gaps: Floats,
) -> bool:  # fmt: skip
    """Whether it has ended. If not, it is to be called again."""
    state[_SPENT] = 0
    for step in range(state[_DONE], len(alphas)):
        l1, l2, count = alphas[step] * l1_ratio, alphas[step] * (1 - l1_ratio), state[_ACTIVE]
        if state[_SPENT] > _PAUSE_AFTER:
            return False
        if state[_FACTORED] < count:
            _gather(gram, penalty, l2, active, count, factor)
            if count > _LAPACK_TERMS and state[_FACTORED] != _REFUSED:
                state[_FACTORED] = _GATHERED
                return False
            cholesky.factorise(factor, count)
            state[_SPENT] += count**3 // 24
        gap = _settle(gram, penalty, l1, l2, factor, active, phi, work, state)
        if gap == _PAUSED:
            return False
        gaps[step] = gap
        for j in range(len(phi)):
            found[step, j] = phi[j]
        if not gap <= tolerances[step]:
            break
        state[_DONE] += 1
        state[_FACTORED] *= l2 == 0  # The ridge part changes with alpha.
    return True
