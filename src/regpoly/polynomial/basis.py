"""Centred, scaled variables, and the binomial map from one choice of them to another."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array

from regpoly.polynomial.double_double import UNRESOLVED, add, exact_sum, multiply
from regpoly.support.compiled import (
    INTS,
    MATRIX_OUT,
    VECTOR,
    VECTOR_OUT,
    Floats,
    Ints,
    kernel,
    span,
)
from regpoly.terms import Terms


@dataclass(frozen=True, eq=False)
class Basis:
    """The variables u = (x − centre) / scale. Scales are powers of two, so they round nothing."""

    centre: Floats
    scale: Floats

    @classmethod
    def spanning(cls, centre: Floats, low: Floats, high: Floats) -> "Basis":
        """The basis about `centre` in which low..high lies within ±1, so no power overflows."""
        _, exponent = np.frexp(np.maximum(high - centre, centre - low))
        return cls(centre, np.ldexp(1.0, exponent))

    def exponents(self, terms: Terms) -> Ints:
        """Each term in the user's units is 2**exponent times the same term of u."""
        return terms.total(np.frexp(self.scale)[1].astype(np.int64) - 1)

    def variables(self, x: Floats) -> Floats:
        """What it centres and scales, from rows of the polynomial's variables."""
        return x

    def in_powers(self, terms: Terms) -> "Powers | None":
        """None, since its terms are powers already."""
        return None

    def same_as(self, other: "Basis") -> bool:
        return self is other or bool(
            (self.centre == other.centre).all() and (self.scale == other.scale).all()
        )


@dataclass(frozen=True, eq=False)
class Powers:
    """The terms of another kind of basis as sums of monomials, one for each term."""

    basis: Basis
    monomials: Ints
    of_terms: csr_array
    """Row t is term t as a sum of the monomials."""
    in_terms: csr_array
    """Row t is monomial t as a sum of the terms."""


class BasisChange:
    """Writes the terms of the `new` basis as sums of those of the `old` one.

    With u' ∝ u + b, the powers of u become those of u + b by sweeps of "add b times the power
    below": sweep s does so for every power of s or more, highest first. `terms` must be closed.
    """

    def __init__(self, terms: Terms, old: Basis, new: Basis) -> None:
        self._old, self._new = old, new
        self._target, self._source, self._variable = _sweeps(terms)
        self._shift = ((old.centre - new.centre) / old.scale)[self._variable]
        ratio = np.frexp(old.scale)[1].astype(np.int64) - np.frexp(new.scale)[1]
        self._exponent = terms.total(ratio)

    def of_rows(self, matrix: Floats, absolute: bool = False) -> Floats:
        """Convert a matrix with a row for each old term; further rows are left as they are.

        `absolute` adds without signs, which bounds what can cancel.
        """
        result = np.array(matrix, order="C")
        shift = np.abs(self._shift) if absolute else self._shift
        _add_rows(result, self._target, self._source, shift)
        if self._exponent.any():
            result[: len(self._exponent)] *= self._gains()[:, None]
        return result

    def of_gram(self, gram: Floats) -> Floats:
        """Convert the rows and the columns of a symmetric matrix."""
        result, gains = np.array(gram, order="C"), np.ones(len(gram))
        gains[: len(self._exponent)] = self._gains()
        _add_rows(result, self._target, self._source, self._shift)
        _turn(result, gains)
        _add_rows(result, self._target, self._source, self._shift)
        if self._exponent.any():
            result *= gains[:, None]
        return result

    def _gains(self) -> Floats:
        # Only a term that has been zero so far can be scaled up further than this.
        return np.ldexp(1.0, np.minimum(self._exponent, 1000))

    def of_columns(self, coef: Floats) -> Floats:
        """The coefficients of old terms that equal each column of coefficients of new ones."""
        with np.errstate(over="ignore"):
            result = np.ascontiguousarray(np.ldexp(coef, self._exponent[:, None]))
        self._sweep_back(result, self._shift)
        return result

    def _sweep_back(self, matrix: Floats, shift: Floats) -> None:
        _add_rows(matrix, *(steps[::-1].copy() for steps in (self._source, self._target, shift)))

    def coefficients_in_old(self, high: Floats, low: Floats) -> tuple[Floats, Floats]:
        """As `of_columns` for one polynomial, in double-double."""
        with np.errstate(over="ignore"):
            high, low = np.ldexp(high, self._exponent), np.ldexp(low, self._exponent)
        sizes = np.abs(high)[:, None]
        self._sweep_back(sizes, np.abs(self._shift))
        _spread_coefficients(
            high, low, self._target, self._source, self._variable,
            self._old.centre, self._new.centre, self._old.scale,
        )  # fmt: skip
        cancelled = np.abs(high) < UNRESOLVED * sizes[:, 0]
        high[cancelled & np.isfinite(sizes[:, 0])] = low[cancelled] = 0.0
        return high, low


_known_sweeps: WeakKeyDictionary[Terms, tuple[Ints, Ints, Ints]] = WeakKeyDictionary()


def _sweeps(terms: Terms) -> tuple[Ints, Ints, Ints]:
    """The steps in order: a term, the same with one variable's power lowered, and the variable."""
    if terms not in _known_sweeps:
        monomials = terms.monomials()
        lowered = np.zeros_like(monomials)
        sweep = np.zeros_like(monomials)
        for last, level in enumerate(terms.levels()):
            parent = terms.parent[level]
            lowered[level, :last] = terms.child(lowered[parent, :last], terms.variable[level, None])
            lowered[level, last] = parent
            if last:
                repeated = monomials[:, last] == monomials[:, last - 1]
                sweep[:, last] = np.where(repeated, sweep[:, last - 1] + 1, 0)
        at = np.nonzero(monomials >= 0)
        order = np.lexsort((-at[0], sweep[at], monomials[at]))
        _known_sweeps[terms] = at[0][order], lowered[at][order], monomials[at][order]
    return _known_sweeps[terms]


@kernel(MATRIX_OUT, INTS, INTS, VECTOR)
def _add_rows(matrix: Floats, target: Ints, source: Ints, factor: Floats) -> None:
    for step in range(len(target)):
        to, of, times = target[step], source[step], factor[step]
        if times != 0.0:
            for column in range(matrix.shape[1]):
                matrix[to, column] += times * matrix[of, column]


@kernel(MATRIX_OUT, VECTOR)
def _turn(matrix: Floats, gains: Floats) -> None:
    """Scale the rows and transpose, in place, by strips that stay in the cache."""
    for top in range(0, len(matrix), 8):
        for j in span(top, len(matrix)):
            for i in span(top, min(top + 8, np.int64(j) + 1)):
                matrix[i, j], matrix[j, i] = matrix[j, i] * gains[j], matrix[i, j] * gains[i]


@kernel(VECTOR_OUT, VECTOR_OUT, INTS, INTS, INTS, VECTOR, VECTOR, VECTOR, exact=True)
def _spread_coefficients(
    high: Floats, low: Floats, target: Ints, source: Ints, variable: Ints,
    old_centre: Floats, new_centre: Floats, scale: Floats,
) -> None:  # fmt: skip
    """The transpose of the sweeps: the same steps backwards, from each term to the one below."""
    for step in range(len(target) - 1, -1, -1):
        of, to, v = target[step], source[step], variable[step]
        shift, shift_low = exact_sum(old_centre[v], -new_centre[v])
        part, part_low = multiply(high[of], low[of], shift / scale[v], shift_low / scale[v])
        high[to], low[to] = add(high[to], low[to], part, part_low)
