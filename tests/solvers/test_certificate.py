"""A certificate vouches for the model that the user gets, and fails when it should."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from precise_optimum import optimum
from truth import command, quietly, surface

import regpoly as rp
from regpoly.solvers import active_set, ridge, wide

RAW = {"center": False, "standardize": False}
NOT_CERTIFIED = "not certified"


def drawn(seed):
    """Inputs far from zero, in odd units, clustered or on few values, under any flags."""
    rng = np.random.default_rng(seed)
    inputs, rows = int(rng.choice([1, 1, 2])), int(rng.choice([12, 30, 50]))
    u = rng.uniform(0, 1, (rows, inputs))
    shape = rng.choice(["even", "even", "even", "levels", "outlier", "skewed"])
    u[:, 0] = (
        np.round(2 * u[:, 0]) / 2 if shape == "levels" else u[:, 0] ** (1 + 5 * (shape == "skewed"))
    )
    y = np.sin(9 * u[:, 0]) + u[:, -1] ** 2 + rng.normal(0, rng.choice([1e-6, 0.05]), rows)
    u[0, 0] += (shape == "outlier") * 10.0 ** rng.integers(1, 10)
    x = (u + rng.choice([0, 0, 1, 66, 1e4, 2e7], inputs)) * 10.0 ** rng.choice(
        [-6, -2, 0, 0, 1, 5], inputs
    )
    l1_ratio = float(rng.choice([0, 0, 0.5, 1]))
    settings = {
        "degree": int(rng.integers(1, 15 if inputs == 1 else 5)),
        "alpha": float(rng.choice([0, 0, 1e-12, 1e-6, 1e-2, 1])),
        "l1_ratio": l1_ratio,
        "center": bool(rng.random() < 0.5),
        "standardize": bool(rng.random() < 0.5),
        "fit_intercept": bool(rng.random() < 0.8),
    }
    return x, (y + rng.choice([0, 0, 1e3])) * 10.0 ** rng.choice([-3, 0, 0, 4]), settings


def check_certificate(seed):
    """Whether the fit was certified, once all that it claims has been checked."""
    x, y, settings = drawn(seed)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit = rp.PolynomialRegressor(penalty="elasticnet", **settings).fit(x, y)
        error = np.mean((fit.predict(x) - y) ** 2)
    last_digits = 1e-12 * np.abs(y).max()
    assert fit.model_.info.train_rmse == pytest.approx(error**0.5, rel=1e-6, abs=last_digits)
    assert any(NOT_CERTIFIED in str(own.message) for own in caught) != fit.certificate_.optimal
    if fit.certificate_.optimal:
        theta, alpha, share = fit.standardized_coef_, settings["alpha"], settings["l1_ratio"]
        size = share * np.abs(theta).sum() + (1 - share) / 2 * theta @ theta if alpha else 0.0
        least = optimum(x, y, **settings)
        slack = last_digits * (last_digits + error**0.5)
        assert error / 2 + alpha * size <= least * (1 + 1e-6) + slack
    return fit.certificate_.optimal


def test_certified_implies_optimal_and_the_error_is_that_of_predict():
    verdicts = [check_certificate(seed) for seed in [*range(149), 1118]]
    assert 90 < sum(verdicts) < 150, "both verdicts must be put to the test"


@pytest.mark.parametrize(("start", "span", "degree"), [(1990, 30, 12), (1.7e9, 86_400, 5)])
def test_raw_powers_far_from_zero_are_not_called_optimal(start, span, degree):
    u = np.linspace(0, 1, 60)
    y = np.sin(9 * u) + np.random.default_rng(0).normal(0, 0.05, 60)
    with pytest.warns(rp.RegpolyWarning, match=NOT_CERTIFIED):
        model = rp.fit(start + span * u, y, degree=degree, penalty="ridge", alpha=1, cv=None, **RAW)
    assert not model.info.certificate.optimal


def test_least_squares_past_double_precision_says_so_and_is_no_worse_than_a_lower_degree():
    x = np.arange(-5, 5, 0.1)
    y = 5 * x**2 - 0.2 * x**4 + np.random.default_rng(0).normal(0, 10, 100)
    with pytest.warns(rp.RegpolyWarning) as caught:
        high = rp.PolynomialRegressor(50, **RAW).fit(x[:, None], y)
    assert any(NOT_CERTIFIED in str(own.message) for own in caught)
    low = rp.PolynomialRegressor(20, **RAW).fit(x[:, None], y)
    assert high.score(x[:, None], y) >= low.score(x[:, None], y)


def test_the_smallest_coefficients_in_unequal_units_do_not_spoil_the_fit():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.integers(1, 4, 200), rng.uniform(1, 2, (200, 2)) * [1e5, 1e-6]])
    y = x[:, 0] ** 2 + 1e6 * x[:, 2] + np.sin(x[:, 1] / 1e5) + rng.normal(0, 0.01, 200)
    with quietly():
        fits = [rp.PolynomialRegressor(4, standardize=own).fit(x, y) for own in (False, True)]
    errors = [np.sqrt(np.mean((fit.predict(x) - y) ** 2)) for fit in fits]
    assert fits[0].model_.info.train_rmse == pytest.approx(errors[0]) == pytest.approx(errors[1])


def test_inputs_that_truly_depend_on_each_other_are_still_certified():
    x, y = surface(50, 2)
    with pytest.warns(rp.RegpolyWarning, match="determine only"):
        fit = rp.PolynomialRegressor(2).fit(np.column_stack([x, x.sum(axis=1)]), y)
    assert fit.certificate_.optimal


def _off(solver):
    def wrong(*arguments):
        found = solver(*arguments)
        return replace(found, phi=1.01 * found.phi)

    return wrong


def _spoil_ridge(monkeypatch):
    monkeypatch.setattr(ridge, "ridge", _off(ridge.ridge))  # Its own gap still says optimal.


def _spoil_least_squares(monkeypatch):
    solve = ridge.least_squares

    def wrong(problem):
        found = solve(problem)
        return replace(found, phi=1.01 * found.phi, solve=lambda slopes: 1e-3 * slopes)

    monkeypatch.setattr(ridge, "least_squares", wrong)


def _spoil_gram_form(monkeypatch):
    monkeypatch.setattr(active_set.GramForm, "follow", lambda *_: 0)
    monkeypatch.setattr("regpoly.solvers.active_set_root._settle", lambda *_: True)


def _spoil_working_set(monkeypatch):
    follow = active_set.ActiveSet.__call__
    monkeypatch.setattr(
        active_set.ActiveSet, "__call__", lambda *both: replace(follow(*both), gaps=np.ones(1))
    )


def _spoil_wide_ridge(monkeypatch):
    solve = wide.WideDesign.ridge
    monkeypatch.setattr(
        wide.WideDesign, "ridge", lambda self, alphas: [_off(lambda: solve(self, alphas)[0])()]
    )


SPOILED = {
    "ridge": (_spoil_ridge, (80, 2), {"alpha": 0.01}),
    "ridge on a Gram matrix": (_spoil_ridge, (30_000, 3), {"alpha": 0.01}),
    "least squares": (_spoil_least_squares, (80, 2), {}),
    "lasso": (_spoil_gram_form, (80, 2), {"penalty": "lasso", "alpha": 0.01}),
    "elastic net": (_spoil_gram_form, (80, 2), {"penalty": "elasticnet", "alpha": 0.01}),
    "wide lasso": (_spoil_working_set, (40, 26), {"penalty": "lasso", "alpha": 0.1}),
    "wide ridge": (_spoil_wide_ridge, (40, 26), {"alpha": 1.0}),
}


@pytest.mark.parametrize("case", SPOILED)
def test_a_solver_that_goes_wrong_is_not_certified(case, monkeypatch):
    spoil, shape, settings = SPOILED[case]
    x, y = surface(*shape)
    assert rp.PolynomialRegressor(3, **settings).fit(x, y).certificate_.optimal
    spoil(monkeypatch)
    with pytest.warns(rp.RegpolyWarning, match=NOT_CERTIFIED):
        fit = rp.PolynomialRegressor(3, **settings).fit(x, y)
    assert not fit.certificate_.optimal
    assert any(NOT_CERTIFIED in message for message in fit.model_.info.warnings)


def test_a_path_a_search_a_refit_and_a_running_fit_pass_the_doubt_on(monkeypatch):
    x, y = surface(80, 2)
    _spoil_gram_form(monkeypatch)
    with pytest.warns(rp.RegpolyWarning, match="path is not certified at 2 alphas"):
        found = rp.path(x, y, degree=2, alphas=[0.1, 0.01])
    assert not found[1].info.certificate.optimal
    with pytest.warns(rp.RegpolyWarning) as caught:
        rp.PolynomialRegressorCV([2], penalty="lasso", alphas=[0.1, 0.01]).fit(x, y)
    assert any("could not be certified in every fold" in str(own.message) for own in caught)
    lasso = {"penalty": "lasso", "alpha": 0.01}
    with pytest.warns(rp.RegpolyWarning, match=NOT_CERTIFIED):
        rp.PolynomialRegressor(structure=rp.Structure(refit=True), **lasso).fit(x, y)
    with pytest.warns(rp.RegpolyWarning, match=NOT_CERTIFIED):
        rp.PolynomialRegressor(**lasso).partial_fit(x, y)


def test_a_path_and_a_descent_know_when_precision_has_run_out():
    u = np.linspace(0, 1, 60)
    x, y = 1990 + 30 * u[:, None], np.sin(9 * u)
    with pytest.warns(rp.RegpolyWarning, match="path is not certified"):
        rp.path(x, y, degree=12, penalty="ridge", alphas=[1.0], **RAW)
    solver = rp.GradientDescent(max_iter=10)
    with pytest.warns(rp.RegpolyWarning):
        fit = rp.PolynomialRegressor(12, alpha=1.0, solver=solver, **RAW).fit(x, y)
    assert not fit.certificate_.optimal


def test_the_command_tells_of_it(tmp_path):
    u = np.linspace(0, 1, 60)
    np.savetxt(
        tmp_path / "d.csv",
        np.c_[1990 + 30 * u, np.sin(9 * u)],
        delimiter=",",
        header="x,y",
        comments="",
    )
    flags = "--target y --degree 12 --penalty ridge --alpha 1 --no-center --no-standardize --no-cv"
    result = command("fit", tmp_path / "d.csv", *flags.split())
    assert "warning: the fit is not certified" in result.stderr
    assert "NOT certified" in result.stdout
