"""The functions of each input, and terms that multiply one function from each of some inputs.

A number has the orthonormal Legendre polynomials over its held range, and a factor has its
indicators. Each is less its mean, so that a product holds little of the terms that divide it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regpoly.axes import Column, Factor, variables_of
from regpoly.rows.batches import Batch
from regpoly.support.compiled import (
    INTS,
    MATRIX,
    MATRIX_OUT,
    STRIDED_MATRIX,
    Floats,
    Ints,
    kernel,
)
from regpoly.support.parallel import checkpoint, spans
from regpoly.terms import Terms, covering

HIGHEST_DEGREE = 16
_CHUNK_ROWS = 1024
_ROWS_FOR_MEANS = 2048


@dataclass(frozen=True, eq=False)
class Functions:
    """Function f is norm · P_degree((variable − middle) / half) − mean, with each taken at f.

    They stand in order of variable and then of degree, from 1.
    """

    input: Ints
    variable: Ints
    degree: Ints
    middle: Floats
    half: Floats
    norm: Floats
    mean: Floats
    variance: Floats

    @classmethod
    def of(cls, columns: Sequence[Column], sample: Batch, caps: Sequence[int]) -> "Functions":
        """`caps` has the highest power of each input."""
        found = []
        for v, own in enumerate(variables_of(columns)):
            middle, half = (own.low + own.high) / 2, (own.high - own.low) / 2
            if isinstance(own.column, Factor):
                norms = [1.0 if own.column.baseline else 0.5]
            else:
                degrees = min(HIGHEST_DEGREE, len(np.unique(sample.x[:, v])) - 1)
                norms = np.sqrt(2 * np.arange(1, degrees + 1) + 1).tolist()
            allowed = enumerate(norms[: caps[own.position]], 1)
            found += [(own.position, v, k, middle, half, norm) for k, norm in allowed if half]
        table = np.array(found).reshape(-1, 6).T.copy()
        zeros = np.zeros(len(found))
        position, variable, degree = table[:3].astype(np.int64)
        return cls(position, variable, degree, table[3], table[4], table[5], zeros, zeros)._centred(
            sample
        )

    def _centred(self, sample: Batch) -> "Functions":
        # Any value near the mean serves, and wide tables have many functions.
        most = max(_ROWS_FOR_MEANS, 2_000_000 // max(len(self), 1))
        sample = sample.take(slice(0, None, -(-len(sample) // most)))
        shares = sample.weights_or_ones() / sample.weights_or_ones().sum()
        singles = Products.of(self, np.arange(len(self))[:, None])
        mean, square = np.zeros((2, len(self)))
        for rows, values in singles.chunks(sample.x):
            mean += values[1:] @ shares[rows]
            square += np.square(values[1:]) @ shares[rows]
        return replace(self, mean=mean, variance=np.maximum(square - mean**2, 0.0))

    def __len__(self) -> int:
        return len(self.input)


@dataclass(frozen=True, eq=False)
class Products:
    """The constant, and then terms. With a term come all that lower or drop a function of it."""

    functions: Functions
    tree: Terms
    """Its variables are the functions."""

    @classmethod
    def of(cls, functions: Functions, members: Ints) -> "Products":
        """From the functions of each term, rising and padded with -1. Repeats are merged."""
        return cls(functions, covering(members, max(len(functions), 1))[0])

    def __len__(self) -> int:
        """Besides the constant."""
        return len(self.tree) - 1

    @cached_property
    def members(self) -> Ints:
        return self.tree.monomials()[1:]

    @cached_property
    def divisors(self) -> tuple[Ints, Ints, Ints, Ints]:
        """Each term with each of its divisors, itself and the constant (0) among them.

        They are the term, the divisor, the term's functions, and the divisor's degree in each.
        """
        members = self.tree.monomials()
        degrees = np.where(members >= 0, self.functions.degree[members], 0)
        counts = (degrees + 1).prod(axis=1)
        term = np.repeat(np.arange(len(members)), counts)
        number = np.arange(len(term)) - np.repeat(counts.cumsum() - counts, counts)
        members, bases = members[term], degrees[term] + 1
        lowered = number[:, None] // (bases.cumprod(axis=1) // bases) % bases
        absent = len(self.functions)
        found = np.sort(np.where(lowered > 0, members - (bases - 1 - lowered), absent), axis=1)
        return term, self.tree.locate(np.where(found < absent, found, -1)), members, lowered

    def chunks(
        self, x: Floats, root: Floats | None = None, spare: int = 0
    ) -> Iterator[tuple[slice, Floats]]:
        """Runs of rows, and terms × rows for each, times `root`. `spare` lines follow, unset."""
        longest = min(_CHUNK_ROWS, max(64, 2_000_000 // len(self.tree)))
        for rows in spans(len(x), longest):
            checkpoint()
            values = np.empty((len(self.tree) + spare, rows.stop - rows.start))
            values[0] = 1.0 if root is None else root[rows]
            _expand(values, x[rows], *self._program)
            yield rows, values

    def evaluate(self, coef: Floats, x: Floats) -> Floats:
        return np.concatenate([np.zeros(0), *(coef @ values for _, values in self.chunks(x))])

    @cached_property
    def _program(self) -> tuple[Ints, Ints, Floats, Ints, Ints]:
        own, last = self.functions, self.tree.variable
        used = np.unique(last[1:])
        numbers = np.array([own.middle[used], own.half[used], own.norm[used], own.mean[used]])
        return (
            own.variable[used],
            own.degree[used],
            numbers,
            self.tree.parent,
            used.searchsorted(last),
        )


@kernel(MATRIX_OUT, STRIDED_MATRIX, INTS, INTS, MATRIX, INTS, INTS)
def _expand(
    values: Floats, x: Floats, variable: Ints, degree: Ints, numbers: Floats,
    parent: Ints, last: Ints,
) -> None:  # fmt: skip
    """By the recurrence: powers would lose the digits of high degrees."""
    rows = len(x)
    functions = np.empty((len(degree), rows))
    t, before, current = np.empty(rows), np.empty(rows), np.empty(rows)
    for f in range(len(degree)):
        k, norm, mean = degree[f], numbers[2, f], numbers[3, f]
        if k == 1:
            v, middle, inverse = variable[f], numbers[0, f], 1.0 / numbers[1, f]
            for row in range(rows):
                t[row] = (x[row, v] - middle) * inverse
                before[row], current[row] = 0.0, 1.0
        rise, fall = (2 * k - 1) / k, (k - 1) / k
        for row in range(rows):
            value = rise * t[row] * current[row] - fall * before[row]
            before[row], current[row] = current[row], value
            functions[f, row] = norm * value - mean
    for term in range(1, len(parent)):
        of, by = values[parent[term]], functions[last[term]]
        out = values[term]
        for row in range(rows):
            out[row] = of[row] * by[row]
