"""A pilot between its rows, where a fit is used and no held-out row lies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from regpoly.axes import Column, Power, coding
from regpoly.learning.pilot import Pilot
from regpoly.learning.plans import polynomial_of
from regpoly.learning.posterior import Posterior, Study
from regpoly.learning.truncations import truncations_of
from regpoly.polynomial import Polynomial
from regpoly.search.rules import allowance
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy

PAIRS = 400
# Of the way from one row to another.
_SHARES = np.linspace(-0.1, 1.1, PAIRS)
# The pilot is a guess too, so it rules out only what is two of its deviations away.
_CLEAR = 2**2


@dataclass(frozen=True, eq=False)
class Between:
    pilot: Pilot

    @lazy
    def _chances(self) -> Floats:
        """Of each row's being asked about. For a rare level that is more than its share."""
        settings = self.pilot.settings
        counts = np.full(len(settings), len(settings))
        for levels in settings.T[self.pilot.is_categorical].astype(np.int64):
            counts = np.minimum(counts, np.bincount(levels)[levels])
        return counts**-0.5 / (counts**-0.5).sum()

    @lazy
    def has_levels(self) -> bool:
        """Whether every input's values come twice on average, as in a designed experiment."""
        return all(2 * len(np.unique(values)) <= len(values) for values in self.pilot.settings.T)

    @lazy
    def _pairs(self) -> Ints:
        return np.random.default_rng(0).choice(len(self._chances), (2, PAIRS), p=self._chances)

    def _along(self, values: Floats, moves: np.ndarray | bool) -> Floats:
        first, second = values[self._pairs]
        between = first + _SHARES[:, None] * (second - first) * moves
        return np.vstack([first, np.clip(between, values.min(axis=0), values.max(axis=0))])

    @lazy
    def settings(self) -> Floats:
        """Of some rows, and then of as many points on the way from each to another. A few lie a
        little further, and are held: that parts inputs which go together in every row."""
        known, moves = self.pilot.settings, ~self.pilot.is_categorical
        settings, leaders = self._along(known, moves), dict[bytes, int]()
        # An input that is in the same order as another, as its square may be, keeps in step.
        for at in np.flatnonzero(moves).tolist():
            order = np.argsort(known[self.pilot.few, at], kind="stable")
            if (leader := leaders.setdefault(order.tobytes(), at)) != at:
                steps = np.sort(known[:, leader]), np.sort(known[:, at])
                settings[:, at] = np.interp(settings[:, leader], *steps)
        return settings

    @lazy
    def weights(self) -> Floats:
        """By which errors there would count in the contest."""
        roots = self.pilot.posterior.response.root
        return self._along(1 / roots[:, None], True)[:, 0] ** -2

    @lazy
    def posterior(self) -> tuple[Floats, Floats]:
        """Its mean and deviation there."""
        posterior = self.pilot.posterior
        values = self._study.expanded(posterior.members)[1]
        variances = posterior.trial.noise * posterior.leverages(values)
        return posterior.coef @ values, np.sqrt(variances)

    @lazy
    def _study(self) -> Study:
        study = self.pilot.growth.study
        return replace(study, x=coding.variables_at(study.functions.columns, self.settings))

    def straying(self, rival: Posterior) -> float:
        """How much more a rival clearly misses the pilot here than at the rows, as a share of its
        own held-out error."""
        mean, deviation = self.posterior
        misses = np.square(rival.coef @ self._study.expanded(rival.members)[1] - mean)
        excess = np.maximum(misses - _CLEAR * deviation**2, 0.0) * self.weights
        added = max(float(excess[PAIRS:].mean() - excess[:PAIRS].mean()), 0.0)
        held_out = np.square(rival.response.root * rival.left_out).mean() * rival.optimism
        return added / max(float(held_out), 1e-300)

    def untested(self, columns: Sequence[Column], polynomial: Polynomial, scale: Power) -> float:
        """By how much a polynomial is clearly less sure here than the pilot, for the powers that
        few values cannot see. On a worse axis it meets them all only by swinging between them."""
        if not (variances := self._truncated(columns, polynomial)).any():
            return 0.0
        mean, deviation = self.posterior
        excess = variances - _CLEAR * (self._own_truncated + deviation**2)
        return float(np.maximum((excess * scale.slope(mean) ** 2 * self.weights)[PAIRS:].mean(), 0))

    @lazy
    def _own_truncated(self) -> Floats:
        return self._truncated(*polynomial_of(self.pilot.posterior))

    def _truncated(self, columns: Sequence[Column], polynomial: Polynomial) -> Floats:
        x = coding.variables_at(columns, self.settings)
        found = truncations_of(columns, polynomial, self.pilot.settings, 0.0)
        return sum((each.variance(columns, polynomial, x) for each in found), np.zeros(len(x)))

    def added(self, misses: Floats, doubts: Floats) -> float:
        """How much more a fit misses by here than at the rows, from the squares of its distance
        from the pilot and of the pilot's deviation."""
        misses, doubts = misses * self.weights, doubts * self.weights
        shown = np.average(misses[:PAIRS], weights=1 / self._chances[self._pairs[0]])
        is_past = np.abs(_SHARES - 0.5) > 0.5
        past = np.maximum(misses - _CLEAR * doubts, 0.0)[PAIRS:][is_past].sum() / PAIRS
        added = (misses + doubts)[PAIRS:][~is_past].mean() + past - shown - doubts[:PAIRS].mean()
        return float(np.maximum(added, 0.0))

    @property
    def ruled_out(self) -> float:
        """A mean squared error that is clearly more than the pilot's own would be here. Its
        held-out errors may be far larger, for a peak or a steep end that no other row foretells."""
        posterior = self.pilot.posterior
        doubt = (self.posterior[1] ** 2 * self.weights)[PAIRS:].mean()
        freedom = max(len(self.pilot.y) - 1 - posterior.trial.freedoms.sum(), 1e-9)
        return float(_CLEAR * allowance(1, freedom) * (posterior.usual + doubt))
