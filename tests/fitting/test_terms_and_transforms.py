"""Listed terms, blocks, mixtures and transforms, against statsmodels and published values."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from truth import command, quietly, surface

import regpoly as rp


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(1, 5, (90, 3)), columns=list("abc"))
    frame["day"], frame["w"] = rng.choice([1, 2, 3], 90), rng.uniform(0.5, 2, 90)
    signal = 1 + 0.2 * frame.a**2 + 0.3 * frame.a * frame.b + np.log(frame.c) + frame.day % 2
    return frame.assign(y=signal + rng.normal(0, 0.1, 90))


def assert_same_fit(model, truth, frame):
    np.testing.assert_allclose(model.predict(frame), truth.fittedvalues, rtol=1e-10)
    wanted = truth.get_prediction().conf_int().T
    np.testing.assert_allclose(model.interval(frame, kind="confidence"), wanted, rtol=1e-9)


@pytest.mark.parametrize(
    ("options", "formula"),
    [
        ({"terms": ["a^2", "a*b", "log(c)"]}, "I(a**2) + a:b + np.log(c)"),
        ({"terms": ["a^3*b", "sqrt(c)"], "fit_intercept": False}, "0 + I(a**3*b) + np.sqrt(c)"),
        ({"terms": ["a", "day", "a*day"], "categorical": ["day"]}, "a*C(day)"),
        ({"terms": ["a", "1/b"], "structure": rp.Structure(blocks=["day"])}, "a + I(1/b) + C(day)"),
        (
            {"features": ["a", "b"], "degree": 2, "alpha": 0,
             "structure": rp.Structure(blocks=["day"], drop=["b^2"])},
            "a*b + I(a**2) + C(day)",
        ),
        (
            {"features": ["a", "b"], "degree": 2, "alpha": 0,
             "structure": rp.Structure(drop=["b"])},
            "a + a:b + I(a**2) + I(b**2)",
        ),
        (
            {"features": ["c"], "degree": 2, "alpha": 0, "transform": {"c": rp.Power(-0.5, 2)}},
            "I((c + 2)**-0.5) + I(1/(c + 2))",
        ),
    ],
)  # fmt: skip
def test_the_model_is_the_one_that_was_named(frame, options, formula):
    model = rp.fit(frame, "y", weights="w", **options)
    assert_same_fit(model, smf.wls(f"y ~ {formula}", frame, weights=frame.w).fit(), frame)
    assert model.info.certificate.optimal


def test_a_printed_equation_names_terms_that_can_be_listed(frame):
    model = rp.fit(frame, "y", features=["a", "c"], degree=2, alpha=0, transform={"c": "log"})
    names = [row.term for row in model.coefficients(plain=True)][1:]
    np.testing.assert_allclose(rp.fit(frame, "y", terms=names).predict(frame), model.predict(frame))


def test_a_block_is_not_shrunk(frame):
    structure = rp.Structure(blocks=["day"])
    model = rp.fit(frame, "y", features=["a"], degree=2, penalty="lasso", alpha=100,
                   structure=structure)  # fmt: skip
    np.testing.assert_allclose(model.predict(frame), frame.groupby("day").y.transform("mean"))


@pytest.mark.parametrize(
    ("transform", "forward", "back"),
    [
        ("log", np.log, np.exp),
        ("sqrt", np.sqrt, np.square),
        (rp.Power(-1, 273.15), lambda y: 1 / (y + 273.15), lambda z: 1 / z - 273.15),
    ],
)
def test_a_transformed_target_answers_in_its_own_units(frame, transform, forward, back, tmp_path):
    rp.fit(frame, "y", terms=["a", "b"], transform={"y": transform}).save(tmp_path / "m.json")
    model = rp.load(tmp_path / "m.json")
    truth = smf.ols("z ~ a + b", frame.assign(z=forward(frame.y))).fit()
    np.testing.assert_allclose(model.predict(frame), back(truth.fittedvalues), rtol=1e-10)
    ends = np.sort(back(truth.get_prediction().conf_int(obs=True)), axis=1).T
    np.testing.assert_allclose(model.interval(frame), ends, rtol=1e-9)
    error = np.sqrt(np.mean((model.predict(frame) - frame.y) ** 2))
    assert model.info.train_rmse == pytest.approx(error)


def test_box_cox_finds_the_likeliest_power_and_its_interval(frame):
    def likelihood(power):
        fit = smf.ols("z ~ a + b", frame.assign(z=stats.boxcox(frame.y, power))).fit()
        return fit.llf + (power - 1) * np.log(frame.y).sum()

    model = rp.fit(frame, "y", terms=["a", "b"], transform={"y": "boxcox"})
    power = model.target_transform.power
    assert likelihood(power) > max(likelihood(power - 0.002), likelihood(power + 0.002))
    (note,) = [own for own in model.info.notes if "Box–Cox" in own]
    for end in note.partition("interval ")[2].rstrip(").").split(" to "):
        assert likelihood(power) - likelihood(float(end)) == pytest.approx(1.92, abs=0.03)


def test_a_note_names_a_transform_that_clearly_helps_and_no_other():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 4, 60)
    notes = [
        " ".join(rp.fit(x, y, degree=1, alpha=0).info.notes)
        for y in (np.exp(x + rng.normal(0, 0.05, 60)), 1 + x + rng.normal(0, 0.05, 60))
    ]
    assert 'link="log"' in notes[0] and "clearly better" not in notes[1]


def test_published_values(data_dir):
    lab = data_dir / "lab"
    wool = rp.fit(lab / "wool.csv", "cycles", degree=1, alpha=0, transform={"cycles": "boxcox"})
    assert wool.target_transform.power == pytest.approx(-0.0591, abs=1e-4)

    table = pd.read_csv(lab / "thermistor.csv")
    resistance, kelvin = table.columns.drop("T_C")[0], {"T_C": rp.Power(-1, 273.15)}
    model = rp.fit(table, "T_C", terms=[f"log({resistance})", f"log({resistance})^3"],
                   transform=kelvin)  # fmt: skip
    found = [row.value for row in model.coefficients()]
    np.testing.assert_allclose(found, [1.03117088e-3, 2.38821897e-4, 1.57628757e-7], rtol=1e-8)
    assert model.info.max_error == pytest.approx(0.0705, abs=1e-4)

    table = pd.read_csv(lab / "yarn.csv")
    structure = rp.Structure(mixture=list("ABC"))
    yarn = rp.fit(table, table.columns[-1], degree=2, alpha=0, structure=structure)
    found = [row.value for row in yarn.coefficients()]
    np.testing.assert_allclose(found, [11.7, 9.4, 16.4, 19.0, 11.4, -9.6])
    assert yarn.info.r_squared == pytest.approx(0.9514, abs=1e-4)


def test_keep_parents_finds_the_model_of_a_blocked_experiment(data_dir):
    table = pd.read_csv(data_dir / "lab" / "helicopter.csv")
    structure = rp.Structure(keep_parents=True, blocks=["block"])
    model = rp.fit(table, "ave", features=list("ARWL"), structure=structure)
    assert model.info.degree == 2 and model.info.r_squared > 0.94


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"terms": ["a", "bb^2"]}, "no column 'bb'"),
        ({"terms": ["a^"]}, "a\\^"),
        ({"terms": ["a"], "degree": 2}, "does not combine with degree"),
        ({"terms": "adaptive", "degree": 2}, "does not combine with degree"),
        ({"transform": {"a": rp.Power(0.5, -3)}}, "'a'"),
        ({"transform": {"y": "cube"}}, "a transform must be"),
        ({"structure": rp.Structure(mixture=["a", "b"])}, "add up"),
        ({"structure": rp.Structure(drop=["z^2"])}, "no column 'z'"),
    ],
)
def test_a_request_that_cannot_be_met_names_the_cause(frame, options, message):
    with pytest.raises(rp.RegpolyError, match=message):
        rp.fit(frame, "y", **options)


def test_the_command_takes_the_same_request(frame, tmp_path):
    frame.to_csv(tmp_path / "t.csv", index=False)
    flags = "--target y --terms a^2,a*b,log(c) --blocks day --transform y=power(0.5,1) --json"
    printed = json.loads(command("fit", tmp_path / "t.csv", *flags.split()).stdout)
    model = rp.fit(frame, "y", terms=["a^2", "a*b", "log(c)"], transform={"y": rp.Power(0.5, 1)},
                   structure=rp.Structure(blocks=["day"]))  # fmt: skip
    assert printed["equation"] == model.equation().splitlines()[0]


@pytest.mark.parametrize("inputs", [2, 26])
def test_a_path_is_pickled_without_the_callers_rows(inputs):
    x, y = surface(3000 if inputs == 2 else 50, inputs)
    path = rp.path(x, y, degree=3, alphas=[0.5, 0.1])
    stored = pickle.dumps(path)
    with quietly():
        expected = path[1].predict(x)
        rows = x.copy()
        x[:] = 0
        np.testing.assert_array_equal(path[1].predict(rows), expected)
        np.testing.assert_array_equal(pickle.loads(stored)[1].predict(rows), expected)
    assert inputs > 2 or len(stored) < x.nbytes / 2
