"""A curve with stated knots as a table of ranges, with one polynomial for each."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from msgspec import structs

from regpoly.axes import Factor, Hinge
from regpoly.export.formula import Formula
from regpoly.polynomial import Basis, Polynomial

# Excel nests 64 functions, and more rows than this are no table to read.
_MOST_KNOTS = 40


def ranges_of(formula: Formula) -> tuple[list[float], list[Formula]]:
    """The knots in rising order, and the formula of each range; or neither, for any other model."""
    column, axes = formula.columns[0], [variable.axis for variable in formula.variables]
    if not formula.is_stated or len(formula.columns) > 1 or isinstance(column, Factor):
        return [], []
    used = [axes[v] for v in np.unique(formula.polynomial.nonzero()[0]) if v > 0]
    knots = sorted({axis.knot for axis in used if isinstance(axis, Hinge)})
    if not 0 < len(knots) == len(used) <= _MOST_KNOTS:
        return [], []
    offsets = np.array([0.0, *(getattr(axis, "knot", np.inf) for axis in axes[1:])])
    whole, pieces = formula.variables[0], []
    for start, stop in pairwise([-np.inf, *knots, np.inf]):
        ends = np.clip([start, stop], whole.low, whole.high)
        low, high = np.sort(column.transform.inverse(ends)).tolist()
        is_active = np.append(True, offsets[1:] <= start)
        polynomial = _piece(formula.polynomial, ends, np.where(is_active, offsets, np.nan))
        narrowed = structs.replace(column, low=low, high=high, extras=())
        pieces.append(replace(formula, polynomial=polynomial, columns=(narrowed,)))
    return knots, pieces


def _piece(polynomial: Polynomial, ends: np.ndarray, offsets: np.ndarray) -> Polynomial:
    """Between the ends, each variable is the first less its offset, or zero if that is NaN."""
    basis = Basis.spanning(ends.mean(keepdims=True), ends[:1], ends[1:])
    # About this centre, and with one scale, the variables that are not zero are all the same.
    centre = np.nan_to_num(basis.centre - offsets)
    monomials, coef = polynomial.in_basis(Basis(centre, basis.scale + 0 * centre)).nonzero()
    is_zero = np.isin(monomials, np.flatnonzero(np.isnan(offsets))).any(axis=1)
    sums = np.bincount((monomials >= 0).sum(axis=1), np.where(is_zero, 0.0, coef), 2).astype(float)
    return Polynomial.of(np.tri(len(sums), len(sums) - 1, -1, np.int64) - 1, basis, sums)
