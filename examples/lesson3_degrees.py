"""Too few terms, too many, and what standardising does for a descent. Writes lesson3.png."""

import matplotlib.pyplot as plt
import numpy as np

import regpoly as rp


def quartic(x):
    return -0.2 * x**4 + 5 * x**2


x = np.arange(-50, 50) / 10
y = quartic(x) + np.random.default_rng(0).normal(0, 10, len(x))

fits = {d: rp.fit(x, y, degree=d, alpha=0, center=False) for d in (2, 4, 16)}
chosen = rp.fit(x, y, degree=range(1, 17), alpha=0, center=False)

plain = {"degree": 4, "alpha": 0, "center": False, "cv": None}
descents = {
    "standardised": rp.fit(x, y, solver=rp.GradientDescent("plain", 0.01), **plain),
    # A step of 0.01 diverges on the raw terms; regpoly takes a safe one from the data.
    "raw terms": rp.fit(x, y, solver=rp.GradientDescent("plain"), standardize=False, **plain),
}

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 3.8), layout="constrained")
rp.plots.fit(list(fits.values()), x, y, truth=quartic, ax=left).set_title("Three degrees")
rp.plots.error_by_degree(chosen, ax=middle).set_title("Cross-validation chooses")
rp.plots.cost(descents, ax=right).set_title("Descent at degree 4")
figure.savefig("lesson3.png", dpi=90)
