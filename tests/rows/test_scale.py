"""The same answer from an array, from files and from a cluster."""

import socket
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from truth import command, surface

import regpoly as rp
from regpoly.rows import kept, loading
from regpoly.rows.opening import dataset
from regpoly.rows.request import ColumnChoices
from regpoly.support import progress
from regpoly.tables import open_table, text

OPTIONS = {"weights": "w", "degree": [1, 2, 3]}
CUTS = [0, 0, 1234, 1235, 4000, 4000, 6000]


@pytest.fixture(scope="module")
def frame():
    x, y = surface(6000)
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(x, columns=list("abc")).assign(
        kind=np.where(np.arange(6000) > 5800, "late", rng.choice(["p", "q"], 6000)),
        w=rng.integers(0, 4, 6000),
        g=[f"g{i}" for i in rng.integers(0, 30, 6000)],
        y=y,
    )
    frame.loc[[5, 4500], "b"] = np.nan
    return frame


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):  # fmt: skip
        yield client


@pytest.fixture
def streamed(monkeypatch):
    monkeypatch.setattr(loading, "MAX_KEPT_BYTES", 0)
    monkeypatch.setattr(kept, "MAX_KEPT_BYTES", 0)
    monkeypatch.setattr(kept, "MAX_SCRATCH_BYTES", 0)


def parts(frame):
    return [frame[start:stop] for start, stop in pairwise(CUTS)]


def written(frame, folder, suffix):
    for number, part in enumerate(parts(frame)):
        write = part.to_csv if suffix == "csv" else part.to_parquet
        write(folder / f"part{number}.{suffix}", index=False)
    return folder


def fitted(data, **options):
    with pytest.warns(rp.RegpolyWarning, match="2 rows of 6,000"):
        return rp.fit(data, "y", features=["a", "b", "c", "kind"], **OPTIONS | options)


def assert_same(model, expected, frame):
    own, other = model.info, expected.info
    assert (own.rows, own.degree, own.penalty) == (other.rows, other.degree, other.penalty)
    assert own.alpha == pytest.approx(other.alpha, rel=1e-10)
    errors = [info.search.results()["mean_mse"] for info in (own, other)]
    np.testing.assert_allclose(*errors, rtol=1e-8)
    used = frame[frame["w"] > 0].dropna()
    np.testing.assert_allclose(model.predict(used), expected.predict(used), atol=1e-8)


@pytest.mark.parametrize("options", [{}, {"groups": "g"}, {"time_ordered": True}, {"alpha": 0}])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_streamed_files(frame, tmp_path, suffix, options, request):
    expected = fitted(frame, **options)
    request.getfixturevalue("streamed")
    assert_same(fitted(written(frame, tmp_path, suffix), **options), expected, frame)


@pytest.mark.parametrize("options", [{}, {"groups": "g"}, {"alpha": 0}])
def test_a_dask_frame(frame, client, options):
    lazy = dd.from_map(lambda part: part, parts(frame), meta=frame[:0])
    model = fitted(lazy, **options)
    assert_same(model, fitted(frame, **options), frame)
    predictions = model.predict(lazy[lazy["w"] > 0].dropna())
    assert isinstance(predictions, dd.Series)
    np.testing.assert_allclose(predictions.compute(), model.predict(frame[frame["w"] > 0].dropna()))


def test_dask_arrays(client):
    x, y = surface(5000)
    lazy = da.from_array(x, chunks=((1700, 0, 3300), 2))
    fit = rp.PolynomialRegressorCV([2, 3]).fit(lazy, da.from_array(y, chunks=999))
    assert isinstance(fit.predict(lazy), da.Array)
    expected = rp.PolynomialRegressorCV([2, 3]).fit(x, y).predict(x)
    np.testing.assert_allclose(fit.predict(lazy).compute(), expected, atol=1e-8)
    with pytest.raises(rp.RegpolyError, match="stay with the workers"):
        rp.PolynomialRegressor(solver="sgd").fit(lazy, y)


def test_the_command_on_a_scheduler(frame, client, tmp_path):
    (tmp_path / "in").mkdir()
    flags = "--target y --features a,b,c,kind --weights w --degree 1-3 -o m.json --report r.html"
    line = ["fit", written(frame, tmp_path / "in", "parquet"), *flags.split()]
    line += ["--scheduler", client.scheduler.address]
    assert command(*line, cwd=tmp_path).returncode == 0
    assert_same(rp.load(tmp_path / "m.json"), fitted(frame), frame)

    (tmp_path / "m.json").unlink()
    damaged = tmp_path / "in" / "part3.parquet"
    content = damaged.read_bytes()
    # The footer stays whole, so it is a worker that meets the ruined page header.
    damaged.write_bytes(content[:4] + bytes(5000) + content[5004:])
    run = command(*line, cwd=tmp_path)
    assert run.returncode == 1 and "part3.parquet" in run.stderr and "Traceback" not in run.stderr
    assert not (tmp_path / "m.json").exists()


