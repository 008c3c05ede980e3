"""Fits against worked figures, certified values, fractions and explicit matrices."""

import json

import numpy as np
import pandas as pd
import pytest
from truth import Explicit, exact_least_squares, quietly, real, surface

import regpoly as rp

NIST = "norris pontius noint1 noint2 filip longley wampler1 wampler2 wampler3 wampler4 wampler5"


@pytest.mark.parametrize(
    ("penalty", "alpha", "expected"),
    [
        ("ridge", 1 / 20, (1.55071465, 1.00650911, 0.36280369)),
        ("lasso", 0.1, (1.53788174, 1.14537356, 0.26167212)),
        ("elasticnet", 0.1, (1.54333232, 1.08639303, 0.30462619)),
    ],
)
@pytest.mark.parametrize("solver", ["exact", "gd"])
def test_worked_figures(penalty, alpha, expected, solver):
    rng = np.random.RandomState(42)
    x = 3 * rng.rand(20, 1)
    y = 1 + 0.5 * x + rng.randn(20, 1) / 1.5
    fit = rp.PolynomialRegressor(
        1, penalty=penalty, alpha=alpha, center=False, standardize=False, solver=solver
    ).fit(x, y)
    found = fit.predict([[1.5]])[0], fit.intercept_, fit.coef_[0]
    assert tuple(round(value, 8) for value in found) == expected


def test_prostate_table(data_dir):
    table = pd.read_csv(data_dir / "real" / "prostate.csv")
    x, y, train = table.iloc[:, :8], table["lpsa"], table["train"] == "T"
    x = (x - x.mean()) / x.std()
    fit = rp.PolynomialRegressor(1).fit(x[train], y[train])
    expected = [2.465, 0.680, 0.263, -0.141, 0.210, 0.305, -0.288, -0.021, 0.267]
    assert np.round([fit.intercept_, *fit.coef_], 3).tolist() == expected
    with quietly():
        assert round(np.mean((fit.predict(x[~train]) - y[~train]) ** 2), 3) == 0.521


@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("name", NIST.split())
def test_nist(data_dir, name, center):
    certified = json.loads((data_dir / "nist" / "certified.json").read_text())[name]
    path, intercept = data_dir / "nist" / f"{name}.csv", certified["intercept"]
    settings = {"degree": certified["degree"], "fit_intercept": intercept, "center": center}
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    fit = rp.PolynomialRegressor(**settings).fit(table[:, 1:], table[:, 0])
    expected = np.array(certified["coefficients"], float)
    np.testing.assert_allclose([fit.intercept_, *fit.coef_][not intercept :], expected, rtol=1e-13)

    model = rp.fit(path, "y", alpha=0, **settings)
    rows = model.coefficients(plain=True)
    assert rows.exact
    np.testing.assert_allclose([row.value for row in rows], expected, rtol=1e-13)
    found = [*(row.std_error for row in rows), model.info.residual_sd, model.info.r_squared]
    wanted = [*certified["std_errors"], certified["residual_sd"], certified["r_squared"]]
    for own, value in zip(found, map(float, wanted), strict=True):
        assert abs(own - value) <= 1e-10 * (abs(value) or 1)


@pytest.mark.parametrize(
    ("x", "degree", "noise"),
    [
        (np.linspace(-9, -3, 82), 10, 0.003),  # Powers that are nearly alike.
        (np.linspace(1.5e5, 3e6, 40), 2, 1e-4),  # A load cell, whose square is tiny.
        (np.arange(21.0), 5, 1e5),  # Noise that swamps the signal.
        (np.arange(1947.0, 1990), 6, 0.1),  # Years.
        (np.geomspace(1e-3, 1e3, 50), 7, 0.01),
        (np.random.default_rng(0).normal(1000, 1, (16, 1)) * np.arange(1, 7) + np.eye(16, 6), 1, 1),
        (np.random.default_rng(0).uniform(0, 100, (4000, 1)), 3, 0.1),
    ],
)
def test_thirteen_digits_of_every_coefficient_on_ill_conditioned_problems(x, degree, noise):
    x = x.reshape(len(x), -1)
    y = np.sin(np.linspace(0, 5, len(x))) + np.random.default_rng(1).normal(0, noise, len(x))
    fit = rp.PolynomialRegressor(degree).fit(x, y)
    expected = exact_least_squares(x, y, fit.powers_)
    np.testing.assert_allclose([fit.intercept_, *fit.coef_], expected, rtol=1e-13)


