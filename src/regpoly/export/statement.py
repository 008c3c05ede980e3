"""An equation ready to be set in any notation: its centre chosen, its numbers rounded."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from regpoly.axes import Column, Power, Variable
from regpoly.export.centring import written
from regpoly.export.digits import rounded
from regpoly.export.formula import COEFFICIENT_SHARE, END_SHARE, Formula
from regpoly.export.steps import Centred
from regpoly.polynomial import Polynomial
from regpoly.support.compiled import Floats, Ints

# Doubles end near 2^±1022, and must hold a coefficient times any part of its term.
_LARGEST_EXPONENT = 500


class Raised(NamedTuple):
    base: Centred
    exponent: int


class Term(NamedTuple):
    coefficient: float
    powers: list[Raised]


class Statement(NamedTuple):
    """The transformed target equals the sum of the terms, which use `columns`."""

    target: str
    transform: Power
    terms: list[Term]
    columns: list[Column]
    end_precision: float
    """The fraction of its range by which a held end may be rounded."""


def stated(formula: Formula) -> Statement:
    """The equation for a reader, with no more digits than the tolerance needs."""
    return _statement(formula, written(formula), formula.tolerance)


def stated_exactly(formula: Formula) -> Statement:
    """The model's own terms, centre and coefficients, with every digit."""
    return _statement(formula, formula.polynomial, 0.0)


def powers_of(
    monomials: Ints, variables: Sequence[Variable], centre: Floats, scale: Floats
) -> list[list[Raised]]:
    bases = list(map(Centred, variables, centre.tolist(), scale.tolist()))
    return [
        [Raised(bases[v], len(list(repeats))) for v, repeats in groupby(monomial) if v >= 0]
        for monomial in monomials.tolist()
    ]


def printed_scale(formula: Formula, polynomial: Polynomial) -> Floats:
    """What the equation divides each variable by: 1, unless doubles could not hold its terms."""
    basis, which = polynomial.basis, np.flatnonzero(polynomial.coef)
    reach = np.frexp(formula.reach(basis.centre))[1].astype(np.int64)
    product = polynomial.terms.total(np.abs(reach))[which]
    coefficient = np.frexp(polynomial.coef[which])[1] - basis.exponents(polynomial.terms)[which]
    if np.maximum(product, np.abs(coefficient)).max(initial=0) < _LARGEST_EXPONENT:
        return np.ones_like(basis.scale)
    return np.where([v.level is None for v in formula.variables], basis.scale, 1.0)


def rescaled(polynomial: Polynomial, scale: Floats) -> Floats:
    """The coefficients when the variables are divided by other powers of two."""
    removed = np.frexp(polynomial.basis.scale)[1].astype(np.int64) - np.frexp(scale)[1]
    return np.ldexp(polynomial.coef, -polynomial.terms.total(removed))


def _statement(formula: Formula, polynomial: Polynomial, tolerance: float) -> Statement:
    shown, scale = np.flatnonzero(polynomial.coef), printed_scale(formula, polynomial)
    share = COEFFICIENT_SHARE * tolerance / max(len(shown), 1)
    with np.errstate(over="ignore"):
        sizes = np.maximum(formula.sizes(polynomial)[shown], np.finfo(float).tiny)
        precision = np.minimum(share / sizes, 1.0)
    monomials = polynomial.terms.monomials(shown)
    powers = powers_of(monomials, formula.variables, polynomial.basis.centre, scale)
    terms = [
        Term(rounded(coefficient, abs(coefficient) * relative), factors)
        for coefficient, relative, factors in zip(
            rescaled(polynomial, scale)[shown].tolist(), precision.tolist(), powers, strict=True
        )
    ]
    used = sorted({formula.variables[v].position for v in np.unique(monomials) if v >= 0})
    return Statement(
        formula.target,
        formula.target_transform,
        terms or [Term(0.0, [])],
        [formula.columns[position] for position in used],
        formula.leeway(polynomial, END_SHARE) if tolerance else 0.0,
    )
