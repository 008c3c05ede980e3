"""Rules of weights, blanks that repeat the value above, and the unit that was fitted."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import regpoly as rp
from regpoly.report import write_report
from regpoly.tables import text

LINE = {"degree": 1, "alpha": 0, "cv": None}
RNG = np.random.default_rng(0)
X, U = np.linspace(1, 10, 24), RNG.uniform(0.1, 0.9, 24)
Y = 2 + 3 * X + U * RNG.normal(size=24)


def weighted(weights):
    return sm.WLS(Y, sm.add_constant(X), weights).fit()


def estimates(model):
    return [row.value for row in model.coefficients()]


@pytest.mark.parametrize("name", ["u", "u_y", "SD", "y_err", "yErr", "sigma (mm)"])
def test_uncertainties_only_weight_the_rows(name):
    frame, right = pd.DataFrame({"x": X, name: U, "y": Y}), weighted(U**-2)
    rule = f"1/{name}^2"
    model = rp.fit(frame, "y", weights=rule, **LINE)
    assert estimates(model) == pytest.approx(right.params)
    assert "only weights" in model.info.reading.notes[0]
    beside = rp.fit(frame[["x", name]], frame.y, weights=rule, **LINE)
    assert estimates(beside) == pytest.approx(right.params)
    stated = model.residuals(frame, weights=U**-2)
    assert list(model.residuals(frame)) == list(model.residuals(frame, Y)) == list(stated)


def test_any_other_column_is_an_input_unless_it_is_left_out():
    data = {"x": X, "dose": U, "y": Y}
    assert list(rp.fit(data, "y", weights="1/dose^2", **LINE).features) == ["x", "dose"]
    assert list(rp.fit({"u": X, "y": Y}, "y", weights="1/u", **LINE).features) == ["u"]
    for choice in ({"features": "x"}, {"exclude": "dose"}):
        model = rp.fit(data, "y", weights="1/dose^2", **choice, **LINE)
        assert estimates(model) == pytest.approx(weighted(U**-2).params)


def test_weights_that_follow_the_target(tmp_path):
    data, right = {"x": X, "y": Y}, weighted(Y**-2)
    model, at = rp.fit(data, "y", weights="1/y^2", **LINE), np.array([[1, 2.0], [1, 9.0]])
    assert estimates(model) == pytest.approx(right.params)
    middle = at @ right.params
    variance = np.diag(at @ right.cov_params() @ at.T) + right.scale * middle**2
    ends = middle[:, None] + np.outer(np.sqrt(variance), stats.t.ppf([0.025, 0.975], 22))
    assert pytest.approx(ends) == np.array(model.interval({"x": at[:, 1]})).T
    assert list(model.residuals(data)) == list(model.residuals(data, weights=Y**-2))
    found = model.invert(float(ends[0, 1])).solutions[0]
    assert found.low == pytest.approx(2)
    write_report(model, data, tmp_path / "report.html")
    models = rp.fit(data | {"z": 2 * Y}, ["y", "z"], weights="1/y^2", **LINE)
    assert estimates(models["z"]) == pytest.approx(2 * right.params)


@pytest.mark.parametrize("rule", ["1/y^2", "1/u^2"])
def test_the_rules_hold_for_groups_and_for_a_chosen_model(rule):
    data = {"g": np.repeat(range(40), 24), "x": np.tile(X, 40), "y": np.tile(Y, 40)}
    data |= {"u": np.tile(U, 40)} if "u" in rule else {}
    right = weighted((U if "u" in rule else Y) ** -2).params
    assert estimates(rp.fit(data, "y", by="g", weights=rule, **LINE)[7]) == pytest.approx(right)
    one = {name: own[:24] for name, own in data.items() if name != "g"}
    assert rp.fit(one, "y", weights=rule).predict({"x": [5]}) == pytest.approx([17], abs=0.5)


@pytest.fixture
def replicates(tmp_path):
    frame = pd.DataFrame({"dose": np.repeat(X[::3], 3), "lot": np.repeat(list("abab"), 6), "y": Y})
    typed = frame.assign(dose=frame.dose[::3], lot=frame.lot[::6])
    typed.to_csv(tmp_path / "a.csv", index=False)
    return tmp_path / "a.csv", frame


def test_blanks_are_filled_downwards(replicates, monkeypatch, tmp_path):
    monkeypatch.setattr(text, "BLOCK_SIZE", 70)
    path, frame = replicates
    right = sm.OLS(Y, np.column_stack([X**0, frame.dose, frame.lot == "b"])).fit()
    rp.fit(path, "y", missing="down", **LINE).save(tmp_path / "m.json")
    model = rp.load(tmp_path / "m.json")
    assert model.info.rows == 24 and model.predict(path) == pytest.approx(right.fittedvalues)


def test_the_target_and_the_top_are_not_filled():
    data = {"x": [None, 1, None, 2, None, 3], "y": [9, 2, None, 4, 4, 6]}
    with pytest.warns(rp.RegpolyWarning, match="2 rows of 6"):
        assert rp.fit(data, "y", missing="down", **LINE).info.rows == 4


@pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")
def test_filling_down_is_advised_for_such_blanks_only(replicates):
    path, _ = replicates
    for options in ({"features": "dose", **LINE}, {}):
        assert "--missing down" in str(rp.fit(path, "y", **options).info.warnings)
    with pytest.raises(rp.RegpolyError, match="--missing down"):
        rp.fit(path, "y", **LINE)
    scattered = {"x": np.where(RNG.random(24) < 0.3, np.nan, X), "y": Y}
    assert "down" not in str(rp.fit(scattered, "y", **LINE).info.warnings)


@pytest.mark.parametrize("by", [None, "g"])
def test_a_model_minds_its_unit(tmp_path, by):
    data = {"x": [f"{x} kg" for x in X], "y": 2 * X} | ({"g": ["a", "b"] * 12} if by else {})
    rp.fit(data, "y", by=by, **LINE).save(tmp_path / "m.json")
    model = rp.load(tmp_path / "m.json")
    for cell in ("3 kg", "3", 3):
        assert model.predict({"x": [cell], "g": "a"}) == pytest.approx([6])
    with pytest.raises(rp.RegpolyError, match=r"in 'lb' .* fitted on 'kg'"):
        model.predict({"x": ["3 lb"], "g": "a"})


def test_a_sheets_percentages_suit_the_model(tmp_path):
    book = openpyxl.Workbook()
    for row in (["x"], [0.05]):
        book.active.append(row)
    book.active["A2"].number_format = "0%"
    book.save(tmp_path / "a.xlsx")
    for cells in ([f"{x}%" for x in X], X / 100):
        model = rp.fit({"x": cells, "y": 2 * X}, "y", **LINE)
        assert model.predict(tmp_path / "a.xlsx") == pytest.approx([10])
