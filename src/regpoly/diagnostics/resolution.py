"""How finely values were recorded. An error within that says nothing against a model."""

import numpy as np

from regpoly.support.compiled import Floats

# Arithmetic alone leaves errors of about this share of the largest value.
_ARITHMETIC = 1e-11
_MOST_DIGITS = 12


def steps(values: Floats) -> Floats:
    """For each value, the step of its last digit: by decimals, digits or single precision."""
    sizes = np.abs(values)
    if not sizes.any():
        return sizes
    exponents = np.floor(np.log10(np.where(sizes > 0, sizes, sizes.max())))
    found = np.full(len(values), _ARITHMETIC * sizes.max())
    for leading in (exponents, exponents.max()):
        found = np.maximum(found, _coarsest(sizes, 10.0**leading))
    if sizes.max() < 1e38 and (sizes.astype(np.float32) == sizes).all():
        found = np.maximum(found, 2.0**-21 * sizes.max())
    return found


def _coarsest(sizes: Floats, step: Floats) -> Floats:
    """`step`, divided by ten until every size is a whole number of it; 0 if that never comes."""
    for _ in range(_MOST_DIGITS):
        counts = sizes / step
        if (np.abs(counts - np.rint(counts)) <= 1e-14 * counts + 1e-9).all():
            return step
        step = step / 10
    return 0 * step
