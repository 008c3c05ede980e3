"""What a rival fit would reach, roughly and cheaply, so that only a promising one is made."""

import math
from itertools import product

import numpy as np

from regpoly.axes import Link, coding
from regpoly.learning.inputs import with_logarithms
from regpoly.learning.laws import Law, left_out
from regpoly.learning.logarithms import needed_logarithms
from regpoly.learning.proposal import Learning
from regpoly.search.rules import climb
from regpoly.support.compiled import Floats
from regpoly.support.limits import CONTEST_TERMS, RIVALLED_ROWS

# A law over decades may bend, as Arrhenius's does, in so many terms at most.
_LAW_TERMS = 10


def of_laws(learning: Learning, may_log: bool) -> dict[Law, float]:
    """The perplexity of each law that the request and the values allow."""
    data, spec, pilot = learning.data, learning.spec, learning.pilot
    links = [link for link in learning.links[1:] if not link.reached]
    has_rows = len(data.variables) <= min(CONTEST_TERMS, len(pilot.y) - 3)
    if not (links and has_rows and spec.terms == "auto"):
        return {}
    rows, found = learning.sample.take(~learning.is_wild), dict[Law, float]()
    weights = rows.weights_or_ones() / pilot.gaps(data.plain.columns, rows.x)
    logged = with_logarithms(data, spec, pilot.settings, True) if may_log else data.columns
    may_assume = spec.noise == "auto" and data.rows.count <= RIVALLED_ROWS
    few = rows.take(np.arange(len(rows))[pilot.few])
    settings, roots = coding.settings_of(data.plain.columns, few.x), np.ones(len(few))
    needed = needed_logarithms(data.columns, logged, settings, links[0].forward(few.y), roots)
    noises: list[tuple[int, Floats | float]] = [(0, 1.0), (1, 1.0)]
    if pilot.weighting and not may_assume:  # A law would learn its noise too, as the pilot has.
        noises.append((0, pilot.variances[learning.members[~learning.is_wild]]))
    for columns in dict.fromkeys((data.columns, logged, needed)):
        x = coding.converted(data.plain.columns, columns, rows.x)
        most = min(_LAW_TERMS, len(rows) - 2)
        bent = [((1, 1.0), d) for d in range(2, most) if math.comb(x.shape[1] + d, d) <= most]
        ways = [*product(noises, [1]), *bent]
        for link, ((power, variances), degree) in product(links, ways):
            shares = weights / weights.mean() / variances * np.exp(np.log(variances).mean())
            promised = _of_law(link, x, rows.y, shares, power, degree)
            is_relative = power == 1 and link.name == "log" and promised > learning.rounding
            law = Law(link, columns != data.columns, may_assume and is_relative)
            found[law] = min(promised * climb(degree - 1, len(rows)), found.get(law, np.inf))
    return found


def _of_law(link: Link, x: Floats, y: Floats, shares: Floats, power: int, degree: int) -> float:
    """Its perplexity under least squares on the linked targets. Their noise is even before the
    link at a `power` of 0, and after it at 1."""
    slopes = link.slope(linked := link.forward(y))
    roots = np.sqrt(shares) * (slopes / slopes.max()) ** (1 - power)
    with np.errstate(all="ignore"):
        fitted = linked - left_out(x, linked, roots, degree) / roots
        logs = power * np.log(link.slope(fitted))
        misses = (y - link.inverse(fitted)) * np.exp(logs.mean() - logs)
        return float(np.fmin(np.mean(shares * misses**2), np.inf))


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
