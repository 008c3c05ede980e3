"""Functions of the inputs as a basis. A term multiplies one function from each of some inputs.

Each function is less its mean, so that a product holds little of the terms that divide it. A term
stands for the product of its functions' monomials. Among closed terms, the maps between the two are
sparse and triangular, so whatever is solved in this basis is a polynomial.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from msgspec import structs
from scipy.linalg import solve_triangular
from scipy.sparse import csr_array

from regpoly.axes import Column, Factor, Gap, Hinge, variables_of
from regpoly.basis.family import Family, Name
from regpoly.polynomial import Basis, Powers
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy
from regpoly.terms import Terms, covering


@dataclass(frozen=True, eq=False)
class Functions(Basis):
    """Function f is number `member[f]` of `families[family[f]]`. They stand in order of input."""

    columns: tuple[Column, ...]
    families: tuple[Family, ...]
    family: Ints
    member: Ints

    @classmethod
    def of(cls, columns: Sequence[Column], families: Sequence[Family]) -> "Functions":
        """Their means are left at zero."""
        counts = [len(family.orders) for family in families]
        family = np.repeat(np.arange(len(families)), counts)
        member = np.arange(len(family)) - np.repeat(np.cumsum(counts) - counts, counts)
        centre, scale = np.zeros(len(family)), np.ones(len(family))
        return cls(centre, scale, tuple(columns), tuple(families), family, member)

    def __len__(self) -> int:
        return len(self.family)

    @lazy
    def input(self) -> Ints:
        return np.array([family.position for family in self.families], np.int64)[self.family]

    @lazy
    def order(self) -> Ints:
        pairs = zip(self.family.tolist(), self.member.tolist(), strict=True)
        return np.array(
            [self.families[family].orders[member] for family, member in pairs], np.int64
        )

    @lazy
    def is_local(self) -> np.ndarray:
        return np.array([family.is_local for family in self.families], bool)[self.family]

    @lazy
    def _places(self) -> dict[Name, int]:
        return {Name.of(variable): v for v, variable in enumerate(variables_of(self.columns))}

    def variables(self, x: Floats) -> Floats:
        return self.values(x, np.arange(len(self))).T

    def values(self, x: Floats, which: Ints) -> Floats:
        """Of some functions, in rising order, before their means are taken off: which × rows."""
        values = np.empty((len(which), len(x)))
        families, starts = np.unique(self.family[which], return_index=True)
        for family, start, end in zip(families, starts, [*starts[1:], len(which)], strict=False):
            values[start:end] = self.families[family].values(
                lambda name: x[:, self._places[name]], self.member[which[start:end]]
            )
        return values

    def limited_to(self, members: Ints) -> tuple["Functions", Terms, Ints]:
        """For these terms and their divisors: the functions used, in columns that have just the
        variables for them; the terms' tree; and the members of each, as they are numbered here."""
        lineage = self._lineage(np.unique(members[members >= 0]))
        closed = covering(_expanded(members, lineage)[1], max(len(self), 1))[0].monomials()
        used = np.unique(closed[closed >= 0])
        names = [self._monomial(f)[0] for f in used.tolist()]
        columns = tuple(_with_axes(column, at, names) for at, column in enumerate(self.columns))
        functions = Functions(
            self.centre[used], self.scale[used], columns, self.families, self.family[used],
            self.member[used],
        )  # fmt: skip
        renumbered = np.where(closed >= 0, np.searchsorted(used, closed), -1)
        return functions, covering(renumbered, max(len(used), 1))[0], closed[1:]

    def in_powers(self, terms: Terms) -> Powers:
        return _in_powers(self, terms)

    def _monomial(self, function: int) -> tuple[Name, int]:
        return self.families[self.family[function]].monomials[self.member[function]]

    def _table(self, which: Ints, basis: Basis | None) -> csr_array:
        """Row f is function f in the monomials of others. The last row and column are constant."""

        def centring(name: Name) -> tuple[float, float]:
            if basis is None:  # Only the places are wanted, and powers of a unit could overflow.
                return 0.0, 0.0
            return float(basis.centre[v := self._places[name]]), float(basis.scale[v])

        near = np.flatnonzero(np.isin(self.input, self.input[which])).tolist()
        numbers, last = {self._monomial(f): f for f in near}, len(self)
        entries = [(last, last, 1.0)]
        for f in which.tolist():
            constant, parts = self.families[self.family[f]].written(int(self.member[f]), centring)
            entries += [(f, last, constant - self.centre[f])]
            entries += [(f, numbers[monomial], coef) for monomial, coef in parts.items()]
        rows, columns, values = zip(*entries, strict=True)
        return csr_array((values, (rows, columns)), shape=(last + 1, last + 1))

    def _lineage(self, which: Ints) -> csr_array:
        """Row f marks f and every function that it takes to write it, however indirectly."""
        table, more = csr_array((len(self) + 1,) * 2), which
        while len(more) or not table.nnz:
            added = self._table(more, None)
            added.data[:] = 1.0
            table, more = table + added, np.setdiff1d(added.indices, which)[:-1]
            which = np.union1d(which, more)
        while (further := table @ table).nnz > table.nnz:
            table = further.sign()
        return table


