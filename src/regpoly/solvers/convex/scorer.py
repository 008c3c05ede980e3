"""How a search scores fits by a loss, on rows that they have not seen."""

from collections.abc import Iterable

import numpy as np

from regpoly.support.compiled import Floats


class LossScorer:
    """The weighted mean squared error. Every score is a square, so its root has the target's units.

    `y` and `weights` run over the held-out rows of every split in turn. `pilots` yields plain fits'
    predictions of them, fits × rows, at ever higher degrees; it costs nothing until it is read.
    """

    by_worst = False
    """Whether the worst row decides a fold's score, and the worst fold a candidate's."""

    def __init__(
        self, y: Floats, weights: Floats | None, pilots: Iterable[Floats], tolerance: float | None
    ) -> None:
        self.targets, self._weights = y, weights

    def __call__(self, rows: slice, fitted: Floats) -> Floats:
        """A score for each row of `fitted`, which predicts these of the held-out rows."""
        weights = None if self._weights is None else self._weights[rows]
        return np.average((fitted - self.targets[rows]) ** 2, axis=1, weights=weights)
