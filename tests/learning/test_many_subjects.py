"""More subjects than a pilot's sample can meet, each with a few rows."""

import numpy as np
import pandas as pd
import pytest
from learning.test_panels import fit_and_rest, log_error, panel
from truth import covered, rmse

import regpoly as rp
from regpoly.rows.opening import from_xy
from regpoly.rows.sampling import by_subject

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")


def visits(sizes, multiply=False):
    """In order of patient, with one visit more of each. `sd` is the noise's deviation."""
    rng = np.random.default_rng(len(sizes))
    patient = np.repeat(np.arange(len(sizes)), np.add(sizes, 1))
    dose, effects = rng.uniform(0, 4, len(patient)), rng.normal(size=len(sizes))[patient]
    curve = 4 * dose - 0.8 * dose**2
    mean = np.exp(3 + curve / 10 + 1.5 * effects) if multiply else 70 + curve + 8 * effects
    sd = mean / 10 if multiply else 1.0
    y = mean + sd * rng.normal(size=len(mean))
    table = pd.DataFrame({"patient": patient, "dose": dose, "y": y, "mean": mean, "sd": sd})
    is_next = ~table.duplicated("patient", keep="last")
    return table[~is_next].reset_index(drop=True), table[is_next]


def fitted(table, **options):
    return rp.fit(table, "y", features=["dose"], **{"groups": "patient"} | options)


def error(model, rows):
    """In deviations of the noise. The mean of n rows has 1/√n."""
    return rmse(model.predict(rows) / rows.sd, rows["mean"] / rows.sd)


@pytest.mark.parametrize(("patients", "rows"), [(8000, 5), (30_000, 2)])
def test_each_has_an_effect_and_an_interval_that_holds(patients, rows):
    table, rest = visits([rows] * patients)
    model = fitted(table)
    assert error(model, rest) == pytest.approx(rows**-0.5, rel=0.05)
    for later in (rest, rest.assign(patient=-1)):
        assert covered(model, later, later.y).mean() == pytest.approx(0.95, abs=0.015)
    assert not model.info.discounted and not model.noise


def test_a_column_of_names_needs_no_option():
    table, rest = visits([2] * 15_000)
    model = rp.fit(table, "y", exclude=["mean", "sd"])
    assert error(model, rest) == pytest.approx(0.5**0.5, rel=0.05)


def test_past_the_limit_a_note_says_that_there_are_no_effects():
    model = fitted(visits([2] * 100_001)[0])
    assert any("no effects of their own past 100,000" in note for note in model.info.notes)


@pytest.mark.parametrize("multiply", [False, True])
def test_wild_rows_are_found_in_subjects_that_the_pilot_never_met(multiply):
    table, rest = visits([5] * 8000, multiply)
    wrong = np.arange(7, len(table), 331)
    table.loc[wrong, "y"] += np.linspace(60, 150, len(wrong)) * table.sd[wrong]
    model = fitted(table)
    assert sorted(wild.row for wild in model.info.discounted) == wrong.tolist()
    assert error(model, rest) == pytest.approx(5**-0.5, rel=0.05)


def test_huber_gets_the_noise_of_the_sound_rows():
    table, rest = visits([5] * 8000)
    table.loc[::23, "y"] += 30
    model = fitted(table, loss="huber")
    assert model.info.residual_sd == pytest.approx(1, rel=0.1) and error(model, rest) < 0.6


def test_giants_and_lone_rows_are_not_wild_and_widen_no_other_interval():
    table, rest = visits([5] * 8000 + [1] * 2000)
    for rows in (table, rest):
        rows.loc[rows.patient.isin(range(3, 8000, 997)), ["y", "mean"]] += 600
    model = fitted(table)
    assert not model.info.discounted
    assert covered(model, rest, rest.y).mean() == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("seed", [0, 2])
def test_the_smallest_and_the_largest_firms_are_as_right_as_the_rest(seed):
    model, rest = fit_and_rest(panel(6000, 6, 2.0, seed))
    ordered = rest.sort_values("mean")
    assert max(log_error(model, rows) for rows in (ordered[:30], ordered, ordered[-30:])) < 0.08
    assert not model.info.discounted


def test_a_sample_keeps_small_subjects_whole_and_gives_every_row_one_chance():
    sizes = [4] * 5000 + [40] * 500 + [20_000]
    groups = np.repeat(np.arange(len(sizes)), sizes)
    x = np.arange(len(groups), dtype=float)
    sample = by_subject(from_xy(x, x, groups=groups), 6000)
    counts = np.bincount(sample.groups.astype(int))
    assert set(counts[:5000]) == {0, 4} and set(counts[5000:5500]) <= {0, *range(6, 11)}
    thirds = np.add.reduceat(counts, [0, 5000, 5500])
    np.testing.assert_allclose(thirds, 2000, rtol=0.03)
    np.testing.assert_array_equal(sample.positions(), sample.y)


@pytest.mark.parametrize("loss", ["squared", "huber"])
@pytest.mark.parametrize("reading", [1e12, 9.9e37])
def test_an_overflow_hides_no_subject_and_brings_no_link(reading, loss):
    table, rest = visits([6] * 40)
    table.loc[[5, 77], "y"] = reading, reading / 3
    model = fitted(table, loss=loss)
    assert model.link.name == "identity" and error(model, rest) < 0.6


@pytest.mark.parametrize("groups", ["patient", None])
def test_a_name_among_the_numbers_of_subjects_is_one_more_name(groups, tmp_path):
    table, rest = (
        rows.assign(patient=rows.patient.astype(str).replace("7", "7a"))
        for rows in visits([4] * 150)
    )
    table.to_csv(path := tmp_path / "visits.csv", index=False)
    model = rp.fit(path, "y", exclude=["mean", "sd"], groups=groups)
    assert "7a" in model.effects.levels and error(model, rest) < 0.6


def test_partitions_give_the_fit_that_a_frame_does():
    frames = pytest.importorskip("dask.dataframe")
    table, rest = visits([4] * 5000)
    table.loc[::997, "y"] += 60
    whole, parted = fitted(table), fitted(frames.from_pandas(table, npartitions=7))
    assert len(parted.info.discounted) == len(whole.info.discounted) == 21
    np.testing.assert_allclose(parted.predict(rest), whole.predict(rest), rtol=1e-8)


@pytest.mark.parametrize("others", [[], ["kind", "z"]])
def test_a_few_wild_rows_bring_no_link_and_no_false_ones(others):
    table = visits([3] * 12_000)[0]
    table.loc[::1500, "y"] += 70
    table["kind"] = np.where(table.patient % 4000 == 7, "c", np.where(table.patient % 2, "a", "b"))
    table["z"] = np.where(table.index % 7, table.index % 11, np.nan)
    model = rp.fit(table, "y", features=["dose", *others], groups="patient")
    assert model.link.name == "identity" and len(model.info.discounted) == 24
