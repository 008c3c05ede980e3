"""What a polynomial would add to its error in use, and held-out rows cannot show."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from regpoly.axes import Factor
from regpoly.fitting.contest import Contest
from regpoly.learning.pilot import Pilot
from regpoly.predict.points import Points
from regpoly.search.rules import Candidate, allowance
from regpoly.solvers.columns import predictions
from regpoly.solvers.solve import Solve
from regpoly.solvers.training import SummarisedTraining
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy

_PAIRS = 400
# Of the way from one row to another.
_SHARES = np.linspace(-0.1, 1.1, _PAIRS)
# The pilot is a guess too, so it rules out only what is two of its deviations away.
_CLEAR = 2**2


class Handicaps:
    """The pilot's smooth posterior stands in for the truth."""

    def __init__(self, contest: Contest, pilot: Pilot) -> None:
        self._contest, self._pilot = contest, pilot

    def __call__(self, candidate: Candidate) -> float:
        contest, pilot = self._contest, self._pilot
        if candidate.source == "adaptive":
            return candidate.mean_mse * (pilot.luck - 1)
        if "adaptive" not in contest.searchers or contest.spec.has_splits:
            return 0.0
        summaries = contest.searchers[candidate.source].summaries
        solve = Solve(SummarisedTraining(summaries), contest.plan(candidate))
        (found,) = solve(np.array([candidate.alpha]))

        def values(phi: Floats, settings: Floats) -> Floats:
            return predictions(found.scaling, phi, Points.at(summaries.data.columns, settings).x)

        def fitted(settings: Floats) -> Floats:
            return values(found.phi, settings)[0]

        with np.errstate(all="ignore"):
            added = self._between_rows(fitted(self._settings)) * self._trust(candidate)
            if candidate.alpha and len(pilot.y) <= 2 * (terms := found.phi.shape[1]):
                columns = partial(values, np.eye(terms))
                added += candidate.mean_mse * self._unsettled(columns, candidate.alpha)
            added += candidate.mean_mse * self._misfit(fitted(pilot.settings))
        return float(np.fmin(added, 1e280))

    def _unsettled(self, columns: Callable[[Floats], Floats], alpha: float) -> float:
        """Ridge's leverage between the rows, beyond the most that a row can have. Where terms are
        nearly as many as the rows, some may differ only there."""
        shares = self._pilot.posterior.response.root**2 / len(self._pilot.y)
        rows, between = columns(self._pilot.settings), columns(self._settings[_PAIRS:])
        mean = (rows @ shares)[:, None]
        bends, ways = np.linalg.eigh((rows - mean) * shares @ (rows - mean).T)
        leverages = (1 / (np.maximum(bends, 0) + alpha)) @ np.square(ways.T @ (between - mean))
        return max(float(leverages @ self._weights[_PAIRS:]) / _PAIRS / len(shares) - 1, 0.0)

    def _trust(self, candidate: Candidate) -> float:
        """Where the pilot's terms predict worse than a polynomial, it is they that stray."""
        rivals = (c.mean_mse for c in self._contest.scores if c.source == "adaptive")
        return min(candidate.mean_mse / max(min(rivals, default=0.0), 1e-300), 1.0)

    @lazy
    def _chances(self) -> Floats:
        """Of each row's being asked about. For a rare level that is more than its share."""
        settings, columns = self._pilot.settings, self._pilot.growth.study.functions.columns
        counts = np.full(len(settings), len(settings))
        for column, values in zip(columns, settings.T, strict=True):
            if isinstance(column, Factor):
                levels = values.astype(np.int64)
                counts = np.minimum(counts, np.bincount(levels)[levels])
        return counts**-0.5 / (counts**-0.5).sum()

    @lazy
    def _pairs(self) -> Ints:
        return np.random.default_rng(0).choice(len(self._chances), (2, _PAIRS), p=self._chances)

    def _along(self, values: Floats, moves: list[bool]) -> Floats:
        """For some rows, and then for as many points on the way from each to another. A few lie a
        little further, and are held: that parts inputs which go together in every row."""
        first, second = values[self._pairs]
        between = first + _SHARES[:, None] * (second - first) * moves
        return np.vstack([first, np.clip(between, values.min(axis=0), values.max(axis=0))])

    @lazy
    def _settings(self) -> Floats:
        columns = self._pilot.growth.study.functions.columns
        return self._along(self._pilot.settings, [not isinstance(c, Factor) for c in columns])

    @lazy
    def _weights(self) -> Floats:
        """By which errors there would count in the contest."""
        roots = self._pilot.posterior.response.root
        return self._along(1 / roots[:, None], [True])[:, 0] ** -2

    @lazy
    def _posterior(self) -> tuple[Floats, Floats]:
        """Its mean and deviation there."""
        posterior, study = self._pilot.posterior, self._pilot.growth.study
        there = replace(study, x=Points.at(study.functions.columns, self._settings).x)
        values = there.expanded(posterior.members)[1]
        variances = posterior.trial.noise * posterior.leverages(values)
        return posterior.coef @ values, np.sqrt(variances)

    def _between_rows(self, fitted: Floats) -> float:
        """Held-out rows lie where the others do. This is how much more it misses by elsewhere."""
        target = self._contest.searchers["adaptive"].summaries.data.target_transform.inverse
        mean, deviation = self._posterior
        squares = np.square(target(np.array([fitted, mean + deviation])) - target(mean))
        misses, doubts = squares * self._weights
        shown = np.average(misses[:_PAIRS], weights=1 / self._chances[self._pairs[0]])
        # Past the rows, only what the pilot rules out counts.
        is_past = np.abs(_SHARES - 0.5) > 0.5
        past = np.maximum(misses - _CLEAR * doubts, 0.0)[_PAIRS:][is_past].sum() / _PAIRS
        added = (misses + doubts)[_PAIRS:][~is_past].mean() + past - shown - doubts[:_PAIRS].mean()
        return float(np.maximum(added, 0.0))

    def _misfit(self, fitted: Floats) -> float:
        """The share by which it misses its own rows, beyond what the pilot would in use. Held-out
        errors hide that if the subjects are new, the loud rows have no weight, or one row is
        beyond any fit that has not seen it, as a peak or a steep end is."""
        pilot, posterior = self._pilot, self._pilot.posterior
        usual = np.square(posterior.studentized).mean() * posterior.optimism
        misses = np.square(posterior.response.whitened(posterior.response.y - fitted)).mean()
        if posterior.response.subjects is not None:
            return float(np.maximum(misses / usual - 1, 0.0))
        usual += (self._posterior[1] ** 2 * self._weights)[_PAIRS:].mean()
        freedom = max(len(fitted) - 1 - posterior.trial.freedoms.sum(), 1e-9)
        excess = np.maximum(misses / usual - _CLEAR * allowance(1, freedom), 0.0)
        return float(excess) + (pilot.lead_over(fitted) if pilot.weighting else 0.0)
