"""Which powers and pieces of each input the rows cannot see, or cannot rule out."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.polynomial.polynomial import polyvander

from regpoly.axes import Column, Number, Variable, coding
from regpoly.basis.legendre import HIGHEST_DEGREE
from regpoly.fitted.bridges import Bridges, corners_of
from regpoly.fitted.truncation import Truncation
from regpoly.polynomial import Polynomial
from regpoly.support.compiled import Floats

# A power is unseen if lower ones match it on the rows to this share of their best match between.
_UNSEEN = 0.01


def truncations_of(
    columns: Sequence[Column], polynomial: Polynomial, settings: Floats, precision: float
) -> Iterator[Truncation]:
    """From a sample of the rows. `precision` is that of their mean, if the fit goes on as it is."""
    monomials, variables = polynomial.nonzero()[0], coding.variables_of(columns)
    for position, span in enumerate(coding.spans_of(columns)):
        top = int((monomials == span.start).sum(axis=1).max(initial=0))
        if not top or not isinstance(columns[position], Number):
            continue
        variable = variables[span.start]
        centre, half = (variable.low + variable.high) / 2, (variable.high - variable.low) / 2
        values, counts = np.unique(settings[:, position], return_counts=True)
        powers = polyvander((variable.of(values) - centre) / half, min(top, HIGHEST_DEGREE) + 1)
        root = np.asarray(np.linalg.qr(powers, "r"))
        for power in range(2, min(powers.shape[1], len(values) + 1)):
            unseen = np.append(-np.linalg.solve(root[:power, :power], root[:power, power]), 1.0)
            # Over the whole range the best match is Chebyshev's, which misses by 2^(1 − power).
            misses = powers[:, : power + 1] @ unseen
            if np.abs(misses).max() < _UNSEEN * 2.0 ** (1 - power):
                yield Truncation(span.start, centre, half, tuple(unseen.tolist()))
                break
            if power > top and precision:
                # Its estimate was about a standard error from zero, and is as far from the truth.
                shown = precision * np.average(np.square(misses), weights=counts) / 2
                yield Truncation(span.start, centre, half, tuple(unseen.tolist()), float(shown))


def bridges_of(column: Column, position: int, values: Floats) -> Bridges | None:
    """For an input with hats, and a sample of its values: the gaps that are most of a piece."""
    hinges, corners = corners_of(column, position)
    if not hinges:
        return None
    values = np.unique(Variable(position, column).of(values))
    low, high = values[:-1], values[1:]
    is_bare = 2 * (high - low) > np.diff(corners)[corners[1:-1].searchsorted((low + high) / 2)]
    stretches = tuple(zip(low[is_bare].tolist(), high[is_bare].tolist(), strict=True))
    return Bridges(position, stretches) if stretches else None
