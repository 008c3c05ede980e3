"""Which monomials a polynomial has."""

from regpoly.terms.family import Family
from regpoly.terms.sets import TermSet
from regpoly.terms.tree import Terms, covering, divisors, stacked

__all__ = ["Family", "TermSet", "Terms", "covering", "divisors", "stacked"]
