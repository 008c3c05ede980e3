"""What a polynomial would add to its error in use, and held-out rows cannot show."""

from collections.abc import Callable
from functools import partial

import numpy as np

from regpoly.axes.coding import variables_at
from regpoly.fitting.contest import Contest
from regpoly.learning.between import PAIRS, Between
from regpoly.learning.pilot import Pilot
from regpoly.search.rules import Candidate
from regpoly.solvers.columns import predictions
from regpoly.solvers.solve import Solve
from regpoly.solvers.training import SummarisedTraining
from regpoly.support.compiled import Floats

# Of its range at the rows. A parabola through three even levels reaches 9/8 of that between them.
_SWING = 1.25


class Handicaps:
    """The pilot's smooth posterior stands in for the truth."""

    def __init__(self, contest: Contest, pilot: Pilot) -> None:
        self._contest, self._pilot, self._between = contest, pilot, Between(pilot)

    def __call__(self, candidate: Candidate) -> float:
        contest, pilot = self._contest, self._pilot
        if candidate.source == "adaptive":
            return candidate.mean_mse * (pilot.luck - 1)
        summaries = contest.searchers[candidate.source].summaries
        solve = Solve(SummarisedTraining(summaries), contest.plan(candidate), rough=True)
        (found,) = solve(np.array([candidate.alpha]))

        def values(phi: Floats, settings: Floats) -> Floats:
            return predictions(found.scaling, phi, variables_at(summaries.data.columns, settings))

        def fitted(settings: Floats) -> Floats:
            return values(found.phi, settings)[0] - pilot.shift

        with np.errstate(all="ignore"):
            data, polynomial = summaries.data, found.scaling.polynomial(found.phi[0])
            added = self._between.untested(data.columns, polynomial, data.target_transform)
            if "adaptive" not in contest.searchers:
                return float(np.fmin(added, 1e280))
            if candidate.has_degree:  # A plateau cannot swing.
                between = fitted(self._between.settings)
                trust = self._trust(candidate, int(np.count_nonzero(found.phi)), between)
                added += self._between_rows(between) * trust
            if candidate.alpha and len(pilot.y) <= 2 * (terms := found.phi.shape[1]):
                columns = partial(values, np.eye(terms))
                added += candidate.mean_mse * self._unsettled(columns, candidate.alpha)
            added += candidate.mean_mse * self._misfit(fitted(pilot.settings))
        return float(np.fmin(added, 1e280))

    def _unsettled(self, columns: Callable[[Floats], Floats], alpha: float) -> float:
        """Ridge's leverage between the rows, beyond the most that a row can have. Where terms are
        nearly as many as the rows, some may differ only there."""
        shares = self._pilot.posterior.response.root**2 / len(self._pilot.y)
        rows, between = columns(self._pilot.settings), columns(self._between.settings[PAIRS:])
        mean = (rows @ shares)[:, None]
        bends, ways = np.linalg.eigh((rows - mean) * shares @ (rows - mean).T)
        leverages = (1 / (np.maximum(bends, 0) + alpha)) @ np.square(ways.T @ (between - mean))
        return max(float(leverages @ self._between.weights[PAIRS:]) / PAIRS / len(shares) - 1, 0.0)

    def _trust(self, candidate: Candidate, terms: int, between: Floats) -> float:
        """Where the pilot's terms predict worse than a polynomial, it is they that stray. If rows
        share their levels, none has tested the pilot between those, whereas a shorter quadratic
        has met more levels than it had to, unless it has done so by a swing far past them all."""
        rivals = (c.mean_mse for c in self._contest.scores if c.source == "adaptive")
        share = min(candidate.mean_mse / max(min(rivals, default=0.0), 1e-300), 1.0)
        is_shorter = terms < round(self._pilot.posterior.trial.freedoms.sum())
        is_tested = candidate.degree <= 2 and is_shorter and self._between.has_levels
        swings = np.ptp(between) > _SWING * np.ptp(between[:PAIRS])
        return 0.0 if share < 1 and is_tested and not swings else share

    def _between_rows(self, fitted: Floats) -> float:
        """Held-out rows lie where the others do. This is how much more it misses by elsewhere."""
        target = self._contest.searchers["adaptive"].summaries.data.target_transform.inverse
        mean, deviation = self._between.posterior
        squares = np.square(target(np.array([fitted, mean + deviation])) - target(mean))
        return self._between.added(*squares)

    def _misfit(self, fitted: Floats) -> float:
        """The share by which it misses its own rows, beyond what the pilot would in use. Held-out
        errors hide that if the subjects are new, or one row is beyond any fit that has not seen
        it."""
        pilot, response = self._pilot, self._pilot.posterior.response
        misses = np.square(response.whitened(response.y - fitted)).mean()
        allowed = self._between.ruled_out if response.subjects is None else pilot.posterior.usual
        return float(np.maximum((misses - allowed) / pilot.posterior.usual, 0.0))
