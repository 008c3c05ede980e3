"""Independent references: explicit matrices, exact fractions and extended precision."""

import os
import subprocess
import sys
import warnings
from contextlib import contextmanager
from fractions import Fraction

import numpy as np
from scipy.linalg import solve_triangular
from sklearn.preprocessing import PolynomialFeatures

import regpoly as rp


@contextmanager
def quietly():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rp.RegpolyWarning)
        yield


def command(*arguments, **settings):
    line = [sys.executable, "-m", "regpoly", *map(os.fspath, arguments)]
    return subprocess.run(line, capture_output=True, text=True, timeout=300, **settings)


def real(data_dir, name):
    table = np.loadtxt(data_dir / "real" / f"{name}.csv", delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1]


def wave():
    x = np.linspace(0, 10, 100)
    return x[:, None], np.sin(x) + np.random.default_rng(0).normal(0, 0.1, 100)


def surface(rows, inputs=3, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 2, (rows, inputs))
    return x, np.sin(2 * x[:, 0]) + x[:, 0] * x[:, -1] + rng.normal(0, noise, rows)


class Explicit:
    """The objective, on the whole rows × terms matrix."""

    def __init__(self, x, y, degree, center=True, standardize=True, intercept=True, w=None):
        self.w = np.ones(len(y)) / len(y) if w is None else w / w.sum()
        self.centre = self.w @ x * (center and intercept)
        self.expand = PolynomialFeatures(degree, include_bias=False).fit(x).transform
        terms = self.expand(x - self.centre)
        self.mean = self.w @ terms * intercept
        self.scale = np.sqrt(self.w @ (terms - self.mean) ** 2) if standardize else 1.0
        self.y_mean = self.w @ y * intercept
        self.a = np.sqrt(self.w)[:, None] * self.z(x)
        self.q = np.sqrt(self.w) * (y - self.y_mean)

    def z(self, x):
        return (self.expand(x - self.centre) - self.mean) / self.scale

    def predict(self, theta, x):
        return self.y_mean + self.z(x) @ theta

    def objective(self, theta, alpha, r):
        size = r * np.abs(theta).sum() + (1 - r) / 2 * theta @ theta
        return np.sum((self.q - self.a @ theta) ** 2) / 2 + alpha * size

    def ridge(self, alpha):
        count = self.a.shape[1]
        stacked = np.vstack([self.a, np.sqrt(alpha) * np.eye(count)])
        return np.linalg.lstsq(stacked, np.append(self.q, np.zeros(count)))[0]

    def excess(self, theta, alpha, r):
        """An upper bound on (objective − optimum) / objective, by weak duality."""
        on, ridge = np.flatnonzero(theta), alpha * (1 - r)
        stacked = np.vstack([self.a[:, on], np.sqrt(ridge) * np.eye(len(on))])
        target = np.append(self.q, np.zeros(len(on)))
        dual = target
        if len(on):
            q, u = np.linalg.qr(stacked)
            dual = dual - q @ (q.T @ dual)
            pull = solve_triangular(u, alpha * r * np.sign(theta[on]), trans="T")
            dual = dual - q @ (q.T @ dual) + q @ pull
        slopes = dual[: len(self.q)] @ self.a
        slopes[on] += np.sqrt(ridge) * dual[len(self.q) :]
        dual = dual / max(1, np.abs(slopes).max() / (alpha * r))
        primal = self.objective(theta, alpha, r)
        return (primal - (dual @ target - dual @ dual / 2)) / primal


def exact_least_squares(x, y, powers, weights=None):
    """Coefficients, constant first, by elimination on the normal equations in fractions."""
    weights = np.ones(len(y)) if weights is None else weights
    rows = np.array(
        [
            [Fraction(1), *(np.prod([Fraction(v) ** int(e) for v, e in zip(row, p, strict=True)])
                            for p in powers), Fraction(value)]
            for row, value in zip(x.tolist(), y.tolist(), strict=True)
        ]
    )  # fmt: skip
    system = (rows[:, :-1].T * np.array([Fraction(w) for w in weights.tolist()])) @ rows
    for i in range(len(system)):
        system[i] = system[i] / system[i, i]
        for j in set(range(len(system))) - {i}:
            system[j] = system[j] - system[j, i] * system[i]
    return system[:, -1].astype(float)


def rmse(a, b):
    return float(np.sqrt(np.mean(np.square(np.subtract(a, b)))))


def covered(model, rows, y):
    low, high = model.interval(rows)
    return (low <= y) & (y <= high)
