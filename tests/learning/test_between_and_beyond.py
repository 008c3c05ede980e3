"""The default away from its rows, against the laws that made them."""

import numpy as np
import pandas as pd
import pytest
from truth import covered, quietly, rmse

import regpoly as rp
from regpoly.fitted.truncation import Truncation

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")


def test_a_gap_between_clusters_gets_a_smooth_curve_and_a_wider_interval():
    rng = np.random.default_rng(0)
    x = np.append(rng.uniform(1, 2, 60), rng.uniform(7, 8, 60))
    model, grid = rp.fit(x, np.log(x) + rng.normal(0, 0.02, 120)), np.linspace(2, 7, 50)
    assert rmse(model.predict(grid), np.log(grid)) < 0.08
    assert covered(model, grid, np.log(grid)).all()
    near, far = np.diff(model.interval([1.5, 4.5]), axis=0)[0]
    assert far > 1.5 * near


def test_a_sensor_calibrated_at_three_temperatures_is_right_at_a_fourth():
    def readings(rng, temperatures, loads):
        t, load = (own.ravel() for own in np.meshgrid(temperatures, loads))
        signal = 40 + 0.3 * t + load * 12 * np.exp(-t / 300) + rng.normal(0, 0.2, t.size)
        return pd.DataFrame({"signal": signal, "t": t + rng.normal(0, 0.02, t.size), "load": load})

    for seed in range(3):
        rng = np.random.default_rng(seed)
        model = rp.fit(readings(rng, [0, 30, 70], np.linspace(0, 200, 9)), "load")
        new = readings(rng, [15, 50], np.linspace(20, 180, 15))
        assert rmse(model.predict(new), new["load"]) < 0.2
        assert covered(model, new, new["load"]).mean() > 0.85


def test_a_dilution_series_rises_all_the_way_and_inverts():
    dose = np.repeat(800 / 3.0 ** np.arange(6), 2)
    for seed in range(4):
        signal = 2 * dose / (dose + 250) * np.random.default_rng(seed).normal(1, 0.015, 12)
        model = rp.fit(dose, signal)
        assert (np.diff(model.predict(np.linspace(dose.min(), 800, 200))) > 0).all()
        assert model.invert(2 * 500 / 750).x == pytest.approx(500, rel=0.12)


def on_a_grid(law, levels):
    """A simulator's fit, and points between the levels of its first input."""
    a, b = (values.ravel() for values in np.meshgrid(levels, np.linspace(20, 80, 5)))
    new = np.column_stack([np.linspace(levels[0], levels[-1], 200), np.resize([30, 55, 72], 200)])
    return rp.fit(np.column_stack([a, b]), law(a, b)), new, law(*new.T)


@pytest.mark.parametrize("levels", [np.geomspace(0.01, 1, 5), [1, 2, 5, 10, 20, 50, 100]])
@pytest.mark.parametrize(
    "law",
    [
        lambda a, b: np.sqrt(a) + (b / 100) ** 2,
        lambda a, b: np.log(a) - b / 30,
        lambda a, b: a / (1 + 3 * a) * np.exp(-900 / (273 + b)),
    ],
)
def test_a_polynomial_that_meets_uneven_levels_exactly_does_not_swing_between_them(law, levels):
    model, new, truth = on_a_grid(law, levels)
    assert np.abs(model.predict(new) - truth).max() < 0.02 * np.ptp(truth)


@pytest.mark.parametrize("count", [4, 5, 7, 9])
@pytest.mark.parametrize("curve", [np.sqrt, lambda a: np.sin(4 * a), lambda a: a / (0.15 + a)])
def test_intervals_between_a_simulator_s_levels_hold_it(curve, count):
    model, new, truth = on_a_grid(lambda a, b: curve(a) + b / 100, np.linspace(0.1, 1, count))
    low, high = model.interval(new)
    assert np.mean((low - 1e-12 <= truth) & (truth <= high + 1e-12)) > 0.9
    assert np.mean(high - low) < 100 * rmse(model.predict(new), truth)


