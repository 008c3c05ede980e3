"""A plain law comes out as itself, whatever else is in the table and however that is coded."""

import numpy as np
import pandas as pd
import pytest
from truth import quietly

import regpoly as rp


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.uniform(1, 9, (rows, 2)), columns=["a", "b"])
    return frame, rng.integers(3, size=rows), rng


def bowl(frame):
    return frame.a**2 + 2 * frame.b**2 - frame.a * frame.b


def assert_least_squares(model, frame, columns):
    """On these columns, or some of them."""
    assert (model.info.term_source, model.info.alpha) == ("complete", 0)
    matrix = np.column_stack([np.ones(len(frame)), *columns])
    predicted = np.asarray(model.predict(frame))
    np.testing.assert_allclose(matrix @ np.linalg.lstsq(matrix, predicted)[0], predicted, atol=1e-7)
    assert np.count_nonzero(model.polynomial.coef) <= matrix.shape[1]


def quadratic(a, b):
    return [a, b, a * a, a * b, b * b]


@pytest.mark.parametrize("values", [(0, 1), (-1, 1), (20, 35)])
def test_an_input_of_two_values_has_no_square(values):
    frame, levels, rng = table(200)
    frame["s"] = np.where(levels == 0, *values)
    shift = (levels == 0) * (3 + frame.a + 2 * frame.b)
    model = rp.fit(frame.assign(y=bowl(frame) + shift + rng.normal(0, 0.1, 200)), "y")
    a, b, s = frame.T.values
    assert_least_squares(model, frame, [*quadratic(a, b), s, s * a, s * b])
    assert not model.info.warnings


def test_a_zero_or_one_is_not_held_and_has_no_trend():
    frame, levels, rng = table(200)
    frame["s"] = 1 * (levels == 0)
    model = rp.fit(frame.assign(y=np.sin(frame.a) + frame.s + rng.normal(0, 0.1, 200)), "y")
    asides = model.equation().partition("\n")[2]
    assert "held" in asides and "s 0 to 1" not in asides and "where s" not in asides


@pytest.mark.parametrize("drop_first", [False, True])
def test_indicators_give_the_fit_of_their_factor(drop_first):
    frame, levels, rng = table(150)
    frame["g"] = np.array(list("pqr"))[levels]
    frame["y"] = bowl(frame) + levels * (frame.a - frame.b) + rng.normal(0, 0.1, 150)
    coded = pd.get_dummies(frame, dtype=float, drop_first=drop_first)
    model = rp.fit(coded, "y")
    np.testing.assert_allclose(model.predict(coded), rp.fit(frame, "y").predict(frame), atol=0.05)
    assert (model.info.term_source, model.info.terms, model.info.warnings) == ("complete", 11, ())
    assert ("aliases" in [finding.kind for finding in model.info.findings]) != drop_first


@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_an_input_in_two_units_is_used_once_and_warned_of(precision):
    frame, _, rng = table(120)
    frame["fahrenheit"] = (1.8 * frame.a + 32).astype(precision)
    with pytest.warns(rp.RegpolyWarning, match="a and fahrenheit cannot be told"):
        model = rp.fit(frame.assign(y=bowl(frame) + rng.normal(0, 0.1, 120)), "y")
    assert (model.info.term_source, model.info.alpha, model.info.terms) == ("complete", 0, 5)


def test_a_total_is_left_out_unless_it_alone_matters():
    frame, _, rng = table(150)
    frame["total"], noise = frame.a + frame.b, rng.normal(0, 0.1, 150)
    assert "total" not in rp.fit(frame.assign(y=bowl(frame) + noise), "y").equation()
    assert "total^2" in rp.fit(frame.assign(y=frame.total**2 + noise), "y").equation()


