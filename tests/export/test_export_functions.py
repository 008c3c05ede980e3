"""The formats that define a function: Python, C and JavaScript, and SymPy's expression."""

import inspect
import math
import re
from dataclasses import replace
from datetime import date, datetime, timedelta, timezone

import numpy as np
import pytest
from export_cases import (
    LARGE,
    MIXED,
    NAMES,
    case,
    case_of,
    formula_of,
    random_formula,
    spoiled,
    transformed,
    variables_at,
)
from export_runners import defined, output, program, run_c, run_javascript
from msgspec.structs import replace as replace_fields

from regpoly.axes import Date, Factor, Number, Power
from regpoly.export import FORMATS, Bundle, export
from regpoly.export.languages.c_names import is_taken
from regpoly.support.errors import RegpolyError

FLAGS = formula_of(
    [Factor("on", ("false", "true")), Factor("gear", ("3", "4"))], {(0,): 1.0, (1,): 10.0}, None
)
SECONDS = formula_of([Date("at", 0.0, 60.0, "2024-01-01", "seconds")], {(0,): 1.0}, [0.0])


@pytest.mark.parametrize("name", NAMES)
def test_python_matches_on_scalars_and_on_arrays(name):
    example = case(name)
    predict = defined(export(example.formula, "python"))
    example.check([predict(*row) for row in example.rows])
    arrays = [np.array(column) for column in zip(*example.rows, strict=True)]
    example.check(np.broadcast_to(predict(*arrays), len(example.rows)))


def test_python_integer_powers_do_not_wrap():
    predict = defined(export(case("integer powers").formula, "python"))
    for x in (np.int64(100_000), np.array([100_000], dtype=np.int32)):
        assert predict(x) == pytest.approx(1 - 2e5 + 3e20, rel=1e-15)


def test_python_arguments_resemble_the_names_and_differ():
    names = ["a b", "a-b", "a_b_2", "class", "温度", "température (°C)", "2nd", "u0"]
    source = export(random_formula([Number(name, 0, 1) for name in names], 1), "python", name="f")
    assert list(inspect.signature(defined(source, "f")).parameters) == [
        "a_b", "a_b_2", "a_b_2_3", "class_", "x5", "temperature_C", "x_2nd", "u0_",
    ]  # fmt: skip


def test_booleans_and_integers_match_their_levels(tmp_path):
    predict = defined(export(FLAGS, "python"))
    assert [predict(True, 3), predict(np.False_, 4.0), predict("true", "4")] == [1, 10, 11]
    assert predict(np.array([True, False]), np.array([3, 4])).tolist() == [1, 10]
    assert run_javascript(export(FLAGS, "javascript"), [(True, 3), (False, 4)], tmp_path) == [1, 10]


def test_python_takes_every_kind_of_date():
    predict = defined(export(SECONDS, "python"))
    assert predict(date(2024, 1, 2)) == predict("2024-01-02") == 86_400
    assert predict("2024-01-01T00:00:01.000250Z") == 1.00025
    assert predict(datetime(2024, 1, 1, 2, 0, 5, tzinfo=timezone(timedelta(hours=2)))) == 5
    assert predict(np.array(["2024-01-01T00:00:07"], dtype="M8[ns]")).tolist() == [7]


def test_javascript_takes_every_kind_of_date(tmp_path):
    source = export(SECONDS, "javascript")
    texts = [["2024-01-02"], ["2024-01-01 00:00:01.000250"], ["2024-01-01T02:00:05+02:00"]]
    texts += [[f"2024-01-01 00:00:05{zone}"] for zone in ("+00", "+0000", "-01", " -0130", "Z")]
    assert run_javascript(source, texts, tmp_path) == [86_400, 1.00025, 5, 5, 5, 3605, 5405, 5]
    assert run_javascript(source, [], tmp_path, "[predict(new Date(1704067207000))]") == [7]


def test_python_gives_no_answer_for_bad_inputs():
    predict = defined(export(case("mixed").formula, "python"))
    with pytest.raises(ValueError, match="is not a level"):
        predict(*spoiled("origin", "USA"))
    bad = [("origin", None), ("origin", math.nan), ("day", np.datetime64("NaT")), ("load", None)]
    for each in [*bad, ("load", math.nan), ("age", 0), ("age", np.array([-1]))]:
        row = spoiled(*each)
        assert np.isnan(predict(*row))


