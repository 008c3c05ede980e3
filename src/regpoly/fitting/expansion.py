"""`regpoly.expand` and `regpoly.term_names`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from regpoly import export
from regpoly.axes import Number
from regpoly.options import names_of
from regpoly.polynomial import Basis, expansion
from regpoly.rows.arrays import as_numbers, default_names
from regpoly.rows.encoding import not_finite
from regpoly.search.offer import check_size
from regpoly.spec import degrees_of
from regpoly.support.checks import is_whole, require
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError
from regpoly.support.limits import MAX_HELD_BYTES, MAX_TERMS
from regpoly.terms import Family, Terms


def expand(X: Any, degree: int) -> Floats:
    """Every monomial of the inputs up to a degree, in scikit-learn's order.

    Parameters
    ----------
    X : array
        Rows × inputs. A vector is one row.
    degree : int
        From 0 to 100.

    Returns
    -------
    array
        Rows × terms, the constant first, or a vector for a vector. `term_names` names them.

    Examples
    --------
    >>> import regpoly as rp
    >>> rp.expand([2, 3], 2)
    array([1., 2., 3., 4., 6., 9.])
    """
    x = as_numbers(X, "X")
    rows = np.atleast_2d(x)
    require(x.ndim <= 2, "X", "rows × inputs", x.shape)
    for row, column in np.argwhere(~np.isfinite(rows))[:1]:
        raise not_finite(f"column {column}", rows[row, column], f"row {row}")
    count = rows.shape[1]
    most = min(MAX_TERMS, MAX_HELD_BYTES // (8 * max(len(rows), 1)))
    terms = _complete(count, degree, most, f" for writing out {len(rows):,} rows")
    values = expansion.expand(terms, Basis(np.zeros(count), np.ones(count)), rows).T
    if not np.isfinite(values).all():
        raise RegpolyError(f"the terms overflow at degree {degree}. Scale the inputs down first.")
    return values if x.ndim == 2 else values[0]


def term_names(inputs: int | Sequence[str], degree: int) -> list[str]:
    """The name of each column that `expand` gives.

    Parameters
    ----------
    inputs : list of str, or int
        The inputs' names, or how many there are.
    degree : int
        From 0 to 100.

    Returns
    -------
    list of str
        As equations print them, and as `terms=` takes them.

    Examples
    --------
    >>> import regpoly as rp
    >>> rp.term_names(["a", "b"], 2)
    ['1', 'a', 'b', 'a^2', 'a*b', 'b^2']
    """
    given: Any = inputs
    names = default_names(given) if is_whole(given, 1, MAX_TERMS) else names_of(given, "inputs")
    monomials = _complete(len(names), degree, MAX_TERMS, "").monomials()
    columns = [Number(name, 0.0, 1.0) for name in names]
    return export.term_names(monomials, columns, np.zeros(len(names)))


def _complete(inputs: int, degree: int, most: int, purpose: str) -> Terms:
    (degree,) = degrees_of([degree]) or ()
    family = Family.complete(inputs, degree)
    check_size(family, degree, most, purpose)
    return family.terms(degree)
