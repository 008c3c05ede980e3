"""Degree 20 on 14 rows, without a penalty and with each. Writes lesson6.png."""

import matplotlib.pyplot as plt
import numpy as np

import regpoly as rp


def parabola(x):
    return x**2 - 3 * x


x = np.linspace(-1, 0.95, 14)
y = parabola(x) + np.random.default_rng(0).normal(0, 0.3, len(x))

common = {"degree": 20, "center": False, "cv": None}
fits = {
    "no penalty": rp.fit(x, y, alpha=0, **common),
    "ridge, α = 1": rp.fit(x, y, penalty="ridge", alpha=1 / 2, **common),
    "lasso, α = 0.1": rp.fit(x, y, penalty="lasso", alpha=0.1 / 2, **common),
}
print(fits["lasso, α = 0.1"])

figure, axes = plt.subplots(1, 3, figsize=(12, 3.6), layout="constrained")
for ax, (name, model) in zip(axes, fits.items(), strict=True):
    rp.plots.fit({name: model}, x, y, truth=parabola, ax=ax).set_ylim(-4, 6)
figure.savefig("lesson6.png", dpi=90)
