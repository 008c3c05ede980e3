"""Which monomials a polynomial has."""

from regpoly.terms.family import Family
from regpoly.terms.tree import Terms, covering, divisors

__all__ = ["Family", "Terms", "covering", "divisors"]
