"""What a growing penalty does to the curve and to the coefficients. Writes lesson7.png."""

import matplotlib.pyplot as plt
import numpy as np

import regpoly as rp

x = np.linspace(-1, 0.95, 14)
y = x**2 - 3 * x + np.random.default_rng(0).normal(0, 0.3, len(x))

strengths = np.array([0.1, 1, 3, 5, 10, 20])
penalties = {"ridge": "Ridge", "elasticnet": "Elastic net", "lasso": "Lasso"}
paths = {}

figure, axes = plt.subplots(3, 3, figsize=(12, 10), layout="constrained")
for (curves, coefficients, plane), (penalty, name) in zip(axes, penalties.items(), strict=True):
    common = {"penalty": penalty, "center": False}
    paths[penalty] = rp.path(x, y, degree=20, alphas=strengths / 2, **common)
    fits = {f"α = {own:g}": model for own, model in zip(strengths, paths[penalty], strict=True)}
    rp.plots.fit(fits, x, y, ax=curves).set_title(name)

    fine = rp.path(x, y, degree=20, alphas=np.geomspace(0.05, 10, 80), **common)
    rp.plots.coefficient_paths(fine, ax=coefficients)

    descent = rp.GradientDescent(learning_rate=0.05)
    tracks = {
        f"α = {own:g}": rp.fit(x, y, degree=2, alpha=own / 2, solver=descent, cv=None, **common)
        for own in (0.1, 1, 3)
    }
    rp.plots.cost_contours(tracks, ax=plane)
figure.savefig("lesson7.png", dpi=80)
