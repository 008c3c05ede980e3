"""A short model from a long one: the same objective, minimised over a few of its terms."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, islice

import numpy as np
from msgspec import structs
from scipy.linalg import solve_triangular

from regpoly.analysis.objective import Objective, objective_of
from regpoly.axes import variables_of
from regpoly.fitted.finding import note
from regpoly.fitted.fitted import AnyFitted, Fitted
from regpoly.fitted.front import Front, Penalty
from regpoly.fitted.info import Certificate, Info, knots_of
from regpoly.fitted.known import ChiSquared
from regpoly.fitted.uncertainty import Spread, Uncertainty
from regpoly.polynomial import Polynomial
from regpoly.solvers.subsets import Subsets
from regpoly.support import lapack
from regpoly.support.checks import is_whole, require
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, counted
from regpoly.support.parallel import linear_algebra, parallel_map

# Plain powers read best, so they are kept unless their error is this many times the centred ones'.
_PLAIN_PREFERRED = 1.02
_TOLERANCE = 1e-9
_THREADED_TERMS = 200
# The kinds of finding that are as true of a shortened model.
_LASTING = ("wild", "link", "noise", "marker")
_OF_LOSSES = {
    "max": "It is least squares, and so does not keep the long model's largest error.",
    "huber": "It is least squares on the long model's values, which wild rows did not sway.",
}


def length(model: Fitted) -> int:
    """How many terms it has besides the constant."""
    return int(np.count_nonzero(model.polynomial.coef[1:]))


def shortened(model: AnyFitted, max_terms: int) -> AnyFitted:
    """The model itself, if it is short enough."""
    require(is_whole(max_terms, 1), "max_terms", "a whole number, 1 or more", max_terms)
    if length(model) <= max_terms:
        return model
    if why := why_not_shorter(model):
        raise RegpolyError(
            f"a shortened model would not keep to {why}. Fit again, with a lower degree or a list "
            "of terms."
        )
    with linear_algebra(None):
        *_, last = islice(shorts(model), max_terms + 1)
        if not last.meets_its_points():
            raise RegpolyError(
                f"no {counted(max_terms, 'term')} were found that pass through all the points of "
                "through. Allow more terms."
            )
        return last.of(model)


def why_not_shorter(model: Fitted) -> str | None:
    """What a model obeys that only its rows could make a shorter one obey."""
    info, points = model.info, len((model.info.shorter or Front()).through)
    if len(info.constraints) > points:
        return f"monotone or through: {'; '.join(info.constraints[: -points or None])}"
    if info.uncertainties.keys() - {model.target}:
        return "the uncertainty of its inputs"
    return None


def shorts(model: Fitted) -> Iterator["Short"]:
    """The best found of no terms, of one, of two and so on, about whichever centre suits each."""
    objectives = _centrings(model)
    searches = parallel_map(_search, objectives, _is_large(objectives[0]))
    steps = [iter(search) for search in searches]
    yield Short(objectives[0], ())
    for _ in count():
        if not any([next(step, None) for step in steps]):  # noqa: C419  Each must take its step.
            return
        errors = [search.error if search.chosen else np.inf for search in searches]
        best = 0 if errors[0] <= _PLAIN_PREFERRED * min(errors) else int(np.argmin(errors))
        yield Short(objectives[best], tuple(sorted(searches[best].chosen)))


def _is_plain(model: Fitted) -> bool:
    """Whether its objective's error is the one that its user sees."""
    return model.scale.is_identity and not model.info.reweighted


def _centrings(model: Fitted) -> list[Objective]:
    """In plain powers, and about round numbers near the inputs' means."""
    with np.errstate(all="ignore"):
        objective = objective_of(model)
        size = (
            np.square(objective.root).sum() + objective.target @ objective.target + objective.floor
        )
    if not np.isfinite(size):
        raise RegpolyError(
            "the model's numbers are too large to shorten it. If it is from a file, that may be "
            "damaged: restore it from a copy, or fit the model again."
        )
    if not objective.may_move:
        return [objective]
    variables, centre = variables_of(model.columns), np.zeros(len(objective.basis.centre))
    for at in np.flatnonzero(objective.degrees == 1):
        v = objective.monomials[at, 0]
        width = variables[v].high - variables[v].low
        if variables[v].is_centred and width:
            mean = float(objective.basis.centre[v] + objective.mean[at] * objective.basis.scale[v])
            near_zero = abs(mean) < width / 20
            centre[v] = 0.0 if near_zero else round(mean, 1 - math.floor(math.log10(width)))
    return parallel_map(
        objective.about, [0 * centre, *[centre] * bool(centre.any())], _is_large(objective)
    )


