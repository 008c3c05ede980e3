"""Formulas built by hand, each with rows of inputs and the polynomial's values there."""

import math
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import cache, partial

import numpy as np
from msgspec import structs

from regpoly.axes import (
    IDENTITY,
    LOG,
    Copy,
    Date,
    Factor,
    Gap,
    Hinge,
    Link,
    Number,
    Plateau,
    Power,
    Wave,
    variables_of,
)
from regpoly.export import Formula
from regpoly.fitted.effects import Effects
from regpoly.fitted.trend import Trend
from regpoly.polynomial import Basis, Polynomial
from regpoly.support.packed import pack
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
        centre = np.where([v.is_centred for v in variables], low + (high - low) / 2.1, 0.0)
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
    caps = tuple(min(degree, v.highest_power) for v in variables)
    owners = (v.position if v.level else len(columns) + k for k, v in enumerate(variables))
    terms = Family(tuple(owners), caps, degree).terms(degree)
    basis, ones = basis_of(columns), np.ones(len(terms))
    unit = Formula(Polynomial(terms, basis, ones, 0 * ones), columns, target, tolerance)
    coef = random.normal(size=len(terms)) * (random.random(len(terms)) < kept)
    polynomial = Polynomial(terms, basis, coef / unit.sizes(unit.polynomial), 0 * ones)
    return Formula(polynomial, columns, target, tolerance)


def setting(column, cell):
    """A level, or a number in the model's units, once filled."""
    if cell is None or cell in getattr(column, "markers", ()):
        return column.fill
    if isinstance(column, Date):
        cell = datetime.combine(date(1970, 1, 1), cell) if isinstance(cell, time) else cell
        return (cell - datetime.fromisoformat(column.origin)) / timedelta(**{column.unit: 1})
    return cell.total_seconds() if isinstance(cell, timedelta) else cell


def variables_at(columns, rows):
    def value(variable, row):
        column = variable.column
        if isinstance(variable.axis, Gap):
            return float(row[variable.position] in (None, *column.markers))
        cell = setting(column, row[variable.position])
        if not isinstance(column, Factor):
            return float(variable.of(float(cell)))
        if cell not in column.levels:
            return column.shares[column.levels.index(variable.level)]
        return float(cell == variable.level)

    return np.array([[value(v, row) for v in variables_of(columns)] for row in rows])


def result_at(formula, row, value):
    """From the polynomial's value on, by the definitions of a trend, an effect and a link."""
    settings = list(map(setting, formula.columns, row))
    for trend in formula.trends:
        past = max(0, (settings[trend.position] - trend.end) / trend.span)
        value += trend.gain * math.log1p(past)
    if (effects := formula.effects) and effects.column:
        subject = row[-1] if len(row) > len(settings) else None
        value += dict(zip(effects.levels, effects.values, strict=True)).get(subject, 0)
    elif effects:
        levels = [getattr(column, "levels", ()) for column in formula.columns]
        numbers = [a.index(b) if b in a else b for a, b in zip(levels, settings, strict=True)]
        for known, effect in zip(effects.settings.tolist(), effects.values, strict=True):
            value += effect * (known == [numbers[at] for at in effects.inputs])
    low, high = formula.link.bounds
    if formula.link.name == "logit":
        return low + (high - low) * (1 + math.tanh(value / 2)) / 2
    if formula.link.name == "log":
        return min(low + math.exp(value), formula.link.ceiling or math.inf)
    return min(max(formula.target_transform.inverse(value), low), high)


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

    given = list(map(cells, formula.columns))
    if formula.effects and formula.effects.column:
        given.append(cells(Factor("", (*formula.effects.levels, "new", None))))
    rows = list(zip(*given, strict=True)) + list(more)
    values = formula.polynomial(variables_at(formula.columns, rows))
    return Case(formula, rows, np.array(list(map(partial(result_at, formula), rows, values))))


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
_YEAR = (Wave(365.25, 1, False), Wave(365.25, 2, True))
SHAPED = (
    Number(
        "dose", 1.0, 9.0, LOG, held=(1.0, 7.5), fill=3.0, markers=(-999.0, 99.0),
        extras=(Copy(IDENTITY), Hinge(1.25), Gap()),
    ),
    Date("day", 0.0, 900.0, "2023-12-01", "days", None, (0.0, 900.0), 7.5, (*_YEAR, Gap())),
    Number("angle", 0.0, 360.0, extras=(Wave(360.0, 3, False),)),
)  # fmt: skip
TRENDS = (Trend(0, 1.0, -8.0, -0.7, 0, 0), Trend(1, 900.0, 900.0, 2.5, 0, 0))
_SHAPED_ROWS = [
    (None, None, 10.0),
    (-999.0, datetime(2031, 5, 1, 6), -400.0),
    (99.0, datetime(2001, 1, 1), 725.0),
    (-3.0, datetime(2026, 6, 1), 0.0),
    (8.0, None, 0.0),
]
SITES = Effects((0.5, -0.25, 2.0), (0, 0, 0), 1.0, "the site", ("it's", "7", "</script>"))
_SETTINGS = [[28.0, 150.5, 2, 1], [200.0, 31 + 1 / 24, 0, 0], [-0.1, 0.0, 1, 1]]
KNOWN = Effects((1.5, -0.5, 0.3), (0, 0, 0), 1.0, None, (), (0, 2, 3, 4), pack(np.array(_SETTINGS)))
_KNOWN_ROWS = [
    (None, None, None, None, "q"),
    (200.0, 1.0, datetime(2024, 1, 1, 1), "a", "p"),
    (201.0, 1.0, datetime(2024, 1, 1, 1), "a", "p"),
    (200.0, 1.0, datetime(2024, 1, 1, 1), "new", "p"),
    (-0.1, 1.0, datetime(2023, 12, 1), "b", "q"),
]

