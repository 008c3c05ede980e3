"""An equation ready to be set in any notation: its terms chosen, its numbers rounded."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from regpoly.columns import Column, Date, Variable
from regpoly.export.centring import COEFFICIENT_SHARE, plain_and_centred
from regpoly.export.digits import rounded
from regpoly.export.formula import Formula
from regpoly.polynomial import Basis, Polynomial
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import RegpolyError

# Plain terms that are together this many times the centred ones mostly cancel each other.
_CANCELLING = 4
# Doubles end near 2^±1022, and must hold a coefficient times any part of its term.
_LARGEST_EXPONENT = 500
_EXCERPT_PRECISION = 1e-4


class Power(NamedTuple):
    """((variable − centre) / scale) to a power."""

    variable: Variable
    centre: float
    scale: float
    exponent: int


class Term(NamedTuple):
    coefficient: float
    powers: list[Power]


class Statement(NamedTuple):
    """`columns` are those that the shown terms use."""

    target: str
    terms: list[Term]
    left_out: int
    columns: list[Column]


def stated(formula: Formula, max_terms: int | None = None) -> Statement:
    """The equation for a reader, with no more digits than the tolerance needs."""
    _check_limit(max_terms)
    polynomial = _readable(formula, max_terms)
    if max_terms and formula.typical is not None and np.count_nonzero(polynomial.coef) > max_terms:
        return _excerpt(formula, formula.typical, max_terms)
    sizes = formula.sizes(polynomial)
    which = np.flatnonzero(polynomial.coef)
    shown = np.sort(which[np.argsort(-sizes[which], kind="stable")[:max_terms]])
    share = COEFFICIENT_SHARE * formula.tolerance / max(len(shown), 1)
    with np.errstate(over="ignore"):
        precision = np.minimum(share / np.maximum(sizes[shown], np.finfo(float).tiny), 1.0)
    return _statement(formula, polynomial, shown, precision)


def _excerpt(formula: Formula, typical: Floats, max_terms: int) -> Statement:
    """The constant and the terms that are largest on the training rows.

    With terms left out the text cannot be evaluated, so it has only the digits that a reader wants.
    """
    own = formula.polynomial
    which = np.flatnonzero(own.coef)
    sizes = np.where(which == 0, np.inf, np.abs(own.coef[which]) * typical[which])
    shown = np.sort(which[np.argsort(-sizes, kind="stable")[:max_terms]])
    centre = own.basis.centre
    short = np.array(list(map(rounded, centre, _EXCERPT_PRECISION * formula.reach(centre))))
    polynomial = replace(own, basis=Basis(short, own.basis.scale))
    return _statement(formula, polynomial, shown, np.full(len(shown), _EXCERPT_PRECISION))


def stated_exactly(formula: Formula) -> Statement:
    """The model's own terms, centre and coefficients, with every digit."""
    shown = np.flatnonzero(formula.polynomial.coef)
    return _statement(formula, formula.polynomial, shown, np.zeros(len(shown)))


def powers_of(
    monomials: Ints, variables: Sequence[Variable], centre: Floats, scale: Floats
) -> list[list[Power]]:
    def power(v: int, exponent: int) -> Power:
        return Power(variables[v], float(centre[v]), float(scale[v]), exponent)

    return [
        [power(v, len(list(repeats))) for v, repeats in groupby(monomial) if v >= 0]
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


def _check_limit(max_terms: int | None) -> None:
    if max_terms is not None and not (isinstance(max_terms, int | np.integer) and max_terms >= 1):
        raise RegpolyError(
            f"max_terms is {max_terms!r}. Give a whole number from 1 up, or None for every term."
        )


def _readable(formula: Formula, max_terms: int | None) -> Polynomial:
    """The largest few of many terms that cancel say nothing, so those are shown centred."""
    plain, centred = plain_and_centred(formula)
    if plain is None:
        return centred
    if max_terms is None or np.count_nonzero(plain.coef) <= max_terms:
        return plain
    cancels = formula.sizes(plain)[1:].sum() > _CANCELLING * formula.sizes(centred)[1:].sum()
    return centred if cancels else plain


def _statement(
    formula: Formula, polynomial: Polynomial, shown: Ints, precision: Floats
) -> Statement:
    """`precision` is the relative error that each shown coefficient may have."""
    scale = printed_scale(formula, polynomial)
    coefficients = rescaled(polynomial, scale)[shown]
    monomials = polynomial.terms.monomials(shown)
    powers = powers_of(monomials, formula.variables, polynomial.basis.centre, scale)
    terms = [
        Term(rounded(coefficient, abs(coefficient) * relative), factors)
        for coefficient, relative, factors in zip(
            coefficients.tolist(), precision.tolist(), powers, strict=True
        )
    ]
    used = sorted({formula.variables[v].position for v in np.unique(monomials) if v >= 0})
    return Statement(
        formula.target,
        terms or [Term(0.0, [])],
        int(np.count_nonzero(polynomial.coef)) - len(shown),
        [formula.columns[position] for position in used],
    )


def origin_of(column: Date) -> str:
    """A date's origin, with the time of day only if it has one."""
    origin = np.datetime64(column.origin, "us")
    unit = next(unit for unit in ("D", "s", "us") if origin.astype(f"M8[{unit}]") == origin)
    text = str(origin.astype(f"M8[{unit}]"))
    return text if unit == "D" else f"{text.replace('T', ' ')} UTC"
