"""The default on few rows that were planned, against the laws that made them."""

from itertools import product

import numpy as np
import pytest
from truth import rmse

import regpoly as rp

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")


def central_composite(inputs, centre_runs):
    corners, axes = list(product([-1, 1], repeat=inputs)), 2 ** (inputs / 4) * np.eye(inputs)
    return np.vstack([corners, axes, -axes, np.zeros((centre_runs, inputs))])


@pytest.mark.parametrize(("inputs", "centre_runs"), [(2, 5), (3, 6), (4, 6)])
def test_an_optimum_at_the_centre_of_a_design_is_not_taken_for_noise(inputs, centre_runs):
    x, errors = central_composite(inputs, centre_runs), []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        bends = np.diag(rng.uniform(1, 4, inputs)) + np.triu(rng.normal(0, 1, (inputs,) * 2), 1)
        new = rng.uniform(-1, 1, (100, inputs))
        y, truth = (70 - np.vecdot(each @ bends, each) for each in (x, new))
        model = rp.fit(x, y + rng.normal(0, 0.3, len(x)))
        errors.append(rmse(model.predict(new), truth))
        assert np.median(np.diff(model.interval(new), axis=0)) < 20
    assert max(errors) < 1.0 and np.median(errors) < 0.25


def test_a_sigmoid_of_few_rows_is_not_taken_for_a_line():
    def law(x):
        return 1.5 / (1 + np.exp(-(x - 10) / 1.6))

    x, between = np.arange(0, 25, 2.0), np.arange(1, 24, 2.0)
    for seed in range(16):
        noise = np.hypot(0.01, 0.03 * law(x)) * np.random.default_rng(seed).normal(size=13)
        assert rmse(rp.fit(x, law(x) + noise).predict(between), law(between)) < 0.1


def test_least_squares_that_is_not_unique_is_not_chosen_for_its_luck():
    x = np.array([1, 2, 5, 10, 50, 100, 500, 1000.0])
    for seed in range(8):
        truth = 20 + 950 * x - 0.08 * x**2
        y = truth + np.hypot(5, 0.03 * truth) * np.random.default_rng(seed).normal(size=8)
        model = rp.fit(x, y, cv=7)
        assert model.info.search.chosen.determined and model.info.residual_sd


@pytest.mark.parametrize("levels", [[1, 3, 9, 27], [1, 2, 5, 10, 20], [0, 1, 2, 5, 10]])
def test_a_few_dilutions_of_a_saturating_response_do_not_swing_between_them(levels):
    x, between = np.repeat(levels, 2) / levels[-1], np.linspace(levels[0] / levels[-1], 1, 50)
    for seed in range(4):
        model = rp.fit(x, x / (0.15 + x) + np.random.default_rng(seed).normal(0, 0.005, len(x)))
        assert rmse(model.predict(between), between / (0.15 + between)) < 0.02


@pytest.mark.parametrize("levels", [[1, 2, 5], [1, 2, 5, 10], [1, 2, 4, 8, 16, 32]])
def test_a_quadratic_surface_on_uneven_levels_stays_one(levels):
    def law(x):
        dose, heat = x[:, 0] / levels[-1], x[:, 1]
        return 3 * dose * (1.1 - dose) + 0.01 * heat * (1 + dose)

    x, errors = np.array(list(product(levels, [20, 30, 40]))), []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        model = rp.fit(x, law(x) + rng.normal(0, 0.005, len(x)))
        new = rng.uniform(x.min(axis=0), x.max(axis=0), (200, 2))
        errors.append(rmse(model.predict(new), law(new)))
    assert np.median(errors) < 0.005
