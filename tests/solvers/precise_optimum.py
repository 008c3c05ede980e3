"""The least objective that any coefficients reach, in arithmetic of 400 digits."""

from itertools import combinations_with_replacement

import numpy as np
from mpmath import mp, mpf

DIGITS = 400


def optimum(x, y, degree, alpha, l1_ratio, center, standardize, fit_intercept):
    with mp.workdps(DIGITS):
        x, y = (np.vectorize(mpf, otypes=[object])(own) for own in (x, y))
        x = x - x.mean(axis=0) * (center and fit_intercept)
        terms = np.array(
            [
                x[:, list(own)].prod(axis=1)
                for k in range(1, degree + 1)
                for own in combinations_with_replacement(range(x.shape[1]), k)
            ]
        )
        terms = terms - terms.mean(axis=1, keepdims=True) * fit_intercept
        y = y - y.mean() * fit_intercept
        lengths = np.array([mp.sqrt((own * own).mean()) for own in terms])
        varies = lengths > mpf(10) ** (-DIGITS // 2)
        terms, lengths = terms[varies] / lengths[varies, None], lengths[varies]
        factors = np.full(len(terms), mpf(1)) if standardize else 1 / lengths
        # The trace of ridge picks one of equally good answers, and changes no digit that is used.
        ridge = alpha * (1 - mpf(l1_ratio)) * factors**2 + mpf(10) ** (-3 * DIGITS // 4)
        gram, cross = terms @ terms.T / len(y) + np.diag(ridge), terms @ y / len(y)
        bounds = mpf(alpha) * l1_ratio * factors
        phi = _sign_search(gram, cross, bounds) if alpha * l1_ratio else _solve(gram, cross)
        return float((y @ y / len(y) + phi @ gram @ phi) / 2 - cross @ phi + bounds @ abs(phi))


def _solve(matrix, vector):
    system = np.column_stack([matrix, vector])
    for i in range(len(system)):
        system[i] = system[i] / system[i, i]
        system[i + 1 :] -= np.outer(system[i + 1 :, i], system[i])
    for i in reversed(range(len(system))):
        system[:i, -1] -= system[:i, i] * system[i, -1]
    return system[:, -1]


def _sign_search(gram, cross, bounds):
    phi, signs = np.full(len(cross), mpf(0)), np.zeros(len(cross), dtype=int)
    while True:
        slopes = cross - gram @ phi
        over = np.where(signs == 0, abs(slopes) / bounds, 0)
        if max(over) <= 1 + mpf(10) ** -40:
            return phi
        signs[np.argmax(over)] = 1 if slopes[np.argmax(over)] > 0 else -1
        while True:
            on = np.flatnonzero(signs)
            step = _solve(gram[np.ix_(on, on)], (cross - bounds * signs)[on]) - phi[on]
            lengths = [
                -p / s if s * sign < 0 else mp.inf
                for p, s, sign in zip(phi[on], step, signs[on], strict=True)
            ]
            phi[on] += min(1, *lengths) * step
            if min(lengths) >= 1:
                break
            leaving = on[np.argmin(lengths)]
            phi[leaving], signs[leaving] = mpf(0), 0
