"""An immutable polynomial in centred variables, and the arithmetic behind it."""

from regpoly.polynomial.basis import Basis, BasisChange, Powers
from regpoly.polynomial.polynomial import Polynomial

__all__ = ["Basis", "BasisChange", "Polynomial", "Powers"]
