"""Subjects that come as numbers, and what a model says of one that it has not met."""

import numpy as np
import pandas as pd
import pytest
from truth import covered, rmse

import regpoly as rp

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")


def visits(subjects, rows, noise=1.0, first=100, seed=0):
    """Subjects differ by 10, and each row by `noise` times a slope and an error."""
    rng = np.random.default_rng(seed)
    subject, dose = np.repeat(np.arange(subjects), rows), rng.random(subjects * rows)
    own = noise * (4 * dose + rng.normal(size=len(dose)))
    y = 60 + 10 * rng.normal(size=subjects)[subject] + own
    return pd.DataFrame({"patient": first + subject, "dose": dose, "y": y})


@pytest.mark.parametrize(("subjects", "rows"), [(30, 10), (80, 3), (300, 4)])
def test_numbered_subjects_are_fitted_as_named_ones_are(subjects, rows, tmp_path):
    table, strangers = visits(subjects, rows), visits(400, 2, first=5000, seed=1)
    model = rp.fit(table, "y")
    named = rp.fit(table.assign(patient="P" + table.patient.astype(str)), "y")
    assert rmse(model.predict(table), table.y) < 1.1
    assert model.info.cv_rmse == pytest.approx(named.info.cv_rmse, rel=0.05)
    assert rmse(model.predict(strangers), strangers.y) < 11.5
    assert 0.88 < covered(model, strangers, strangers.y).mean() < 0.995
    table.astype(float).to_csv(path := tmp_path / "visits.csv", index=False)
    np.testing.assert_allclose(model.predict(path), model.predict(table))


@pytest.mark.parametrize(
    "options",
    [
        {"features": ["patient", "dose"]},
        {"degree": 1},
        {"structure": rp.Structure(monotone={"Patient": "increasing"})},
    ],
)
def test_a_subjects_number_stays_a_number_where_it_is_asked_for(options):
    table = visits(30, 10).assign(y=lambda rows: rows.patient / 2 + rows.dose)
    model = rp.fit(table, "y", **options)
    assert model.predict({"patient": [110.5], "dose": [0.5]}) == pytest.approx(55.75)


def test_a_few_subjects_of_few_rows_keep_their_levels():
    table = visits(4, 4)
    assert rmse(rp.fit(table, "y").predict(table), table.y) < 2


def test_a_second_column_of_many_numbers_is_not_lost():
    table = visits(300, 4).assign(visit_id=np.tile(np.arange(150), 8))
    table["y"] += table.visit_id / 10
    model = rp.fit(table, "y")
    assert "visit_id" in model.features
    assert model.info.known_rmse < 1.2


def test_subjects_that_differ_are_no_lack_of_fit():
    table = visits(80, 4).assign(dose=np.tile([1.0, 2, 3, 4], 80))
    assert "not tested: the test does not hold" in str(rp.fit(table, "y").summary())


def test_a_measurement_that_is_only_called_id_stays_a_number():
    volts = np.tile(np.linspace(0, 1, 20), 3)
    table = {"Id": volts**2 + 0.05, "heat": np.repeat([1.0, 2, 3], 20)}
    model = rp.fit(table | {"y": 3 * table["Id"] + table["heat"]}, "y")
    assert model.predict({"Id": [0.5], "heat": [2]}) == pytest.approx(3.5)


@pytest.mark.parametrize("options", [{}, {"degree": 1, "alpha": 0}])
def test_the_interval_for_an_unseen_level_allows_for_how_levels_differ(options):
    def sites(table):
        return table.assign(site="S" + table.patient.astype(str)).drop(columns="patient")

    known, strangers = sites(visits(40, 10)), sites(visits(5, 1, first=5000, seed=1))
    model = rp.fit(known, "y", unknown="average", **options)
    between = (known.y - 4 * known.dose).groupby(known.site).mean().var()
    halves = np.ptp(model.interval(strangers), axis=0) / 2
    assert halves == pytest.approx(1.97 * np.sqrt(between * (1 + 1 / 40) + 1), rel=0.02)
    assert np.ptp(model.interval(known), axis=0).max() < 6


@pytest.mark.parametrize("seed", range(3))
def test_a_target_that_is_the_same_in_all_of_a_subjects_rows(seed):
    table = visits(80, 3, noise=0.0, seed=seed).sample(frac=0.7, random_state=0)
    model, strangers = rp.fit(table, "y"), visits(400, 1, noise=0.0, first=5000, seed=9)
    assert rmse(model.predict(table), table.y) < 1e-3
    assert model.info.known_rmse < 1e-3
    alone = (table.patient.value_counts() == 1).sum() / len(table)
    assert model.info.cv_rmse == pytest.approx(10 * alone**0.5, rel=0.5)
    assert "for a next row; " in str(model.summary())
    assert 0.88 < covered(model, strangers, strangers.y).mean() < 0.995


