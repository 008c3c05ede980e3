"""Copies and subjects: the error that is reported is the one that new rows show."""

import numpy as np
import pandas as pd
import pytest
from truth import covered, rmse

import regpoly as rp
from regpoly.axes import Number
from regpoly.learning.nearness import Space, proposed_copies

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")


def plain(rng, count):
    table = pd.DataFrame(rng.uniform(0, 2, (count, 3)), columns=list("abc"))
    return table.assign(y=np.exp(table.a) - table.b * table.c + rng.normal(0, 0.4, count))


@pytest.mark.parametrize("jitter", [0, 1e-4])
def test_copies_do_not_flatter_the_error(jitter):
    rng = np.random.default_rng(0)
    table = pd.concat([plain(rng, 150)] * 4).sample(frac=1, random_state=0)
    model, new = rp.fit(table + rng.normal(0, jitter, table.shape), "y"), plain(rng, 2000)
    assert model.info.cv_rmse == pytest.approx(rmse(model.predict(new), new.y), rel=0.15)
    assert rmse(model.predict(new), new.y) < 0.45 and covered(model, new, new.y).mean() > 0.9


def logged(rng, sizes, jitter, inputs=3, shared=0.3):
    """A burst of readings at each operating point. Each point has an error of its own."""
    point = np.repeat(np.arange(len(sizes)), sizes)
    x = rng.random((len(sizes), inputs))[point] + rng.normal(0, jitter, (len(point), inputs))
    errors = rng.normal(0, shared, len(sizes))[point] + rng.normal(0, 0.02, len(point))
    return pd.DataFrame(x).add_prefix("x").assign(y=np.sin(3 * x[:, 0]) * (1 + x[:, 1]) + errors)


@pytest.mark.parametrize(
    ("sizes", "jitter", "inputs"),
    [
        pytest.param([40] * 100, 1e-3, 3, id="more rows than neighbours"),
        pytest.param([15] * 1000, 1e-3, 4, id="more rows than the pilot takes"),
        pytest.param([1, 2, 5, 30, 200] * 60, 1e-3, 4, id="uneven"),
        pytest.param([1] * 1000 + [100] * 10, 1e-3, 3, id="a few bursts"),
        pytest.param([20] * 200, 0.02, 20, id="the target follows the jitter"),
    ],
)
def test_bursts_of_near_copies_are_not_learnt_by_heart(sizes, jitter, inputs):
    rng = np.random.default_rng(0)
    model = rp.fit(logged(rng, sizes, jitter, inputs), "y")
    new = logged(rng, [1] * 3000, 0, inputs)
    error = rmse(model.predict(new), new.y)
    assert error < 0.35 and model.info.cv_rmse == pytest.approx(error, rel=0.2)
    assert covered(model, new, new.y).mean() > 0.88


def test_near_copies_that_share_no_error_count_in_full():
    model = rp.fit(logged(np.random.default_rng(0), [40] * 100, 1e-3, shared=0), "y")
    assert "by setting" not in model.info.search.description


def test_near_copies_are_the_same_however_the_rows_arrive(tmp_path):
    dask = pytest.importorskip("dask.dataframe")
    table = logged(np.random.default_rng(0), [40] * 300, 1e-3)
    table.to_parquet(tmp_path / "rows.parquet", row_group_size=999)
    expected = rp.fit(table, "y").predict(table[::40])
    for source in (tmp_path / "rows.parquet", dask.from_pandas(table, npartitions=7)):
        np.testing.assert_allclose(rp.fit(source, "y").predict(table[::40]), expected, atol=1e-6)


@pytest.mark.parametrize("inputs", [1, 2, 8])
def test_scattered_rows_and_lattices_hold_no_near_copies(inputs):
    rng = np.random.default_rng(0)
    lattice = np.indices([round(400 ** (1 / inputs))] * inputs).reshape(inputs, -1).T
    for points in (rng.random((400, inputs)), rng.permutation(lattice)[:200] * 1.0):
        proposed = proposed_copies(Space([Number("x", 0, 1)] * inputs, points), points)
        assert all(labels.max() + 1 > 0.97 * len(points) for labels in proposed)


@pytest.mark.parametrize("count", [21, 100, 400])
@pytest.mark.parametrize("decades", [3, 6, 10])
def test_a_sweep_over_many_decades_holds_no_near_copies(count, decades):
    x = np.logspace(0, decades, count)
    model = rp.fit(x, x * np.random.default_rng(0).lognormal(0, 0.05, count))
    assert "setting" not in model.info.search.description


def patients(rng, first, count, visits=10):
    """Each has a weight, an age and an effect of their own."""
    own = pd.DataFrame({
        "patient": [f"p{k}" for k in range(first, first + count)],
        "weight": rng.uniform(50, 100, count), "age": rng.uniform(20, 80, count),
        "effect": rng.normal(0, 2, count),
    })  # fmt: skip
    return visited(rng, own.loc[own.index.repeat(visits)])


def visited(rng, table):
    table = table.assign(hours=rng.uniform(0, 8, len(table)))
    mean = 12 * np.exp(-table.hours / 4) - 0.1 * table.weight + table.effect
    return table.assign(y=mean + rng.normal(0, 0.3, len(table)))


