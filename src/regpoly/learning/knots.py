"""The few knots at which an input's effect bends sharply, if a smooth curve cannot match them.

Hats can follow any bend, but at fixed places, so one knee takes dozens of knots.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs
from numpy.polynomial.legendre import legvander

from regpoly.axes import Column, Hinge, Number, Power, Variable
from regpoly.basis.family import Straight
from regpoly.basis.legendre import HIGHEST_DEGREE
from regpoly.learning.errors import DISCOUNTED
from regpoly.learning.pilot import Pilot
from regpoly.learning.posterior import Response
from regpoly.support.compiled import Floats
from regpoly.support.lazy import lazy

_MOST_KNOTS, _DEGREES = 4, (1, 3, 6)
_PLACES, _MOVES = 48, 30
# In Schwarz's criterion a knot counts as three coefficients: its place is the best of many.
_KNOT_COST = 3
# By that criterion, the lead over every polynomial that counts as strong evidence.
_LEAD = 6.0


def located(pilot: Pilot, columns: tuple[Column, ...]) -> Iterator[tuple[int, Number]]:
    """Those of the columns that have such knots: each one's position, and itself with them."""
    posterior, functions = pilot.posterior, pilot.growth.study.functions
    first, freedoms = posterior.members[:, 0], posterior.trial.freedoms
    is_alone = (posterior.members[:, 1:] < 0).all(axis=1)
    if freedoms[~is_alone].sum() > freedoms[is_alone].sum():
        return  # One input's effect then says little of the whole.
    if pilot.rests_on_bound:
        return  # Rows that rest on a bound have no noise by which to judge a bend.
    # Three knots can fence in any one row of a long tail.
    lead = _LEAD + len(pilot.y) * np.log(pilot.luck)
    is_curve = np.array([not isinstance(family, Straight) for family in functions.families])
    is_alone &= is_curve[functions.family[first]]
    responses = [posterior.response]
    if pilot.link.name == "identity" and pilot.weighting:
        # What it misses about a bend passes for noise, and those weights would hide the bend.
        weights = posterior.response.weights * pilot.variances
        responses.append(replace(posterior.response, weights=weights))
    for at in np.unique(functions.input[functions.is_local]).tolist():
        own, column = is_alone & (functions.input[first] == at), columns[at]
        # Times other inputs, a hinge would give a slope too many dips to be held.
        is_free = len(columns) == 1 or at not in pilot.growth.limits.monotone
        if is_free and isinstance(column, Number) and (freedom := freedoms[own].sum()) > 2:
            effect = posterior.coef[1:][own] @ posterior.values[1:][own]
            y = posterior.response.y - posterior.fitted + effect
            values = pilot.settings[:, at]
            curves = [_Curve(values, column.transform, y, each) for each in responses]
            curve = min(curves, key=lambda each: each.schwarz(*each.best[1:]))
            knots, error, count = curve.best
            # Akaike's criterion, in which the pilot also pays for its prior, says which predicts.
            usual = curve.score(np.square(curve.response.whitened(y - effect)).sum()) + 3 * freedom
            if knots and curve.score(error) + 2 * count < usual:
                scales = {column.transform, Variable(at, functions.columns[at]).transform}
                smooth = min(curve.smooth(scale.forward(values)) for scale in scales)
                if curve.schwarz(error, count + len(knots)) + lead < smooth:
                    yield at, structs.replace(column, extras=(*column.extras, *map(Hinge, knots)))


