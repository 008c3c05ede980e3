"""What a model minimised, recovered from the model alone, so that fewer terms can be refitted.

A model's spread holds U, with UᵀU the covariance of its terms plus the ridge part of its penalty.
So for any coefficients ψ of those terms, error + penalty = floor + ‖t − Uψ‖².
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import solve_triangular

from regpoly.axes import Factor, spans_of, variables_of
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.front import Front
from regpoly.fitted.uncertainty import Spread
from regpoly.polynomial import Basis, BasisChange
from regpoly.polynomial.expansion import expand
from regpoly.support import lapack
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy
from regpoly.terms import Terms, covering, stacked

# For a model that keeps no spread: its largest terms, on points drawn in place of the rows.
_STAND_IN_TERMS, _STAND_IN_ROWS = 300, 3000
# A point is missed by 1/weight² of the error. A search squares the weight, so its own is milder.
_PIN, _PIN_IN_SEARCH = 1e7, 1e2


@dataclass(frozen=True, eq=False)
class Objective:
    """Of the coefficients of `monomials` in `basis`. Matrices have a row for each monomial."""

    basis: Basis
    monomials: Ints
    tree: tuple[Terms, Ints]
    """One that covers the monomials, and their places in it."""
    mean: Floats
    """Zero for a fit without a constant."""
    root: Floats
    penalty_in: tuple[Basis, Floats]
    """A basis, and there the root of the part of root · rootᵀ that is penalty."""
    target: Floats
    target_mean: float
    floor: float
    intercept: bool
    error: float
    """The model's own mean squared error."""
    is_exact: bool = True
    discounted: tuple[Floats, float] | None = None
    """Where wild rows must not choose the terms, `target` is the model's own. With these s and c,
    the rows' error exceeds the objective's by c + 2·s·(t − Uψ)."""
    pins: int = 0
    """How many of the last columns are points to pass through, at a weight that holds them."""

    @lazy
    def degrees(self) -> Ints:
        return (self.monomials >= 0).sum(axis=1)

    @lazy
    def gram(self) -> Floats:
        """With the target last."""
        bordered = np.vstack([self.root, self.target])
        bordered[:, len(self.target) - self.pins :] *= _PIN_IN_SEARCH / _PIN
        return bordered @ bordered.T

    def values(self, x: Floats) -> Floats:
        """Monomials × rows, less their means."""
        terms, places = self.tree
        return expand(terms, self.basis, x)[places] - self.mean[:, None]

    @lazy
    def may_move(self) -> bool:
        """Whether another centre needs no other terms."""
        # A monomial's key is the wrapping sum of its variables' random keys; padding adds 0.
        keys = np.random.default_rng(0).integers(2**64, size=len(self.basis.centre), dtype="u8")
        parts = np.append(keys, np.uint64(0))[self.monomials]
        whole = parts.sum(axis=1)
        lowered = whole[:, None] - parts
        return self.intercept and bool(np.isin(lowered[lowered != 0], whole).all())

    def penalty(self, chosen: list[int]) -> Floats:
        """The root of the penalty, for some monomials."""
        (terms, places), (basis, root) = self.tree, self.penalty_in
        if basis is self.basis or not root.size:
            return root[chosen]
        units = np.zeros((len(terms), len(chosen)))
        units[places[chosen], np.arange(len(chosen))] = 1
        parts = BasisChange(terms, basis, self.basis).of_columns(units)[places]
        used = parts.any(axis=1)
        return parts[used].T @ root[used]

    def about(self, centre: Floats) -> "Objective":
        """Only if it `may_move`."""
        if (centre == self.basis.centre).all():
            return self
        (terms, places), reach = self.tree, np.abs(centre - self.basis.centre) + self.basis.scale
        basis = Basis.spanning(centre, centre - reach, centre + reach)
        rows = np.zeros((len(terms), 1 + self.root.shape[1]))
        rows[0, 0], rows[places, 0], rows[places, 1:] = 1, self.mean, self.root
        terms = replace(terms, closed=True)
        rows = BasisChange(terms, self.basis, basis).of_rows(rows)[places]
        return replace(self, basis=basis, tree=(terms, places), mean=rows[:, 0], root=rows[:, 1:])

    def through_origin(self) -> "Objective":
        """The same with the constant held at zero."""
        return replace(self._with_constant_from(0 * self.mean, 0.0), intercept=False)

    def through(self, points: Floats) -> "Objective":
        """`points` are rows of variables and then a value. The first settles the constant."""
        terms, places = self.tree
        at, y = expand(terms, self.basis, points[:, :-1])[places], points[:, -1]
        held, first = self, int(self.intercept)
        if self.intercept:
            held = self._with_constant_from(at[:, 0], float(y[0]))
        return replace(
            held, root=np.hstack([held.root, _PIN * (at - held.mean[:, None])[:, first:]]),
            target=np.append(held.target, _PIN * (y - held.target_mean)[first:]),
            pins=len(y) - first,
        )  # fmt: skip

    def _with_constant_from(self, values: Floats, y: float) -> "Objective":
        """It no longer meets the means, and the miss there is one more residual."""
        return replace(
            self, mean=values, root=np.column_stack([self.root, self.mean - values]),
            target=np.append(self.target, self.target_mean - y), target_mean=y,
        )  # fmt: skip