@pytest.mark.parametrize("groups", [None, "patient"])
def test_subjects_get_an_error_for_the_known_and_one_for_the_new(groups):
    rng = np.random.default_rng(0)
    table = patients(rng, 0, 60)
    model = rp.fit(table, "y", features=["weight", "age", "hours"], groups=groups)
    again, new = visited(rng, table), patients(rng, 60, 400, 2)
    assert model.info.known_rmse == pytest.approx(rmse(model.predict(again), again.y), rel=0.15)
    assert model.info.new_rmse == pytest.approx(rmse(model.predict(new), new.y), rel=0.2)
    assert model.info.known_rmse < 0.4 and model.info.new_rmse < 2.4
    for rows in (again, new):
        assert 0.9 < covered(model, rows, rows.y).mean() < 0.99
    text = model.summary().text()
    assert "known subject" in text and "new subject" in text


def test_a_factor_of_many_levels_is_used_and_an_unseen_level_gets_the_population():
    rng = np.random.default_rng(0)
    table = patients(rng, 0, 1500, 6)
    model = rp.fit(table, "y", features=["patient", "weight", "hours"])
    again, new = visited(rng, table), patients(rng, 1500, 500, 1)
    assert rmse(model.predict(again), again.y) < 0.35
    assert rmse(model.predict(new), new.y - new.effect) < 0.35


def test_models_by_group_know_their_subjects_too():
    rng = np.random.default_rng(0)
    table = patients(rng, 0, 60).assign(arm=np.repeat(["a", "b"], 300))
    models = rp.fit(table, "y", features=["weight", "hours"], groups="patient", by="arm")
    again = visited(rng, table)
    assert rmse(models.predict(again), again.y) < 0.4


def test_independent_rows_get_no_subjects():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        grid = rng.integers(0, 5, (200, 2)).astype(float)
        model = rp.fit(grid, grid[:, 0] * grid[:, 1] + rng.normal(size=200))
        assert model.effects is None


def test_the_error_allows_for_a_prior_that_has_seen_every_row():
    """With few rows and many inputs, folds alone would promise too much."""
    ratios = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-1, 1, (1060, 12))
        y = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + rng.normal(0, 0.5, 1060)
        model = rp.fit(x[:60], y[:60], terms="adaptive")
        ratios.append(rmse(model.predict(x[60:]), y[60:]) / model.info.cv_rmse)
    assert 0.85 < np.mean(ratios) < 1.15


def test_a_factor_of_hundreds_of_levels_leaves_room_for_the_curve():
    rng = np.random.default_rng(0)
    x, level = rng.random(9000), np.arange(9000) % 900
    truth = np.sin(5 * x) + np.sin(level)
    table = {"x": x, "level": level, "y": truth + rng.normal(0, 0.1, 9000)}
    model = rp.fit(table, "y", categorical=["level"])
    assert len(model.coefficients()) < 20
    assert np.std(model.predict(table) - truth) < 1.2 * 0.1 / np.sqrt(10)


@pytest.mark.parametrize("seed", range(3))
def test_a_setting_that_half_the_rows_have_counts_in_full_beside_copies(seed):
    rng = np.random.default_rng(seed)
    x = rng.exponential(size=(300, 2))
    y = 10 + x.sum(axis=1) + rng.normal(0, 2, 300)
    copied = np.repeat(np.arange(300), rng.integers(1, 4, 300))
    x, y = np.vstack([x[copied], np.zeros((600, 2))]), np.append(y[copied], rng.normal(7, 0.5, 600))
    model = rp.fit(x, y)
    assert model.info.new_rmse and model.predict([[0.0, 0.0]])[0] == pytest.approx(7, abs=0.3)


@pytest.mark.parametrize("shape", [(8,), (20,), (2, 2, 2)])
def test_rows_of_factors_alone_get_the_means_of_their_cells(shape):
    """No new setting can come, so the rows of one are no copies."""
    for seed in range(8):
        rng = np.random.default_rng(seed)
        cells = np.repeat(np.arange(np.prod(shape)), 25)
        means = rng.normal(size=np.prod(shape))[cells]
        levels = np.array(list("abcdefghijklmnopqrst"))[np.array(np.unravel_index(cells, shape))]
        table = dict(zip("fgh", levels, strict=False), y=means + rng.normal(size=len(cells)))
        model = rp.fit(table, "y")
        assert "setting" not in model.info.search.description
        assert rmse(model.predict(table), means) < 2 / 25**0.5


def test_no_even_sweep_holds_near_copies():
    for count in range(12, 200):
        x = np.linspace(0, 1, count)[:, None]
        assert len(list(proposed_copies(Space([Number("x", 0.0, 1.0)], x), x))) == 1, count


def test_a_law_keeps_its_link_among_copies():
    rng = np.random.default_rng(0)
    a, y = rng.integers(5, 30, 60).astype(float), rng.integers(100, 200, 60).astype(float)
    table = pd.DataFrame({"a": a, "b": a / y, "y": y}).iloc[[*range(60), *range(12)]]
    model = rp.fit(table, "y")
    assert model.link.name == "log" and model.info.degree == 1
    assert model.predict({"a": 40, "b": 0.1}) == pytest.approx(400)


@pytest.mark.parametrize("seed", range(6))
def test_a_law_is_not_scored_on_copies_that_its_rival_had_to_do_without(seed):
    x = abs(np.linspace(0, 1, 10).repeat(3) + np.random.default_rng(seed).normal(0, 0.001, 30))
    y = np.exp(-(((x - 0.3) / 0.06) ** 2)) + 2 * np.exp(-(((x - 0.7) / 0.1) ** 2)) + 0.3 * x
    model = rp.fit({"x": x, "y": y}, "y")
    assert model.info.cv_rmse > 0.1
    assert model.predict({"x": np.linspace(0.01, 0.99, 500)}).max() < 3