@dataclass(frozen=True, eq=False)
class _Curve:
    """The target less the effects of all other inputs."""

    values: Floats
    transform: Power
    y: Floats
    response: Response

    @lazy
    def x(self) -> Floats:
        return self.transform.forward(self.values)

    @lazy
    def _target(self) -> Floats:
        response = self.response
        return response.whitened(self.y - np.average(self.y, weights=response.weights))[0]

    @lazy
    def _floor(self) -> float:
        """A sum of squares that is mere rounding, or what wild rows keep of their weight."""
        share = 1e-24 + DISCOUNTED * self.response.discounted / len(self.y)
        return share * float(self._target @ self._target)

    @lazy
    def _log_weights(self) -> float:
        return 2 * float(np.log(self.response.root).sum())

    @lazy
    def _places(self) -> Floats:
        """Where a knot may start. Each outer piece keeps three values of the input."""
        inner = np.unique(self.x)[2:-2]
        return np.unique(np.quantile(inner, np.linspace(0, 1, _PLACES))) if len(inner) else inner

    def score(self, error: float) -> float:
        """Twice the loss in nats. It compares across weights."""
        return len(self.x) * math.log(error + self._floor + 1e-300) - self._log_weights

    def schwarz(self, error: float, count: float) -> float:
        return self.score(error) + count * math.log(len(self.x))

    def _powers(self, x: Floats, degree: int) -> Floats:
        return self.response.whitened(legvander(2 * (x - x.min()) / np.ptp(x) - 1, degree).T)

    def _hinges(self, knots: Floats) -> Floats:
        return self.response.whitened(np.maximum(self.x - knots[:, None], 0) / np.ptp(self.x))

    def _fit(self, *parts: Floats) -> tuple[Floats, float]:
        terms = np.vstack(parts)
        coef = np.linalg.lstsq(terms @ terms.T, terms @ self._target, 1e-14)[0].astype(float)
        return coef, float(np.square(self._target - coef @ terms).sum())

    def smooth(self, x: Floats) -> float:
        """Schwarz's criterion for the best polynomial in this variable."""
        powers = self._powers(x, min(HIGHEST_DEGREE, len(x) // 2))
        return min(self.schwarz(self._fit(powers[: d + 1])[1], d) for d in range(len(powers)))

    @lazy
    def best(self) -> tuple[list[float], float, int]:
        """Knots on a polynomial, their sum of squares, and how many numbers were fitted."""
        found = []
        offered, most = self._hinges(self._places), len(np.unique(self.x)) // 2
        sizes = np.square(offered).sum(axis=1) * (1 + 1e-12)
        for degree in _DEGREES:
            powers, knots = self._powers(self.x, degree), np.zeros(0)
            while len(knots) < _MOST_KNOTS and degree + 2 * len(knots) + 3 <= most:
                basis = np.linalg.qr(np.vstack([powers, self._hinges(knots)]).T)[0]
                pulls = offered @ (self._target - basis @ (self._target @ basis))
                left = sizes - np.square(offered @ basis).sum(axis=1)
                knots = np.append(knots, self._places[np.argmax(pulls**2 / left)])
                knots, error = self._moved(powers, knots)
                score = self.schwarz(error, degree + _KNOT_COST * len(knots))
                found.append((score, powers, knots, error))
        if not found:
            return [], np.inf, 0
        _, powers, knots, error = min(found, key=lambda entry: entry[0])
        knots, error = self._rounded(powers, knots, error)
        return sorted(set(knots.tolist())), error, len(powers) - 1 + 2 * len(knots)

    def _moved(self, powers: Floats, knots: Floats) -> tuple[Floats, float]:
        """By Gauss and Newton. To first order, moving a knot lets the curve jump there."""
        hinges = self._hinges(knots)
        error = self._fit(powers, hinges)[1]
        for _ in range(_MOVES):
            edges = self.response.whitened(np.heaviside(self.x - knots[:, None], 0))
            coef = self._fit(powers, hinges, edges)[0]
            slopes, jumps = coef[len(powers) :].reshape(2, -1)
            step, before = -jumps * slopes / (slopes**2 + 1e-300) * np.ptp(self.x), error
            for share in (1, 0.3, 0.1):
                moved = np.clip(knots + share * step, *self._places[[0, -1]])
                if (lower := self._fit(powers, tried := self._hinges(moved))[1]) < error:
                    knots, hinges, error = moved, tried, lower
                    break
            if self.score(before) - self.score(error) < 0.1:
                break
        return knots, error

    def _rounded(self, powers: Floats, knots: Floats, least: float) -> tuple[Floats, float]:
        """To the fewest digits that the rows cannot tell from the best, whose error is `least`."""
        places = self.transform.inverse(knots).tolist()
        ends = np.sort(self.transform.inverse(self._places[[0, -1]]))
        first = -int(np.log10(np.ptp(self.values)))
        for digits in range(first, first + 13):
            rounded = self.transform.forward(np.clip([round(at, digits) for at in places], *ends))
            error = self._fit(powers, self._hinges(rounded))[1]
            if self.score(error) < self.score(least) + 0.5:
                return rounded, error
        return knots, least
