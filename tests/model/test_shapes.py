"""The analyses of models with pieces, seasons, copies, links, learnt noise and trends."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib import pyplot
from test_sensitivity import indices, on_grid
from truth import quietly
from use_cases import fitted, holding, noise, uniform

import regpoly as rp
from regpoly.fitted.trend import Trend

X = np.linspace(0, 4, 81)


def solutions(model, y, **options):
    with quietly():
        return np.array(model.invert(y, **options).solutions)


def assert_fieller(model, y, found):
    """At each end of the interval, an end of the model's own interval is y."""
    with quietly():
        for end in found[1:]:
            assert np.abs(np.ravel(model.interval([end])) - y).min() < 1e-8


def tent():
    y = 5 - np.abs(X - 1.3) + noise(81, 1e-9)
    return fitted({"x": X, "y": y}, degree=1, knots={"x": [1.3]})


def counts():
    y = np.random.default_rng(0).poisson(np.exp(1 + 0.8 * X))
    return fitted({"x": X, "y": y}, degree=1, link="log"), y


def test_both_sides_of_a_knot_are_solved_however_near_its_peak():
    for drop in 1, 1e-5:
        found = solutions(tent(), 5 - drop)[:, 0]
        np.testing.assert_allclose(found, [1.3 - drop, 1.3 + drop], atol=1e-8)


def test_a_season_has_a_pair_of_solutions_in_each_of_many_periods():
    t = np.random.default_rng(0).uniform(0, 300, 600)
    y = np.sin(2 * np.pi * t) + noise(600, 1e-7)
    model = fitted({"t": t, "y": y}, degree=1, seasons={"t": [1]})
    expected = np.add.outer(np.arange(10, 320), [1 / 12, 5 / 12]).ravel()
    np.testing.assert_allclose(solutions(model, 0.5, bounds=(10, 320))[:, 0], expected, atol=1e-6)
    with pytest.raises(rp.RegpolyError, match="turns too often"):
        model.invert(0.5, bounds=(0, 1e9))


def test_an_input_beside_its_logarithm():
    x = X + 0.1
    model = fitted({"x": x, "y": x - np.log(x) + noise(81, 1e-3)}, terms=["x", "log(x)"])
    found = solutions(model, 2)
    np.testing.assert_allclose(found[:, 0], [0.158594, 3.146193], rtol=1e-3)
    assert_fieller(model, 2, found[0])
    assert model.optimize("min")[0].inputs["x"] == pytest.approx(1, abs=2e-3)
    with pytest.raises(rp.RegpolyError, match="does not reach down to a blank"):
        model.detection_limits()


def test_a_link_shapes_inverses_limits_and_optima():
    model, _ = counts()
    (found,) = solutions(model, 20.5)
    assert model.predict(found[:1])[0] == pytest.approx(20.5)
    low, high = model.interval([found[1] + 1e-6, found[2] - 1e-6])
    assert high[0] >= 20.5 >= low[1] and found[1] < found[0] < found[2]
    with quietly():
        limits = model.detection_limits(0.025)
    assert model.predict([limits.decision])[0] == pytest.approx(model.interval([0])[1][0])
    assert model.optimize()[0].value == pytest.approx(model.predict([4])[0])
    assert model.optimize(20.5)[0].inputs["x"] == pytest.approx(found[0])
    with pytest.raises(rp.RegpolyError, match="never -1"):
        model.optimize(-1)


def test_residuals_under_a_link_are_those_of_the_generalised_linear_model():
    y = np.exp(1 + 0.5 * X) + noise(81, 0.3)
    model = fitted({"x": X, "y": y}, degree=1, link="log", noise="constant")
    family = sm.families.Gaussian(sm.families.links.Log())
    truth = sm.GLM(y, sm.add_constant(X), family).fit()
    rows = pd.DataFrame(model.residuals({"x": X, "y": y}))
    np.testing.assert_allclose(rows.residual, truth.resid_response, atol=1e-4)
    np.testing.assert_allclose(rows.leverage, truth.get_hat_matrix_diag(observed=False), rtol=1e-3)
    np.testing.assert_allclose(
        rows.back_calculated, (np.log(y) - truth.params[0]) / truth.params[1], atol=1e-4
    )
    assert "log(y)" in str(model.coefficients()) and "log(y)" in str(model.anova())


def test_learnt_noise_shapes_inverses_limits_and_residuals():
    x = np.linspace(0, 10, 600)
    data = {"x": x, "y": 3 * x + noise(600, 1) * 0.02 * np.exp(0.3 * x)}
    model = fitted(data, degree=1, noise="learnt")
    (low,), (high,) = solutions(model, 3), solutions(model, 27)
    assert np.ptp(high) > 5 * np.ptp(low)
    assert_fieller(model, 27, high)
    assert model.detection_limits().decision == pytest.approx(2.33 * 0.02 / 3, rel=0.5)
    studentized = pd.DataFrame(model.residuals(data)).studentized
    assert [studentized[:200].std(), studentized[400:].std()] == pytest.approx([1, 1], abs=0.2)


