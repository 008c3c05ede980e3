"""Inputs on unlike scales make the cost a narrow valley. Writes lesson5.png."""

import matplotlib.pyplot as plt
import numpy as np

import regpoly as rp

random = np.random.default_rng(0)
a, b = random.uniform(-1, 1, 200), random.uniform(-6, 6, 200)
data = {"a": a, "b": b, "y": 3 * a + b + random.normal(0, 0.5, 200)}

plain = {"degree": 1, "alpha": 0, "center": False, "cv": None}
raw = rp.fit(data, "y", standardize=False, solver=rp.GradientDescent("plain", 0.06), **plain)
# This step would diverge on the raw terms.
standardised = rp.fit(data, "y", solver=rp.GradientDescent("plain", 0.25), **plain)

figure, axes = plt.subplots(1, 2, figsize=(8.6, 4.2), layout="constrained")
for ax, name, model in zip(axes, ("Raw terms", "Standardised"), (raw, standardised), strict=True):
    steps = model.info.history.iterations[-1]
    rp.plots.cost_contours({f"{steps} steps": model}, ax=ax).set_title(name)
figure.savefig("lesson5.png", dpi=90)
