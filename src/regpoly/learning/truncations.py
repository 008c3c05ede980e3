"""Which powers of each input the rows cannot see."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.polynomial.polynomial import polyvander

from regpoly.axes import Column, Number, coding
from regpoly.fitted.truncation import Truncation
from regpoly.polynomial import Polynomial
from regpoly.support.compiled import Floats

# A power is unseen if lower ones match it on the rows to this share of their best match between.
_UNSEEN = 0.01
# The derivatives of a higher order are all noise.
_HIGHEST = 6


def truncations_of(
    columns: Sequence[Column], polynomial: Polynomial, settings: Floats
) -> Iterator[Truncation]:
    """From a sample of the rows."""
    monomials, variables = polynomial.nonzero()[0], coding.variables_of(columns)
    for position, span in enumerate(coding.spans_of(columns)):
        top = int((monomials == span.start).sum(axis=1).max(initial=0))
        if not top or not isinstance(columns[position], Number):
            continue
        variable = variables[span.start]
        centre, half = (variable.low + variable.high) / 2, (variable.high - variable.low) / 2
        u = (variable.of(np.unique(settings[:, position])) - centre) / half
        powers = polyvander(u, min(top + 1, _HIGHEST))
        for power in range(2, powers.shape[1]):
            unseen = np.append(-np.linalg.lstsq(powers[:, :power], powers[:, power])[0], 1.0)
            # Over the whole range the best match is Chebyshev's, which misses by 2^(1 − power).
            if np.abs(powers[:, : power + 1] @ unseen).max() < _UNSEEN * 2.0 ** (1 - power):
                yield Truncation(span.start, centre, half, tuple(unseen.tolist()))
                break
