"""Adaptive terms as a user meets them, judged against the functions that made the rows."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.stats import qmc
from truth import quietly, real

import regpoly as rp

NOISE, START = 0.1, pd.Timestamp("2020-01-01")
INPUTS = ["a", "dose", "idle", "kind", "day"]


def law(table):
    season = np.cos((table["day"] - START).dt.days / 150)
    curve = np.sin(2 * table["a"]) * (1 + (table["kind"] == "q"))
    return (curve + np.log(table["dose"]) + season).to_numpy()


def rows(count, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({
        "a": rng.uniform(-3, 3, count), "dose": np.exp(rng.uniform(-3, 3, count)),
        "idle": rng.random(count), "kind": rng.choice(list("pqr"), count),
        "day": START + pd.to_timedelta(np.sort(rng.integers(0, 700, count)), "D"),
        "w": rng.choice([0.04, 1.0, 4.0], count), "g": rng.integers(0, 12, count),
    })  # fmt: skip
    return table.assign(y=law(table) + rng.normal(0, NOISE, count))


def fitted(data, **options):
    return rp.fit(data, "y", features=INPUTS, **options)


def rmse(a, b):
    return np.sqrt(np.mean(np.square(a - b)))


def friedman(x):
    smooth = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2
    return smooth + 10 * x[:, 3] + 5 * x[:, 4]


TRAIN = rows(1200)
TEST = rows(2000, 1).query("-2.9 < a < 2.9 and 0.06 < dose < 19 and 0.01 < idle < 0.99")
TEST = TEST[TEST["day"].between(TRAIN["day"].min(), TRAIN["day"].max())]


@pytest.fixture(scope="module")
def model():
    return fitted(TRAIN)


def test_the_default_finds_a_law_of_numbers_factors_and_dates(model):
    info = model.info
    assert info.term_source == "adaptive" and info.certificate.optimal
    assert rmse(model.predict(TEST), law(TEST)) < 0.4 * NOISE
    assert info.train_rmse == pytest.approx(rmse(model.predict(TRAIN), TRAIN["y"]), rel=1e-9)
    assert "forward in time" in info.search.description
    low, high = model.interval(TEST)
    assert 0.93 < np.mean((low < TEST["y"]) & (TEST["y"] < high)) < 0.97
    assert "log(dose)" in model.equation() and "held" in model.equation()


def test_the_result_is_an_ordinary_model(model, tmp_path):
    model.save(tmp_path / "model.json")
    loaded = rp.load(tmp_path / "model.json")
    assert np.array_equal(loaded.interval(TEST), model.interval(TEST))
    slopes = np.asarray(loaded.gradient(TEST))
    assert rmse(slopes[:, 1] * TEST["dose"], 1) < 0.05
    at = {"idle": 0.5, "kind": "q", "day": START + pd.Timedelta(days=300), "dose": 1.0}
    assert np.sin(2 * loaded.optimize("max", bounds=at)[0].inputs["a"]) > 0.999
    code = {}
    exec(loaded.export("python"), code)
    np.testing.assert_allclose(
        code["predict"](*(TEST[name].to_numpy() for name in INPUTS)), model.predict(TEST), atol=1e-8
    )


def test_one_input_inverts():
    rng = np.random.default_rng(0)
    x = np.exp(rng.uniform(-4, 4, 400))
    model = rp.fit({"x": x, "y": np.arcsinh(x) + rng.normal(0, 0.01, 400)}, "y", terms="adaptive")
    assert model.invert(2.0).x == pytest.approx(np.sinh(2.0), rel=0.01)


def test_weights_count_and_their_scale_does_not():
    table = TRAIN.assign(y=law(TRAIN) + (TRAIN["y"] - law(TRAIN)) / np.sqrt(TRAIN["w"]))
    plain, weighted = fitted(table).predict(TEST), fitted(table, weights="w").predict(TEST)
    assert rmse(weighted, law(TEST)) < 0.5 * rmse(plain, law(TEST))
    scaled = fitted(table.assign(w=table["w"] * 1e-9), weights="w")
    np.testing.assert_allclose(scaled.predict(TEST), weighted, atol=1e-6)


def test_the_structure_limits_the_terms():
    structure = rp.Structure(max_degree={"a": 3}, max_interaction=1)
    model = fitted(TRAIN, terms="adaptive", structure=structure, seasons=None)
    terms = [row.term for row in model.coefficients()]
    assert "a^3" in terms and "a^4" not in terms and not any("*" in term for term in terms)


def test_threads_do_not_change_the_model():
    one, three = (fitted(TRAIN, n_jobs=jobs) for jobs in (1, 3))
    assert np.array_equal(one.interval(TEST), three.interval(TEST))
    assert list(one.info.front) == list(three.info.front)


def test_memory_does_not_grow_with_the_rows_of_a_stream(tmp_path, streamed):
    rng, peaks = np.random.default_rng(0), []
    for files in (range(3), range(3, 15)):
        for number in files:
            table = pd.DataFrame(rng.random((40_000, 2)), columns=["a", "b"])
            table["y"] = np.sin(9 * table["a"]) + table["b"] + rng.normal(0, 0.3, len(table))
            table.to_parquet(tmp_path / f"{number:02}.parquet")
        rp.fit(tmp_path / "00.parquet", "y", terms="adaptive")  # Kernels are loaded.
        tracemalloc.start()
        rp.fit(tmp_path, "y", terms="adaptive", n_jobs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 12 * 40_000 * 8


@pytest.mark.parametrize(("count", "inputs"), [(1500, 73), (400, 1000)])
def test_five_inputs_are_found_among_many(count, inputs):
    rng = np.random.default_rng(0)
    x = rng.random((count + 500, inputs))
    y = friedman(x[:, ::-1])
    with quietly():
        model = rp.fit(x[:count], y[:count] + rng.normal(size=count))
        assert rmse(model.predict(x[count:]), y[count:]) < 0.6


def test_a_pair_is_found_though_neither_input_matters_alone():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (1500, 100))
    y = np.sin(3 * x[:, 0]) + 2 * x[:, 40] * x[:, 90]
    with quietly():
        model = rp.fit(x[:1200], y[:1200] + rng.normal(0, 0.2, 1200), terms="adaptive")
        assert rmse(model.predict(x[1200:]), y[1200:]) < 0.1


def test_a_few_wild_cells_leave_the_curve_alone():
    rng = np.random.default_rng(0)
    x = rng.random((55_000, 6))
    y = friedman(x)
    x[[5, 700, 9000, 30_001, 44_444], [0, 1, 2, 2, 3]] = [1e3, -500, 40, 1e6, 77]
    with quietly():
        model = rp.fit(x[:54_000], y[:54_000] + rng.normal(size=54_000))
        assert rmse(model.predict(x[54_000:]), y[54_000:]) < 0.1


def test_a_hundred_runs_give_the_ishigami_function():
    runs = qmc.LatinHypercube(3, seed=0).random(100)
    x = np.pi * (2 * np.vstack([runs, np.random.default_rng(0).random((2000, 3))]) - 1)
    y = np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2
    with quietly():
        assert rmse(rp.fit(x[:100], y[:100]).predict(x[100:]), y[100:]) < 0.02 * y.std()


def test_concrete_does_not_weaken_with_age(data_dir):
    x, y = real(data_dir, "concrete")
    mixes = np.tile(np.median(x, axis=0), (363, 1))
    mixes[:, -1] = np.arange(3, 366)
    with quietly():
        strengths = rp.fit(x, y).predict(mixes)
    assert strengths.min() > 0 and (np.maximum.accumulate(strengths) - strengths).max() < 5


def test_what_cannot_be_done_is_refused():
    with pytest.raises(rp.RegpolyError, match="does not combine with degree"):
        fitted(TRAIN, terms="adaptive", degree=3)
    with quietly(), pytest.raises(rp.RegpolyError, match="no input varies"):
        rp.fit(np.ones((50, 2)), np.arange(50.0), terms="adaptive")


def test_many_small_effects_on_few_rows_are_not_cut_to_one_or_two():
    short = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(45, 15))
        model = rp.fit(x, x @ np.append(2.0, np.full(14, 0.35)) + rng.normal(0, 1, 45))
        short += len(model.coefficients()) <= 4
    assert short <= 2
