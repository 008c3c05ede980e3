"""Laws that are straight under a link: exponentials, logistic curves and power laws."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import orth

from regpoly.axes import Link
from regpoly.polynomial import Basis
from regpoly.polynomial.expansion import expand
from regpoly.support.compiled import Floats
from regpoly.terms import Family


class Law(NamedTuple):
    link: Link
    is_logged: bool
    """Whether it is straight in the logarithms of the positive inputs."""

    def perplexity(self, x: Floats, y: Floats, weights: Floats) -> float:
        """Roughly that of its fit, from a line through the linked targets. Their noise is even
        either before the link or after it."""
        linked, shares, found = self.link.forward(y), weights / weights.mean(), []
        slopes = self.link.slope(linked)
        for power in (0, 1):
            roots = np.sqrt(shares) * (slopes / slopes.max()) ** (1 - power)
            with np.errstate(all="ignore"):
                fitted = linked - left_out(x, linked, roots, 1) / roots
                logs = power * np.log(self.link.slope(fitted))
                misses = (y - self.link.inverse(fitted)) * np.exp(logs.mean() - logs)
                found.append(np.mean(shares * misses**2))
        return float(np.fmin.reduce(found, initial=np.inf))


def left_out(x: Floats, y: Floats, roots: Floats, degree: int) -> Floats:
    """Each row's error under least squares on the others, times the root of its weight."""
    basis, y = Basis.spanning(x.mean(axis=0), x.min(axis=0), x.max(axis=0)), y * roots
    span = orth(expand(Family.complete(x.shape[1], degree).terms(degree), basis, x, roots).T)
    return (y - span @ (y @ span)) / np.maximum(1 - np.vecdot(span, span), 1e-9)
