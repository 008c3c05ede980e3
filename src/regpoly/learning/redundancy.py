"""Complete terms that would only repeat others on the rows, as the square of a 0 or 1 does.

With them least squares is not unique, and the default could not take it however well it fitted.
"""

from collections.abc import Sequence

import numpy as np

from regpoly.axes import Column, coding
from regpoly.learning.proposal import Learning
from regpoly.search.offer import Caps
from regpoly.support.compiled import Floats, Ints
from regpoly.support.limits import CONTEST_TERMS, MAX_DEGREE

# Of a variable's deviation. Less than this may be the rounding of single precision.
_TRACE = 1e-6


def caps_for(learning: Learning, columns: Sequence[Column]) -> Caps:
    """For terms in these columns of its inputs."""
    pilot, structure = learning.pilot, learning.spec.structure
    x, variables = coding.variables_at(columns, pilot.settings), coding.variables_of(columns)
    # A point to pass through may lie off the rows, where the terms do differ.
    if structure.through:
        return Caps(np.full(len(variables), MAX_DEGREE))
    # What is constant in the sample may still vary in the table.
    least = [int(variable.low < variable.high) for variable in variables]
    powers = np.clip([len(np.unique(values)) - 1 for values in x.T], least, MAX_DEGREE)
    # On fewer rows, or among many more variables, some would go together by chance.
    if structure.blocks or len(powers) > min(CONTEST_TERMS, len(x) / 2):
        return Caps(powers)
    shown = pilot.posterior.shown_by_input()[[variable.position for variable in variables]]
    aliases = _aliases(x, np.argsort(-shown.astype(np.float32), kind="stable"))
    powers[[alias[0] for alias in aliases]] = 0
    return Caps(powers, _never_crossed(x, powers == 1), aliases)


def _never_crossed(x: Floats, has_two_values: np.ndarray) -> np.ndarray | None:
    """The pairs that miss one of their four combinations, as the indicators of one factor do. Their
    product is then a line in them."""
    is_high = x[:, has_two_values] > x[:, has_two_values].min(axis=0)
    sides = 1.0 * is_high, 1.0 * ~is_high
    apart = np.zeros((x.shape[1],) * 2, bool)
    fewest = np.min([first.T @ second for first in sides for second in sides], axis=0)
    apart[np.ix_(has_two_values, has_two_values)] = (fewest == 0) & ~np.eye(len(fewest), dtype=bool)
    return apart if apart.any() else None


def _aliases(x: Floats, order: Ints) -> tuple[tuple[int, ...], ...]:
    """Of the variables that are linear functions of earlier ones in this order, by elimination."""
    order = order[np.ptp(x, axis=0)[order] > 0]
    centred = x[:, order] - x[:, order].mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0)
    left, combinations, found = centred.T @ centred, np.eye(len(order)), []
    for at, variable in enumerate(order.tolist()):
        if left[at, at] < _TRACE**2:
            others = order[:at][np.abs(combinations[at, :at]) > 10 * _TRACE]
            found.append((variable, *sorted(others.tolist())))
            continue
        shares = left[at + 1 :, at, None] / left[at, at]
        left[at + 1 :] -= shares * left[at]
        combinations[at + 1 :] -= shares * combinations[at]
    return tuple(found)
