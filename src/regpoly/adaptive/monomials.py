"""Products of Legendre polynomials, written in the monomials that a model is made of.

Term t stands for the monomial with the same degree in each variable. Every divisor of a term
is an earlier term, so the maps between the two are sparse and triangular.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.sparse import csr_array

from regpoly.adaptive.products import HIGHEST_DEGREE, Products
from regpoly.polynomial import Basis
from regpoly.support.compiled import Floats, Ints


@dataclass(frozen=True, eq=False)
class Monomials:
    """The constant comes first in all of these."""

    basis: Basis
    written: Ints
    of_products: csr_array
    """Row t is product t as a sum of monomials."""
    in_products: csr_array
    """Row t is monomial t as a sum of products."""

    @classmethod
    def of(cls, products: Products, basis: Basis) -> "Monomials":
        """`basis` may have any centre, but far from the middle more digits cancel."""
        term, divisor, function, degree = products.divisors
        tables = _tables(products, basis)
        maps = [table[function, degree].prod(axis=1) for table in tables]
        size = len(products) + 1
        forth, back = (csr_array((own, (term, divisor)), shape=(size, size)) for own in maps)
        return cls(basis, _written(products), forth, back)


def _tables(products: Products, basis: Basis) -> Floats:
    """Each function in powers of its variable, and the same power in its variable's functions.

    The last line serves the padding, -1, and stands for the constant.
    """
    own = products.functions
    tables = np.zeros((2, len(own) + 1, HIGHEST_DEGREE + 1))
    tables[:, -1, 0] = 1
    used = np.unique(products.tree.variable[1:])
    for v in np.unique(own.variable[used]):
        which = used[own.variable[used] == v]
        middle, half, size = own.middle[which[0]], own.half[which[0]], len(which) + 1
        table = _legendre(size, (basis.centre[v] - middle) / half, basis.scale[v] / half)
        table[1:] *= own.norm[which, None]
        table[1:, 0] -= own.mean[which]
        inverse = solve_triangular(table, np.eye(size), lower=True, check_finite=False)
        tables[:, which, :size] = table[1:], inverse[1:]
    return tables


def _legendre(size: int, offset: float, slope: float) -> Floats:
    """Row k has the coefficients of Pₖ(offset + slope·u) in powers of u."""
    table = np.zeros((size + 1, size))
    table[0, 0] = 1
    for k in range(1, size):
        times_t = offset * table[k - 1]
        times_t[1:] += slope * table[k - 1, :-1]
        table[k] = ((2 * k - 1) * times_t - (k - 1) * table[k - 2]) / k
    return table[:-1]


def _written(products: Products) -> Ints:
    own, members = products.functions, products.tree.monomials()
    degrees = np.where(members >= 0, own.degree[members], 0)
    lengths = degrees.sum(axis=1)
    written = np.full((len(members), lengths.max()), -1)
    filled = np.arange(written.shape[1]) < lengths[:, None]
    written[filled] = np.repeat(own.variable[members].ravel(), degrees.ravel())
    return written
