"""Links, trends, subjects and ranges: how they read, and what matching values cannot show."""

import math
import re
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from export_cases import SHAPED, SITES, TRENDS, case, case_of, formula_of, in_ranges
from export_runners import defined, query, run_c, run_javascript, run_sql

import regpoly as rp
from regpoly.axes import Factor, Hinge, Link, Number
from regpoly.export import Bundle, equation, export, latex, mathml
from regpoly.fitted.effects import Effects
from regpoly.fitted.trend import Trend
from regpoly.support.errors import RegpolyError
from regpoly.support.packed import pack

X, Z = Number("x", 0.0, 10.0), Number("z", 0.0, 1.0)
LINE = formula_of([X], {(): 1.0, (0,): 2.0}, [0.0])
FUNCTIONS = {"log": np.log, "sin": np.sin, "cos": np.cos, "max": np.maximum, "pi": np.pi}


def evaluated(text, **values):
    return eval(text.replace("^", "**"), FUNCTIONS | values)


def at_settings(inputs, *settings):
    values = tuple(range(1, len(settings) + 1))
    return Effects(values, values, 1.0, inputs=inputs, packed_settings=pack(np.array(settings)))


def test_every_part_is_set_in_every_notation():
    terms = {(0,): 2.0, (1,): 3.0, (2, 2): 4.0, (3,): 5.0, (5,): 6.0}
    formula = replace(formula_of(SHAPED, terms, [0.0] * 10), trends=TRENDS, link=Link("log", 0.0))
    assert equation(formula).splitlines() == [
        "log(y) = 2*log(dose) + 3*dose + 5*[dose is missing] + 6*sin(2*pi*day/365.25)"
        " + 4*max(0, log(dose) - 1.25)^2",
        "where y is the mean",
        "where day is in days since 2023-12-01",
        "where values are held within their ends, except in sines and cosines:"
        " dose 1 to 7.5 in log(dose); dose 1 to 9 elsewhere",
        "where dose is below 1, a fading trend is added: -0.7*log(1 + (1 - dose)/8)",
        "where day is above 900, a fading trend is added: 2.5*log(1 + (day - 900)/900)",
        "where a missing value is filled in: dose 3; day 7.5",
        "where these count as missing: dose -999 or 99",
    ]
    for part in (r"\max(0, \log({\text{dose}}) - 1.25)^{2}", r"\sin(2 \pi", r"\text{ is missing}]"):
        assert part in latex(formula)
    read = re.sub("<.*?>", "", mathml(formula)).replace("&#160;", " ")
    assert "5·[dose is missing]+6·sin(2πday/365.25)+4·max(0,log(dose)−1.25)2" in read


def test_an_input_that_stands_in_one_form_has_one_pair_of_ends():
    lines = equation(formula_of(SHAPED, {(1,): 3.0}, [0.0] * 10)).splitlines()
    assert lines[:2] == ["y = 3*dose", "where values are held within their ends: dose 1 to 9"]


@pytest.mark.parametrize(
    ("link", "left", "note"),
    [
        (Link("log", 2.0), "log(y - 2)", "the mean"),
        (Link("logit", 0.0, 1.0), "logit(y)", "the mean, and logit(p) is log(p/(1 - p))"),
        (Link("logit", 1.0, 5.0), "logit((y - 1)/4)", "the mean, and logit(p) is log(p/(1 - p))"),
        (Link(low=0.0, high=9.0), "y", "held so that it is never below 0 or above 9"),
    ],
)
def test_a_link_stands_on_the_left(link, left, note):
    assert equation(replace(LINE, link=link)) == f"{left} = 1 + 2*x\nwhere y is {note}"


def test_many_trends_and_subjects_are_counted_but_exported_whole():
    columns = [Number(f"x{i}", 0.0, 1.0) for i in range(5)]
    formula = replace(
        formula_of(columns, {(0,): 1.0}, [0.0] * 5),
        trends=[Trend(at, 1.0, 1.0, 0.5, 0, 0) for at in range(5)],
        effects=at_settings((1,), *([k / 10] for k in range(9))),
    )
    assert equation(formula).splitlines()[1:] == [
        "where a fading trend is added past the ends of 5 inputs",
        "where each of 9 known subjects, told by x1, adds an effect of 1 to 9",
    ]
    assert export(formula, "latex").count("0.5*log") == 5
    assert "9 at 0.8" in export(formula, "latex")


def test_a_printed_trend_is_within_the_tolerance():
    trend = Trend(0, 1 / 3, -29 / 3, math.pi, 0, 0)
    text = re.search(r"x is below .*: (.*)", equation(replace(LINE, trends=[trend])))[1]
    x = np.linspace(-9, 0.3)
    assert evaluated(text, x=x) == pytest.approx(np.pi * np.log1p((1 - 3 * x) / 29), abs=1e-7)


