import re

import numpy as np
import pytest
from truth import quietly, surface, wave

import regpoly as rp
from regpoly import GradientDescent, StochasticGradientDescent
from regpoly import PolynomialRegressor as Regressor

PENALTIES = [("ridge", 0), ("lasso", 1), ("elasticnet", 0.5)]


def textbook(z, y, alpha, r, rate, tol, steps):
    def cost(theta):
        size = r * np.abs(theta[1:]).sum() + (1 - r) / 2 * theta[1:] @ theta[1:]
        return np.mean((z @ theta - y) ** 2) + alpha * size

    track = [np.zeros(z.shape[1])]
    while len(track) <= steps and (len(track) < 2 or abs(cost(track[-1]) - cost(track[-2])) >= tol):
        theta = track[-1]
        pull = np.append(0, alpha * (r * np.sign(theta[1:]) + (1 - r) * theta[1:]))
        track.append(theta - rate * (2 / len(y) * z.T @ (z @ theta - y) + pull))
    return np.array(track), np.array([cost(theta) for theta in track])


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(("penalty", "r"), PENALTIES)
def test_plain_descent_is_the_textbook_loop(penalty, r, standardize):
    x, y = surface(50, 2)
    z = rp.expand(x, 2)
    if standardize:
        z[:, 1:] = (z[:, 1:] - z[:, 1:].mean(axis=0)) / z[:, 1:].std(axis=0)
    track, costs = textbook(z, y, 0.02, r, 0.01, 1e-6, 3000)
    solver = GradientDescent("plain", learning_rate=0.01, tol=1e-6, max_iter=3000)
    fit = Regressor(2, penalty=penalty, alpha=0.01, center=False, standardize=standardize)
    with quietly():
        history = fit.set_params(solver=solver).fit(x, y).model_.info.history
    steps = list(history.iterations)
    assert steps[-1] == len(track) - 1
    np.testing.assert_allclose(history.coefficients, track[steps], atol=1e-9)
    np.testing.assert_allclose(history.costs, costs[steps], atol=1e-9)
    np.testing.assert_allclose(history.cost_at(track), costs, atol=1e-9)
    np.testing.assert_allclose(fit.predict(x), z @ track[-1], atol=1e-9)


@pytest.mark.parametrize("penalty", ["ridge", "lasso", "elasticnet"])
@pytest.mark.parametrize(
    "settings", [{}, {"center": False}, {"standardize": False}, {"fit_intercept": False}]
)
def test_accelerated_descent_reaches_the_exact_answer(penalty, settings):
    x, y = surface(100)
    exact, descended = (
        Regressor(3, penalty=penalty, alpha=0.02, solver=solver, **settings).fit(10 * x, y)
        for solver in ("exact", "gd")
    )
    assert descended.certificate_.optimal
    assert np.array_equal(descended.standardized_coef_ == 0, exact.standardized_coef_ == 0)
    np.testing.assert_allclose(descended.predict(10 * x), exact.predict(10 * x), atol=1e-8)


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_the_worked_stochastic_figure(penalty):
    rng = np.random.RandomState(42)
    x = 3 * rng.rand(20, 1)
    y = 1 + 0.5 * x[:, 0] + rng.randn(20) / 1.5
    solver = StochasticGradientDescent(learning_rate=0.005, epochs=50)
    fit = Regressor(1, penalty=penalty, alpha=1e-4, center=False, standardize=False, solver=solver)
    with pytest.warns(rp.RegpolyWarning, match=r"% above the optimum"):
        fit.fit(x, y)
    assert fit.predict([[1.5]])[0] == pytest.approx(1.499, abs=0.02)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("options", [{}, {"batch_size": 16}, {"schedule": "constant"}])
def test_the_default_stochastic_step_is_safe_and_seeded(options, standardize):
    x = np.linspace(0, 100, 200)[:, None]
    y = 1 + 0.5 * x[:, 0] + 0.02 * x[:, 0] ** 2

    def fitted(seed):
        solver = StochasticGradientDescent(random_state=seed, **options)
        with quietly():
            return Regressor(2, standardize=standardize, solver=solver).fit(x, y + np.sin(y))

    assert fitted(0).score(x, y) > 0.99
    assert np.array_equal(fitted(0).coef_, fitted(0).coef_)
    assert not np.array_equal(fitted(0).coef_, fitted(1).coef_)


def test_stochastic_descent_honours_weights():
    x, y, w = np.arange(4.0)[:, None], [0, 1, 0, 5], [1, 1, 1, 4]
    solver = StochasticGradientDescent(0.05, epochs=2000, batch_size=4, schedule="constant")
    assert round(Regressor(1, solver=solver).fit(x, y, sample_weight=w).coef_[0], 6) == 1.806452


@pytest.mark.parametrize(
    "solver",
    [
        lambda rate: GradientDescent("plain", rate, max_iter=500),
        lambda rate: GradientDescent("accelerated", rate, max_iter=500),
        lambda rate: StochasticGradientDescent(rate, epochs=5),
    ],
)
def test_divergence_suggests_a_step_that_works(solver):
    x = np.linspace(0, 100, 200)[:, None]
    y = 1 + 0.5 * x[:, 0] + 0.02 * x[:, 0] ** 2
    fit = Regressor(2, center=False, standardize=False, solver=solver(0.01))
    with pytest.raises(rp.RegpolyError, match=r"learning_rate=0\.01 is too large") as caught:
        fit.fit(x, y)
    suggested = float(re.search(r"Use learning_rate=(\S+)", str(caught.value))[1])
    with quietly():
        assert fit.set_params(solver=solver(suggested)).fit(x, y).score(x, y) > 0.9


def test_a_descent_reaches_the_optimum_or_says_how_far_off_it_is():
    assert round(Regressor(10, solver="gd").fit(*wave()).score(*wave()), 5) == 0.98139
    with pytest.warns(rp.RegpolyWarning, match="stopped short.*above the optimum"):
        fit = Regressor(10, solver=GradientDescent("plain", max_iter=100)).fit(*wave())
    excess = (1 - fit.score(*wave())) / (1 - 0.98139) - 1
    assert not fit.certificate_.optimal
    assert fit.certificate_.gap == pytest.approx(excess, rel=1e-3)


def test_the_history_is_bounded():
    solver = GradientDescent("plain", max_iter=5_000_000, tol=0)
    history = Regressor(2, solver=solver).fit(*wave()).model_.info.history
    assert history.iterations[-1] == 5_000_000
    assert len(history.costs) < 1000


@pytest.mark.parametrize("kind", [GradientDescent, StochasticGradientDescent])
def test_a_callback_sees_every_step_and_can_stop(kind):
    seen = []

    def watch(step, cost, coefficients):
        seen.append((step, cost, coefficients))
        return step == 7

    with quietly():
        history = Regressor(6, solver=kind(callback=watch)).fit(*wave()).model_.info.history
    assert [step for step, _, _ in seen] == list(range(1, 8))
    assert [cost for _, cost, _ in seen] == list(history.costs[1:])
    assert np.array_equal(seen[-1][2], history.coefficients[-1])