PLATEAUS = (
    Number("decay", 100.0, 160.0, extras=(Plateau("exponential", 100.0, -7.5),)),
    Number("growth", -3.0, 2.0, held=(-3.0, 2.0), extras=(Plateau("exponential", 0.0, 1.0),)),
    Number("step", -5.0, 5.0, extras=(Plateau("logistic", -1.5, 0.02),)),
    Number("dose", 0.0, 100.0, extras=(Plateau("Hill", 3.0, 0.8),)),
    Number("substrate", 1.0, 9.0, held=(1.0, 9.0), extras=(Plateau("Hill", 2.0, 1.0),)),
    Number("spectrum", 400.0, 700.0, extras=(Plateau("Gaussian", 589.0, 4.0),)),
    Number("time", 0.0, 24.0, extras=(Plateau("log-normal", 2.5, 0.5),)),
)
_PLATEAU_ROWS = [
    (1e5, 1e5, 1e5, 1e30, 1e5, 1e5, 1e30),
    (95.0, -1e5, -1e5, -2.0, -2.0, -1e5, -2.0),
    (101.0, 0.5, -1.49, 3.0, 2.5, 586.0, 2.0),
]


def in_ranges(column, knots, degree=3, **parts):
    column = structs.replace(column, extras=tuple(map(Hinge, knots)))
    terms = {(): 1.0} | {
        (v,) * power: (-1.0) ** (v + power) / (variable.high - variable.low) ** power
        for v, variable in enumerate(variables_of([column]))
        for power in range(1, degree + 1)
    }
    return replace(formula_of([column], terms, None), is_stated=True, **parts)


def linked(link):
    return replace(transformed(IDENTITY, constant=0.5), link=link)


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
    "shapes": lambda: replace(random_formula(SHAPED, 2, kept=0.6), trends=TRENDS),
    "deep shapes": lambda: replace(
        random_formula([structs.replace(SHAPED[1], extras=(Hinge(70.0),))], 11, kept=0.2),
        link=Link("logit", 0.0, 1.0),
    ),
    "plateaus": lambda: formula_of(PLATEAUS, {(2 * k + 1,): k - 2.5 for k in range(7)}, None),
    "only a trend": lambda: replace(formula_of(SHAPED, {(): 1.0}, None), trends=TRENDS),
    "log link": lambda: linked(Link("log", -2.0)),
    "held log link": lambda: linked(Link("log", 0.0, ceiling=1.5)),
    "logit link": lambda: linked(Link("logit", 5.0, 105.0)),
    "floored link": lambda: linked(Link(low=0.0)),
    "capped link": lambda: linked(Link(high=0.25)),
    "named subjects": lambda: replace(linked(Link("log", 0.0)), effects=SITES),
    "subjects by settings": lambda: replace(random_formula(LENIENT, 1), effects=KNOWN),
    "ranges": lambda: in_ranges(Number("mV", -6.0, 54.0), [-2.5, 0.0, 20.6, 41.0]),
    "falling ranges": lambda: in_ranges(
        Number("R", 2.0, 50.0, Power(-1), fill=4.0), [0.1, 0.25], 2, link=Link("log", 0.0)
    ),
    "many ranges": lambda: in_ranges(Number("mV", -6.0, 54.0), range(40), 1),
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
_MORE_ROWS = {
    "lenient": _LENIENT_ROWS,
    "shapes": _SHAPED_ROWS,
    "plateaus": _PLATEAU_ROWS,
    "only a trend": _SHAPED_ROWS,
    "logit link": [(1e4, 9, "usa"), (-1e4, 9, "Japan")],
    "subjects by settings": _KNOWN_ROWS,
    "ranges": [(-7.0,), (-2.5,), (-1.0,), (0.0,), (41.0,), (60.0,)],
    "falling ranges": [(None,), (3.0,), (5.0,), (1.5,), (99.0,)],
}
NAMES = list(_FORMULAS)
LARGE = ["deep and wide", "many terms", "many inputs"]


@cache
def case(name):
    more = _MORE_ROWS.get(name, ())
    return case_of(_FORMULAS[name](), 32 if name == "hostile levels" else 12, more)


def spoiled(column, value):
    """The first row of the mixed case, with one input replaced."""
    first = case("mixed").rows[0]
    return tuple(value if c.name == column else cell for c, cell in zip(MIXED, first, strict=True))
