"""The few columns that best give a target: forward selection, improved by exchanges."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

import numpy as np
from scipy.linalg.lapack import dtrtri

from regpoly.solvers.problem import Problem
from regpoly.support.compiled import (
    FLOAT,
    INT,
    INTS,
    MATRIX,
    MATRIX_OUT,
    VECTOR,
    VECTOR_OUT,
    Floats,
    Ints,
    kernel,
)
from regpoly.terms import divisors

# A column that the chosen ones explain but for this share adds nothing that can be trusted.
_DEPENDENT = 1e-10
_EXHAUSTED = 1e-14
# Each degree costs a candidate a tenth of its gain, and an exchange this share of the error.
_DEGREE_DISCOUNT, _DEGREE_COST = 0.9, 0.005
_EXCHANGED_UP_TO, _MOST_EXCHANGES = 30, 4


@dataclass(frozen=True, eq=False)
class Gram:
    """Of some columns and last the target, less `removed`ᵀ · `removed`, made a row at a time."""

    whole: Floats
    removed: Floats

    def diagonal(self) -> Floats:
        return self.whole.diagonal() - np.einsum("ij,ij->j", self.removed, self.removed)

    def row(self, column: int) -> Floats:
        return self.whole[column] - self.removed[:, column] @ self.removed


class Subsets:
    """Iterating adds a column at a time, so a subset does not depend on how far one goes."""

    def __init__(self, gram: Gram, degrees: Ints, floor: float) -> None:
        """`floor` is the error that is left with every column."""
        self._gram, self._floor = gram, floor
        self._diagonal, self._cross = gram.diagonal(), gram.row(-1)
        self._least = _DEPENDENT * gram.whole.diagonal()[:-1] + 1e-300
        self._discount, self._costs = _DEGREE_DISCOUNT**degrees, _DEGREE_COST * degrees
        self._exhausted = _EXHAUSTED * float(self._diagonal[-1])
        self.chosen: list[int] = []
        # Row i has the i-th choice's products with every column; and every column's part along
        # that choice, once it is made orthonormal to those before.
        self._rows, self._explained = np.empty((2, _EXCHANGED_UP_TO, len(self._cross)))
        self._left, self._slopes = self._diagonal.copy(), self._cross.copy()

    def __iter__(self) -> Iterator[list[int]]:
        while len(self.chosen) < len(self._costs):
            left = self._left[:-1]
            gains = self._slopes[:-1] ** 2 / np.where(left > self._least, left, np.inf)
            if not gains.max() > self._exhausted:
                return
            self._add(int(np.argmax(gains * self._discount)), len(self.chosen))
            for _ in range(_MOST_EXCHANGES * (1 < len(self.chosen) <= _EXCHANGED_UP_TO)):
                if not self._exchange():
                    break
            yield list(self.chosen)

    @property
    def error(self) -> float:
        return max(self._floor + float(self._left[-1]), self._exhausted)

    def coefficients(self) -> Floats:
        return self._inverse() @ self._explained[: len(self.chosen), -1]

    def _inverse(self) -> Floats:
        """Of the chosen columns' upper Cholesky factor."""
        return dtrtri(self._explained[: len(self.chosen)].take(self.chosen, axis=1))[0]

    def _add(self, column: int, settled: int) -> None:
        """The first `settled` choices are as they were."""
        size = len(self.chosen)
        if size == len(self._rows):
            self._rows, self._explained = np.tile([self._rows, self._explained], (1, 2, 1))
        self._rows[size] = self._gram.row(column)
        self.chosen.append(column)
        _orthonormalise(
            self._rows, np.array(self.chosen), settled, self._least, self._explained, self._left,
            self._slopes,
        )  # fmt: skip

    def _exchange(self) -> bool:
        chosen, size = self.chosen, len(self.chosen)
        if self.error < 10 * self._exhausted:
            return False
        inverse = self._inverse()
        lengths = np.maximum(np.sqrt(np.square(inverse).sum(axis=1)), 1e-300)
        freed = inverse / lengths[:, None] @ self._explained[:size]
        out, into = _best_exchange(
            freed, np.array(chosen), self._left, self._slopes, self._least, self._costs, self.error
        )
        if out < 0:
            return False
        kept = self._explained[:out]
        self._left = self._diagonal - np.einsum("ij,ij->j", kept, kept)
        self._slopes = self._cross - kept[:, -1] @ kept
        self._rows[out : size - 1] = self._rows[out + 1 : size]
        del chosen[out]
        self._add(into, out)
        return True


