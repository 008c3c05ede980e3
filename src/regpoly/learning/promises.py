"""What a rival fit would reach, roughly and cheaply, so that only a promising one is made."""

import numpy as np

from regpoly.axes import coding
from regpoly.learning.inputs import with_logarithms
from regpoly.learning.laws import Law, left_out
from regpoly.learning.proposal import Learning
from regpoly.support.limits import CONTEST_TERMS


def of_laws(learning: Learning, may_log: bool) -> dict[Law, float]:
    """The perplexity of each law that the request and the values allow."""
    data, spec, pilot = learning.data, learning.spec, learning.pilot
    links = [link for link in learning.links[1:] if not link.reached]
    is_cheap = len(data.variables) <= min(CONTEST_TERMS, len(pilot.y) // 2)
    if not (links and is_cheap and spec.terms == "auto"):
        return {}
    rows, found = learning.sample.take(~learning.is_wild), {}
    weights = rows.weights_or_ones() / pilot.gaps(data.plain.columns, rows.x)
    logged = with_logarithms(data, spec, pilot.settings, True) if may_log else data.columns
    for columns in dict.fromkeys((data.columns, logged)):
        x = coding.variables_from(columns, coding.recoded(data.plain.columns, columns, rows.x))
        for law in (Law(link, columns != data.columns) for link in links):
            found[law] = law.perplexity(x, rows.y, weights)
    return found


def of_relative_noise(learning: Learning) -> float:
    """The perplexity of a line under such noise, or of a quadratic in one input."""
    rows = learning.sample.take(~learning.is_wild)
    is_free = learning.may_weight and learning.data.target_transform.is_identity
    if not (is_free and rows.y.min() > 0 and 2 * rows.x.shape[1] < len(rows)):
        return np.inf
    weights = rows.weights_or_ones()
    roots = np.sqrt(weights / weights.mean()) * np.exp(np.log(rows.y).mean()) / rows.y
    degrees = (1, 2) if rows.x.shape[1] == 1 else (1,)
    return min(float(np.mean(left_out(rows.x, rows.y, roots, degree) ** 2)) for degree in degrees)
