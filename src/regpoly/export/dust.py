"""Terms that only the rounding of the data put into an exact law."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from regpoly.export.formula import DUST_SHARE, Formula
from regpoly.polynomial import Basis, Polynomial
from regpoly.polynomial.basis import BasisChange

# Beside the largest term. Rounding is 1e-16 of it, which a far centre multiplies.
_DUST, _CORNER = 1e-10, 2e-13
_MOST_ABSORBING = 2_000


def without_dust(formula: Formula, polynomial: Polynomial) -> Polynomial:
    """Drop terms that are all but nothing beside the largest, as far as the tolerance allows."""
    sizes = formula.sizes(polynomial)
    dust = (polynomial.coef != 0) & (sizes <= _DUST * sizes.max())
    if formula.is_listed or not dust.any() or not np.isfinite(sizes).all():
        return polynomial
    # In the corners of the ranges, where no row is, dust can outgrow an exact fit's tolerance.
    allowed = np.clip(_CORNER * sizes.max(), DUST_SHARE * formula.tolerance, 30 * formula.tolerance)
    if absorbed := _absorbed(formula, polynomial, dust, allowed):
        return absorbed
    smallest = np.flatnonzero(dust)[np.argsort(sizes[dust])]
    kept = np.ones(len(sizes))
    kept[smallest[sizes[smallest].cumsum() <= allowed]] = 0.0
    return replace(polynomial, coef=polynomial.coef * kept, low=polynomial.low * kept)


def _absorbed(
    formula: Formula, polynomial: Polynomial, dust: NDArray[np.bool_], allowed: float
) -> Polynomial | None:
    """Far from the centre, dust cancels with the last digits of true terms: those take it in."""
    terms = polynomial.terms
    if not terms.closed or len(terms) > _MOST_ABSORBING:
        return None
    low, high = formula.ranges
    # In variables that lie within ±1, a polynomial is at most the sum of its coefficients.
    change = BasisChange(terms, Basis.spanning((low + high) / 2, low, high), polynomial.basis)
    kept = np.flatnonzero((polynomial.coef != 0) & ~dust)
    columns = np.zeros((len(terms), len(kept) + 1))
    columns[kept, np.arange(len(kept))], columns[dust, -1] = 1.0, polynomial.coef[dust]
    columns = change.of_columns(columns)
    if not np.isfinite(columns).all():
        return None
    true, rest = columns[:, :-1], columns[:, -1]
    shift = np.linalg.lstsq(true, rest, rcond=None)[0]
    if np.abs(rest - true @ shift).sum() > allowed:
        return None
    coef = np.where(dust, 0.0, polynomial.coef)
    coef[kept] += shift
    return replace(polynomial, coef=coef, low=np.where(dust, 0.0, polynomial.low))
