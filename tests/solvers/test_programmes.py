"""Other losses and constraints, against statsmodels and cvxpy, and their certificates failing."""

from dataclasses import replace
from fractions import Fraction
from itertools import product

import cvxpy as cp
import numpy as np
import pytest
import statsmodels.api as sm
from numpy.polynomial import Chebyshev
from sklearn.preprocessing import PolynomialFeatures

import regpoly as rp
from regpoly.solvers.convex import cuts, huber, largest, programme, solver
from regpoly.solvers.convex.median import Tally
from regpoly.solvers.convex.proof import is_nonnegative

LOSSES = "squared", "huber", "max"
RISING = {"x": "increasing"}
PLAIN = {"alpha": 0, "cv": None}


def step_like(rows=60, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 4, rows)
    y = 3 + np.tanh(4 * (x - 2)) + 0.05 * random.standard_t(2, rows)
    return {"x": x, "y": y, "w": random.uniform(0.2, 5, rows)}


@pytest.mark.parametrize(("rows", "weighted"), [(25, False), (26, True), (301, False)])
def test_huber_is_the_rlm_of_statsmodels(rows, weighted):
    data = step_like(rows)
    model = rp.fit(
        data,
        "y",
        features=["x"],
        weights="w" if weighted else None,
        loss="huber",
        degree=3,
        **PLAIN,
    )
    root = np.sqrt(data["w"]) if weighted else np.ones(rows)
    rlm = sm.RLM(root * data["y"], root[:, None] * np.vander(data["x"], 4, True))
    truth = rlm.fit(conv="coefs", tol=1e-13, maxiter=2_000)
    table = model.coefficients()
    assert [row.value for row in table] == pytest.approx(truth.params, rel=1e-6)
    assert [row.std_error for row in table] == pytest.approx(truth.bse, rel=1e-6)
    assert model.info.huber.threshold == pytest.approx(1.345 * truth.scale, rel=1e-6)
    kept = np.ones(rows)
    for row in model.info.discounted:
        kept[row.row] = row.weight
    assert kept == pytest.approx(truth.weights, rel=1e-6)
    assert model.info.certificate.optimal


def test_huber_does_not_zigzag_among_few_rows(monkeypatch):
    steps, step = [], programme.Programme.step
    monkeypatch.setattr(programme.Programme, "step", lambda *args: steps.append(1) or step(*args))
    random = np.random.default_rng(0)
    x = random.uniform(1, 3, (24, 3))
    y = x[:, 0] ** 2 + x[:, 2] + 0.1 * random.standard_t(2, 24)
    model = rp.fit(x, y, loss="huber", degree=4, penalty="ridge", alpha=1e-5, cv=None)
    assert model.info.certificate.optimal
    assert len(steps) < 120


def test_huber_recovers_an_exact_law_past_any_outlier():
    x = np.linspace(-2, 3, 30)
    truth = 1 - 2 * x + 0.5 * x**3
    y = truth + np.where(np.arange(30) == 4, 40, 0) - np.where(np.arange(30) == 17, 3e4, 0)
    model = rp.fit({"x": x, "y": y}, "y", loss="huber", cv=5)
    assert model.info.degree == 3
    assert model.predict({"x": x}) == pytest.approx(truth, abs=1e-9)
    assert [row.row for row in model.info.discounted] == [17, 4]


