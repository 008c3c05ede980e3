"""Predictions, intervals, slopes and scores, through transforms, held ends and weights."""

import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.metrics import r2_score
from truth import quietly
from use_cases import fitted, holding, lab, noise, transformed, uniform

import regpoly as rp
from regpoly.cli.streaming import predict_to_file
from regpoly.tables import open_table

POWERS = [rp.Power(0), rp.Power(0.5), rp.Power(-1, shift=2), rp.Power(-0.3), rp.Power(2)]


def streamed(model, data, folder, weights=None):
    data.to_csv(folder / "in.csv", index=False)
    table = open_table(folder / "in.csv")
    predict_to_file(model, table, folder / "out.csv", 0.95, "prediction", weights)
    return pd.read_csv(folder / "out.csv")


@pytest.mark.parametrize("of_target", POWERS)
@pytest.mark.parametrize("of_input", [rp.Power(0, shift=1), rp.Power(-1)])
def test_results_are_in_the_users_units(of_input, of_target, tmp_path):
    data = uniform(60, 1, 4)
    data["y"] = 6 + data.a + data.b / 2 + noise(60, 0.1)
    model = transformed(data, {"a": of_input, "y": of_target}, degree=1)
    design = sm.add_constant(np.column_stack([of_input.forward(data.a), data.b]))
    truth = sm.OLS(of_target.forward(data.y.to_numpy()), design).fit().get_prediction(design)
    ends = np.sort(of_target.inverse(truth.conf_int(obs=True)), axis=1).T
    np.testing.assert_allclose(model.predict(data), of_target.inverse(truth.predicted_mean))
    np.testing.assert_allclose(model.interval(data), ends)
    np.testing.assert_allclose(streamed(model, data, tmp_path)[["low", "high"]].T, ends)
    x = np.array([[2.0, 3.0]])
    slopes = [(model.predict(x + h) - model.predict(x - h))[0] / 2e-6 for h in np.eye(2) * 1e-6]
    np.testing.assert_allclose(model.gradient(x)[0], slopes, rtol=1e-6)


@pytest.mark.parametrize(("power", "limit"), [(-1, np.inf), (0.5, 0.0)])
def test_a_value_that_no_target_gives_is_warned_of(power, limit):
    x = np.linspace(0, 4, 9)
    model = transformed({"x": x, "y": (5 - x) ** (1 / power)}, {"y": rp.Power(power)}, degree=1)
    with pytest.warns(rp.ExtrapolationWarning) as caught:
        assert model.predict([3, 6]).tolist() == [pytest.approx(2 ** (1 / power)), limit]
    assert any("in 1 row" in str(w.message) and "no 'y' has" in str(w.message) for w in caught)
    with quietly():
        assert np.isnan(model.gradient([6])).all()


def test_a_held_input_has_no_slope_beyond_its_ends():
    x = np.linspace(0, 10, 21)
    model = holding(fitted({"x": x, "y": x**2}, degree=2), x=(1.0, 8.0))
    np.testing.assert_allclose(model.predict([0, 5, 9]), [1, 25, 64])
    np.testing.assert_allclose(model.gradient([0, 5, 8, 9]).ravel(), [0, 10, 16, 0])


def test_intervals_follow_the_rule_of_the_weights(data_dir, tmp_path):
    data = lab(data_dir, "toluene")
    model = fitted(data, "peak_area", degree=1, weights="1/amount^2")
    design, weights = sm.add_constant(data.amount), data.amount**-2.0
    truth = sm.WLS(data.peak_area, design, weights).fit().get_prediction(design, weights=weights)
    ends = truth.conf_int(obs=True).T
    np.testing.assert_allclose(model.interval(data), ends)
    np.testing.assert_allclose(streamed(model, data, tmp_path)[["low", "high"]].T, ends)
    assert np.ptp(model.interval([3000], weights=1)) < np.ptp(model.interval([3000])) / 2


def test_an_interval_says_what_weight_it_assumed(tmp_path):
    data = uniform(30, names="xy").assign(w=np.tile([0.5, 1.5], 15))
    model = fitted(data, degree=1, weights="w")
    uses = [
        lambda: model.interval(data[["x"]]),
        lambda: model.invert(model.predict([0.5])[0]),
        lambda: streamed(model, data[["x"]], tmp_path),
    ]
    for use in uses:
        with pytest.warns(rp.RegpolyWarning, match="assumes a measurement of weight 1") as caught:
            use()
        assert len(caught) == 1
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        stated = model.interval(data, weights="w")
        model.interval(data, kind="confidence")
        fitted(data.assign(w=1.0), degree=1, weights="w").interval(data)
        np.testing.assert_allclose(streamed(model, data, tmp_path, "w")[["low", "high"]].T, stated)
        np.testing.assert_allclose(streamed(model, data, tmp_path)[["low", "high"]].T, stated)


def test_the_score_is_r_squared_wherever_the_target_is(tmp_path):
    data = uniform(150_000)
    data["y"] = 1e6 + data.a * data.b + noise(len(data), 0.1)
    model = fitted(data[:50], degree=2)
    with quietly():
        expected = r2_score(data.y, model.predict(data))
    data.rename(columns={"y": "measured"}).to_parquet(tmp_path / "t.parquet")
    assert model.score(data) == pytest.approx(expected)
    assert model.score(data[["a", "b"]].to_numpy(), data.y) == pytest.approx(expected)
    assert model.score(tmp_path / "t.parquet", "measured") == pytest.approx(expected)
    assert model.score(data[:50]) == pytest.approx(model.info.r_squared)


def test_the_score_names_what_it_cannot_use():
    model = fitted({"x": [0, 1, 2], "y": [0, 1, 2]}, degree=1)
    with pytest.warns(rp.RegpolyWarning, match="leaves out 2 rows of 4"):
        assert model.score([0, 1, np.nan, 2], [0, 1, 5, np.nan]) == pytest.approx(1)
    for arguments, message in [
        (([0, 1],), "Give the target's values"),
        (([0, 1, 2], [0.1] * 3), "target that varies"),
        (([0, 1], [0, np.inf]), "infinity"),
        (([0, 1], [0]), "one value for each row"),
    ]:
        with pytest.raises(rp.RegpolyError, match=message):
            model.score(*arguments)


def test_new_rows_are_read_with_the_fits_markers_of_missing_values():
    data = pd.DataFrame({"x": [0, 1, 2, -999], "y": [1, 3, 5, 7]})
    model = fitted(data, degree=1, na_values=[-999])
    np.testing.assert_allclose(model.predict(data), [1, 3, 5, np.nan])


@pytest.mark.parametrize(
    ("inputs", "options", "is_polynomial"),
    [
        (4, {"degree": 4}, True),
        (1, {"degree": 6, "fit_intercept": False}, True),
        (3, {"degree": 4, "alpha": 0.01, "penalty": "lasso"}, True),
        (1, {"degree": 18}, False),
        (60, {"degree": 1}, False),
    ],
)
def test_many_rows_get_the_intervals_that_few_do(inputs, options, is_polynomial):
    x = np.random.default_rng(0).uniform(-1, 2, (20_000, inputs))
    x[-500:] *= 30
    x[-1, 0] = np.nan
    model = fitted(x[:600], np.sin(x[:600].sum(axis=1)) + noise(600, 0.1), **options)
    spread = model.uncertainty.spread
    np.testing.assert_allclose(spread.leverage(x)[-1000:], spread.leverage(x[-1000:]), rtol=1e-9)
    assert (spread._leverage_polynomial is not None) == is_polynomial
