"""Sums by label."""

import numpy as np

from regpoly.support.compiled import Floats, Ints


def totals_by(labels: Ints, values: Floats, count: int = 0) -> Floats:
    """For each label from 0, and for at least `count` of them."""
    return np.asarray(np.bincount(labels, values, count), np.float64)