@pytest.mark.parametrize(("inputs", "degree", "offset"), [(1, 9, 7), (2, 4, 1000), (3, 2, 1e6)])
def test_least_squares_matches_fractions(inputs, degree, offset):
    x, y = surface(60, inputs)
    x, w = x + offset, np.random.default_rng(1).uniform(0.5, 3, 60)
    fit = rp.PolynomialRegressor(degree).fit(x, y, sample_weight=w)
    expected = exact_least_squares(x, y, fit.powers_, w)
    np.testing.assert_allclose([fit.intercept_, *fit.coef_], expected, rtol=1e-14)


@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize(("penalty", "r"), [("lasso", 1), ("elasticnet", 0.5)])
@pytest.mark.parametrize(("name", "degree"), [("concrete", 3), ("airfoil", 5)])
def test_paths_on_real_data_are_optimal(data_dir, name, degree, penalty, r, center):
    x, y = real(data_dir, name)
    path = rp.path(x, y, degree=degree, penalty=penalty, center=center)
    truth = Explicit(x, y, degree, center)
    assert len(path) == 100
    np.testing.assert_allclose(path.alphas[0], np.abs(truth.q @ truth.a).max() / r)
    np.testing.assert_allclose(path.alphas[-1], 1e-5 * path.alphas[0])
    for alpha, theta in zip(path.alphas, path.standardized_coef, strict=True):
        assert truth.excess(theta, alpha, r) < 1e-9


@pytest.mark.parametrize(("penalty", "r"), [("ridge", 0), ("lasso", 1), ("elasticnet", 0.3)])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize(("rows", "inputs"), [(15, 3), (12_000, 3), (60, 26)])
def test_every_setting_solves_the_stated_objective(
    rows, inputs, center, standardize, intercept, penalty, r
):
    """The shapes take the QR, moment and working-set routes."""
    x, y = surface(rows, inputs)
    w = np.random.default_rng(1).uniform(0.2, 3, rows)
    fit = rp.PolynomialRegressor(
        3, penalty=penalty, alpha=0.01, l1_ratio=0.3, center=center, standardize=standardize,
        fit_intercept=intercept,
    ).fit(x, y, sample_weight=w)  # fmt: skip
    assert fit.model_.info.route == {15: "QR", 12_000: "Gram", 60: "working set"}[rows]
    truth, theta = Explicit(x, y, 3, center, standardize, intercept, w), fit.standardized_coef_
    if r:
        assert truth.excess(theta, 0.01, r) < 1e-9
    else:
        np.testing.assert_allclose((truth.q - truth.a @ theta) @ truth.a, 0.01 * theta, atol=1e-10)
    assert fit.certificate_.optimal
    np.testing.assert_allclose(fit.predict(x), truth.predict(theta, x), atol=1e-9)
    plain = fit.intercept_ + truth.expand(x) @ fit.coef_
    np.testing.assert_allclose(plain, fit.predict(x), atol=1e-9)
    np.testing.assert_allclose(
        fit.model_.info.train_rmse, np.linalg.norm(truth.q - truth.a @ theta)
    )


