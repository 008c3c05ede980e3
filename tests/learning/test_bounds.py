"""A fit without a link, beside the values that its target can take."""

import numpy as np
import pandas as pd
import pytest

import regpoly as rp
from regpoly.learning.links import links_for

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")


def near_the_floor(seed=0):
    rng = np.random.default_rng(seed)
    x = np.linspace(1, 10, 40)
    return {"x": x, "y": 2 * x + np.clip(rng.normal(0, 1.2, 40), -1.9, None)}


@pytest.mark.parametrize("seed", range(4))
def test_intervals_stop_at_a_floor_and_the_line_stays_plain(seed, tmp_path):
    rp.fit(near_the_floor(seed), "y").save(tmp_path / "model.json")
    model = rp.load(tmp_path / "model.json")
    assert model.info.support == (0, None) and model.info.degree == 1
    low, _ = model.interval([0.5, 8.0, -5.0])
    assert low[0] == 0 and low[1] > 10
    assert low[2] < model.predict([-5.0])[0] < -8


def test_a_floor_that_no_row_comes_near_bounds_nothing():
    table = near_the_floor()
    model = rp.fit(table | {"y": table["y"] + 20}, "y")
    assert model.info.support == (None, None) and model.interval([-9.5])[0][0] < 0


def test_a_reading_below_the_floor_is_still_inverted():
    model = rp.fit(near_the_floor(), "y")
    intercept, at_one = model.predict([0.0, 1.0])
    (found,) = model.invert(-0.5, bounds=(-5, 10)).solutions
    assert found.x == pytest.approx((-0.5 - intercept) / (at_one - intercept))
    (stated,) = (
        rp.fit(near_the_floor(), "y", degree=1, alpha=0).invert(-0.5, bounds=(-5, 10)).solutions
    )
    # The far end lies well beyond the rows, where the default allows for a bend.
    assert found.high == pytest.approx(stated.high, abs=0.01) and -2 < found.low < stated.low


@pytest.mark.parametrize("options", [{}, {"loss": "huber"}], ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_no_row_of_a_positive_target_is_predicted_or_bounded_below_zero(seed, options):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(60, 4))
    y = np.abs(5 + x @ [2, 1.5, 1, 1] + rng.normal(0, 1.5, 60))
    model = rp.fit(x, y, **options)
    assert model.predict(x).min() >= 0 and model.interval(x)[0].min() >= 0


def test_each_of_many_models_keeps_its_own_floor():
    table = pd.DataFrame(near_the_floor())
    both = pd.concat([table.assign(unit="a"), table.assign(unit="b", y=table.y - 30)])
    models = rp.fit(both, "y", by="unit")
    low, _ = models.interval(pd.DataFrame({"x": [0.5, 0.5], "unit": ["a", "b"]}))
    assert low[0] == 0 and low[1] < -30


@pytest.mark.parametrize("options", [{}, {"degree": 1, "alpha": 0, "link": "log"}], ids=str)
def test_a_group_that_only_has_zeros_gets_a_narrow_interval(options):
    rng = np.random.default_rng(0)
    smokes, age = rng.random(500) < 0.4, rng.uniform(0, 2, 500)
    table = {"smokes": smokes * 1.0, "age": age, "y": smokes * rng.poisson(np.exp(1 + age))}
    model = rp.fit(table, "y", **options)
    for kind in ("prediction", "confidence"):
        low, high = model.interval({"smokes": [0.0], "age": [1.0]}, kind=kind)
        assert 0 <= low[0] <= high[0] <= 1


def test_the_interval_of_a_proportion_is_wilsons():
    group, y = np.repeat([0.0, 1.0], [80, 8000]), np.zeros(8080)
    y[:3], y[4080:] = 1, 1
    model = rp.fit(group, y, degree=1, alpha=0, link="logit")
    share, z = 3 / 80, 1.96
    half = z * np.sqrt(share * (1 - share) / 80 + z**2 / 4 / 80**2)
    wilson = (share + z**2 / 160 + np.array([-half, half])) / (1 + z**2 / 80)
    np.testing.assert_allclose(np.ravel(model.interval([0.0], kind="confidence")), wilson, 5e-3)


def test_a_line_gets_no_credit_for_a_floor_that_no_row_lies_on():
    """Leaf weights of one plot of `Soybean` in R's package nlme, rounded."""
    days = np.array([15, 30, 37, 51, 64, 79])
    model = rp.fit(days, [0.1, 1.9, 2.2, 9.1, 15.8, 18.1])
    assert 0 < model.predict([18])[0] < model.predict([21])[0] < 1.9


def test_a_line_keeps_the_floor_that_its_rows_lie_on():
    x = np.linspace(0, 10, 60)
    model = rp.fit(x, np.maximum(x - 3 + np.random.default_rng(0).normal(0, 0.3, 60), 0))
    assert model.predict([1, 5, 9]) == pytest.approx([0, 2, 6], abs=0.2)


@pytest.mark.parametrize(
    ("y", "links"),
    [
        ([1, 2, 3, 4], [("log", 0, None)]),
        ([0, 2, 3, 4], [("log", 0, None)]),
        ([-1, 2, 3, 4], []),
        ([-1, -1, -1, 2, 3], [("log", -1, None)]),
        ([0, 0.2, 0.5, 1], [("logit", 0, 1), ("log", 0, None)]),
        ([2, 2, 2, 3, 5, 5, 5], [("logit", 2, 5)]),
        ([-1, -1, -1, 0.2, 0.5], [("log", -1, None)]),
        ([3, 3, 3, 3], []),
    ],
)
def test_the_links_on_offer_are_those_that_the_values_allow(y, links):
    plain, *others = links_for(np.array(y, float), min(y), max(y))
    assert plain.is_identity and [(link.name, link.low, link.high) for link in others] == links