def test_residuals_know_the_subjects_and_the_wild_rows():
    data = uniform(300).assign(who=[f"s{k % 20}" for k in range(300)])
    data["y"] = 3 * data.a + data.b + np.tile(noise(20, 1, 2), 15) + noise(300, 0.1)
    with quietly():
        of_subjects = rp.fit(data, "y", groups="who")
        mistyped = data[["a", "b"]].assign(y=3 * data.a + noise(300, 0.1) + 900 * (data.index == 7))
        of_mistyped = rp.fit(mistyped, "y")
    rows = pd.DataFrame(of_subjects.residuals(data))
    assert [rows.residual.std(), rows.studentized.std()] == pytest.approx([0.1, 1], rel=0.2)
    rows = pd.DataFrame(of_mistyped.residuals(mistyped))
    assert rows.outlier[7] and rows.cooks_distance[7] == 0


def test_a_trend_is_followed_beyond_a_held_end_when_the_bounds_ask():
    held = holding(fitted({"x": X, "y": X + noise(81, 1e-9)}, degree=1), x=(0.0, 4.0))
    model = replace(held, trends=(Trend(0, 4.0, 4.0, 4.0, 0.0, 0.0),))
    assert not len(solutions(model, 6))
    assert solutions(model, 6, bounds=(0, 99))[0, 0] == pytest.approx(4 * np.exp(0.5))
    with pytest.warns(rp.ExtrapolationWarning):
        assert model.optimize("max", {"x": (-9, 9)})[0].value == pytest.approx(4 + 4 * np.log(2.25))


def ridge_and_season():
    data = uniform(60, 0, 4).assign(b=lambda rows: 90 * rows.b)
    shape = np.cos(np.radians(data.b - 100))
    data["y"] = shape - np.abs(data.a - 1.3) + noise(60, 1e-9)
    return fitted(data, degree=1, knots={"a": [1.3]}, seasons={"b": [360]}), data


def test_an_optimum_on_a_knot_is_exact_and_is_no_stationary_point():
    model, _ = ridge_and_season()
    with quietly():
        best = model.optimize()[0]
    assert [best.value, *best.inputs.values()] == pytest.approx([1, 1.3, 100], abs=1e-4)
    assert best.inputs["a"] == pytest.approx(1.3, abs=1e-12)
    with pytest.raises(rp.RegpolyError, match=r"pieces, seasons .* 'a', 'b'"):
        model.stationary_point()


def test_the_variables_of_one_input_vary_together(tmp_path):
    data = uniform(80, 0.5, 4)
    data["y"] = np.abs(data.a - 2) + np.log(data.b) * data.a - data.b + noise(80, 0.01)
    pieces = fitted(data, degree=2, knots={"a": [2.0]})
    copies = fitted(data, terms=["a", "b", "log(b)", "a*log(b)"])
    for model, rows in (pieces, data), (copies, data), ridge_and_season():
        model.save(tmp_path / "m.json")
        found = indices(rp.load(tmp_path / "m.json").sensitivity())
        np.testing.assert_allclose(found, on_grid(model, {"a": rows.a, "b": rows.b}), atol=1e-9)
        middles = 1 + 2 * (np.arange(400) + 0.5) / 400
        found = indices(model.sensitivity({"a": (1, 3), "b": (1, 3)}))
        np.testing.assert_allclose(found, on_grid(model, {"a": middles, "b": middles}), atol=2e-5)


def test_a_trend_counts_in_the_shares_within_wide_bounds():
    data = uniform(40).assign(y=lambda rows: rows.a * rows.b)
    held = holding(fitted(data, degree=2), a=(0.1, 0.9))
    model = replace(held, trends=(Trend(0, 0.9, 0.8, 0.5, 0.0, 0.0),))
    middles = (np.arange(400) + 0.5) / 400
    found = indices(model.sensitivity({"a": (0, 3), "b": (0, 1)}))
    np.testing.assert_allclose(found, on_grid(model, {"a": 3 * middles, "b": middles}), atol=2e-5)


def test_an_input_with_knots_is_not_coded_and_has_a_row_of_the_anova():
    model = tent()
    assert list(model.coefficients(coded=True)) == list(model.coefficients(plain=True))
    assert [(row.source, row.df) for row in model.anova()][:2] == [("linear", 1), ("shape of x", 1)]


def test_the_curves_that_are_drawn_are_the_predictions():
    model, y = counts()
    for drawn, data in (model, {"x": X, "y": y}), (tent(), {"x": X, "y": X}):
        x, heights = rp.plots.fit(drawn, data, band="prediction").lines[0].get_data()
        np.testing.assert_allclose(heights, drawn.predict(x))
    assert 1.3 in x
    pyplot.close("all")
