"""Residuals row by row, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import t as student

import regpoly as rp
from regpoly.analysis.residuals import residuals

PLAIN = {"alpha": 0, "cv": None}


def runs(seed=0):
    random = np.random.default_rng(seed)
    a, b, w = *random.uniform(1, 5, (2, 40)), random.uniform(0.3, 3, 40)
    y = 4 + a * b + random.normal(0, 0.2, 40) / np.sqrt(w)
    y[7] += 2
    return pd.DataFrame({"a": a, "b": b, "w": w, "y": y})


def whitened_fit(terms, y, weights):
    root = np.sqrt(np.broadcast_to(weights, len(y)))
    return sm.OLS(np.asarray(y) * root, terms * root[:, None]).fit()


def assert_as_statsmodels(found, truth):
    influence = truth.get_influence()
    np.testing.assert_allclose(found.studentized, influence.resid_studentized_external, 1e-7)
    np.testing.assert_allclose(found.leverage, influence.hat_matrix_diag, 1e-8)
    np.testing.assert_allclose(found.cooks_distance, influence.cooks_distance[0], 1e-7)
    assert found.outlier.tolist() == (truth.outlier_test()[:, 2] < 0.05).tolist()


@pytest.mark.parametrize("weights", [None, "w", "1/a^2"])
@pytest.mark.parametrize("intercept", [True, False])
def test_training_rows_in_any_order(weights, intercept):
    data = runs()
    model = rp.fit(
        data, "y", features=["a", "b"], weights=weights, degree=2, fit_intercept=intercept, **PLAIN
    )
    data = data[::-1]
    found = pd.DataFrame(model.residuals(data))
    terms = rp.expand(data[["a", "b"]], 2)[:, 1 - intercept :]
    truth = whitened_fit(terms, data.y, {None: 1.0, "w": data.w, "1/a^2": data.a**-2}[weights])
    assert_as_statsmodels(found, truth)
    np.testing.assert_allclose(found.predicted, terms @ truth.params, 1e-10)
    np.testing.assert_allclose(found.predicted + found.residual, data.y, 1e-12)
    assert found.outlier[len(data) - 1 - 7] or not intercept


def test_arrays_need_their_target_and_weights():
    data = runs()
    x = data[["a", "b"]].to_numpy()
    model = rp.fit(x, data.y.to_numpy(), weights=data.w.to_numpy(), degree=2, **PLAIN)
    with pytest.raises(rp.RegpolyError, match="target's values"):
        model.residuals(x)
    with pytest.raises(rp.RegpolyError, match="fitted with weights"):
        model.residuals(x, data.y)
    found = pd.DataFrame(residuals(model, x, data.y, data.w))
    assert_as_statsmodels(found, whitened_fit(rp.expand(x, 2), data.y, data.w))


def test_rows_that_the_fit_left_out_keep_their_places():
    data = runs().assign(g=["p", "q"] * 20)
    data.loc[2, "a"], data.loc[5, "w"] = np.nan, 0.0
    data.loc[9, ["y", "g"]] = np.nan, "never fitted"
    with pytest.warns(rp.RegpolyWarning, match="missing"):
        model = rp.fit(data, "y", weights="w", degree=1, **PLAIN)
    found, used = pd.DataFrame(model.residuals(data)), data.drop([2, 5, 9])
    terms = np.column_stack([np.ones(37), used.a, used.b, used.g == "q"])
    assert_as_statsmodels(found.drop([2, 5, 9]), whitened_fit(terms, used.y, used.w))
    assert found.residual.isna().tolist() == [row in (2, 9) for row in range(40)]
    assert np.isnan(found.studentized[5]) and not found.outlier[[2, 5, 9]].any()


@pytest.mark.filterwarnings("ignore::regpoly.ExtrapolationWarning")
@pytest.mark.parametrize("change", ["new", "fewer", "edited"])
def test_other_rows_are_judged_as_new_measurements_and_said_to_be(change):
    data = runs().drop(columns="w")
    model = rp.fit(data, "y", degree=2, **PLAIN)
    edited = data.assign(y=data.y + 0.01 * (data.index == 3))
    other = {"new": runs(1), "fewer": data[:20], "edited": edited}[change]
    with pytest.warns(rp.RegpolyWarning, match="not the training rows"):
        found = pd.DataFrame(model.residuals(other))
    truth = whitened_fit(rp.expand(data[["a", "b"]], 2), data.y, 1.0)
    expected = truth.get_prediction(rp.expand(other[["a", "b"]], 2))
    sizes = (other.y - expected.predicted_mean) / expected.se_obs
    np.testing.assert_allclose(found.studentized, sizes, 1e-8)
    assert found.cooks_distance.isna().all()
    bar = student.isf(0.025 / len(other), truth.df_resid)
    assert found.outlier.tolist() == (sizes.abs() > bar).tolist()


def test_a_penalised_fit_flags_its_outlier_and_says_that_it_is_approximate():
    data = runs().drop(columns="w")
    table = rp.fit(data, "y", degree=3, penalty="ridge", alpha=1e-4).residuals(data)
    assert [row for row, own in enumerate(table) if own.outlier] == [7]
    assert "approximate" in str(table)


def test_an_exact_fit_has_no_outliers():
    x = np.geomspace(1e-3, 1e3, 200)
    table = rp.fit(x, np.pi * x**2, degree=2, **PLAIN).residuals(x, np.pi * x**2)
    assert not any(row.outlier for row in table)


@pytest.mark.parametrize("logged", [False, True])
def test_back_calculation_reaches_beyond_the_end_standards(logged):
    x = np.repeat([1.0, 2, 5, 10, 20], 3)
    u = np.log(x) if logged else x
    y = 1 + 2 * u - 0.02 * u**2 + np.random.default_rng(0).normal(0, 0.1, 15)
    model = rp.fit(x, y, degree=2, log=["x"] if logged else None, **PLAIN)
    found, fitted = pd.DataFrame(model.residuals(x, y)), np.polyfit(u, y, 2)
    roots = [np.roots(fitted - [0, 0, own]) for own in y]
    roots = np.array([own[np.argmin(abs(own - at))] for own, at in zip(roots, u, strict=True)])
    expected = np.exp(roots) if logged else roots
    assert expected.min() < 1 and expected.max() > 20
    np.testing.assert_allclose(found.back_calculated, expected, 1e-9)
    np.testing.assert_allclose(found.error_percent, 100 * (expected / x - 1), 1e-6)


def test_back_calculation_stays_on_its_branch():
    x, y = np.array([-2.0, -1, 0, 0, 1, 2]), np.array([4.1, 0.9, -0.2, 0.3, 1.1, 3.9])
    found = pd.DataFrame(rp.fit(x, y, degree=2, **PLAIN).residuals(x, y))
    np.testing.assert_allclose(found.back_calculated[[0, 1, 4, 5]], [-2, -1, 1, 2], atol=0.1)
    assert np.isnan(found.back_calculated[2]) and found.error_percent[2:4].isna().all()


def test_the_published_outlier(data_dir):
    data = pd.read_csv(data_dir / "lab/massart.csv")
    data.loc[14, "y"] = 54
    found = pd.DataFrame(rp.fit(data, "y", degree=1, **PLAIN).residuals(data))
    assert round(found.studentized[14], 3) == 3.733 and found.index[found.outlier].tolist() == [14]


@pytest.mark.parametrize(("name", "forward"), [("log", np.log), ("reciprocal", np.reciprocal)])
def test_a_transformed_target_has_residuals_in_its_own_units(name, forward):
    data = runs().drop(columns="w")
    model = rp.fit(data, "y", degree=2, transform={"y": name}, **PLAIN)
    found = pd.DataFrame(model.residuals(data))
    np.testing.assert_allclose(found.residual, data.y - model.predict(data), 1e-9)
    assert (np.sign(found.studentized) == np.sign(found.residual)).all()
    rising = forward(data.y) * (1 if name == "log" else -1)
    assert_as_statsmodels(found, whitened_fit(rp.expand(data[["a", "b"]], 2), rising, 1.0))
