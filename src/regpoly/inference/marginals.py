"""The distribution of each variable alone, as the recurrence of its orthonormal polynomials.

With x·φₖ = βₖφₖ₊₁ + αₖφₖ + βₖ₋₁φₖ₋₁, d pairs of α and β fix every moment up to 2d. Unlike the
moments themselves they lose no digits as d grows.
"""

import numpy as np

from regpoly.support.compiled import Floats, Ints


def recurrences(points: Floats, shares: Floats, degrees: Ints) -> Floats:
    """Rows of α and β: `degrees[v]` of them for each row v of `points`, one after another.

    This is Lanczos's method. `shares` are the weights of the points, and add up to 1.
    """
    found, starts = np.empty((int(degrees.sum()), 2)), degrees.cumsum() - degrees
    mean = points @ shares
    points = points - mean[:, None]
    now = np.broadcast_to(np.sqrt(shares), points.shape)
    before, beta = now, np.zeros(len(points))
    for k in range(degrees.max(initial=0)):
        if not (kept := degrees > k).all():
            points, now, before, beta, mean, degrees, starts = (
                own[kept] for own in (points, now, before, beta, mean, degrees, starts)
            )
        following = points * now
        if k:
            following -= beta[:, None] * before
        alpha = np.einsum("vr,vr->v", following, now)
        following -= alpha[:, None] * now
        beta = np.sqrt(np.einsum("vr,vr->v", following, following))
        following /= np.where(beta > 0, beta, 1.0)[:, None]
        found[starts + k, 0], found[starts + k, 1] = alpha + mean, beta
        before, now = now, following
    return found


def powers_in_orthonormal(recurrence: Floats, centre: float, scale: float) -> Floats:
    """Row k holds ((x − centre) / scale)^k as a sum of φ₀ = 1, φ₁, and so on."""
    alpha, beta = (recurrence[:, 0] - centre) / scale, recurrence[:, 1] / scale
    powers = np.eye(len(recurrence) + 1)
    for k in range(1, len(powers)):
        below = powers[k - 1, :-1]
        powers[k] = np.append(alpha * below, 0) + np.append(0, beta * below)
        powers[k, :-1] += beta * powers[k - 1, 1:]
    return powers
