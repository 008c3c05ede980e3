"""Optima, values to reach, compromises and stationary points."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from truth import quietly
from use_cases import blocked, fitted, holding, lab, noise, scheffe, transformed, uniform

import regpoly as rp
from regpoly.analysis.optimizing import desirability
from regpoly.analysis.optimizing.desirability import Goal

GRID = pd.DataFrame([(a, b) for a in range(11) for b in range(11)], columns=["a", "b"], dtype=float)
HILL = GRID.assign(y=50 - (GRID.a - 3) ** 2 - (GRID.b - 7) ** 2)


def values(result):
    return list(result.inputs.values())


@pytest.mark.parametrize("degree", [2, 3])
@pytest.mark.parametrize(
    "bounds", [{"a": (0, 1e7)}, {"a": (-1e9, 1e9), "b": (-1e5, 1e12)}, {"a": (3 - 1e-6, 3.1)}]
)
def test_the_width_of_the_bounds_hides_nothing(bounds, degree):
    (best,) = fitted(HILL, degree=degree).optimize("max", bounds)
    assert (best.value, *values(best)) == pytest.approx((50, 3, 7))
    assert not best.no_effect and not best.far_from_data


def test_beside_a_huge_value_the_other_inputs_still_count():
    data = GRID.assign(c=np.arange(121.0) % 7, y=GRID.a**2 - (GRID.b - 7) ** 2)
    with pytest.warns(rp.ExtrapolationWarning):
        (best,) = fitted(data, degree=2).optimize("max", {"a": (0, 1e9), "c": (0, 1e9)})
    assert values(best)[:2] == pytest.approx([1e9, 7], abs=1e-4)
    assert (best.on_bound, best.no_effect) == ({"a": "high"}, ("c",))


def test_an_optimum_outside_the_rows_is_found_within_wide_bounds():
    with pytest.warns(rp.ExtrapolationWarning):
        (best,) = fitted(
            GRID.assign(y=-((GRID.a - 4000) ** 2) - (GRID.b - 7) ** 2), degree=2
        ).optimize("max", {"a": (0, 1e8)})
    assert values(best) == pytest.approx([4000, 7], rel=1e-6)


def test_bounds_that_overflow_are_refused():
    with pytest.raises(rp.RegpolyError, match="overflows"):
        fitted(GRID.assign(y=GRID.a**4 + GRID.b), degree=4).optimize("max", {"a": (0, 1e200)})


@pytest.mark.parametrize("power", [0, -1, 0.5])
def test_transforms_turn_neither_the_goal_nor_the_bounds(power):
    own, data = rp.Power(power), GRID + 1
    data["y"] = own.inverse(own.forward(data.a) + (own.forward(data.b) - own.forward(5)) ** 2)
    model = transformed(data, {"a": own, "b": own, "y": own}, degree=2)
    dense = model.predict(
        np.stack(np.meshgrid(np.linspace(2, 9, 50), np.linspace(1, 11, 5000)), -1).reshape(-1, 2)
    )
    (best,), (worst,) = (model.optimize(goal, {"a": (2, 9)}) for goal in ("max", "min"))
    assert (best.value, worst.value) == pytest.approx((dense.max(), dense.min()), rel=1e-4)
    assert (best.on_bound["a"], worst.on_bound["a"]) == ("high", "low")
    assert (best.inputs["a"], worst.inputs["a"]) == (9, 2)
    assert best.interval == pytest.approx(
        np.ravel(model.interval([values(best)], kind="confidence"))
    )


def test_a_held_input_stops_where_the_model_does():
    model = holding(fitted(GRID.assign(y=GRID.a + GRID.b), degree=1), a=(1.0, 8.0))
    (best,) = model.optimize("max", {"a": (0, 100)})
    assert (best.value, best.inputs["a"]) == pytest.approx((18, 8))
    (best,) = model.optimize("max", {"a": 9.5})
    assert (best.value, best.inputs["a"]) == pytest.approx((18, 9.5))


def test_a_model_of_factors_alone_has_its_best_level():
    data = {"kind": list("pqrpqr"), "y": [1, 5, 3, 1.2, 5.2, 3.2]}
    found = fitted(data, degree=1).optimize()
    assert [own.inputs["kind"] for own in found] == ["q", "r", "p"]
    assert fitted(data, degree=1).optimize(3.1)[0].inputs == {"kind": "r"}


def test_a_corner_that_the_design_leaves_empty_is_warned_of_once(data_dir):
    model = fitted(lab(data_dir, "helicopter"), "ave", degree=2)
    with pytest.warns(rp.ExtrapolationWarning, match="far from every training row") as caught:
        assert model.optimize()[0].far_from_data
    assert len(caught) == 1 and "mixture" not in str(caught[0].message)


def test_shares_fitted_as_free_inputs_are_warned_of(data_dir):
    with quietly():
        model = rp.fit(data_dir / "reported" / "mixture.csv", "y")
    with pytest.warns(rp.ExtrapolationWarning, match=r"far from every training row.*--mixture"):
        assert model.optimize()[0].far_from_data


@pytest.mark.parametrize("degree", [1, 2])
def test_a_calibrations_own_standards_are_not_far(data_dir, degree):
    data = lab(data_dir, "toluene")
    plain = fitted(data.assign(w=data.amount**-2.0), "peak_area", degree=degree, weights="w")
    for model in plain, fitted(data, "peak_area", degree=degree, weights="1/amount^2"):
        for amount in [*data.amount.unique(), 9000]:
            assert not model.optimize("max", {"amount": amount})[0].far_from_data


def test_a_mixture_stays_on_the_simplex(data_dir):
    model = scheffe(lab(data_dir, "yarn"), ["A", "B", "C"])
    (best,) = model.optimize()
    assert (best.value, *values(best)) == pytest.approx((17.3844, 0.29386, 0, 0.70614), abs=5e-5)
    assert best.on_bound == {"B": "low"} and not best.far_from_data
    (held,) = model.optimize("max", {"B": 0.3, "C": (0, 0.1)})
    assert values(held) == pytest.approx([0.6, 0.3, 0.1])
    (chosen,) = model.optimize(14)
    assert (chosen.value, sum(values(chosen))) == pytest.approx((14, 1))
    assert sum(values(model.stationary_point())) == pytest.approx(1)
    with pytest.raises(rp.RegpolyError, match=r"add up to 1, but .* from 1.2"):
        model.optimize("max", {"A": (0.6, 1), "B": (0.6, 1)})


def test_a_mixture_may_be_in_percent():
    shares = np.random.default_rng(0).dirichlet(np.ones(5), 80) * 100
    data = pd.DataFrame(shares, columns=list("abcde"))
    data["y"] = -np.square(shares - [10, 30, 25, 20, 15]).sum(axis=1)
    (best,) = scheffe(data, list("abcde")).optimize()
    assert values(best) == pytest.approx([10, 30, 25, 20, 15], abs=1e-5)


def test_a_value_is_reached_nearest_the_middle():
    model = fitted(HILL, degree=2)
    (found,) = model.optimize(48)
    assert (found.value, *values(found)) == pytest.approx((48, 4, 6))
    assert values(model.optimize(49.999999)[0]) == pytest.approx([3, 7], abs=1e-3)
    assert values(model.optimize(25, {"b": 7})[0]) == pytest.approx([8, 7])
    with pytest.warns(rp.RegpolyWarning, match="does not reach 60 .* nearest is 50"):
        assert values(model.optimize(60)[0]) == pytest.approx([3, 7])
    for goal in "best", np.nan, True:
        with pytest.raises(rp.RegpolyError, match="goal must be"):
            model.optimize(goal)


def test_names_are_escaped_wherever_they_print():
    name = "a\x1b[2J\n"
    data = HILL.rename(columns={"a": name}).assign(kind=["p\x07", "q"] * 60 + ["q"])
    model = fitted(data, degree=2)
    curve = fitted({name: [0, 1, 2, 3], "y": [0, 1.01, 2, 3.01]}, degree=1)
    results = [
        model.optimize()[0], model.stationary_point({"kind": "q"}), model.sensitivity(),
        model.coefficients(coded=True), curve.invert(1), curve.detection_limits(),
        desirability.optimize({"y": model}, {"y": Goal(low=0, best=60)}, None),
    ]  # fmt: skip
    for result in results:
        assert all(line.isprintable() for line in str(result).split("\n"))
        assert "a\\x1b[2J\\n" in str(result)


def test_the_tire_compromise(data_dir):
    data = lab(data_dir, "tire")
    goals = {
        "Y1": Goal(low=120, best=170), "Y2": Goal(low=1000, best=1300),
        "Y3": Goal(low=400, best=500, high=600), "Y4": Goal(low=60, best=67.5, high=75),
    }  # fmt: skip
    inputs = ["x1", "x2", "x3"]
    models = {name: fitted(data, name, degree=2, features=inputs) for name in goals}
    best = desirability.optimize(models, goals, dict.fromkeys(inputs, (-1, 1)))
    assert best.desirability == pytest.approx(0.55062, abs=1e-5)
    assert values(best) == pytest.approx([-0.2134, 0.2601, -1], abs=1e-4)
    assert best.values["Y3"] == pytest.approx(models["Y3"].predict([values(best)])[0])


def test_a_compromise_joins_models_of_different_inputs_and_transforms():
    data = (GRID + 1).assign(gain=np.log(GRID.a + 1) + GRID.b / 5, cost=(GRID.a + 2.0) ** 2)
    models = {
        "gain": transformed(data.drop(columns="cost"), {"a": rp.Power(0)}, "gain", degree=1),
        "cost": transformed(data[["a", "cost"]], {"cost": rp.Power(0.5)}, "cost", degree=1),
    }
    goals = {"gain": Goal(low=1, best=5, weight=2), "cost": Goal(best=4, high=100)}
    best = desirability.optimize(models, goals, None)
    a = np.linspace(1, 9, 200_001)
    overall = np.cbrt(((np.log(a) + 1) / 4) ** 2 * (100 - (a + 1) ** 2) / 96)
    assert best.desirability == pytest.approx(overall.max())
    assert values(best) == pytest.approx([a[overall.argmax()], 11], abs=1e-4)


def test_narrow_goals_are_met_and_impossible_ones_are_named():
    data = GRID.assign(s=GRID.a + GRID.b, d=GRID.a - GRID.b)
    models = {name: fitted(data, name, degree=1, features=["a", "b"]) for name in "sd"}
    goals = {"s": Goal(low=8.9999, best=9, high=9.0001), "d": Goal(low=1.9999, best=2, high=2.0001)}
    best = desirability.optimize(models, goals, None)
    assert (best.desirability, *values(best)) == pytest.approx((1, 5.5, 3.5))
    with pytest.warns(rp.RegpolyWarning, match="misses 's'"):
        assert desirability.optimize(models, {"s": Goal(low=30, best=40)}, None).desirability == 0
    with pytest.raises(rp.RegpolyError, match="no column 'z'"):
        desirability.optimize(models, {"z": goals["s"]}, None)


@pytest.mark.parametrize(
    "options",
    [
        {"best": 1},
        {"low": 2, "best": 1},
        {"best": 1, "high": 1},
        {"low": 0, "best": np.nan},
        {"low": 0, "best": 1, "weight": 0},
    ],
)
def test_a_goal_that_means_nothing_is_refused(options):
    with pytest.raises(rp.RegpolyError):
        Goal(**options)


def test_the_helicopters_saddle(data_dir):
    data = lab(data_dir, "helicopter")
    model = blocked(data, "ave", "block")
    point = model.stationary_point()
    assert point.kind == "saddle"
    assert values(point)[1:] == pytest.approx([12.91643, 2.43402, 1.04013, 1.94193], abs=1e-5)
    for name in "ARWL":
        data[name] = 2 * (data[name] - data[name].min()) / np.ptp(data[name]) - 1
    squares = "+".join(f"I({name}**2)" for name in "ARWL")
    truth = smf.ols(f"ave ~ block + (A+R+W+L)**2 + {squares}", data).fit().params
    bend = [
        [
            truth.get(f"{a}:{b}", truth.get(f"{b}:{a}", 2 * truth[f"I({a} ** 2)"])) / 2
            for a in "ARWL"
        ]
        for b in "ARWL"
    ]
    assert point.eigenvalues == pytest.approx(np.linalg.eigvalsh(bend)[::-1])
    with quietly():
        (best,) = model.optimize()
        assert values(model.optimize("max", {"block": "b2"})[0])[1:] == values(best)[1:]


def test_the_kind_is_that_of_the_target_itself():
    point = fitted(HILL, degree=2).stationary_point()
    assert (point.value, *point.eigenvalues) == pytest.approx((50, -25, -25))
    bowl = transformed(
        HILL.assign(y=1 / (HILL.y + 50)), {"y": rp.Power(-1)}, degree=2
    ).stationary_point()
    assert (point.kind, bowl.kind) == ("maximum", "minimum")
    assert (bowl.value, *values(bowl), *bowl.eigenvalues) == pytest.approx(
        (0.01, 3, 7, 25e-4, 25e-4)
    )
    ridge = fitted(GRID.assign(y=-((GRID.a + GRID.b - 8) ** 2)), degree=2).stationary_point()
    assert ridge.kind == "ridge" and values(ridge) == pytest.approx([4, 4])


def test_a_stationary_point_that_cannot_be_had_says_why():
    kind = np.where(np.arange(121) % 3, "p", "q")
    by_level = fitted(HILL.assign(kind=kind, y=HILL.y + (kind == "q") * GRID.a), degree=2)
    assert values(by_level.stationary_point({"kind": "q"}))[:2] == pytest.approx([3.5, 7])
    rising = fitted(GRID.assign(y=GRID.a**2 + GRID.b), degree=2)
    assert values(rising.stationary_point({"b": 2})) == pytest.approx([0, 2], abs=1e-9)
    for model, message in [
        (by_level, "at each level of 'kind'"),
        (rising, "does not bend along 'b'"),
        (fitted(HILL, degree=1), "does not bend"),
        (fitted(HILL.assign(y=noise(121, 1)), degree=3), "has degree 3"),
        (holding(fitted(HILL, degree=2), a=(4.0, 10.0)), "beyond the values of 'a'"),
    ]:
        with pytest.raises(rp.RegpolyError, match=message):
            model.stationary_point()
    with pytest.warns(rp.ExtrapolationWarning, match="'a' = 3 is outside"):
        fitted(HILL[HILL.a > 4], degree=2).stationary_point()


def test_many_inputs_are_searched():
    data = uniform(400, names=[f"x{i}" for i in range(150)])
    data["y"] = data @ np.linspace(-1, 1, 150)
    with quietly():
        (best,) = fitted(data, degree=1).optimize()
    assert list(best.on_bound.values()) == ["low"] * 75 + ["high"] * 75
