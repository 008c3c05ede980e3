"""Samples of rows: nested, even, the same however the rows come, and fetched in one pass."""

import numpy as np
import pandas as pd
import pytest

import regpoly as rp
from regpoly.rows.batches import Batch, HeldRows, Rows
from regpoly.rows.opening import dataset
from regpoly.rows.request import ColumnChoices
from regpoly.search.folds import folds_for
from regpoly.search.rare_levels import with_every_level
from regpoly.solvers.samples import Samples
from regpoly.spec import Spec
from regpoly.summary.store import Summaries

ROWS = 30_000


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x = rng.random(ROWS)
    return pd.DataFrame({"x": x, "y": np.sin(9 * x) + rng.normal(0, 0.1, ROWS)})


@pytest.fixture
def path(table, tmp_path, streamed):
    table.to_parquet(tmp_path / "rows.parquet", row_group_size=7_001)
    return tmp_path / "rows.parquet"


@pytest.fixture
def passes(monkeypatch):
    made, reduce = [], Rows.reduce

    def counted(rows, work, merge, what):
        made.extend([what] * (rows.count == ROWS))
        return reduce(rows, work, merge, what)

    monkeypatch.setattr(Rows, "reduce", counted)
    return made


def test_a_sample_is_even_holds_the_smaller_ones_and_is_that_of_the_file(table, path, passes):
    held, smaller = HeldRows(Batch(table[["x"]].to_numpy(), table["y"].to_numpy())), []
    with dataset(path, "y", ColumnChoices()) as streamed:
        for most in (100, 1_000, 20_000, ROWS):
            rows = held.sample(most).positions()
            assert most - 3 <= len(rows) <= most and np.diff(rows).max() < 2 * ROWS / most + 1
            assert np.isin(smaller, rows).all()
            # It meets each phase of a period more evenly than rows drawn at random would.
            for period in (7, 13):
                assert np.ptp(np.bincount(rows % period)) < 2 * (most / period) ** 0.5
            np.testing.assert_array_equal(streamed.rows.sample(most).y, table["y"][rows])
            smaller = rows
    assert passes.count("Sampling") == 1


@pytest.mark.parametrize(
    "options",
    [
        {"cv": 4},
        {"cv": 3, "time_ordered": True},
        {"cv": [(np.arange(9_000), np.arange(20_000, 29_000)), (np.arange(5, ROWS), [1])]},
    ],
)
def test_a_sampled_row_is_in_its_own_fold_and_no_fold_is_left_empty(table, options):
    with dataset(table, "y", ColumnChoices()) as data:
        folds, whole = folds_for(data, Spec(**options)), data.rows.held("a test")
        members = folds.members(whole)
        parts = Samples(Summaries(data, folds, True), 500).of(range(len(members)))
    for rows, part in zip(members, parts, strict=True):
        assert len(part) and np.isin(part.y, whole.y[rows]).all()
        assert abs(len(part) - len(rows) * 500 / ROWS) < 40


def test_a_level_of_little_weight_adds_only_a_few_rows_to_the_sample(table):
    is_faint = np.arange(ROWS) % 2 == 0
    table = table.assign(lot=np.where(is_faint, "a", "b"), w=np.where(is_faint, 1e-9, 1.0))
    with dataset(table, "y", ColumnChoices(weights="w")) as data:
        rows = with_every_level(data, 1_000).positions()
    assert 1_000 < len(set(rows)) == len(rows) <= 1_010


def test_a_response_surface_takes_six_passes_after_the_first(passes, streamed):
    rng = np.random.default_rng(0)
    x = rng.random((ROWS, 5))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 10 * x[:, 3] + rng.normal(size=ROWS)
    model = rp.fit(pd.DataFrame(x, columns=list("abcde")).assign(y=y), "y")
    assert model.info.term_source == "adaptive" and len(model.info.front) > 1
    assert len(passes) <= 6 and "Sampling" in passes


def test_a_line_in_a_logarithm_is_found_in_more_rows_than_the_pilot_has(table):
    x, noise = 1 + 9 * table["x"], np.random.default_rng(1).normal(0, 0.1, ROWS)
    model = rp.fit({"x": x, "y": 2 * np.log(x) - 1 + noise}, "y")
    assert "log(x)" in model.equation() and len(model.coefficients()) == 2