def test_an_amount_that_is_mostly_zero_and_its_flag_identify_no_subjects():
    rng = np.random.default_rng(0)
    amount = rng.integers(1, 60, 300) * (rng.random(300) < 0.4)
    table = pd.DataFrame({"amount": amount, "any": amount > 0, "age": rng.uniform(20, 60, 300)})
    table["y"] = table.age + 8 * rng.normal(size=60)[amount] + rng.normal(size=300)
    assert "told by amount, any" not in str(rp.fit(table, "y").equation())


def test_a_subject_beyond_the_others_is_scored_as_the_model_would_predict_it():
    def error(seed):
        rng = np.random.default_rng(seed)
        firm, x = np.repeat(np.arange(10), 60), rng.random(600)
        size = np.append(rng.random(540), rng.uniform(1.3, 1.5, 60))
        y = np.sin(9 * size) * np.cos(3 * x) + np.sqrt(size + 0.01) + np.tanh(12 * (size - 0.8))
        y += rng.normal(size=10)[firm] + 1e-4 * rng.normal(size=600)
        table = pd.DataFrame({"firm": firm, "size": size, "x": x, "y": y})
        return rp.fit(table, "y", groups="firm", terms="adaptive").info.new_rmse

    assert np.mean([error(seed) for seed in range(3)]) < 1.7


def test_shorter_models_report_the_error_that_new_subjects_show():
    rng = np.random.default_rng(0)
    firm, x = np.repeat(np.arange(1200), 20), rng.random((2, 24_000))
    y = 3 * np.sin(5 * x[0]) + 2 * x[0] * x[1] + rng.normal(size=1200)[firm]
    table = pd.DataFrame({"firm_id": firm, "a": x[0], "b": x[1], "y": y})
    table["y"] += 0.3 * rng.normal(size=len(y))
    model, strangers = rp.fit(table[:4000], "y", terms="adaptive"), table[4000:]
    assert "held-out RMSE for a new subject" in str(model.summary())
    for terms, promised in list(model.info.front)[::4]:
        shown = rmse(model.shortened(terms).predict(strangers), strangers.y)
        assert promised == pytest.approx(shown, rel=0.1)
    assert list(model.info.front)[-1].cv_rmse == model.info.new_rmse


def test_an_input_and_its_square_identify_no_subjects():
    rng = np.random.default_rng(0)
    years, other = rng.integers(0, 40, 600), rng.random(600)
    y = other + rng.normal(size=40)[years] + 0.3 * rng.normal(size=600)
    model = rp.fit({"years": years, "squared": years**2, "other": other, "y": y}, "y")
    assert "told by years, squared" not in str(model.equation())


def test_a_law_is_found_for_a_target_that_belongs_to_the_subject():
    rng = np.random.default_rng(0)
    town = rng.integers(0, 90, 250)
    size, age = rng.normal(size=(2, 90))[:, town]
    table = {"size": size, "age": age, "x": rng.random(250), "y": np.exp(11 + 0.4 * size)}
    model = rp.fit(table | {"y": table["y"].astype(np.float32)}, "y")
    new = {"size": [0.123], "age": [0.0], "x": [0.5]}
    assert model.predict(new) == pytest.approx(np.exp(11 + 0.4 * 0.123), rel=1e-6)


def test_rows_that_a_fit_meets_exactly_do_not_flatter_the_error_for_a_known_subject():
    rng = np.random.default_rng(0)
    table = visits(150, 16)
    served = rng.exponential(10, len(table)) * (rng.random(len(table)) < 0.05)
    table = table.assign(served=served, y=served / rng.integers(1, 4, len(table)))
    table["y"] += rng.normal(size=150)[table.patient - 100]
    model, rest = rp.fit(table[::2], "y"), table[1::2]
    assert model.info.known_rmse > rmse(model.predict(rest), rest.y) / 2


@pytest.mark.parametrize("option", [{"loss": "max"}, {"tolerance": 30}])
def test_an_option_that_gives_groups_no_effects_says_so(option):
    table = visits(20, 6)

    def says_so(model):
        return "no effects" in {finding.kind for finding in model.info.findings}

    bound, plain = (rp.fit(table, "y", groups="patient", **each) for each in (option, {}))
    assert says_so(bound) and rmse(bound.predict(table), table.y) > 5
    assert not says_so(plain) and rmse(plain.predict(table), table.y) < 1.1
    assert not says_so(rp.fit(table, "y", groups="patient", degree=1, **option))


@pytest.mark.parametrize("loss", ["huber", "max"])
def test_no_loss_fits_a_curve_to_the_numbers_of_subjects(loss):
    model = rp.fit(visits(150, 4), "y", loss=loss)
    assert np.ptp(model.predict({"patient": [0, 500, 9000], "dose": [0.5] * 3})) == 0
