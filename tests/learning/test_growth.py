"""What the rounds of growth must find, and what they must leave out."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split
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


def test_hats_do_not_stand_in_for_smooth_terms(data_dir):
    """The reach of a simulated arm needs more terms than a round has room for."""
    table = pd.read_csv(data_dir / "real" / "kin8nm.csv")
    assert not rp.fit(table, table.columns[-1]).info.knots


def test_growth_under_a_link_does_not_run_off(data_dir):
    """Over half of these counts are zero, and the others reach 23,641."""
    table = pd.read_csv(data_dir / "srbench" / "557_analcatdata_apnea1.tsv.gz", sep="\t")
    train, test = train_test_split(table, test_size=0.25, random_state=860)  # One of SRBench's.
    assert rmse(rp.fit(train, "target").predict(test), test.target) < table.target.std() / 2


def test_a_fit_that_overshoots_between_its_rows_is_held_near_the_targets():
    """Inputs that go together, and a few rows where they do not."""
    rng = np.random.default_rng(0)
    common = rng.normal(size=(2400, 1))
    x = common + 0.05 * rng.standard_t(2, (2400, 6))
    y = np.tanh(30 * (x[:, 0] - x[:, 1])) + np.sin(common[:, 0]) + rng.normal(0, 0.02, 2400)
    model = rp.fit(x[:1200], y[:1200])
    assert "Predictions are held" in str(model.summary())
    assert np.abs(model.predict(x[1200:])).max() < 1.25 * np.abs(y).max()


def test_a_short_equation_keeps_the_loud_rows(data_dir):
    """Weights by the noise would spend every term on the zeros."""
    table = pd.read_csv(data_dir / "srbench" / "556_analcatdata_apnea2.tsv.gz", sep="\t")
    for seed in (23654, 15795, 860):  # SRBench's first three.
        train, test = train_test_split(table, test_size=0.25, random_state=seed)
        model = rp.fit(train, "target", structure=rp.Structure(max_terms=20))
        assert rmse(model.predict(test), test.target) < test.target.std() / 2


@pytest.mark.parametrize(("levels", "repeats"), [(21, 1), (25, 1), (18, 3)])
@pytest.mark.parametrize("noise", [0, 0.03])
def test_a_wave_on_few_values_is_not_taken_for_noise(levels, repeats, noise):
    x, grid = np.linspace(0, 6 * np.pi, levels).repeat(repeats), np.linspace(0, 6 * np.pi, 200)
    model = rp.fit(x, np.sin(x) + np.random.default_rng(0).normal(0, noise, len(x)))
    assert rmse(model.predict(grid), np.sin(grid)) < 0.15


def test_a_rival_of_which_no_plain_power_explains_anything_can_be_shortened():
    x = np.linspace(0, 99, 16).repeat(3) + np.random.default_rng(67).normal(0, 0.1, 48)
    model = rp.fit(x, 2 * np.exp(-(((x - 40) / 8) ** 2)))
    assert model.predict([40]) == pytest.approx(2, rel=0.01)
