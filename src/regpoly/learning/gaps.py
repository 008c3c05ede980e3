"""The noise of a row with a gap: what the missing input would have explained is part of it."""

from dataclasses import replace

import numpy as np

from regpoly.axes import coding, spans_of
from regpoly.fitted.noise import Gaps
from regpoly.learning.noise import LEAST_CHANGE
from regpoly.learning.posterior import Posterior, Study
from regpoly.support.compiled import Floats

# A few gaps say little of their own noise, so what the fit expects of it counts as so many more.
_EXPECTED_ROWS = 3.0
_SHUFFLED_ROWS, _STEPS = 256, 30


def learnt_gaps(study: Study, posterior: Posterior, known: Gaps, is_kept: np.ndarray) -> Gaps:
    """Variance components of the held-out residuals, of a fit that was weighted by the `known`."""
    columns, members = study.functions.columns, posterior.members
    used = set(study.functions.input[members[members >= 0]].tolist())
    gappy = {
        position: study.x[is_kept, v]
        for position, v in coding.gap_variables(columns).items()
        if position in used and not study.x[:, v].all()
    }
    if not gappy:
        return Gaps()
    weights = posterior.response.weights * known(columns, study.x)
    squares = (weights * posterior.left_out**2)[is_kept]
    expected = weights.mean() * np.array([_explained(study, posterior, at) for at in gappy])
    parts = _components(np.array([np.ones(len(squares)), *gappy.values()]), squares, expected)
    shares = zip(gappy, (parts[1:] / parts[0]).tolist(), strict=True)
    return Gaps(tuple(pair for pair in shares if 1 + pair[1] > (1 + LEAST_CHANGE) ** 2))


def _explained(study: Study, posterior: Posterior, position: int) -> float:
    """The variance of the fit along one input, from rows that exchange their values of it."""
    columns = study.functions.columns
    whole = np.flatnonzero(study.x[:, coding.gap_variables(columns)[position]] == 0)
    rows, others = np.random.default_rng(0).choice(whole, (2, _SHUFFLED_ROWS))
    x, span = study.x[rows], spans_of(columns)[position]
    x[:, span] = study.x[others, span]
    changes = posterior.coef @ replace(study, x=x).expanded(posterior.members)[1]
    return float(np.square(changes - posterior.fitted[rows]).mean() / 2)


def _components(design: Floats, squares: Floats, expected: Floats) -> Floats:
    """The likeliest variances that add up, as `design` says, to those of the rows.

    The first is the noise itself, and each of the others has an `expected` size.
    """
    size = squares.mean() + expected.max() or 1.0
    squares, expected = squares / size + 1e-12, expected / size
    parts = np.append(squares.mean(), expected + 1e-12)
    for _ in range(_STEPS):
        precisions, with_one = 1 / (parts @ design), parts[0] + parts[1:]
        shown, allowed = design @ (squares * precisions**2), design @ precisions
        shown[1:] += _EXPECTED_ROWS * (parts[0] + expected) / with_one**2
        allowed[1:] += _EXPECTED_ROWS / with_one
        parts = np.maximum(parts * shown / allowed, 1e-12)
    return parts
