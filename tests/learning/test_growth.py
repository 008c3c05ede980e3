"""What the rounds of growth must find, and what they must leave out."""

import numpy as np
import pytest
from truth import rmse

import regpoly as rp

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")


def test_a_product_is_found_though_none_of_its_divisors_matters():
    def law(x):
        return x[:, :4].sum(axis=1) + 4 * x[:, 0] * x[:, 7] * x[:, 11] * x[:, 0] + x[:, 7] * x[:, 0]

    rng = np.random.default_rng(0)
    x, new = rng.uniform(-1, 1, (2, 1500, 30))
    model = rp.fit(x, law(x) + rng.normal(0, 0.1, 1500))
    assert rmse(model.predict(new), law(new)) < 0.04


@pytest.mark.parametrize("seed", range(3))
def test_hats_do_not_stand_in_for_smooth_terms(seed):
    """The reach of an arm of six links needs more terms than a round has room for."""
    rng = np.random.default_rng(seed)
    angles = rng.uniform(-1.2, 1.2, (3000, 6))
    reach = np.abs(np.exp(1j * angles.cumsum(axis=1)).sum(axis=1) + 8 - 3j)
    assert not rp.fit(angles, reach + rng.normal(0, 0.1, 3000)).info.knots


def test_a_fit_that_overshoots_between_its_rows_is_held_near_the_targets():
    """Inputs that go together, and a few rows where they do not."""
    rng = np.random.default_rng(0)
    common = rng.normal(size=(2400, 1))
    x = common + 0.05 * rng.standard_t(2, (2400, 6))
    y = np.tanh(30 * (x[:, 0] - x[:, 1])) + np.sin(common[:, 0]) + rng.normal(0, 0.02, 2400)
    model = rp.fit(x[:1200], y[:1200])
    assert "Predictions are held" in str(model.summary())
    assert np.abs(model.predict(x[1200:])).max() < 1.25 * np.abs(y).max()
