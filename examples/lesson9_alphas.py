"""scikit-learn's alphas on a line and on a curve of degree 10. Writes lesson9.png."""

import matplotlib.pyplot as plt
import numpy as np

import regpoly as rp

random = np.random.RandomState(42)
X = 3 * random.rand(20, 1)
y = (1 + 0.5 * X + random.randn(20, 1) / 1.5).ravel()

alphas = {
    ("ridge", 1): (0, 10, 100),
    ("ridge", 10): (0, 1e-5, 1),
    ("lasso", 1): (0, 0.1, 1),
    ("lasso", 10): (0, 1e-7, 1),
}
fits = {}

figure, axes = plt.subplots(2, 2, figsize=(9.5, 6.6), layout="constrained")
for ax, (penalty, degree) in zip(axes.flat, alphas, strict=True):
    # scikit-learn's Ridge sums the squared errors, where its Lasso and regpoly average them.
    divisor = len(y) if penalty == "ridge" else 1
    common = {"penalty": penalty, "center": False, "standardize": degree > 1}
    fits[penalty, degree] = {
        f"alpha = {alpha:g}": rp.PolynomialRegressor(degree, alpha=alpha / divisor, **common).fit(
            X, y
        )
        for alpha in alphas[penalty, degree]
    }
    rp.plots.fit(fits[penalty, degree], X, y, ax=ax).set_title(f"{penalty}, degree {degree}")
figure.savefig("lesson9.png", dpi=90)
