"""Tolerances on the largest error, against the functions that the rows were taken from."""

import numpy as np
import pytest

import regpoly as rp

RANGES = {"knots": {"x": "auto"}, "loss": "max"}


def table(law, low, high, count):
    x = np.linspace(low, high, count)
    return {"x": x, "y": law(x)}


def largest_error(model, law, low, high):
    fine = table(law, low, high, 20_001)
    return np.abs(model.predict(fine) - fine["y"]).max()


def runge(x):
    return 1 / (1 + 25 * x**2)


def test_a_thermocouple_takes_four_ranges(data_dir):
    model = rp.fit(
        data_dir / "lab/type-k.csv", "T", degree=2, knots={"mV": "auto"}, loss="max", tolerance=0.05
    )
    assert len(model.info.knots["mV"]) == 3 and model.info.max_error <= 0.05


@pytest.mark.parametrize(("tolerance", "count"), [(0.13, 10), (0.55, 5), (13, 1)])
def test_lines_follow_a_parabola_to_an_eighth_of_their_squared_width(tolerance, count):
    model = rp.fit(table(np.square, 0, 10, 400), "y", degree=1, tolerance=tolerance, **RANGES)
    assert len(model.info.knots.get("x", ())) == count - 1
    assert largest_error(model, np.square, 0, 10) <= tolerance


@pytest.mark.parametrize("degree", [2, 3])
def test_the_tolerance_holds_between_the_rows(degree):
    model = rp.fit(table(runge, -1, 1, 201), "y", degree=degree, tolerance=0.002, **RANGES)
    assert largest_error(model, runge, -1, 1) <= 0.002 and not model.info.warnings


@pytest.mark.parametrize(
    "options", [{"tolerance": 0.005}, {"degree": 22}, {"degree": 2, "tolerance": 0.05, **RANGES}]
)
def test_rows_too_sparse_for_the_model_are_warned_of(options):
    with pytest.warns(rp.RegpolyWarning, match="between (them|the rows)"):
        rp.fit(
            table(runge, -1, 1, 11 if "knots" in options else 31), "y", **{"loss": "max"} | options
        )


def test_a_swing_between_the_rows_of_two_inputs_is_warned_of():
    a, b = np.reshape(np.meshgrid(np.linspace(-1, 1, 17), [0.0, 1]), (2, -1))
    terms = ["b", *(f"a^{power}" for power in range(1, 17))]
    with pytest.warns(rp.RegpolyWarning, match="too sparse"):
        rp.fit(
            {"a": a, "b": b, "y": runge(a) + b + 0.01 * a * b},
            "y",
            terms=terms,
            loss="max",
            tolerance=0.02,
        )


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_a_tolerance_is_for_every_row_whatever_its_weight(scale):
    rows = table(np.exp, 0, 3, 60)
    rows["w"] = scale * np.where(rows["x"] < 1.5, 100, 1)
    model = rp.fit(rows, "y", weights="w", loss="max", tolerance=0.01)
    assert largest_error(model, np.exp, 0, 3) <= 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tolerance": None}, "a tolerance"),
        ({"degree": None}, "one degree"),
        ({"loss": "squared"}, "loss='max'"),
        ({"weights": "1/x"}, "weights"),
        ({"transform": {"y": "log"}}, "transform of the target"),
    ],
)
def test_what_ranges_need_is_named(options, message):
    with pytest.raises(rp.RegpolyError, match=message):
        rp.fit(table(np.exp, 1, 2, 30), "y", **{"degree": 2, "tolerance": 0.1, **RANGES} | options)
