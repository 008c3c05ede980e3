"""Tables as people have them: factors, gaps, labels and ranges."""

import numpy as np
import pandas as pd
import pytest
from truth import surface

import regpoly as rp

FIXED = {"degree": 2, "penalty": "ridge", "alpha": 0.01}


@pytest.fixture
def frame():
    x, y = surface(60, 2)
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "kind": list("pqr") * 20, "y": y})


def test_rows_with_gaps_are_dropped_and_placed(frame, tmp_path):
    dirty = frame.astype(object)
    dirty.loc[3, "a"], dirty.loc[10, "y"], dirty.loc[11, "kind"] = "?", "#N/A", None
    dirty.assign(unused=None).to_csv(tmp_path / "t.csv", index=False)
    with pytest.warns(rp.RegpolyWarning, match="3 rows of 60.*line 5, line 12, line 13"):
        model = rp.fit(tmp_path / "t.csv", "y", features=["A", " b", "kind"], **FIXED)
    clean = rp.fit(frame.drop([3, 10, 11]), "y", **FIXED)
    assert (model.info.rows, model.info.dropped_rows) == (57, 3)
    assert model.info.cv_rmse == pytest.approx(clean.info.cv_rmse, rel=1e-12)
    assert np.flatnonzero(np.isnan(model.predict(tmp_path / "t.csv"))).tolist() == [3, 11]


def test_a_stray_word_never_makes_a_factor(frame):
    frame = frame.astype({"b": object})
    frame.loc[40, "b"] = "oops"
    with pytest.raises(rp.RegpolyError, match=r"row 40.*'oops'"):
        rp.fit(frame, "y")


def test_an_unseen_level_is_named(frame):
    with pytest.raises(rp.RegpolyError, match=r"'kind' is 's' at row 1.*'p', 'q', 'r'"):
        rp.fit(frame, "y", **FIXED).predict({"a": 0, "b": 0, "kind": ["p", "s"]})


def test_a_label_is_left_out_unless_asked_for(frame):
    frame["name"] = [f"run {i}" for i in range(60)]
    with pytest.warns(rp.RegpolyWarning, match="'name' was left out"):
        assert rp.fit(frame, "y", **FIXED).features == ("a", "b", "kind")
    assert rp.fit(frame, "y", features=["a", "name"], **FIXED).features == ("a", "name")
    many = {"id": [f"n{i}" for i in range(1500)], "y": np.arange(1500)}
    with pytest.raises(rp.RegpolyError, match="more than 1,000 levels"):
        rp.fit(many, "y", features=["id"])


def test_a_column_of_weights_is_not_an_input(frame):
    frame["w"] = np.arange(60) % 4
    weighted = rp.fit(frame, "y", weights="w", **FIXED)
    copies = frame.loc[frame.index.repeat(frame["w"])].drop(columns="w")
    np.testing.assert_allclose(
        weighted.predict(copies), rp.fit(copies, "y", **FIXED).predict(copies)
    )
    assert weighted.info.rows == 45


def test_extrapolation_gives_one_warning(frame):
    model = rp.fit(frame, "y", **FIXED)
    with pytest.warns(rp.ExtrapolationWarning) as caught:
        model.predict({"a": [9, 0, -9, 0], "b": [9, 0, 0, 0], "kind": "p"})
    (warning,) = caught
    assert "2 rows of 4" in str(warning.message)
    assert "'a' in 2 rows" in str(warning.message) and "'b' in 1 row " in str(warning.message)


@pytest.mark.parametrize(
    ("name", "target", "rows"),
    [("auto-mpg.csv", "mpg", 392), ("california-housing.csv", "median_house_value", 20_433)],
)
def test_real_files_as_they_are(data_dir, name, target, rows):
    with pytest.warns(rp.RegpolyWarning):
        model = rp.fit(data_dir / "real" / name, target, degree=2)
    assert model.info.rows == rows
    assert model.info.r_squared > 0.65


@pytest.mark.parametrize(
    ("name", "target", "feature", "options", "rows"),
    [
        ("hplc-calibration.csv", "area", "cc", {}, 60),
        ("force-sensor-calibration.xlsx", "meter", "reading", {}, 23),
        ("chi660e-impedance.txt", "Z/ohm", "Z'/ohm", {}, 73),
        ("xray-compton-al.txt", "Rate bei 35kV", "Kristallwinkel", {"encoding": "latin-1"}, 31),
    ],
)
def test_messy_files_fit(data_dir, name, target, feature, options, rows):
    model = rp.fit(data_dir / "messy" / name, target, features=[feature], **options)
    assert model.info.rows == rows
    assert model.info.r_squared > 0.95
