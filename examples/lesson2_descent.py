"""Gradient descent closes in on a noisy cubic. Writes lesson2.gif."""

import numpy as np

import regpoly as rp


def cubic(x):
    return 2.6 * x**3 - 3.14 * x**2 - 8.8 * x


x = np.arange(-100, 100) / 10
y = cubic(x) + np.random.default_rng(0).normal(0, 800, len(x))

descent = rp.GradientDescent(method="plain", learning_rate=1e-6)
model = rp.fit(x, y, degree=3, alpha=0, center=False, standardize=False, solver=descent, cv=None)

rp.plots.animation(model, x, y, truth=cubic, frames=24).save("lesson2.gif", dpi=80)
