"""Subjects that a fold has trained on, and meets again in the later rows that it holds out."""

from collections.abc import Callable

import numpy as np

from regpoly.rows.batches import Batch
from regpoly.rows.keys import places_in
from regpoly.summary.subjects import shrinking, subject_sums
from regpoly.support.compiled import Floats
from regpoly.support.totals import totals_by


class Returning:
    def __init__(self, train: Batch, test: Batch, ratio: float) -> None:
        assert train.groups is not None and test.groups is not None
        keys, self._subjects = np.unique(train.groups, return_inverse=True)
        self._train, self._places, self._count = train, places_in(keys, test.groups), len(keys)
        # A last place, with no rows, is for a stranger.
        weights = totals_by(self._subjects, train.weights_or_ones(), self._count + 1)
        self.shrinking = shrinking(ratio, weights)[self._places]
        """For each held-out row, the variance of its subject's effect, in units of σ²."""

    def effects(self, fit: Callable[[Floats], Floats]) -> Floats:
        """Fits × held-out rows: those that the earlier rows give them."""
        train = self._train
        residuals = np.atleast_2d(train.y - fit(train.x))
        pulls = subject_sums(residuals, train.weights_or_ones(), self._subjects, self._count + 1)
        return pulls[:, self._places] * self.shrinking
