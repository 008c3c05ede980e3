"""Several models in one piece of code: by target, by level, and both."""

import math

import numpy as np
import pytest
from export_cases import formula_of
from export_runners import defined, output, program, query, run_c, run_javascript, run_spreadsheet

from regpoly.axes import Date, Factor, Number
from regpoly.export import Bundle, export
from regpoly.support.errors import RegpolyError

X, Z = Number("x", 0.0, 9.0), Factor("z", ("off", "on"))


def line(slope, target, columns=(X, Z)):
    """slope · x, and 100 more where z is on, if the model has z."""
    terms = {(0,): float(slope)} | ({(1,): 100.0} if Z in columns else {})
    return formula_of(columns, terms, [0.0] * len(columns), target=target)


TARGETS = Bundle(None, {(None, "a"): line(1, "a"), (None, "b'\""): line(2, "b'\"")})
LEVELS = Bundle("unit", {("1", "a"): line(1, "a", (X,)), ("it's", "a"): line(2, "a")}, "nan")
BOTH = Bundle(
    "unit",
    {
        ("1", "a"): line(1, "a"),
        ("1", "b"): line(2, "b"),
        ("it's", "a"): line(3, "a"),
        (None, "b"): line(4, "b"),
    },
    "average",
)
ROWS = [("1", 2.0, "on"), ("it's", 3.0, "on"), ("new", 1.0, "off"), (None, 1.0, "off")]
NAN = math.nan
CASES = {
    "targets": (TARGETS, [row[1:] for row in ROWS[:3]], [[102, 104], [103, 106], [1, 2]]),
    "levels": (LEVELS, ROWS, [[2], [106], [NAN], [NAN]]),
    "both": (BOTH, ROWS, [[102, 104], [109, 112], [NAN, 4], [NAN, NAN]]),
}
each_case = pytest.mark.parametrize(("bundle", "rows", "expected"), CASES.values(), ids=CASES)


def check(found, expected):
    np.testing.assert_array_equal(np.array(found, dtype=float).reshape(len(expected), -1), expected)


@each_case
def test_python(bundle, rows, expected):
    def values(result):
        return [result[t] for t in bundle.targets] if len(bundle.targets) > 1 else [result]

    predict = defined(export(bundle, "python"))
    check([values(predict(*row)) for row in rows], expected)
    check(np.transpose(values(predict(*zip(*rows, strict=True)))), expected)


def test_python_refuses_an_unseen_level_as_the_models_do():
    with pytest.raises(ValueError, match="'new' is not a level"):
        defined(export(Bundle("unit", LEVELS.formulas), "python"))(*ROWS[2])


@each_case
def test_javascript(bundle, rows, expected, tmp_path):
    calls = "rows.map((row) => predict(...row)).flatMap((y) => (y.toFixed ? y : Object.values(y)))"
    check(run_javascript(export(bundle, "javascript"), rows, tmp_path, calls), expected)


@each_case
@pytest.mark.parametrize(("to", "kind"), [("c", "double"), ("c-float", "float")])
def test_c(bundle, rows, expected, to, kind, tmp_path):
    source = export(bundle, to, name="both")
    (tmp_path / "model.cpp").write_text(source)
    output(program("g++"), "-fsyntax-only", "-Wall", "-Werror", "model.cpp", cwd=tmp_path)
    if len(bundle.targets) == 1:
        check(run_c(source, rows, tmp_path, "both"), expected)
        return
    source += f"{kind} r[2];\n#define predict(t, ...) (both(__VA_ARGS__, r), r[t])\n"
    check(run_c(source, [(t, *row) for row in rows for t in (0, 1)], tmp_path), expected)


@each_case
def test_sql(bundle, rows, expected, database):
    names = [column.name for column in bundle.inputs]
    check(query(database, export(bundle, "sql"), names, rows), expected)


def test_excel(tmp_path):
    sheet = run_spreadsheet({name: case[:2] for name, case in CASES.items()}, tmp_path)
    for name, (bundle, _, expected) in CASES.items():
        check([text.replace("#N/A", "nan") for text in sheet[name]], np.array(expected)[:, -1:])
        assert len(export(bundle, "excel").splitlines()) == len(bundle.targets)


def test_sympy_shares_symbols_and_counts_a_date_in_one_way():
    pytest.importorskip("sympy")
    days, hours = Date("t", 0, 9, "2024-01-02", "days"), Date("t", 0, 9, "2024-01-01", "hours")
    bundle = Bundle("unit", {("1", "a"): line(1, "a", (days,)), ("2", "a"): line(1, "a", (hours,))})
    source = export(bundle, "sympy")
    found = {
        key: float(value.subs("t", 2)) for key, value in defined(source, "expressions").items()
    }
    assert found == {"1": 2, "2": 72}


def test_latex_says_which_level_each_equation_is_for():
    parts = export(BOTH, "latex").split("\n\n")
    assert len(parts) == 4
    assert "for unit = it's" in parts[2]
    assert "for any other unit" in parts[3]


def test_an_input_of_two_kinds_is_refused():
    other = formula_of([Factor("x", ("p", "q"))], {(0,): 1.0}, None, target="b")
    with pytest.raises(RegpolyError, match="not the same kind of column"):
        export(Bundle(None, {(None, "a"): line(1, "a"), (None, "b"): other}), "python")
