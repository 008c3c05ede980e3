"""How the chosen fit does on rows that it has not seen."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from regpoly.fitted.fitted import Fitted
from regpoly.fitted.noise import EVEN
from regpoly.fitting.contest import Contest
from regpoly.fitting.measuring import own_units, squared_errors
from regpoly.fitting.setting import Setting
from regpoly.fitting.subjects import Subjects
from regpoly.learning.errors import working
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.rows.keys import numbers_in
from regpoly.search.rules import Candidate
from regpoly.solvers.convex.huber_scorer import counted_shares
from regpoly.support.compiled import Floats
from regpoly.support.lazy import lazy
from regpoly.support.limits import LEARNT_ROWS

# Leverage costs terms² a row, so the noise is judged on this many.
_JUDGED_ROWS = 2_000


class Misses(NamedTuple):
    """Of rows that a fit has not seen."""

    rows: Batch
    squares: Floats
    """In the target's own units, and as the loss counts them."""
    weights: Floats
    """The user's."""
    final: Floats
    """The whole fit there, on the polynomial's scale."""

    @property
    def error(self) -> float:
        return float(np.average(self.squares, weights=self.weights))


@dataclass(frozen=True, eq=False)
class HeldOut:
    solved: Fitted
    data: Dataset
    contest: Contest
    choice: Candidate
    setting: Setting

    @property
    def is_held_out(self) -> bool:
        return bool(self.contest.scores) and self.contest.folds.holds_out

    @property
    def optimism(self) -> float:
        return self.contest.optimism[self.choice.source]

    @lazy
    def _rows(self) -> tuple[Batch, Floats]:
        # The contest's rows follow the pilot, from which a stated model may lie far.
        is_apart = self.setting.is_textbook and self.setting.errors
        return self.contest.held_out(self.choice, self.data if is_apart else None)

    def in_folds(self, model: Fitted) -> Misses:
        """`model` is the solved one, with any bounds that hold its predictions."""
        rows, fitted = self._rows
        y, weights = own_units(self.solved, rows)
        is_forward = self.contest.folds.is_forward
        final = self._final(rows) if is_forward else model.polynomial(rows.x)
        if self.solved.link.name != "identity":
            fitted = fitted - self.setting.errors.shift * (1 - self._unknown)
            # One step from the pilot can overshoot, which a link would magnify.
            margin = np.ptp(final) / 4
            fitted = np.clip(fitted, final.min() - margin, final.max() + margin)
        return self._misses(rows, squared_errors(model, fitted, y) * self.optimism, weights, final)

    def _misses(self, rows: Batch, squares: Floats, weights: Floats, final: Floats) -> Misses:
        if self.solved.info.loss == "huber":
            noise = np.maximum(self.noise(rows, final), 1e-100)
            shares = counted_shares(np.sqrt(squares * weights) / np.sqrt(noise))
            squares, weights = squares * shares, weights * (shares > 0)
        return Misses(rows, squares, weights, final)

    def of_rows(self, model: Fitted) -> Misses:
        """Each of some rows is left out, by its leverage. Its subject's other rows stay in."""
        subjects, rows = self.subjects, self.data.rows.sample(LEARNT_ROWS)
        assert model.effects is not None
        numbers, (y, weights) = numbers_in(subjects.keys, rows.groups), own_units(model, rows)
        final = model.polynomial(rows.x) + model.effects(numbers)
        left = 1 - subjects.leverages(self.solved.uncertainty, rows, numbers)
        squares = squared_errors(model, final, y) * self.optimism / np.maximum(left**2, 1e-30)
        return self._misses(rows, squares, weights, final)

    def of_known(self, misses: Misses) -> Misses:
        """Without the rows that are their subject's only one, which is new when they are out."""
        groups = self.data.groups
        assert groups is not None
        kept = np.flatnonzero(groups.counts[numbers_in(groups.keys, misses.rows.groups)] > 1)
        return Misses(misses.rows.take(kept), *(values[kept] for values in misses[1:]))

    @lazy
    def subjects(self) -> Subjects:
        return Subjects.of(self.solved.polynomial, self.data)

    @lazy
    def _unknown(self) -> Floats:
        """For each held-out row, the share of its subject's effect that its fold does not know."""
        returning = self.contest.searchers[self.choice.source].scorers.returning
        shares = [each.shrinking / self.data.subject_variance for each in returning]
        return np.concatenate(shares) if shares else np.ones(len(self._rows[0]))

    def _final(self, rows: Batch) -> Floats:
        """The fit that the noise of these rows follows."""
        final, errors = self.solved.polynomial(rows.x), self.setting.errors
        if not self.data.subject_variance or errors.link.is_binary:
            return final
        subjects = self.subjects
        return final + subjects.means[numbers_in(subjects.keys, rows.groups)] - errors.shift

    def noise(self, rows: Batch, final: Floats) -> Floats:
        """The variance of each at a weight of 1, in units of σ². `final` is the fit there."""
        model = self.solved
        if not model.noise:
            return model.link.variance(final) * np.ones(len(rows))
        learnt = model.noise(rows.measured[2], final) * model.noise.gaps(model.columns, rows.x)
        return model.link.variance(final) * learnt

    @lazy
    def residuals(self) -> tuple[Batch, Floats, Floats, Floats]:
        """For some held-out rows: their squared errors, and the variances of their noise and of the
        fit there, in units of σ². All are on the polynomial's scale."""
        model, (rows, fitted) = self.solved, self._rows
        weights = own_units(model, rows)[1]
        kept = np.flatnonzero(weights)[:: -(-len(rows) // _JUDGED_ROWS)]
        final = self._final(rows := rows.take(kept))
        noise = self.noise(rows, final) / weights[kept]
        if model.link.name != "identity":
            noise /= np.maximum(model.link.slope(final), 1e-100) ** 2
        noise, y = np.maximum(noise, 1e-100), rows.y
        if model.link.name == "log" and not model.noise:
            # Rows near 0 have no weight, so the pilot's line through them may be decades away.
            y, precisions, settings = rows.measured
            y, precisions = working(model.link, EVEN, y, precisions, settings, final)
            y, noise = y + self.setting.errors.shift, 1 / np.maximum(precisions, 1e-200)
        unit = replace(model.uncertainty, sigma=1.0).variance(rows.x)
        # A fit that has not seen a row is less sure of it, by 1/(1 − leverage).
        spread = 1 / rows.weights_or_ones() + self.data.subject_variance
        unit /= np.maximum(1 - unit / spread, 1e-8)
        if self.contest.folds.is_forward:  # An effect makes up for the polynomial's error too.
            unit = (unit + self.data.subject_variance) * self._unknown[kept]
        return rows, np.square(y - fitted[kept]), noise, unit
