"""Each case's data and contestants. A contestant takes (x, y) and returns the call to time.

Where a case has an objective, that call returns the standardised coefficients, alphas × terms.
Imports are inside the contestants, because peers may live in environments of their own.
"""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from problems import friedman, path_alphas, quartic, real, standardised

HERE = Path(__file__).parent
RIDGE_ALPHA, WIDE_ALPHA = 1e-3, 0.1


def pipeline(degree, last):
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import PolynomialFeatures, StandardScaler

    expand = PolynomialFeatures(degree, include_bias=False)
    return make_pipeline(expand, StandardScaler(copy=False), last)


def ours(degree, **settings):
    def prepare(x, y):
        import regpoly as rp

        fit = rp.PolynomialRegressor(degree, center=False, **settings)
        return lambda: fit.fit(x, y).standardized_coef_[None]

    return prepare


def theirs(degree, name, **settings):
    def prepare(x, y):
        from sklearn import linear_model

        own = settings | ({"alpha": settings["alpha"] * len(y)} if name == "Ridge" else {})
        fit = pipeline(degree, getattr(linear_model, name)(**own))
        if name == "Lasso":
            fit[0].set_params(order="F")  # What coordinate descent wants, so it makes no copy.
        return lambda: fit.fit(x, y)[-1].coef_[None]

    return prepare


def lasso_peers(degree, alphas_of):
    def with_alphas(solve):
        def prepare(x, y):
            alphas = alphas_of(x, y)
            return lambda: solve(np.asfortranarray(standardised(x, degree)), y - y.mean(), alphas)

        return prepare

    def adelie(z, y, alphas):
        import adelie as ad

        settings = {"early_exit": False, "intercept": False, "progress_bar": False}
        return ad.grpnet(z, ad.glm.gaussian(y), lmda_path=alphas, **settings).betas.toarray()

    def skglm(z, y, alphas):
        import skglm

        fit = skglm.Lasso(fit_intercept=False, warm_start=True)
        return np.array([fit.set_params(alpha=a).fit(z, y).coef_.copy() for a in alphas])

    def celer(z, y, alphas):
        import celer

        return celer.celer_path(z, y, "lasso", alphas=alphas)[1].T

    def glmnet(x, y):
        """R reports its own time, for the solver alone: the expansion is not counted."""
        folder = tempfile.TemporaryDirectory()
        z, alphas = standardised(x, degree), alphas_of(x, y)
        with open(Path(folder.name, "in"), "wb") as stream:
            for part in [*z.shape, len(alphas)], alphas, y, z.T:
                np.ascontiguousarray(part, dtype=np.float64).tofile(stream)

        def call(terms=z.shape[1]):
            subprocess.run(["Rscript", HERE / "glmnet.R", folder.name], check=True)
            result = np.fromfile(Path(folder.name, "out"))
            return result[0], result[1:].reshape(-1, terms)

        return call

    return {"glmnet": glmnet, **{own.__name__: with_alphas(own) for own in (adelie, skglm, celer)}}


def our_path(x, y):
    import regpoly as rp

    alphas = path_alphas(x, y, 5)
    return lambda: rp.path(x, y, degree=5, alphas=alphas, center=False).standardized_coef


def lars(x, y):
    from sklearn.linear_model import lars_path

    alphas = path_alphas(x, y, 5)

    def call():
        knots, _, coef = lars_path(
            standardised(x, 5), y - y.mean(), Gram="auto", method="lasso",
            alpha_min=alphas[-1], max_iter=100_000,
        )  # fmt: skip
        return np.array([np.interp(-alphas, -knots, row) for row in coef]).T

    return call


def our_search(x, y):
    import regpoly as rp

    alphas = np.geomspace(3, 3e-5, 100)
    return lambda: rp.PolynomialRegressorCV([1, 2, 3, 4], penalty="lasso", alphas=alphas).fit(x, y)


def lars_search(x, y):
    from sklearn.linear_model import LassoLarsCV

    return lambda: [pipeline(d, LassoLarsCV(cv=5)).fit(x, y) for d in range(1, 5)]


def our_prediction(x, y):
    import regpoly as rp

    fit = rp.PolynomialRegressor(4, alpha=RIDGE_ALPHA).fit(x, y)
    return lambda: fit.predict(x)


def their_prediction(x, y):
    from sklearn.linear_model import Ridge

    fit = pipeline(4, Ridge()).fit(x[:5000], y[:5000])
    return lambda: fit.predict(x)


def our_small(x, y):
    import regpoly as rp

    return lambda: rp.PolynomialRegressor(4).fit(x, y)


def their_small(x, y):
    from sklearn.linear_model import LinearRegression

    return lambda: pipeline(4, LinearRegression()).fit(x, y)