def test_stated_knots_print_as_ranges_and_others_as_hinges():
    column = Number("x", 0.0, 10.0, extras=(Hinge(3.0), Hinge(8.0)))
    formula = formula_of([column], {(): 1.0, (0,): 2.0, (1,): -2.0, (2, 2): 1.0}, [0.0] * 3)
    assert equation(formula) == "y = 1 + 2*x - 2*max(0, x - 3) + max(0, x - 8)^2"
    table = replace(formula, is_stated=True)
    assert equation(table).splitlines() == [
        "for x up to 3: y = 1 + 2*x",
        "for x from 3 up to 8: y = 7",
        "for x from 8: y = 71 - 16*x + x^2",
    ]
    assert latex(table).count("y &=") == mathml(table).count("<mi>y</mi>") == 3


@pytest.mark.parametrize("name", ["ranges", "falling ranges"])
def test_each_printed_range_is_the_model_there(name):
    example = case_of(replace(case(name).formula, link=Link()), count=200)
    column, x = example.formula.columns[0].name, np.array(example.rows)[:, 0]
    found = np.full(len(x), np.nan)
    pattern = r"for \w+(?: from (\S+))?(?: up to (\S+))?: y = (.*)"
    for low, high, text in re.findall(pattern, equation(example.formula)):
        inside = (float(low or "-inf") <= x) & (x < float(high or "inf"))
        found[inside] = evaluated(text, **{column: x[inside]})
    assert np.abs(found - example.expected).max() <= example.formula.tolerance


def test_ranges_keep_the_digits_of_a_float_where_hinges_cancel(tmp_path):
    # A narrow bump: its hinges are each 1e6 at the far end, and their sum is nothing.
    column = Number("x", 0.0, 100.0, extras=tuple(map(Hinge, (1.0, 1.25, 1.5, 1.75, 2.0))))
    terms = {(v,) * 3: c for v, c in enumerate((1.0, -4.0, 6.0, -4.0, 1.0), 1)}
    formula = replace(formula_of([column], {(): 0.1, **terms}, None), is_stated=True)
    example = case_of(formula, count=50, more=[(1.3,), (1.6,)])
    found = run_c(export(formula, "c-float"), example.rows, tmp_path)
    assert found == pytest.approx(example.expected, abs=1e-7)


def test_a_gap_is_no_answer_in_a_level_last_range():
    column = Number("x", 0.0, 10.0, extras=(Hinge(3.0),))
    formula = replace(formula_of([column], {(0,): 1.0, (1,): -1.0}, [0.0] * 2), is_stated=True)
    found = defined(export(formula, "python"))([2.0, 5.0, None])
    np.testing.assert_array_equal(found, [2, 3, np.nan])
    assert "for" not in equation(in_ranges(X, np.linspace(1, 9, 41).tolist(), 1))


@pytest.mark.parametrize("link", ["identity", "log", "logit"])
def test_a_fit_is_printed_and_exported_as_it_predicts(link):
    random = np.random.default_rng(0)
    x, angle = random.uniform(0, [4, 360], (200, 2)).T
    value = 3 * abs(x - 1) - 5 + np.sin(np.radians(angle)) + random.normal(0, 0.05, 200)
    inverse = {"identity": np.array, "log": np.exp, "logit": lambda v: 1 / (1 + np.exp(-v))}[link]
    data = {"x": x, "angle": angle, "y": inverse(value)}
    model = rp.fit(data, "y", degree=1, link=link, knots={"x": [1]}, seasons={"angle": [360]})
    printed = evaluated(model.equation().splitlines()[0].partition(" = ")[2], **data)
    assert np.abs(inverse(printed) - model.predict(data)).max() <= 1e-6 * data["y"].std()
    predict = defined(model.export("python"))
    assert predict(x, angle) == pytest.approx(model.predict(data), rel=1e-10)


def test_the_subject_may_be_left_out(tmp_path):
    formula = replace(LINE, effects=SITES)
    predict = defined(export(formula, "python"))
    assert [predict(1), predict(1, 7), predict(1, " it's ")] == [3, 2.75, 3.5]
    assert run_javascript(export(formula, "javascript"), [(1,), (1, 7)], tmp_path) == [3, 2.75]
    assert run_c(export(formula, "c-float"), [(1,)], tmp_path) == [3]
    assert export(formula, "excel") == export(LINE, "excel")
    with pytest.raises(RegpolyError, match="One more may name the subject, 'the site'"):
        export(formula, "excel", cells="A1,B1,C1")


