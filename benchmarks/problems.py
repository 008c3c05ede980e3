"""The benchmark's data, and an independent judge of answers. It does not import regpoly."""

import os
from pathlib import Path

import numpy as np

ACCURACY_SETS = ("concrete", "energy", "yacht", "power-plant", "kin8nm")


def friedman(rows, inputs=8, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random((rows, inputs))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2
    return x, y + 10 * x[:, 3] + 5 * x[:, 4] + rng.normal(size=rows)


def sensors(count, rows=50):
    rng = np.random.default_rng(0)
    x, gain = rng.random(count * rows), rng.normal(1, 0.1, count).repeat(rows)
    y = gain * (x + x**3) + rng.normal(0, 0.01, len(x))
    return {"sensor": np.arange(count).repeat(rows), "x": x, "y": y}


def real_folder():
    if "REGPOLY_DATA" not in os.environ:
        raise SystemExit("set REGPOLY_DATA to the folder of reference data")
    return Path(os.environ["REGPOLY_DATA"], "real")


def real(name):
    table = np.loadtxt(real_folder() / f"{name}.csv", delimiter=",", skiprows=1)
    return table[:, :-1].copy(), table[:, -1].copy()


def quartic():
    x = np.arange(-5, 5, 0.1)
    return x[:, None], -0.2 * x**4 + 5 * x**2 + np.random.default_rng(0).normal(0, 10, 100)


def standardised(x, degree):
    from sklearn.preprocessing import PolynomialFeatures, StandardScaler

    terms = PolynomialFeatures(degree, include_bias=False).fit_transform(x)
    return StandardScaler(copy=False).fit_transform(terms)


def path_alphas(x, y, degree):
    largest = np.abs((y - y.mean()) @ standardised(x, degree)).max() / len(y)
    return largest * np.geomspace(1, 1e-5, 100)


def excesses(x, y, degree, alphas, l1_ratio, answers):
    """For each answer (alphas × terms), its objective's largest relative excess over the optimum.

    The optimum comes from an explicit matrix: solved for ridge, and for the lasso bounded from
    below by duality, so that no excess is understated.
    """
    z, q = standardised(x, degree), y - y.mean()
    z /= np.sqrt(len(y))
    q /= np.sqrt(len(y))
    worst = dict.fromkeys(answers, 0.0)
    for i, alpha in enumerate(alphas):

        def objective(theta, alpha=alpha):
            size = np.abs(theta).sum() if l1_ratio else theta @ theta / 2
            return np.sum((q - z @ theta) ** 2) / 2 + alpha * size

        reached = {name: objective(path[i]) for name, path in answers.items() if i < len(path)}
        if l1_ratio:
            optimum = _lower_bound(z, q, alpha, answers[min(reached, key=reached.get)][i])
        else:
            optimum = objective(np.linalg.solve(z.T @ z + alpha * np.eye(z.shape[1]), q @ z))
        for name in answers:
            worst[name] = max(worst[name], reached.get(name, np.inf) / optimum - 1)
    return worst


def _lower_bound(z, q, alpha, theta):
    dual, on = q, np.flatnonzero(np.abs(theta) > 1e-13)
    if len(on):
        basis, triangle = np.linalg.qr(z[:, on])
        dual = q - basis @ (q @ basis)
        dual += basis @ (np.linalg.solve(triangle.T, alpha * np.sign(theta[on])) - dual @ basis)
    dual = dual / max(1, np.abs(dual @ z).max() / alpha)
    return dual @ q - dual @ dual / 2
