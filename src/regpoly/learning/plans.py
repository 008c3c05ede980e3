"""What a pilot hands on: its own fit as a polynomial, and the terms and penalty for all rows."""

import numpy as np

from regpoly.axes import Column
from regpoly.basis.functions import Functions
from regpoly.learning.evidence import bounded
from regpoly.learning.growth import Growth
from regpoly.learning.posterior import Posterior
from regpoly.polynomial import Polynomial
from regpoly.support.compiled import Floats, Ints
from regpoly.support.totals import totals_by
from regpoly.terms import Terms, stacked

# A term gains about (λ·n)²/4 nats, so under this λ·n a hundred of them gain next to nothing.
_WORTH = 0.1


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
    members = known[order[: np.clip((say > _WORTH).sum(), 1, most)]]
    wanted = len(members) * (all_rows / rows) ** 0.5
    # A last round that still gained a hundredth of a nat a row cut the RMSE by a hundredth.
    wanted = int(min(max(wanted, all_rows / 2 * (growth.gain > 0.01 * rows)), most))
    if wanted > len(members):
        more = prior.likeliest(wanted, growth.limits, np.log(_WORTH / all_rows))
        members = stacked([members, more[_looked_up(known, lifts, more) == 0]])
    functions, tree, members = prior.functions.limited_to(members)
    logs = prior.design(members) @ prior.values + _looked_up(known, lifts, members)
    variances = bounded(logs, np.full(len(logs), float(rows)))[0]
    return functions, tree, np.append(1.0, posterior.response.weights.mean() / variances)


def _looked_up(known: Ints, values: Floats, members: Ints) -> Floats:
    """The value of each of these terms, or 0 for one that is not among the known."""
    both = stacked([known, members])
    numbers = np.unique(both, axis=0, return_inverse=True)[1].ravel()
    return totals_by(numbers[: len(known)], values, numbers.max() + 1)[numbers[len(known) :]]
