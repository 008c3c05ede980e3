"""Generalised least squares for rows that share a random effect with the others of their subject.

With τ the effect's variance over that of a row of weight 1, and W a subject's weight, taking the
share 1 − 1/√(1 + τW) of the subject's mean off each of its rows leaves their errors independent.
"""

import numpy as np

from regpoly.support.compiled import INTS, MATRIX, MATRIX_OUT, VECTOR, Floats, Ints, kernel
from regpoly.support.totals import totals_by


def subject_sums(block: Floats, root: Floats, subjects: Ints, count: int) -> Floats:
    """Σ w·column for each subject, of a block that is √w times columns × rows."""
    sums = np.zeros((len(block), count))
    _add_up(
        np.ascontiguousarray(block),
        np.ascontiguousarray(root),
        subjects.astype(np.int64, copy=False),
        sums,
    )
    return sums


@kernel(MATRIX, VECTOR, INTS, MATRIX_OUT)
def _add_up(block: Floats, root: Floats, subjects: Ints, sums: Floats) -> None:
    for column in range(len(block)):
        for row in range(len(root)):
            sums[column, subjects[row]] += block[column, row] * root[row]


def shrinking(ratio: float, weights: Floats) -> Floats:
    """For subjects of these weights: what takes the sum of one's weighted residuals to its effect.
    It is also the variance of that effect, in units of σ²."""
    return ratio / (1 + ratio * weights)


def unshared(values: Floats, weights: Floats, keys: Floats | None, ratio: float) -> Floats:
    """Columns × rows that are all at hand, each less its subject's shared part."""
    if keys is None or not ratio:
        return values
    distinct, subjects = np.unique(keys, return_inverse=True)
    sums = subject_sums(values, weights, subjects, len(distinct))
    return values - (sums * shared_shares(totals_by(subjects, weights), ratio))[:, subjects]


def shared_shares(weights: Floats, ratio: float) -> Floats:
    """For subjects of these weights: the share of one's sums to take off each of its rows."""
    return (1 - 1 / np.sqrt(1 + ratio * weights)) / np.maximum(weights, 1e-300)
