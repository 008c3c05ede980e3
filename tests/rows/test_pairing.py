"""Inputs and targets that are separate Dask collections keep their rows together."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client

import regpoly as rp

RNG = np.random.default_rng(0)
RUNS = pd.DataFrame({"k": RNG.integers(0, 20, 400), "x": RNG.random(400), "z": RNG.random(400)})
RUNS["y"] = 1 + 4 * RUNS.x
LOTS = pd.DataFrame({"k": range(20), "lot": range(20)})
REORDERINGS = {
    "shuffle": lambda frame: frame.shuffle("k"),
    "merge": lambda frame: frame.merge(dd.from_pandas(LOTS, 4), on="k", broadcast=False),
    "sort": lambda frame: frame.sort_values("k"),
    "index": lambda frame: frame.set_index("k"),
}


def slope(x, y):
    return rp.PolynomialRegressor(1).fit(x, y).coef_[0]


@pytest.mark.parametrize("reordered", REORDERINGS.values(), ids=REORDERINGS)
def test_columns_of_a_reordered_frame(reordered):
    frame = reordered(dd.from_pandas(RUNS, 4))
    assert slope(frame[["x"]], 2 * frame["y"]) == pytest.approx(8)


def test_a_shuffle_between_workers():
    with Client(processes=False, n_workers=1, dashboard_address=None):
        for method in ("p2p", "disk"):
            with dask.config.set({"dataframe.shuffle.method": method}):
                frame = dd.from_pandas(RUNS, 4).shuffle("k")
                assert slope(frame[["x"]], frame["y"]) == pytest.approx(4)


def test_rows_that_cannot_be_paired_are_refused():
    plain = dd.from_pandas(RUNS, 4)
    frame = plain.shuffle("k")
    for x, y in (
        (frame[["x"]], plain["y"]),
        (frame[["x"]], RUNS.y.to_numpy()),
        (frame[["x"]].to_dask_array(), frame["y"].to_dask_array()),
    ):
        with pytest.raises(rp.RegpolyError, match=r"cannot be paired.*persist"):
            slope(x, y)
    held = frame.persist()
    assert slope(held[["x"]].to_dask_array(), held["y"].to_dask_array()) == pytest.approx(4)
    both = frame[["x", "y"]].to_dask_array(lengths=True)
    assert slope(both[:, :1], both[:, 1]) == pytest.approx(4)
    whole = dd.from_pandas(RUNS, 1)
    with pytest.raises(rp.RegpolyError, match="different orders"):
        slope(whole.sort_values("x")[["x"]], whole["y"])


def test_columns_of_parquet_files(tmp_path):
    dd.from_pandas(RUNS, 8).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    assert slope(frame[["x"]], frame["y"]) == pytest.approx(4)
    model = rp.PolynomialRegressor(1).fit(frame[["x", "z"]], frame["y"])
    assert model.coef_ == pytest.approx([4, 0], abs=1e-9)