class Truth:
    """The documented objective in cvxpy, with monotony held on a fine grid."""

    def __init__(self, x, y, weights, degree):
        self.y, self.root = y, np.sqrt(weights / weights.mean())
        self.centre = np.average(x, axis=0, weights=weights)
        self.powers = PolynomialFeatures(degree, include_bias=False).fit(x).powers_
        self.mean = np.average(self.terms(x), axis=0, weights=weights)
        self.deviation = (
            np.average((self.terms(x) - self.mean) ** 2, axis=0, weights=weights) ** 0.5
        )
        self.design = self.columns(x)
        self.unknowns = cp.Variable(len(self.mean) + 1)

    def terms(self, x):
        return ((x - self.centre)[:, None] ** self.powers).prod(axis=2)

    def columns(self, x):
        return np.column_stack([np.ones(len(x)), (self.terms(x) - self.mean) / self.deviation])

    def slopes(self, x, along):
        step = 1e-20j * np.eye(x.shape[1])[along]
        return self.columns(x + step).imag / 1e-20 @ self.unknowns

    def objective(self, loss, threshold, alpha, l1_ratio):
        errors, theta = (
            cp.multiply(self.root, self.y - self.design @ self.unknowns),
            self.unknowns[1:],
        )
        twice = {
            "squared": cp.sum_squares(errors) / len(self.y),
            "huber": cp.sum(cp.huber(errors, threshold)) / len(self.y),
            "max": cp.square(cp.norm_inf(errors)),
        }
        size = l1_ratio * cp.norm1(theta) + (1 - l1_ratio) / 2 * cp.sum_squares(theta)
        return twice[loss] / 2 + alpha * size

    def costs(self, model, fitted, constraints, mean_weight):
        """Of the model, and the least."""
        info = model.info
        threshold = info.huber.threshold / mean_weight**0.5 if info.huber else 1.0
        objective = self.objective(info.loss, threshold, info.alpha, info.l1_ratio)
        least = cp.Problem(cp.Minimize(objective), constraints).solve(
            cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-10
        )
        self.unknowns.value = np.linalg.lstsq(self.design, fitted)[0]
        return objective.value, least


@pytest.mark.parametrize(
    ("loss", "penalty", "monotone", "through"),
    [
        case
        for case in product(LOSSES, (None, "ridge", "lasso", "elasticnet"), (0, 1), (0, 1))
        if case[0] != "squared" or any(case[2:])
    ],
)
def test_every_combination_is_the_optimum(loss, penalty, monotone, through):
    data, points = step_like(), [{"x": 0.0, "y": 2.0}, {"x": 2.0, "y": 3.1}]
    structure = rp.Structure(monotone=RISING if monotone else {}, through=points * through)
    model = rp.fit(
        data, "y", weights="w", degree=7, loss=loss, structure=structure, cv=None,
        penalty=penalty or "ridge", alpha=1e-3 if penalty else 0,
    )  # fmt: skip
    assert model.info.certificate.optimal
    x = data["x"][:, None]
    truth, grid = Truth(x, data["y"], data["w"], 7), np.linspace(x.min(), x.max(), 1_200)
    constraints = [truth.slopes(grid[:, None], 0) >= 0] * monotone
    constraints += [truth.columns(np.array([[0.0], [2.0]])) @ truth.unknowns == [2, 3.1]] * through
    own, least = truth.costs(model, model.predict(x), constraints, data["w"].mean())
    # Between the points of its grid, cvxpy's curve may dip, and gain a little.
    assert least * (1 - 1e-7) <= own <= least * (1 + (5e-5 if monotone else 1e-7))
    if monotone:
        assert np.diff(model.predict(np.linspace(x.min(), x.max(), 100_001))).min() > -1e-13
    if through:
        assert model.polynomial(np.array([[0.0], [2.0]])) == pytest.approx([2, 3.1], rel=1e-14)
    if loss == "huber":
        sizes = np.sqrt(data["w"]) * np.abs(data["y"] - model.predict(x))
        assert model.info.huber.threshold == pytest.approx(1.345 * np.median(sizes) / 0.6744897502)


@pytest.mark.parametrize("loss", LOSSES)
def test_two_directions_hold_throughout_the_box(loss):
    random = np.random.default_rng(1)
    x = random.uniform(0, 1, (80, 2))
    y = np.tanh(8 * (x[:, 0] - x[:, 1])) + random.normal(0, 0.05, 80)
    structure = rp.Structure(monotone={"a": "increasing", "b": "decreasing"})
    data = {"a": x[:, 0], "b": x[:, 1], "y": y}
    model = rp.fit(data, "y", degree=4, loss=loss, structure=structure, **PLAIN)
    assert model.info.certificate.optimal
    assert all("searched" in words for words in model.info.constraints)

    def grid(count):
        return np.array(list(product(*np.linspace(x.min(0), x.max(0), count).T)))

    values = model.polynomial(grid(300)).reshape(300, 300)
    assert np.diff(values, axis=0).min() >= 0 >= np.diff(values, axis=1).max()
    truth = Truth(x, y, np.ones(80), 4)
    constraints = [truth.slopes(grid(40), 0) >= 0, truth.slopes(grid(40), 1) <= 0]
    own, least = truth.costs(model, model.polynomial(x), constraints, 1.0)
    assert least * (1 - 1e-7) <= own <= least * 1.003


