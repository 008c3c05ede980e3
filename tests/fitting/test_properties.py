"""What must not change a prediction."""

from functools import partial

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from truth import quietly, surface

import regpoly as rp
from regpoly.summary import store
from regpoly.summary.cells import Cells
from regpoly.summary.routes import MomentRoute, RootRoute

seeds = st.integers(0, 10_000)
settings = st.fixed_dictionaries(
    {
        "degree": st.integers(2, 4),
        "penalty": st.sampled_from(["ridge", "lasso", "elasticnet"]),
        "alpha": st.sampled_from([0, 1e-4, 0.05]),
    }
)


def fitted(options, x, y, at=None, weights=None):
    fit = rp.PolynomialRegressor(**options).fit(x, y, sample_weight=weights)
    return fit.predict(x if at is None else at)


@given(seeds, settings, st.integers(-30, 30), st.floats(-1e4, 1e4), st.sampled_from([-1, 1]))
def test_units_and_origin(seed, options, exponent, origin, sign):
    x, y = surface(80, seed=seed)
    moved = x.copy()
    moved[:, 0] = (x[:, 0] + origin) * sign * 10.0**exponent
    np.testing.assert_allclose(fitted(options, moved, y), fitted(options, x, y), atol=1e-8)


@given(seeds, settings, st.permutations(range(3)))
def test_order_of_rows_and_columns(seed, options, columns):
    x, y = surface(80, seed=seed)
    rows = np.random.default_rng(seed).permutation(80)
    shuffled = fitted(options, x[rows][:, columns], y[rows])
    np.testing.assert_allclose(shuffled, fitted(options, x, y)[rows], atol=1e-9)


@given(seeds, settings, st.booleans())
def test_a_weight_of_k_is_k_copies(seed, options, center):
    x, y = surface(90, seed=seed)
    k, options = np.random.default_rng(seed).integers(0, 4, 90), options | {"center": center}
    copies = fitted(options, x.repeat(k, axis=0), y.repeat(k), x[k > 0])
    np.testing.assert_allclose(fitted(options, x, y, x[k > 0], k), copies, atol=1e-8)


@given(seeds, settings, st.integers(3, 150), st.booleans(), st.booleans())
def test_batch_size(seed, options, size, ordered, center):
    x, y = surface(150, seed=seed)
    order = np.argsort(x[:, 0]) if ordered else np.arange(150)
    options = options | {"center": center}
    running = rp.PolynomialRegressor(**options)
    with quietly():
        for start in range(0, 150, size):
            running.partial_fit(x[order[start : start + size]], y[order[start : start + size]])
    assert not running.model_.info.warnings
    np.testing.assert_allclose(running.predict(x), fitted(options, x, y), atol=1e-8)


def by_moments(terms, variables, *_):
    return partial(MomentRoute, cells=Cells.of(variables, terms))


@given(seeds, settings)
def test_both_summary_routes(seed, options):
    x, y = surface(300, seed=seed)
    automatic, found = store.route_for, {}
    try:
        for route in by_moments, lambda *_: RootRoute:
            store.route_for = route
            fit = rp.PolynomialRegressor(**options).fit(x, y)
            found[fit.model_.info.route] = fit.predict(x)
    finally:
        store.route_for = automatic
    np.testing.assert_allclose(found["Gram"], found["QR"], atol=1e-9)


def test_thread_count_changes_not_a_bit():
    x, y = surface(70_000, 4)
    models = [rp.fit(x, y, degree=[2, 4], n_jobs=jobs) for jobs in (1, 2, 5)]
    assert models[0].info == models[1].info == models[2].info
    assert np.array_equal(models[0].predict(x, n_jobs=1), models[2].predict(x, n_jobs=3))


@given(seeds, settings, st.sampled_from(["exact", "gd"]))
def test_save_and_load(tmp_path_factory, seed, options, solver):
    x, y = surface(80, seed=seed)
    rng = np.random.default_rng(seed)
    data = {
        "a": np.exp(x[:, 0]),
        "when": np.datetime64("2020-01-01") + rng.integers(0, 900, 80),
        "kind": rng.choice(["p", "q"], 80),
        "y": y,
    }
    with quietly():
        model = rp.fit(data, "y", log=["a"], solver=solver, **options)
    path = tmp_path_factory.mktemp("saved") / "model.json"
    model.save(path)
    loaded = rp.load(path)
    assert (loaded.info, loaded.equation()) == (model.info, model.equation())
    assert np.array_equal(loaded.predict(data), model.predict(data))
    np.testing.assert_allclose(loaded.interval(data), model.interval(data), rtol=1e-12)
    loaded.save(path.with_name("again.json"))
    assert path.with_name("again.json").read_bytes() == path.read_bytes()
