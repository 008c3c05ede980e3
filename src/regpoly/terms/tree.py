"""Which monomials there are, and in what order.

A monomial is written as its variables in rising order, padded with -1: x₀²·x₂ is (0, 0, 2, -1).
Terms stand in scikit-learn's order, by degree and then by those tuples, with the constant at 0.
So the terms of a lower degree always come first.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]

_FEW_TERMS = 3_000


@dataclass(frozen=True, eq=False)
class Terms:
    """A tree of monomials: term j is term `parent[j]` times variable `variable[j]`."""

    variables: int
    parent: Ints
    variable: Ints
    starts: tuple[int, ...]
    """Terms of degree k are starts[k] up to starts[k + 1]."""
    closed: bool
    """Whether every divisor of a term is known to be a term too."""

    def __len__(self) -> int:
        return self.starts[-1]

    @property
    def degree(self) -> int:
        return len(self.starts) - 2

    def levels(self) -> list[slice]:
        """The terms of degree 1, of degree 2, and so on."""
        return [slice(a, b) for a, b in zip(self.starts[1:], self.starts[2:], strict=False)]

    @cached_property
    def degrees(self) -> Ints:
        return np.repeat(np.arange(self.degree + 1), np.diff(self.starts))

    @cached_property
    def _keys(self) -> Ints:
        return self.parent[1:] * self.variables + self.variable[1:]

    def child(self, parent: Ints, variable: Ints) -> Ints:
        """The terms parent × variable. They must exist, with `variable` as their last."""
        return np.searchsorted(self._keys, parent * self.variables + variable) + 1

    def locate(self, monomials: Ints) -> Ints:
        """The position of each of these monomials, all of which must be terms."""
        found = np.zeros(len(monomials), dtype=np.int64)
        for variable in monomials.T:
            longer = variable >= 0
            found[longer] = self.child(found[longer], variable[longer])
        return found

    def places_of(self, other: "Terms") -> Ints | None:
        """Where each of the other's terms stands here, or None if one is missing."""
        count = len(other)
        if other is self or np.array_equal(self._keys[: count - 1], other._keys):
            return np.arange(count)
        places = np.zeros(count, dtype=np.int64)
        for level in other.levels():
            parent, variable = places[other.parent[level]], other.variable[level]
            at = places[level] = np.minimum(self.child(parent, variable), len(self) - 1)
            if (self.parent[at] != parent).any() or (self.variable[at] != variable).any():
                return None
        return places

    def monomials(self, which: Ints | None = None) -> Ints:
        """Some terms, or all, written out: terms × degree."""
        at = np.arange(len(self)) if which is None else np.array(which, dtype=np.int64)
        if len(self) > _FEW_TERMS:
            return self._written(at)
        return self._all_written[at, : self.degrees[at].max(initial=0)]

    @cached_property
    def _all_written(self) -> Ints:
        return self._written(np.arange(len(self)))

    def _written(self, at: Ints) -> Ints:
        length = self.degrees[at]
        written = np.full((len(at), length.max(initial=0)), -1)
        for position in reversed(range(written.shape[1])):
            longer = length > position
            written[longer, position] = self.variable[at[longer]]
            at[longer] = self.parent[at[longer]]
        return written

    def powers(self) -> Ints:
        """The power of each variable in each term: terms × variables."""
        powers = np.zeros((len(self), self.variables), dtype=np.int64)
        for level in self.levels():
            powers[level] = powers[self.parent[level]]
            powers[np.arange(level.start, level.stop), self.variable[level]] += 1
        return powers

    def total(self, per_variable: NDArray[np.generic]) -> NDArray:
        """For each term, the sum over its variables, each counted as often as it occurs."""
        totals = np.zeros(len(self), dtype=per_variable.dtype)
        for level in self.levels():
            totals[level] = np.add(totals[self.parent[level]], per_variable[self.variable[level]])
        return totals

    @cached_property
    def depth_first(self) -> Ints:
        """The terms in an order where each is followed at once by its descendants."""
        return np.lexsort(self.monomials().T[::-1]) if self.degree else np.zeros(1, np.int64)


def covering(monomials: Ints, variables: int, closed: bool = False) -> tuple[Terms, Ints]:
    """The smallest tree with these monomials (and all divisors, if `closed`), and their places."""
    wanted = len(monomials)
    if closed:
        monomials = np.vstack([monomials, divisors(monomials)])
    parents, lasts, starts = [np.zeros(1, np.int64)], [np.full(1, -1)], [0, 1]
    found = np.zeros(len(monomials), dtype=np.int64)
    for variable in monomials.T:
        longer = variable >= 0
        if not longer.any():
            break
        keys, place = np.unique(found[longer] * variables + variable[longer], return_inverse=True)
        found[longer] = starts[-1] + place
        parents.append(keys // variables)
        lasts.append(keys % variables)
        starts.append(starts[-1] + len(keys))
    terms = Terms(variables, np.concatenate(parents), np.concatenate(lasts), tuple(starts), closed)
    return terms, found[:wanted]


def divisors(monomials: Ints) -> Ints:
    """Every monomial but the constant that divides one of these, with repeats."""
    length = (monomials >= 0).sum(axis=1)
    found, lowered = [monomials[:0]], monomials[:0]
    for degree in range(length.max(initial=0), 0, -1):
        level = np.unique(np.vstack([monomials[length == degree], lowered]), axis=0)
        found.append(level)
        padded = np.column_stack([level, np.full(len(level), -1)])
        lowered = np.vstack([np.delete(padded, position, axis=1) for position in range(degree)])
    return np.vstack(found)


def stacked(parts: list[Ints]) -> Ints:
    """Lists of monomials, padded to one width."""
    result = np.full((sum(map(len, parts)), max(part.shape[1] for part in parts)), -1)
    start = 0
    for part in parts:
        result[start : start + len(part), : part.shape[1]] = part
        start += len(part)
    return result
