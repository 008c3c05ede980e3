"""What every equation and every piece of exported code is made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from regpoly.axes import IDENTITY, Column, Power, Variable, variables_of
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.info import Info
from regpoly.polynomial import Polynomial
from regpoly.support.compiled import Floats

# How the tolerance is shared out between the sources of error in printed text.
COEFFICIENT_SHARE, CENTRE_SHARE, ARITHMETIC_SHARE, DUST_SHARE, END_SHARE = 0.5, 0.2, 0.2, 0.07, 0.03


@dataclass(frozen=True, eq=False)
class Formula:
    """`target` as a polynomial in the variables of `columns`.

    Printed text may be off by `tolerance`, in the target's units, within the columns' ranges.
    """

    polynomial: Polynomial
    columns: Sequence[Column]
    target: str
    tolerance: float
    target_transform: Power = IDENTITY
    """The polynomial is the target after this transform, and `tolerance` is in its units."""
    max_error: float | None = None
    """The fit's largest residual, in the target's own units, if it is known."""
    own_terms: bool = False
    """Whether the user chose the terms. Each is then printed, however small."""

    @cached_property
    def variables(self) -> list[Variable]:
        return variables_of(self.columns)

    @cached_property
    def ranges(self) -> tuple[Floats, Floats]:
        """The least and the greatest of each variable in training."""
        return np.array([v.low for v in self.variables]), np.array([v.high for v in self.variables])

    def reach(self, centre: Floats) -> Floats:
        """How far each variable gets from `centre` within its range."""
        low, high = self.ranges
        return np.maximum(np.abs(low - centre), np.abs(high - centre))

    def leeway(self, polynomial: Polynomial, share: float) -> float:
        """The fraction of its reach that each variable may move, for a share of the tolerance."""
        # Moving each variable by a fraction f changes a term by about f · degree · size.
        sensitivity = float(self.sizes(polynomial) @ polynomial.terms.degrees)
        if not sensitivity > 0:
            return 0.0
        return min(share * self.tolerance / sensitivity, 0.1 / polynomial.terms.degree)

    def sizes(self, polynomial: Polynomial) -> Floats:
        """The largest magnitude that each term of `polynomial` takes within the ranges."""
        basis = polynomial.basis
        with np.errstate(all="ignore"):
            exponent = polynomial.terms.total(np.log2(self.reach(basis.centre) / basis.scale))
            return np.where(polynomial.coef == 0, 0.0, np.abs(polynomial.coef) * np.exp2(exponent))


_known: WeakKeyDictionary[Fitted, Formula] = WeakKeyDictionary()


def formula_of(model: Fitted) -> Formula:
    """The same one each time, since what is printed from it is kept with it."""
    if model not in _known:
        info, transform = model.info, model.target_transform
        tolerance = _tolerance(info, transform)
        if info.huber and info.residual_sd:  # A wild row inflates every figure but this one.
            floor = 1e-13 * float(np.abs(model.polynomial.coef).max())
            tolerance = min(tolerance, max(1e-4 * info.residual_sd, floor))
        _known[model] = Formula(
            model.polynomial, model.columns, model.target, tolerance,
            target_transform=transform, max_error=info.max_error,
            own_terms=info.term_source == "listed" or bool(info.mixture),
        )  # fmt: skip
    return _known[model]


def _tolerance(info: Info, transform: Power) -> float:
    """How far a printed polynomial may be off: far less than the fit is."""
    size = abs(info.target_mean) + info.target_deviation
    tolerance = max(min(1e-6 * info.target_deviation, info.train_rmse / 100), 1e-13 * size)
    if transform.power == 1:
        return tolerance
    # The least slope over the target's likely range, which stops short of the domain's end.
    middle, reach = info.target_mean + transform.shift, 3 * info.target_deviation
    ends = np.array([max(middle - reach, middle / 100), middle + reach])
    slope = float(np.abs(Power(transform.power).derivative(ends)).min())
    return tolerance * slope if 0 < slope < np.inf else tolerance
