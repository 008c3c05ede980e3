"""What a pilot hands on: its own fit as a polynomial, and the terms and penalty for all rows."""

import numpy as np

from regpoly.axes import Column
from regpoly.basis.functions import Functions
from regpoly.learning.evidence import bounded
from regpoly.learning.growth import Growth
from regpoly.learning.posterior import Posterior, looked_up
from regpoly.polynomial import Polynomial
from regpoly.support.compiled import Floats
from regpoly.terms import Terms, stacked

# A term gains about (λ·n)²/4 nats, so under this λ·n a hundred of them gain next to nothing.
_WORTH = 0.1
# Terms that were kept for their size make the prior seem wider than it is, by this much in log λ.
_SELECTED = 0.4


def polynomial_of(
    posterior: Posterior, shift: float = 0.0
) -> tuple[tuple[Column, ...], Polynomial]:
    functions, tree, members = posterior.prior.functions.limited_to(posterior.members)
    powers = functions.in_powers(tree)
    coef = looked_up(posterior.members, posterior.coef[1:], members)
    coef = np.append(posterior.coef[0] + shift, coef)
    polynomial = Polynomial.of(powers.monomials, powers.basis, powers.of_terms.T @ coef)
    return functions.columns, polynomial


def proposed(
    growth: Growth, posterior: Posterior, most: int, all_rows: int
) -> tuple[Functions, Terms, Floats]:
    """At most about `most` terms, and each one's precision."""
    prior, rows = posterior.prior, len(posterior.response.y)
    known, lifts, say = posterior.members, posterior.lifts, posterior.trial.variances * rows
    order = np.argsort(-(posterior.trial.scores**2 + posterior.trial.freedoms), kind="stable")
    members = known[order[(say[order] > _WORTH) | (order == order[0])]]
    wanted = len(members) * (all_rows / rows) ** 0.5
    if wanted > len(members) < most:
        least = np.log(_WORTH / np.sqrt(rows * all_rows))
        more = prior.likeliest(int(min(wanted, most)), growth.limits, least)
        members = stacked([members, more[looked_up(known, lifts + 1, more) == 0]])
    # The terms bring their divisors, so the least of them go until all fit.
    count = min(len(members), most)
    while len((closed := prior.functions.limited_to(members[:count]))[2]) > most and count > 1:
        count = int(count * min(0.9, (most / len(closed[2])) ** 0.75)) or 1
    functions, tree, members = closed
    logs = prior.design(members) @ prior.values + looked_up(known, lifts, members) - _SELECTED
    variances = bounded(logs, np.full(len(logs), float(rows)))[0]
    return functions, tree, np.append(1.0, posterior.response.weights.mean() / variances)
