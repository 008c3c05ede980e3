import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from truth import quietly, surface

import regpoly as rp
from regpoly import PolynomialRegressor as Regressor
from regpoly.support.parallel import thread_count


@parametrize_with_checks(
    [Regressor(), Regressor(penalty="elasticnet", alpha=0.01), rp.PolynomialRegressorCV()]
)
def test_scikit_learns_checks(estimator, check):
    with quietly():
        check(estimator)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_pipeline_grid_search_and_pickle(backend):
    from joblib import parallel_config

    x, y = surface(6000)
    grid = {"polynomialregressor__degree": [1, 4]}
    with quietly(), parallel_config(backend=backend):
        search = GridSearchCV(make_pipeline(StandardScaler(), Regressor()), grid, n_jobs=2).fit(
            x, y
        )
    assert search.best_params_ == {"polynomialregressor__degree": 4}
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict(x), search.predict(x))


def test_thread_variables_are_respected(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (thread_count(), thread_count(-1), thread_count(3)) == (1, 1, 3)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames(frame):
    x, y = surface(60, 2)
    numeric = {"a": x[:, 0], "b": x[:, 1]}
    fit = Regressor().fit(frame(numeric), y)
    assert fit.model_.features == ("a", "b")
    np.testing.assert_allclose(fit.predict(frame(numeric)), Regressor().fit(x, y).predict(x))
    mixed = frame(numeric | {"on": x[:, 0] > 0, "kind": ["p", "q", "r"] * 20})
    expected = rp.fit(mixed, y, degree=2, alpha=0).predict(mixed)
    np.testing.assert_allclose(Regressor().fit(mixed, y).predict(mixed), expected)
    gap = frame(numeric | {"on": x[:, 0] > 0, "kind": ["p", None, "r"] * 20})
    for use in Regressor().fit(mixed, y).predict, lambda data: Regressor().fit(data, y):
        with pytest.raises(rp.RegpolyError, match=r"'kind'.*row 1"):
            use(gap)


@pytest.mark.parametrize("estimator", [Regressor(3, alpha=0.01), rp.PolynomialRegressorCV([1, 3])])
def test_each_column_of_y_gets_the_fit_that_it_would_alone(estimator):
    x, y = surface(9000)
    both = np.column_stack([y, 100 + x[:, 1] + y[::-1]])
    together = estimator.fit(x, both).predict(x)
    assert estimator.coef_.shape == (2, len(estimator.terms_))
    alone = [estimator.fit(x, own).predict(x) for own in both.T]
    np.testing.assert_allclose(together.T, alone, atol=1e-9)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"penalty": "lasso"}, "needs an alpha"),
        ({"penalty": "l1"}, "penalty must be one of"),
        ({"degree": 101}, "from 0 to 100"),
        ({"degree": 2.5}, "whole number"),
        ({"alpha": -1}, "0 or more"),
        ({"alpha": np.nan}, "finite"),
        ({"l1_ratio": 2}, "between 0 and 1"),
        ({"solver": "newton"}, "solver must be"),
        ({"center": "auto"}, "cross-validation"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"log": ["x1"]}, "positive values"),
        ({"log": ["z"]}, "no column 'z'"),
    ],
)
def test_bad_options(settings, message):
    with pytest.raises(rp.RegpolyError, match=message):
        Regressor(**settings).fit(*surface(20))


def test_bad_shapes():
    x, y = surface(20)
    with pytest.raises(rp.RegpolyError, match="20 rows but y has 19"):
        Regressor().fit(x, y[1:])
    with pytest.raises(rp.RegpolyError, match="weight at row 3"):
        Regressor().fit(x, y, sample_weight=np.where(np.arange(20) == 3, -1, 1))
    with pytest.raises(rp.RegpolyError, match="nothing to fit"):
        rp.fit(x[:0], y[:0])


def test_partial_fit_follows_data_that_drift_far():
    x = np.append(np.linspace(0, 1e-3, 20), np.linspace(1e3, 2e3, 2000))[:, None]
    y = np.sin(x[:, 0] / 500)
    running = Regressor(6)
    with quietly():
        for rows in np.array_split(np.arange(len(y)), 101):
            running.partial_fit(x[rows], y[rows])
    assert not running.model_.info.warnings
    np.testing.assert_allclose(running.predict(x), Regressor(6).fit(x, y).predict(x), atol=1e-10)


def test_partial_fit_goes_on_from_fit_and_survives_a_bad_batch():
    x, y = surface(20_000)
    running = Regressor(3, alpha=0.01).fit(x[:15_000], y[:15_000])
    assert running.model_.info.route == "Gram"
    with pytest.raises(rp.RegpolyError):
        running.partial_fit(x[:2], [1, np.nan])
    running.partial_fit(x[:0], y[:0]).partial_fit(x[15_000:], y[15_000:])
    np.testing.assert_allclose(running.coef_, Regressor(3, alpha=0.01).fit(x, y).coef_, atol=1e-10)


def test_partial_fit_warns_when_it_cannot_vouch_for_the_digits():
    x = np.linspace(0, 1, 200)[:, None]
    with pytest.warns(rp.RegpolyWarning, match="cannot vouch"):
        Regressor(26).partial_fit(x, np.sin(5 * x[:, 0]))
