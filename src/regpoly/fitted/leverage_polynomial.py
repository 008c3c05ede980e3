"""Leverage as one polynomial of twice the model's degree.

It is a quadratic form in the terms, and many products of two terms are the same monomial: 495
terms of degree 4 in 8 inputs have 122,760 products but only 12,870 distinct ones. Adding them up
beforehand squares the conditioning, so it is done only where few digits are at stake.
"""

import numpy as np

from regpoly.polynomial import Basis, Polynomial
from regpoly.support.compiled import Floats, Ints

_LARGEST_ERROR = 1e-9
# A term costs Horner's rule about as much as this many products cost BLAS.
_TERM_COST = 3
# Making and scaling a term for BLAS costs about as much as this many of its products.
_OVERHEAD = 60


def leverage_polynomial(
    basis: Basis, monomials: Ints, sizes: Floats, root: Floats, gram_norm: float
) -> Polynomial | None:
    """‖rootᵀ·terms‖², or None if it would be inaccurate or no quicker.

    `sizes` are the terms' root mean squares, and `gram_norm` bounds the largest eigenvalue of
    their Gram matrix at those sizes. Its inverse is the least that the form can be, so the bound
    on the relative error holds at every point, however far out.
    """
    # A monomial's key is the wrapping sum of its variables' random keys; padding adds the last, 0.
    keys = np.random.default_rng(0).integers(2**64, size=len(basis.centre) + 1, dtype=np.uint64)
    keys[-1] = 0
    keys = keys[monomials].sum(axis=1)
    first, second = np.triu_indices(len(keys))
    _, example, product = np.unique(
        keys[first] + keys[second], return_index=True, return_inverse=True
    )
    if _TERM_COST * len(example) > len(first) + _OVERHEAD * len(keys):
        return None
    with np.errstate(all="ignore"):
        form = root @ root.T
        error = np.finfo(float).eps * gram_norm * (sizes * (np.abs(form) @ sizes)).max()
    if not error <= _LARGEST_ERROR:
        return None
    coef = np.bincount(product, form[first, second] * np.where(first == second, 1, 2))
    both = np.hstack([monomials[first[example]], monomials[second[example]]])
    # As unsigned numbers the padding sorts last.
    ordered = np.sort(both.view(np.uint64)).view(np.int64)
    return Polynomial.of(ordered, basis, np.asarray(coef, np.float64))
