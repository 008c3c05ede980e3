import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as splitters
from truth import Explicit, quietly, real, surface

import regpoly as rp
from regpoly.rows.batches import Batch
from regpoly.search.folds import _Dealt
from regpoly.search.rules import Candidate, Rule


def refitted(x, y, w, splits, degree, penalty, alpha, **settings):
    errors = []
    for train, test in splits:
        with quietly():
            fit = rp.PolynomialRegressor(degree, penalty=penalty, alpha=alpha, **settings)
            predicted = fit.fit(x[train], y[train], sample_weight=w[train]).predict(x[test])
        errors.append(np.average((predicted - y[test]) ** 2, weights=w[test]))
    return np.mean(errors), np.std(errors, ddof=1) / np.sqrt(len(errors))


def assert_equals_refitting(
    x, y, cv, degrees=(1, 3), alphas=(0.1, 1e-3, 0), groups=None, **settings
):
    w = np.random.default_rng(2).uniform(0.5, 2, len(y))
    with quietly():
        search = rp.PolynomialRegressorCV(degrees, alphas=alphas, cv=cv, **settings)
        results = pd.DataFrame(search.fit(x, y, sample_weight=w, groups=groups).cv_results_)
    splits = list(cv.split(x, y, groups))
    assert len(results) == 3 * len(degrees) * len(alphas)
    for row in results.itertuples():
        expected = refitted(x, y, w, splits, row.degree, row.penalty, row.alpha, **settings)
        np.testing.assert_allclose(row.mean_mse, expected[0], rtol=1e-7)
        np.testing.assert_allclose(row.se_mse, expected[1], atol=1e-7 * expected[0])


@pytest.mark.parametrize("rows", [60, 20_000])
@pytest.mark.parametrize(
    "settings", [{}, {"center": False}, {"standardize": False}, {"fit_intercept": False}]
)
def test_errors_equal_refitting(rows, settings):
    assert_equals_refitting(*surface(rows), splitters.KFold(3), **settings)


@pytest.mark.parametrize(
    "cv",
    [
        splitters.TimeSeriesSplit(3),
        splitters.ShuffleSplit(3, random_state=0),
        splitters.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        splitters.GroupKFold(3),
    ],
)
def test_any_splitter(cv):
    groups = np.arange(150) % 7 if isinstance(cv, splitters.GroupKFold) else None
    assert_equals_refitting(*surface(150), cv, groups=groups)


@pytest.mark.parametrize("rows", [40, 20_000])
@pytest.mark.parametrize(("far_x", "far_y"), [(4, 1), (1e5, 1), (1, 1e8)])
def test_an_outlier_leaks_into_no_other_fold(rows, far_x, far_y):
    x, y = surface(rows, 2)
    x[0, 0], y[0] = far_x, far_y
    assert_equals_refitting(x, y, splitters.KFold(4), alphas=(0.1, 1e-3))


def test_nearly_noise_free_errors_keep_their_digits():
    x = np.random.default_rng(0).uniform(0, 1, (30_000, 3))
    y = 1 + x[:, 0] - 2 * x[:, 1] * x[:, 2] + np.random.default_rng(1).normal(0, 1e-8, 30_000)
    assert_equals_refitting(x, y, splitters.KFold(3), degrees=(3,), alphas=(1e-9, 0))


def test_wide_errors_equal_refitting():
    assert_equals_refitting(*surface(60, 26), splitters.KFold(3), (1, 3), (0.3, 0.05))


def test_ridge_errors_match_an_explicit_matrix():
    (x, y), cv, alphas = surface(9000, 5), splitters.KFold(3), [1, 0.1, 0.01, 1e-4, 0]
    search = rp.PolynomialRegressorCV([4], penalty="ridge", alphas=alphas, cv=cv).fit(x, y)
    errors = []
    for train, test in cv.split(x):
        truth = Explicit(x[train], y[train], 4)
        misses = [truth.predict(truth.ridge(a), x[test]) - y[test] for a in alphas]
        errors.append(np.mean(np.square(misses), axis=1))
    np.testing.assert_allclose(search.cv_results_["mean_mse"], np.mean(errors, axis=0), rtol=1e-9)


def test_noise_free_data_get_least_squares_at_their_degree():
    x = np.linspace(-2, 5, 40)
    model = rp.fit(x, 1 - 2 * x + 0.5 * x**3)
    assert (model.info.degree, model.info.alpha) == (3, 0)


