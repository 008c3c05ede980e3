"""Which inputs the default's complete terms also try in logarithms, as rough fits show."""

import math
from functools import cache

import numpy as np

from regpoly.axes import Column, coding
from regpoly.learning.clusters import CLEAR_GAIN
from regpoly.learning.inputs import with_logarithms
from regpoly.learning.laws import left_out
from regpoly.learning.proposal import Learning
from regpoly.search.rules import allowance
from regpoly.summary.precision import EPS
from regpoly.support.compiled import Floats
from regpoly.support.limits import CONTEST_TERMS

Columns = tuple[Column, ...]


def logarithms_to_try(learning: Learning, is_exact: bool) -> tuple[Columns, bool]:
    """The columns, and whether they promise more than a line. Where a polynomial `is_exact`, a
    logarithm may still be the law of which that is a long series."""
    data, spec, pilot = learning.data, learning.spec, learning.pilot
    every = with_logarithms(data, spec, pilot.settings, True)
    # Under a logarithmic link, a line in the logarithms is a power law.
    is_power = pilot.link.name == "log"
    usual = data.columns if is_exact else with_logarithms(data, spec, pilot.settings, is_power)
    settings, y, roots = pilot.rough_rows()

    @cache
    def error(columns: Columns, degree: int) -> float:
        x = coding.variables_at(columns, settings)
        return float(np.mean(left_out(x, y, roots, degree) ** 2))

    best, count = usual, len(data.variables)
    if every != data.columns and count <= CONTEST_TERMS:
        degrees = (1, 2) if math.comb(count + 2, 2) <= min(CONTEST_TERMS, len(y) / 2) else (1,)
        needed = needed_logarithms(data.columns, every, settings, y, roots)
        for columns, tried in (every, (1,)), (needed, degrees):
            is_new = columns not in (best, data.columns)
            if is_new and any(2 * error(columns, each) < error(best, each) for each in tried):
                best = columns
    if best != data.columns or every == data.columns:
        return best, True
    # A line is not worth its passes over a large table if it meets the sample clearly worse.
    is_cheap = len(learning.sample) == data.rows.count or count > CONTEST_TERMS
    may_win = is_cheap or error(every, 1) < allowance(2, len(y)) * error(best, 1)
    return every if may_win else best, False


def needed_logarithms(
    plain: Columns, logged: Columns, settings: Floats, y: Floats, roots: Floats
) -> Columns:
    """Those of these logarithms that a line in both forms of each input would miss clearly more
    than it would the input itself."""
    x, logs = coding.variables_at(plain, settings), coding.variables_at(logged, settings)
    changed = np.flatnonzero((x != logs).any(axis=0))
    if (freedom := len(x) - x.shape[1] - len(changed) - 1) < max(len(changed), 1):
        return logged
    both = np.column_stack([x, logs[:, changed], y])
    both = (both - np.average(both, 0, roots**2)) * roots[:, None]
    both /= np.maximum(np.linalg.norm(both, axis=0), 1e-300)
    inverse = np.linalg.pinv(both[:, :-1])
    coef = inverse @ both[:, -1]
    noise = np.square(both[:, -1] - both[:, :-1] @ coef).sum() / freedom + EPS**1.5
    losses = coef**2 / np.maximum(np.vecdot(inverse, inverse), 1e-300)
    is_needed = losses[x.shape[1] :] - losses[changed] > 2 * CLEAR_GAIN * noise
    variables = coding.variables_of(plain)
    needed = {variables[v].position for v in changed[is_needed]}
    return tuple(logged[at] if at in needed else column for at, column in enumerate(plain))