@pytest.mark.parametrize("origin", [0, 1, 273.15])
def test_levels_that_crowd_toward_one_end_are_followed_wherever_their_zero_is(origin):
    def law(a, b):
        return (1 + b / 100) * (a - origin) / (1.5 + a - origin) + 20 / b

    model, new, truth = on_a_grid(law, origin + np.array([0, 1, 3, 7, 15]) / 1.5)
    assert rmse(model.predict(new), truth) < 0.02 * np.ptp(truth)


def test_a_truncation_s_variance_is_what_the_fit_adds_between_its_values_and_the_next_term():
    x = np.linspace(-1, 1, 9)
    model = rp.fit(x, 1 + 2 * x**2 + 3 * x**3, degree=3, alpha=0)
    on_three = Truncation(0, 0.0, 1.0, (0.0, -1.0, 0.0, 1.0))  # at −1, 0 and 1
    found = on_three.variance(model.columns, model.polynomial, x[:, None])
    assert found == pytest.approx((3**2 + (2 * 2 / 5) ** 2) * (x**3 - x) ** 2, abs=1e-12)


def test_an_exact_polynomial_with_a_level_to_spare_is_itself_on_any_levels():
    model, new, truth = on_a_grid(lambda a, b: a**3 - 2 * a * b + b, [1, 2, 5, 10, 20])
    assert model.predict(new) == pytest.approx(truth, abs=1e-6)


def test_a_response_that_levels_off_over_three_decades_does_not_overshoot():
    x = np.repeat([1.0, 10.0, 100.0], 3)
    y = x / (8 + x) + np.random.default_rng(0).normal(0, 0.005, 9)
    assert rp.fit(x, y).predict(np.linspace(1, 100, 100)).max() < 1


def test_a_line_stays_a_line_and_a_curve_is_still_found():
    lines = curves = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        x = np.sort(rng.uniform(0, 10, 8 + seed % 8))
        y = 3 + 0.5 * x + rng.normal(0, 0.2, len(x))
        bends = np.diff(rp.fit(x, y).predict(np.linspace(x[0], x[-1], 9)), 2)
        lines += np.abs(bends).max() < 1e-9
        curves += seed < 20 and rp.fit(x, y + 0.12 * x**2).info.degree > 1
    assert lines >= 57 and curves >= 19


def test_a_screening_design_keeps_its_active_factors_and_no_others():
    first = np.array([1, 1, -1, 1, 1, 1, -1, -1, -1, 1, -1])
    design = np.vstack([*(np.roll(first, k) for k in range(11)), -np.ones(11)])
    exact = 0
    for seed in range(8):
        y = 20 + design[:, [1, 4, 9]] @ [5, -3, 4] + np.random.default_rng(seed).normal(0, 0.5, 12)
        slopes = np.asarray(rp.fit(design, y).gradient(np.zeros((1, 11))))[0]
        exact += np.flatnonzero(slopes).tolist() == [1, 4, 9]
    assert exact >= 7


def test_an_exact_law_continues_as_itself():
    x = np.linspace(0, 5, 30)
    assert rp.fit(x, 2 - x + 0.5 * x**3).predict([20.0]) == pytest.approx(3982, rel=1e-9)


def test_a_decay_that_passes_for_a_parabola_does_not_turn_up_beyond_its_rows():
    days, later = np.linspace(0, 250, 25), np.array([400.0, 500, 700])
    turned = 0
    for seed in range(12):
        noise = np.random.default_rng(seed).normal(0, 1.2, 25)
        model = rp.fit(days, 80 + 100 * 2 ** (-days / 140) + noise)
        turned += (np.diff(model.predict(later)) > 0).any()
    assert turned <= 1


def test_a_law_allows_for_the_next_power_beyond_its_rows_and_only_there():
    x, beyond, hits = np.linspace(0, 1, 60), np.array([1.5, 2.0]), []
    for seed in range(12):
        y = 4 * x**2 + 0.15 * x**3 + np.random.default_rng(seed).normal(0, 0.03, 60)
        model = rp.fit(x, y)
        if model.info.degree == 2 and model.columns[0].held is None:
            hits.append(covered(model, beyond, 4 * beyond**2 + 0.15 * beyond**3))
            widths = np.diff(model.interval([0.0, 0.5, 1.0]), axis=0)
            assert widths.max() < 1.3 * 2 * 1.96 * 0.03
    assert len(hits) >= 6 and np.mean(hits) > 0.9