def test_the_search_passes_flat_steps():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (400, 3))
    assert rp.fit(x, x.prod(axis=1) + rng.normal(0, 0.01, 400)).info.degree == 3


def test_the_search_says_when_its_budget_decided():
    x, y = surface(300, 60)
    with pytest.warns(rp.RegpolyWarning, match="1,890 terms, past the search's budget"):
        assert rp.fit(x, y, terms="complete").info.degree == 1


def test_the_rules():
    x, y = surface(80, 2, noise=0.3)
    fits = {
        rule: rp.PolynomialRegressorCV(range(1, 7), penalty="ridge", rule=rule).fit(x, y)
        for rule in ("min", "auto", "1se")
    }
    results = pd.DataFrame(fits["min"].cv_results_)
    best = results.loc[results.mean_mse.idxmin()]
    good = results[results.mean_mse <= best.mean_mse + best.se_mse]
    good = good[good.degree == good.degree.min()]
    chosen = {rule: (fit.degree_, fit.alpha_) for rule, fit in fits.items()}
    assert chosen["min"] == (best.degree, best.alpha)
    assert chosen["1se"] == (good.degree.min(), good.alpha.max())
    of_degree = results[results.degree == chosen["auto"][0]]
    assert chosen["auto"][0] <= best.degree
    assert chosen["auto"][1] in (0, of_degree.alpha[of_degree.mean_mse.idxmin()])


def test_the_one_rule_compares_fold_by_fold_and_charges_for_steps():
    def choice(rows, **errors):
        scores = {
            Candidate(int(name[1]), "ridge", 0.0, True, None, np.mean(by_fold)): np.array(by_fold)
            for name, by_fold in errors.items()
        }
        return Rule("auto", 0.0, rows=rows).choose(scores).degree

    assert choice(1000, d1=[1.1, 5.1, 9.1], d2=[1.0, 5.0, 9.0]) == 2
    assert choice(1000, d1=[0.6, 5.9, 8.8], d2=[1.0, 5.0, 9.0]) == 1
    assert choice(10, d1=[1.1, 5.1, 9.1], d2=[1.0, 5.0, 9.0]) == 1
    assert choice(10, d1=[3.0, 15.0, 20.0], d2=[1.0, 5.0, 9.0]) == 2


def test_dealt_folds_are_balanced_and_depend_on_position_alone():
    folds, batch = _Dealt(5, seed=3), Batch(np.zeros((1003, 1)), np.zeros(1003))
    labels = folds.labels(batch, batch.numbers())
    assert (np.sort(labels[:1000].reshape(-1, 5)) == np.arange(5)).all()
    assert len(np.unique(labels[:1000].reshape(-1, 5), axis=0)) > 80
    for some in (np.arange(17, 404), np.arange(3, 404, 7)):
        assert np.array_equal(folds.labels(batch.take(some), some), labels[some])
    assert not np.array_equal(_Dealt(5, seed=4).labels(batch, batch.numbers()), labels)


def test_groups_and_time_order_match_their_splitters():
    x, y = surface(103, 2)
    frame = pd.DataFrame(
        {"a": x[:, 0], "b": x[:, 1], "y": y, "g": [f"g{i % 4}" for i in range(103)]}
    )
    fixed = {"degree": 2, "penalty": "ridge", "alpha": 0.01}
    for options, cv in [
        ({"groups": "g", "cv": 4}, splitters.LeaveOneGroupOut()),
        ({"groups": "g", "cv": splitters.GroupKFold(2)}, splitters.GroupKFold(2)),
        ({"time_ordered": True, "features": ["a", "b"]}, splitters.TimeSeriesSplit(5)),
    ]:
        splits = list(cv.split(x, y, frame["g"] if "groups" in options else None))
        expected = refitted(x, y, np.ones(103), splits, **fixed)[0]
        assert rp.fit(frame, "y", **fixed, **options).info.cv_rmse ** 2 == pytest.approx(expected)


def test_log_auto_takes_the_logarithm_that_helps(data_dir):
    x, y = real(data_dir, "concrete")
    model = rp.PolynomialRegressorCV([2], log="auto").fit(x, y).model_
    assert "log(x8)" in model.equation()
    x[:, 7] = np.log(x[:, 7])
    assert model.info.cv_rmse == pytest.approx(rp.fit(x, y, degree=2).info.cv_rmse)
