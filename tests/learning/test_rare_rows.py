"""Rare events are not learnt by heart, and rare rows that agree are not taken for wild ones."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from truth import rmse

import regpoly as rp

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")


@pytest.mark.parametrize("seed", range(4))
def test_a_dozen_events_get_a_short_equation(seed):
    rng = np.random.default_rng(seed)
    x = rng.random((6000, 3))
    chance = expit(3 * x[:, 0] - 7)
    model = rp.fit(x[:2000], 1.0 * (rng.random(2000) < chance[:2000]))
    assert len(model.coefficients()) < 20
    assert rmse(model.predict(x[2000:]), chance[2000:]) < 1.5 * chance.std()


@pytest.mark.parametrize("seed", range(4))
def test_classes_that_hardly_overlap_get_a_short_equation(seed):
    rng = np.random.default_rng(seed)
    x = rng.random((4000, 3))
    chance = expit(30 * (x[:, 0] + x[:, 1] - 1))
    model = rp.fit(x[:300], 1.0 * (rng.random(300) < chance[:300]))
    assert len(model.coefficients()) < 20 and rmse(model.predict(x[300:]), chance[300:]) < 0.08


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("count", [5_000, 200_000])
def test_a_rare_flag_gets_its_effect(count, noise):
    rng = np.random.default_rng(0)
    x, flag = rng.random(count), 1.0 * (rng.permutation(count) < 12)
    model = rp.fit({"x": x, "flag": flag, "y": x + 5 * flag + rng.normal(0, noise, count)}, "y")
    assert not model.info.discounted
    assert model.predict({"x": 0.5, "flag": 1})[0] == pytest.approx(5.5, abs=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_levels_that_the_pilots_sample_lacks_get_their_effects(seed):
    rng = np.random.default_rng(seed)
    level = rng.permutation(np.append(rng.integers(0, 3, 100_000), np.repeat(range(3, 13), 6)))
    effects, x = 3.0 * rng.permutation(13), rng.random(len(level))
    names = np.array(list("abcdefghijklm"))
    table = pd.DataFrame({"x": x, "level": names[level]})
    model = rp.fit(table.assign(y=x + effects[level] + rng.normal(0, 0.1, len(x))), "y")
    np.testing.assert_allclose(model.predict({"x": 0.0, "level": names}), effects, atol=0.2)


def test_mistyped_targets_in_a_large_table_stay_wild():
    rng = np.random.default_rng(0)
    x, mistyped = rng.random((100_000, 2)), rng.choice(100_000, 200, replace=False)
    y = np.sin(4 * x[:, 0]) + rng.normal(0, 0.1, len(x))
    y[mistyped] += rng.uniform(10, 100, 200)
    model = rp.fit(x, y)
    assert sorted(row.row for row in model.info.discounted) == sorted(mistyped)
    assert rmse(model.predict(x), np.sin(4 * x[:, 0])) < 0.01


@pytest.mark.parametrize(("settings", "copies"), [(40, 1), (80, 1), (60, 2)])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_peak_of_a_few_rows_is_no_run_of_wild_ones(settings, copies, sign):
    x = np.linspace(0, 1, settings).repeat(copies)
    for seed in range(3):
        rng = np.random.default_rng(seed)
        centre = rng.uniform(0.25, 0.75)
        y = 1.5 + 0.2 * x + sign * np.exp(-(((x - centre) * settings / 1.4) ** 2))
        model = rp.fit(x, y + rng.normal(0, 0.02, len(x)))
        assert model.predict(x) == pytest.approx(y, abs=0.25)


def test_wild_rows_among_few_settings_are_no_peak():
    rng = np.random.default_rng(0)
    x = np.tile(np.arange(5.0), 40)
    y = x + rng.normal(0, 0.1, 200)
    y[[1, 2, 13, 57, 101]] += 5
    assert len(rp.fit(x, y).info.discounted) == 5


@pytest.mark.parametrize("rows", [10, 15])
def test_one_mistyped_reading_among_few_is_found_and_no_sound_one_is(rows):
    x, found, wronged = np.linspace(0, 10, rows), 0, 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        y, bad = 3 + 0.5 * x + rng.normal(0, 0.1, rows), rng.integers(2, rows - 2)
        wronged += bool(rp.fit(x, y).info.discounted)
        y[bad] += 3
        found += [wild.row for wild in rp.fit(x, y).info.discounted] == [bad]
    assert found >= 17 and not wronged


@pytest.mark.parametrize("bad", [0, 19])
def test_a_wild_reading_at_an_end_is_named_and_leaves_the_curve_alone(bad):
    x, found = np.linspace(0, 10, 20), 0
    for seed in range(10):
        y = 3 + 0.5 * x + np.random.default_rng(seed).normal(0, 0.1, 20)
        y[bad] += 3
        model = rp.fit(x, y)
        is_named = [wild.row for wild in model.info.discounted] == [bad]
        found += is_named and rmse(model.predict(x), 3 + 0.5 * x) < 0.1
    assert found >= 8


def test_a_curve_does_not_run_away_where_only_a_failed_standard_lies(tmp_path):
    def law(dose):
        return 1 + 9 / (1 + (0.17 / dose) ** 2)

    dose, top, misses = 2.0 ** np.arange(-13, 1), np.linspace(0.5, 1, 30), []
    for seed in range(12):
        y = law(dose) + np.random.default_rng(seed).normal(0, 0.1, 14)
        y[-1] = 50
        rp.fit(dose, y).save(tmp_path / "model.json")
        model = rp.load(tmp_path / "model.json")
        # A line goes on as it is.
        if model.info.discounted and model.info.degree > 1:
            misses.append(rmse(model.predict(top), law(top)))
    assert len(misses) >= 3 and max(misses) < np.ptp(law(dose))


def test_a_point_to_pass_through_is_met_where_only_a_wild_row_lies():
    x = np.linspace(0, 10, 30)
    y = np.sin(x) + x + np.random.default_rng(0).normal(0, 0.02, 30)
    y[0] = 40
    origin = rp.Structure(through=[{"x": 0, "y": 0}])
    model = rp.fit({"x": x, "y": y}, "y", structure=origin, terms="adaptive")
    assert len(model.info.discounted) == 1
    assert model.predict({"x": [0.0]}) == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("factor", [0, 10])
@pytest.mark.parametrize(("rows", "run"), [(30, 2), (80, 3), (300, 5)])
def test_a_run_of_dropouts_or_of_readings_in_the_wrong_range_is_no_peak(rows, run, factor):
    x = np.linspace(0, 10, rows)
    for seed in range(2):
        rng = np.random.default_rng(seed)
        law = 20 + 3 * np.sin(x / 2)
        y, start = law + rng.normal(0, 0.1, rows), rng.integers(3, rows - run - 3)
        y[start : start + run] *= factor
        model = rp.fit(x, y)
        assert len(model.info.discounted) == run and rmse(model.predict(x), law) < 0.1


def test_a_few_rows_in_the_gap_do_not_hide_many_wild_ones():
    rng = np.random.default_rng(0)
    x = rng.random(3000)
    y = 5 * x + rng.normal(size=3000)
    y[:30] += [7, 12, *np.linspace(20, 50, 28)]
    model = rp.fit(x, y)
    assert set(range(2, 30)) <= {wild.row for wild in model.info.discounted} <= set(range(30))


@pytest.mark.parametrize("rows", [240, 60_000])
def test_an_instruments_overflow_brings_no_link(rows):
    rng = np.random.default_rng(0)
    x = rng.random(rows)
    y = 90 + 20 * x + rng.normal(0, 3, rows)
    y[[6, 77]] = 9.9e37
    model = rp.fit(x, y)
    assert model.link.name == "identity" and model.info.degree == 1
