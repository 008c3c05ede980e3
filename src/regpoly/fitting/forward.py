"""Errors on later rows, of fits that are continued past their own as a model would be."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import structs

from regpoly.axes import Date
from regpoly.learning.trends import trends_of
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.search.scoring import Scorers
from regpoly.solvers.problem import Solutions
from regpoly.support.compiled import Floats


def forward_errors(data: Dataset, scorers: Scorers, found: Sequence[Solutions]) -> Floats:
    pairs = zip(continued(data, scorers, found), scorers.of_predictions(), strict=True)
    inverse = data.target_transform.inverse
    return np.array([score(inverse(fitted)[None])[0] for fitted, score in pairs])


def continued(data: Dataset, scorers: Scorers, found: Sequence[Solutions]) -> Iterator[Floats]:
    """Each fold's fit at its held-out rows: held at the ends of its own, with its trend in time."""
    curved = [v for v, variable in enumerate(data.variables) if variable.highest_power > 1]
    for at, (solutions, test) in enumerate(zip(found, scorers.held_out, strict=True)):
        polynomial = solutions.scaling.polynomial(solutions.phi[0])
        train: Batch = scorers.training(at).sampled().sample(2_000)
        x, settings, columns = np.array(test.x), train.measured[2], list(data.columns)
        x[:, curved] = np.clip(
            x[:, curved], train.x[:, curved].min(axis=0), train.x[:, curved].max(axis=0)
        )
        fitted = polynomial(x) + scorers.effects(at, polynomial)[0]
        dates = [
            p
            for p, column in enumerate(columns)
            if isinstance(column, Date) and np.ptp(settings[:, p])
        ]
        for p in dates:
            columns[p] = structs.replace(
                columns[p], low=float(settings[:, p].min()), high=float(settings[:, p].max())
            )
        for trend in trends_of(columns, polynomial, settings, dates):
            fitted += trend(test.measured[2][:, trend.position])
        yield fitted
