"""Compensation, verification, the next runs, covariances and the scores of several models."""

import json
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from truth import quietly
from typer.testing import CliRunner
from use_cases import fitted, noise, scheffe, uniform

import regpoly as rp
from regpoly.cli.commands import app


@pytest.fixture(scope="module")
def bridge():
    data = uniform(60, 0, 50, ["p", "T"]).assign(lot=list("uv") * 30)
    data["y"] = data.p * (2 + data["T"] / 100) + 3 * (data.lot == "v") + noise(60, 0.05)
    return fitted(data, degree=2), data


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def test_one_input_is_found_with_the_others_held(bridge):
    model, _ = bridge
    found = model.invert(51, at={"T": 40, "lot": "v"})
    ((x, low, high),) = found.solutions
    assert found.feature == "p" and x == pytest.approx(20, abs=0.05)
    ends = model.interval({"p": [low, high], "T": 40, "lot": "v"})
    assert [ends[1][0], ends[0][1]] == pytest.approx([51, 51])


def test_each_row_holds_its_own_values(bridge, tmp_path):
    model, _ = bridge
    rows = uniform(250, 5, 45, ["p", "T"], seed=3).assign(lot=list("uv") * 125)
    rows["y"] = model.predict(rows)
    for y, at in (rows.drop(columns="p"), None), (rows, ["T", "lot"]), (rows.y, rows[["T", "lot"]]):
        np.testing.assert_allclose(model.invert(y, at=at).x, rows.p, rtol=1e-11)
    model.save(saved := tmp_path / "m.json")
    rows = rows[rows.lot == "v"].drop(columns="lot")
    rows.to_csv(table := tmp_path / "r.csv", index=False)
    command("invert", saved, table, "--at", "T", "--at", "lot=v", "-o", tmp_path / "out.csv")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv").estimate, rows.p, rtol=1e-9)
    assert "p = 20.0" in command("invert", saved, 51, "--at", "T=40", "--at", "lot=v").output
    with pytest.warns(rp.RegpolyWarning, match="a held input is missing"):
        assert np.isnan(model.invert([51, 51], at={"T": [40, None], "lot": "v"}).x).tolist() == [
            0,
            1,
        ]


@pytest.mark.parametrize(
    ("at", "message"),
    [
        (None, "would be free"),
        ({"T": 1, "p": 1, "lot": "u"}, "none would be free"),
        ({"T": 1, "p": 1}, "numeric input"),
        ({"T": [1, 2], "lot": "u"}, "at has 2 rows"),
        ({"T": 1, "lot": "w"}, "'w'"),
        (["T", "lot"], "unless y is a table"),
        ({"T": 1, "lot": "u", "z": 1}, "no column 'z'"),
        (40, "at must be"),
    ],
)
def test_what_cannot_be_held_is_named(bridge, at, message):
    with pytest.raises(rp.RegpolyError, match=message):
        bridge[0].invert(51, at=at)


READINGS = {"x": [1, 2, 4], "y": [10.1, 19.8, 40.1]}


def line():
    return fitted({"x": [0, 1, 5], "y": [0, 10, 50]}, degree=1)


@pytest.mark.parametrize(
    ("options", "passes"),
    [
        ({"tolerance": 0.2}, [True, True, True]),
        ({"tolerance": 0.15}, [True, False, True]),
        ({"tolerance": "0.5%"}, [False, False, True]),
        ({"tolerance": "0.5 %FS"}, [True, False, True]),
        ({"tolerance": "0.5%FS", "full_scale": 50}, [True, True, True]),
    ],
)
def test_each_kind_of_tolerance(options, passes):
    found = line().verify(READINGS, **options)
    assert [row.passed for row in found] == passes and found.passed == all(passes)
    assert found.max_error == pytest.approx(0.2)
    np.testing.assert_allclose(pd.DataFrame(found).error, [-0.1, 0.2, -0.1])


def test_a_verification_never_passes_on_nothing():
    for tolerance in 0, -1, "tight", np.nan, True, None:
        with pytest.raises(rp.RegpolyError, match="tolerance must be"):
            line().verify(READINGS, tolerance=tolerance)
    with pytest.raises(rp.RegpolyError, match="Give full_scale"):
        line().verify({"x": [1], "y": [10]}, tolerance="1%FS")
    with pytest.raises(rp.RegpolyError, match="none can be verified"):
        line().verify({"x": [1.0], "y": [np.nan]}, tolerance=1)
    with pytest.warns(rp.RegpolyWarning, match="leaves out 1 row"):
        found = line().verify([1, np.nan], [10, 99], tolerance=1)
    assert [row.passed for row in found] == [True, None]


