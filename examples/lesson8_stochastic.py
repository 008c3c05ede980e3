"""Stochastic descent nears the exact ridge and lasso fits. Writes lesson8.png."""

import matplotlib.pyplot as plt
import numpy as np

import regpoly as rp

x = np.linspace(-1, 0.95, 14)
y = x**2 - 3 * x + np.random.default_rng(0).normal(0, 0.3, len(x))

fits = {}
figure, axes = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
for ax, penalty in zip(axes, ("ridge", "lasso"), strict=True):
    common = {"degree": 4, "penalty": penalty, "alpha": 0.1, "center": False, "cv": None}
    solvers = {
        "1 epoch": rp.StochasticGradientDescent(epochs=1),
        "200 epochs": rp.StochasticGradientDescent(epochs=200),
        "exact": "exact",
    }
    fits[penalty] = {name: rp.fit(x, y, solver=own, **common) for name, own in solvers.items()}
    rp.plots.fit(fits[penalty], x, y, ax=ax).set_title(penalty.capitalize())
figure.savefig("lesson8.png", dpi=90)
