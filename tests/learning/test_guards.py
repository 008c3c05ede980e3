"""Small tables on which the default would go wrong, but for one of its guards."""

import numpy as np
import pytest
from truth import rmse

import regpoly as rp

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")


def test_a_large_error_of_few_settings_is_the_curve_itself():
    x, truth = np.linspace(0, 1, 6), lambda u: 10 * np.exp(-(((u - 0.45) / 0.25) ** 2))
    errors = []
    for seed in range(6):
        y = truth(x.repeat(3)) + np.random.default_rng(seed).normal(0, 1, 18)
        errors.append(rmse(rp.fit(x.repeat(3), y).predict(x), truth(x)))
    assert np.mean(errors) < 1


def test_values_of_an_input_that_differ_at_random_are_subjects():
    rng = np.random.default_rng(0)
    codes, effects = rng.uniform(0, 100, 150), rng.normal(0, 2, 150)
    unit, x = np.arange(900) % 150, rng.random(900)
    y = 3 * x + effects[unit] + rng.normal(0, 0.2, 900)
    model = rp.fit({"load": codes[unit], "x": x, "y": y}, "y")
    assert model.info.known_rmse < 0.25
    assert model.info.new_rmse == pytest.approx(2, rel=0.2)


def test_an_input_that_is_constant_but_for_one_row_is_fitted():
    x = np.column_stack([np.linspace(0, 1, 60), np.where(np.arange(60) == 7, 50.0, 2.0)])
    assert rp.fit(x, np.sin(5 * x[:, 0])).predict([[0.3, 2]]) == pytest.approx(np.sin(1.5), 1e-3)


@pytest.mark.parametrize("levels", [[0, 0.02, 0.1, 1], [0, 0.25, 0.5, 0.75, 1]])
@pytest.mark.parametrize("noise", [0.1, 0.5])
def test_intervals_among_four_or_five_points_keep_to_the_size_of_the_curve(levels, noise):
    for seed in range(3):
        y = np.exp(3 * np.array(levels)) + np.random.default_rng(seed).normal(0, noise, len(levels))
        low, high = rp.fit(levels, y).interval(np.linspace(0, 1, 50))
        assert (high - low).max() < 5 * np.ptp(y)
