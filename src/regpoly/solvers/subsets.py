"""The few columns that best give a target: forward selection, improved by exchanges."""

from collections.abc import Iterator
from functools import cache
from itertools import islice

import numpy as np

from regpoly.solvers.problem import Problem
from regpoly.support.compiled import (
    FLOAT,
    INTS_OUT,
    MATRIX,
    MATRIX_OUT,
    Floats,
    Ints,
    helper,
    kernel,
    span,
)
from regpoly.terms import divisors

# A column that the chosen ones explain but for this share adds nothing that can be trusted.
_DEPENDENT = 1e-10
_EXHAUSTED = 1e-14
# Each degree costs a candidate a tenth of its gain, and an exchange this share of the error.
_DEGREE_DISCOUNT, _DEGREE_COST = 0.9, 0.005
_EXCHANGED_UP_TO, _MOST_EXCHANGES = 30, 4
# The rows of a search's table, which has an entry for each column and last for the target.
_DIAGONAL, _CROSS, _LEAST, _DISCOUNT, _COST, _LEFT, _SLOPES = range(7)


class Subsets:
    """Iterating adds a column at a time, so a subset does not depend on how far one goes."""

    def __init__(
        self, gram: Floats, degrees: Ints | None = None, floor: float = 0.0,
        removed: Floats | None = None,
    ) -> None:  # fmt: skip
        """`gram` is of the columns and last the target, and counts less `removed`ᵀ · `removed`.
        `floor` is the error that is left with every column."""
        self._gram, self._floor = np.ascontiguousarray(gram), floor
        self._removed = removed = np.ascontiguousarray(gram[:0] if removed is None else removed)
        degrees = np.append(np.zeros(len(gram) - 1) if degrees is None else degrees, 0)
        diagonal = gram.diagonal() - np.einsum("ij,ij->j", removed, removed)
        cross, least = gram[-1] - removed[:, -1] @ removed, _DEPENDENT * gram.diagonal() + 1e-300
        discounts, costs = _DEGREE_DISCOUNT**degrees, _DEGREE_COST * degrees
        self._table = np.array([diagonal, cross, least, discounts, costs, diagonal, cross])
        # Row i has the i-th choice's products with every column; and every column's part along
        # that choice, once it is made orthonormal to those before.
        self._rows, self._explained = np.empty((2, _EXCHANGED_UP_TO, len(gram)))
        self.chosen: list[int] = []

    def __iter__(self) -> Iterator[list[int]]:
        while (size := len(self.chosen)) < len(self._gram) - 1:
            self.coefficients(1)
            if len(self.chosen) == size:
                return
            yield self.chosen

    @property
    def error(self) -> float:
        left, total = self._table[[_LEFT, _DIAGONAL], -1].tolist()
        return max(self._floor + left, _EXHAUSTED * total)

    def coefficients(self, sizes: int) -> Floats:
        """Go on for so many sizes, with a row for each. Once no column gains, the last repeats."""
        chosen = np.array(self.chosen + [0] * sizes, np.int64)
        phi = np.zeros((sizes, len(self._gram) - 1))
        while len(chosen) > len(self._rows):
            self._rows, self._explained = np.tile([self._rows, self._explained], (1, 2, 1))
        size = _advance(
            self._gram, self._removed, self._floor, chosen, self._table, self._rows,
            self._explained, phi,
        )  # fmt: skip
        self.chosen = chosen[:size].tolist()
        return phi


def fits_without(
    gram: Floats, out: Floats, test: Floats, most: int, degrees: Ints | None = None,
    floor: float = 0.0,
) -> Floats:  # fmt: skip
    """Sizes × `test` rows: the fits of the best subsets, once the rows `out` have left `gram`.
    Those are weighted as they are in it, and begin with the constant, or else with zeros."""
    constant, rows = out[:, 0], out[:, 1:]
    left = max(1 - float(constant @ constant), 1e-12)
    # The rows that stay have another mean, which takes away one more row's worth.
    mean = -(constant @ rows) / left
    removed = np.vstack([rows, mean * left**0.5])
    phi = Subsets(gram, degrees, floor * left, removed).coefficients(most)
    used = np.flatnonzero(phi.any(axis=0))
    return mean[-1] + phi[:, used] @ (test[:, used] - mean[used]).T


@helper
def _subtract(result: Floats, factor: float, row: Floats) -> None:
    for j in span(0, len(result)):
        result[j] -= factor * row[j]


@helper
def _copy(result: Floats, row: Floats) -> None:
    for j in span(0, len(result)):
        result[j] = row[j]


