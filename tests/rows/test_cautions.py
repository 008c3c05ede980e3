"""Data that would give a wrong number in silence are warned of, or refused."""

import json
import re
import shlex

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr

import regpoly as rp

LINE = {"degree": 1, "alpha": 0}
X = np.linspace(1, 9, 40)
Y = 300 + 2 * X + np.random.default_rng(0).normal(0, 0.3, 40)


@pytest.mark.parametrize("code", [-99.99, -999, -200, -9999.0, 9999, 99999, -32768, 1e30])
@pytest.mark.parametrize("column", ["x", "y"])
def test_a_number_that_means_missing_is_named_with_a_flag_that_works(code, column):
    frame = pd.DataFrame({"x": X, "y": Y})
    frame.loc[[3, 17], column] = code
    with pytest.warns(rp.RegpolyWarning) as caught:
        rp.fit(frame, "y", **LINE)
    said = " ".join(str(own.message) for own in caught)
    marker = re.search(rf"'{column}' is .* in 2 rows.*?--na-values=(\S+)", said)[1]
    with pytest.warns(rp.RegpolyWarning, match="2 rows of 40"):
        model = rp.fit(frame, "y", na_values=marker, **LINE)
    clean = frame.drop([3, 17])
    expected = np.polyval(np.polyfit(clean["x"], clean["y"], 1), clean["x"])
    np.testing.assert_allclose(model.predict(clean), expected)


@pytest.mark.parametrize(
    "x", [np.arange(-200.0, 201, 10), np.append(np.geomspace(1, 900, 39), 999), np.arange(100.0)]
)
def test_an_ordinary_end_is_no_code(x):
    assert rp.fit({"x": x, "y": 2 * x + 0.5}, "y", **LINE).info.warnings == ()


def test_the_model_keeps_the_markers():
    with pytest.warns(rp.RegpolyWarning):
        model = rp.fit({"x": [*X, -999], "y": [*Y, 1]}, "y", na_values=-999, **LINE)
    assert np.isnan(model.predict({"x": [-999, 2]})).tolist() == [True, False]


def test_levels_that_differ_in_case():
    with pytest.warns(rp.RegpolyWarning, match="only in case: 'East', 'east'"):
        rp.fit({"x": X, "side": ["east", "East", "west", "west"] * 10, "y": Y}, "y", **LINE)


@pytest.mark.parametrize("advice", [{"categorical": "region"}, {"na_values": ""}])
def test_the_level_na_is_kept_as_the_warning_says(tmp_path, advice):
    path = tmp_path / "t.csv"
    pd.DataFrame({"x": X, "region": ["NA", "EU"] * 20, "y": Y}).to_csv(path, index=False)
    with pytest.warns(rp.RegpolyWarning, match="--categorical.*--na-values"):
        assert rp.fit(path, "y", **LINE).info.rows == 20
    model = rp.fit(path, "y", **advice, **LINE)
    assert model.info.rows == 40 and np.isfinite(model.predict(path)).all()


def test_a_word_among_numbers_is_a_level_as_the_error_says():
    data = {"x": X, "engine": ["4", "6", "8", "rotary"] * 10, "y": Y}
    with pytest.raises(rp.RegpolyError, match="--categorical"):
        rp.fit(data, "y", **LINE)
    levels = rp.fit(data, "y", categorical="engine", **LINE).columns[1].levels
    assert levels == ("4", "6", "8", "rotary")


def test_formulas_saved_without_results(tmp_path):
    book = openpyxl.Workbook()
    for row in (["x", "y"], *([n, f"=2*A{n + 1}"] for n in range(1, 9))):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(rp.RegpolyError, match="formulas"):
        rp.fit(tmp_path / "t.xlsx", "y", **LINE)
    with pytest.warns(rp.RegpolyWarning, match="'y' is 0 in every row.*formulas"):
        rp.fit({"x": X, "y": 0}, "y", **LINE)


def test_names_that_differ_in_case_only(tmp_path):
    pd.DataFrame({"t": Y, "T": X, "y": 3 * X}).to_parquet(tmp_path / "t.parquet")
    assert rp.fit(tmp_path / "t.parquet", "y", features="T", **LINE).equation() == "y = 3*T"


def test_indexes_that_disagree():
    x, y = pd.DataFrame({"x": X}), pd.Series(Y, name="y").sort_values(ascending=False)
    for data, target in ((x, y), ({"x": x["x"], "y": y}, "y")):
        with pytest.raises(rp.RegpolyError, match=r"different orders.*y\.loc\[X\.index\]"):
            rp.fit(data, target, **LINE)
    with pytest.raises(rp.RegpolyError, match="different orders"):
        rp.PolynomialRegressor(1).fit(x, y)
    with pytest.warns(rp.RegpolyWarning, match="matched by position"):
        rp.PolynomialRegressor(1).fit(x, y.set_axis(y.index + 1))
    assert rp.fit(x, y.loc[x.index], **LINE).info.r_squared > 0.99


def test_masked_arrays_and_xarray():
    masked = np.ma.masked_greater(X, 8.9)[:, None]
    for fit in (rp.fit, rp.PolynomialRegressor(1).fit):
        with pytest.raises(rp.RegpolyError, match=r"missing.*row 39"):
            fit(masked, Y)
    model = rp.fit(xr.DataArray(X, name="x"), xr.DataArray(Y, name="y"), **LINE)
    np.testing.assert_allclose(model.predict(X), np.polyval(np.polyfit(X, Y, 1), X))


@pytest.mark.filterwarnings("ignore:.*missing value")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("unnamed-index.csv", {}),
        ("sentinel.csv", {"features": "year", "na_values": -99.99}),
        ("level-NA.csv", {"na_values": ""}),
    ],
)
def test_reported_files(data_dir, name, options):
    case = json.loads((data_dir / "reported/expected.json").read_text())[name]
    info = rp.fit(
        data_dir / "reported" / name, shlex.split(case["flags"])[1], **options | LINE
    ).info
    assert (info.rows, info.train_rmse) == (
        case["right"]["rows"],
        pytest.approx(case["right"]["rmse"]),
    )
