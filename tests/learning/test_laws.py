"""Laws that are lines in logarithms or under a link, and how far each goes on past its rows."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import regpoly as rp

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")


@pytest.mark.parametrize("rows", [14, 300])
@pytest.mark.parametrize(
    ("law", "equation"),
    [
        (lambda x: x**-1.0, "log(y) = -log(x)"),
        (lambda x: x**1.5, "log(y) = 1.5*log(x)"),
        (lambda x: np.exp(2 - x / 4), "log(y) = 2 - 0.25*x"),
        (lambda x: 1 / (1 + np.exp(5 - x)), "logit(y) = -5 + x"),
        (lambda x: 3 + 2 * np.log(x), "y = 3 + 2*log(x)"),
        (lambda x: x**5, "y = x^5"),
    ],
)
def test_an_exact_law_comes_out_as_itself(law, equation, rows):
    x, far = np.linspace(1, 9, rows), np.array([0.1, 30.0])
    model = rp.fit({"x": x, "y": law(x)}, "y")
    assert model.equation().splitlines()[0] == equation
    assert model.predict({"x": far}) == pytest.approx(law(far), rel=1e-6)
    assert not model.info.discounted and not model.noise


@pytest.mark.parametrize("rows", [30, 600])
def test_a_power_law_of_two_inputs_is_found_in_noise(rows):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        x = rng.uniform(1, 8, (rows, 2))
        model = rp.fit(x, 3 * x[:, 0] ** 0.8 * x[:, 1] ** 0.4 * rng.normal(1, 0.005, rows))
        assert (model.link.name, model.info.degree) == ("log", 1)
        assert model.predict([[32.0, 32.0]]) == pytest.approx([192], rel=0.03)


@pytest.mark.parametrize("fault", ["zero", "gaps", "none"])
def test_a_power_law_is_found_where_a_long_polynomial_predicts_as_well(fault):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 8, (12_000 if fault == "none" else 400, 2))
    y = 3 * x[:, 0] ** 0.8 * x[:, 1] ** 0.4 * rng.normal(1, 0.01, len(x))
    y[5] *= fault != "zero"
    x[::17, 1] = np.nan if fault == "gaps" else x[::17, 1]
    model = rp.fit(x, y, missing="fill")
    assert model.link.name == "log" and len(model.info.discounted) == (fault == "zero")
    assert model.predict([[16.0, 16.0]]) == pytest.approx([3 * 16**1.2], rel=0.03)


def test_a_line_through_the_origin_stays_a_line():
    for seed in range(6):
        rng = np.random.default_rng(seed)
        x = rng.uniform(1, 10, 30)
        model = rp.fit(x, 3 * x * rng.normal(1, 0.02, 30))
        assert (model.link.name, model.info.degree) == ("identity", 1)


def test_a_stated_identity_link_rules_a_power_law_out():
    x = np.linspace(1, 9, 40)
    assert rp.fit(x, x**1.5, link="identity").link.name == "identity"


def test_a_logarithmic_law_of_evenly_spaced_values_is_found_in_noise():
    x, far = np.linspace(1, 40, 14), np.array([0.5, 2.0, 200.0])
    for seed in range(4):
        model = rp.fit(x, 180 + 25.7 * np.log(x) + np.random.default_rng(seed).normal(0, 0.3, 14))
        assert model.info.degree == 1
        assert model.predict(far) == pytest.approx(180 + 25.7 * np.log(far), abs=8)


def test_a_weak_line_under_a_link_does_not_grow_without_end():
    for seed in range(6):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 10, 80)
        y = rng.exponential(np.exp(0.3 * x))
        assert rp.fit(x, y).predict([50.0])[0] < 0.01 * np.exp(0.3 * 50)


def test_effects_that_few_rows_barely_show_do_not_multiply_without_limit():
    linked = 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = rng.uniform(1, 3, (30, 5))
        y = np.exp(x.sum(axis=1) + rng.normal(0, 0.35, 30))
        model = rp.fit(x, y)
        linked += model.link.name == "log"
        assert model.predict(np.full((1, 5), 5.0))[0] < 20 * y.max()
    assert linked > 6


def test_clear_exponential_growth_goes_on():
    x = np.linspace(0, 10, 40)
    model = rp.fit(x, np.exp(0.5 * x) * np.random.default_rng(0).normal(1, 0.03, 40))
    assert model.predict([16.0]) == pytest.approx(np.exp(8), rel=0.1)


def test_a_logarithm_that_the_law_leaves_out_refuses_no_value():
    rows = pd.DataFrame(np.random.default_rng(0).lognormal(size=(60, 3)), columns=["a", "b", "c"])
    model = rp.fit(rows.assign(y=3 + 2 * np.log(rows.a)), "y")
    assert model.predict({"a": [np.e], "b": [2.0], "c": [-1.0]}) == pytest.approx([5.0])


@pytest.mark.parametrize("noise", [0.0, 0.01])
def test_a_power_law_goes_on_to_a_blank_and_refuses_no_value(noise, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 50, 60)
    rp.fit({"x": x, "y": 3 * x**0.6 * rng.normal(1, noise, 60)}, "y").save(tmp_path / "law.json")
    model, new = rp.load(tmp_path / "law.json"), np.array([-1.0, 0.0, 0.01, 5000.0])
    truth = 3 * np.maximum(new, 0) ** 0.6
    assert model.predict(new) == pytest.approx(truth, rel=0.03, abs=1e-3)
    assert "trend" not in model.equation()
    exec(model.export("python"), code := {})
    assert code["predict"](new) == pytest.approx(model.predict(new), rel=1e-12)
    low, high = model.interval(new[2:])
    assert ((low <= truth[2:] + 1e-9) & (truth[2:] <= high + 1e-9)).all() and high[1] < 2 * truth[3]
    assert model.optimize("max")[0].inputs["x"] == pytest.approx(x.max())


def test_a_logarithm_that_was_asked_for_still_refuses_zero():
    x = np.linspace(1, 9, 30)
    model = rp.fit({"x": x, "y": 1 + np.log(x)}, "y", log=["x"])
    with pytest.raises(rp.RegpolyError, match="needs positive values"):
        model.predict([0.0])


def test_a_law_over_many_decades_is_not_outbid_on_its_few_largest_rows():
    missed = 0
    for decades, rows, seed in product([4, 6, 9], [12, 40], range(10, 14)):
        rng = np.random.default_rng(seed)
        u, noise = rng.uniform(size=rows), rng.lognormal(0, 0.03, rows)
        law = 10 ** (-decades * u)
        for x in (u, law**0.25):
            missed += np.abs(rp.fit(x, law * noise).predict(x) / law - 1).max() > 0.1
    assert missed <= 2


def test_a_target_of_too_many_decades_is_fitted_or_gets_a_remedy_that_works():
    for seed in range(3):
        rng = np.random.default_rng(seed)
        x = 10 ** rng.uniform(-45, 0, 40)
        table = {"x": x, "y": x * rng.lognormal(0, 0.05, 40)}
        try:
            assert np.isfinite(rp.fit(table, "y").predict(table)).all()
        except rp.RegpolyError as error:
            assert "'y' spans too many decades" in str(error)
        logged = rp.fit(table, "y", log=["x", "y"], degree=1)
        assert logged.predict(table) == pytest.approx(x, rel=0.1, abs=0)


@pytest.mark.parametrize("rows", [7, 9, 12])
@pytest.mark.parametrize(
    "law", [lambda x: 1e13 * np.exp(-13000 / x), lambda x: np.exp(-(((x - 280) / 30) ** 2) / 2)]
)
def test_a_curve_that_bends_over_decades_is_mostly_right_at_its_low_end(law, rows):
    x, between = np.linspace(280, 420, rows), np.linspace(280, 420, 50)
    noises = np.random.default_rng(0).normal(1, 0.02, (9, rows))
    fits = [rp.fit(x, law(x) * noise).predict(between) for noise in noises]
    # On so few rows, luck now and then prefers another fit.
    assert np.median(np.abs(fits / law(between) - 1).max(axis=1)) < 0.15


@pytest.mark.parametrize(("rows", "digits"), [(19, 2), (19, 3), (19, 4), (40, 4)])
@pytest.mark.parametrize(
    ("law", "end"), [(lambda t: 10 ** (7.95 - 3120 / (t + 273.15)), 360), (norm.sf, 5)]
)
def test_a_handbook_s_table_is_right_to_its_digits_in_every_decade(law, end, rows, digits):
    x, between = np.linspace(0, end, rows), np.linspace(0, end, 200)
    model = rp.fit(x, [float(f"{value:.{digits}g}") for value in law(x)])
    assert model.predict(between) == pytest.approx(law(between), rel=10.0 ** (1 - digits))
    assert (model.predict([-0.2 * end, 1.2 * end]) > 0).all()


def test_a_noisy_power_law_of_few_rows_is_the_same_in_any_units():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x = 10 ** rng.uniform(0, 2, (20, 2))
        law = 3 * x[:, 0] ** 1.4 / x[:, 1] ** 0.7
        y = law * rng.normal(1, 0.05, 20)
        plain = rp.fit(x, y).predict(x)
        assert plain == pytest.approx(law, rel=0.1)
        for unit in (1e-30, 1e-6, 1e30):
            assert rp.fit(x, unit * y).predict(x) / unit == pytest.approx(plain, rel=1e-3)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("law", "equation"),
    [
        (lambda a, b, c: a**2 + 3 * b, "y = 3*x2 + x1^2"),
        (lambda a, b, c: a * b * c, "y = x1*x2*x3"),
    ],
)
def test_an_exact_law_is_found_among_many_skewed_inputs_that_play_no_part(law, equation, seed):
    x = np.random.default_rng(seed).lognormal(1, 0.7, (500, 25))
    assert rp.fit(x, law(*x.T[:3])).equation() == equation


@pytest.mark.parametrize("inputs", [4, 25])
def test_a_noisy_cubic_in_a_skewed_input_gets_no_knot_and_goes_on(inputs):
    rng = np.random.default_rng(1)
    x = rng.lognormal(1, 0.7, (800, inputs))
    y = x[:, 0] ** 3 - 20 * x[:, 0]
    model = rp.fit(x, y + rng.normal(0, y.std() / 100, 800))
    assert not model.info.knots
    assert model.predict(np.full((1, inputs), 60.0)) == pytest.approx(60**3 - 1200, rel=0.01)


def test_a_noisy_product_on_few_rows_of_many_inputs_is_not_learnt_by_heart():
    short, errors = 0, []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x, new = rng.uniform(-2, 2, (50, 20)), rng.uniform(-1.5, 1.5, (500, 20))
        model = rp.fit(x, x[:, 0] * (x[:, 1] + 1) + x[:, 1] + rng.normal(0, 0.2, 50))
        short += model.info.terms < 10
        errors.append(np.std(model.predict(new) - new[:, 0] * (new[:, 1] + 1) - new[:, 1]))
    # Least squares on the three true terms would miss by about 0.04.
    assert short >= 7 and np.mean(errors) < 0.08


def test_an_identity_in_single_precision_is_a_line_that_goes_on():
    for seed in range(12):
        series = np.random.default_rng(seed).lognormal(1, 0.8, 41).round(1).astype(np.float32)
        model = rp.fit({"a": series[1:], "b": np.diff(series), "y": series[:-1]}, "y")
        assert model.info.degree == 1
        assert model.predict({"a": [500.0], "b": [100.0]}) == pytest.approx(400, rel=1e-5)


def test_an_exact_power_law_needs_few_more_rows_than_inputs():
    x, powers = np.random.default_rng(0).uniform(1, 5, (24, 7)), [1, -1, 2, 0.5, 1, -2, 1]
    y = (x**powers).prod(axis=1)
    np.testing.assert_allclose(rp.fit(x[:12], y[:12]).predict(x[12:]), y[12:], rtol=1e-8)


def test_an_input_that_a_line_leaves_out_is_not_held():
    x = np.random.default_rng(0).random((100, 2))
    assert [column.held for column in rp.fit(x, 3 * x[:, 0] - 1).columns] == [None, None]


@pytest.mark.parametrize("seed", range(3))
def test_a_long_table_of_a_power_law_in_four_digits_gives_that_law(seed):
    """Its rounding is neither even nor in proportion: it jumps at each power of ten."""
    axis = np.random.default_rng(seed).uniform(1, 10, 400)
    model = rp.fit(axis, np.array([float(f"{period:.4g}") for period in axis**1.5]))
    assert model.link.name == "log"
    assert [row.value for row in model.coefficients()] == pytest.approx([0, 1.5], abs=1e-4)


@pytest.mark.parametrize("unit", [1e-80, 1e80])
def test_a_target_in_units_too_vast_for_a_link_is_fitted_without_one(unit):
    x = np.linspace(1, 5, 60)
    y = np.exp(x) * np.random.default_rng(0).normal(1, 0.01, 60)
    assert rp.fit(x, y * unit).predict(x) / unit == pytest.approx(np.exp(x), rel=0.05)
