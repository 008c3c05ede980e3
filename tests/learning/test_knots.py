"""Knots that the default places itself, against the laws that made the rows."""

import numpy as np
import pandas as pd
import pytest
from truth import covered, rmse

import regpoly as rp

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")
GRID = np.linspace(0.5, 9.5, 400)


def hinge(x, knot):
    return np.maximum(x - knot, 0)


def knee(x):
    return 2 + 0.3 * x + 2 * hinge(x, 3.7)


def rows(law, count=300, noise=0.05, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, count)
    return pd.DataFrame({"x": x, "y": law(x) + rng.normal(0, noise, count)})


@pytest.mark.parametrize(
    ("law", "knots"),
    [
        (knee, [3.7]),
        (lambda x: hinge(x, 6) - hinge(4, x), [4, 6]),
        (lambda x: hinge(1.5, abs(x - 5.3)), [3.8, 5.3, 6.8]),
        (lambda x: np.sin(x / 2) + hinge(x, 6.3), [6.3]),
    ],
)
def test_each_bend_gets_one_knot_where_it_is(law, knots):
    model = rp.fit(rows(law), "y")
    np.testing.assert_allclose(model.info.knots["x"], knots, atol=0.1)
    assert rmse(model.predict(GRID), law(GRID)) < 0.015


def test_an_exact_knee_reads_as_two_lines_and_goes_on_as_they_do():
    model = rp.fit(rows(knee, noise=0), "y")
    assert model.equation().splitlines() == [
        "for x up to 3.7: y = 2 + 0.3*x",
        "for x from 3.7: y = -5.4 + 2.3*x",
    ]
    np.testing.assert_allclose(model.predict([-10.0, 20.0]), knee(np.array([-10, 20])))


def test_a_step_is_a_short_ramp():
    table = rows(lambda x: 1.0 * (x > 4.4))
    beside = table.x[table.x < 4.4].max(), table.x[table.x > 4.4].min()
    np.testing.assert_allclose(rp.fit(table, "y").info.knots["x"], beside, atol=0.02)


@pytest.mark.parametrize("law", [np.sqrt, np.log1p, np.sin, lambda x: x / (1 + x)])
@pytest.mark.parametrize("count", [40, 200])
def test_a_smooth_law_gets_none(law, count):
    assert not any(rp.fit(rows(law, count, 0.02, seed), "y").info.knots for seed in range(4))


def test_a_smooth_chance_of_yes_gets_none():
    table = rows(lambda x: x, 400, 0.3)
    assert not rp.fit(table.assign(y=1 * (table.y > 5)), "y").info.knots


@pytest.mark.parametrize("options", [{}, {"loss": "huber"}, {"groups": "site"}])
def test_a_knee_is_found_beside_other_inputs(options):
    table, rng = rows(knee), np.random.default_rng(1)
    table["z"], table["site"] = rng.uniform(0, 3, 300), rng.integers(0, 20, 300)
    table["y"] += np.sin(2 * table.z) + rng.normal(0, 1, 20)[table.site] * ("groups" in options)
    assert rp.fit(table, "y", **options).info.knots == {"x": (pytest.approx(3.7, abs=0.03),)}


def test_knots_are_round_in_the_inputs_own_units_and_can_be_declined():
    table = rows(lambda x: hinge(np.log(x + 1), np.log(4)), noise=0.005)
    table["x"] += 1
    (knot,) = rp.fit(table, "y", log=["x"]).info.knots["x"]
    assert knot == round(knot, 3) == pytest.approx(4, abs=0.02)
    assert not rp.fit(table, "y", knots=None).info.knots


def test_errors_and_intervals_allow_for_knots_that_every_fold_knew():
    table = rows(knee, 40)
    placed = rp.fit(table, "y")
    stated = rp.fit(table, "y", knots={"x": list(placed.info.knots["x"])})
    assert placed.info.cv_rmse / stated.info.cv_rmse == pytest.approx(np.exp(1 / 40))
    assert placed.info.residual_sd > stated.info.residual_sd
    fresh = rows(knee, 2000, seed=1)
    assert covered(placed, fresh, fresh.y).mean() > 0.88


def yielding(strain):
    return np.minimum(5 + 200 * strain, 337.5 + 25 * strain)


@pytest.mark.parametrize("seed", range(3))
def test_a_monotone_curve_gets_its_knee(seed):
    x = np.linspace(0, 10, 40)
    y = yielding(x) + np.random.default_rng(seed).normal(0, 0.5, 40)
    model = rp.fit({"x": x, "y": y}, "y", structure=rp.Structure(monotone={"x": "increasing"}))
    assert model.info.knots["x"][0] == pytest.approx(1.9, abs=0.02)
    assert model.predict(GRID) == pytest.approx(yielding(GRID), abs=1.5)
    assert model.info.certificate.optimal and (np.diff(model.predict(GRID)) >= 0).all()


def test_a_link_that_stood_in_for_a_knee_leaves_no_knots_of_its_own():
    counts = [
        len(rp.fit(rows(yielding, 400, 2.0, seed), "y").info.knots["x"]) for seed in range(10)
    ]
    assert counts.count(1) >= 9


@pytest.mark.parametrize("seed", range(6))
def test_what_is_missed_at_a_bend_is_no_noise_to_place_more_knots_by(seed):
    model = rp.fit(rows(lambda x: abs(x - 4.5), 40, 0.001, seed), "y")
    assert model.info.knots == {"x": (pytest.approx(4.5, abs=0.005),)}


@pytest.mark.parametrize("count", [100, 150])
def test_a_knee_on_an_even_grid_is_exact(count):
    x = np.linspace(0, 10, count)
    model = rp.fit({"x": x, "y": knee(x)}, "y")
    np.testing.assert_allclose(model.predict({"x": GRID}), knee(GRID), atol=1e-9)


def test_a_link_that_won_before_a_step_was_seen_is_heard_again():
    rng = np.random.default_rng(0)
    x = rng.random((2000, 3))
    model = rp.fit(x, 1 + 8 * (x[:, 0] > 0.55) + x[:, 1:] @ [2, 1] + rng.normal(0, 0.05, 2000))
    assert model.link.name == "identity"
    assert model.predict([[0.3, 0.5, 0.5], [0.8, 0.5, 0.5]]) == pytest.approx([2.5, 10.5], abs=0.02)


def test_a_placed_knot_raises_the_held_out_error_by_akaikes_allowance():
    table = rows(knee, 30, seed=1)
    model = rp.fit(table, "y", cv=30)
    assert model.info.degree == 1
    stated = rp.fit(table, "y", knots=model.info.knots, degree=1, alpha=0, cv=30)
    assert model.info.cv_rmse**2 == pytest.approx(stated.info.cv_rmse**2 * np.exp(2 / 30))
