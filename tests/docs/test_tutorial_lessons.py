"""Runs each of the tutorial's scripts, and checks in numbers what the page says of it."""

import runpy
import warnings
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Lasso, Ridge

import regpoly as rp

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(name):
        (script,) = (ROOT / "examples").glob(f"{name}*.py")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", rp.RegpolyWarning)
            found = runpy.run_path(str(script))
        (picture,) = tmp_path.glob(f"{name}.*")
        assert (ROOT / "docs" / "images" / picture.name).exists()
        return found | {"warnings": [str(warning.message) for warning in caught]}

    return run


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def test_the_fit_is_nearer_to_the_sine_than_taylor_is(run):
    lesson = run("lesson1")
    sine = np.sin(lesson["x"])
    assert rms(lesson["fitted"] - sine) < rms(lesson["taylor"] - sine) / 10
    assert not lesson["warnings"]


def test_descent_closes_in_on_the_cubic(run):
    lesson = run("lesson2")
    model, x = lesson["model"], lesson["x"]
    costs = np.array(model.info.history.costs)
    assert (np.diff(costs) < 0).all()
    assert costs[0] - costs[10] > 0.9 * (costs[0] - costs[-1])
    assert rms(model.predict(x) - lesson["cubic"](x)) < 800 / 4
    assert "stopped short after 100,000 steps" in lesson["warnings"][0]


def test_degree_four_is_between_underfit_and_overfit(run):
    lesson = run("lesson3")
    low, right, high = (model.info for model in lesson["fits"].values())
    assert low.train_rmse > right.train_rmse > high.train_rmse
    assert right.cv_rmse < min(low.cv_rmse, high.cv_rmse)
    assert lesson["chosen"].info.degree == 4
    standardised, raw = (model.info.history for model in lesson["descents"].values())
    assert standardised.converged and standardised.iterations[-1] < 10_000
    assert not raw.converged and raw.costs[-1] > standardised.costs[-1]
    with pytest.raises(rp.RegpolyError, match="diverged"):
        descent = rp.GradientDescent("plain", 0.01)
        rp.fit(lesson["x"], lesson["y"], solver=descent, standardize=False, **lesson["plain"])


def test_only_degree_four_extrapolates(run):
    lesson, far = run("lesson4"), np.linspace(-100, 100, 201)
    truth = lesson["quartic"](far)
    with pytest.warns(rp.ExtrapolationWarning):
        off = {d: rms(fit.predict(far) - truth) / rms(truth) for d, fit in lesson["fits"].items()}
    assert off[4] < 0.1 and off[2] > 0.95 and off[16] > 1e12


def test_standardising_rounds_the_bowl(run):
    lesson = run("lesson5")
    raw, standardised = (lesson[name].info.history for name in ("raw", "standardised"))
    assert raw.converged and standardised.converged
    assert raw.iterations[-1] > 10 * standardised.iterations[-1]
    assert raw.costs[-1] == pytest.approx(standardised.costs[-1], rel=1e-4)
    with pytest.raises(rp.RegpolyError, match="diverged"):
        descent = rp.GradientDescent("plain", 0.25)
        rp.fit(lesson["data"], "y", solver=descent, standardize=False, **lesson["plain"])


def test_penalties_tame_degree_twenty(run):
    lesson, between = run("lesson6"), np.linspace(-1, 0.95, 400)
    free, ridge, lasso = lesson["fits"].values()
    off = [rms(m.predict(between) - lesson["parabola"](between)) for m in (free, ridge, lasso)]
    assert free.info.train_rmse < 1e-8
    assert "determine only 14 of the 21" in lesson["warnings"][0]
    assert off[0] > 2 and off[1] < 1 and off[2] < 0.3
    assert (len(ridge.coefficients()), len(lasso.coefficients())) == (21, 3)


def test_ridge_flattens_and_lasso_straightens(run):
    lesson = run("lesson7")
    ridge, net, lasso = (path.standardized_coef for path in lesson["paths"].values())
    assert ridge.all() and (np.diff(np.linalg.norm(ridge, axis=1)) < 0).all()
    assert np.flatnonzero(lasso[1]).tolist() == np.flatnonzero(lasso[2]).tolist() == [0]
    edge = rp.path(lesson["x"], lesson["y"], degree=20, center=False).alphas[0]
    assert 2 * edge == pytest.approx(4, abs=0.2)
    assert not lasso[3:].any()
    np.testing.assert_allclose(lesson["paths"]["lasso"][5].predict([0.0]), lesson["y"].mean())
    kept = np.count_nonzero([lasso[:4], net[:4], ridge[:4]], axis=2)
    assert (np.diff(kept, axis=0) > 0).all()


def test_stochastic_descent_nears_the_exact_fit(run):
    lesson = run("lesson8")
    for fits in lesson["fits"].values():
        early, late, exact = (model.predict(lesson["x"]) for model in fits.values())
        assert rms(late - exact) < rms(early - exact) / 5
    assert all("stopped short" in warning for warning in lesson["warnings"])


def test_alphas_convert_from_scikit_learn(run):
    lesson = run("lesson9")
    X, y, fits = lesson["X"], lesson["y"], lesson["fits"]
    for penalty, alpha, peer in (("ridge", 10, Ridge), ("lasso", 0.1, Lasso)):
        ours = fits[penalty, 1][f"alpha = {alpha}"]
        np.testing.assert_allclose(ours.predict(X), peer(alpha).fit(X, y).predict(X))
    weak, grid = fits["lasso", 10]["alpha = 1e-07"], np.linspace(X.min(), X.max(), 300)[:, None]
    assert weak.certificate_.optimal
    assert np.count_nonzero(np.diff(np.sign(np.diff(weak.predict(grid))))) >= 6
    np.testing.assert_allclose(fits["lasso", 10]["alpha = 1"].predict(grid), y.mean())


def test_the_forecast_is_drawn(run):
    assert all("outside the training range" in own for own in run("forecast")["warnings"])


def test_the_sensor_gives_a_cubic(run):
    lesson = run("hero")
    assert lesson["model"].info.degree == 3
    assert not lesson["warnings"]
