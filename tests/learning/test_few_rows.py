"""The default on few rows, which a pilot may misjudge, against the laws behind them."""

import numpy as np
import pandas as pd
import pytest

import regpoly as rp

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")


def test_noise_that_does_grow_still_weights_few_rows():
    x = np.repeat([1, 2, 5, 10, 50, 100, 500, 1000.0], 3)
    for seed in range(4):
        model = rp.fit(x, 950 * x * np.random.default_rng(seed).normal(1, 0.03, 24))
        assert model.predict([1.0, 3.0]) == pytest.approx([950, 2850], rel=0.08)


@pytest.mark.parametrize("noise", [0.0, 0.3])
def test_a_logarithmic_law_of_evenly_spaced_values_comes_out_as_one(noise):
    x, far = np.linspace(1, 40, 14), np.array([0.5, 2.0, 200.0])
    for seed in range(4):
        model = rp.fit(x, 180 + 25.7 * np.log(x) + np.random.default_rng(seed).normal(0, noise, 14))
        assert model.info.degree == 1
        assert model.predict(far) == pytest.approx(180 + 25.7 * np.log(far), abs=8)


def test_a_weak_line_under_a_link_does_not_grow_without_end():
    for seed in range(6):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 10, 80)
        y = rng.exponential(np.exp(0.3 * x))
        model = rp.fit(x, y)
        assert model.predict([50.0])[0] < 15 * y.max()


def test_clear_exponential_growth_goes_on():
    x = np.linspace(0, 10, 40)
    model = rp.fit(x, np.exp(0.5 * x) * np.random.default_rng(0).normal(1, 0.03, 40))
    assert model.predict([16.0]) == pytest.approx(np.exp(8), rel=0.1)


def test_a_logarithm_that_the_law_leaves_out_refuses_no_value():
    rows = pd.DataFrame(np.random.default_rng(0).lognormal(size=(60, 3)), columns=["a", "b", "c"])
    model = rp.fit(rows.assign(y=3 + 2 * np.log(rows.a)), "y")
    assert model.predict({"a": [np.e], "b": [2.0], "c": [-1.0]}) == pytest.approx([5.0])


def test_rounded_shares_are_not_fitted_by_their_rounding():
    for seed in range(8):
        rng = np.random.default_rng(seed)
        shares = rng.dirichlet([8, 2, 2, 1, 3, 6], 2060).round(4)
        y = 36 + rng.normal(0, 7, 2060)
        model = rp.fit(shares[:60], y[:60])
        assert np.abs(model.predict(shares[60:]) - 36).max() < 50
