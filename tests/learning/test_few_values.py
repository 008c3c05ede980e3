"""An input that takes a dozen values, as a month or a year does, and the fit between them."""

import json

import numpy as np
import pytest
from sklearn.model_selection import KFold
from truth import covered, rmse

import regpoly as rp

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")

FINE = 20


def walked(seed, values=12):
    """A random walk, measured six times at each whole x beside a second input, and between."""
    rng = np.random.default_rng(seed)
    grid = np.linspace(1, values, (values - 1) * FINE + 1)
    walk = np.cumsum(rng.normal(0, FINE**-0.5, len(grid)))
    x, z = grid[::FINE].repeat(6), rng.normal(size=6 * values)
    y = walk[::FINE].repeat(6) + z + rng.normal(0, 0.05, len(x))
    return rp.fit({"x": x, "z": z, "y": y}, "y"), {"x": grid, "z": 0 * grid}, walk


@pytest.fixture(scope="module")
def walks():
    return [walked(seed) for seed in range(8)]


def test_a_rough_curve_is_followed_about_as_well_as_by_joining_its_values(walks):
    """That is the best that can be done with a random walk."""
    ratios = [
        rmse(model.predict(new), walk)
        / rmse(np.interp(new["x"], new["x"][::FINE], walk[::FINE]), walk)
        for model, new, walk in walks
    ]
    assert np.mean(ratios) < 1.15


def test_intervals_between_the_values_cover_it_and_are_not_much_wider_than_they_must_be(walks):
    assert np.mean([covered(model, new, walk).mean() for model, new, walk in walks]) > 0.88
    # Halfway between two values, the walk's deviation is 0.5.
    widths = [np.diff(model.interval(new), axis=0)[0, FINE // 2 :: FINE] for model, new, _ in walks]
    assert np.mean(widths) < 1.5 * 2 * 1.96 * 0.5


def test_those_intervals_are_saved_and_a_damaged_one_is_refused(walks, tmp_path):
    model, new, _ = next(walk for walk in walks if walk[0].bridges)
    model.save(path := tmp_path / "model.json")
    np.testing.assert_allclose(rp.load(path).interval(new), model.interval(new), rtol=1e-12)
    file = json.loads(path.read_text())
    file["bridges"][0]["position"] = 7
    path.write_text(json.dumps(file))
    with pytest.raises(rp.RegpolyError, match="a bridge has no input"):
        rp.load(path)


@pytest.mark.parametrize("seed", range(4))
def test_the_levels_of_a_step_are_not_taken_for_subjects(seed):
    rng = np.random.default_rng(seed)
    x, z = np.arange(7.0).repeat(5), rng.normal(size=35)
    model = rp.fit({"x": x, "z": z, "y": (x > 3) + z / 4 + rng.normal(0, 0.01, 35)}, "y")
    between = np.array([0.5, 1.5, 2.5, 4.5, 5.5])
    assert rmse(model.predict({"x": between, "z": 0 * between}), between > 3) < 0.05


def test_a_high_degree_on_uneven_values_gives_no_interval_far_wider_than_the_curve():
    rng = np.random.default_rng(0)
    x = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 14.0]).repeat(20)
    z = rng.normal(size=len(x))
    model = rp.fit({"x": x, "z": z, "y": np.sin(x) + z + rng.normal(0, 0.01, len(x))}, "y")
    grid = np.linspace(0, 14, 100)
    new = {"x": grid, "z": 0 * grid}
    assert covered(model, new, np.sin(grid)).all()
    assert np.diff(model.interval(new), axis=0).max() < 10


@pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")
@pytest.mark.parametrize("middle", [15, 30, 60])
def test_a_response_to_five_tenfold_doses_is_neither_flat_nor_a_swinging_parabola(middle):
    doses, grid = np.repeat([0, 1, 10, 100, 1000.0], 4), np.linspace(0, 1000, 101)
    for seed in range(8):
        noise = np.random.default_rng(seed).normal(0, 3, 20)
        model = rp.fit(doses, 20 + 80 / (1 + (doses / middle) ** 2) + noise)
        assert model.predict([0.0])[0] > 85 and model.predict([1000.0])[0] < 30
        assert model.predict(grid).min() > -10  # The parabola reaches −100.


@pytest.mark.parametrize("dilution", [3, 10])
def test_a_response_over_a_series_of_dilutions_is_seldom_flattened(dilution):
    dose, flat = np.append(0, float(dilution) ** np.arange(5)), 0
    for seed in range(30):
        y = np.linspace(100, 10, 6) + np.random.default_rng(seed).normal(0, 12, 6)
        first, last = rp.fit(dose, y).predict(dose[[0, -1]])
        flat += first - last < 45
    assert flat <= 3


@pytest.mark.parametrize(
    "options",
    [
        {"rule": "min"},
        {"cv": KFold(5, shuffle=True, random_state=0)},
        {"structure": rp.Structure(through=[{"dose": 0, "y": 10}])},
    ],
    ids=["min", "splits", "through"],
)
def test_no_option_lets_a_curve_swing_between_the_doses_or_run_away_past_them(options):
    def law(dose):
        return 10 / (1 + (dose / 300) ** 2)

    levels = 40.0 * 2 ** np.arange(8)
    between = np.sqrt(levels[1:] * levels[:-1])
    for seed in range(10):
        dose = np.delete(levels, 6).repeat(3)
        y = law(dose) + np.random.default_rng(seed).normal(0, 0.2, len(dose))
        model = rp.fit({"dose": dose, "y": y}, "y", **options)
        assert model.predict({"dose": between}) == pytest.approx(law(between), abs=2)
        assert abs(model.predict({"dose": [2 * levels[-1]]})[0]) < 5


def test_relative_noise_does_not_excuse_a_line_through_a_sigmoid():
    """One run of `PBG` in R's package nlme: a rabbit's blood pressure."""
    dose, rise = 6.25 * 2 ** np.arange(6), np.array([1.25, 1.5, 6, 19, 33, 33])
    assert rp.fit(dose, rise).predict(dose) == pytest.approx(rise, abs=3)


def test_a_cubic_that_meets_four_levels_is_no_law_and_one_that_meets_six_is():
    def cubic(x):
        return -55 + 94 * x - 27 * x**2 + 2.2 * x**3

    for count, is_law in (4, False), (6, True):
        x = np.linspace(1, 6, count).repeat(4)
        model = rp.fit(x, cubic(x) + np.random.default_rng(0).normal(0, 0.3, len(x)))
        assert model.info.degree == 3
        assert (model.predict([10.0])[0] > 0.9 * cubic(10.0)) == is_law
