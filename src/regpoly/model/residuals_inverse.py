"""The input that a curve gives back for each measured standard."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.polynomial import Chebyshev
from scipy.optimize.elementwise import find_root

from regpoly.columns import variables_of
from regpoly.support.compiled import Floats

if TYPE_CHECKING:
    from regpoly.model.model import Model


def back_calculated(model: "Model", x: Floats, y: Floats) -> Floats:
    """For each row, the input at which the polynomial is y. NaN where there is none.

    It is sought on the row's own branch of the curve, which may run on beyond the training range:
    half the readings of the lowest standard lie below it.
    """
    variable, polynomial = variables_of(model.columns)[0], model.polynomial
    low, high = variable.low, variable.high
    found, rows = np.full(len(x), np.nan), np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if not (polynomial.terms.degree and low < high and len(rows)):
        return found

    def miss(at: Floats, wanted: Floats | float = 0.0) -> Floats:
        return polynomial(at.reshape(-1, 1)).reshape(at.shape) - wanted

    turns = Chebyshev.interpolate(miss, polynomial.terms.degree, [low, high]).deriv().roots()
    reach = 0.0 if variable.held else 1e3 * (high - low)
    turns = turns[np.isreal(turns)].real
    turns = turns[(turns > low - reach) & (turns < high + reach)]
    knots = np.unique([low - reach, *turns, high + reach])
    branch = np.clip(np.searchsorted(knots, x[rows]), 1, len(knots) - 1)
    ends = knots[branch - 1], knots[branch]
    root = find_root(miss, ends, args=(y[rows],), tolerances={"xatol": 1e-15 * (high - low)})
    found[rows] = np.where(root.success, root.x, np.nan)
    # A power of the input is never negative.
    beyond = (found < 0) & (variable.transform.power not in (0, 1))
    return np.where(beyond, np.nan, variable.transform.inverse(found))
