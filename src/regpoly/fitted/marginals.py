"""The distribution of each variable alone, as the recurrence of its orthonormal polynomials.

With x·φₖ = βₖφₖ₊₁ + αₖφₖ + βₖ₋₁φₖ₋₁, d pairs of α and β fix every moment up to 2d. Unlike the
moments themselves they lose no digits as d grows.
"""

import numpy as np

from regpoly.support.compiled import INTS, MATRIX_OUT, STRIDED_MATRIX, VECTOR, Floats, Ints, kernel


def recurrences(x: Floats, shares: Floats, degrees: Ints) -> Floats:
    """Rows of α and β: `degrees[v]` of them for each column v of `x`, one after another.

    `shares` are the weights of the rows, and add up to 1.
    """
    found = np.empty((int(degrees.sum()), 2))
    _lanczos(x, shares, degrees, np.empty((3, len(x))), found)
    return found


@kernel(STRIDED_MATRIX, VECTOR, INTS, MATRIX_OUT, MATRIX_OUT)
def _lanczos(x: Floats, shares: Floats, degrees: Ints, room: Floats, found: Floats) -> None:
    values, now, before, step = room[0], room[1], room[2], 0
    for v in range(x.shape[1]):
        first, beta = x[0, v], 0.0
        for row in range(len(x)):
            values[row], now[row], before[row] = x[row, v] - first, 1.0, 0.0
        # `now` is φₖ over `scale`, which spares a pass to normalise it.
        scale = 1.0
        for _ in range(degrees[v]):
            alpha = square = 0.0
            for row in range(len(x)):
                alpha += shares[row] * values[row] * (scale * now[row]) ** 2
            for row in range(len(x)):
                value = scale * now[row]
                now[row], before[row] = (values[row] - alpha) * value - beta * before[row], value
                square += shares[row] * now[row] ** 2
            beta = np.sqrt(square)
            scale = 1 / beta if beta > 1e-140 else 0.0
            found[step, 0], found[step, 1] = alpha + first, beta
            step += 1


def gauss_rule(recurrence: Floats) -> tuple[Floats, Floats]:
    """Points that have the same moments, and the roots of their weights, after Golub and Welsch."""
    alpha, beta = recurrence.T
    # The last α changes no moment that is known, and the mean keeps the points among the rows.
    jacobi = np.diag(np.append(alpha - alpha[0], 0.0)) + np.diag(beta, -1)
    nodes, vectors = np.linalg.eigh(jacobi)
    return alpha[0] + nodes, vectors[0]
