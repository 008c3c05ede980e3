"""Complete terms that would only repeat others on the rows, as the square of a 0 or 1 does.

With them least squares is not unique, and the default could not take it however well it fitted.
"""

from collections.abc import Sequence

import numpy as np

from regpoly.axes import Column, coding
from regpoly.learning.clusters import CLEAR_GAIN
from regpoly.learning.proposal import Learning
from regpoly.search.constraints import constraints_of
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
    if structure.through and (constraints := constraints_of(learning.data, structure)):
        x = np.vstack([x, constraints.x])
    # What is constant in the sample may still vary in the table.
    least = [int(variable.low < variable.high) for variable in variables]
    powers = np.clip([len(np.unique(values)) - 1 for values in x.T], least, MAX_DEGREE)
    # On fewer rows, or among many more variables, some would go together by chance.
    if structure.blocks or len(powers) > min(CONTEST_TERMS, len(x) / 2):
        return Caps(powers)
    shown = pilot.posterior.shown_by_input()[[variable.position for variable in variables]]
    # A column that was derived mostly follows its parts. It stays if they show nothing beside it.
    order = np.argsort(shown <= 2 * CLEAR_GAIN, kind="stable")
    centred = (x - x[0]) - (x - x[0]).mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    gram = centred.T @ centred
    aliases = _aliases(gram, order[gram.diagonal()[order] > 0])
    powers[[alias[0] for alias in aliases]] = 0
    apart = _straight_products(centred, gram)
    return Caps(np.where(apart.diagonal(), np.minimum(powers, 1), powers), apart, aliases)


def _straight_products(centred: Floats, gram: Floats) -> np.ndarray:
    """The pairs whose product is a linear function of the variables, as for indicators that are
    never on together. Such a product goes with no residual of a line, and others go with most."""
    probes = np.random.default_rng(0).normal(size=(len(centred), 2))
    line = np.linalg.lstsq(gram, centred.T @ probes, rcond=_TRACE**2)[0]
    residuals = probes - probes.mean(axis=0) - centred @ line
    products = np.abs([centred.T * each @ centred for each in residuals.T]).max(axis=0)
    return products <= _TRACE * np.sqrt(np.square(centred).T @ np.square(centred))


def _aliases(gram: Floats, order: Ints) -> tuple[tuple[int, ...], ...]:
    """Of the variables that are linear functions of earlier ones in this order, by elimination."""
    left, combinations, found = gram[np.ix_(order, order)], np.eye(len(order)), []
    for at, variable in enumerate(order.tolist()):
        if left[at, at] < _TRACE**2:
            others = order[:at][np.abs(combinations[at, :at]) > 10 * _TRACE]
            found.append((variable, *sorted(others.tolist())))
            continue
        shares = left[at + 1 :, at, None] / left[at, at]
        left[at + 1 :] -= shares * left[at]
        combinations[at + 1 :] -= shares * combinations[at]
    return tuple(found)
