"""Curves that level off: found, written as their users know them, and as uncertain as they are."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime, curve_fit
from scipy.special import expit

import regpoly as rp

# Each is the law, its parameters, and how it is written.
LAWS = {
    "decay": (lambda x, a, b, w: a + b * np.exp(-x / w), (20, 60, 25), "20 + 60*exp(-x/25)"),
    "charge": (lambda x, a, b, w: a + b * np.exp(-x / w), (5, -5, 30), "5 - 5*exp(-x/30)"),
    "growth": (lambda x, a, b, w: a + b * np.exp(x / w), (-3, 0.5, 40), "-3 + 0.5*exp(x/40)"),
    "switch": (
        lambda x, a, b, m, w: a + b * expit((x - m) / w), (-1, 2, 45, 7),
        "-1 + 2*logistic((x - 45)/7)",
    ),
    "assay": (
        lambda x, a, b, m, h: a + b / (1 + (x / m) ** h), (3, -2, 30, 2.5),
        "3 - 2*(1/((x/30)^2.5 + 1))",
    ),
    "peak": (
        lambda x, a, b, m, w: a + b * np.exp(-(((x - m) / w) ** 2)), (1, 9, 42, 14),
        "1 + 9*exp(-((x - 42)/14)^2)",
    ),
    "pulse": (
        lambda x, a, b, m, w: a + b * np.exp(-((np.log(x / m + 1e-99) / w) ** 2)), (4, 3, 30, 0.6),
        "4 + 3*exp(-(log(x/30)/0.6)^2)",
    ),
}  # fmt: skip
GRID = np.linspace(0, 100, 201)


def truth(name, x):
    law, parameters, _ = LAWS[name]
    return law(x, *parameters)


def readings(name, rows=24, share=0.01, seed=0):
    x = np.linspace(0, 100, rows)
    noise = share * np.ptp(truth(name, GRID))
    y = truth(name, x) + np.random.default_rng(seed).normal(0, noise, rows)
    return pd.DataFrame({"x": x, "y": y}), noise


def worst(model, name, x=GRID):
    return np.abs(model.predict({"x": x}) - truth(name, x)).max()


@pytest.mark.filterwarnings("ignore::regpoly.ExtrapolationWarning")
@pytest.mark.parametrize("name", LAWS)
def test_an_exact_law_comes_out_as_it_was_written_and_goes_on(name):
    model = rp.fit(readings(name, 14, 0)[0], "y")
    assert model.equation().splitlines()[0] == f"y = {LAWS[name][2]}"
    assert worst(model, name, np.linspace(0, 200, 50)) < 1e-9


# In this much noise a cubic matches the growth, and is simpler.
@pytest.mark.parametrize("name", [name for name in LAWS if name != "growth"])
@pytest.mark.parametrize("rows", [12, 60, 3000])
@pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")
def test_noisy_readings_mostly_give_the_curve_within_their_noise(name, rows):
    found = 0
    for seed in range(5):
        data, noise = readings(name, rows, seed=seed)
        model = rp.fit(data, "y")
        found += model.info.term_source == "plateau" and worst(model, name) < 10 * noise / rows**0.5
    assert found >= 3


@pytest.mark.parametrize("copies", [1, 3])
def test_a_steep_sigmoid_on_ten_levels_is_no_line(copies):
    for seed in range(5):
        x = np.linspace(0, 100, 10).repeat(copies)
        y = np.tanh((x - 50) / 8) + np.random.default_rng(seed).normal(0, 0.02, len(x))
        assert rp.fit(x, y).predict(GRID) == pytest.approx(np.tanh((GRID - 50) / 8), abs=0.1)


@pytest.mark.parametrize("name", ["decay", "switch", "assay", "peak", "pulse"])
def test_errors_and_intervals_are_those_of_nonlinear_least_squares(name):
    (law, start, _), (data, _) = LAWS[name], readings(name, 40, 0.002)
    model = rp.fit(data, "y", noise="constant")
    found, covariance = curve_fit(law, data.x, data.y, start)
    squares = np.square(data.y - law(data.x, *found)).sum()
    assert model.info.residual_sd == pytest.approx((squares / (40 - len(start))) ** 0.5, rel=0.01)
    assert np.asarray(model.covariance()) == pytest.approx(covariance[:2, :2], rel=0.03)
    slopes = approx_fprime(found, lambda parameters: law(GRID, *parameters))
    deviations = np.einsum("rp,pq,rq->r", slopes, covariance, slopes) ** 0.5
    low, high = model.interval({"x": GRID}, kind="confidence")
    reach = model.uncertainty.reach(0.95)
    assert (high - low) / 2 == pytest.approx(reach * deviations, rel=0.02)
    freedoms = {row.source: row.df for row in model.anova()}
    assert freedoms == {"shape of x": len(start) - 1, "residual": 40 - len(start), "total": 39}


def test_noise_that_grows_with_the_reading_leaves_the_plateau_and_not_a_link():
    rng, x = np.random.default_rng(1), np.linspace(0, 100, rows := 600)
    models = [rp.fit(x, truth("decay", x) * rng.normal(1, 0.02, rows)) for _ in range(10)]
    assert sum(model.info.term_source == "plateau" for model in models) >= 7


def test_a_pure_exponential_is_still_a_line_in_its_logarithm():
    x, linked = np.linspace(0, 100, 30), 0
    for seed in range(20):
        y = 50 * np.exp(-x / 30) * np.random.default_rng(seed).normal(1, 0.03, 30)
        model = rp.fit(x, y)
        linked += (model.link.name, model.info.term_source) == ("log", "complete")
    assert linked >= 18


def test_noise_and_lines_seldom_get_one():
    found = 0
    for seed in range(100):
        rng, x = np.random.default_rng(seed), np.linspace(0, 10, (8, 12, 20, 50)[seed % 4])
        y = (seed % 3 > 0) * 0.7 * x + rng.standard_t(3, len(x))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", rp.RegpolyWarning)
            found += rp.fit(x, y).info.term_source == "plateau"
    assert found <= 2


def test_one_that_a_quadratic_nearly_matches_is_held_at_its_ends():
    noisy, precise = (rp.fit(readings("switch", 30, share)[0], "y") for share in (0.04, 0.002))
    assert noisy.info.term_source == precise.info.term_source == "plateau"
    assert (noisy.columns[0].held, precise.columns[0].held) == ((0, 100), None)


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "huber"},
        {"loss": "max"},
        {"weights": "w"},
        {"groups": "run"},
        {"cv": 4},
        {"noise": "learnt"},
        {"structure": rp.Structure(monotone={"x": "increasing"})},
        {"structure": rp.Structure(max_terms=3)},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")
@pytest.mark.parametrize("name", ["assay", "switch"])
def test_it_combines_with_the_options(name, options):
    data, noise = readings(name, 48)
    data = data.assign(w=np.arange(48) % 3 + 1, run=np.arange(48) % 4)
    model = rp.fit(data, "y", features=["x"], **options)
    assert model.info.term_source == "plateau" and model.info.certificate.optimal
    assert worst(model, name) < 2 * noise


@pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")
@pytest.mark.parametrize("name", ["assay", "charge", "switch", "peak"])
def test_a_direction_against_the_rows_is_kept(name):
    falling = rp.Structure(monotone={"x": "decreasing"})
    fitted = rp.fit(readings(name)[0], "y", structure=falling).predict({"x": GRID})
    assert np.diff(fitted).max() < 1e-9


def test_a_point_to_pass_through_is_met():
    data, noise = readings("charge", share=0.002)
    model = rp.fit(data, "y", structure=rp.Structure(through=[{"x": 0, "y": 0}]))
    assert model.info.term_source == "plateau" and worst(model, "charge") < noise
    assert model.predict({"x": [0.0]}) == pytest.approx(0, abs=1e-12)


def test_subjects_share_it_and_keep_their_effects():
    x, run = np.tile(np.linspace(0, 100, 12), 15), np.arange(15).repeat(12)
    rng = np.random.default_rng(0)
    effects = rng.normal(0, 3, 15)
    y = truth("decay", x) + effects[run] + rng.normal(0, 0.3, len(x))
    model = rp.fit({"x": x, "run": run, "y": y}, "y", groups="run")
    assert model.info.term_source == "plateau"
    assert model.predict({"x": x, "run": run}) == pytest.approx(y, abs=1)


@pytest.mark.parametrize(
    "options",
    [
        {"terms": "complete"},
        {"terms": "adaptive"},
        {"knots": {"x": [50]}},
        {"transform": {"x": "sqrt"}},
        {"structure": rp.Structure(max_degree={"x": 6})},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")
def test_whoever_says_what_the_terms_are_gets_none(options):
    assert rp.fit(readings("switch")[0], "y", **options).info.term_source != "plateau"


@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 1), (0, 1e-40), (-3e42, 1e40)])
@pytest.mark.parametrize("name", ["decay", "switch", "peak"])
def test_the_units_do_not_matter(name, offset, unit):
    data, noise = readings(name)
    model = rp.fit(offset + unit * data.x.to_numpy(), data.y.to_numpy() / unit)
    assert model.predict(offset + unit * GRID) * unit == pytest.approx(
        truth(name, GRID), abs=2 * noise
    )


def test_it_is_inverted_optimised_and_named():
    assay, peak = (rp.fit(readings(name, share=0.002)[0], "y") for name in ("assay", "peak"))
    (half,) = assay.invert(2.0).solutions
    assert half.low < 30 < half.high < half.low + 1
    assert peak.optimize("max")[0].inputs["x"] == pytest.approx(42, abs=0.1)
    assert "Chose a Hill curve, least squares." in str(assay.summary())
    legend = rp.plots.error_by_degree(peak).get_legend().get_texts()
    assert "chosen: a Gaussian curve" in [text.get_text() for text in legend]


def test_its_file_gives_the_same_intervals_and_a_damaged_one_is_refused(tmp_path):
    model, path = rp.fit(readings("assay")[0], "y"), tmp_path / "model.json"
    model.save(path)
    assert np.array_equal(rp.load(path).interval({"x": GRID}), model.interval({"x": GRID}))
    sound = path.read_text()
    for damage in (
        lambda file: file["placement"]["deviations"].pop(),
        lambda file: file["columns"][0]["extras"][0].update(middle=-1.0),
        lambda file: file["columns"][0]["extras"][0].update(width=0.0),
    ):
        damage(file := json.loads(sound))
        path.write_text(json.dumps(file))
        with pytest.raises(rp.RegpolyError, match="plateau is wrong"):
            rp.load(path)


def test_each_group_gets_its_own_form_in_one_file_and_one_export(tmp_path):
    data = pd.concat([readings(name, 14, 0)[0].assign(kind=name) for name in LAWS])
    rp.fit(data, "y", by="kind").save(tmp_path / "models.json")
    models, code = rp.load(tmp_path / "models.json"), {}
    exec(models.export("python"), code)
    for name in LAWS:
        assert models.predict({"x": GRID, "kind": [name] * len(GRID)}) == pytest.approx(
            truth(name, GRID), abs=1e-9
        )
        assert code["predict"](name, 33.3) == pytest.approx(truth(name, 33.3))


@pytest.mark.parametrize("seed", range(6))
def test_one_value_on_a_sudden_rise_leaves_finite_intervals(seed):
    x = np.arange(9.0)
    y = np.array([0, 0, 0, 0, 0.7, 1, 1, 1, 1]) + np.random.default_rng(seed).normal(0, 0.02, 9)
    low, high = rp.fit(x, y).interval(np.linspace(0, 8, 81))
    assert (high - low).max() < 3


@pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")
def test_markers_in_the_lone_input_stay_gaps():
    data, noise = readings("switch", 100)
    data.loc[::10, "x"] = -999
    assert worst(rp.fit(data, "y"), "switch", GRID[4:]) < 4 * noise
