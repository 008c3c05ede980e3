"""Laws that a link makes straight, or nearly: exponentials, logistic curves and power laws."""

from typing import NamedTuple

import numpy as np

from regpoly.axes import Link
from regpoly.polynomial import Basis
from regpoly.polynomial.expansion import expand
from regpoly.summary.precision import EPS
from regpoly.support import lapack
from regpoly.support.compiled import Floats
from regpoly.terms import Family


class Law(NamedTuple):
    link: Link
    is_logged: bool
    """Whether it is straight in the logarithms of positive inputs."""
    is_relative: bool = False
    """Whether its noise is taken to go as the mean, which few rows cannot teach over decades."""


def left_out(x: Floats, y: Floats, roots: Floats, degree: int) -> Floats:
    """Each row's error under least squares on the others, times the root of its weight."""
    basis, y = Basis.spanning(x.mean(axis=0), x.min(axis=0), x.max(axis=0)), y * roots
    terms = Family.complete(x.shape[1], degree).terms(degree)
    # As SciPy's orth, which is half of this function's time on a few rows.
    span, sizes, _ = lapack.svd(expand(terms, basis, x, roots).T)
    span = span[:, sizes > EPS * max(len(x), len(terms)) * sizes[0]]
    return (y - span @ (y @ span)) / np.maximum(1 - np.vecdot(span, span), 1e-9)
