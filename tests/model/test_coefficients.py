"""The table of coefficients, and equations within a number of terms."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from truth import quietly
from use_cases import blocked, fitted, lab, noise, transformed, uniform

import regpoly as rp


def coded(values):
    return 2 * (values - values.min()) / np.ptp(values) - 1


def test_coded_coefficients_are_those_of_a_fit_in_coded_units():
    data = uniform(40, 5, 8).assign(y=noise(40, 1))
    table = transformed(data, {"b": rp.Power(-1)}, degree=2).coefficients(coded=True)
    units = data.assign(a=coded(data.a), b=-coded(1 / data.b))
    truth = smf.ols("y ~ a + b + I(a**2) + a:b + I(b**2)", units).fit()
    found = pd.DataFrame(table).set_index("term")
    assert list(found.index) == ["1", "a", "b", "a^2", "a*b", "b^2"]
    expected = np.column_stack([truth.params, truth.bse, truth.conf_int(), truth.pvalues])
    np.testing.assert_allclose(found, expected, rtol=1e-8)
    assert table.p_at_centre is None and "evenly in (1/b)" in str(table)


def test_the_helicopters_tests_are_each_of_their_own_row(data_dir):
    model = blocked(lab(data_dir, "helicopter"), "ave", "block")
    tests = {row.term: row.p_value for row in model.coefficients(coded=True)}
    assert (tests["A"], tests["W"]) == pytest.approx((0.898, 0.700), abs=5e-4)
    table = model.coefficients()
    assert table.p_at_centre == pytest.approx(list(tests.values()))
    assert all((row.p_value < 0.05) == (row.low * row.high > 0) for row in table)
    assert [table.cells(row)[-1] for row in table] == [f"{row.p_value:.2g}" for row in table]
    assert table.heading()[-1] == "p" and "coded coefficients test each term" in str(table)
    assert model.coefficients(plain=True).p_at_centre is None


@pytest.mark.parametrize(
    ("low", "options"),
    [(-1, {"degree": 2}), (5, {"degree": 1}), (5, {"degree": 2, "fit_intercept": False})],
)
def test_other_tests_stay_where_they_are(low, options):
    table = fitted(uniform(30, low, 8).assign(y=noise(30, 1)), **options).coefficients()
    assert table.p_at_centre is None and table.exact and not table.notes


def test_a_table_that_is_not_exact_says_why():
    data = uniform(60).assign(y=lambda own: own.a + noise(60, 0.1))
    assert "because the model is penalised." in str(
        fitted(data, degree=2, alpha=0.1, penalty="ridge").coefficients()
    )
    chosen = fitted(data, degree=2, structure=rp.Structure(max_terms=2)).coefficients()
    assert "because the model was chosen on these data." in str(chosen)
    assert {row.p_value for row in chosen} == {None}
    with pytest.raises(rp.RegpolyError, match="one of them"):
        fitted(data, degree=1).coefficients(plain=True, coded=True)


def test_a_long_model_prints_as_a_whole_shorter_one():
    data = uniform(600, 1, 2, "abcde")
    model = fitted(
        data.assign(y=np.exp(data.a * data.b) + data.c / data.d + noise(600, 0.01)), degree=5
    )
    for text, most in (model.equation(6), 6), (repr(model)[7:-1], 12), (str(model), 200):
        equation, *_, note = text.splitlines()
        short = model.shortened(most)
        values = eval(equation.split(" = ")[1].replace("^", "**"), {}, dict(data.items()))
        np.testing.assert_allclose(values, short.predict(data), atol=1e-4)
        assert f"training RMSE {short.info.train_rmse:.4g}; the whole one has 251" in note
    assert "a shorter model of 20 terms" in model._repr_latex_()
    assert model.equation(251) == model.equation() and "shorter" not in model.equation()
    with pytest.raises(rp.RegpolyError, match="max_terms must be"):
        model.equation(0)


def test_an_equation_that_prints_short_is_not_shortened():
    x = np.linspace(1, 3, 30)
    with quietly():
        assert fitted({"x": x, "y": 2 * x**5}, degree=5).equation(1) == "y = 2*x^5"