def objective_of(model: Fitted) -> Objective:
    spread, polynomial = model.uncertainty.spread, model.polynomial
    if spread is None or not spread.basis.same_as(polynomial.basis):
        return _stand_in(model)
    monomials, coef = polynomial.nonzero()
    count = len(spread.mean)
    terms, places = covering(stacked([spread.monomials, monomials]), len(spread.basis.centre))
    if not np.isin(places[count:], np.append(places[:count], 0)).all():
        return _stand_in(model)
    by_place = np.bincount(places[count:], coef, len(terms))
    phi = by_place[places[:count]] * spread.deviation
    penalty, pull = _penalty(model, spread, spread.basis.exponents(terms)[places[:count]])
    # The lasso's pull is let go: the shorter model is fitted without it.
    whiten = partial(solve_triangular, spread.factor, trans="T", check_finite=False)
    released, offset = whiten(pull * np.sign(phi)), 0.0
    info, front = model.info, model.info.shorter or Front()
    error, deviation, discounted = _error(model), spread.deviation[:, None], None
    if front.residuals:
        mean_residual = front.residuals[0]
        slopes = np.array(front.residuals[1:]) - whiten(penalty @ phi @ penalty)
        if info.loss == "huber":
            shift, rest = slopes - released, (front.error or info.train_rmse**2) - error
            at_means = [mean_residual] * bool(front.through and spread.intercept)
            discounted = np.append(shift, at_means), rest - 2 * float(shift @ released)
        else:
            released, offset = slopes, mean_residual
    floor = error + np.square(penalty @ phi).sum() - released @ released - offset**2
    objective = Objective(
        spread.basis, spread.monomials, (terms, places[:count]), spread.mean,
        spread.factor.T * deviation,
        (spread.basis, penalty.T * deviation), spread.factor @ phi + released,
        float(by_place[0] + by_place[places[:count]] @ spread.mean) + offset,
        max(float(floor), 0.0), spread.intercept, error,
        info.loss == "squared" or bool(front.residuals), discounted,
    )  # fmt: skip
    return objective.through(np.array(front.through)) if front.through else objective


def _penalty(model: Fitted, spread: Spread, exponents: Ints) -> tuple[Floats, Floats]:
    """The root of the ridge part, and the size of the lasso part's slope, both for φ."""
    info, count = model.info, len(spread.mean)
    kept = (info.shorter or Front()).penalty
    if kept is not None and kept.size == count:
        return kept.root(), np.zeros(count)
    alpha, factors = 0.0 if info.refit else info.alpha, np.ones(count)
    if not info.standardize:
        with np.errstate(over="ignore"):
            factors = np.clip(np.ldexp(1 / spread.deviation, -exponents), 1e-140, 1e140)
    is_block = [variable.column.name in info.blocks for variable in variables_of(model.columns)]
    factors *= ~np.append(is_block, False)[spread.monomials].any(axis=1)
    ridge = alpha * (1 - info.l1_ratio)
    root = np.diag(np.sqrt(ridge) * factors) if ridge else np.zeros((0, count))
    return root, alpha * info.l1_ratio * factors


def _error(model: Fitted) -> float:
    kept, uncertainty = (model.info.shorter or Front()).error, model.uncertainty
    # Wild rows would swamp Huber's, whose noise is the measure of what a term is worth.
    is_wild = model.info.loss == "huber" and uncertainty.sigma is not None
    if kept is not None and not is_wild:
        return kept
    if model.target_transform.is_identity and not is_wild:
        return model.info.train_rmse**2
    if model.info.chi_squared is not None:
        return model.info.chi_squared.value / uncertainty.weight
    return (uncertainty.sigma or 0.0) ** 2 * uncertainty.freedom / uncertainty.weight


def _stand_in(model: Fitted) -> Objective:
    polynomial, intercept = model.polynomial, model.info.fit_intercept
    x, basis = _spread_points(model), polynomial.basis
    typical = np.log(np.square((x - basis.centre) / basis.scale).mean(axis=0) + 1e-300) / 2
    sizes = (np.abs(polynomial.coef) * np.exp(polynomial.terms.total(typical)))[1:]
    largest = np.argsort(-sizes, kind="stable")[:_STAND_IN_TERMS]
    monomials = polynomial.terms.monomials(np.sort(largest[sizes[largest] > 0]) + 1)
    terms, places = covering(monomials, len(polynomial.basis.centre))
    values = np.vstack([expand(terms, polynomial.basis, x)[places], polynomial(x)])
    mean = values.mean(axis=1) * intercept
    root = lapack.triangulate((values - mean[:, None]) / np.sqrt(len(x)))
    error = floor = _error(model)
    if model.target_transform.is_identity:
        # Whatever of the target's variance these points do not show counts as unexplained.
        unseen = model.info.target_deviation**2 - root[-1] @ root[-1]
        floor = max(error, (model.info.cv_rmse or 0.0) ** 2, float(unseen))
    return Objective(
        basis, monomials, (terms, places), mean[:-1], root[:-1],
        (basis, np.zeros((len(monomials), 0))),
        root[-1], float(mean[-1]), floor, intercept, error, is_exact=False,
    )  # fmt: skip


def _spread_points(model: Fitted) -> Floats:
    random, variables = np.random.default_rng(0), variables_of(model.columns)
    low, high = np.array([(variable.low, variable.high) for variable in variables]).T
    # A centre inside the range is the mean, and rows thin out from there to the nearer end.
    centre = model.polynomial.basis.centre
    is_mean = model.info.center & (low < centre) & (centre < high)
    centre = np.where(is_mean, centre, (low + high) / 2)
    deviation = np.minimum(centre - low, high - centre) / 2
    x = np.clip(random.normal(centre, deviation, (_STAND_IN_ROWS, len(variables))), low, high)
    for column, span in zip(model.columns, spans_of(model.columns), strict=True):
        if isinstance(column, Factor):
            level = random.integers(len(column.levels), size=len(x))
            x[:, span] = level[:, None] == np.arange(column.baseline, len(column.levels))
    return x