def process(*arguments):
    def prepare(x, y):
        folder = tempfile.TemporaryDirectory()
        table = np.column_stack([x[:, :3], y])
        np.savetxt(Path(folder.name, "t.csv"), table, "%.6f", ",", header="a,b,c,y", comments="")
        line = [sys.executable, *arguments]
        return lambda: subprocess.run(line, cwd=folder.name, check=True, capture_output=True)

    return prepare


def our_kernel(x, y):
    from regpoly.rows.arrays import from_arrays
    from regpoly.summary.cells import Cells
    from regpoly.summary.routes import MomentRoute, summarise
    from regpoly.support.parallel import linear_algebra
    from regpoly.terms import Family

    data = from_arrays(x, y)
    terms, basis = Family.complete(8, 4).terms(4), data.extent.basis(data.centred)
    route = MomentRoute(terms, basis, np.zeros(1), cells=Cells.of(data.variables, terms))

    def call():
        with linear_algebra(None):
            summarise(data.rows, route)

    return call


def dgemm(x, y):
    """A square product with as many multiplications as the rows have distinct moments."""
    side = round((12_870 * len(y)) ** (1 / 3))
    a, b, c = np.random.default_rng(0).random((3, side, side))
    return lambda: np.matmul(a, b, out=c)


def our_descent(x, y):
    import regpoly as rp

    solver = rp.GradientDescent("plain", 0.01, max_iter=1_000_000, tol=0)
    return lambda: rp.PolynomialRegressor(4, center=False, solver=solver).fit(x, y)


def numpy_descent(x, y):
    def call():
        z, theta, before = np.column_stack([np.ones(len(y)), standardised(x, 4)]), np.zeros(5), 0
        for _ in range(10_000 * len(y)):
            error = z @ theta - y
            cost = error @ error / len(y)
            if abs(cost - before) < 0:
                break
            theta, before = theta - 0.01 * 2 / len(y) * (error @ z), cost

    return call


def our_epoch(x, y):
    import regpoly as rp

    solver = rp.StochasticGradientDescent(epochs=1)
    return lambda: rp.PolynomialRegressor(3, alpha=1e-4, solver=solver).fit(x, y)


@dataclass
class Case:
    """The first contestant is regpoly, and the second its usual alternative."""

    title: str
    data: object
    contestants: dict
    objective: tuple | None = None
    """The degree, the alphas as a function of the data, and the l1 ratio."""


def _airfoil_alphas(x, y):
    return path_alphas(x, y, 5)


def _wide_alphas(x, y):
    return np.array([WIDE_ALPHA])


CASES = {
    "ridge": Case(
        "ridge, 400,000 × 8, degree 4", lambda: friedman(400_000),
        {"regpoly": ours(4, alpha=RIDGE_ALPHA),
         "Ridge pipeline": theirs(4, "Ridge", alpha=RIDGE_ALPHA, solver="cholesky", copy_X=False)},
        (4, lambda x, y: [RIDGE_ALPHA], 0),
    ),
    "kernel": Case(
        "the moment kernel's rate", lambda: friedman(400_000),
        {"regpoly": our_kernel, "DGEMM": dgemm},
    ),
    "path": Case(
        "lasso path, airfoil, degree 5, uncentred", lambda: real("airfoil"),
        {"regpoly": our_path, "lars_path": lars, **lasso_peers(5, _airfoil_alphas)},
        (5, _airfoil_alphas, 1),
    ),
    "search": Case(
        "5-fold lasso search, 100,000 × 8, degrees 1–4", lambda: friedman(100_000),
        {"regpoly": our_search, "LassoLarsCV pipelines": lars_search},
    ),
    "wide": Case(
        "lasso, 2,000 × 100, degree 3", lambda: friedman(2000, 100),
        {"regpoly": ours(3, penalty="lasso", alpha=WIDE_ALPHA),
         "Lasso pipeline": theirs(3, "Lasso", alpha=WIDE_ALPHA, copy_X=False),
         **lasso_peers(3, _wide_alphas)},
        (3, _wide_alphas, 1),
    ),
    "predict": Case(
        "predict, 400,000 × 8, degree 4", lambda: friedman(400_000),
        {"regpoly": our_prediction, "pipeline": their_prediction},
    ),
    "small": Case(
        "least squares, 100 × 1, degree 4", quartic,
        {"regpoly": our_small, "pipeline": their_small},
    ),
    "command": Case(
        "the whole command, 200-row CSV", lambda: friedman(200),
        {"regpoly": process("-m", "regpoly", "fit", "t.csv", "--target", "y"),
         "GridSearchCV script": process(HERE.absolute() / "grid_search.py", "t.csv")},
    ),
    "descent": Case(
        "a million steps of plain descent", quartic,
        {"regpoly": our_descent, "NumPy loop": numpy_descent},
    ),
    "epoch": Case(
        "an SGD epoch, 200,000 × 8, degree 3", lambda: friedman(200_000),
        {"regpoly": our_epoch,
         "SGDRegressor pipeline": theirs(3, "SGDRegressor", max_iter=1, tol=None, eta0=1e-3)},
    ),
}  # fmt: skip