def test_several_models_have_a_verdict_and_a_score_each(tmp_path):
    data = pd.DataFrame({"g": list("abc") * 4, "x": np.arange(12.0)})
    data["y"] = data.x * ([1, 2, 3] * 4)
    models = fitted(data, by="g", degree=1)
    new = data[data.g != "c"].assign(y=lambda rows: rows.y + (rows.g == "b"))
    found = models.verify(new, tolerance=0.5)
    assert {key: unit.passed for key, unit in found.units.items()} == {"a": True, "b": False}
    assert not found.passed and "want of readings: 'c'" in str(found)
    assert models.score(new) == pytest.approx({"a": 1, "b": 1 - 1 / 45})
    models.save(saved := tmp_path / "m.json")
    new.to_csv(table := tmp_path / "r.csv", index=False)
    assert "b: R^2 0.977778, RMSE 1, on 4 rows" in command("score", saved, table).output
    failed = command("verify", saved, table, "--tolerance", 0.5, "--json")
    assert failed.exit_code == 3
    assert [unit["passed"] for unit in json.loads(failed.stdout)["units"]] == [True, False]
    page = tmp_path / "page.html"
    new[new.g == "b"].to_csv(one := tmp_path / "b.csv", index=False)
    command("verify", saved, one, "--tolerance", 0.5, "--model", "b", "--report", page)
    assert "Verification. Failed: 0 of 4" in page.read_text("utf-8")
    assert command("verify", saved, table, "--tolerance", 2).exit_code == 0


def test_the_next_runs_are_the_best_that_a_full_search_finds():
    x, grid = np.array([0, 0.1, 0.2, 0.3, 1]), np.linspace(0, 1, 1001)

    def variance(runs):
        design, used = np.vander(np.append(x, runs), 3), np.vander(grid, 3)
        return np.trace(np.linalg.solve(design.T @ design, used.T @ used))

    runs = fitted({"x": x, "y": noise(5, 1)}, degree=2).next_runs(3)
    best = min(map(variance, combinations_with_replacement(grid[::50], 3)))
    assert variance([run.x for run in runs]) < 1.01 * best


def test_the_next_runs_beat_random_ones_on_a_test_function():
    def measured(rows, seed, size=0.5):
        camel = 2 * rows.a**2 - 1.05 * rows.a**4 + rows.a * rows.b + rows.b**2
        return rows.assign(y=camel + noise(len(rows), size, seed))

    box, test, errors = dict.fromkeys("ab", (-2, 2)), measured(uniform(500, -2, 2), 0, 0), []
    for seed in range(1, 9):
        start = measured(uniform(20, -2, 2, seed=seed), seed)
        with quietly():
            chosen = pd.DataFrame(fitted(start, degree=4).next_runs(8, box))
            for runs in chosen, uniform(8, -2, 2, seed=100 + seed):
                model = fitted(pd.concat([start, measured(runs, 200 + seed)]), degree=4)
                errors.append(np.mean((model.predict(test) - test.y) ** 2))
    assert np.median(errors[::2]) < 0.6 * np.median(errors[1::2])


def test_the_next_runs_keep_mixtures_levels_and_bounds(bridge, tmp_path):
    blends = pd.DataFrame(np.random.default_rng(0).dirichlet([3, 3, 3], 12), columns=list("abc"))
    runs = pd.DataFrame(scheffe(blends.assign(y=noise(12, 1)), list("abc")).next_runs(5))
    np.testing.assert_allclose(runs.sum(axis=1), 1)
    bridge[0].save(saved := tmp_path / "m.json")
    printed = command("next", saved, 6, "--bounds", "T=20", "--bounds", "p=5..9", "--json")
    runs = pd.DataFrame(json.loads(printed.stdout)["runs"])
    assert set(runs["T"]) == {20} and runs.p.between(5, 9).all() and set(runs.lot) == {"u", "v"}
    with pytest.raises(rp.RegpolyError, match="n must be"):
        bridge[0].next_runs(0)


def test_the_covariance_is_that_of_least_squares():
    data = uniform(30, 5, 8, "a").assign(y=noise(30, 1))
    model, truth = fitted(data, degree=2), sm.OLS(data.y, np.vander(data.a, 3, True)).fit()
    np.testing.assert_allclose(np.asarray(model.covariance(plain=True)), truth.cov_params(), 1e-8)
    for options in {}, {"coded": True}:
        table, matrix = model.coefficients(**options), model.covariance(**options)
        assert list(matrix.terms) == [row.term for row in table]
        np.testing.assert_allclose(np.diag(matrix) ** 0.5, [row.std_error for row in table])
