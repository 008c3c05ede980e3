"""How well fits predict the rows that a split holds out, in the target's own units."""

from collections.abc import Callable
from functools import partial

import numpy as np

from regpoly.columns import Power
from regpoly.rows.batches import Batch, joined
from regpoly.solvers.columns import predictions
from regpoly.solvers.plan import Plan
from regpoly.solvers.problem import Solutions
from regpoly.summary.parts import Partition
from regpoly.summary.precision import NeedsRoot
from regpoly.summary.store import Summaries
from regpoly.support.compiled import Floats
from regpoly.support.lazy import lazy
from regpoly.terms import Terms

Scorer = Callable[[Solutions], Floats]
"""The weighted mean squared error of each fit."""

_SCORED_ROWS = 100_000
_GOLDEN = 0.6180339887498949


class Scorers:
    """A summary scores exactly. Where the error is no sum of squares of its terms, rows do."""

    def __init__(self, summaries: Summaries) -> None:
        self._summaries = summaries

    def of(self, part: int, plan: Plan) -> Scorer:
        transform = self._summaries.data.target_transform
        if plan.wide or not transform.is_identity:
            return partial(_on_rows, self._rows[part], transform)
        return _OnSummary(self._summaries, part, plan.terms.tree)

    @lazy
    def _rows(self) -> list[Batch]:
        """Of each part: all its rows, or of very many an even share."""
        rows = self._summaries.data.rows
        pick = partial(_thinned, self._summaries.partition, min(_SCORED_ROWS / rows.count, 1.0))
        parts = rows.reduce(pick, _appended, "Setting rows aside")
        return [joined(pieces) for pieces in parts]


def _thinned(partition: Partition, share: float, batch: Batch) -> list[list[Batch]]:
    kept = (batch.start + np.arange(len(batch))) * _GOLDEN % 1 < share
    return [
        [batch.take(rows[kept[rows]] if kept[rows].any() else rows[:1])] if len(rows) else []
        for rows in partition.members(batch)
    ]


def _appended(a: list[list[Batch]], b: list[list[Batch]]) -> list[list[Batch]]:
    return [first + second for first, second in zip(a, b, strict=True)]


def _on_rows(batch: Batch, transform: Power, solutions: Solutions) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        fitted = predictions(solutions.scaling, solutions.phi, batch.x)
        misses = transform.inverse(fitted) - transform.inverse(batch.y)
        return np.average(misses**2, axis=1, weights=batch.weights)


class _OnSummary:
    def __init__(self, summaries: Summaries, part: int, tree: Terms) -> None:
        self._summary = partial(summaries.summary, (part,), tree)
        self._quick = self._summary()

    def __call__(self, solutions: Solutions) -> Floats:
        scaling, summary = solutions.scaling, self._quick
        coef = np.zeros((len(summary.terms), len(solutions.phi)))
        constant, others = scaling.coefficients(solutions.phi)
        coef[0], coef[scaling.ids] = constant, others.T
        try:
            return summary.squared_errors(scaling.basis, coef) / summary.weight
        except NeedsRoot:
            return self._summary(precise=True).squared_errors(scaling.basis, coef) / summary.weight