def _is_large(objective: Objective) -> bool:
    return len(objective.degrees) >= _THREADED_TERMS


def _search(objective: Objective) -> Subsets:
    return Subsets(objective.gram, objective.degrees, objective.floor)


@dataclass(frozen=True, eq=False)
class Short:
    objective: Objective
    chosen: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.chosen)

    @cached_property
    def _triangle(self) -> Floats:
        """R, from the QR factorisation of the chosen columns and the target."""
        objective = self.objective
        # Householder's method keeps its digits if the heavy rows come first.
        bordered = np.roll(
            np.vstack([objective.root[list(self.chosen)], objective.target]), objective.pins, axis=1
        )
        return lapack.triangulate(np.pad(bordered, ((0, 0), (0, 1)))).T

    @cached_property
    def coef(self) -> Floats:
        return solve_triangular(self._triangle[:-1, :-1], self._triangle[:-1, -1])

    @cached_property
    def error(self) -> float:
        """The mean squared error on the training rows, before a transform is undone."""
        objective = self.objective
        paid = np.square(self.coef @ objective.penalty(list(self.chosen))).sum()
        return max(objective.floor + float(self._triangle[-1, -1] ** 2 - paid), 0.0)

    @cached_property
    def _misses(self) -> Floats:
        return self.objective.target - self.coef @ self.objective.root[list(self.chosen)]

    def meets_its_points(self) -> bool:
        pinned = slice(len(self._misses) - self.objective.pins, None)
        size = np.abs(self.objective.target).max(initial=0)
        return bool((np.abs(self._misses[pinned]) <= 1e-6 * size).all())

    @cached_property
    def polynomial(self) -> Polynomial:
        objective, chosen = self.objective, list(self.chosen)
        monomials = np.pad(objective.monomials[chosen], ((1, 0), (0, 0)), constant_values=-1)
        constant = objective.target_mean - self.coef @ objective.mean[chosen]
        return Polynomial.of(monomials, objective.basis, np.append(constant, self.coef))

    def rmse(self, model: Fitted) -> float:
        """On the training rows, in the target's own units."""
        long = self.objective.error
        if _is_plain(model):
            excess = model.info.train_rmse**2 - long if model.info.huber else 0.0
            if self.objective.discounted is not None:
                shift, rest = self.objective.discounted
                excess = rest + 2 * float(shift @ self._misses[: len(shift)])
            return math.sqrt(max(self.error + excess, 0.0))
        if (measured := self._measured(model)[0]) is not None:
            return measured
        slope = abs(float(model.scale.slope(self.objective.target_mean)))
        has_error = long and model.info.train_rmse
        return math.sqrt(self.error) * (model.info.train_rmse / long**0.5 if has_error else slope)

    def _measured(self, model: Fitted) -> tuple[float | None, float | None]:
        return (model.info.shorter or Front()).measured(len(self))

    def of(self, model: AnyFitted) -> AnyFitted:
        """As a whole model."""
        objective, chosen = self.objective, list(self.chosen)
        factor = self._triangle[:-1, :-1]
        if objective.pins:  # They hold the coefficients, but are no rows to measure the spread by.
            factor = lapack.triangulate(
                np.array(objective.root[chosen, : -objective.pins], order="C")
            ).T
        deviation = np.linalg.norm(factor, axis=0)
        monomials = objective.monomials[chosen][:, : objective.degrees[chosen].max(initial=0)]
        factor = factor * np.sign(factor.diagonal())[:, None] / deviation
        spread = Spread(
            objective.basis,
            monomials,
            objective.mean[chosen],
            deviation,
            factor,
            objective.intercept,
        )
        roots = np.pad(objective.penalty(chosen) / deviation[:, None], ((0, 0), (0, len(self))))
        penalty = Penalty.of(lapack.triangulate(roots).T)
        uncertainty = self._uncertainty(model, spread)
        through = (model.info.shorter or Front()).through
        front = Front(penalty=penalty, error=self.error, through=through)
        info = self._info(model, uncertainty, front)
        variables = variables_of(model.columns)
        used = {variables[v].position for v in monomials[monomials >= 0].tolist()}
        return replace(
            model, info=info, polynomial=self.polynomial, uncertainty=uncertainty, effects=None,
            trends=tuple(trend for trend in model.trends if trend.position in used),
        )  # fmt: skip

    def _uncertainty(self, model: Fitted, spread: Spread) -> Uncertainty:
        """What the dropped terms explained now counts as noise."""
        long, rows = model.uncertainty, model.info.rows
        freedom = rows - len(self) - spread.intercept
        if freedom <= 0:
            return replace(long, exact=False, spread=spread)
        if long.is_known:
            return replace(long, exact=False, spread=spread, freedom=float(freedom))
        variance = max(self.error * long.weight / freedom, (long.sigma or 0.0) ** 2)
        if model.info.reweighted and self.objective.error:
            variance = long.deviation**2 * max(self.error / self.objective.error, 1.0)
        if (held_out := self._measured(model)[1]) and _is_plain(model):
            variance = max(variance, held_out**2 * long.weight / (2 * rows - freedom))
        between = long.between if model.effects is None else model.effects.between
        return Uncertainty(
            False, math.sqrt(variance), float(freedom), long.weight, spread, 0.0, between=between
        )

    def _certificate(self, long: Certificate) -> Certificate:
        """The normal equations of these terms, in an objective that the long fit vouches for."""
        objective = self.objective
        columns = objective.root[list(self.chosen)]
        slopes = columns @ self._misses / np.linalg.norm(columns, axis=1)
        gap = float(np.abs(slopes).max(initial=0) / (np.linalg.norm(objective.target) or 1.0))
        optimal = (
            long.optimal
            and objective.is_exact
            and objective.discounted is None
            and gap <= _TOLERANCE
        )
        return Certificate(optimal, max(gap, long.gap), max(_TOLERANCE, long.tolerance))

    def _info(self, model: Fitted, uncertainty: Uncertainty, shorter: Front) -> Info:
        info, objective, rmse = model.info, self.objective, self.rmse(model)
        about_zero = info.fit_intercept and not objective.intercept
        deviation = math.hypot(info.target_deviation, info.target_mean * about_zero)
        findings = [
            finding
            for finding in info.findings
            if finding.level == "warning" or finding.kind in _LASTING
        ]
        findings = [finding for finding in findings if finding.kind != "between rows"]
        findings += [note("loss", _OF_LOSSES[info.loss])] if info.loss in _OF_LOSSES else []
        squares = self.error * uncertainty.weight
        test = ChiSquared(squares, uncertainty.freedom) if uncertainty.is_known else None
        findings += test.findings() if test else []
        is_derived = _is_plain(model) or self._measured(model)[0] is not None
        text = f"Shortened from {counted(length(model), 'term')}"
        text += (
            "."
            if objective.is_exact and is_derived
            else ", without the rows: its error is an estimate."
        )
        return structs.replace(
            info,
            degree=self.polynomial.terms.degree,
            penalty="ridge",
            alpha=0.0 if info.refit else info.alpha * (1 - info.l1_ratio),
            l1_ratio=0.0,
            center=bool(objective.basis.centre.any()),
            fit_intercept=info.fit_intercept and objective.intercept
            if not info.mixture
            else info.fit_intercept,
            solver="exact",
            train_rmse=rmse,
            cv_rmse=self._measured(model)[1],
            r_squared=1 - min(rmse / deviation, 1e150) ** 2 if deviation else 1.0,
            residual_sd=math.sqrt(squares / max(uncertainty.freedom, 1.0))
            if test
            else uncertainty.sigma,
            chi_squared=test,
            target_deviation=deviation,
            certificate=self._certificate(info.certificate),
            search=None,
            history=None,
            findings=(*findings, note("shortened", text)),
            known_rmse=None,
            new_rmse=None,
            knots=knots_of(model.columns, self.polynomial),
            loss="squared",
            adequacy=None,
            chosen_least_squares=False,
            maximum_likelihood=False,
            shorter=shorter,
        )
