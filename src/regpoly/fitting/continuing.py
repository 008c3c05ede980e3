"""Errors on later rows or new subjects, of fits that go on past their ends as a model would."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from msgspec import structs

from regpoly.axes import Factor
from regpoly.learning.trends import trends_of
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.search.scoring import Scorers
from regpoly.solvers.problem import Solutions
from regpoly.summary.subjects import unshared
from regpoly.support.compiled import Floats

_TREND_ROWS = 2_000


def continued_errors(data: Dataset, scorers: Scorers, fits: Iterable[Floats]) -> Floats:
    if not scorers.returning and data.target_transform.is_identity:
        fits = map(partial(_unshared, data.subject_variance), scorers.held_out, fits)
    pairs = zip(fits, scorers.of_predictions(), strict=True)
    inverse = data.target_transform.inverse
    return np.array([score(inverse(fitted)[None])[0] for fitted, score in pairs])


def _unshared(ratio: float, rows: Batch, fitted: Floats) -> Floats:
    """With the part of its misses that a subject's rows share, which a summary leaves out too."""
    misses = (rows.y - fitted)[None]
    return rows.y - unshared(misses, rows.weights_or_ones(), rows.groups, ratio)[0]


def continued(data: Dataset, scorers: Scorers, found: Sequence[Solutions]) -> Iterator[Floats]:
    """Each fold's fit at its held-out rows: held at the ends of its own, with its trends."""
    curved = [v for v, variable in enumerate(data.variables) if variable.highest_power > 1]
    for at, (solutions, test) in enumerate(zip(found, scorers.held_out, strict=True)):
        polynomial = solutions.scaling.polynomial(solutions.phi[0])
        train = scorers.training(at).sampled().held("")
        x, settings, columns = np.array(test.x), train.measured[2], list(data.columns)
        x[:, curved] = np.clip(
            x[:, curved], train.x[:, curved].min(axis=0), train.x[:, curved].max(axis=0)
        )
        fitted = polynomial(x) + scorers.effects(at, polynomial)[0]
        low, high, asked = settings.min(axis=0), settings.max(axis=0), test.measured[2]
        is_passed = ((asked < low) | (asked > high)).any(axis=0) & (low < high)
        passed = [p for p, c in enumerate(columns) if is_passed[p] and not isinstance(c, Factor)]
        for p in passed:
            columns[p] = structs.replace(columns[p], low=float(low[p]), high=float(high[p]))
        few = settings[:: -(-len(settings) // _TREND_ROWS)]
        for trend in trends_of(columns, polynomial, few, passed):
            fitted += trend(asked[:, trend.position])
        yield fitted
