"""The fits of lesson 3, far from their data. Writes lesson4.png."""

import matplotlib.pyplot as plt
import numpy as np

import regpoly as rp


def quartic(x):
    return -0.2 * x**4 + 5 * x**2


x = np.arange(-50, 50) / 10
y = quartic(x) + np.random.default_rng(0).normal(0, 10, len(x))

fits = {d: rp.fit(x, y, degree=d, alpha=0, center=False) for d in (2, 4, 16)}

figure, axes = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
for ax, reach in zip(axes, (7, 100), strict=True):
    rp.plots.fit(list(fits.values()), x, y, truth=quartic, x_range=(-reach, reach), ax=ax)
figure.savefig("lesson4.png", dpi=90)
