"""What holds of every fit: over each kind of axis, each loss and each source of rows."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from truth import rmse

import regpoly as rp

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")
NOISE, ROWS = 0.05, 400


def axis(name, rng):
    """The input, its part of the law, and the options."""
    u = rng.random(ROWS)
    days = np.sort(rng.integers(0, 1500, ROWS))
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    level = rng.integers(0, 3, ROWS)
    return {
        "number": (u, np.sin(6 * u), {}),
        "long tail": (np.exp(8 * u), 2 * u, {}),
        "log": (np.exp(8 * u), np.sin(4 * u), {"log": ["x"]}),
        "factor": (np.array(list("pqr"))[level], level**2 / 2, {}),
        "gap": (np.where(level == 0, np.nan, u), np.where(level == 0, 2, u), {}),
        "knot": (u, 3 * np.abs(u - 0.4), {"knots": {"x": [0.4]}}),
        "season": (dates, np.cos(2 * np.pi * days / 365.25), {}),
        "angle": (720 * u, np.sin(4 * np.pi * u), {"seasons": {"x": [360]}}),
    }[name]


AXES = ["number", "long tail", "log", "factor", "gap", "knot", "season", "angle"]
LOSSES = {
    "squared": {},
    "huber": {"loss": "huber"},
    "max": {"loss": "max"},
    "monotone": {"structure": rp.Structure(monotone={"z": "increasing"})},
    "link": {"link": "log"},
    "huber's link": {"loss": "huber", "link": "log"},
}


def case(name):
    rng = np.random.default_rng(0)
    x, part, options = axis(name, rng)
    z = rng.random(ROWS)
    truth = 3 + part + np.tanh(4 * z)
    table = pd.DataFrame({"x": x, "z": z, "y": truth + rng.uniform(-1.7, 1.7, ROWS) * NOISE})
    return table, truth, options


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", AXES)
def test_a_fit_is_right_certified_and_the_same_from_its_file_and_its_code(name, loss, tmp_path):
    table, truth, options = case(name)
    model = rp.fit(table, "y", **options, **LOSSES[loss])
    predicted = model.predict(table)
    assert model.info.certificate.optimal and rmse(predicted, truth) < 0.7 * NOISE
    assert model.info.train_rmse == pytest.approx(rmse(predicted, table.y), rel=1e-6)
    model.save(tmp_path / "model.json")
    loaded, code = rp.load(tmp_path / "model.json"), {}
    assert np.array_equal(loaded.interval(table), model.interval(table))
    assert loaded.summary().text() == model.summary().text()
    exec(loaded.export("python"), code)
    exported = code["predict"](table.x.to_numpy(), table.z.to_numpy())
    np.testing.assert_allclose(exported, predicted, atol=1e-7)
    up, down = (model.predict(table.assign(z=0.5 + step)) for step in (1e-6, -1e-6))
    slopes = np.asarray(model.gradient(table.assign(z=0.5)))[:, -1]
    np.testing.assert_allclose(slopes, (up - down) / 2e-6, atol=1e-4)
    assert loss != "monotone" or slopes.min() >= 0


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )  # fmt: skip
    with cluster, Client(cluster, set_as_default=False) as own:
        yield own


def awkward():
    """With subjects, a wild row, a marker and noise that grows."""
    rng = np.random.default_rng(0)
    site = np.repeat(np.arange(40), 15)
    table = pd.DataFrame({"x": rng.random(600), "z": rng.random(600), "site": site})
    y = np.exp(2 * table.x) * rng.normal(1, 0.05, 600) + table.z + rng.normal(0, 0.5, 40)[site]
    table = table.assign(
        y=y.mask(table.index == 77, 500), z=table.z.mask(table.index % 50 == 0, -999)
    )
    return table, None, {"groups": "site"}


@pytest.mark.parametrize("source", ["files", "dask"])
@pytest.mark.parametrize(
    ("name", "loss"),
    [*zip(AXES, [*LOSSES, *LOSSES], strict=False), ("awkward", "squared"), ("copies", "squared")],
)
def test_every_source_of_rows_gives_the_same_model(name, loss, source, tmp_path, request):
    table, _, options = awkward() if name == "awkward" else case(name.replace("copies", "number"))
    table = pd.concat([table] * (1 + (name == "copies")), ignore_index=True)
    options = options | LOSSES[loss]
    expected = rp.fit(table, "y", **options)
    if source == "dask":
        with request.getfixturevalue("client").as_current():
            found = rp.fit(dd.from_pandas(table, npartitions=3), "y", **options)
    else:
        for start in range(0, len(table), 150):
            table[start : start + 150].to_parquet(tmp_path / f"{start:04}.parquet", index=False)
        request.getfixturevalue("streamed")
        found = rp.fit(tmp_path, "y", **options)
    np.testing.assert_allclose(found.interval(table), expected.interval(table), atol=1e-4)
    assert found.info.cv_rmse == pytest.approx(expected.info.cv_rmse, rel=1e-3)


def test_groups_and_targets_each_get_what_they_would_alone():
    table, _, _ = case("number")
    table = table.assign(v=np.abs(table.x - 0.5) + table.y / 9, unit=np.tile(["a", "b"], ROWS // 2))
    models = rp.fit(table, ["y", "v"], by="unit")
    for (level, target), model in models.items():
        rows = table[table.unit == level]
        alone = rp.fit(rows, target, features=["x", "z"])
        np.testing.assert_allclose(model.predict(rows), alone.predict(rows), atol=1e-8)


def test_adaptive_terms_pass_through_a_point():
    table, truth, _ = case("number")
    structure = rp.Structure(through=[{"x": 0.0, "z": 0.0, "y": 3.0}])
    model = rp.fit(table, "y", structure=structure, terms="adaptive")
    assert model.predict({"x": [0.0], "z": [0.0]}) == pytest.approx(3, abs=1e-9)
    assert model.info.certificate.optimal and rmse(model.predict(table), truth) < 0.7 * NOISE