@pytest.mark.parametrize("degree", [4, 13, 20])
def test_the_best_approximation_to_a_power_is_chebyshevs(degree):
    extremes = np.cos(np.pi * np.arange(degree + 2) / (degree + 1))
    x = np.append(extremes, np.random.default_rng(0).uniform(-1, 1, 50_000))
    model = rp.fit(x + 50, x ** (degree + 1), degree=degree, loss="max", cv=None)
    assert model.info.certificate.optimal
    assert model.info.max_error == pytest.approx(2.0**-degree, rel=1e-6)
    misses = x ** (degree + 1) - model.predict(x + 50)
    assert misses * 2.0**degree == pytest.approx(Chebyshev.basis(degree + 1)(x), abs=1e-5)


def test_among_equal_largest_errors_the_least_squares_wins():
    x = np.append(np.linspace(-1, 1, 21), [0, 0])
    y = 2 * x + np.append(np.zeros(21), [1, -1])
    assert rp.fit(x, y, degree=2, loss="max", cv=None).predict(x) == pytest.approx(2 * x, abs=1e-7)


def uncertified(match, **options):
    with pytest.warns(rp.RegpolyWarning, match=match):
        certificate = rp.fit(step_like(), "y", features=["x"], degree=7, **PLAIN, **options)
    assert not certificate.info.certificate.optimal
    return certificate.info.certificate


@pytest.mark.parametrize("loss", LOSSES)
def test_the_certificate_fails_short_of_the_optimum(monkeypatch, loss):
    tidied = solver.Solver._tidied
    lifted = 1e-3 * np.eye(8)[0]
    monkeypatch.setattr(solver.Solver, "_tidied", lambda self, z: tidied(self, z + lifted))
    found = uncertified("its gap is", loss=loss, structure=rp.Structure(monotone=RISING))
    assert found.gap > 1e-5 and not found.violation


def test_the_certificate_fails_for_a_dip_between_the_cuts(monkeypatch):
    add = cuts.Cuts._add
    monkeypatch.setattr(
        cuts.Cuts, "_add", lambda self, *rest: not len(self._points[0]) and add(self, *rest)
    )
    assert uncertified("breaks a constraint", structure=rp.Structure(monotone=RISING)).violation


def test_the_certificate_fails_for_a_point_missed(monkeypatch):
    def missing(polynomial, x, y):
        return replace(polynomial, coef=polynomial.coef + 1e-9 * np.eye(8)[0])

    monkeypatch.setattr(solver, "_pinned", missing)
    found = uncertified("breaks a constraint", structure=rp.Structure(through={"x": 1, "y": 2}))
    assert found.violation == pytest.approx(1e-9, rel=1e-3)


def test_the_certificate_fails_for_another_threshold(monkeypatch):
    monkeypatch.setattr(huber, "_MOST_THRESHOLDS", 1)
    uncertified("its gap is", loss="huber")


def test_the_certificate_fails_for_a_row_left_out(monkeypatch):
    admit = largest.Largest._admit
    monkeypatch.setattr(
        largest.Largest, "_admit", lambda self, *rest: self._set is None and admit(self, *rest)
    )
    x = np.linspace(0, 1, 5_000)
    with pytest.warns(rp.RegpolyWarning, match="its gap is"):
        rp.fit(x, np.sqrt(x), degree=7, loss="max", cv=None)


def test_the_proof_tells_a_touch_from_a_dip():
    third, ends = Fraction(1, 3), (Fraction(-1), Fraction(2))
    square = [third**2, -2 * third, Fraction(1)]
    assert is_nonnegative([square[0] + Fraction(1, 10**30), *square[1:]], *ends)
    assert not is_nonnegative([square[0] - Fraction(1, 10**30), *square[1:]], *ends)


@pytest.mark.parametrize("count", [1, 2, 1_000, 1_001])
def test_a_tally_closes_in_on_the_exact_median(count):
    sizes, guess = np.abs(np.random.default_rng(count).standard_cauchy(count)), 1e6
    for _ in range(6):
        guess = Tally.of(sizes[::2], guess).merge(Tally.of(sizes[1::2], guess)).median()
    assert guess == np.median(sizes)
