"""Many subjects, each measured again and again, whose effects add or multiply."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from truth import covered, rmse

import regpoly as rp

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")


def panel(firms, months, spread=None, seed=0):
    """Effects add, or multiply with this deviation of their logarithms. `mean` is the truth."""
    rng = np.random.default_rng(seed)
    firm, month = np.tile(np.arange(firms), months), np.repeat(np.arange(months), firms)
    x, effects, noise = rng.random(len(firm)), rng.normal(size=firms), rng.normal(size=len(firm))
    curve = 2 * np.sin(3 * x) + month / months
    if spread is None:
        mean = 20 + curve + 5 * effects[firm]
        y = mean + 0.5 * noise
    else:
        mean = np.exp(3 + curve / 3 + spread * effects[firm])
        y = mean * (1 + 0.1 * noise)
    names = np.char.add("firm ", firm.astype(str))
    return pd.DataFrame({"firm": names, "month": month, "x": x, "y": y, "mean": mean})


def fit_and_rest(table, **options):
    is_kept = np.random.default_rng(1).random(len(table)) < 0.8
    return rp.fit(table[is_kept], "y", exclude=["mean"], **options), table[~is_kept]


def log_error(model, rows):
    return rmse(np.log(model.predict(rows)), np.log(rows["mean"]))


@pytest.mark.parametrize(("firms", "months"), [(150, 8), (2000, 10)])
def test_the_error_for_a_known_subject_is_the_one_that_its_next_rows_show(firms, months):
    model, rest = fit_and_rest(panel(firms, months))
    assert model.info.cv_rmse == pytest.approx(rmse(model.predict(rest), rest.y), rel=0.1)
    assert model.info.new_rmse == pytest.approx(5, rel=0.15)


@pytest.mark.parametrize("spread", [None, 1.0])
def test_forecasts_for_known_subjects_are_validated_with_their_effects(spread):
    table = panel(150, 30, spread)
    table["month"] = pd.date_range("2020-01-01", periods=30, freq="MS")[table.month]
    past, future = table[: 150 * 24], table[150 * 24 :]
    model = rp.fit(past, "y", exclude=["mean"])
    assert "forward" in model.info.search.description
    assert model.info.cv_rmse == pytest.approx(rmse(model.predict(future), future.y), rel=0.3)
    low, high = model.interval(future)
    noise = 0.5 if spread is None else 0.1 * future["mean"]
    assert covered(model, future, future.y).mean() > 0.92
    assert np.median((high - low) / (3.92 * noise)) < 1.2


@pytest.mark.parametrize(("firms", "months"), [(150, 10), (1500, 14)])
@pytest.mark.parametrize("spread", [0.4, 2.0])
def test_effects_that_multiply_are_right_for_the_small_and_the_large(firms, months, spread):
    model, rest = fit_and_rest(table := panel(firms, months, spread))
    assert model.link.name == "log" and model.info.certificate.optimal
    assert log_error(model, rest) < 0.05
    is_small = rest["mean"] < rest["mean"].median()
    for rows in (rest[is_small], rest[~is_small]):
        assert 0.9 < covered(model, rows, rows.y).mean() < 0.99
    strangers = model.predict(table.assign(firm="another"))
    assert strangers.mean() == pytest.approx(table["mean"].mean(), rel=0.1)


def test_subjects_whose_shares_lie_near_either_end_get_the_logit():
    table = panel(150, 10, 3.0)
    logits = np.log(table["mean"]) - 3
    table["mean"], table["y"] = expit(logits), expit(logits + np.log(table.y / table["mean"]))
    model, rest = fit_and_rest(table)
    assert rmse(logit(model.predict(rest)), logit(rest["mean"])) < 0.06
    assert model.predict(table.assign(firm="")).mean() == pytest.approx(table.y.mean(), rel=0.03)


def test_subjects_that_nobody_named_are_found_where_their_effects_multiply():
    table, rng = panel(120, 16, 3.0), np.random.default_rng(2)
    for name in ("size", "age"):
        table[name] = np.tile(rng.random(120).round(3), 16)
    is_new = np.tile(np.arange(120) >= 60, 16)
    model, rest = fit_and_rest(table[~is_new].drop(columns="firm"))
    assert log_error(model, rest) < 0.05
    # Their size and age say nothing of them, so all new ones get about the same.
    assert np.log(model.predict(table[is_new])).std() < 1


def test_a_giant_among_the_subjects_is_not_wild_and_a_mistyped_row_is():
    table = panel(150, 12, 0.4)
    table.loc[table.firm == "firm 7", ["y", "mean"]] *= 1000
    table.loc[500, "y"] *= 30
    model = rp.fit(table, "y", exclude=["mean"])
    assert [wild.row for wild in model.info.discounted] == [500]
    assert log_error(model, table) < 0.05


def test_a_target_that_never_changes_is_its_own_forecast():
    table = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=40), "y": 7.5})
    assert rp.fit(table, "y").predict(table) == pytest.approx(7.5)


def test_a_shortened_model_allows_for_the_effects_that_it_lets_go(tmp_path):
    model, rest = fit_and_rest(panel(150, 8, 1.0))
    model.shortened(2).save(tmp_path / "short.json")
    assert 0.9 < covered(rp.load(tmp_path / "short.json"), rest, rest.y).mean() < 0.995


def test_a_factor_of_many_levels_combines_with_a_direction():
    rising = rp.Structure(monotone={"month": "increasing"})
    model, rest = fit_and_rest(panel(150, 8), structure=rising)
    assert rmse(model.predict(rest), rest["mean"]) < 0.3
    assert (np.diff(model.predict({"firm": "firm 3", "x": 0.5, "month": range(8)})) >= 0).all()


def test_subjects_too_many_for_effects_still_give_their_mean():
    table = panel(10_100, 3, 1.0)
    model = rp.fit(table, "y", exclude=["mean"], groups="firm", link="log")
    assert model.predict(table).mean() == pytest.approx(table["mean"].mean(), rel=0.05)
