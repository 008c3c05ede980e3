"""The default on few rows, which a pilot may misjudge, against the laws behind them."""

import numpy as np
import pytest

import regpoly as rp

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")


def test_a_bowl_with_even_noise_seldom_gets_a_link_or_uneven_noise():
    modelled = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        x = rng.uniform(size=(25, 2))
        model = rp.fit(x, 1 + 8 * x[:, 0] ** 2 + 4 * x.prod(axis=1) + rng.normal(0, 0.2, 25))
        modelled += model.link.name != "identity" or bool(model.noise)
    assert modelled / 40 <= 0.1


def test_noise_that_does_grow_still_weights_few_rows():
    x = np.repeat([1, 2, 5, 10, 50, 100, 500, 1000.0], 3)
    for seed in range(4):
        model = rp.fit(x, 950 * x * np.random.default_rng(seed).normal(1, 0.03, 24))
        assert model.predict([1.0, 3.0]) == pytest.approx([950, 2850], rel=0.08)


def test_single_standards_over_three_decades_are_right_at_the_low_end():
    def law(x):
        return 20 + 950 * x - 0.08 * x**2

    x, low, errors = np.array([1, 2, 5, 10, 50, 100, 500, 1000.0]), np.array([1.5, 3.0, 7.0]), []
    for seed in range(100, 120):
        model = rp.fit(x, law(x) * np.random.default_rng(seed).normal(1, 0.03, 8))
        errors.append(np.abs(model.predict(low) / law(low) - 1).max())
    assert np.median(errors) < 0.05 and max(errors) < 0.5


def test_uneven_noise_does_not_explain_a_dropout_away():
    found = 0
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x = rng.uniform(1, 8, 400)
        y = np.exp(x / 2) * rng.normal(1, 0.02, 400) * (np.arange(400) > 0)
        found += [wild.row for wild in rp.fit(x, y).info.discounted] == [0]
    assert found == 8


def test_rounded_shares_are_not_fitted_by_their_rounding():
    for seed in range(8):
        rng = np.random.default_rng(seed)
        shares = rng.dirichlet([8, 2, 2, 1, 3, 6], 2060).round(4)
        y = 36 + rng.normal(0, 7, 2060)
        model = rp.fit(shares[:60], y[:60])
        assert np.abs(model.predict(shares[60:]) - 36).max() < 50


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_fold_whose_weighted_targets_are_all_alike_is_solved_quietly():
    for seed in range(12):
        x, weights = np.random.default_rng(seed).uniform(0.1, 3, (2, 7))
        model = rp.fit(x, 1.0 + (np.arange(7) == 2), weights=weights)
        assert np.isfinite(model.info.cv_rmse)


@pytest.mark.parametrize("rows", [18, 25])
def test_a_steep_first_row_does_not_leave_a_line_through_a_curve(rows):
    def level(t):
        return 10 * (np.exp(-0.2 * t) - np.exp(-1.5 * t))

    t, later = np.linspace(0, 24, rows), np.linspace(3, 24, 50)
    for seed in range(3):
        model = rp.fit(t, level(t) + np.random.default_rng(seed).normal(0, 0.05, rows))
        assert model.predict(later) == pytest.approx(level(later), abs=0.3)


def test_the_steep_end_of_a_saturating_curve_is_not_taken_for_noise():
    misses = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        x = np.sort(rng.uniform(0.1, 40, 18))
        y = 9 * x / (1.5 + x)
        model = rp.fit(x, y + rng.normal(0, 0.005, 18))
        misses.append(abs(model.predict(x[:1])[0] - y[0]) / np.ptp(y))
    assert max(misses) < 0.05


def test_a_curve_that_logarithms_straighten_gets_a_short_equation_in_them():
    x = np.linspace(1, 30, 25)
    y = 5 + 2 * np.log(x) - 0.2 * np.log(x) ** 2
    for seed in range(3):
        model = rp.fit({"x": x, "y": y + np.random.default_rng(seed).normal(0, 0.002, 25)}, "y")
        assert model.info.degree == 2 and "log(x)^2" in model.equation()


def test_the_intervals_of_a_huber_fit_that_all_but_meets_its_rows_still_cover():
    def ringing(t):
        return np.exp(-0.35 * t) * np.cos(2 * t)

    covered = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        t = rng.uniform(0, 10, 20)
        model = rp.fit(t, ringing(t) + rng.normal(0, 0.001, 20), loss="huber")
        new = rng.uniform(t.min(), t.max(), 300)
        (low, high), y = model.interval(new), ringing(new) + rng.normal(0, 0.001, 300)
        covered.append(np.mean((low <= y) & (y <= high)))
    assert min(covered) > 0.7 and np.mean(covered) > 0.85


def test_intervals_allow_for_a_degree_that_was_chosen_on_ten_rows():
    def cooling(t):
        return 21 + 70 * np.exp(-t / 12)

    covered = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        t = rng.uniform(0, 60, 10)
        new = rng.uniform(t.min(), t.max(), 200)
        low, high = rp.fit(t, cooling(t) + rng.normal(0, 0.5, 10)).interval(new)
        y = cooling(new) + rng.normal(0, 0.5, 200)
        covered.append(np.mean((low <= y) & (y <= high)))
    assert 0.92 < np.mean(covered) < 0.98


def test_that_allowance_is_saved_and_leaves_the_residual_deviation_alone(tmp_path):
    x = np.linspace(-1, 1, 14)
    y = x**3 - x + np.random.default_rng(0).normal(0, 0.02, 14)
    chosen, stated = rp.fit(x, y), rp.fit(x, y, degree=3, alpha=0)
    assert chosen.info.residual_sd == pytest.approx(stated.info.residual_sd)
    chosen.save(tmp_path / "cubic.json")
    widths = [np.ptp(m.interval(x), axis=0) for m in (rp.load(tmp_path / "cubic.json"), stated)]
    assert widths[0] / widths[1] == pytest.approx(np.exp(1 / 10))


@pytest.mark.parametrize("mistyped", [0, 1])
def test_terms_that_can_meet_every_row_leave_intervals_within_reason(mistyped):
    for seed in range(25):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-1, 1, (225, 4))
        y = 5 * np.sin(2 * x[:, 0] * x[:, 1]) + 4 * x[:, 1] ** 2 + 0.1 * rng.standard_t(3, 225)
        y[0] += 30 * mistyped
        low, high = rp.fit(x[:25], y[:25]).interval(x[25:])
        assert np.median(high - low) < 2 * np.ptp(y[:25])
