"""What a pilot hands on: its own fit as a polynomial, and the terms and penalty for all rows."""

import numpy as np

from regpoly.axes import Column
from regpoly.basis.functions import Functions
from regpoly.basis.legendre import Legendre
from regpoly.learning.evidence import bounded
from regpoly.learning.growth import NEGLIGIBLE, Growth
from regpoly.learning.posterior import Posterior
from regpoly.polynomial import Polynomial
from regpoly.support.compiled import Floats, Ints
from regpoly.support.totals import totals_by
from regpoly.terms import Terms, stacked

# The rows cannot see a power if lower ones match it on them to this share of its size.
_UNSEEN = 0.01


def polynomial_of(posterior: Posterior) -> tuple[tuple[Column, ...], Polynomial]:
    functions, tree, members = posterior.prior.functions.limited_to(posterior.members)
    powers = functions.in_powers(tree)
    coef = np.append(posterior.coef[0], _looked_up(posterior.members, posterior.coef[1:], members))
    polynomial = Polynomial.of(powers.monomials, powers.basis, powers.of_terms.T @ coef)
    return functions.columns, polynomial


def proposed(
    growth: Growth, posterior: Posterior, most: int, all_rows: int
) -> tuple[Functions, Terms, Floats]:
    """At most about `most` terms, and each one's precision."""
    prior, rows = posterior.prior, len(posterior.response.y)
    known, lifts, say = posterior.members, posterior.lifts, posterior.trial.variances * rows
    order = np.argsort(-say, kind="stable")
    members = known[order[: np.clip((say > 10 * NEGLIGIBLE).sum(), 1, most)]]
    wanted = len(members) * (all_rows / rows) ** 0.5
    # A last round that still gained a hundredth of a nat a row cut the RMSE by a hundredth.
    wanted = int(min(max(wanted, all_rows / 2 * (growth.gain > 0.01 * rows)), most))
    if wanted > len(members):
        more = prior.likeliest(wanted, growth.limits, np.log(NEGLIGIBLE / all_rows))
        members = stacked([members, more[_looked_up(known, lifts, more) == 0]])
    # As with any series cut short, the last term seen bounds the next: it may be a third as large.
    last = _last_seen(growth, known)
    seen = known[np.abs(posterior.trial.scores) > 1]
    following = [np.where(seen == own, own + 1, seen)[(seen == own).any(axis=1)] for own in last]
    functions, tree, members = prior.functions.limited_to(stacked([members, *following]))
    alike = members - np.isin(members, last + 1)
    logs = prior.design(members) @ prior.values + _looked_up(known, lifts, members)
    least = prior.design(alike) @ prior.values - np.log(9)
    logs = np.where((alike != members).any(axis=1), np.maximum(logs, least), logs)
    variances = bounded(logs, np.full(len(logs), float(rows)))[0]
    return functions, tree, np.append(1.0, posterior.response.weights.mean() / variances)


def _last_seen(growth: Growth, members: Ints) -> Ints:
    """Of each input's powers the highest that the rows can see, where a higher is on offer."""
    functions, x = growth.study.functions, growth.study.x
    x, found = x[:: -(-len(x) // 2048)], []
    used = np.unique(members[members >= 0])
    for family in np.unique(functions.family[used]):
        if isinstance(functions.families[family], Legendre):
            powers = np.flatnonzero(functions.family == family)
            powers = powers[powers <= used[functions.family[used] == family].max() + 1]
            values = np.vstack([np.ones(len(x)), functions.values(x, powers)])
            novelty = np.abs(np.diagonal(np.linalg.qr(values.T, "r"))[2:]) / len(x) ** 0.5
            found += powers[np.flatnonzero(novelty < _UNSEEN)[:1]].tolist()
    return np.array(found, np.int64)


def _looked_up(known: Ints, values: Floats, members: Ints) -> Floats:
    """The value of each of these terms, or 0 for one that is not among the known."""
    both = stacked([known, members])
    numbers = np.unique(both, axis=0, return_inverse=True)[1].ravel()
    return totals_by(numbers[: len(known)], values, numbers.max() + 1)[numbers[len(known) :]]
