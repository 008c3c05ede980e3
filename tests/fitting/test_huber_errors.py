"""Huber's loss under a link or a learnt noise, and the laws that it finds among wild rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares
from truth import rmse

import regpoly as rp

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")


def power_law(rows, seed, wild=0.1):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(0.5, 4, (rows, 2)), columns=["a", "b"])
    mean = 2 * table.a**2 / table.b**0.5
    is_wild = np.arange(rows) < wild * rows
    y = mean * rng.normal(1, 0.05, rows) + is_wild * rng.uniform(10, 60, rows)
    return table.assign(y=y), mean


@pytest.mark.parametrize("seed", range(2))
def test_a_power_law_shows_through_a_tenth_of_wild_rows(seed, tmp_path):
    table, _ = power_law(150, seed)
    model = rp.fit(table, "y", loss="huber")
    found = {row.term: row.value for row in model.coefficients()}
    assert found == pytest.approx({"1": np.log(2), "log(a)": 2, "log(b)": -0.5}, abs=0.03)
    assert model.info.certificate.optimal

    listed = pd.DataFrame(model.info.discounted)
    assert set(listed.row[:15]) == set(range(15))
    misses = (table.y - model.predict(table))[listed.row]
    np.testing.assert_allclose(listed.residual, misses, rtol=1e-9)

    new, mean = power_law(3000, 9, wild=0)
    low, high = model.interval(new)
    for part in mean < mean.quantile(0.25), mean > mean.quantile(0.75):
        assert ((low < new.y) & (new.y < high))[part].mean() > 0.88
        assert np.median(((high - low) / mean)[part]) < 0.35
    assert 0.5 < model.info.cv_rmse / rmse(model.predict(new), new.y) < 1.5
    model.save(tmp_path / "m.json")
    assert rp.load(tmp_path / "m.json").summary().text() == model.summary().text()


def decay():
    rng = np.random.default_rng(0)
    t = np.linspace(0, 3, 60)
    y = 20 * np.exp(-t) + rng.normal(0, 0.2, 60)
    y[[4, 30, 55]] += -9, 15, 400
    return t, y


def test_a_stated_decay_is_the_robust_nonlinear_fit():
    t, y = decay()
    model = rp.fit(t, y, loss="huber", link="log", noise="constant", degree=1, alpha=0)
    misses = y - model.predict(t)
    threshold = 1.345 * np.median(np.abs(misses)) / 0.67448975
    assert model.info.huber.threshold == pytest.approx(threshold, rel=1e-3)
    expected = least_squares(
        lambda c: y - np.exp(c[0] + c[1] * t), [3, -1], loss="huber", f_scale=threshold,
        xtol=1e-14, ftol=1e-14,
    ).x  # fmt: skip
    np.testing.assert_allclose([row.value for row in model.coefficients()], expected, rtol=1e-5)
    assert model.info.certificate.optimal


def test_a_stated_log_link_balances_its_clipped_pearson_residuals():
    t, y = decay()
    model = rp.fit(t, y, loss="huber", link="log", degree=1, alpha=0)
    mean = model.predict(t)
    pearson = (y - mean) / mean**0.5
    threshold = 1.345 * np.median(np.abs(pearson)) / 0.67448975
    pulls = np.clip(pearson, -threshold, threshold) * mean**0.5
    assert np.abs([pulls.sum(), pulls @ t]).max() < 1e-3 * np.abs(pulls).sum()


@pytest.mark.parametrize("options", [{}, {"noise": "learnt", "degree": 1, "alpha": 0}])
def test_intervals_follow_a_noise_that_fans_out(options):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 10, 500)
    y = 3 * x - 15 + rng.normal(0, 0.1 * x) + 30 * (np.arange(500) % 25 == 0)
    low, high = rp.fit(x, y, loss="huber", **options).interval([2.0, 9.0])
    np.testing.assert_allclose((high - low) / 2, 1.96 * np.array([0.2, 0.9]), rtol=0.3)


@pytest.mark.parametrize("row", [0, -1])
@pytest.mark.parametrize("seed", range(3))
def test_a_wild_reading_at_an_end_leaves_a_line_straight(seed, row):
    x = np.linspace(0, 1, 20)
    y = 2 + 5 * x + np.random.default_rng(seed).normal(0, 0.015, 20)
    y[row] += 1.2
    model = rp.fit(x, y, loss="huber")
    assert model.info.degree == 1 and rmse(model.predict(x), 2 + 5 * x) < 0.015


def test_a_narrow_peak_is_not_taken_for_wild_rows():
    x = np.linspace(0, 1, 300)
    mean = x - 0.5 + np.exp(-(((x - 0.6) / 0.04) ** 2))
    y = mean + np.random.default_rng(0).normal(0, 0.01, 300)
    assert rmse(rp.fit(x, y, loss="huber").predict(x), mean) < 0.01


def test_counts_with_zeros_get_no_link_and_refuse_a_stated_one():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 3, 200)
    y = rng.poisson(np.exp(x))
    assert rp.fit(x, y).link.name == "log"
    assert rp.fit(x, y, loss="huber").link.name == "identity"
    with pytest.raises(rp.RegpolyError, match="lies on a bound"):
        rp.fit(x, y, loss="huber", link="log")
