"""Formulas built by hand, each with rows of inputs and the polynomial's values there."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import cache

import numpy as np

from regpoly.axes import IDENTITY, LOG, Date, Factor, Number, Power, variables_of
from regpoly.export import Formula
from regpoly.polynomial import Basis, Polynomial
from regpoly.terms import Family

HOSTILE = [
    'a"b', "it's", "two\nlines", "*/ x /*", "back\\", "what??/", "class", "int", "float", "log",
    "u0", "s0", "k1", "_level", "predict_level", "Math", "NAN", "温度", "a b", "a-b", "1st",
    "</script><b>", "{x}%s", "$x^$", "`tick`", "'); DROP TABLE t; --", "coding: utf-7", "a\u2028b",
]  # fmt: skip


@dataclass
class Case:
    formula: Formula
    rows: list[tuple]
    expected: np.ndarray

    def check(self, found):
        error = np.abs(np.array(found, dtype=float) - self.expected)
        assert error.shape == self.expected.shape
        assert error.max() <= 1e-10 * np.abs(self.expected).max()


def basis_of(columns, centre=None):
    variables = variables_of(columns)
    low, high = (np.array([getattr(v, end) for v in variables]) for end in ("low", "high"))
    if centre is None:
        centre = np.where([v.level is None for v in variables], low + (high - low) / 2.1, 0.0)
    return Basis.spanning(np.array(centre, dtype=float), low, high)


def formula_of(columns, terms, centre, tolerance=1e-6, target="y"):
    """`terms` maps a monomial, such as (0, 0, 1), to its coefficient in x − centre."""
    basis, width = basis_of(columns, centre), max(map(len, terms))
    monomials = np.array([[*m, *[-1] * (width - len(m))] for m in terms], dtype=np.int64)
    coef = np.array([c * basis.scale[list(m)].prod() for m, c in terms.items()])
    return Formula(Polynomial.of(monomials, basis, coef), columns, target, tolerance)


def random_formula(columns, degree, kept=1.0, seed=0, tolerance=1e-6, target="y"):
    """Each term that is kept reaches a size of about 1."""
    variables, random = variables_of(columns), np.random.default_rng(seed)
    caps = tuple(degree if v.level is None else 1 for v in variables)
    terms = Family(tuple(v.position for v in variables), caps, degree).terms(degree)
    basis, ones = basis_of(columns), np.ones(len(terms))
    unit = Formula(Polynomial(terms, basis, ones, 0 * ones), columns, target, tolerance)
    coef = random.normal(size=len(terms)) * (random.random(len(terms)) < kept)
    polynomial = Polynomial(terms, basis, coef / unit.sizes(unit.polynomial), 0 * ones)
    return Formula(polynomial, columns, target, tolerance)


def variables_at(columns, rows):
    def value(variable, row):
        cell, column = row[variable.position], variable.column
        if isinstance(column, Factor):
            cell = column.fill if cell is None else cell
            if cell not in column.levels:
                return column.shares[column.levels.index(variable.level)]
            return float(cell == variable.level)
        if cell is None:
            cell = column.fill
        elif isinstance(column, Date):
            cell = datetime.combine(date(1970, 1, 1), cell) if isinstance(cell, time) else cell
            cell = (cell - datetime.fromisoformat(column.origin)) / timedelta(**{column.unit: 1})
        elif isinstance(cell, timedelta):
            cell = cell.total_seconds()
        return float(variable.of(float(cell)))

    return np.array([[value(v, row) for v in variables_of(columns)] for row in rows])


def case_of(formula, count=12, more=()):
    """Rows across the ranges, ends included. A range of integers gives integers."""
    random = np.random.default_rng(1)

    def cells(column):
        if isinstance(column, Factor):
            return [column.levels[row % len(column.levels)] for row in range(count)]
        values = np.r_[column.low, column.high, random.uniform(column.low, column.high, count - 2)]
        if isinstance(column, Date):
            origin, unit = datetime.fromisoformat(column.origin), timedelta(**{column.unit: 1})
            moments = [origin + timedelta(seconds=round(v * unit.total_seconds())) for v in values]
            return [moment.time() for moment in moments] if column.format else moments
        if column.duration:
            return [timedelta(seconds=round(value, 3)) for value in values]
        return (values.astype(int) if isinstance(column.low, int) else values).tolist()

    rows = list(zip(*map(cells, formula.columns), strict=True)) + list(more)
    values = formula.polynomial(variables_at(formula.columns, rows))
    return Case(formula, rows, formula.target_transform.inverse(values))


def transformed(transform, constant=20.0):
    """A formula of a transformed target. Its polynomial stays within 10 of the constant."""
    formula = random_formula(MIXED[:3], 2)
    coef = formula.polynomial.coef * 10 / formula.sizes(formula.polynomial).sum()
    coef[0] = constant
    polynomial = replace(formula.polynomial, coef=coef)
    return replace(formula, polynomial=polynomial, target_transform=transform)


MIXED = (
    Number("load", -3.0, 7.5),
    Number("age", 1, 365, transform=LOG),
    Factor("origin", ("usa", "japan", "Japan")),
    Date("day", 0.0, 400.0, "2023-12-01", "days"),
)
POWERED = (
    Number("root", 0.0, 9.0, Power(0.5)),
    Number("kelvin", -40.0, 125.0, Power(-1, 273.15)),
    Number("boxcox", 2.0, 900.0, Power(-0.3)),
    Number("shifted log", -5.0, 70.0, Power(0, 5.5)),
    Number("square", 3.0, 7.0, Power(2, -3)),
    Number("moved", 3.0, 7.0, Power(1, -9)),
)
LENIENT = (
    Number("age", 1.0, 365.0, LOG, held=(2.0, 180.123456789012345), fill=28.0),
    Number("rate", 0.1, 5.0, Power(0.5), fill=2 / 3),
    Date("day", 0.0, 400.0, "2023-12-01", "days", held=(0.0, 400.0), fill=150.5),
    Factor("site", ("a", "b", "(none)"), False, (0.5, 0.3, 0.2), "average", "(none)"),
    Factor("lot", ("p", "q"), True, (0.75, 0.25), "average"),
)
TIMES = (
    Date("clock", 0.0, 15.0, "1970-01-01T08:15:00", "hours", "%H:%M:%S"),
    Number("span", -100_000.0, 400_000.0, duration=True),
)
_LENIENT_ROWS = [
    (None, None, None, None, "p"),
    (-3.0, 0.0, datetime(1999, 1, 1), "new", "new"),
    (1e6, 7.0, datetime(2099, 1, 1), "b", "other"),
]
_UNIT = Number("x", -1.0, 1.0)
_FORMULAS = {
    "mixed": lambda: random_formula(MIXED, 3),
    "sparse": lambda: random_formula(MIXED, 5, kept=0.15),
    "powers": lambda: random_formula(POWERED, 2),
    "lenient": lambda: random_formula(LENIENT, 2),
    "deep and lenient": lambda: replace(
        random_formula(LENIENT[:3:2], 16, kept=0.1), target_transform=Power(1 / 3)
    ),
    "times": lambda: random_formula(TIMES, 3),
    "log target": lambda: transformed(Power(0, 2.5)),
    "reciprocal target": lambda: transformed(Power(-1, 273.15)),
    "boxcox target": lambda: transformed(Power(-0.3)),
    "root target, at its end": lambda: transformed(Power(0.5, -1), constant=0.0),
    "square target": lambda: transformed(Power(2)),
    "shifted target": lambda: transformed(Power(1, 7)),
    "integer powers": lambda: formula_of(
        [Number("n", 0, 100_000)], {(): 1.0, (0,): -2.0, (0, 0, 0, 0): 3.0}, [0.0]
    ),
    "calendar years": lambda: random_formula([Number("year", 1990, 2025)], 4),
    "timestamps": lambda: random_formula([Number("t", 1_700_000_000, 1_700_000_100)], 3),
    "hours": lambda: random_formula([Date("at", 0.0, 900.0, "2024-02-20T06:30:00", "hours")], 2),
    "centuries": lambda: random_formula([Date("at", 0.0, 9e4, "1960-01-01", "days")], 2),
    "constant": lambda: formula_of(MIXED, {(): -2.5}, None),
    "unused inputs": lambda: formula_of(MIXED, {(1,): -1.0, (1, 1): -0.25}, None),
    "hostile names": lambda: random_formula(
        [Number(name, 1.0, 2.0, transform=LOG if name == "log" else IDENTITY) for name in HOSTILE],
        1,
        target="\n".join(HOSTILE),
    ),
    "hostile levels": lambda: random_formula([Factor("*/\n", (*HOSTILE, "é" * 300)), _UNIT], 1),
    "degree 100": lambda: random_formula([Number("x", 0, 100_000)], 100),
    "one term of degree 100": lambda: formula_of([_UNIT], {(0,) * 100: -1.0}, [0.0]),
    "deep dates": lambda: random_formula([MIXED[3], MIXED[1]], 12),
    "deep and wide": lambda: random_formula([_UNIT, Number("z", 5.0, 6.0)], 45),
    "many terms": lambda: random_formula([Number(f"x{i}", 0.0, 3.0) for i in range(12)], 4),
    "many inputs": lambda: random_formula([Number(f"x{i}", 0.0, 3.0) for i in range(1100)], 1),
}
NAMES = list(_FORMULAS)
LARGE = ["deep and wide", "many terms", "many inputs"]


@cache
def case(name):
    more = _LENIENT_ROWS if name == "lenient" else ()
    return case_of(_FORMULAS[name](), 32 if name == "hostile levels" else 12, more)


def spoiled(column, value):
    """The first row of the mixed case, with one input replaced."""
    first = case("mixed").rows[0]
    return tuple(value if c.name == column else cell for c, cell in zip(MIXED, first, strict=True))
