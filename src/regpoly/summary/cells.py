"""Rows that share all their factors' levels. Within such a cell every indicator is constant, so
the moments of the numbers alone give the Gram matrix of all the terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from math import prod

import numpy as np

from regpoly.axes import Variable
from regpoly.polynomial import Basis
from regpoly.rows.batches import Batch
from regpoly.summary.moments import gram_from
from regpoly.support.compiled import Floats, Ints
from regpoly.terms import Family, Terms


@dataclass(frozen=True, eq=False)
class Cells:
    numbers: Ints
    """The variables that are not indicators."""
    factors: tuple[tuple[int, ...], ...] = ()
    """The indicators of each factor. At most one of them is on."""

    @classmethod
    def of(cls, variables: Sequence[Variable], terms: Terms) -> "Cells":
        """Of the variables that these terms use."""
        used = np.unique(terms.variable[1:]).tolist()
        numbers = [v for v in used if variables[v].level is None]
        indicators = [v for v in used if variables[v].level is not None]
        factors = groupby(indicators, key=lambda v: variables[v].position)
        return cls(
            np.array(numbers, dtype=np.int64), tuple(tuple(members) for _, members in factors)
        )

    def __len__(self) -> int:
        return min(prod(self._shape), 2**62)

    @property
    def _shape(self) -> list[int]:
        return [len(indicators) + 1 for indicators in self.factors]

    def members(self, batch: Batch, which: Ints) -> list[Ints]:
        """Those of the rows `which` that lie in each cell."""
        if not self.factors:
            return [which]
        cell = np.zeros(len(batch))
        for indicators in self.factors:
            cell *= len(indicators) + 1
            for number, v in enumerate(indicators, 1):
                cell += number * batch.x[:, v]
        cells = cell[which].astype(np.uint16)
        ends = np.bincount(cells, minlength=len(self)).cumsum()
        return np.split(which[np.argsort(cells, kind="stable")], ends[:-1])

    def gram(self, moments: Floats, terms: Terms, basis: Basis, targets: int) -> Floats:
        """Of the terms and then the targets, from each cell's distinct moments."""
        count, degree = len(self.numbers), terms.degree
        complete = Family.complete(count, degree).terms(degree)
        if not self.factors and len(complete) == len(terms):
            return gram_from(moments[0], count, degree, targets)
        # The extra entry stands for a monomial's padding, -1.
        renumbered = np.full(terms.variables + 1, -1)
        renumbered[self.numbers] = np.arange(count)
        monomials = terms.monomials()
        places = np.append(
            complete.locate(renumbered[monomials]), len(complete) + np.arange(targets)
        )
        gram = np.zeros((len(places), len(places)))
        for cell in np.flatnonzero(moments.any(axis=1)).tolist():
            values = self._variables_in(cell, basis)[monomials].prod(axis=1)
            values = np.append(values, np.ones(targets))
            on = np.flatnonzero(values)
            block = gram_from(moments[cell], count, degree, targets)[places[on]][:, places[on]]
            gram[np.ix_(on, on)] += block * np.outer(values[on], values[on])
        return gram

    def _variables_in(self, cell: int, basis: Basis) -> Floats:
        """The value of each indicator's variable, with 1 for the numbers and for padding."""
        values = np.ones(len(basis.scale) + 1)
        for indicators, level in zip(
            self.factors, np.unravel_index(cell, self._shape or [1]), strict=False
        ):
            for number, v in enumerate(indicators, 1):
                values[v] = (number == level) / basis.scale[v]
        return values
