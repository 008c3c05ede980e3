"""The search ends on the model that the data support."""

import numpy as np
import pandas as pd
import pytest
from truth import Explicit, quietly, surface

import regpoly as rp
from regpoly.summary import store


def test_the_default_gives_a_noisy_quartic_by_least_squares():
    x = np.linspace(-5, 5, 100)
    draws = (5 * x**2 - 0.2 * x**4 + np.random.default_rng(s).normal(0, 10, 100) for s in range(30))
    with quietly():
        found = [rp.fit(x, y).info for y in draws]
    assert sum((info.degree, info.alpha) == (4, 0) for info in found) >= 24


@pytest.mark.parametrize("penalty", ["ridge", "lasso", "elasticnet"])
@pytest.mark.parametrize("unit", [1e-9, 1, 1e6])
def test_no_plateau_in_any_units(penalty, unit):
    rng = np.random.default_rng(0)
    area = rng.uniform(50, 300, 200)
    price = unit * (50_000 + 4_000 * area + rng.normal(0, 20_000, 200))
    assert rp.fit(area, price, penalty=penalty).info.r_squared > 0.994


@pytest.mark.parametrize("seed", range(24))
def test_a_single_penalty_is_never_clearly_worse_than_least_squares(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(80, 3))
    y = x @ 10.0 ** rng.integers(-1, 4, 3) + x[:, 0] ** 2 + rng.normal(0, 0.01, 80)
    x, y = x * 10.0 ** rng.choice([-3, 0, 0, 8], 3), y * 10.0 ** rng.integers(-6, 7)
    settings = {"degree": int(rng.integers(1, 3)), "standardize": bool(seed % 2), "cv": 5}
    penalty, structure = ["ridge", "lasso", "elasticnet"][seed % 3], rp.Structure(refit=seed > 17)
    with quietly():
        searched = rp.fit(x, y, penalty=penalty, structure=structure, **settings)
        assert searched.info.cv_rmse < 1.1 * rp.fit(x, y, alpha=0, **settings).info.cv_rmse


def test_a_refit_keeps_a_small_effect_beside_a_large_one():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, (200, 2))
    y = x @ [1000, 1] + rng.normal(0, 0.01, 200)
    model = rp.fit(x, y, penalty="lasso", structure=rp.Structure(refit=True))
    np.testing.assert_allclose(model.gradient(x[:1])[0], [1000, 1], atol=0.02)


@pytest.mark.parametrize(
    ("name", "target", "degrees"),
    [("massart", "y", (1, 2)), ("wool", "cycles", (1, 2)), ("type-k", "T", range(5, 16))],
)
def test_few_rows_get_a_simple_model(data_dir, name, target, degrees):
    with quietly():
        info = rp.fit(data_dir / "lab" / f"{name}.csv", target).info
    assert info.degree in degrees and info.alpha == 0


def test_a_level_on_one_row_does_not_decide_the_penalty():
    x = np.linspace(0, 10, 30)
    frame = pd.DataFrame({"x": x, "lot": ["a"] * 29 + ["b"]})
    y = 2 * x + 40 * (frame["lot"] == "b") + np.random.default_rng(0).normal(0, 0.1, 30)
    with quietly():
        assert rp.fit(frame, y).gradient(frame[14:15])[0, 0] == pytest.approx(2, abs=0.02)


def test_three_points_give_the_parabola_with_a_warning():
    with pytest.warns(rp.RegpolyWarning, match="nothing"):
        model = rp.fit([1, 2, 4], [3, 1, 9], degree=2)
    np.testing.assert_allclose(model.predict([1, 2, 4]), [3, 1, 9])


def test_aliased_squares_are_both_named():
    corners = [(a, b) for a in (-1, 1) for b in (-1, 1)] * 3 + [(0, 0)] * 5
    frame = pd.DataFrame(corners, columns=["p", "q"])
    y = frame["p"] + 4 * frame["q"] ** 2 + np.random.default_rng(0).normal(0, 0.1, 17)
    with pytest.warns(rp.RegpolyWarning, match=r"p\^2.*q\^2"):
        rp.fit(frame, y)


@pytest.mark.parametrize("first", ["A", "Z"])
def test_without_a_constant_every_level_has_its_indicator(first):
    frame = pd.DataFrame({"x": np.arange(12.0), "kind": [first, "B", "C"] * 4})
    y = 2 * frame["x"] + np.tile([5, 1, -3], 4)
    model = rp.fit(frame, y, degree=1, alpha=0, fit_intercept=False)
    np.testing.assert_allclose(model.predict(frame), y, atol=1e-12)


def test_leave_one_out_is_exact_and_adds_summaries_in_proportion_to_the_rows(monkeypatch):
    added, combined = [], store.combined
    monkeypatch.setattr(store, "combined", lambda own: added.append(len(own)) or combined(own))
    x, y = surface(150, 2)
    model = rp.fit(x, y, degree=2, alpha=0, cv=150)
    truth = Explicit(x, y, 2)
    leverage = np.square(np.linalg.qr(truth.a).Q).sum(axis=1) + 1 / 150
    left_out = (y - truth.predict(truth.ridge(0), x)) / (1 - leverage)
    assert model.info.cv_rmse == pytest.approx(np.sqrt(np.mean(left_out**2)))
    assert sum(added) < 10 * 150


def test_options_as_people_write_them():
    x, y = surface(40, 1)
    with pytest.warns(rp.RegpolyWarning, match="one alpha of 100.*LassoCV"):
        assert rp.PolynomialRegressorCV([2], penalty="lasso", alphas=100).fit(x, y).alpha_ == 100
    assert rp.GradientDescent(max_iter=1e5).max_iter == 100_000
    with pytest.raises(rp.RegpolyError, match="from 0 to 100"):
        rp.fit(x, y, degree=range(10**9))


def test_few_rows_take_a_logarithm_only_where_it_clearly_helps():
    x, noise = np.geomspace(1, 1e4, 21), np.random.default_rng(0).normal(0, 0.01, 21)
    np.testing.assert_allclose(rp.fit(x, np.log(x) + noise).predict(x), np.log(x), atol=0.02)
    assert "log" not in rp.fit(x, x + noise).equation()
