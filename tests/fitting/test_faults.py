"""Ways in which polynomial fits commonly go wrong in silence."""

import numpy as np
import pandas as pd
import pytest
from truth import Explicit, quietly, surface, wave

import regpoly as rp
from regpoly import PolynomialRegressor as Regressor


def column(values):
    return np.asarray(values)[:, None]


def test_large_terms_are_not_cut_as_rank_deficient():
    x = np.linspace(0, 1000, 50)
    fit = Regressor(3).fit(column(x), 5 + 2 * x - 6e-3 * x**2 + 4e-6 * x**3)
    np.testing.assert_allclose([fit.intercept_, *fit.coef_], [5, 2, -6e-3, 4e-6], rtol=1e-12)


@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("origin", [1990, 1.7e12])
def test_x_far_from_zero(origin, center):
    t = (np.arange(36) - 18) / 18
    x, y = column(origin + np.arange(36.0)), 1 + t - 2 * t**2 + 3 * t**4
    np.testing.assert_allclose(Regressor(4, center=center).fit(x, y).predict(x), y, atol=1e-13)


def test_the_penalty_falls_on_centred_powers():
    x = np.arange(2000, 2021)
    data = column(x), (x - 2010) ** 2
    assert Regressor(2, penalty="lasso", alpha=0.01).fit(*data).score(*data) > 0.999


@pytest.mark.parametrize(
    ("values", "copies"), [([1, 2, 3], 4), ([0.1, 0.3], 5), ([1, 2, 4], 90_000)]
)
def test_more_terms_than_the_data_can_fix(values, copies):
    x = np.repeat(values, copies)
    with pytest.warns(rp.RegpolyWarning, match=f"support degree {len(values) - 1}"):
        fit = Regressor(5).fit(column(x), x**2)
    np.testing.assert_allclose(fit.predict(column(values)), np.square(values))


@pytest.mark.parametrize(
    ("degree", "alpha", "objective", "powers"),
    [(10, 1e-4, 0.01682616, [1, 2, 3, 4, 7, 10]), (5, 0.01, 0.18381574, [1, 3, 5])],
)
def test_the_lasso_does_not_stop_short(degree, alpha, objective, powers):
    fit = Regressor(degree, penalty="lasso", alpha=alpha, center=False).fit(*wave())
    theta = fit.standardized_coef_
    assert round(Explicit(*wave(), degree, False).objective(theta, alpha, 1), 8) == objective
    assert fit.powers_[theta != 0, 0].tolist() == powers


def test_ties():
    fit = Regressor(1, penalty="lasso", alpha=0.1, standardize=False)
    fit.fit([[1, 0], [0, 1], [-1, 0], [0, -1]], [1, 1, -1, -1])
    np.testing.assert_allclose(fit.coef_, [0.8, 0.8])


@pytest.mark.parametrize("solver", ["exact", "gd"])
@pytest.mark.parametrize("factor", [1e-9, 1e-60, 1e40])
def test_no_tolerance_is_absolute(factor, solver):
    x, y = wave()
    one, other = (
        Regressor(5, penalty="lasso", alpha=0.01 * f, solver=solver).fit(x, y * f).coef_ / f
        for f in (1, factor)
    )
    np.testing.assert_allclose(one, other, rtol=1e-7)


def test_the_ridge_grid_reaches_least_squares():
    x, y = wave()
    fit = rp.PolynomialRegressorCV([10], penalty="ridge").fit(x, y)
    assert fit.cv_results_["alpha"].min() == 0
    assert np.sqrt(np.mean((fit.predict(x) - np.sin(x[:, 0])) ** 2)) < 0.06


def test_sorted_rows_get_mixed_folds():
    x = np.linspace(-3, 3, 60)
    model = rp.fit(x, np.sin(2 * x) + np.random.default_rng(0).normal(0, 0.1, 60))
    assert np.sqrt(np.mean((model.predict(x) - np.sin(2 * x)) ** 2)) < 0.15


def test_weight_zero_deletes_a_row():
    x = np.append(np.linspace(0, 1, 20), 50)
    fit = Regressor(2, penalty="lasso", alpha=0.01, center=False)
    fit.fit(column(x), x**2, sample_weight=[1] * 20 + [0])
    assert round(fit.predict([[1]])[0], 6) == 0.979074


def test_the_meaning_of_a_weight():
    fit = Regressor(1).fit(column(range(4)), [0, 1, 0, 5], sample_weight=[1, 1, 1, 4])
    assert round(fit.coef_[0], 6) == 1.806452


def test_the_constant_is_not_penalised():
    x = np.linspace(-1, 1, 21)
    fit = Regressor(1, alpha=1, standardize=False).fit(column(x), 100 + 2 * x)
    assert (round(fit.intercept_, 9), round(fit.coef_[0], 6)) == (100, 0.536585)


def test_a_column_of_rounding_noise_is_warned_of_and_a_tiny_one_counts():
    x = np.linspace(0, 10, 50)
    for k in (1000 * x + 0.3) - 1000 * x, (x + 0.3) - x - 0.3:
        with pytest.warns(rp.RegpolyWarning, match="'k'.*rounding noise"):
            Regressor(1).fit(pd.DataFrame({"x": x, "k": k}), 2 * x)
    tiny = np.random.default_rng(0).uniform(0, 1e-12, 50)
    fit = Regressor(1).fit(np.column_stack([x, tiny]), x + 3e12 * tiny)
    np.testing.assert_allclose(fit.coef_, [1, 3e12])