def for_c(example):
    """A missing number is NAN, and a missing level NULL."""
    columns = Bundle.of(example.formula).parameters
    gaps = [None if isinstance(column, Factor) else math.nan for column in columns]
    return [
        [gap if cell is None else cell for cell, gap in zip(row, gaps, strict=True)]
        for row in example.rows
    ]


@pytest.mark.parametrize("name", NAMES)
def test_c_matches(name, tmp_path):
    example = case(name)
    function = "predict_for" if name == "named subjects" else "predict"
    example.check(run_c(export(example.formula, "c"), for_c(example), tmp_path, function))


@pytest.mark.parametrize("to", ["c", "c-float"])
def test_c_gives_nan_for_bad_inputs(to, tmp_path):
    bad = [("origin", "USA"), ("origin", None), ("load", math.nan), ("age", 0), ("day", math.nan)]
    source = export(case("mixed").formula, to, name="strength")
    found = run_c(source, [spoiled(*each) for each in bad], tmp_path, "strength")
    assert np.isnan(found).tolist() == [True] * len(bad)


def stated_rounding(source):
    """The bound, and the results that it holds for."""
    found = re.search(r"Rounding error: at most (\S+) .*?(?:from (\S+) to (\S+))?\.\n", source)
    return float(found[1]), float(found[2] or "-inf"), float(found[3] or "inf")


IN_FLOATS = [
    "mixed",
    "sparse",
    "calendar years",
    "hours",
    "degree 100",
    "powers",
    "lenient",
    "times",
    "shapes",
    "ranges",
    "falling ranges",
    "log link",
    "held log link",
    "logit link",
    "capped link",
]


@pytest.mark.parametrize("name", IN_FLOATS + [name for name in NAMES if "target" in name])
def test_c_float_stays_within_its_stated_error(name, tmp_path):
    example = case_of(case(name).formula, count=300)
    source = export(example.formula, "c-float")
    stated, *_ = stated_rounding(source)
    worst = np.abs(run_c(source, example.rows, tmp_path) - example.expected).max()
    assert stated / 200 < worst <= stated


def test_c_float_sees_where_the_terms_of_a_fit_cancel(tmp_path):
    legendre = np.polynomial.Legendre.basis(9, domain=[0, 50]).convert(
        kind=np.polynomial.Polynomial
    )
    terms = {(0,) * k: c for k, c in enumerate(legendre.coef)}
    example = case_of(formula_of([Number("x", 0.0, 50.0)], terms, [0.0]), count=1000)
    source = export(replace(example.formula, max_error=0.00087), "c-float")
    worst = np.abs(run_c(source, example.rows, tmp_path) - example.expected).max()
    assert worst <= stated_rounding(source)[0] < 6 * worst
    assert "Largest residual of the fit: 0.00087," in source
    assert "Rounding may be the greater" in source


def test_c_float_confines_its_bound_where_the_target_has_a_pole(tmp_path):
    example = case_of(transformed(Power(-1), constant=2.0), count=300)
    source = export(example.formula, "c-float")
    stated, low, high = stated_rounding(source)
    within = (low <= example.expected) & (example.expected <= high)
    found = np.array(run_c(source, example.rows, tmp_path))
    assert 200 < within.sum() < 300
    assert np.abs(found[within] - example.expected[within]).max() <= stated


def test_no_name_in_the_headers_can_name_a_c_function():
    headers = "#define _GNU_SOURCE\n#include <math.h>\n#include <string.h>\n"
    text = output(program("gcc"), "-E", "-dD", "-P", "-", input=headers)
    text = re.sub(r"(?m)^(#define \w+).*", r"\1", text)
    names = {*re.findall(r"\b[a-z]\w*(?= \()|(?<=#define )[A-Za-z]\w*", text), "printf", "exit"}
    assert len(names) > 500
    assert [name for name in names if not is_taken(name)] == []
    assert not any(map(is_taken, ["strength", "torque", "isotherm", "power", "yield_", "logger"]))