def test_a_trend_is_followed_and_its_interval_grows():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 30, 500)
    model = rp.fit(x, 2 * x + 3 * np.sin(x) + rng.normal(0, 0.3, 500))
    beyond = np.array([33.0, 36.0, 40.0])
    truth = 2 * beyond + 3 * np.sin(beyond)
    assert rmse(model.predict(beyond), truth) < 0.8 * rmse(model.predict([x.max()]), truth)
    assert covered(model, beyond, truth).all()
    assert (np.diff(np.diff(model.interval([29.0, *beyond]), axis=0)) > 0).all()
    assert model.predict([3000.0]) < 3 * 3000


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(
    "curve", [lambda x: np.cosh(3 * x) - 4, lambda x: np.sin(4.5 * x), lambda x: np.tanh(2 * x) - 1]
)
def test_a_precise_curve_leaves_its_end_without_a_kink(curve, side):
    x = np.linspace(0, 1, 120)
    model = rp.fit(side * x, curve(x) + np.random.default_rng(0).normal(0, 1e-4, 120))
    rise = np.diff(model.predict(side * np.array([1.0, 1.01])))[0]
    assert rise == pytest.approx(curve(1.0) - curve(0.99), rel=0.3)
    beyond = np.linspace(1.01, 1.3, 10)
    assert covered(model, side * beyond, curve(beyond)).mean() >= 0.9


def test_the_last_slope_of_a_wave_soon_fades():
    x = np.linspace(0, 6 * np.pi, 300)
    model = rp.fit(x, np.sin(x) + np.random.default_rng(0).normal(0, 1e-4, 300))
    assert model.predict([x[-1] + 0.1]) == pytest.approx([0.1], rel=0.3)
    # Kept for as long as the rows reach, that slope would come to 13.
    assert abs(model.predict([2 * x[-1]])[0]) < 3


def test_the_last_slope_of_a_noisy_curve_is_not_trusted():
    x = np.linspace(0, 1, 60)
    for seed in range(8):
        y = np.tanh(6 * x) - 1 + np.random.default_rng(seed).normal(0, 0.03, 60)
        assert abs(rp.fit(x, y).predict([1.5])[0]) < 0.15


def test_a_stated_model_extrapolates_as_its_equation_does():
    x = np.linspace(0, 3, 40)
    y = np.sin(x) + np.random.default_rng(0).normal(0, 0.1, 40)
    expected = np.polyval(np.polyfit(x, y, 5), 9.0)
    assert rp.fit(x, y, degree=5, alpha=0).predict([9.0]) == pytest.approx(expected, rel=1e-8)


def test_a_wandering_series_is_validated_forwards_and_forecast_near_its_end():
    months, hits = pd.date_range("2015-01-01", periods=60, freq="MS"), []
    for seed in range(8):
        level = 200 + np.random.default_rng(seed).normal(1, 4, 60).cumsum()
        table = pd.DataFrame({"month": months, "sales": level})
        with quietly():
            model = rp.fit(table[:48], "sales")
        assert np.abs(model.predict(table[48:]) - level[47]).max() < 50
        hits.append(covered(model, table[48:], level[48:]))
    assert np.mean(hits) > 0.85 and "forward in time" in model.info.search.description


def test_a_blank_beside_standards_that_crowd_toward_it_is_followed():
    levels = np.array([0, 1, 2, 5, 10, 20, 40, 70, 100.0])
    x, between, errors = levels.repeat(3), (levels[2:] + levels[1:-1]) / 2, []
    for seed in range(6):
        with quietly():
            model = rp.fit(x, 3 * np.sqrt(x) + np.random.default_rng(seed).normal(0, 0.1, 27))
        errors.append(rmse(model.predict(between), 3 * np.sqrt(between)))
    assert np.median(errors) < 0.15


def test_a_curve_through_all_its_few_rows_does_not_claim_to_be_exact():
    x = np.arange(13.0)
    for seed in range(12):
        y = np.minimum(x / 2, 4.6) + np.random.default_rng(seed).normal(0, 0.02, 13)
        with quietly():
            low, high = rp.fit(x, y).interval(x[1:] - 0.5)
        assert np.median(high - low) > 0.02