def test_several_models_share_the_subject(tmp_path, database):
    known = replace(LINE, effects=SITES)
    bundle = Bundle("unit", {("a", "y"): known, ("b", "y"): LINE})
    rows, expected = [("a", 1.0, "7"), ("b", 1.0, "7"), ("a", 1.0, None)], [2.75, 3, 3]
    found = query(database, export(bundle, "sql"), ["unit", "x", "the site"], rows)
    assert [value for (value,) in found] == expected
    if isinstance(database, sqlite3.Connection):
        assert defined(export(bundle, "python"))(*zip(*rows, strict=True)).tolist() == expected
        assert run_javascript(export(bundle, "javascript"), rows, tmp_path) == expected
        targets = Bundle(None, {(None, "y"): known, (None, "w"): LINE})
        source = export(targets, "c", name="f") + "double r[2];\n"
        source += "#define predict(x, site) (f(x, r), f_for(x, site, r), r[0])\n"
        assert run_c(source, [(1.0, "7")], tmp_path) == [2.75]


def test_c_float_finds_subjects_or_says_that_it_cannot(tmp_path):
    source = export(replace(LINE, effects=at_settings((0,), [0.1], [0.7])), "c-float")
    assert run_c(source, [(0.7,), (0.5,)], tmp_path) == pytest.approx([4.4, 2])
    with pytest.raises(RegpolyError, match="cannot tell the subjects apart"):
        export(replace(LINE, effects=at_settings((0,), [1.0], [1 + 1e-9])), "c-float")


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ({}, 3.0),
        ({"trends": [Trend(1, 1.0, 1.0, 1.0, 0, 0)]}, math.nan),
        ({"effects": at_settings((1,), [0.5])}, math.nan),
    ],
)
def test_a_gap_matters_only_in_an_input_that_does(parts, expected, tmp_path):
    formula = replace(formula_of([X, Z], {(): 1.0, (0,): 2.0}, [0.0] * 2), **parts)
    with closing(sqlite3.connect(":memory:")) as database:
        found = [
            defined(export(formula, "python"))(1.0, None),
            *run_c(export(formula, "c"), [(1.0, math.nan)], tmp_path),
            *run_javascript(export(formula, "javascript"), [(1.0, None)], tmp_path),
            *run_sql(database, formula, [(1.0, None)], ["REAL"] * 2),
        ]
    np.testing.assert_array_equal(np.array(found, float), [expected] * 4)


def test_sql_strips_every_space_from_a_level_and_gives_a_double(database):
    formula = formula_of([Factor("g", ("Rome", "New\xa0York"))], {(): 1.0, (0,): 4.0}, None)
    rows = [("New\xa0York\xa0",), ("\tRome\r\n",), ("\u3000Rome\u202f",), ("\xa0",)]
    found = run_sql(database, formula, rows)
    assert found == [5, 1, 1, None]
    constant = run_sql(database, formula_of([X], {(): 2.0}, None), [(1.0,)])
    assert {type(found[0]), type(constant[0])} == {float}


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        (Factor("g", ("a", "b"), shares=(0.5, 0.5), unknown="average"), "b"),
        (Number("850", 0.0, 900.0), 850),
        (Number("NA", 0.0, 1.0, fill=0.5), 1.0),
    ],
)
def test_sql_does_not_take_the_name_of_an_absent_column_for_its_value(column, cell, database):
    formula = formula_of([column], {(0,): 1.0}, [0.0])
    assert run_sql(database, formula, [(cell,)]) == [1 if cell == "b" else cell]
    if isinstance(database, sqlite3.Connection):
        assert query(database, export(formula, "sql"), ["other"], [(cell,)]) == [(None,)]
        pooled = Bundle("unit", {("a", "y"): LINE, (None, "y"): LINE}, "average")
        assert query(database, export(pooled, "sql"), ["x"], [(1.0,)]) == [(None,)]


def test_an_input_with_and_without_its_tail_has_two_names():
    rng = np.random.default_rng(0)
    x = np.append(rng.uniform(-1, 1, 2000), [-4, 4])
    y = 2 * x + np.sin(4 * np.clip(x, -1, 1)) + 0.01 * rng.normal(size=len(x))
    model = rp.fit({"x": x, "y": y}, "y", terms="adaptive", knots=None)
    names = [row.term for row in model.coefficients()]
    assert {"x", "full(x)"} <= set(names) and len(set(names)) == len(names)
    written, *notes = str(model.equation()).splitlines()
    assert "x -4 to 4 in full(x); x " in notes[0]
    ends = map(float, re.search(r"x (\S+) to (\S+) elsewhere", notes[0]).groups())
    values = {"x": np.clip(x, *ends), "whole": x}
    shown = eval(written[4:].replace("full(x)", "whole").replace("^", "**"), values)
    np.testing.assert_allclose(shown, model.predict({"x": x}), atol=1e-3)
    assert r"\operatorname{full}" in model.export("latex")
