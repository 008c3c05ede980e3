"""Pieces, seasons, links and uneven noise, against the laws that made the rows."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from truth import covered, rmse

import regpoly as rp
from regpoly.axes import Link
from regpoly.fitted.noise import EVEN
from regpoly.learning.errors import working

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")
GRID = np.linspace(0.02, 0.98, 300)


def test_a_knee_gets_knots_and_a_smooth_law_gets_none():
    rng = np.random.default_rng(0)
    x, noise = rng.random(600), rng.normal(0, 0.01, 600)
    model = rp.fit({"x": x, "y": np.minimum(8 * x, 5) - 2 + noise}, "y")
    assert min(abs(knot - 0.625) for knot in model.info.knots["x"]) < 0.01
    assert rmse(model.predict(GRID), np.minimum(8 * GRID, 5) - 2) < 0.005
    for law in (np.exp, np.sin, np.tanh):
        assert not rp.fit(x, law(3 * x) + noise).info.knots


def test_stated_knots_give_least_squares_on_pieces_that_join():
    rng = np.random.default_rng(0)
    x, y = rng.random(80), rng.normal(size=80)
    model = rp.fit({"x": x, "y": y}, "y", degree=2, alpha=0, knots={"x": [0.3, 0.6]})
    hinges = [np.maximum(x - knot, 0) ** power for knot in (0, 0.3, 0.6) for power in (1, 2)]
    design = np.column_stack([np.ones(80), *hinges])
    np.testing.assert_allclose(model.predict(x), design @ np.linalg.lstsq(design, y)[0], atol=1e-9)
    assert len(model.coefficients()) == 7 and not model.info.warnings


def test_dates_offer_the_year_and_the_week():
    days = pd.date_range("2019-01-01", periods=1400)
    t = np.arange(1400)
    truth = 10 + 0.002 * t + 3 * np.cos(2 * np.pi * t / 365.25) + 2 * (days.day_of_week > 4)
    table = pd.DataFrame({"day": days, "y": truth + np.random.default_rng(0).normal(0, 0.3, 1400)})
    model = rp.fit(table[:1100], "y")
    assert rmse(model.predict(table[1100:]), truth[1100:]) < 0.3 and "cos(" in model.equation()
    assert "cos(" not in rp.fit(table[:1100], "y", seasons=None).equation()


def test_an_angle_comes_round():
    rng = np.random.default_rng(0)
    angle = rng.uniform(0, 360, 200)
    y = np.sin(np.radians(2 * angle + 20)) + rng.normal(0, 0.05, 200)
    model = rp.fit({"angle": angle, "y": y}, "y", seasons={"angle": [360]})
    at = np.array([10.0, 370.0, -350.0])
    np.testing.assert_allclose(model.predict(at), np.sin(np.radians(40)), atol=0.03)


def test_an_angle_is_not_logged_under_a_link():
    rng = np.random.default_rng(0)
    angle, size = rng.uniform(1, 360, 300), rng.uniform(1, 30, 300)
    y = size**1.5 * np.exp(np.sin(np.radians(angle)) + rng.normal(0, 0.05, 300))
    model = rp.fit({"angle": angle, "size": size, "y": y}, "y", seasons={"angle": [360]})
    assert model.predict({"angle": [0.0, 360.0], "size": [9, 9]}) == pytest.approx(27, rel=0.03)


def test_proportional_noise_is_followed_down_a_dilution_series():
    x = np.repeat(np.logspace(-1, 3, 9), 8)
    y = 2 * x * (1 + np.random.default_rng(0).normal(0, 0.03, len(x)))
    model, at = rp.fit({"x": x, "y": y}, "y"), np.array([0.3, 3, 30, 300])
    low, high = model.interval(at)
    np.testing.assert_allclose(np.log((high - low) / (2 * 1.96 * 0.06 * at)), 0, atol=np.log(1.6))


@pytest.mark.parametrize("kind", ["count", "share", "yes or no", "price"])
def test_predictions_are_means_and_stay_within_what_the_target_can_be(kind):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (5000, 2))
    score = 3 * x[:, 0] + np.sin(2 * x[:, 1]) - 1
    mean = np.exp(score) if kind in ("count", "price") else expit(1.5 * score)
    y = {
        "count": lambda: rng.poisson(mean),
        "share": lambda: rng.beta(30 * mean, 30 * (1 - mean)),
        "yes or no": lambda: rng.random(5000) < mean,
        "price": lambda: mean * rng.gamma(5, 0.2, 5000),
    }[kind]() * 1.0
    model = rp.fit(x[:2000], y[:2000])
    low, high = model.interval(x[2000:])
    assert model.link.name != "identity" and model.info.certificate.optimal
    assert low.min() >= 0 and (kind in ("count", "price") or high.max() <= 1)
    assert model.predict(x[2000:]).sum() / mean[2000:].sum() == pytest.approx(1, abs=0.05)
    assert rmse(model.predict(x[2000:]), mean[2000:]) < 0.15 * mean.std()
    assert covered(model, x[2000:], y[2000:]).mean() > 0.92


def test_a_plain_line_through_positive_values_stays_one():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = rng.uniform(1, 5, 100)
        model = rp.fit(x, 20 + 3 * x + rng.normal(0, 1, 100))
        assert (model.link.name, model.info.degree, bool(model.noise)) == ("identity", 1, False)


def test_noise_that_follows_an_input_shapes_intervals_and_inversion():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 6000)
    y = 2 * x - 5 + rng.normal(size=6000) * (0.1 + 0.1 * x)
    model = rp.fit(x[:1000], y[:1000])
    inside = covered(model, x[1000:], y[1000:])[np.argsort(x[1000:])]
    assert all(0.91 < fifth.mean() < 0.985 for fifth in np.split(inside, 5))
    quiet, loud = (model.invert(reading).solutions[0] for reading in (-3.0, 13.0))
    assert (loud.high - loud.low) / (quiet.high - quiet.low) == pytest.approx(5, rel=0.3)
    assert "rises with" in model.summary().text()
    assert not rp.fit(x[:1000], y[:1000], noise="constant").noise


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"link": "log"}, "link='log'"),
        ({"link": "logit"}, "link='logit'"),
        ({"knots": {"x": [7]}}, "outside the rows"),
        ({"seasons": {"x": [500]}}, "period"),
        ({"seasons": {"x": [0.01]}}, "period"),
    ],
)
def test_what_the_rows_cannot_bear_is_refused(options, message):
    x = np.linspace(0, 5, 51)
    with pytest.raises(rp.RegpolyError, match=message):
        rp.fit({"x": x, "y": x - 2}, "y", **options)


def test_a_row_far_on_the_wrong_side_pulls_as_it_should_but_takes_a_short_step():
    fitted, y = np.array([-300.0, -20.0, 0.3, 15.0]), np.array([1.0, 1.0, 0.0, 0.0])
    targets, weights = working(Link("logit", 0.0, 1.0), EVEN, y, np.ones(4), y[:, None], fitted)
    np.testing.assert_allclose(weights * (targets - fitted), y - expit(fitted), rtol=1e-6)
    assert np.abs(targets - fitted).max() <= 30 + 1e-9


def test_each_day_of_the_week_has_its_own_course():
    hours = pd.date_range("2024-01-01", periods=1800, freq="h")
    peak = np.where(hours.day_of_week < 5, 8, 13)
    truth = 3 * np.exp(-(((hours.hour - peak) / 2) ** 2))
    table = pd.DataFrame({"at": hours, "y": truth + np.random.default_rng(0).normal(0, 0.2, 1800)})
    assert rmse(rp.fit(table[:1500], "y").predict(table[1500:]), truth[1500:]) < 0.1


def test_a_power_law_comes_out_as_a_line_in_logarithms():
    lengths = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x, new = rng.uniform(1, 10, (2, 60, 3))
        law = [(each ** [0.8, 0.4, -1]).prod(axis=1) for each in (x, new)]
        model = rp.fit(x, law[0] * rng.lognormal(0, 0.05, 60))
        assert rmse(np.log(model.predict(new)), np.log(law[1])) < 0.05
        lengths.append(len(model.coefficients()))
    assert np.median(lengths) == 4


def test_the_noisiest_rows_do_not_choose_the_terms():
    lengths, errors = [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x, new = rng.lognormal(0, 1.5, (2, 300, 3))
        model = rp.fit(x, x @ [2, 1, 0] * rng.normal(1, 0.1, 300))
        errors.append(rmse(model.predict(new) / (new @ [2, 1, 0]), 1))
        lengths.append(len(model.coefficients()))
    assert np.median(errors) < 0.02 and np.count_nonzero(np.array(lengths) <= 4) >= 9


@pytest.mark.parametrize("seed", [4, 5, 14, 17, 26])
def test_seven_standards_in_triplicate_are_right_at_the_low_end_too(seed):
    x = np.repeat(np.logspace(-1, 3, 7), 3)
    y = (0.05 + 2 * x) * np.random.default_rng(seed).normal(1, 0.04, 21)
    np.testing.assert_allclose(rp.fit(x, y).predict(x), 0.05 + 2 * x, rtol=0.08)


@pytest.mark.parametrize("seed", [10, 62, 67, 126])
def test_one_huge_target_does_not_throw_a_link_past_all_the_others(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 1, 150)
    y = np.exp(2 * x + rng.normal(0, 1, 150) * 4 * (0.3 + x))
    assert rp.fit(x, y).predict(x).max() < y.max() / 2


def test_weights_do_not_let_a_line_win_by_giving_up_the_loud_rows(data_dir):
    table = pd.read_csv(data_dir / "tables" / "gas.csv.gz")
    order = np.random.default_rng(3).permutation(len(table))
    train, test = table.iloc[order[641:]], table.iloc[order[:641]]
    assert rmse(rp.fit(train, "target").predict(test), test.target) < 0.3 * test.target.std()


def test_rows_that_are_hard_to_fit_are_not_given_up_as_noise():
    rng = np.random.default_rng(0)
    x, new = rng.random((2, 2000, 2))
    y, truth = (1.0 * (np.hypot(*(each - 0.5).T) < 0.2) for each in (x, new))
    y += rng.normal(0, 0.01, 2000)
    errors = [rmse(rp.fit(x, y, noise=noise).predict(new), truth) for noise in ("auto", "constant")]
    assert errors[0] < 1.05 * errors[1]


@pytest.mark.parametrize("seed", [*range(10), 14, 25])
def test_rare_large_claims_keep_their_total_and_are_not_learnt_by_heart(seed):
    rng = np.random.default_rng(seed)
    x = rng.random((2000, 3))
    chance = expit(2 * x[:, 0] - 2.5)
    y = (rng.random(2000) < chance) * rng.lognormal(6 + x[:, 1])
    predicted, mean = rp.fit(x, y).predict(x), chance * np.exp(6.5 + x[:, 1])
    assert predicted.sum() == pytest.approx(y.sum(), rel=0.05)
    assert rmse(predicted, mean) < mean.std()


def test_effects_that_never_met_do_not_multiply_a_noisy_count_without_limit():
    """Each of three inputs is large in some rows, but never two of them."""
    corner, held = np.full((1, 3), 0.95), 0
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x = rng.random((1500, 3)) * np.where(np.arange(1500)[:, None] % 3 == np.arange(3), 1, 0.1)
        y = rng.poisson(np.exp(4 * np.square(x).sum(axis=1)) * rng.gamma(1, 1, 1500))
        model = rp.fit(x, y)
        assert model.predict(corner)[0] < 2 * y.max()
        if f"never above {model.predict(corner)[0]:.0f}" in model.equation():
            held += 1
            assert model.interval(corner)[1][0] > 10 * y.max()
    assert held


def test_a_decay_with_proportional_noise_is_linked_and_does_not_wave():
    ages, linked = np.linspace(0, 17, 200), 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        age = 17 * rng.random(300) ** 2
        mean = 30 * np.exp(-0.55 * np.sqrt(age))
        model = rp.fit(age, mean * np.exp(rng.normal(-0.045, 0.3, 300)))
        linked += "log link" in " ".join(model.info.notes)
        predicted = model.predict(ages)
        assert (predicted / np.minimum.accumulate(predicted)).max() < 1.1
    assert linked >= 4


def test_intervals_that_follow_the_noise_are_not_said_to_mislead():
    unweighted = 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 1, 300)
        y = np.exp(2.5 * x + rng.normal(0, 0.8, 300))
        info = rp.fit(x, y, link="identity").info
        is_followed = any("Intervals follow it" in note for note in info.notes)
        unweighted += is_followed and not info.reweighted
        assert not (is_followed and info.adequacy.symptoms is not None)
    assert unweighted


@pytest.mark.parametrize("seed", range(12))
def test_weights_do_not_lose_the_total_of_a_count_that_is_mostly_zero(seed):
    rng = np.random.default_rng(seed)
    x = rng.exponential(size=(1000, 6)) * (rng.random((1000, 6)) < 0.4)
    y = (rng.random(1000) < 0.002 + 0.15 * (x[:, 0] > 0)) * np.ceil(rng.lognormal(0.5, 1, 1000))
    assert rp.fit(x, y, link="identity").predict(x).sum() == pytest.approx(y.sum(), rel=0.2)


@pytest.mark.parametrize("seed", range(12))
def test_a_fit_that_all_but_meets_its_rows_has_intervals_of_the_size_of_its_errors(seed):
    def law(x):
        return np.exp(2 * x[:, 0] * x[:, 1] + np.sin(3 * x[:, 2]) + x[:, 3])

    rng = np.random.default_rng(seed)
    x, new = rng.random((45, 4)), rng.uniform(0.1, 0.9, (500, 4))
    model = rp.fit(x, law(x))
    low, high = model.interval(new)
    assert np.mean((low < law(new)) & (law(new) < high)) > 0.85
    assert np.mean(high - low) / 3.92 < 4 * rmse(model.predict(new), law(new))


@pytest.mark.parametrize("rows", [200, 2000])
def test_a_line_with_proportional_noise_on_a_long_tailed_input_stays_a_line(rows):
    lines = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = rng.lognormal(0, 1, rows)
        model = rp.fit(x, (1 + 2 * x) * rng.normal(1, 0.1, rows))
        lines += model.info.degree == 1 and "log" not in model.equation()
    assert lines >= 9


@pytest.mark.parametrize("power", [0.75, 1.25])
@pytest.mark.parametrize("seed", [*range(6), 28])
def test_a_power_law_over_many_decades_is_right_in_each_of_them(power, seed):
    rng = np.random.default_rng(seed)
    x = rng.lognormal(0, 2.5, 600)
    model = rp.fit(x, 3 * x**power * rng.lognormal(-0.011, 0.15, 600))
    at = np.logspace(-2, 2, 9)
    np.testing.assert_allclose(model.predict(at), 3 * at**power, rtol=0.15)


@pytest.mark.parametrize("unit", [1e-8, 1e6])
@pytest.mark.parametrize("seed", [28, 74, 109])
def test_one_vast_row_does_not_spoil_a_power_law_in_any_unit(unit, seed):
    rng = np.random.default_rng(seed)
    x = rng.lognormal(0, 2.5, 600)
    model = rp.fit(x, unit * 3 * x**1.25 * rng.lognormal(-0.011, 0.15, 600))
    at = np.logspace(-2, 2, 9)
    np.testing.assert_allclose(model.predict(at), unit * 3 * at**1.25, rtol=0.15)


def test_the_note_on_the_noise_gives_the_range_that_its_predictions_have():
    """A relative noise is defined over the targets, which scatter far beyond the curve."""
    notes = 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = np.linspace(0, 1, 120)
        model = rp.fit(x, np.exp(1.2 * x) * rng.gamma(5, 0.2, 120))
        for fold in re.findall(r"with the prediction \(([\d.]+)-fold", " ".join(model.info.notes)):
            notes += 1
            assert float(fold) == pytest.approx(np.exp(1.2), rel=0.6)
    assert notes > 5


@pytest.mark.parametrize("seed", range(12))
def test_reweighting_settles_where_half_the_rows_are_all_but_exact(seed):
    rng = np.random.default_rng(seed)
    x, ended = rng.lognormal(3, 1.5, 400), rng.random(400) < 0.5
    y = np.where(ended, x * rng.normal(1, 1e-3, 400), x + rng.exponential(500, 400))
    model = rp.fit({"x": x, "ended": ended * 1.0, "y": y}, "y", link="log")
    assert model.info.certificate.optimal


def test_the_noise_goes_on_growing_up_a_long_tail():
    """The largest row is ten times the next, and its interval is as wide for its size."""
    rng = np.random.default_rng(28)
    x = rng.lognormal(0, 2.5, 600)
    model = rp.fit(x, 3 * x**1.25 * rng.lognormal(0, 0.15, 600))
    at = np.array([np.median(x), x.max()])
    low, high = model.interval(at)
    np.testing.assert_allclose((high - low) / model.predict(at), 4 * 0.15, rtol=0.5)


@pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")
@pytest.mark.parametrize("seed", range(3))
def test_a_logarithm_of_an_even_input_is_found_beside_a_skewed_one(seed):
    rng = np.random.default_rng(seed)
    pupils = np.maximum(rng.normal(400, 160, 1400), rng.uniform(8, 60, 1400)).round()
    table = {"pupils": pupils, "staff": rng.lognormal(4, 0.6, 1400), "y": np.log(pupils)}
    assert rp.fit(table, "y").info.train_rmse < 1e-12