@helper
def _orthonormalise(
    chosen: Ints, settled: int, table: Floats, rows: Floats, explained: Floats
) -> None:
    """Cholesky's steps for the choices after the settled ones, and what all of them leave."""
    left, slopes = table[_LEFT], table[_SLOPES]
    _copy(left, table[_DIAGONAL])
    _copy(slopes, table[_CROSS])
    for i in range(len(chosen)):
        row, column, scale = explained[i], chosen[i], 1.0
        if i >= settled:
            _copy(row, rows[i])
            for before in range(i):
                _subtract(row, explained[before, column], explained[before])
                row[chosen[before]] = 0.0
            scale = 1 / np.sqrt(max(row[column], table[_LEAST, column]))
        target = row[len(row) - 1] * scale
        for j in span(0, len(row)):
            row[j] *= scale
            left[j] -= row[j] * row[j]
            slopes[j] -= target * row[j]
        left[column] = 0.0


@helper
def _best_exchange(
    chosen: Ints, table: Floats, explained: Floats, error: float, freed: Floats
) -> tuple[int, int]:
    """Which choice to give up, and for which column; or -1, if no exchange is worth making."""
    left, slopes, least, costs = table[_LEFT], table[_SLOPES], table[_LEAST], table[_COST]
    best, out, into, count = _DEGREE_COST / 2 * error, -1, -1, len(left) - 1
    for i in range(len(chosen)):
        # By row i of the inverse factor: what giving up choice i returns to each column.
        length, place = 0.0, chosen[i]
        for j in span(0, count + 1):
            freed[j] = 0.0
        for k in range(i, len(chosen)):
            entry = ((k == i) - freed[chosen[k]]) / explained[k, chosen[k]]
            _subtract(freed, -entry, explained[k])
            length += entry * entry
        scale = 1 / max(np.sqrt(length), 1e-300)
        returned = freed[count] * scale
        price = returned * returned - costs[place] * error
        for j in range(count):
            part = freed[j] * scale
            slope, room = slopes[j] + returned * part, left[j] + part * part
            bar = price + costs[j] * error
            if slope * slope > (best + bar) * room and room > least[j] and j != place:
                best, out, into = slope * slope / room - bar, i, j
    return out, into


@helper
def _grow(
    gram: Floats, removed: Floats, floor: float, chosen: Ints, table: Floats, rows: Floats,
    explained: Floats, freed: Floats,
) -> bool:  # fmt: skip
    """Fill the last place of `chosen`, and then make exchanges. False if no column gains."""
    last, count = len(chosen) - 1, len(gram) - 1
    exhausted = _EXHAUSTED * table[_DIAGONAL, count]
    out, into, best, most = last, 0, 0.0, 0.0
    for j in range(count):
        if table[_LEFT, j] > table[_LEAST, j]:
            gain = table[_SLOPES, j] ** 2 / table[_LEFT, j]
            most = max(most, gain)
            if gain * table[_DISCOUNT, j] > best:
                into, best = j, gain * table[_DISCOUNT, j]
    if not most > exhausted:
        return False
    for exchanges in range(_MOST_EXCHANGES * (0 < last < _EXCHANGED_UP_TO), -1, -1):
        for i in range(out, last):
            chosen[i] = chosen[i + 1]
            _copy(rows[i], rows[i + 1])
        chosen[last] = into
        _copy(rows[last], gram[into])
        for i in range(len(removed)):
            _subtract(rows[last], removed[i, into], removed[i])
        _orthonormalise(chosen, out, table, rows, explained)
        error = floor + table[_LEFT, count]
        if not exchanges or error < 10 * exhausted:
            break
        out, into = _best_exchange(chosen, table, explained, error, freed)
        if out < 0:
            break
    return True


@kernel(MATRIX, MATRIX, FLOAT, INTS_OUT, MATRIX_OUT, MATRIX_OUT, MATRIX_OUT, MATRIX_OUT)
def _advance(
    gram: Floats, removed: Floats, floor: float, chosen: Ints, table: Floats, rows: Floats,
    explained: Floats, phi: Floats,
) -> int:  # fmt: skip
    """Fill a place at the end of `chosen` for each row of `phi`. Gives the size that is reached."""
    size, freed = len(chosen) - len(phi), np.empty(len(gram))
    for row in phi:
        size += _grow(gram, removed, floor, chosen[: size + 1], table, rows, explained, freed)
        for i in range(size - 1, -1, -1):
            rest = explained[i, len(row)]
            for k in range(i + 1, size):
                rest -= explained[i, chosen[k]] * row[chosen[k]]
            row[chosen[i]] = rest / explained[i, chosen[i]]
    return size


def best_subsets(problem: Problem, most: int, keep_parents: bool = False) -> list[Ints]:
    """The columns of the best subset found of at most 0, 1, and so on up to `most` terms."""
    found: list[list[int]] = [[]]
    if len(problem):
        found += islice(Subsets(problem.bordered), min(most, max(problem.rows - 1, 1)))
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
