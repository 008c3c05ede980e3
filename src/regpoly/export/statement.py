"""An equation ready to be set in any notation: its centre chosen, its numbers rounded."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from regpoly.axes import Variable
from regpoly.export.centring import written
from regpoly.export.digits import rounded
from regpoly.export.formula import COEFFICIENT_SHARE, END_SHARE, Formula
from regpoly.export.ranges import ranges_of
from regpoly.export.steps import Centred
from regpoly.polynomial import Polynomial
from regpoly.support.compiled import Floats, Ints
from regpoly.support.names import quoted

# Doubles end near 2^±1022, and must hold a coefficient times any part of its term.
_LARGEST_EXPONENT = 500


class Raised(NamedTuple):
    base: Centred
    exponent: int


class Term(NamedTuple):
    coefficient: float
    powers: list[Raised]


class Statement(NamedTuple):
    """The formula's left side equals a sum of terms: one for each range, after its scope."""

    formula: Formula
    tolerance: float
    sums: list[tuple[str, list[Term]]]
    """The scope is in words, and is empty if there is one sum."""
    variables: list[Variable]
    """Those that the terms use."""
    end_precision: float
    """The fraction of its range by which a held variable may move when an end is rounded."""


def stated(formula: Formula, exactly: bool = False) -> Statement:
    """With no more digits than the tolerance needs, or with the model's centre and every digit."""
    tolerance, (knots, pieces) = 0.0 if exactly else formula.tolerance, ranges_of(formula)
    parts = [(part, part.polynomial if exactly else written(part)) for part in pieces or [formula]]
    sums = [_terms(part, polynomial, tolerance) for part, polynomial in parts]
    used = {v for _, polynomial in parts for v in polynomial.used_variables()}
    precision = min(part.leeway(polynomial, END_SHARE) for part, polynomial in parts)
    if pieces:  # The table is in the input's own units.
        transform = formula.variables[0].transform
        knots = np.sort(transform.inverse(np.array(knots))).tolist()
        sums = sums if transform.is_rising else sums[::-1]
        precision *= min(np.ptp(p.ranges) for p in pieces) / np.ptp(formula.ranges, axis=0)[0]
    variables = [formula.variables[v] for v in sorted(used)]
    scoped = list(zip(_scopes(formula.columns[0].name, knots), sums, strict=True))
    return Statement(formula, tolerance, scoped, variables, 0.0 if exactly else precision)


def _scopes(name: str, knots: list[float]) -> list[str]:
    starts, stops = ([f" {word} {knot:.14g}" for knot in knots] for word in ("from", "up to"))
    ranges = zip(["", *starts], [*stops, ""], strict=True)
    return [f"for {quoted(name)}{start}{stop}" * bool(knots) for start, stop in ranges]


def powers_of(
    monomials: Ints, variables: Sequence[Variable], centre: Floats, scale: Floats
) -> list[list[Raised]]:
    bases = list(map(Centred, variables, centre.tolist(), scale.tolist()))
    return [
        [Raised(bases[v], len(list(repeats))) for v, repeats in groupby(monomial) if v >= 0]
        for monomial in monomials.tolist()
    ]


def printed_scale(formula: Formula, polynomial: Polynomial, keep: bool = False) -> Floats:
    """What each variable is divided by: 1, unless doubles could not hold the terms, or `keep`."""
    basis, which = polynomial.basis, np.flatnonzero(polynomial.coef)
    reach = np.frexp(formula.reach(basis.centre))[1].astype(np.int64)
    product = polynomial.terms.total(np.abs(reach))[which]
    coefficient = np.frexp(polynomial.coef[which])[1] - basis.exponents(polynomial.terms)[which]
    if np.maximum(product, np.abs(coefficient)).max(initial=0) < _LARGEST_EXPONENT and not keep:
        return np.ones_like(basis.scale)
    return np.where([v.is_indicator for v in formula.variables], 1.0, basis.scale)


def rescaled(polynomial: Polynomial, scale: Floats) -> Floats:
    """The coefficients when the variables are divided by other powers of two."""
    removed = np.frexp(polynomial.basis.scale)[1].astype(np.int64) - np.frexp(scale)[1]
    return np.ldexp(polynomial.coef, -polynomial.terms.total(removed))


def _terms(formula: Formula, polynomial: Polynomial, tolerance: float) -> list[Term]:
    shown, scale = np.flatnonzero(polynomial.coef), printed_scale(formula, polynomial)
    share = COEFFICIENT_SHARE * tolerance / max(len(shown), 1)
    with np.errstate(over="ignore"):
        sizes = np.maximum(formula.sizes(polynomial)[shown], np.finfo(float).tiny)
        precision = np.minimum(share / sizes, 1.0)
    monomials = polynomial.terms.monomials(shown)
    powers = powers_of(monomials, formula.variables, polynomial.basis.centre, scale)
    return [
        Term(rounded(coefficient, abs(coefficient) * relative), factors)
        for coefficient, relative, factors in zip(
            rescaled(polynomial, scale)[shown].tolist(), precision.tolist(), powers, strict=True
        )
    ] or [Term(0.0, [])]
