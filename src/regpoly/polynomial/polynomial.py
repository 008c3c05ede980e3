"""A polynomial as a value: it knows nothing of how it was fitted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regpoly.polynomial.basis import Basis, BasisChange
from regpoly.support.compiled import (
    INTS,
    MATRIX_OUT,
    STRIDED_MATRIX,
    VECTOR,
    VECTOR_OUT,
    Floats,
    Ints,
    kernel,
    span,
)
from regpoly.support.parallel import parallel_map, spans
from regpoly.support.simd import LANES, REGISTERS, aligned, column, quickly_fused, store, vectors
from regpoly.support.totals import totals_by
from regpoly.terms import Terms, covering, stacked

_BLOCK, _load, _filled = vectors(REGISTERS // 4)
_lanes = vectors(1).filled


@dataclass(frozen=True, eq=False)
class Polynomial:
    """Σ coef[j] · (term j of the basis's variables), with the constant at 0.

    `low` holds what each coefficient has beyond double precision. Evaluation has no use for it,
    but a change of centre, which can cancel many digits, does.
    """

    terms: Terms
    basis: Basis
    coef: Floats
    low: Floats

    def __post_init__(self) -> None:
        self.coef.flags.writeable = self.low.flags.writeable = False

    @classmethod
    def of(
        cls, monomials: Ints, basis: Basis, coef: Floats, low: Floats | None = None
    ) -> "Polynomial":
        """From distinct monomials in any order. Those with a zero coefficient are not kept."""
        kept = coef != 0
        terms, place = covering(monomials[kept], len(basis.centre))
        pair = np.zeros((2, len(terms)))
        pair[0, place] = coef[kept]
        pair[1, place] = 0.0 if low is None else low[kept]
        return cls(terms, basis, pair[0], pair[1])

    def nonzero(self) -> tuple[Ints, Floats]:
        """The monomials that have a coefficient, and those coefficients, in term order."""
        which = np.flatnonzero(self.coef)
        return self.terms.monomials(which), self.coef[which]

    def used_variables(self) -> set[int]:
        return set(self.nonzero()[0].ravel().tolist()) - {-1}

    def __call__(self, x: Floats) -> Floats:
        """The value at each row of `x`, rows × variables."""
        values = np.empty(len(x))

        def evaluate(rows: slice) -> None:
            basis, work = self.basis, aligned(x.shape[1] + self.terms.degree + 1, _BLOCK)
            _horner(x[rows], basis.centre, basis.scale, *self._program, work, values[rows])

        parallel_map(evaluate, spans(len(x), max(256, 20_000_000 // (len(self.terms) + 100))))
        return values

    def derivative(self, variable: int) -> "Polynomial":
        """With respect to x, not u. It is kept, since a search asks for it at every step."""
        if variable not in self._derivatives:
            self._derivatives[variable] = self._differentiated(variable)
        return self._derivatives[variable]

    @cached_property
    def _derivatives(self) -> dict[int, "Polynomial"]:
        return {}

    def _differentiated(self, variable: int) -> "Polynomial":
        monomials, coef = self.nonzero()
        power = (monomials == variable).sum(axis=1)
        monomials, coef = monomials[power > 0], (coef * power)[power > 0]
        padded = np.column_stack([monomials, np.full(len(coef), -1)])
        passed = np.logical_or.accumulate(monomials == variable, axis=1)
        lowered = np.where(passed, padded[:, 1:], monomials)
        return Polynomial.of(lowered, self.basis, coef / self.basis.scale[variable])

    def in_basis(self, basis: Basis) -> "Polynomial":
        """The same function in other variables. Coefficients that overflow are not finite."""
        if basis.same_as(self.basis):
            return self
        terms, pair = self.terms, np.array([self.coef, self.low])
        if not terms.closed:
            terms, place = covering(terms.monomials(), terms.variables, closed=True)
            pair = np.zeros((2, len(terms)))
            pair[:, place] = self.coef, self.low
        change = BasisChange(terms, old=basis, new=self.basis)
        return Polynomial(terms, basis, *change.coefficients_in_old(pair[0], pair[1]))

    def about(self, centre: Floats) -> "Polynomial":
        """The same function about another centre, with the same scales."""
        return self.in_basis(Basis(centre, self.basis.scale))

    def toward(self, other: "Polynomial", share: float) -> "Polynomial":
        """The function that lies this share of the way to another."""
        parts = self.in_basis(other.basis).nonzero(), other.nonzero()
        terms, places = covering(
            stacked([monomials for monomials, _ in parts]), self.terms.variables
        )
        coef = totals_by(
            places, np.append((1 - share) * parts[0][1], share * parts[1][1]), len(terms)
        )
        return Polynomial(terms, other.basis, coef, np.zeros(len(terms)))

    def unscaled(self) -> Floats:
        """The coefficients of the terms of x − centre. They can overflow or underflow."""
        with np.errstate(over="ignore"):
            return np.ldexp(self.coef, -self.basis.exponents(self.terms))

    @cached_property
    def _program(self) -> tuple[Ints, Ints, Floats]:
        """Depth, variable and coefficient of each term, children before their parent."""
        order = self.terms.depth_first[::-1]
        return self.terms.degrees[order], self.terms.variable[order], self.coef[order]


@kernel(STRIDED_MATRIX, VECTOR, VECTOR, INTS, INTS, VECTOR, MATRIX_OUT, VECTOR_OUT, exact=True)
def _horner(
    x: Floats, centre: Floats, scale: Floats, depth: Ints, variable: Ints, coef: Floats,
    work: Floats, values: Floats,
) -> None:  # fmt: skip
    """Horner's rule on the tree, with the sum of the current siblings in registers.

    `work` has a row for each variable, and then one for the unfinished sum at each depth.
    """
    sums = x.shape[1]
    for start in range(0, len(x), _BLOCK):
        rows, out = min(_BLOCK, len(x) - start), values[start:]
        for v in range(sums):
            middle, inverse = _lanes(centre[v]), _lanes(1.0 / scale[v])
            for at in range(0, rows, LANES):
                store(work, v, at, (column(x, start + at, v) - middle) * inverse)
        total, level, step = _filled(0.0), 0, np.uint64(0)
        while depth[step]:
            if depth[step] < level:
                level -= 1
                u, c = _load(work, variable[step], 0), _filled(coef[step])
                total = quickly_fused(u, total + c, _load(work, sums + level, 0))
                step += np.uint64(1)
                continue
            here, leaves = depth[step], _filled(0.0)
            while depth[step] == here:
                leaves = quickly_fused(_load(work, variable[step], 0), _filled(coef[step]), leaves)
                step += np.uint64(1)
            # Most parents have only leaves, and are finished without a visit to memory.
            is_twig = level < here and 0 < depth[step] < here
            while level < here - is_twig:
                store(work, sums + level, 0, total)
                total, level = _filled(0.0), level + 1
            if is_twig:
                u, c = _load(work, variable[step], 0), _filled(coef[step])
                total = quickly_fused(u, leaves + c, total)
                step += np.uint64(1)
            else:
                total = total + leaves
        store(work, sums, 0, total + _filled(coef[-1]))
        for row in span(0, rows):
            out[row] = work[sums, row]
