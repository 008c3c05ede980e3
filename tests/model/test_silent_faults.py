"""Powers, shortening, weights, advice and model files, where each could be wrong in silence."""

import contextlib
import json
import os
import re
import subprocess
import sys

import daqp
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn.model_selection import GridSearchCV

import regpoly as rp

LINE = {"degree": 1, "alpha": 0, "cv": None}
X = np.linspace(0, 3, 60)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def rmse(model, rows):
    return np.sqrt(np.mean((model.predict(rows) - rows["y"]) ** 2))


def test_box_cox_powers_maximise_the_joint_likelihood_and_profile_it(random):
    x = random.uniform(1, 20, 150)
    y = x**2 * random.lognormal(0, 0.05, 150)
    model = rp.fit({"x": x, "y": y}, "y", transform={"x": "boxcox", "y": "boxcox"}, **LINE)

    def deviance(of_x, of_y):
        squares = np.polyfit(stats.boxcox(x, of_x), stats.boxcox(y, of_y), 1, full=True)[1][0]
        return len(y) * np.log(squares) - 2 * (of_y - 1) * np.log(y).sum()

    best = optimize.minimize(lambda powers: deviance(*powers), [0.1, 0.1], method="Nelder-Mead")
    assert model.target_transform.power == pytest.approx(best.x[1], abs=1e-3)
    ends = re.search(r"of y: \S+ \(95% interval (\S+) to (\S+)\)", " ".join(model.info.notes))
    for end in map(float, ends.groups()):
        profile = optimize.minimize_scalar(deviance, args=(end,), bounds=(-2, 2)).fun
        assert profile - best.fun == pytest.approx(stats.chi2.ppf(0.95, 1), abs=0.05)


@pytest.mark.parametrize("power", [1e-17, -1e-12, 1e-9, 1e-7])
def test_a_power_next_to_zero_fits_as_the_logarithm_does(power):
    model = rp.fit({"x": X, "y": np.exp(X)}, "y", transform={"y": rp.Power(power)}, **LINE)
    assert model.predict([1.0]) == pytest.approx(np.e, rel=1e-6)


def test_wild_rows_do_not_choose_the_terms_of_a_shortened_huber_fit(random):
    a, b, c = random.uniform(-1, 1, (3, 200))
    y = 1 + 2 * a + b * c + random.normal(0, 0.05, 200) + 100 * (np.arange(200) < 5)
    rows = {"a": a, "b": b, "c": c, "y": y}
    short = rp.fit(rows, "y", degree=3, alpha=0, loss="huber").shortened(2)
    found = {row.term: row.value for row in short.coefficients()}
    assert found == pytest.approx({"1": 1, "a": 2, "b*c": 1}, abs=0.05)


@pytest.mark.parametrize("through", [[], [{"x": 0, "y": 1}]])
@pytest.mark.parametrize("alpha", [0, 1e-3])
@pytest.mark.parametrize("loss", ["max", "huber"])
def test_a_shortened_model_reports_the_error_of_its_predictions(loss, alpha, through, tmp_path):
    rows, structure = {"x": X, "y": np.abs(X - 1)}, rp.Structure(through=through)
    options = {"degree": 6, "penalty": "ridge", "alpha": alpha, "cv": None}
    rp.fit(rows, "y", loss=loss, structure=structure, **options).save(tmp_path / "m.json")
    short = rp.load(tmp_path / "m.json").shortened(3)
    assert short.info.train_rmse == pytest.approx(rmse(short, rows), rel=1e-6)


@pytest.mark.parametrize("places", [[0], [0, 3], [0.5, 1, 3]])
def test_a_shortened_model_is_least_squares_through_its_points(places):
    structure = rp.Structure(through=[{"x": x, "y": np.exp(x)} for x in places])
    rows = {"x": X, "y": np.exp(X)}
    long = rp.fit(rows, "y", degree=5, alpha=0, structure=structure)
    for short in (long.shortened(2), long.shortened(4).shortened(2)):
        powers = [0, *(short.polynomial.nonzero()[0] >= 0).sum(axis=1)[-2:]]
        terms, at = ((np.c_[x] - short.polynomial.basis.centre) ** powers for x in (X, places))
        system = np.block([[terms.T @ terms, at.T], [at, np.zeros((len(at), len(at)))]])
        best = np.linalg.solve(system, np.append(terms.T @ rows["y"], np.exp(places)))[:3]
        np.testing.assert_allclose(short.predict(rows), terms @ best, atol=1e-8)
        assert short.info.train_rmse == pytest.approx(rmse(short, rows))
    if len(places) == 3:
        with pytest.raises(rp.RegpolyError, match="all the points"):
            long.shortened(1)


def test_a_monotone_model_is_shown_whole_and_not_shortened():
    rising = rp.Structure(monotone={"x": "increasing"})
    model = rp.fit({"x": X, "y": np.tanh(3 * X)}, "y", degree=6, alpha=0, structure=rising)
    assert model.equation(2).startswith(model.equation())
    with pytest.raises(rp.RegpolyError, match="increasing in x"):
        model.shortened(2)


@pytest.mark.parametrize("by", [None, "unit"])
def test_an_interval_reads_the_fit_s_column_of_weights(random, by):
    rows = pd.DataFrame({"x": X, "w": random.uniform(0.01, 0.1, 60), "unit": ["a", "b"] * 30})
    rows["y"] = random.normal(X, rows.w**-0.5)
    model = rp.fit(rows, "y", features=["x"], weights="w", by=by, **LINE)
    np.testing.assert_allclose(model.interval(rows), model.interval(rows, weights=rows.w))


