"""What every equation and every piece of exported code is made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regpoly.columns import IDENTITY, Column, Power, Variable, variables_of
from regpoly.polynomial import Polynomial
from regpoly.support.compiled import Floats


@dataclass(frozen=True, eq=False)
class Formula:
    """`target` as a polynomial in the variables of `columns`.

    Printed text may be off by `tolerance`, in the target's units, within the columns' ranges.
    """

    polynomial: Polynomial
    columns: Sequence[Column]
    target: str
    tolerance: float
    typical: Floats | None = None
    """The root mean square of each of the polynomial's terms over the training rows."""
    target_transform: Power = IDENTITY
    """The polynomial is the target after this transform, and `tolerance` is in its units."""

    @cached_property
    def variables(self) -> list[Variable]:
        return variables_of(self.columns)

    def reach(self, centre: Floats) -> Floats:
        """How far each variable gets from `centre` within its range."""
        low = np.array([variable.low for variable in self.variables])
        high = np.array([variable.high for variable in self.variables])
        return np.maximum(np.abs(low - centre), np.abs(high - centre))

    def sizes(self, polynomial: Polynomial) -> Floats:
        """The largest magnitude that each term of `polynomial` takes within the ranges."""
        basis = polynomial.basis
        with np.errstate(all="ignore"):
            exponent = polynomial.terms.total(np.log2(self.reach(basis.centre) / basis.scale))
            return np.where(polynomial.coef == 0, 0.0, np.abs(polynomial.coef) * np.exp2(exponent))
