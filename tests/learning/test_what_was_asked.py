"""What the default learns never overrides an option, and every error allows for what it learnt."""

import numpy as np
import pandas as pd
import pytest

import regpoly as rp
from regpoly.learning.posterior import Posterior

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")
X = np.linspace(1, 10, 80)


def noisy(y, noise=0.05):
    return {"x": X, "y": y + np.random.default_rng(0).normal(0, noise, len(X))}


@pytest.mark.parametrize("options", [{"loss": "max"}, {"tolerance": 30}])
def test_a_bound_on_the_error_holds_for_a_wild_row_too(options):
    table = noisy(X + 40 * (np.arange(80) == 30))
    model = rp.fit(table, "y", **options)
    assert model.info.wild is None
    assert model.info.train_rmse == pytest.approx(
        np.sqrt(np.mean((model.predict(table) - table["y"]) ** 2))
    )


def test_a_given_link_outlasts_an_exact_polynomial():
    model = rp.fit({"x": X, "y": 1 + X**2}, "y", link="log")
    assert model.link.name == "log"
    np.testing.assert_allclose(model.predict({"x": X}), 1 + X**2, rtol=1e-3)


def test_a_point_below_the_targets_floor_is_met():
    table = noisy(np.exp(X / 2) - 1.4)
    model = rp.fit(table, "y", structure=rp.Structure(through=[{"x": 0, "y": -0.4}]))
    assert model.predict({"x": 0}) == pytest.approx(-0.4)
    assert model.link.is_identity and model.info.support == (None, None)


@pytest.mark.parametrize("law", [np.log, lambda x: abs(x - 4)])
def test_a_cap_of_one_leaves_a_straight_line(law):
    x = np.geomspace(0.01, 20, 80)
    capped = rp.Structure(max_degree={"x": 1})
    model = rp.fit({"x": x, "y": law(x) - 10}, "y", structure=capped)
    assert np.diff(model.predict({"x": np.linspace(0.1, 19, 9)}), 2) == pytest.approx(0, abs=1e-9)


def test_a_chosen_link_is_not_added_to_a_transform():
    model = rp.fit(noisy(np.exp(X / 2), 0.1), "y", transform={"y": "sqrt"})
    assert model.link.is_identity


def test_a_season_of_a_number_goes_on_as_it_was():
    angle = np.random.default_rng(0).uniform(0, 360, 200)
    model = rp.fit({"a": angle, "y": np.sin(np.radians(angle)) ** 3}, "y", seasons={"a": [360]})
    assert model.predict({"a": [450, -90]}) == pytest.approx([1, -1], abs=1e-6)


def test_a_curve_beside_a_placed_knot_is_no_law():
    model = rp.fit(noisy(X**2 / 4 + 6 * np.maximum(X - 4, 0) - 30, 0.01), "y")
    assert model.info.knots and model.info.degree == 2
    assert model.columns[0].held == (1, 10)


@pytest.mark.parametrize(
    "options",
    [{}, {"link": "log"}, {"noise": "learnt"}, {"loss": "huber"}, {"groups": "unit"}],
    ids=str,
)
def test_errors_and_intervals_grow_with_the_allowance_for_the_prior(options, monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(0, 3, 240), "unit": np.arange(240) % 30})
    shared = rng.normal(0, 0.5, 30)[table.unit] * ("groups" in options)
    table["y"] = 5 + np.sin(2 * table.x) + shared + rng.normal(0, 0.1, 240)

    def figures(allowance):
        monkeypatch.setattr(Posterior, "optimism", allowance)
        model = rp.fit(table, "y", features="x", terms="adaptive", **options)
        low, high = model.interval(table[:1])
        return np.array(
            [model.info.cv_rmse, model.info.known_rmse or high[0] - low[0], *high - low]
        )

    np.testing.assert_allclose(figures(4.0), 2 * figures(1.0), rtol=0.1)
