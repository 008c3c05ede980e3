"""x from y, and the limits of a calibration."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.optimize import brentq
from truth import quietly
from use_cases import fitted, holding, lab, noise, transformed

import regpoly as rp

X = np.linspace(0, 10, 21)


def line(size=0.3):
    return fitted({"x": X, "y": 2 * X + noise(21, size)}, degree=1)


def toluene(data_dir):
    return fitted(lab(data_dir, "toluene"), "peak_area", degree=1, weights="1/amount^2")


@pytest.mark.parametrize("bounds", [(0, 1e6), (-1e12, 1e12), (-1e300, 1e300), (8.1, 8.2)])
def test_bounds_choose_among_solutions_and_change_none(bounds):
    model = fitted({"x": X, "y": 1 + X + X**3 / 50 + noise(21, 0.01)}, degree=3)
    found = model.invert(20, bounds=bounds).solutions
    np.testing.assert_allclose(found, model.invert(20).solutions, rtol=1e-13)
    assert found[0].x == pytest.approx(8.155, abs=0.01) and found[0].high - found[0].low < 0.02


def test_solutions_far_outside_the_range_are_all_found():
    model = fitted({"x": X, "y": (X - 3) * (X - 200) * (X + 5000)}, degree=3)
    with pytest.warns(rp.RegpolyWarning):
        found = model.invert(0, bounds=(-1e9, 1e9))
    np.testing.assert_allclose([own.x for own in found.solutions], [-5000, 3, 200], rtol=1e-6)


def test_every_root_of_a_wave_is_found():
    x = np.linspace(0, 20, 400)
    with pytest.warns(rp.RegpolyWarning, match="7 values"):
        found = fitted({"x": x + 1990, "y": np.sin(x)}, degree=30).invert(0.5)
    expected = np.sort(
        np.append(np.pi / 6 + 2 * np.pi * np.arange(4), 5 * np.pi / 6 + 2 * np.pi * np.arange(3))
    )
    np.testing.assert_allclose([own.x - 1990 for own in found.solutions], expected, atol=1e-7)


@pytest.mark.parametrize("replicates", [1, 4])
def test_the_interval_of_a_line_is_fiellers(replicates):
    y = 2 * X + noise(21, 3)
    truth = sm.OLS(y, sm.add_constant(X)).fit()
    (a, b), reach = truth.params, stats.t.ppf(0.975, 19) ** 2 * truth.scale
    spread, away = np.sum((X - 5) ** 2), 13 - a - 5 * b
    ends = np.roots(
        [b**2 - reach / spread, -2 * b * away, away**2 - reach * (1 / 21 + 1 / replicates)]
    )
    found = fitted({"x": X, "y": y}, degree=1).invert(13, replicates=replicates)
    np.testing.assert_allclose(found.solutions[0], [(13 - a) / b, *np.sort(5 + ends)])


def test_a_slope_that_may_be_zero_leaves_the_interval_open():
    model = fitted({"x": X, "y": noise(21, 1)}, degree=1)
    assert model.invert(model.predict(5)[0]).solutions[0][1:] == (-np.inf, np.inf)


def test_the_weight_of_a_reading_follows_x(data_dir):
    model = toluene(data_dir)
    np.testing.assert_allclose(
        model.invert(900).solutions[0], [594.204, 336.84, 2524.07], atol=5e-3
    )
    _, low, high = model.invert(900, weight=594.204**-2).solutions[0]
    assert model.interval(low, weights=594.204**-2)[1][0] == pytest.approx(900)
    assert model.interval(high, weights=594.204**-2)[0][0] == pytest.approx(900)


@pytest.mark.parametrize("of_input", [rp.Power(0), rp.Power(-1), rp.Power(0.5, shift=1)])
@pytest.mark.parametrize("of_target", [rp.Power(1), rp.Power(-1, shift=273.15), rp.Power(0)])
def test_transforms_of_either_side_are_undone(of_input, of_target):
    data = {"x": X + 5, "y": 30 + 3 * X + noise(21, 0.2)}
    model = transformed(data, {"x": of_input, "y": of_target}, degree=2)
    ((x, low, high),) = model.invert(45, bounds=(6, None)).solutions
    assert low < x < high and model.predict(x)[0] == pytest.approx(45)
    assert model.interval(low)[1][0] == pytest.approx(45) == model.interval(high)[0][0]
    with pytest.warns(
        rp.RegpolyWarning, match="no solution for x from 5 to 15, where .* from [23].*to [56]"
    ):
        model.invert(-500)
    with pytest.raises(rp.RegpolyError, match="run from 9 down to 6"):
        model.invert(45, bounds=(9, 6))


def test_beyond_a_held_end_every_value_fits():
    model = holding(line(), x=(0.0, 9.0))
    ((_, low, high),) = model.invert(17.9).solutions
    assert low > 8 and high == np.inf
    with pytest.warns(rp.RegpolyWarning, match="no solution for x from 0 to 9"):
        model.invert(19, bounds=(0, 100))
    with pytest.raises(rp.RegpolyError, match="constant between these bounds"):
        model.invert(19, bounds=(9.5, 100))


def test_without_freedom_there_is_a_reason_in_place_of_an_interval():
    found = fitted({"x": [0, 2], "y": [0, 4]}, degree=1).invert(1)
    assert found.x == pytest.approx(0.5)
    assert "nan" not in str(found) and "as many coefficients as rows" in str(found)


def test_dates_come_back_as_dates():
    days = pd.date_range("2024-01-01", periods=21)
    model = fitted({"day": days, "y": np.arange(21) + noise(21, 1e-3)}, degree=1)
    with pytest.warns(rp.RegpolyWarning, match="no solution"):
        found = model.invert([10, 99])
    assert abs(found[0].x - days[10]) < pd.Timedelta("5min") and np.isnat(found[1].x)
    assert found[0].low < found[0].x < found[0].high and "2024-01-1" in str(found)


def test_many_readings_give_a_table_and_one_warning(tmp_path):
    model, readings = line(), [3, 50, np.nan, 12.5, -7]
    pd.DataFrame({"id": range(5), "y": readings}).to_csv(tmp_path / "r.csv", index=False)
    for given in readings, pd.Series(readings), {"y": readings}, tmp_path / "r.csv":
        with pytest.warns(rp.RegpolyWarning, match="3 of 5 readings have no single") as caught:
            table = pd.DataFrame(model.invert(given, replicates=2))
        assert len(caught) == 1 and table.x.isna().tolist() == [0, 1, 1, 0, 1]
        one = model.invert(12.5, replicates=2).solutions[0]
        assert tuple(table.loc[3, ["x", "low", "high"]]) == pytest.approx(one, rel=1e-13)
    assert str(model.invert([])).split() == ["y", "x", "low", "high"]


def test_each_reading_may_have_its_own_weight():
    rows = line().invert({"y": [10, 10], "w": [1, 4]}, weight="w")
    assert rows[1][1:4] == pytest.approx(line().invert(10, replicates=4).solutions[0])
    assert rows[0].low < rows[1].low


def test_inverse_intervals_cover():
    truth, covered = np.linspace(1, 9, 200), []
    for seed in range(60):
        model = fitted({"x": X, "y": X + X**2 / 10 + noise(21, 0.1, seed)}, degree=2)
        rows = pd.DataFrame(
            model.invert(truth + truth**2 / 10 + noise(200, 0.1 / 3**0.5, 100 + seed), replicates=3)
        )
        covered.append(np.mean((rows.low <= truth) & (truth <= rows.high)))
    assert 0.93 < np.mean(covered) < 0.97


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": np.nan}, "finite number"),
        ({"y": "3"}, "3"),
        ({"y": [[1, 2], [3, 4]]}, "shape"),
        ({"y": 3, "replicates": 0}, "replicates must be"),
        ({"y": 3, "replicates": 2, "kind": "confidence"}, "does not apply"),
        ({"y": 3, "level": 95}, "level must be"),
        ({"y": 3, "weight": -1}, "must be positive"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(rp.RegpolyError, match=message):
        line().invert(**options)


def test_the_limits_of_din_32645(data_dir):
    limits = fitted(lab(data_dir, "din32645"), degree=1).detection_limits()
    assert (limits.decision, limits.detection) == pytest.approx((0.069813, 0.139625), abs=1e-6)
    assert limits.quantification == pytest.approx(0.212, abs=5e-4)


@pytest.mark.parametrize("slope", [2, -2])
def test_the_limits_are_the_standards_formulas(slope):
    y = 40 + slope * X + noise(21, 1)
    truth = sm.OLS(y, sm.add_constant(X)).fit()

    def deviation(x):
        return np.sqrt(truth.scale * (1 / 3 + 1 / 21 + (x - 5) ** 2 / np.sum((X - 5) ** 2))) / abs(
            truth.params[1]
        )

    t = stats.t(19).ppf
    limits = fitted({"x": X, "y": y}, degree=1).detection_limits(0.05, beta=0.1, k=4, replicates=3)
    assert limits.decision == pytest.approx(t(0.95) * deviation(0))
    assert limits.detection == pytest.approx((t(0.95) + t(0.9)) * deviation(0))
    assert limits.quantification == pytest.approx(
        brentq(lambda x: 4 * t(0.975) * deviation(x) - x, 0, 10)
    )
    assert limits.signal == pytest.approx(truth.params @ [1, limits.decision])


def test_the_decision_limit_of_a_curve_is_where_a_blanks_interval_ends():
    model = transformed(
        {"x": X, "y": (1 + X + noise(21, 0.1)) ** 2}, {"y": rp.Power(0.5)}, degree=2
    )
    limits = model.detection_limits(0.025)
    assert model.predict(limits.decision)[0] == pytest.approx(model.interval(0)[1][0])


def test_limits_that_cannot_be_had_say_why(data_dir):
    with pytest.raises(rp.RegpolyError, match="a blank has no noise"):
        toluene(data_dir).detection_limits()
    assert 0 < toluene(data_dir).detection_limits(weight=4.6**-2).decision < 10
    with pytest.raises(rp.RegpolyError, match="does not reach down to a blank"):
        fitted({"x": X + 1, "y": X}, degree=2, log=["x"]).detection_limits()
    with pytest.raises(rp.RegpolyError, match="alpha must be"):
        line().detection_limits(0.99)
    with pytest.warns(rp.ExtrapolationWarning, match="too noisy"):
        assert line(30).detection_limits().quantification == np.inf
    with quietly():
        assert "because the model is penalised" in str(
            fitted({"x": X, "y": X}, degree=1, alpha=0.1, penalty="ridge").detection_limits()
        )