def test_integer_powers_do_not_wrap():
    x = np.arange(0, 100_001, 500)
    assert Regressor(4).fit(column(x), (x / 1e5) ** 4).score(column(x), (x / 1e5) ** 4) > 1 - 1e-14


def test_too_many_terms_are_refused_with_a_degree_that_fits():
    x, y = surface(50, 100)
    with pytest.raises(rp.RegpolyError, match=r"96,560,645.*Degree 4 would fit"):
        Regressor(5).fit(x, y)
    with pytest.raises(rp.RegpolyError, match="96,560,645"):
        rp.expand(x, 5)
    with pytest.raises(rp.RegpolyError, match="Degree 2 would fit"):
        Regressor(3).fit(*surface(10_001, 40))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_value_that_is_not_finite_is_named(bad):
    x, y = surface(20)
    fit = Regressor(1).fit(x, y)
    with pytest.raises(rp.RegpolyError, match=r"'y' is .* row 19"):
        Regressor().fit(x, np.append(y[1:], bad))
    x[7, 1] = bad
    for use in fit.predict, lambda x: Regressor().fit(x, y):
        with pytest.raises(rp.RegpolyError, match=r"'x2' is .* row 7"):
            use(x)


def test_coefficients_are_of_the_users_variable():
    x = np.arange(10, 21)
    fit = Regressor(1).fit(column(x), 3 + 2 * x)
    assert (fit.intercept_, fit.coef_[0], fit.model_.equation()) == (3, 2, "y = 3 + 2*x")


@pytest.mark.parametrize("settings", [{"alpha": 0}, {"penalty": "lasso", "alpha": 0.05}])
def test_the_printed_equation_is_the_fit(settings):
    year = np.arange(1960.0, 2021)
    y = 60 + 9 * np.sin((year - 1990) / 25) + np.random.default_rng(0).normal(0, 0.2, 61)
    model = rp.fit({"year": year, "y": y}, "y", degree=3, **settings)
    text = model.equation().partition("=")[2].replace("^", "**")
    np.testing.assert_allclose(eval(text, {"year": year}), model.predict(year), atol=1e-5)


def test_exact_data_give_an_equation_without_dust():
    x = np.array([1.0, 2, 3, 5, 8, 13])
    assert rp.fit(x, 2 * x).equation() == "y = 2*x"
    assert Regressor(4).fit(column(x), 7 - x**2).model_.equation() == "y = 7 - x^2"


def test_unstandardised_ridge_at_degree_100_still_fits():
    x, y = wave()
    with pytest.warns(rp.RegpolyWarning, match="Double precision has run out"):
        fit = Regressor(100, alpha=0.1, center=False, standardize=False).fit(100 * x, y)
    assert fit.score(100 * x, y) > 0.98


def test_dates():
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=60)})
    frame["y"] = (np.arange(60) - 30) ** 2
    model = rp.fit(frame, "y")
    np.testing.assert_allclose(model.predict(frame), frame["y"], atol=1e-10)
    assert "days since 2024-01-01" in model.equation()
    assert model.predict({"day": ["2024-01-11"]})[0] == pytest.approx(400)


def test_columns_in_another_order():
    x, y = surface(40)
    frame = pd.DataFrame(x, columns=list("abc"))
    fit = Regressor().fit(frame, y)
    assert np.array_equal(fit.model_.predict(frame[["c", "a", "b"]]), fit.predict(frame))
    with pytest.raises(ValueError, match="same order"):
        fit.predict(frame[["c", "a", "b"]])


def test_a_factor_makes_no_duplicate_or_impossible_terms():
    frame = pd.DataFrame({"x": np.linspace(0, 1, 30), "kind": list("abc") * 10})
    y = frame["x"] * frame["kind"].map({"a": 1, "b": 2, "c": -1})
    fit = Regressor(2).fit(frame, y)
    assert fit.powers_.tolist() == [
        [1, 0, 0], [0, 1, 0], [0, 0, 1], [2, 0, 0], [1, 1, 0], [1, 0, 1],
    ]  # fmt: skip
    np.testing.assert_allclose(fit.coef_, [1, 0, 0, 0, 1, -2], atol=1e-14)


def test_a_constant_input_or_target_does_no_harm():
    x, y = surface(40, 2)
    with quietly():
        padded = rp.fit(np.column_stack([x, np.full(40, 0.1)]), y, degree=2)
    assert padded.info.cv_rmse == pytest.approx(rp.fit(x, y, degree=2).info.cv_rmse)
    with pytest.warns(rp.RegpolyWarning, match="0.7 in every row"):
        assert rp.fit(x, np.full(40, 0.7)).equation() == "y = 0.7"


@pytest.mark.parametrize("rows", [40, 20_000])
def test_an_input_given_twice_changes_no_interval_at_rows_like_the_data(rows):
    x, y = surface(rows, 2)
    twice = np.column_stack([x, 2 * x[:, 0]])
    with pytest.warns(rp.RegpolyWarning, match="determine only"):
        model = rp.fit(twice, y, degree=2, alpha=0, cv=None)
    low, high = model.interval(twice)
    expected = rp.fit(x, y, degree=2, alpha=0, cv=None).interval(x)
    np.testing.assert_allclose(high - low, expected[1] - expected[0], rtol=1e-4)
