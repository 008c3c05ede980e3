"""The next runs of an experiment: those that most lower the average variance of predictions.

With φ the whitened terms, the fit's error has the covariance φ(a)·C·φ(b), where C is at first the
identity. A run s with the noise v takes C·φₛφₛᵀ·C / (v + φₛᵀCφₛ) off C, whatever it measures. Runs
are added greedily, and then each is exchanged for the best there is, as in Fedorov's method.
"""

from collections import namedtuple
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from regpoly.analysis.measurements import ruled_weights
from regpoly.analysis.optimizing.box import Box
from regpoly.analysis.optimizing.region import Region, Response
from regpoly.analysis.refusals import refuse_overflow, require_spread
from regpoly.fitted.fitted import Fitted
from regpoly.predict.points import Points, working_noise
from regpoly.predict.precision import average_weight
from regpoly.predict.ranges import shown
from regpoly.support.checks import is_whole, require
from regpoly.support.compiled import Floats
from regpoly.support.records import Records

_POINTS, _MOST_RUNS, _EXCHANGES = 4_000, 1_000, 3


class Runs(Records[Any]):
    def cells(self, row: Any) -> list[str]:
        return list(map(shown, row))


def next_runs(model: Fitted, count: int, bounds: Mapping[str, Any] | None) -> Runs:
    require(is_whole(count, 1) and count <= _MOST_RUNS, "n", f"from 1 to {_MOST_RUNS:,}", count)
    spread = require_spread(model, "it is equally unsure everywhere")
    # The choice does not depend on σ, which a saturated design does not know.
    model = replace(model, uncertainty=replace(model.uncertainty, sigma=1.0))
    region, generator = Region([model], bounds), np.random.default_rng(1)
    levels = {name: generator.choice(each, _POINTS) for name, each in region.factors.items()}
    response, uses = Response(model, region, levels), _uniform(region.box, generator)

    def whitened(rows: Points) -> Floats:
        """φ, as terms × rows."""
        terms = np.vstack([spread.whitened(rows.x), np.full(len(rows.x), float(spread.intercept))])
        return terms / np.sqrt(model.uncertainty.weight)

    # Round settings. The best are often corners and middles, so half have three levels.
    offered = region.box.samples(_POINTS, np.resize([2, 20, 2, 200], (_POINTS, 1)))
    rows, fitted = response.rows(offered), response(offered)
    weights = ruled_weights(model, rows)
    with np.errstate(all="ignore"):
        noise = working_noise(model, rows, fitted)
        noise /= average_weight(model) if weights is None else weights
        used = whitened(response.rows(uses)) * model.scale.slope(response(uses))
        terms = whitened(rows)
    refuse_overflow(terms, used)
    chosen, left = _chosen(terms, np.asarray(np.linalg.qr(used.T, "r")), noise, count)
    region.warn_of_range(list(offered[chosen]))
    # Columns may have any name, which a plain named tuple's fields may not.
    run = type("Run", (namedtuple("Run", region.names, rename=True),), {"_fields": region.names})
    at = [region.inputs(offered[c], {n: str(v[c]) for n, v in levels.items()}) for c in chosen]
    note = f"They would leave {left:.1%} of the average variance of predictions within the bounds."
    return Runs([run(*inputs.values()) for inputs in at], [note])


def _uniform(box: Box, generator: np.random.Generator) -> Floats:
    points = generator.uniform(box.low, box.high, (_POINTS, len(box.low)))
    if (free := box.shares & (box.low < box.high)).any():
        blends = generator.dirichlet(np.ones(free.sum()), 50 * _POINTS)
        blends = box.low[free] + blends * (box.total - box.low[box.shares].sum())
        # Those within the bounds come first. If they are too few, others are brought within.
        is_over = (blends > box.high[free]).any(axis=1)
        points[:, free] = blends[np.argsort(is_over, kind="stable")[:_POINTS]]
    return box.admitted(points)


def _chosen(terms: Floats, root: Floats, noise: Floats, count: int) -> tuple[list[int], float]:
    """The runs, and the share of the variance that they leave. `root` is that of Σ φφᵀ in use."""
    # A rule may give a run no noise at all, and such a run could not be taken out again.
    noise = np.maximum(noise, 1e-6 * np.square(terms).sum(axis=0) + 1e-300)
    spread, felt, whole = terms.copy(), root @ terms, float(np.square(root).sum())  # Cφ, root·Cφ

    def change(run: int, sign: int) -> float:
        """Add a run, or with −1 take it out. Returns the variance that this removes."""
        covariances = terms[:, run] @ spread
        size = sign * noise[run] + covariances[run]
        gain = float(felt[:, run] @ felt[:, run] / size)
        for matrix in spread, felt:
            matrix -= np.outer(matrix[:, run], covariances / size)
        return gain

    chosen, left = list[int](), whole
    for step in range(count * (1 + _EXCHANGES)):
        if step >= count:
            left -= change(chosen.pop(0), -1)
        gains = np.einsum("tr,tr->r", felt, felt) / (noise + np.einsum("tr,tr->r", terms, spread))
        chosen.append(int(gains.argmax()))
        left -= change(chosen[-1], 1)
    return chosen, left / (whole or 1.0)
