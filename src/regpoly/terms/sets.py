"""A set of terms as a value, whether it is complete, listed or cut down."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from regpoly.terms.tree import Ints, Terms, covering


@dataclass(frozen=True, eq=False)
class TermSet:
    """The terms `offered` of a tree that holds all their divisors. The constant is never one."""

    tree: Terms
    offered: Ints

    @classmethod
    @lru_cache(maxsize=8)
    def whole(cls, tree: Terms) -> "TermSet":
        return cls(tree, np.arange(1, len(tree)))

    @classmethod
    def listed(cls, monomials: Ints, variables: int) -> "TermSet":
        tree, places = covering(monomials, variables, closed=True)
        return cls(tree, np.unique(places[places > 0]))

    def __len__(self) -> int:
        return len(self.offered)

    @property
    def is_whole(self) -> bool:
        return len(self) == len(self.tree) - 1

    def without(self, places: Ints) -> "TermSet":
        return TermSet(self.tree, np.setdiff1d(self.offered, places))

    @cached_property
    def movable(self) -> NDArray[np.bool_]:
        """For each variable, whether the terms span the same functions about any centre of it."""
        movable = np.ones(self.tree.variables, dtype=bool)
        if not self.is_whole:
            monomials = self.tree.monomials(self.offered)
            for position, variable in enumerate(monomials.T):
                lowered = self.tree.locate(np.delete(monomials, position, axis=1))
                absent = (lowered > 0) & ~np.isin(lowered, self.offered)
                movable[variable[absent & (variable >= 0)]] = False
        return movable