def test_killing_a_worker_in_mid_fit_changes_nothing(frame, client, tmp_path):
    pieces, flag = parts(frame), tmp_path / "killed"

    def load(number):
        import os

        # The first worker to read this partition for a second time dies with the task in hand.
        if number == 3 and (tmp_path / "seen").exists() and not flag.exists():
            flag.touch()
            os.kill(os.getpid(), 9)
        if number == 3:
            (tmp_path / "seen").touch()
        return pieces[number]

    model = fitted(dd.from_map(load, range(len(pieces)), meta=frame[:0]))
    assert flag.exists()
    assert_same(model, fitted(frame), frame)


def test_an_unreachable_scheduler(frame, tmp_path):
    frame.to_csv(tmp_path / "t.csv", index=False)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        run = command(
            "fit", "t.csv", "--target", "y", "-o", "m", "--scheduler", address, cwd=tmp_path
        )
    assert run.returncode == 1 and f"cannot reach a Dask scheduler at {address}" in run.stderr
    assert "Traceback" not in run.stderr and not (tmp_path / "m").exists()


def test_a_file_that_changes_between_passes(frame, tmp_path, streamed, monkeypatch):
    path = written(frame, tmp_path, "csv") / "part3.csv"

    class Meddler(progress.Listener):
        def stage(self, what, expected_rows=None):
            if what.startswith("Summarising"):
                frame[:-1].to_csv(path, index=False)

    monkeypatch.setattr(progress, "listener", Meddler())
    with pytest.raises(rp.RegpolyError, match=r"part3\.csv.*changed"):
        rp.fit(tmp_path, "y")


class Counter(progress.Listener):
    def __init__(self):
        self.stages = []

    def stage(self, what, expected_rows=None):
        self.stages.append([what, []])

    def advance(self, rows):
        self.stages[-1][1].append(rows)


@pytest.mark.parametrize("scheduler", ["threads", None])
def test_dask_reports_the_rows_of_each_piece(frame, client, monkeypatch, scheduler):
    monkeypatch.setattr(progress, "listener", counter := Counter())
    lazy = dd.from_map(lambda part: part, parts(frame), meta=frame[:0])
    with dask.config.set(scheduler=scheduler or client):
        model = fitted(lazy)
    assert sum(dict(counter.stages)["Reading"]) == len(frame)
    passes = [sum(rows) for what, rows in counter.stages if what.startswith("Summarising")]
    assert passes and set(passes) == {model.info.rows}


def test_one_text_file_is_shared_among_the_workers(frame, client, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_SIZE", 20_000)
    monkeypatch.setattr(text, "PIECE_SIZE", 100_000)
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    assert len(open_table(path).pieces()) > 3
    expected = fitted(frame)
    monkeypatch.setattr(progress, "listener", counter := Counter())
    model = fitted(path, scheduler=client.scheduler.address)
    assert_same(model, expected, frame)
    assert sum(dict(counter.stages)["Reading"]) == len(frame)
    assert "line 7, line 4502 of" in " ".join(model.info.warnings)


def test_rows_on_a_cluster_are_placed_and_filled(frame, client):
    lazy = dd.from_map(lambda part: part, parts(frame), meta=frame[:0])
    with dataset(lazy, ["y", "c"], ColumnChoices(features=["b"], missing="fill")) as data:
        sample = data.rows.sample(100)
        np.testing.assert_array_equal(sample.others[0], frame["c"][sample.positions()])
        assert data.place(4001) == "row 1 of partition 5"
        assert data.columns[0].fill == frame["b"].median()


def test_the_estimators_keep_a_dask_frames_categories(frame, client):
    x = frame[["a"]].assign(lot=pd.Categorical(np.arange(6000) % 3))
    lazy = dd.from_pandas(x.assign(y=frame["y"]), npartitions=3)
    fit = rp.PolynomialRegressor(2).fit(lazy[["a", "lot"]], lazy["y"])
    assert fit.model_.columns[1].levels == ("0", "1", "2")
    expected = rp.PolynomialRegressor(2).fit(x, frame["y"]).predict(x)
    np.testing.assert_allclose(fit.predict(lazy[["a", "lot"]]).compute(), expected, atol=1e-9)