@kernel(MATRIX, INTS, INT, VECTOR, MATRIX_OUT, VECTOR_OUT, VECTOR_OUT)
def _orthonormalise(
    rows: Floats, chosen: Ints, settled: int, least: Floats, explained: Floats, left: Floats,
    slopes: Floats,
) -> None:  # fmt: skip
    """Cholesky's steps for the choices after the settled ones."""
    count = len(left)
    for i in range(settled, len(chosen)):
        row, column = explained[i], chosen[i]
        for j in range(count):
            row[j] = rows[i, j]
        for before in range(i):
            earlier = explained[before]
            part = earlier[column]
            for j in range(count):
                row[j] -= part * earlier[j]
            row[chosen[before]] = 0.0
        scale = 1 / np.sqrt(max(row[column], least[column]))
        target = row[count - 1] * scale
        for j in range(count):
            row[j] *= scale
            left[j] -= row[j] * row[j]
            slopes[j] -= target * row[j]
        left[column] = 0.0


@kernel(MATRIX, INTS, VECTOR, VECTOR, VECTOR, VECTOR, FLOAT)
def _best_exchange(
    freed: Floats, chosen: Ints, left: Floats, slopes: Floats, least: Floats, costs: Floats,
    error: float,
) -> tuple[int, int]:  # fmt: skip
    """Which choice to give up, and for which column; or -1, if no exchange is worth making.

    Row i of `freed` is what giving up choice i returns to each column, and last to the target.
    """
    count = len(costs)
    best, out, into = _DEGREE_COST / 2 * error, -1, -1
    for i in range(len(chosen)):
        row, place = freed[i], chosen[i]
        returned = row[count]
        price = returned * returned - costs[place] * error
        for j in range(count):
            slope, room = slopes[j] + returned * row[j], left[j] + row[j] * row[j]
            bar = price + costs[j] * error
            if slope * slope > (best + bar) * room and room > least[j] and j != place:
                best, out, into = slope * slope / room - bar, i, j
    return out, into


def best_subsets(problem: Problem, most: int, keep_parents: bool = False) -> list[Ints]:
    """The columns of the best subset found of at most 0, 1, and so on up to `most` terms."""
    found: list[list[int]] = [[]]
    if len(problem):
        gram = Gram(problem.bordered, problem.bordered[:0])
        search = Subsets(gram, np.zeros(len(problem), np.int64), 0.0)
        found += islice(search, min(most, max(problem.rows - 1, 1)))
    if keep_parents:
        found = _closed(problem, found, most)
    return [np.sort(found[min(size, len(found) - 1)]).astype(np.int64) for size in range(most + 1)]


def _closed(problem: Problem, found: list[list[int]], most: int) -> list[list[int]]:
    """Of each size, the best that holds all its divisors: a subset's closure, or a smaller such
    set with one more term and the divisors of that."""
    terms, ids = problem.scaling.terms, problem.scaling.ids

    @cache
    def family(column: int) -> frozenset[int]:
        parents = terms.locate(divisors(terms.monomials(ids[[column]])))
        return frozenset(np.flatnonzero(np.isin(ids, parents)).tolist())

    @cache
    def error(columns: frozenset[int]) -> float:
        subset = problem.select(np.array(sorted(columns), np.int64))
        return subset.total - float(subset.cross @ np.linalg.lstsq(subset.gram, subset.cross)[0])

    useful = {parent for subset in found for column in subset for parent in family(column)}
    tried = {frozenset[int]().union(*map(family, subset)) for subset in found}
    best = []
    for size in range(most + 1):
        best.append(min((subset for subset in tried if len(subset) <= size), key=error))
        tried |= {best[-1] | family(column) for column in useful}
    return [sorted(subset) for subset in best]