def test_a_point_to_pass_through_counts_as_a_value():
    frame, levels, rng = table(150)
    frame["s"] = 1.0 * (levels == 0)
    frame["y"] = bowl(frame) + frame.s + rng.normal(0, 0.1, 150)
    on, off = {"a": 0, "b": 0, "s": 0, "y": 0}, {"a": 0, "b": 0, "s": 2, "y": 9}
    model = rp.fit(frame, "y", structure=rp.Structure(through=[on]))
    assert model.info.term_source == "complete" and "s^2" not in model.equation()
    assert rp.fit(frame, "y", structure=rp.Structure(through=[on, off])).info.cv_rmse < 0.12


def test_inputs_that_are_only_alike_both_stay():
    frame, _, rng = table(120)
    frame["after"] = frame.a + rng.normal(0, 1e-3, 120)
    frame["y"] = 1000 * (frame.after - frame.a) + frame.b + rng.normal(0, 0.01, 120)
    model = rp.fit(frame, "y")
    assert model.info.cv_rmse < 0.015 and not model.info.warnings


def test_a_difference_does_not_cost_its_parts_their_logarithms():
    frame, _, _ = table(100)
    frame["change"] = frame.a - frame.b
    model = rp.fit(frame.assign(y=np.log(frame.a / frame.b)), "y")
    assert model.equation().startswith("y = log(a) - log(b)\n")


def test_a_square_that_was_given_as_a_column_is_used():
    frame, _, rng = table(400)
    frame["square"] = frame.a**2
    y = frame.square / 10 - frame.a + frame.b / 4 + rng.normal(0, 0.02, 400)
    assert_least_squares(rp.fit(frame.assign(y=y), "y"), frame, frame.T.values)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_parallel_curves_have_a_shift_for_each_level(noise):
    frame, _, rng = table(70)
    levels = np.arange(70) % 12
    frame["batch"] = np.char.add("B", levels.astype(str))
    y = bowl(frame) + rng.normal(0, 9, 12)[levels] + rng.normal(0, noise, 70)
    model = rp.fit(frame.assign(y=y), "y")
    assert_least_squares(model, frame, [*quadratic(frame.a, frame.b), np.eye(12)[levels][:, 1:]])


def test_curves_that_are_not_parallel_keep_their_own_slopes():
    frame, _, rng = table(300)
    levels = np.arange(300) % 12
    frame["batch"] = np.char.add("B", levels.astype(str))
    y = bowl(frame) + rng.normal(0, 0.2, 12)[levels] * frame.a + rng.normal(0, 0.1, 300)
    assert rp.fit(frame.assign(y=y), "y").info.cv_rmse < 0.125


def test_many_straight_inputs_leave_room_for_one_curve():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (200, 20))
    frame = pd.DataFrame(x).add_prefix("x")
    y = x[:, 0] ** 3 + x @ rng.uniform(0.3, 1, 20) + rng.normal(0, 0.1, 200)
    assert_least_squares(rp.fit(frame.assign(y=y), "y"), frame, [x, x[:, 0] ** 2, x[:, 0] ** 3])


def test_a_short_cubic_of_several_inputs_shows_what_each_term_is_worth():
    frame, _, rng = table(200)
    y = frame.a**2 * frame.b - 9 * frame.b**2
    info = rp.fit(frame.assign(y=y + rng.normal(0, 1, 200)), "y").info
    assert info.term_source == "complete" and info.front[-1].cv_rmse == info.cv_rmse
    assert info.front[0].terms == 1


@pytest.mark.parametrize(
    ("law", "equation"),
    [
        (lambda a, b: 2 * np.log(a) + b / 4, "y = 2*log(a) + 0.25*b"),
        (lambda a, b: 3 * np.log(a) + b * b / 20, "y = 3*log(a) + 0.05*b^2"),
        (lambda a, b: b * np.log(a) / 2, "y = 0.5*log(a)*b"),
        (lambda a, b: a**1.5 * np.exp(b / 4), "log(y) = 1.5*log(a) + 0.25*b"),
    ],
)
def test_only_some_inputs_may_need_a_logarithm(law, equation):
    frame, _, _ = table(150)
    with quietly():
        model = rp.fit(frame.assign(y=law(frame.a, frame.b)), "y")
    assert model.equation().partition("\n")[0] == equation
