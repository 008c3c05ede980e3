"""Counters, gaps, markers and wild rows."""

import numpy as np
import pandas as pd
import pytest
from truth import rmse

import regpoly as rp

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")


def rows(count, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(1, 3, (count, 3)), columns=list("abc"))
    return table.assign(y=law(table) + rng.normal(0, 0.1, count))


def law(table):
    return table.a**2 + np.sin(2 * table.b) + 0.3 * table.c


NEW = rows(1000, 1)


def test_a_counter_is_left_out_unless_it_is_named():
    table = rows(200).sort_values("y").assign(id=np.arange(1, 201))
    model = rp.fit(table, "y")
    assert model.features == ("a", "b", "c") and "'id'" in " ".join(model.info.reading.notes)
    assert "id" in rp.fit(table, "y", features=["id", "a"]).features


def test_no_row_is_lost_to_a_column_that_is_often_empty():
    table = rows(400)
    table = table.assign(c=table.c.where(np.arange(400) % 10 == 0))
    model = rp.fit(table, "y")
    assert model.info.rows == 400
    assert rmse(model.predict(NEW.assign(c=np.nan)), law(NEW.assign(c=2))) < 0.08
    with pytest.raises(rp.RegpolyError, match="'c'"):
        rp.fit(table, "y", degree=2)


def test_a_gap_that_means_something_is_learnt():
    table = rows(400)
    is_gap = np.arange(400) % 3 == 0
    model = rp.fit(table.assign(c=table.c.mask(is_gap), y=table.y + 2 * is_gap), "y")
    assert np.mean(model.predict(NEW.assign(c=np.nan)) - law(NEW)) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("column", ["b", "y"])
def test_a_marker_does_not_bend_the_fit(column):
    table = rows(400)
    table.loc[::25, column] = -999
    assert rmse(rp.fit(table, "y").predict(NEW), law(NEW)) < 0.05


@pytest.mark.parametrize("factor", [10, -1, 1000])
def test_mistyped_targets_are_discounted_and_listed(factor):
    table = rows(300)
    table.loc[[7, 150], "y"] *= factor
    with pytest.warns(rp.AdequacyWarning, match="2 rows far from all the others"):
        model = rp.fit(table, "y")
    assert len(model.info.discounted) == 2 and rmse(model.predict(NEW), law(NEW)) < 0.04
    assert not rp.fit(table, "y", degree=3).info.discounted


def test_a_long_tail_is_not_cut():
    rng = np.random.default_rng(0)
    table = rows(3000)
    table = table.assign(y=np.exp(table.a) * rng.lognormal(-0.5, 1.0, 3000))
    model = rp.fit(table, "y")
    assert not model.info.discounted
    assert model.predict(table).sum() == pytest.approx(table.y.sum(), rel=0.02)


@pytest.mark.parametrize("count", [2, 5, 60])
def test_a_gap_in_an_input_that_matters_is_as_uncertain_as_that_input(count, tmp_path):
    """With b unknown, y = sin(2a) + b is sin(2a) + ½, give or take b's deviation of 0.29."""
    held = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.random((1300, 2)), columns=["a", "b"])
        table["y"] = np.sin(2 * table.a) + table.b + rng.normal(0, 0.02, 1300)
        train, new = table[:300].assign(b=table.b.mask(table.index < count)), table[300:]
        rp.fit(train, "y").save(tmp_path / "model.json")
        model, gappy = rp.load(tmp_path / "model.json"), new.assign(b=np.nan)
        assert rmse(model.predict(gappy), np.sin(2 * new.a) + 0.5) < 0.5 / count**0.5
        assert rmse(model.predict(new), np.sin(2 * new.a) + new.b) < 0.007
        assert "where b is missing" in str(model.summary()) and model.info.wild is None
        held.append([new.y.between(*model.interval(rows)).mean() for rows in (gappy, new)])
        assert np.median(np.diff(model.interval(new), axis=0)) < 0.1
    assert (np.mean(held, axis=0) > 0.92).all()


def test_gaps_in_an_idle_input_add_no_noise():
    table = rows(400).assign(idle=np.where(np.arange(400) % 9, np.sin(np.arange(400)), np.nan))
    assert "where idle is missing" not in str(rp.fit(table, "y").summary())


def test_a_gap_in_a_factor_is_as_uncertain_as_its_levels():
    table = rows(1400).assign(kind=np.tile(["p", "q"], 700))
    table["y"] += 4 * (table.kind == "q")
    model = rp.fit(table[:400].assign(kind=table.kind.mask(table.index < 6)), "y")
    new = table[400:].assign(kind=None)
    assert new.y.between(*model.interval(new)).mean() > 0.9


@pytest.mark.parametrize("count", [1, 3])
def test_a_rare_level_is_neither_passed_over_nor_given_a_curve_of_its_own(count):
    held, widths = [], []
    for seed in range(8):
        table = rows(1200, seed).assign(kind=np.tile(["p", "q"], 600))
        table.loc[200 - count :, "kind"] = "r"
        table["y"] += table.a * (table.kind == "q") + 1.5 * (table.kind == "r")
        low, high = rp.fit(table[:200], "y").interval(table[200:])
        held.append(table.y[200:].between(low, high).mean())
        widths.append(np.median(high - low))
    assert np.mean(held) > 0.85 and max(widths) < 6


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_input_in_tiny_units_is_fitted_alike_and_quietly():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(1, 5, (2, 150))
    y = np.sin(3 * a) * b + rng.normal(0, 0.05, 150)
    usual, tiny = (rp.fit({"a": a * unit, "b": b, "y": y}, "y").info for unit in (1, 1e-27))
    assert tiny.cv_rmse == pytest.approx(usual.cv_rmse, rel=1e-6)