@lru_cache(maxsize=4)
def _in_powers(functions: Functions, terms: Terms) -> Powers:
    """About the middle of each range, where the least cancels."""
    variables, members = variables_of(functions.columns), terms.monomials()
    low, high, centred = np.array(
        [(variable.low, variable.high, variable.is_centred) for variable in variables]
    ).T
    basis = Basis.spanning((low + high) / 2 * centred, low, high)
    table = functions._table(np.arange(len(functions)), basis)
    order = np.roll(np.arange(len(functions) + 1), 1)
    inverse = np.eye(len(order))
    inverse[np.ix_(order, order)] = solve_triangular(
        table.toarray()[np.ix_(order, order)], inverse, lower=True
    )
    maps = []
    for rewriting in (table, csr_array(inverse)):
        term, divisors, coef = _expanded(members, rewriting)
        maps.append(csr_array((coef, (term, terms.locate(divisors))), shape=(len(terms),) * 2))
    named = [functions._monomial(f) for f in range(len(functions))]
    variable, power = np.array([*((functions._places[n], k) for n, k in named), (0, 0)]).T
    lengths = power[members].sum(axis=1)
    written = np.full((len(members), lengths.max()), -1)
    filled = np.arange(written.shape[1]) < lengths[:, None]
    written[filled] = np.repeat(variable[members].ravel(), power[members].ravel())
    return Powers(basis, written, *maps)


def _expanded(members: Ints, table: csr_array) -> tuple[Ints, Ints, Floats]:
    """Each term multiplied out: for every product, its term, its members and its coefficient."""
    constant = table.shape[0] - 1
    members = np.where(members < 0, constant, members)
    term, coef = np.arange(len(members)), np.ones(len(members))
    for place in range(members.shape[1]):
        parts = table[members[:, place]].tocoo()
        members, term, coef = members[parts.row], term[parts.row], coef[parts.row] * parts.data
        members[:, place] = parts.col
    members.sort(axis=1)
    return term, np.where(members == constant, -1, members), coef


def _with_axes(column: Column, position: int, names: Sequence[Name]) -> Column:
    """A gap's indicator stays, since it is part of how rows are encoded."""
    if isinstance(column, Factor):
        return column
    axes = [name.axis for name in names if name.position == position]
    hinges = sorted(
        {axis for axis in axes if isinstance(axis, Hinge)}, key=lambda hinge: hinge.knot
    )
    others = [axis for axis in column.extras if axis in (*axes, Gap()) and axis not in hinges]
    return structs.replace(column, extras=(*others, *hinges))


def centred(functions: Functions, x: Floats, shares: Floats) -> tuple[Functions, Floats]:
    """With their means on these rows, and the variance of each there."""
    mean, square = np.zeros((2, len(functions)))
    for start in range(0, len(functions), 1024):
        some = np.arange(start, min(start + 1024, len(functions)))
        values = functions.values(x, some)
        mean[some], square[some] = values @ shares, np.square(values) @ shares
    return replace(functions, centre=mean), np.maximum(square - mean**2, 0.0)
