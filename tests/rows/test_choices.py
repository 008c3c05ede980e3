"""missing=, unknown=, categorical=, exclude= and weights that follow an input."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from truth import command

import regpoly as rp
from regpoly.rows import medians
from regpoly.rows.opening import dataset
from regpoly.rows.request import ColumnChoices

LINE = {"degree": 1, "alpha": 0}


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    a, lot, gears = rng.uniform(1, 9, 60), rng.choice(list("pqr"), 60), rng.choice([4, 6, 12], 60)
    y = 2 * a + (lot == "q") + 3 * (gears == 6) + rng.normal(0, 0.1, 60)
    return pd.DataFrame({"a": a, "lot": lot, "gears": gears, "y": y})


@pytest.fixture
def gappy(frame):
    frame = frame.copy()
    frame.loc[::7, "a"], frame.loc[3::11, "lot"] = np.nan, None
    return frame


def reloaded(model, folder):
    model.save(folder / "m.json")
    return rp.load(folder / "m.json")


@pytest.mark.parametrize("form", ["frame", "csv", "parquet"])
def test_filling_is_a_fit_of_the_filled_table(gappy, tmp_path, form):
    source = gappy if form == "frame" else tmp_path / f"t.{form}"
    if form != "frame":
        getattr(gappy, f"to_{form}")(source, index=False)
    model = reloaded(rp.fit(source, "y", missing="fill", **LINE), tmp_path)
    completed = gappy.fillna({"a": gappy["a"].median(), "lot": "none"})
    truth = smf.ols("y ~ a + lot + gears", completed).fit()
    assert model.info.rows == 60
    np.testing.assert_allclose(model.predict(source), truth.fittedvalues, rtol=1e-11)


def test_a_gap_that_training_never_met_is_filled_too(frame):
    model = rp.fit(frame, "y", missing="fill", **LINE)
    usual = {"a": frame["a"].median(), "lot": frame["lot"].mode()[0], "gears": 4}
    found = model.predict({"a": [np.nan], "lot": [None], "gears": 4})
    np.testing.assert_allclose(found, model.predict(usual))


def test_a_target_is_never_filled(gappy):
    gappy.loc[5, "y"] = np.nan
    with pytest.warns(rp.RegpolyWarning, match=r"1 row of 60 .*1 in 'y'"):
        assert rp.fit(gappy, "y", missing="fill", **LINE).info.rows == 59


def test_weights_of_zero_are_not_taken_for_an_empty_column(gappy):
    with pytest.raises(rp.RegpolyError, match="all weights are zero"):
        rp.fit(gappy.assign(w=0), "y", weights="w", missing="fill", **LINE)


def test_dates_are_filled():
    days = pd.to_datetime(["2024-01-01", None, "2024-01-05", "2024-01-11", "2024-01-03"])
    model = rp.fit({"day": days, "y": [0, 3, 4, 10, 2]}, "y", missing="fill", **LINE)
    np.testing.assert_allclose(model.predict({"day": days}), [0, 3, 4, 10, 2], atol=1e-12)


@pytest.mark.parametrize("rows", [1_000, 1_001])
def test_the_median_is_exact_beyond_one_histogram(monkeypatch, rows):
    monkeypatch.setattr(medians, "_MOST_BINS", 8)
    x = np.append(np.random.default_rng(rows).standard_cauchy(rows), np.nan)
    with dataset({"x": x, "y": np.arange(rows + 1)}, "y", ColumnChoices(missing="fill")) as data:
        assert data.columns[0].fill == np.nanmedian(x)


def test_the_defaults_name_the_options(frame, gappy):
    with pytest.warns(rp.RegpolyWarning, match="missing='fill'.*--categorical.*--na-values"):
        model = rp.fit(gappy, "y", **LINE)
    with pytest.raises(rp.RegpolyError, match="unknown="):
        model.predict({"a": 2, "lot": "z", "gears": 4})
    apart = frame.assign(a=frame["a"].where(frame.index < 9), b=frame["a"].where(frame.index > 9))
    with pytest.raises(rp.RegpolyError, match=r"no complete row.*exclude=.*missing='fill'"):
        rp.fit(apart, "y", missing="drop")


def test_a_level_that_was_not_seen(frame, tmp_path):
    new = {"a": 5, "lot": ["p", "q", "r", "z"], "gears": 6}
    blank, average = (
        reloaded(rp.fit(frame, "y", unknown=unknown, **LINE), tmp_path).predict(new)
        for unknown in ("nan", "average")
    )
    shares = frame["lot"].value_counts(normalize=True).sort_index()
    np.testing.assert_allclose(blank, [*average[:3], np.nan])
    assert average[3] == pytest.approx(average[:3] @ shares)


def test_the_export_fills_and_averages(gappy):
    model, scope = rp.fit(gappy, "y", missing="fill", unknown="average", **LINE), {}
    exec(model.export("python"), scope)
    for row in ({"a": np.nan, "lot": "p"}, {"a": 3, "lot": None}, {"a": 3, "lot": "z"}):
        expected = model.predict({name: [value] for name, value in row.items()} | {"gears": 4})
        assert scope["predict"](**row, gears=4) == pytest.approx(expected[0])


def test_numbers_as_levels(frame):
    model = rp.fit(frame, "y", categorical="Gears", **LINE)
    assert model.columns[2].levels == ("4", "6", "12")
    truth = smf.ols("y ~ a + lot + C(gears)", frame).fit()
    found = model.predict(frame.astype({"gears": float}))
    np.testing.assert_allclose(found, truth.fittedvalues, rtol=1e-11)


def test_an_excluded_column_is_not_even_read(frame):
    spoilt = frame.assign(gears=[np.nan, "oops", *range(58)])
    model = rp.fit(spoilt, "y", exclude=["gears"], **LINE)
    assert model.features == ("a", "lot") and model.info.rows == 60


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"missing": "mean"}, "'drop'.*'fill'"),
        ({"unknown": "ignore"}, "'average'"),
        ({"exclude": "lots"}, "no column 'lots'"),
        ({"categorical": ["y"]}, "'y' is the target"),
        ({"features": ["a", "lot"], "exclude": "LOT"}, "both name 'lot'"),
        ({"weights": "1/b^2"}, "neither a column"),
        ({"weights": "1/lot"}, "not fitted as numbers"),
    ],
)
def test_a_wrong_choice_is_named(frame, options, message):
    with pytest.raises(rp.RegpolyError, match=message):
        rp.fit(frame, "y", **options)


@pytest.mark.parametrize(
    ("rule", "power"), [("1/a", 1), ("1/a^2", 2), (" 1 / A**2", 2), ("1/(a²)", 2), ("1/a^0.5", 0.5)]
)
def test_weights_that_follow_an_input(frame, tmp_path, rule, power):
    model = reloaded(rp.fit(frame, "y", features="a", weights=rule, **LINE), tmp_path)
    truth = smf.wls("y ~ a", frame, weights=frame["a"] ** -power).fit()
    new = pd.DataFrame({"a": [1.5, 8.0]})
    rows = np.vander(new["a"], 2, increasing=True)
    variance = np.diag(rows @ truth.cov_params().to_numpy() @ rows.T)
    half = stats.t.ppf(0.975, 58) * np.sqrt(variance + truth.scale * rows[:, 1] ** power)
    middle = truth.predict(new)
    np.testing.assert_allclose(model.interval(new), [middle - half, middle + half], rtol=1e-10)


def test_a_column_with_the_name_of_a_rule_wins(frame):
    model = rp.fit(frame.assign(**{"1/a": 1.0}), "y", weights="1/a", **LINE)
    np.testing.assert_allclose(model.predict(frame), rp.fit(frame, "y", **LINE).predict(frame))


def test_a_blank_has_no_weight_by_a_rule(frame):
    frame.loc[4, "a"] = 0
    with pytest.raises(rp.RegpolyError, match="'a' is 0 at row 4"):
        rp.fit(frame, "y", weights="1/a^2", **LINE)


def test_the_command_has_the_same_choices(gappy, tmp_path):
    gappy.assign(junk=np.arange(60) % 5).to_csv(tmp_path / "t.csv", index=False)
    flags = "--missing fill --unknown nan --categorical gears --exclude junk --weights 1/a^2"
    line = f"fit t.csv --target y --degree 1 --alpha 0 --json -o m.json {flags}"
    assert json.loads(command(*line.split(), cwd=tmp_path).stdout)["rows"] == 60
    options = {"missing": "fill", "unknown": "nan", "categorical": "gears", "weights": "1/a^2"}
    new = {"a": [np.nan, 2], "lot": "p", "gears": [6, 5]}
    expected = rp.fit(gappy, "y", **options, **LINE).predict(new)
    np.testing.assert_allclose(rp.load(tmp_path / "m.json").predict(new), expected)
    assert np.isnan(expected).tolist() == [False, True]
