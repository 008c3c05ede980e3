"""The sine's Taylor polynomials, beside fits of the same degrees. Writes lesson1.png."""

from math import factorial

import matplotlib.pyplot as plt
import numpy as np

import regpoly as rp

x = np.linspace(-np.pi, np.pi, 200)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), sharey=True, layout="constrained")
for degree in 1, 3, 5, 7:
    taylor = sum((-1) ** (k // 2) * x**k / factorial(k) for k in range(1, degree + 1, 2))
    fitted = rp.fit(x, np.sin(x), degree=degree, alpha=0).predict(x)
    left.plot(x, taylor, label=f"degree {degree}")
    right.plot(x, fitted)
for ax, title in (left, "Taylor polynomials at 0"), (right, "Least squares"):
    ax.plot(x, np.sin(x), "k:", label="sin x")
    ax.set(title=title, xlabel="x", ylim=(-2, 2))
    ax.spines[["top", "right"]].set_visible(False)
figure.legend(*left.get_legend_handles_labels(), loc="outside right center", frameon=False)
figure.savefig("lesson1.png", dpi=90)