def test_only_a_gap_in_an_input_that_is_used_matters(random):
    rows = {"a": X, "b": random.uniform(1, 2, 60), "g": ["p", "q"] * 30, "y": 3 * X}
    model = rp.fit(rows, "y", degree=1, penalty="lasso", alpha=0.01, log=["b"])
    new = {"a": [1.5, np.nan], "b": [np.nan, 1.5], "g": [None, "p"]}
    np.testing.assert_allclose(model.predict(new), [4.5, np.nan])
    assert np.isfinite(model.interval(new)).tolist() == [[True, False]] * 2


@pytest.mark.parametrize("structure", [None, rp.Structure(max_terms=3)])
def test_a_grid_search_reaches_into_the_structure(random, structure):
    x, estimator = random.uniform(-1, 1, (60, 2)), rp.PolynomialRegressor(2, structure=structure)
    search = GridSearchCV(estimator, {"structure__max_terms": [1, 2]}, cv=2).fit(x, x.sum(axis=1))
    assert search.best_estimator_.get_params()["structure__max_terms"] == 2
    assert estimator.structure in (None, rp.Structure(max_terms=3))


@pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")
@pytest.mark.parametrize("options", [{}, {"loss": "huber"}, {"by": "g"}])
def test_a_model_file_names_no_folder(tmp_path, random, options):
    paths = [tmp_path / folder / "runs.csv" for folder in ("secret one", "secret two")]
    for path in paths:
        path.parent.mkdir()
        y = random.normal(X, 0.1) + 50 * (np.arange(60) == 9) * (path == paths[1])
        rows = pd.DataFrame(
            {"x": X, "g": ["a", "b"] * 30, "y": np.where(np.arange(60) == 4, np.nan, y)}
        )
        rows.to_csv(path, index=False)
    for data in (paths[1], paths, paths[1].parent):
        rp.fit(data, "y", **LINE, **options).save(tmp_path / "m.json")
        text = (tmp_path / "m.json").read_text()
        assert "secret" not in text and tmp_path.name not in text and "runs.csv" in text


def numbers_in(content, path=()):
    """The way to each float, of a list's only the first."""
    if isinstance(content, dict | list):
        for key in content if isinstance(content, dict) else range(len(content))[:1]:
            yield from numbers_in(content[key], (*path, key))
    elif isinstance(content, float):
        yield path


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "options",
    [
        {
            "degree": 4,
            "loss": "huber",
            "alpha": 0,
            "structure": rp.Structure(through={"x": 0, "y": 1}),
        },
        {"degree": 3, "uncertainty": {"y": 0.1}, "knots": {"x": [1]}},
        {"terms": "adaptive", "link": "log", "noise": "learnt"},
    ],
)
def test_a_damaged_number_gives_no_error_but_ours(tmp_path, random, options):
    path = tmp_path / "m.json"
    rp.fit({"x": X, "y": np.exp(random.normal(X, 0.05))}, "y", **options).save(path)
    text = path.read_text()
    for *keys, last in numbers_in(json.loads(text)):
        for value in (1e308, -1.0, 1e-308):
            part = content = json.loads(text)
            for key in keys:
                part = part[key]
            part[last] = value
            path.write_text(json.dumps(content))
            with contextlib.suppress(rp.RegpolyError):
                model = rp.load(path)
                model.interval([1.0, 4.0])
                model.shortened(2).predict([1.0])


@pytest.mark.parametrize(("flag", "message"), [(4, None), (-4, "iterations"), (-2, "flag -2")])
def test_daqp_s_flags_mean_what_it_says(monkeypatch, flag, message):
    solve, through = daqp.solve, rp.Structure(through={"x": 0, "y": 2})

    def flagged(*problem, **settings):
        found, cost, _, info = solve(*problem, **settings)
        return found, cost, flag, info

    monkeypatch.setattr(daqp, "solve", flagged)
    with pytest.raises(rp.RegpolyError, match=message) if message else contextlib.nullcontext():
        assert rp.fit(X, X, structure=through, **LINE).predict([0.0]) == pytest.approx(2)


def test_a_disabled_compiler_is_named():
    command = [sys.executable, "-c", "import regpoly; regpoly.fit([1, 2, 3, 4], [1, 4, 9, 16])"]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert "RegpolyError: NUMBA_DISABLE_JIT is set" in done.stderr


@pytest.mark.filterwarnings("ignore::regpoly.AdequacyWarning")
def test_advice_on_the_target_names_the_link_and_helps(random):
    rows = {"x": X, "y": np.exp(random.normal(X, 0.05))}
    plain = rp.fit(rows, "y", **LINE)
    assert 'try link="log"' in " ".join(plain.info.notes)
    assert rmse(rp.fit(rows, "y", link="log", **LINE), rows) < rmse(plain, rows) / 2


@pytest.mark.parametrize(("power", "advice"), [(0.5, '"1/x"'), (1, r'"1/x\^2"'), (3, "Try noise")])
def test_advice_on_weights_follows_the_noise(random, power, advice):
    x = np.linspace(1, 30, 600)
    with pytest.warns(rp.AdequacyWarning, match=advice):
        rp.fit({"x": x, "y": random.normal(x, 0.5 * (x / 30) ** power)}, "y", **LINE)


@pytest.mark.parametrize(("distinct", "limit"), [(400, 40), (33, 32)])
def test_the_data_s_limit_is_not_that_of_the_powers(distinct, limit):
    x = np.tile(np.linspace(0, 1, distinct), 2)
    with pytest.warns(rp.RegpolyWarning) as caught:
        rp.fit(x, np.sin(9 * x), degree=40, alpha=0, cv=None)
    assert any(f"data support degree {limit}," in str(warning.message) for warning in caught)
