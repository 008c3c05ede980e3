"""Which centre an equation is written about: zero, a round number, or the model's own."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from regpoly.export.digits import rounded
from regpoly.export.dust import without_dust
from regpoly.export.formula import ARITHMETIC_SHARE, CENTRE_SHARE, Formula
from regpoly.polynomial import Basis, Polynomial
from regpoly.support.compiled import Floats

# A change of centre is not tried past these: in terms, and in steps to find missing divisors.
_MOST_TERMS, _MOST_STEPS = 50_000, 200_000


def written(formula: Formula) -> Polynomial:
    """The polynomial about the centre that the whole equation uses, with unrounded coefficients.

    A centre that cannot move without adding terms is only shortened, within the tolerance.
    """
    polynomial = formula.polynomial
    if not polynomial.basis.centre.any():
        return without_dust(formula, polynomial)
    if expandable := _expandable(polynomial):
        closed, movable = expandable
        if plain := _moved(formula, closed, np.zeros_like(polynomial.basis.centre)):
            return plain
        if about_round := _moved(formula, closed, _round_centre(formula, movable)):
            return _with_short_centre(formula, about_round)
    return _with_short_centre(formula, without_dust(formula, polynomial))


def term_count(formula: Formula) -> int:
    """How many terms the equation prints, besides the constant."""
    return int(np.count_nonzero(written(formula).coef[1:]))


def _expandable(polynomial: Polynomial) -> tuple[Polynomial, NDArray[np.bool_]] | None:
    """The same on a tree with all its divisors, unless finding them is too much work.

    With it come the variables whose centre can move without adding a term.
    """
    which = np.flatnonzero(polynomial.coef)
    if len(which) > _MOST_TERMS:
        return None
    monomials = polynomial.terms.monomials(which)
    compact = Polynomial.of(
        monomials, polynomial.basis, polynomial.coef[which], polynomial.low[which]
    )
    movable = _movable(monomials, polynomial.terms.variables)
    if movable.all():
        return replace(compact, terms=replace(compact.terms, closed=True)), movable
    steps = _divisor_counts(monomials).sum() * compact.terms.degree
    return (compact, movable) if steps <= _MOST_STEPS else None


def _movable(monomials: NDArray[np.int64], variables: int) -> NDArray[np.bool_]:
    """For each variable, whether every term that holds it is still a term with it lowered."""
    # A monomial's key is the wrapping sum of its variables' random keys; padding adds the last, 0.
    keys = np.random.default_rng(0).integers(2**64, size=variables + 1, dtype=np.uint64)
    keys[-1] = 0
    parts = keys[monomials]
    whole = parts.sum(axis=1)
    missing = ~np.isin(whole[:, None] - parts, np.append(whole, keys[-1]))
    return ~np.isin(np.arange(variables), monomials[missing])


def _divisor_counts(monomials: NDArray[np.int64]) -> Floats:
    """Π (power + 1) for each monomial."""
    counts, power = np.ones(len(monomials)), np.zeros(len(monomials))
    previous = np.full(len(monomials), -1)
    for variable in monomials.T:
        power = np.where(variable == previous, power + 1, 1)
        counts *= np.where(variable >= 0, (power + 1) / power, 1)
        previous = variable
    return counts


def _round_centre(formula: Formula, movable: NDArray[np.bool_]) -> Floats:
    """A round centre so near the old one that no term grows by more than two thirds."""
    centre = formula.polynomial.basis.centre
    allowed = formula.reach(centre) / (2 * max(formula.polynomial.terms.degree, 2))
    return np.where(movable, _shortened(centre, allowed), centre)


def _moved(formula: Formula, polynomial: Polynomial, centre: Floats) -> Polynomial | None:
    """The polynomial about `centre`, unless that is longer or evaluates less accurately."""
    moved = without_dust(formula, polynomial.about(centre))
    if np.count_nonzero(moved.coef) > np.count_nonzero(polynomial.coef):
        return None
    # An exact fit's tolerance is itself a few roundings, and no centre could keep to a share of it.
    before = _rounding(formula, polynomial)
    unavoidable = max(min(4 * before, formula.tolerance), 2 * before)
    allowed = max(ARITHMETIC_SHARE * formula.tolerance, unavoidable)
    return moved if _rounding(formula, moved) <= allowed else None


def _rounding(formula: Formula, polynomial: Polynomial) -> float:
    # Each term is rounded about once a factor, and the errors of the sum add up at random.
    roundings = polynomial.terms.degree + 2 + np.sqrt(np.count_nonzero(polynomial.coef))
    with np.errstate(over="ignore"):
        return float(formula.sizes(polynomial).sum() * 2.0**-53 * roundings)


def _with_short_centre(formula: Formula, polynomial: Polynomial) -> Polynomial:
    """Drop the digits of the centre that the tolerance has no use for."""
    basis = polynomial.basis
    allowed = formula.leeway(polynomial, CENTRE_SHARE) * formula.reach(basis.centre)
    centre = _shortened(basis.centre, allowed)
    return replace(polynomial, basis=Basis(centre, basis.scale))


def _shortened(centre: Floats, allowed: Floats) -> Floats:
    pairs = zip(centre.tolist(), allowed.tolist(), strict=True)
    return np.array(
        [0.0 if abs(value) <= leeway else rounded(value, leeway) for value, leeway in pairs]
    )
