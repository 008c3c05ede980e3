"""An exponential with even noise, whose readings dip below 0."""

import numpy as np
import pytest
from scipy.optimize import curve_fit

import regpoly as rp

EVEN = {"link": "log", "noise": "constant"}
TIME = np.linspace(0, 10, 200)


def readings(rate, seed, shape=TIME.shape):
    return 5 * np.exp(-rate * TIME) + np.random.default_rng(seed).normal(0, 0.1, shape)


@pytest.mark.parametrize("rate", [0.8, 2, 6])
def test_a_stated_decay_is_that_of_nonlinear_least_squares(rate):
    y = readings(rate, 0)
    model = rp.fit(TIME, y, degree=1, alpha=0, **EVEN)
    best, covariance = curve_fit(
        lambda t, a, b: np.exp(a + b * t), TIME, y, [1, -rate], xtol=1e-14, ftol=1e-14
    )
    assert model.info.certificate.optimal
    np.testing.assert_allclose(model.predict(TIME), np.exp(best[0] + best[1] * TIME), atol=1e-4)
    np.testing.assert_allclose(np.asarray(model.covariance()), covariance, rtol=1e-2)


@pytest.mark.parametrize("rate", [0.8, 2, 6])
@pytest.mark.parametrize("options", [{"degree": 1}, {}, {"terms": "adaptive"}], ids=str)
def test_its_intervals_go_below_0_and_hold(rate, options, tmp_path):
    rp.fit(TIME, readings(rate, 1), **EVEN, **options).save(tmp_path / "decay.json")
    low, high = rp.load(tmp_path / "decay.json").interval(TIME)
    new = readings(rate, 2, (100, len(TIME)))
    assert low[-1] < -0.15
    assert 0.9 < np.mean((low < new) & (new < high)) < 0.99


def test_the_refusal_of_poisson_noise_names_the_remedy():
    with pytest.raises(rp.RegpolyError, match="--noise constant"):
        rp.fit(TIME, readings(1, 0), link="log")
    with pytest.raises(rp.RegpolyError, match=r"leave link out\.$"):
        rp.fit(TIME, -readings(1, 0), **EVEN)
