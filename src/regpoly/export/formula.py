"""What every equation and every piece of exported code is made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from regpoly.axes import IDENTITY, NO_LINK, Column, Factor, Link, Power, Variable, variables_of
from regpoly.fitted.effects import Effects
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.trend import Trend
from regpoly.polynomial import Polynomial
from regpoly.support.compiled import Floats

# How the tolerance is shared out between the sources of error in printed text.
COEFFICIENT_SHARE, CENTRE_SHARE, ARITHMETIC_SHARE, DUST_SHARE, END_SHARE = 0.5, 0.2, 0.2, 0.07, 0.03

Table = dict[tuple[float, ...], float]


@dataclass(frozen=True, eq=False)
class Formula:
    """`target` as a polynomial in the variables of `columns`, with a fit's other parts.

    Printed text may be off by `tolerance`, in the polynomial's units, within the columns' ranges.
    """

    polynomial: Polynomial
    columns: Sequence[Column]
    target: str
    tolerance: float
    target_transform: Power = IDENTITY
    max_error: float | None = None
    """The fit's largest residual, in the target's own units, if it is known."""
    is_listed: bool = False
    """Whether the user chose the terms. Each is then printed, however small."""
    is_stated: bool = False
    """Whether any knots are the user's. Those of a single input make a table of ranges."""
    link: Link = NO_LINK
    trends: Sequence[Trend] = ()
    effects: Effects | None = None

    @cached_property
    def subject(self) -> Factor | None:
        """The column that names subjects. A gap in it is filled with a level that no one has."""
        if self.effects is None or self.effects.column is None:
            return None
        return Factor(self.effects.column, self.effects.levels, unknown="average", fill="")

    @cached_property
    def subjects(self) -> tuple[dict[int, Column], Table]:
        """The columns that tell subjects apart, by position, and the effect at their settings."""
        if (effects := self.effects) is None:
            return {}, {}
        values = list(map(float, effects.values))
        if self.subject:
            return {len(self.columns): self.subject}, {(k,): y for k, y in enumerate(values)}
        table = dict(zip(map(tuple, effects.settings.tolist()), values, strict=True))
        return {at: self.columns[at] for at in effects.inputs}, table

    @property
    def other_inputs(self) -> set[int]:
        """The positions of those that matter through a trend or an effect."""
        return {*(t.position for t in self.trends), *(self.effects.inputs if self.effects else ())}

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
        info = model.info
        _known[model] = Formula(
            model.polynomial, model.columns, model.target, _tolerance(model),
            model.target_transform, info.max_error, link=model.link, effects=model.effects,
            is_listed=info.term_source == "listed" or bool(info.mixture),
            is_stated=info.term_source != "adaptive",
            trends=[trend for trend in model.trends if trend.gain],
        )  # fmt: skip
    return _known[model]


def _tolerance(model: Fitted) -> float:
    """How far a printed polynomial may be off: far less than the fit is."""
    info, transform, (low, high) = model.info, model.target_transform, model.link.bounds
    size = abs(info.target_mean) + info.target_deviation
    tolerance = max(min(1e-6 * info.target_deviation, info.train_rmse / 100), 1e-13 * size)
    if transform.power != 1:
        # The least slope over the target's likely range, which stops short of the domain's end.
        middle, reach = info.target_mean + transform.shift, 3 * info.target_deviation
        ends = np.array([max(middle - reach, middle / 100), middle + reach])
        slope = float(np.abs(Power(transform.power).derivative(ends)).min())
        tolerance *= slope if 0 < slope < np.inf else 1.0
    if info.huber and info.residual_sd:  # A wild row inflates every figure but this one.
        floor = 1e-13 * float(np.abs(model.polynomial.coef).max())
        tolerance = min(tolerance, max(1e-4 * info.residual_sd, floor))
    # A link's steepest slope. Skewed as they are, no row lies √rows deviations above the mean.
    largest = info.target_mean + info.rows**0.5 * info.target_deviation
    return tolerance / {"log": largest - low, "logit": (high - low) / 4}.get(model.link.name, 1.0)
