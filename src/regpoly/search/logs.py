"""Which inputs to take the logarithm of."""

from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from regpoly.axes import LOG, Column, Number
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.search.folds import Folds
from regpoly.search.rules import best_of
from regpoly.search.search import Searcher
from regpoly.spec import Spec
from regpoly.summary.store import Summaries
from regpoly.support.compiled import Floats

_SKEWED = 0.5
_TRIAL_TERMS = 500
# A logarithm is kept if it cuts the squared error to this share.
_SHARE = 0.98


def with_chosen_logs(data: Dataset, spec: Spec, folds: Folds) -> Dataset:
    candidates = _skewed_and_positive(data)
    if not candidates:
        return data
    # Each trial is a search of its own, so it uses the quickest penalty and fewer terms.
    trial = replace(spec, descent=None)
    if spec.alphas is None and spec.penalty == "auto":
        trial = replace(trial, penalty="ridge")

    def error(data: Dataset) -> float:
        outcome = Searcher(trial, folds, Summaries(data, folds, spec.intercept)).search(
            _TRIAL_TERMS
        )
        return best_of(outcome.scores, outcome.floor).mean_mse + outcome.floor

    best, lowest = data, error(data)
    for position in candidates:
        columns: list[Column] = list(best.columns)
        columns[position] = structs.replace(columns[position], transform=LOG)
        logged = data.recoded(columns)
        if (with_log := error(logged)) < _SHARE * lowest:
            best, lowest = logged, with_log
    return best


def _skewed_and_positive(data: Dataset) -> list[int]:
    """Positions of the inputs with a long right tail, the most skewed first."""
    extent = data.extent
    width = np.where(extent.high > extent.low, extent.high - extent.low, 1.0)[:-1]
    work = partial(_central_sums, extent.mean[:-1], width)
    second, third = data.rows.reduce(work, lambda a, b: a + b, "Measuring skew") / extent.weight
    skew = third / np.maximum(second, 1e-200) ** 1.5
    # On two values a logarithm only changes the units, and such an input has this skew exactly.
    low, high = (extent.low - extent.mean)[:-1] / width, (extent.high - extent.mean)[:-1] / width
    two_valued = np.isclose(second, -low * high, rtol=1e-9, atol=0)
    return [
        data.variables[v].position
        for v in np.argsort(-skew, kind="stable")
        if isinstance(column := data.variables[v].column, Number)
        and data.variables[v].is_plain
        and not column.extras
        and column.low > 0
        and skew[v] > _SKEWED
        and not two_valued[v]
    ]


def _central_sums(mean: Floats, width: Floats, batch: Batch) -> Floats:
    deviation = (batch.x - mean) / width
    square, weights = deviation * deviation, np.ascontiguousarray(batch.weights_or_ones())
    return np.array([weights @ square, weights @ (square * deviation)])
