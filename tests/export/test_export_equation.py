"""The equation as text, LaTeX and MathML."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from export_cases import HOSTILE, MIXED, basis_of, case, case_of, formula_of, random_formula
from hypothesis import given
from hypothesis import strategies as st

from regpoly.axes import LOG, Date, Factor, Number, Power
from regpoly.export import (
    Formula,
    equation,
    export,
    latex,
    mathml,
    printed_scale,
    term_count,
    term_names,
    written,
)
from regpoly.polynomial import Polynomial

X = Number("x", 10.0, 20.0)
Z = Number("z", -1.0, 1.0)


def error_of_text(formula):
    example = case_of(formula, count=200)
    names = [column.name for column in formula.columns]
    values = dict(zip(names, np.array(example.rows, dtype=float).T, strict=True))
    right = equation(formula).splitlines()[0].partition(" = ")[2]
    found = eval(right.replace("^", "**"), {"log": np.log, "sqrt": np.sqrt, **values})
    return np.abs(found - example.expected).max()


def read(markup):
    return [
        "".join(line.itertext()) for line in ElementTree.fromstring(markup.replace("<wbr>", ""))
    ]


def recentred(formula, centre):
    polynomial = formula.polynomial.in_basis(basis_of(formula.columns, centre))
    return Formula(polynomial, formula.columns, formula.target, formula.tolerance)


def test_a_line_is_written_in_the_users_own_variable():
    formula = recentred(formula_of([X], {(): 3.0, (0,): 2.0}, [0.0]), [15.123456789])
    assert equation(formula) == "y = 3 + 2*x"


@pytest.mark.parametrize(
    ("terms", "text"),
    [
        ({(): 3.0, (0,): 2.0, (0, 0, 1): -0.5}, "y = 3 + 2*x - 0.5*x^2*z"),
        ({(0,): -1.0, (1, 1): 1.0}, "y = -x + z^2"),
        ({(): -1.0}, "y = -1"),
        ({(): 0.0}, "y = 0"),
        ({(): 2e9, (1,): 1234.5}, "y = 2e9 + 1234.5*z"),
        ({(): 3.0000000001, (0,): 2.345678e-17}, "y = 3"),
        ({(): 3.0000000001, (0,): 2.345678e-10}, "y = 3 + 2e-10*x"),
    ],
)
def test_numbers_are_short_and_only_dust_is_lost(terms, text):
    assert equation(formula_of([X, Z], terms, [0.0, 0.0])) == text


def test_a_cubic_in_calendar_years_is_the_fit():
    terms = {(): 60.123456, (0,): 0.4123456, (0, 0): 0.01123456, (0, 0, 0): 3.123456e-4}
    assert error_of_text(formula_of([Number("year", 1990, 2025)], terms, [2007.5], 5e-6)) <= 5e-6


def test_plain_powers_give_way_to_a_round_centre_when_they_cancel():
    formula = random_formula([Number("year", 1990, 2025)], 6)
    assert equation(formula).count("(year - 2007)") == 6
    assert error_of_text(formula) <= formula.tolerance


def test_a_sparse_polynomial_keeps_its_centre():
    formula = formula_of([X, Z], {(): 1.0, (1,): 4.0, (0, 0, 0): 2.0}, [15.25 + 1e-13, 0.03125])
    assert equation(formula) == "y = 0.875 + 4*z + 2*(x - 15.25)^3"


def test_a_centre_of_rounding_dust_is_not_written():
    assert equation(formula_of([Z], {(): 1.0, (0, 0): 2.0}, [1e-17])) == "y = 1 + 2*z^2"


def test_a_sparse_term_with_billions_of_divisors_is_not_expanded():
    columns = [Number(f"x{i}", 0.0, 2.0) for i in range(40)]
    formula = formula_of(columns, {tuple(range(40)): 1.0}, [1.0] * 40)
    assert equation(formula) == "y = " + "*".join(f"(x{i} - 1)" for i in range(40))


@pytest.mark.parametrize("high", [1e5, 1e-5])
def test_degree_100_is_scaled_where_doubles_could_not_hold_it(high):
    formula = random_formula([Number("x", 0.0, high)], 100)
    polynomial = written(formula)
    scale = printed_scale(formula, polynomial)
    last = term_names(polynomial.nonzero()[0], formula.columns, polynomial.basis.centre, scale)[-1]
    assert re.fullmatch(r"\(\(x - \S+\)/\S+\)\^100", last)
    assert equation(formula).endswith(last)
    assert error_of_text(formula) <= formula.tolerance


@given(
    low=st.sampled_from([-1.0, 1e-3, 5.0, 1990.0, 1.7e9]),
    degree=st.integers(1, 8),
    kept=st.sampled_from([0.3, 1.0]),
    tolerance=st.sampled_from([1e-2, 1e-6, 1e-11]),
    seed=st.integers(0, 99),
)
def test_the_text_matches_the_model_and_is_no_longer(low, degree, kept, tolerance, seed):
    columns = [Number("a", low, low + 30), Number("b", 0.5, 80.0, transform=LOG), Z]
    formula = random_formula(columns, degree, kept, seed, tolerance)
    assert error_of_text(formula) <= tolerance
    assert np.count_nonzero(written(formula).coef) <= np.count_nonzero(formula.polynomial.coef)


def test_a_model_prints_the_same_however_its_terms_are_stored():
    formula = random_formula([X, Z], 4)
    monomials, coef = formula.polynomial.nonzero()
    stored = Polynomial.of(monomials, formula.polynomial.basis, coef)
    assert equation(Formula(stored, formula.columns, "y", formula.tolerance)) == equation(formula)


@pytest.mark.parametrize("name", ["mixed", "sparse", "timestamps"])
def test_written_and_term_names_agree_with_the_equation(name):
    formula = case(name).formula
    polynomial = written(formula)
    names = term_names(polynomial.nonzero()[0], formula.columns, polynomial.basis.centre)
    text = equation(formula).splitlines()[0].removeprefix("y = ")
    parts = [part.partition("*") for part in re.split(r" [+-] (?![^(]*\))", text)]
    assert [part[2] or "1" for part in parts] == names
    sizes = np.abs(polynomial.unscaled()[polynomial.coef != 0])
    assert [abs(float(part[0])) for part in parts] == pytest.approx(sizes, rel=1e-4)


def test_logs_factors_and_dates_are_explained():
    formula = formula_of(MIXED, {(1,): 2.0, (2, 4): 3.0}, [0.0] * 5)
    assert equation(formula).splitlines() == [
        "y = 2*log(age) + 3*[origin = japan]*day",
        "where [origin = ...] is 1 if so, else 0; the baseline is usa",
        "where day is in days since 2023-12-01",
    ]
    hours = formula_of([Date("t", 0.0, 9.0, "2024-01-01T06:30:00", "hours")], {(0,): 1.0}, [0.0])
    assert equation(hours).endswith("hours since 2024-01-01 06:30:00 UTC")


def test_awkward_names_are_quoted_and_stay_on_one_line():
    columns = [Number("a`b\n\x1b", 0, 1), Number("温度", 0, 1), Factor("f", ("a", "x] + 1"))]
    formula = formula_of(columns, {(0, 1, 2): 2.0}, [0.0] * 3, target="net power")
    assert equation(formula).splitlines()[0] == r"`net power` = 2*`a\`b\n\x1b`*温度*[f = `x] + 1`]"


POWERS = [Power(p, shift) for p in (0, 0.5, -1, 1, 2, -0.25) for shift in (0, 273.15, -2.5)]


@pytest.mark.parametrize("transform", POWERS, ids=str)
def test_a_transform_is_printed_as_users_type_it_and_evaluates(transform):
    columns = [Number("x", 10.0, 20.0, transform), Z]
    formula = formula_of(columns, {(0,): 2.0, (0, 0, 0, 1): 3.0}, [0.0, 0.0], 1e-12)
    name = transform.written("x")
    assert equation(formula) == f"y = 2*{name} + 3*{name}^3*z"
    assert error_of_text(random_formula(columns, 5, kept=0.6)) <= 1e-6


def test_the_targets_transform_stands_on_the_left_without_needless_brackets():
    formula = formula_of([Number("R", 1.0, 9.0, LOG)], {(0, 0, 0): 2.0}, [0.0], target="T")
    kelvin = replace(formula, target_transform=Power(-1, 273.15))
    assert equation(kelvin) == "1/(T + 273.15) = 2*log(R)^3"
    assert latex(kelvin) == r"\frac{1}{T + 273.15} = 2 \, \log(R)^{3}"
    assert read(mathml(kelvin)) == ["1/(T+273.15)=2·log(R)3"]
    boxcox = replace(formula, target_transform=Power(-0.3))
    assert equation(boxcox).startswith("T^-0.3 = ")
    assert latex(boxcox).startswith("T^{-0.3} = ")
    assert read(mathml(boxcox)) == ["T−0.3=2·log(R)3"]


def test_held_ends_and_fills_are_noted():
    columns = [
        Number("age", 1.0, 365.0, LOG, held=(1.0, 180.123456789012), fill=28.0),
        Factor("f", ("a", "b"), baseline=False, shares=(0.5, 0.5), unknown="average"),
    ]
    assert equation(formula_of(columns, {(0,): 2.0, (1,): 3.0}, [0.0] * 3)).splitlines() == [
        "y = 2*log(age) + 3*[f = a]",
        "where [f = ...] is 1 if so, else 0",
        "where values are held within their ends: age 1 to 180.123457",
        "where a missing value is filled in: age 28",
        "where an unseen level counts as each level by its share of the rows",
    ]


def test_notes_stay_short_with_dozens_of_inputs():
    columns = [
        *(Number(f"x{i}", 0.0, 9.0, held=(0.0, 9.0 if i else 5.0), fill=1.0) for i in range(60)),
        *(Factor(f"f{i}", ("a", "b")) for i in range(3)),
    ]
    assert equation(random_formula(columns, 1)).splitlines()[1:] == [
        "where [... = ...] is 1 if so, else 0; the baselines are f0 = a, f1 = a, f2 = a",
        "where values are held within their ends: x0 0 to 5",
        "where 59 other inputs are held within their training ranges",
        "where a missing value is filled in, for 60 inputs",
    ]


def test_terms_that_the_user_chose_are_all_printed():
    formula = formula_of([X], {(): 3.0, (0,): 2e-17}, [0.0])
    assert (equation(formula), term_count(formula)) == ("y = 3", 0)
    assert equation(replace(formula, is_listed=True)) == "y = 3 + 2e-17*x"


def test_a_small_term_beside_a_huge_constant_is_not_dust():
    assert equation(formula_of([Z], {(): 1e9, (0,): 0.01}, [0.0])) == "y = 1e9 + 0.01*z"


def test_latex_of_a_short_equation():
    columns = [X, Number("air_flow", 0, 1)]
    formula = formula_of(columns, {(): -3.0, (0, 0, 1): 2.5e-7}, [0.0, 0.0], 1e-9)
    assert latex(formula) == (
        r"y = - 3 + 2.5 \times 10^{-7} \, x^{2} \cdot {\text{air}\_\text{flow}}"
    )


def test_latex_breaks_long_sums_and_keeps_the_notes():
    lines = latex(case("mixed").formula).splitlines()
    assert (lines[0], lines[-1]) == (r"\begin{aligned}", r"\end{aligned}")
    assert len(lines) > 8
    assert all(line.count("&") == 1 for line in lines[1:-1])
    assert "days since" in lines[-2]


@pytest.mark.parametrize("name", ["hostile names", "hostile levels"])
def test_latex_holds_no_command_or_special_sign_from_a_name(name):
    text = latex(case(name).formula)
    assert not re.search(r"\\text\{[^}]*[\\${%#&_^~<`]", text)
    assert set(re.findall(r"\\([a-z]+)", text)) <= {
        "begin", "end", "text", "quad", "log", "times", "backslash", "hat", "grave",
    }  # fmt: skip
    bare = re.sub(r"\\[\\${}%]", "", text)
    assert bare.count("{") == bare.count("}")
    assert not {"$", "%"} & set(bare)


def test_latex_joins_accents_to_their_letters_or_spells_them_out():
    formula = formula_of([Number("\u0301e\u0301", 0, 1)], {(0,): 1.0}, [0.0])
    assert latex(formula) == r"y = {{\backslash}\text{u0301é}}"


def test_exported_latex_has_every_digit():
    formula = formula_of([X], {(): 1 / 3, (0,): 0.1 + 0.2}, [15.000000000000002])
    assert export(formula, "latex") == (
        r"y = 0.3333333333333333 + 0.30000000000000004 \, (x - 15.000000000000002)"
    )


def test_mathml_reads_as_the_equation_does():
    formula = formula_of(MIXED, {(): -1.5, (0, 0): 2.0, (1, 2): -1.0}, [2.0, 0, 0, 0, 0])
    page = ElementTree.fromstring(mathml(formula).replace("<wbr>", ""))
    assert ["".join(line.itertext()) for line in page] == [
        "y=−1.5+2·(load−2)2−log(age)·[origin=japan]",
        "where [origin = ...] is 1 if so, else 0; the baseline is usa",
    ]
    assert len(page.findall(".//math")) == 6
    assert page.find(".//msup/mn").text == "2"


@pytest.mark.parametrize("name", ["hostile names", "hostile levels"])
def test_mathml_shows_names_as_text(name):
    page = ElementTree.fromstring(mathml(case(name).formula).replace("<wbr>", ""))
    assert {element.tag for element in page.iter()} <= {
        "div", "p", "span", "math", "mrow", "msup", "mi", "mn", "mo", "mtext",
    }  # fmt: skip
    shown = "".join(page.itertext()).replace("\xa0", " ")
    assert all(text in shown for text in HOSTILE[1:] if text.isprintable())
