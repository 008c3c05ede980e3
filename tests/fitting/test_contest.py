"""Which source of terms the default chooses, and what it makes of a limit or a tolerance."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from truth import quietly, surface

import regpoly as rp
from regpoly.fitting import contest


def is_least_squares(model, degree):
    info = model.info
    return (info.term_source, info.degree, info.alpha) == ("complete", degree, 0)


def test_a_noisy_quartic_comes_out_as_a_quartic():
    x, count = np.linspace(-5, 5, 100), 0
    for seed in range(15):
        y = 5 * x**2 - 0.2 * x**4 + np.random.default_rng(seed).normal(0, 10, 100)
        count += is_least_squares(rp.fit(x, y), 4)
    assert count >= 12


@pytest.mark.parametrize("seed", range(3))
def test_a_plain_law_of_several_inputs_is_least_squares_on_its_own_terms(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 2, (300, 3))
    y = 1 + x[:, 0] - 2 * x[:, 1] * x[:, 2] + x[:, 0] ** 2 + rng.normal(0, 0.3, 300)
    model = rp.fit(x, y)
    assert is_least_squares(model, 2)
    assert any(note.startswith("Adaptive terms: RMSE") for note in model.info.search.notes)
    design = np.column_stack([np.ones(300), x[:, 0], x[:, 1] * x[:, 2], x[:, 0] ** 2])
    expected = design @ np.linalg.lstsq(design, y, rcond=None)[0]
    np.testing.assert_allclose(model.predict(x), expected, atol=1e-10)


def test_a_plain_law_among_many_inputs_is_the_shorter_model():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 2, (1000, 20))
    model = rp.fit(x, x[:, 0] * x[:, 1] + x[:, 2] + rng.normal(0, 0.3, 1000))
    assert model.info.cv_rmse < 0.32 and model.shortened(4).info.cv_rmse < 0.32


def test_the_winner_shows_the_search_that_it_beat():
    x, y = surface(400, inputs=6)
    y += np.cos(2 * x[:, 1:]).sum(axis=1)  # So that no input is idle.
    info, rival = rp.fit(x, y).info, rp.fit(x, y, degree=2, penalty="ridge").info
    assert info.term_source == "adaptive" and not info.warnings
    [shown] = [pick for pick in info.search.picks if pick.degree == 2]
    assert info.cv_rmse < shown.mean_mse**0.5 == pytest.approx(rival.cv_rmse, rel=0.05)


def test_an_exact_table_needs_no_adaptive_terms(monkeypatch):
    monkeypatch.setattr(contest.Contest, "enter_adaptive", None)
    x = np.linspace(0, 2, 300)
    assert rp.fit(x, np.exp(x)).info.term_source == "complete"


@pytest.mark.parametrize("shape", [(50, 20), (300, 10)])
def test_pure_noise_is_reported_as_noise(shape):
    claims = []
    for seed in range(7):
        rng = np.random.default_rng(seed)
        x, y = rng.normal(size=shape), rng.normal(size=shape[0])
        info = rp.fit(x, y).info
        assert "may be only noise" in " ".join(info.notes)
        claims.append(info.cv_rmse / y.std())
    assert np.median(claims) > 0.95
    assert not rp.fit(x, y + x[:, 0]).info.notes


def test_a_limit_on_terms_draws_on_adaptive_ones():
    x, y = surface(600, inputs=30)
    # A slight curve along every input leaves complete terms no more than a line.
    model = rp.fit(x, y + np.square(x).mean(axis=1), structure=rp.Structure(max_terms=8))
    assert model.info.term_source == "adaptive" and len(model.coefficients()) <= 9


@pytest.mark.parametrize("terms", ["auto", "adaptive"])
def test_a_limit_on_terms_draws_on_high_powers_among_many_inputs(terms):
    x, y = surface(600, inputs=30)
    model = rp.fit(x, y, terms=terms, structure=rp.Structure(max_terms=8))
    assert len(model.coefficients()) <= 9
    test, truth = surface(500, inputs=30, seed=1, noise=0)
    with quietly():
        assert np.std(model.predict(test) - truth) < 0.04


@pytest.fixture(scope="module")
def lorenz():
    def slopes(_, u):
        return [10 * (u[1] - u[0]), u[0] * (28 - u[2]) - u[1], u[0] * u[1] - 8 / 3 * u[2]]

    times = np.arange(0, 6, 0.002)
    u = solve_ivp(slopes, (0, 6), [-8, 8, 27], "DOP853", times, rtol=1e-11, atol=1e-11).y.T
    return pd.DataFrame(u[1:-1], columns=list("xyz")), (u[2:] - u[:-2]).T / 0.004


@pytest.mark.parametrize(
    ("which", "terms"),
    [(0, {"x": -10, "y": 10}), (1, {"x": 28, "y": -1, "x*z": -1}), (2, {"z": -8 / 3, "x*y": 1})],
)
def test_a_tolerance_gives_the_true_terms_of_the_lorenz_equations(lorenz, which, terms):
    model = rp.fit(lorenz[0].assign(slope=lorenz[1][which]), "slope", tolerance=0.1)
    found = {row.term: row.value for row in model.coefficients() if row.value}
    assert found == pytest.approx(terms, rel=0.005)


def test_a_tolerance_takes_the_shortest_model_or_says_what_was_reached():
    x, y = surface(500)
    loose, tight = rp.fit(x, y, tolerance=0.4), rp.fit(x, y, tolerance=0.12)
    assert tight.info.cv_rmse <= 0.12 < loose.info.cv_rmse <= 0.4
    assert loose.info.search.chosen.max_terms < tight.info.search.chosen.max_terms < 10
    with pytest.warns(rp.RegpolyWarning, match=r"tolerance of 0.01: .* reaches 0.(09|10)"):
        rp.fit(x, y, tolerance=0.01)
