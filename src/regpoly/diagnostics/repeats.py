"""Targets pooled over the rows that share all their inputs, for pure error."""

from dataclasses import dataclass

import numpy as np

from regpoly.fitted.adequacy import Repeats
from regpoly.rows.keys import keys_of
from regpoly.support.compiled import Floats
from regpoly.support.totals import totals_by

MAX_SETTINGS = 10_000


@dataclass(frozen=True)
class Pooled:
    """For each setting its rows, their weight, their mean, and their squares about it."""

    keys: Floats
    rows: Floats
    weights: Floats
    means: Floats
    scatters: Floats

    @classmethod
    def of(cls, x: Floats, weights: Floats, y: Floats) -> "Pooled | None":
        """None past MAX_SETTINGS."""
        few = slice(MAX_SETTINGS + 1)  # Measured inputs show in these that they are too many.
        if len(x) > 2 * few.stop and cls.of(x[few], weights[few], y[few]) is None:
            return None
        return cls(keys_of(x), np.ones(len(x)), weights, y, np.zeros(len(x)))._combined()

    def merge(self, other: "Pooled") -> "Pooled | None":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Pooled(*map(np.concatenate, pairs))._combined()

    def _combined(self) -> "Pooled | None":
        if (count := np.count_nonzero(np.diff(np.sort(self.keys))) + 1) > MAX_SETTINGS:
            return None
        if count >= len(self.keys):
            return self
        keys, firsts, setting = np.unique(self.keys, return_index=True, return_inverse=True)
        # About each setting's first entry, so that rows which agree have no scatter at all.
        gaps = self.means - self.means[firsts][setting]
        weights = totals_by(setting, self.weights)
        shifts = totals_by(setting, self.weights * gaps) / weights
        scatters = self.scatters + self.weights * np.square(gaps - shifts[setting])
        rows, means = totals_by(setting, self.rows), self.means[firsts] + shifts
        return Pooled(keys, rows, weights, means, totals_by(setting, scatters))

    def repeats(self, residual_squares: float) -> Repeats | None:
        if not (freedom := int(self.rows.sum()) - len(self.rows)):
            return None
        pure, identical = float(self.scatters.sum()), int((self.rows - 1) @ (self.scatters == 0))
        return Repeats(freedom, pure, max(residual_squares - pure, 0.0), identical)