def test_c_float_owns_up_to_inputs_that_it_cannot_resolve(tmp_path):
    example = case("timestamps")
    source = export(example.formula, "c-float")
    stated = stated_rounding(source)[0]
    rows = [(float(t),) for (t,) in example.rows]
    assert 0.01 < np.abs(run_c(source, rows, tmp_path) - example.expected).max() <= stated


@pytest.mark.parametrize(("high", "slope"), [(1e50, 1e-50), (1e-50, 1e50), (1.0, 1e40)])
def test_c_float_refuses_what_floats_cannot_hold(high, slope):
    with pytest.raises(RegpolyError, match=r"single precision\. Export to 'c'"):
        export(formula_of([Number("x", 0.0, high)], {(0,): slope}, None), "c-float")


@pytest.mark.parametrize("name", NAMES)
def test_javascript_matches(name, tmp_path):
    example = case(name)
    source = export(example.formula, "javascript")
    assert "</script" not in source
    example.check(run_javascript(source, example.rows, tmp_path))


def test_javascript_gives_nan_for_bad_inputs(tmp_path):
    bad = [("origin", "USA"), ("origin", None), ("load", None), ("load", ""), ("age", 0)]
    rows = [spoiled(*each) for each in [*bad, ("day", None), ("day", "1/2/2024")]]
    found = run_javascript(export(case("mixed").formula, "javascript"), rows, tmp_path)
    assert np.isnan(found).tolist() == [True] * len(rows)


@pytest.mark.parametrize("name", [name for name in NAMES if name not in LARGE])
def test_sympy_matches(name):
    sympy = pytest.importorskip("sympy")
    example = case(name)
    source, columns = export(example.formula, "sympy"), example.formula.columns
    expression, symbols = defined(source, "expression"), defined(source, "symbols")
    plain = [replace_fields(c, transform=Power(1)) if isinstance(c, Number) else c for c in columns]
    plain = [c if isinstance(c, Factor) else replace_fields(c, held=None) for c in plain]
    given = [v.is_own or v.is_indicator for v in example.formula.variables]
    x = variables_at(plain, example.rows)[:, given]
    points = [dict(zip(symbols, map(sympy.Float, row), strict=True)) for row in x]
    expressions = [expression] * len(points)
    if name == "named subjects":
        for_subject = defined(source, "for_subject")
        expressions = [for_subject(row[-1]) for row in example.rows]
    example.check([e.xreplace(point) for e, point in zip(expressions, points, strict=True)])


def test_sympy_can_differentiate_the_expression():
    sympy = pytest.importorskip("sympy")
    formula = formula_of([Number("x", 0, 4)], {(): 1.0, (0, 0): 3.0}, [2.0])
    slope = defined(export(formula, "sympy"), "expression").diff(sympy.Symbol("x"))
    assert float(slope.subs("x", 3)) == 6


@pytest.mark.parametrize("to", FORMATS)
def test_every_format_takes_a_model_that_is_zero(to):
    assert "0" in export(formula_of(MIXED, {(): 0.0}, None, tolerance=0.0), to)


@pytest.mark.parametrize(
    ("to", "options", "message"),
    [
        ("fortran", {}, "Choose from 'python'"),
        ("python", {"name": "f(): pass\ndef g"}, "cannot name a function"),
        ("python", {"name": "float"}, "already means something in Python"),
        ("c", {"name": "drem"}, "already means something in C"),
        ("javascript", {"name": "Math"}, "already means something in JavaScript"),
        ("sql", {"name": "f"}, "no function to name"),
        ("c", {"cells": ["A1"]}, "cells is for the format 'excel'"),
    ],
)
def test_bad_options_are_refused(to, options, message):
    with pytest.raises(RegpolyError, match=message):
        export(case("mixed").formula, to, **options)


@pytest.mark.parametrize("to", ["c", "sql"])
def test_a_level_that_the_language_would_cut_short_is_refused(to):
    with pytest.raises(RegpolyError, match=r"NUL character.*Rename"):
        export(random_formula([Factor("f", ("a", "a\0b"))], 1), to)
