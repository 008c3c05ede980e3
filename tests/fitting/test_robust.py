"""Readings that are wild only beside their own subject's, by default and under Huber's loss."""

import numpy as np
import pandas as pd
import pytest
from truth import covered, rmse

import regpoly as rp

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")


def visits(subjects, rows, wild, seed=0, sizes=(20, 50)):
    """Subjects differ by 15 and rows by 1. With the true means, and the rows that were raised."""
    rng = np.random.default_rng(seed)
    subject, dose = np.repeat(np.arange(subjects), rows), 4 * rng.random(subjects * rows)
    means = 100 + 6 * dose - 0.7 * dose**2 + 15 * rng.normal(size=subjects)[subject]
    y, raised = rng.normal(means), rng.choice(len(dose), wild, replace=False)
    y[raised] += rng.uniform(*sizes, wild)
    return pd.DataFrame({"patient": subject, "dose": dose, "y": y}), means, set(raised.tolist())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("wild", [0, 1, 4])
def test_the_default_finds_what_the_spread_of_subjects_hides(wild, seed):
    table, means, raised = visits(150, 4, wild, seed)
    model = rp.fit(table, "y")
    assert {row.row for row in model.info.discounted} == raised
    assert rmse(model.predict(table), means) < 0.6


def test_one_wild_row_in_the_sample_does_not_condemn_its_subjects_others():
    table, _, raised = visits(3000, 8, 40)
    assert {row.row for row in rp.fit(table, "y").info.discounted} <= raised


def test_hubers_fit_and_effects_are_stationary_on_the_raw_rows():
    table, _, raised = visits(100, 6, 40)
    model = rp.fit(table, "y", groups="patient", loss="huber", noise="constant", link="identity")
    info, residuals = model.info, (table.y - model.predict(table)).to_numpy()
    assert info.certificate.optimal and info.loss == "huber" and not info.alpha
    assert info.huber.threshold == pytest.approx(1.345, rel=0.1)
    pulls = np.clip(residuals, -info.huber.threshold, info.huber.threshold)
    np.testing.assert_allclose(pulls @ np.vander(table.dose / 4, 3) / len(table), 0, atol=1e-3)
    # Each subject's pull is balanced by that of one normal prior on its effect.
    effects = (model.predict(table) - model.predict(table.assign(patient=-1)))[::6]
    totals = np.bincount(table.patient, pulls)
    precision = totals @ effects / (effects @ effects)
    assert precision == pytest.approx(1 / 15**2, rel=0.4)
    np.testing.assert_allclose(totals, precision * effects, atol=0.03)
    beyond = np.flatnonzero(np.abs(residuals) > info.huber.threshold)
    assert {row.row for row in info.discounted} == set(beyond) and info.huber.count == len(beyond)
    assert {row.row for row in info.discounted[:40]} == raised
    assert info.discounted[0].residual == pytest.approx(residuals.max())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"groups": "patient"},
        {"terms": "adaptive"},
        {"structure": rp.Structure(monotone={"dose": "increasing"})},
        {"structure": rp.Structure(max_terms=2)},
    ],
)
def test_hubers_loss_predicts_known_subjects_through_many_wild_rows(options, tmp_path):
    table, means, _ = visits(120, 8, 60, seed=1, sizes=(8, 40))
    model = rp.fit(table, "y", loss="huber", **options)
    assert model.info.certificate.optimal and rmse(model.predict(table), means) < 0.6
    assert 0.92 < covered(model, table, np.random.default_rng(0).normal(means)).mean() < 0.99
    assert 0.9 < model.info.known_rmse < 1.3 and "for a new subject" in str(model.summary())
    model.save(path := tmp_path / "model.json")
    np.testing.assert_array_equal(rp.load(path).predict(table), model.predict(table))


def test_hubers_effects_multiply_under_a_log_link():
    table, means, _ = visits(60, 8, 20)
    table["y"] = np.exp(table.y / 15)
    model = rp.fit(table, "y", loss="huber")
    assert model.info.certificate.optimal
    assert rmse(15 * np.log(model.predict(table)), means) < 0.6
    worst = model.info.discounted[0]
    assert worst.residual == pytest.approx((table.y - model.predict(table))[worst.row])


def test_hubers_effects_do_not_depend_on_the_batches(streamed, tmp_path):
    table = visits(60, 6, 20)[0]
    whole = rp.fit(table, "y", groups="patient", loss="huber")
    for at in range(0, 360, 50):
        table[at : at + 50].to_parquet(tmp_path / f"{at:03}.parquet")
    pieces = rp.fit(sorted(tmp_path.iterdir()), "y", groups="patient", loss="huber")
    np.testing.assert_allclose(pieces.predict(table), whole.predict(table), rtol=1e-6)
    assert pieces.info.huber.rows == whole.info.huber.rows


def test_a_fit_beside_subjects_that_has_not_settled_names_the_loss(monkeypatch):
    monkeypatch.setattr("regpoly.fitting.reweighting._MOST_STEPS", 1)
    with pytest.warns(rp.RegpolyWarning, match="had not settled.*Huber's loss closes in slowly"):
        model = rp.fit(visits(40, 6, 8)[0], "y", groups="patient", loss="huber")
    assert not model.info.certificate.optimal


@pytest.mark.parametrize("shape", [(100, 4, 20), (20, 10, 15)])
def test_hubers_threshold_is_the_noises_though_half_a_subjects_rows_are_wild(shape):
    """Where the wild half lies nearer to the other subjects, it may pass for the sound one."""
    fits = (rp.fit(visits(*shape, k)[0], "y", groups="patient", loss="huber") for k in range(11))
    assert sum(abs(fit.info.huber.threshold / 1.345 - 1) > 0.2 for fit in fits) <= 1
