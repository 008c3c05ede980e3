"""Intervals, inverse, optimum and short equations."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from truth import Explicit, quietly, surface

import regpoly as rp
from regpoly import PolynomialRegressor as Regressor
from regpoly import Structure


@pytest.mark.parametrize("intercept", [True, False])
def test_least_squares_intervals_are_the_textbook_ones(intercept):
    x, y = surface(30, 2)
    w = np.append(np.random.default_rng(1).uniform(0.5, 4, 29), 0)
    model = Regressor(2, fit_intercept=intercept).fit(x, y, sample_weight=w).model_
    z = rp.expand(x, 2)[:, int(not intercept) :]
    inverse = np.linalg.inv(z.T * w @ z)
    beta, freedom = inverse @ (z.T * w @ y), 29 - z.shape[1]
    variance, t = w @ (y - z @ beta) ** 2 / freedom, stats.t.ppf(0.95, freedom)
    leverage = np.einsum("ij,jk,ik->i", z, inverse, z)[:5]
    for options, noise in (
        ({"kind": "confidence"}, 0),
        ({"weights": 1}, 1),
        ({"weights": w[:5]}, 1 / w[:5]),
    ):
        half = t * np.sqrt(variance * (leverage + noise))
        expected = z[:5] @ beta - half, z[:5] @ beta + half
        np.testing.assert_allclose(model.interval(x[:5], 0.9, **options), expected, rtol=1e-10)
    errors = np.sqrt(variance * inverse.diagonal())
    expected = beta, errors, beta - t * errors, beta + t * errors
    expected = [*expected, 2 * stats.t.sf(np.abs(beta / errors), freedom)]
    found = [row[1:] for row in model.coefficients(0.9, plain=True)]
    np.testing.assert_allclose(found, np.transpose(expected), rtol=1e-8)


@pytest.mark.parametrize(
    ("rows", "inputs", "options"),
    [
        (100, 1, {}),
        (150, 3, {"degree": [2, 3, 4]}),
        (100, 3, {"degree": 4, "penalty": "ridge", "alpha": 0.03, "cv": None}),
        (100, 3, {"degree": 4, "penalty": "lasso", "alpha": 0.02, "cv": None}),
        (80, 6, {"degree": 3, "penalty": "lasso"}),
        (80, 6, {"degree": 3, "penalty": "ridge"}),
        (80, 6, {"degree": 3, "penalty": "lasso", "structure": Structure(refit=True)}),
        (100, 6, {"degree": 3, "structure": Structure(max_terms=8)}),
        (60, 26, {"degree": 3, "penalty": "ridge", "alpha": 1.0, "cv": None}),
    ],
)
def test_approximate_prediction_intervals_cover(rows, inputs, options):
    covered = []
    for seed in range(40):
        x, y = surface(rows + 500, inputs, seed, noise=0.3)
        with quietly():
            model = rp.fit(x[:rows], y[:rows], **options)
            low, high = model.interval(x[rows:])
        covered.append(np.mean((low <= y[rows:]) & (y[rows:] <= high)))
    assert 0.93 <= np.mean(covered) <= 0.97


def test_a_penalty_leaves_no_p_values_and_a_chosen_degree_says_what_its_own_ignore():
    x, y = surface(60, 1)
    table = rp.fit(x, y, degree=3, alpha=0.1).coefficients()
    assert "Approximate" in str(table)
    assert {row.p_value for row in table} == {None}

    chosen = rp.fit(x, y, degree=[2, 3], alpha=0)
    given = rp.fit(x, y, degree=chosen.info.degree, alpha=0)
    assert "The p-values ignore the choice of degree" in str(chosen.coefficients())
    found, expected = ([row.p_value for row in own.coefficients()] for own in (chosen, given))
    assert found == pytest.approx(expected, rel=1e-6)


def test_intervals_need_a_degree_of_freedom():
    with pytest.raises(rp.RegpolyError, match="as many coefficients as rows"):
        Regressor(2).fit([[0], [1], [2]], [1, 0, 3]).model_.interval([1])


def test_the_inverse_and_its_interval():
    x = np.linspace(1, 10, 30)
    y = 2 * np.log(x) + np.random.default_rng(0).normal(0, 0.05, 30)
    model = rp.fit(x, y, degree=2, alpha=0, log=["x"])
    ((found, low, high),) = model.invert(3).solutions
    assert model.predict(found)[0] == pytest.approx(3, abs=1e-13)
    assert model.interval(low)[1][0] == pytest.approx(3) == model.interval(high)[0][0]


def test_the_inverse_says_when_it_is_not_unique():
    x = np.linspace(-2, 2, 21)
    model = rp.fit(x, x**2, degree=2, alpha=0)
    with pytest.warns(rp.RegpolyWarning, match="more than one solution"):
        both = model.invert(1)
    np.testing.assert_allclose([solution.x for solution in both.solutions], [-1, 1])
    with pytest.warns(rp.RegpolyWarning, match="no solution"), pytest.raises(rp.RegpolyError):
        _ = model.invert(5).x
    assert model.invert(1, bounds=(0, None)).x == pytest.approx(1)
    assert model.invert(0).x == pytest.approx(0, abs=1e-7)
    with pytest.raises(rp.RegpolyError, match="solves for one input"):
        rp.fit(*surface(30), degree=1).invert(0)


def test_the_gradient_is_in_the_users_units():
    a, b = np.random.default_rng(0).uniform(1, 3, (2, 50))
    data = {"a": a, "b": b, "y": np.log(a) * b + b**2}
    gradient = rp.fit(data, "y", degree=2, alpha=0, log=["a"]).gradient(data)
    np.testing.assert_allclose(gradient, np.transpose([b / a, np.log(a) + 2 * b]), atol=1e-12)


def test_the_optimum_for_each_level_with_its_flags():
    rng = np.random.default_rng(0)
    (a, b, c), kind = rng.uniform(0, 2, (3, 200)), rng.choice(["p", "q"], 200)
    y = b - (a - np.where(kind == "p", 0.5, 1.5)) ** 2 + (kind == "q")
    model = rp.fit({"a": a, "b": b, "c": c, "kind": kind, "y": y}, "y", degree=2, alpha=0)
    q, p = model.optimize()
    assert (q.inputs["kind"], q.on_bound, q.no_effect) == ("q", {"b": "high"}, ("c",))
    np.testing.assert_allclose([q.inputs["a"], p.inputs["a"], q.value], [1.5, 0.5, 1 + b.max()])
    (lowest,) = model.optimize("min", {"kind": "p", "a": (0.2, 1), "b": 1})
    assert (lowest.value, lowest.on_bound) == (pytest.approx(0.75), {"a": "high"})


@pytest.mark.parametrize("seed", range(4))
def test_the_optimum_is_global(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (1500, 3))
    model = Regressor(6).fit(x, rng.normal(size=1500)).model_
    axes = [np.linspace(own.min(), own.max(), 50) for own in x.T]
    values = model.predict(np.stack(np.meshgrid(*axes), -1).reshape(-1, 3))
    with quietly():
        assert model.optimize()[0].value >= values.max() - 1e-12
        assert model.optimize("min")[0].value <= values.min() + 1e-12


def test_an_optimum_in_an_empty_corner_is_warned_of():
    a, noise = np.random.default_rng(0).uniform(0, 1, (2, 100))
    model = Regressor(2).fit(np.transpose([a, a + noise / 50]), noise).model_
    with pytest.warns(rp.ExtrapolationWarning, match="far from every training row"):
        assert model.optimize()[0].far_from_data


@pytest.mark.parametrize("most", [2, 6])
def test_the_true_terms_are_recovered(most):
    recovered = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        data = dict(zip("abcde", rng.uniform(1, 3, (5, 500)), strict=True))
        data["y"] = 2 * data["a"] * data["b"] - 0.5 * data["c"] ** 2 + 3 + rng.normal(0, 0.05, 500)
        model = rp.fit(data, "y", center="auto", structure=Structure(max_terms=most, refit=True))
        recovered += [row.term for row in model.coefficients()] == ["1", "a*b", "c^2"]
    assert recovered >= 9


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_max_terms_finds_the_best_subset(size):
    x, y = surface(60, 2)
    truth = Explicit(x, y, 3, center=False)
    best = min(np.linalg.lstsq(truth.a[:, s], truth.q)[1][0] for s in combinations(range(9), size))
    fit = Regressor(3, center=False, structure=Structure(max_terms=size)).fit(x, y)
    assert np.count_nonzero(fit.standardized_coef_) == size
    assert fit.model_.info.train_rmse**2 == pytest.approx(best)


@pytest.mark.parametrize("inputs", [3, 26])
def test_refit_is_least_squares_on_the_lassos_terms(inputs):
    x, y = surface(100, inputs)
    lasso = Regressor(3, penalty="lasso", alpha=0.1)
    chosen = lasso.fit(x, y).standardized_coef_ != 0
    theta = lasso.set_params(structure=Structure(refit=True)).fit(x, y).standardized_coef_
    truth = Explicit(x, y, 3)
    assert np.array_equal(theta != 0, chosen)
    np.testing.assert_allclose(theta[chosen], np.linalg.lstsq(truth.a[:, chosen], truth.q)[0])


@pytest.mark.parametrize("inputs", [4, 26])
@pytest.mark.parametrize("most", [None, 5])
def test_parents_are_kept(most, inputs):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (300, inputs))
    y = x[:, 0] ** 2 * x[:, 1] + rng.normal(0, 0.01, 300)
    options = {"penalty": "lasso", "alpha": 0.05} if most is None else {}
    fit = Regressor(3, structure=Structure(most, keep_parents=True), **options).fit(x, y)
    kept = fit.powers_[fit.standardized_coef_ != 0]
    assert kept[:, :2].tolist() == [[1, 0], [0, 1], [2, 0], [1, 1], [2, 1]]


def test_caps_on_interactions_and_degrees():
    structure = Structure(max_interaction=2, max_degree={"x2": 1})
    powers = Regressor(3, structure=structure).fit(*surface(60)).powers_
    assert (len(powers), powers[:, 1].max(), np.count_nonzero(powers, axis=1).max()) == (14, 1, 2)