@pytest.mark.parametrize(("penalty", "r"), [("lasso", 1), ("elasticnet", 0.5)])
@pytest.mark.parametrize(
    ("x", "degree", "center"),
    [
        (np.arange(-1, 1, 0.15), 20, False),
        (np.linspace(-5, 5, 120), 100, True),
        (np.arange(1990.0, 2026), 4, False),
        (np.append(np.linspace(2.9, 3, 50), 0), 6, False),
    ],
)
def test_hard_paths(x, degree, center, penalty, r):
    y = np.sin(np.linspace(0, 4, len(x))) + np.random.default_rng(0).normal(0, 0.1, len(x))
    alphas = np.geomspace(0.1, 1e-7, 13)
    path = rp.path(x, y, degree=degree, penalty=penalty, alphas=alphas, center=center)
    truth = Explicit(x[:, None], y, degree, center)
    for alpha, theta in zip(alphas, path.standardized_coef, strict=True):
        assert truth.excess(theta, alpha, r) < 1e-9


@pytest.mark.parametrize("rows", [12, 4000])
def test_duplicate_columns_change_no_lasso_prediction(rows):
    x, y = surface(rows, 2)
    doubled = np.column_stack([x, x[:, 0], -2 * x[:, 1]])
    one, other = (
        rp.PolynomialRegressor(3, penalty="lasso", alpha=1e-3).fit(own, y).predict(own)
        for own in (x, doubled)
    )
    np.testing.assert_allclose(one, other, atol=1e-8)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("center", [True, False])
def test_least_squares_that_is_not_unique_is_the_smallest(center, standardize):
    x, y = surface(7, 2)
    with pytest.warns(rp.RegpolyWarning, match="only 7 of the 15 coefficients.*support degree 2"):
        fit = rp.PolynomialRegressor(4, center=center, standardize=standardize).fit(x, y)
    truth = Explicit(x, y, 4, center, standardize)
    expected = np.linalg.pinv(truth.a, 1e-12) @ truth.q
    np.testing.assert_allclose(fit.standardized_coef_, expected, atol=1e-9)


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
@pytest.mark.parametrize("inputs", [2, 26])
def test_a_path_keeps_the_callers_order_and_gives_models(penalty, inputs):
    x, y = surface(50, inputs)
    alphas = [0.01, 1.0, 0.0, 0.1, 0.01, 0.3]
    with quietly():
        path = rp.path(x, y, degree=3, penalty=penalty, alphas=alphas)
        fits = [rp.PolynomialRegressor(3, penalty=penalty, alpha=a).fit(x, y) for a in alphas]
    assert path.alphas.tolist() == alphas
    for fit, model, theta in zip(fits, path, path.standardized_coef, strict=True):
        np.testing.assert_allclose(theta, fit.standardized_coef_, atol=1e-9)
        np.testing.assert_allclose(model.predict(x), fit.predict(x), atol=1e-9)


def test_a_sparse_wide_model_keeps_only_its_terms(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (400, 100))
    y = 3 * x[:, 0] * x[:, 50] * x[:, 99] + x[:, 7] + rng.normal(0, 0.01, 400)
    fit = rp.PolynomialRegressor(3, penalty="lasso", alpha=0.05).fit(x, y)
    assert fit.model_.info.terms == 176_850
    assert fit.powers_[np.argmax(fit.coef_)].nonzero()[0].tolist() == [0, 50, 99]
    fit.model_.save(tmp_path / "m.json")
    assert (tmp_path / "m.json").stat().st_size < 20_000


@pytest.mark.parametrize("penalty", ["ridge", "lasso", "elasticnet"])
def test_degree_zero_and_a_huge_alpha_predict_the_mean(penalty):
    x, y = surface(30)
    for degree, alpha in (0, 0.1), (0, 0), (3, 1e18):
        fit = rp.PolynomialRegressor(degree, penalty=penalty, alpha=alpha).fit(x, y)
        np.testing.assert_allclose(fit.predict(x), y.mean())


@pytest.mark.parametrize("center", [True, False])
def test_degree_100_does_not_overflow(center):
    x = np.linspace(0, 1e6, 300)[:, None]
    y = np.sin(x[:, 0] / 2e5)
    fit = rp.PolynomialRegressor(100, alpha=1e-9, center=center).fit(x, y)
    assert np.abs(fit.predict(x) - y).max() < 0.01
