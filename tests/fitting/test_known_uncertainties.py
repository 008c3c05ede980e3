"""Known uncertainties, against ISO/TS 28037's examples and a general optimiser."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from typer.testing import CliRunner

import regpoly as rp
from regpoly.cli.commands import app
from regpoly.document.verdict import verdict

NORMAL = stats.norm.ppf(0.975)
BOTH = {"x": "u_x", "y": "u_y"}


def measured(law, count=30, seed=0):
    random = np.random.default_rng(seed)
    true = np.linspace(1, 5, count)
    u_x, u_y = random.uniform(0.02, 0.1, count), random.uniform(0.05, 0.2, count)
    x, y = random.normal(true, u_x), random.normal(law(true), u_y)
    return pd.DataFrame({"x": x, "u_x": u_x, "y": y, "u_y": u_y})


def cubic(x):
    return 1 + x - 0.9 * x**2 + 0.2 * x**3


def estimates(model):
    return np.array([(row.value, row.std_error) for row in model.coefficients(plain=True)]).T


@pytest.mark.parametrize(
    ("number", "values", "errors", "chi_squared"),
    [
        (1, [1.866667, 1.757143], [0.465475, 0.119523], 1.664762),
        (2, [0.885232, 2.056962], [0.529708, 0.177892], 4.130802),
        (3, [0.578822, 2.159657], [0.476421, 0.135548], 2.742677),
    ],
)
def test_the_standard_s_lines(data_dir, number, values, errors, chi_squared):
    known = BOTH if number == 3 else {"y": "u_y"}
    model = rp.fit(data_dir / f"lab/iso28037-{number}.csv", "y", degree=1, uncertainty=known)
    np.testing.assert_allclose(estimates(model), [values, errors], atol=6e-7, rtol=0)
    test = model.info.chi_squared
    assert (test.value, test.df) == pytest.approx((chi_squared, 4), abs=6e-7)
    assert test.p_value == pytest.approx(stats.chi2.sf(chi_squared, 4), abs=1e-6)
    assert model.features == ("x",)


@pytest.mark.parametrize(
    ("law", "options", "terms"),
    [
        (cubic, {"degree": 3}, lambda x: [x**0, x, x**2, x**3]),
        (np.log, {"terms": ["log(x)"]}, lambda x: [x**0, np.log(x)]),
        (np.square, {"terms": ["x^2"], "fit_intercept": False}, lambda x: [x**2]),
    ],
)
def test_distance_regression_is_the_optimum_over_true_inputs_too(law, options, terms):
    rows = measured(law)
    count = len(terms(1.0))

    def distances(unknowns):
        true, fitted = unknowns[count:], unknowns[:count] @ terms(unknowns[count:])
        return np.append((rows.x - true) / rows.u_x, (rows.y - fitted) / rows.u_y)

    start = np.append(np.linalg.lstsq(np.transpose(terms(rows.x)), rows.y)[0], rows.x)
    best = optimize.least_squares(distances, start, "3-point", xtol=1e-15, ftol=1e-15, gtol=None)
    errors = np.sqrt(np.diag(np.linalg.inv(best.jac.T @ best.jac)))
    model = rp.fit(rows, "y", uncertainty=BOTH, **options)
    np.testing.assert_allclose(estimates(model), [best.x[:count], errors[:count]], rtol=1e-6)
    assert model.info.chi_squared.value == pytest.approx(2 * best.cost, rel=1e-8)
    assert model.info.certificate.optimal


def test_an_uncertain_input_and_an_exact_target_give_the_line_the_other_way():
    rows = measured(lambda x: 2 * x)
    slope, constant = np.polyfit(rows.y, rows.x, 1, w=1 / rows.u_x)
    model = rp.fit(rows, "y", features=["x"], degree=1, uncertainty={"x": "u_x"})
    np.testing.assert_allclose(estimates(model)[0], [-constant / slope, 1 / slope], rtol=1e-7)


def test_each_group_and_each_target_has_its_own():
    rows = measured(cubic).assign(unit=["a", "b"] * 15, z=lambda rows: 2 * rows.y)
    models = rp.fit(
        rows, ["y", "z"], features=["x"], by="unit", degree=3, uncertainty={"y": "u_y", "z": 1}
    )
    part = rows[rows.unit == "b"]
    for target, weights in (("y", 1 / part.u_y), ("z", np.ones(15))):
        squares = np.polyfit(part.x, part[target], 3, w=weights, full=True)[1][0]
        assert models["b", target].info.chi_squared.value == pytest.approx(squares)
    alone = models["b", "y"].interval(part)
    np.testing.assert_allclose(np.array(models.interval(part))[..., 0], alone)


def test_two_points_make_a_line_with_intervals_and_no_test(tmp_path):
    line = rp.fit({"x": [0, 1], "y": [1, 3]}, "y", degree=1, uncertainty={"y": 0.1})
    line.save(tmp_path / "line.json")
    line = rp.load(tmp_path / "line.json")
    assert line.info.chi_squared.p_value is None and "not tested" in str(line.summary())
    low, high = line.interval([0.5], kind="confidence")
    assert (high - low) / 2 == pytest.approx(NORMAL * 0.1 / 2**0.5)


def test_a_scatter_beyond_the_uncertainties_is_warned_of():
    with pytest.warns(rp.AdequacyWarning, match="larger than the stated"):
        model = rp.fit(measured(cubic), "y", features=["x"], degree=3, uncertainty={"y": 0.01})
    assert "more than the stated uncertainties" in verdict(model).headline


def test_a_new_reading_s_uncertainty_is_propagated(tmp_path):
    rows, new = measured(lambda x: 3 * x), pd.DataFrame({"x": [2.0, 4], "u": [0.1, 0.3]})
    with pytest.warns(rp.AdequacyWarning):
        model = rp.fit(rows, "y", features=["x"], degree=1, uncertainty={"y": "u_y"})
    (slope, _), covariance = np.polyfit(rows.x, rows.y, 1, w=1 / rows.u_y, cov="unscaled")
    terms = np.vander(new.x, 2)
    standard = np.sqrt(np.diag(terms @ covariance @ terms.T) + (slope * new.u) ** 2)
    found = model.predict(new, uncertainty={"x": "u"})
    np.testing.assert_allclose(found.uncertainty, standard)
    high = model.interval(new.assign(u_y=0.5), uncertainty={"x": "u"})[1]
    np.testing.assert_allclose(high - found.value, NORMAL * np.hypot(standard, 0.5))
    with pytest.warns(rp.RegpolyWarning, match="typical of the training rows"):
        model.interval(new)

    files = [str(tmp_path / name) for name in ("m.json", "new.csv", "out.csv")]
    model.save(files[0])
    new.to_csv(files[1], index=False)
    CliRunner().invoke(app, ["predict", *files[:2], "-o", files[2], "--uncertainty", "x=u"])
    np.testing.assert_allclose(pd.read_csv(files[2]).uncertainty, standard)


def test_an_inverse_has_the_uncertainty_of_its_reading_and_of_held_inputs(tmp_path):
    a, t = np.reshape(np.meshgrid([0.0, 1, 2], [-1.0, 0, 1]), (2, -1))
    model = rp.fit({"a": a, "t": t, "y": 2 * a + 3 * t}, "y", degree=1, uncertainty={"y": 0.01})
    # At the centre of a design the model's own variance is that of a mean of nine.
    standard = np.sqrt(0.01**2 / 9 + 0.2**2 / 4 + (3 * 0.1) ** 2) / 2
    found = model.invert(2, at={"t": 0}, uncertainty={"y": 0.2, "t": 0.1}, replicates=4)
    assert found.uncertainty == pytest.approx(standard)
    assert found.solutions[0].high == pytest.approx(1 + NORMAL * standard, abs=1e-4)
    assert model.invert(2, at={"t": 0}).uncertainty == pytest.approx(0.01 * (10 / 9) ** 0.5 / 2)

    files = [str(tmp_path / name) for name in ("m.json", "new.csv", "out.csv")]
    model.save(files[0])
    pd.DataFrame({"y": [2, 2], "t": 0, "u": 0.1}).to_csv(files[1], index=False)
    CliRunner().invoke(app, ["invert", *files[:2], "-o", files[2], "--uncertainty", "y=u,t=u"])
    np.testing.assert_allclose(pd.read_csv(files[2]).uncertainty, standard)


@pytest.mark.parametrize("known", [{"y": "u_y"}, BOTH])
def test_residuals_are_in_units_of_the_known_uncertainties(known):
    rows = measured(lambda x: 0.2 * x)
    model = rp.fit(rows, "y", features=["x"], degree=1, uncertainty=known)
    squares = sum(row.studentized**2 * (1 - row.leverage) for row in model.residuals(rows))
    assert squares == pytest.approx(model.info.chi_squared.value)


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ({"u_y": -1.0}, {}, "negative at row 7"),
        ({"u_x": np.nan}, {}, "missing at row 7"),
        ({"u_x": 0.0, "u_y": 0.0}, {}, "row 7.*has no uncertainty"),
        ({}, {"weights": "u_y"}, "does not combine with weights"),
        ({}, {"loss": "huber"}, "does not combine with loss"),
        ({}, {"degree": [1, 2]}, "one degree"),
        ({}, {"features": ["x", "u_x"]}, "holds uncertainties"),
        ({}, {"uncertainty": {"t": 1}}, "'t'"),
        ({}, {"uncertainty": 0.5}, "a mapping"),
    ],
)
def test_what_is_wrong_is_named(cells, options, message):
    rows = measured(cubic)
    rows.loc[7, list(cells)] = list(cells.values())
    with pytest.raises(rp.RegpolyError, match=message):
        rp.fit(rows, "y", **{"degree": 3, "uncertainty": BOTH} | options)
