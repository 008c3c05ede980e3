"""The table of coefficients."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np
from scipy.special import stdtr

from regpoly.analysis.anova import unpadded
from regpoly.analysis.refusals import require_spread
from regpoly.axes import IDENTITY, Number, Variable, variables_of
from regpoly.export import formula_of, printed_scale, term_names, written
from regpoly.fitted.exactness import has_tests, why_inexact
from regpoly.fitted.fitted import Fitted
from regpoly.polynomial import Basis, Polynomial
from regpoly.predict.ranges import span
from regpoly.predict.sections import shapes_of
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import RegpolyError
from regpoly.support.records import Records

_MOST_CODINGS = 12


class Coefficient(NamedTuple):
    term: str
    value: float
    std_error: float
    low: float
    high: float
    p_value: float | None
    """Two-sided, for this coefficient being zero. None for penalised or chosen terms."""


class CoefficientTable(Records[Coefficient]):
    """The constant comes first. `exact` is for least squares on terms fixed beforehand."""

    def __init__(
        self, rows: Iterable[Coefficient], level: float, exact: bool,
        notes: Iterable[str] = (), p_at_centre: tuple[float, ...] | None = None,
    ) -> None:  # fmt: skip
        super().__init__(rows, notes)
        self.level, self.exact = level, exact
        self.p_at_centre = p_at_centre
        """Where a term's own test would be made far from the data, each one's at the centre."""
        self._has_tests = any(row.p_value is not None for row in self.rows)

    def heading(self) -> list[str]:
        ends = f"{100 * self.level:g}% from", "to"
        return ["term", "coefficient", "std. error", *ends, *["p"] * self._has_tests]

    def cells(self, row: Coefficient) -> list[str]:
        numbers = f"{row.value:.7g}", f"{row.std_error:.3g}", f"{row.low:.5g}", f"{row.high:.5g}"
        return [row.term, *numbers, *([f"{row.p_value:.2g}"] if self._has_tests else [])]

    def __str__(self) -> str:
        return self.text()


class Covariance(Records[tuple[float, ...]]):
    """A row and a column for each of `terms`."""

    def __init__(self, terms: list[str], matrix: Floats, notes: list[str]) -> None:
        super().__init__(map(tuple, matrix.tolist()), notes)
        self.terms = tuple(terms)

    def heading(self) -> list[str]:
        return list(self.terms)


class _Estimates:
    """The terms that a table lists, in the units of this polynomial's basis."""

    def __init__(self, model: Fitted, polynomial: Polynomial) -> None:
        self._uncertainty, self.polynomial = model.uncertainty, polynomial
        spread = model.uncertainty.spread
        assert spread is not None
        # A term of the model stays in the table even if its coefficient came out as exactly zero.
        offered = set(unpadded(spread.monomials)) | ({()} if spread.intercept else set())
        monomials = polynomial.terms.monomials()
        is_offered = np.array([key in offered for key in unpadded(monomials)])
        self.shown = np.flatnonzero((polynomial.coef != 0) | is_offered)
        self.monomials, self.values = monomials[self.shown], polynomial.coef[self.shown]
        roots = spread.of_coefficients(polynomial.basis, self.monomials)
        self.roots = roots / model.uncertainty.weight**0.5
        """Times its own transpose and σ², the covariance of the values."""
        if model.placement:
            added = model.placement.of_coefficients(polynomial.basis)[(self.monomials >= 0).sum(1)]
            self.roots = np.hstack([self.roots, added / (model.uncertainty.sigma or 1.0)])

    def p_values(self) -> list[float]:
        with np.errstate(all="ignore"):
            t = self.values / (self._uncertainty.deviation * np.linalg.norm(self.roots, axis=1))
        return list((2 * stdtr(self._uncertainty.noise_freedom, -np.abs(t))).tolist())


def covariance(model: Fitted, plain: bool, coded: bool) -> Covariance:
    sigma = model.uncertainty.deviation
    found, names, factors, exponents = _table(model, plain, coded)
    with np.errstate(all="ignore"):
        root = sigma * np.ldexp(found.roots * factors[:, None], exponents[:, None])
        return Covariance(names, root @ root.T, _notes(model, coded, False))


def coefficient_table(model: Fitted, level: float, plain: bool, coded: bool) -> CoefficientTable:
    uncertainty, reach = model.uncertainty, model.uncertainty.quantile(level)
    found, names, factors, exponents = _table(model, plain, coded)
    with np.errstate(all="ignore"):
        values = np.ldexp(found.values * factors, exponents)
        roots = np.ldexp(np.linalg.norm(found.roots, axis=1) * np.abs(factors), exponents)
        ends = values - reach * roots, values + reach * roots
        numbers = np.array([values, uncertainty.sigma * roots, *ends]).tolist()
    tests = found.p_values() if has_tests(model) else [None] * len(names)
    at_centre = _tests_at_centre(model, found) if has_tests(model) and not plain else None
    notes = _notes(model, coded, at_centre is not None)
    rows = map(Coefficient, names, *numbers, tests)
    return CoefficientTable(rows, level, uncertainty.exact, notes, at_centre)


def _table(model: Fitted, plain: bool, coded: bool) -> tuple[_Estimates, list[str], Floats, Ints]:
    """With the terms' names, and a factor and a power of two that give each value its units."""
    require_spread(model, "they have no standard errors")
    if plain and coded:
        raise RegpolyError("plain and coded are two different tables. Ask for one of them.")
    if coded:
        return _coded_table(model)
    origin, formula = np.zeros(model.polynomial.terms.variables), formula_of(model)
    polynomial = model.polynomial.about(origin) if plain else written(formula)
    found, basis, terms = _Estimates(model, polynomial), polynomial.basis, polynomial.terms
    scale = printed_scale(formula, polynomial)
    exponents = Basis(basis.centre, scale).exponents(terms) - basis.exponents(terms)
    names = term_names(found.monomials, model.columns, basis.centre, scale)
    return found, names, np.ones(len(names)), exponents[found.shown]


def _coded_table(model: Fitted) -> tuple[_Estimates, list[str], Floats, Ints]:
    """A coded variable goes by its input's bare name, and rises with that input."""
    found, bare = _at_centre(model), list(model.columns)
    scale = found.polynomial.basis.scale
    halves = np.ones(len(scale))
    for v, variable in _coded(model).items():
        half = (variable.high - variable.low) / 2 or 1.0
        halves[v] = -half if variable.transform.power < 0 else half
        if isinstance(column := variable.column, Number):
            bare[variable.position] = msgspec.structs.replace(column, transform=IDENTITY, held=None)
    factors = np.append(halves / scale, 1.0)[found.monomials].prod(axis=1)
    names = term_names(found.monomials, bare, np.zeros(len(scale)))
    return found, names, factors, np.zeros(len(names), dtype=np.int64)


def _coded(model: Fitted) -> dict[int, Variable]:
    """A knot or a period is in its input's own units, so such an input keeps them."""
    return {
        v: variable
        for v, variable in enumerate(variables_of(model.columns))
        if variable.is_own and variable.column.name not in model.info.mixture
        if not shapes_of(model, variable.position)
    }


def _at_centre(model: Fitted) -> _Estimates:
    centre = np.zeros(model.polynomial.terms.variables)
    for v, variable in _coded(model).items():
        centre[v] = (variable.low + variable.high) / 2
    return _Estimates(model, model.polynomial.about(centre))


def _tests_at_centre(model: Fitted, found: _Estimates) -> tuple[float, ...] | None:
    """A term under a higher one is a slope at the point that the equation is written about.

    None if that point is among the data, if no such slope depends on it, or if the model has other
    terms about another point: then each term's own test, of leaving it out, is the one to show.
    """
    coded, centre, keys = _coded(model), found.polynomial.basis.centre, unpadded(found.monomials)
    remote = {v for v, variable in coded.items() if not variable.low <= centre[v] <= variable.high}
    if not any(len(key) > 1 and remote.intersection(key) for key in keys):
        return None
    lowered = {key[:i] + key[i + 1 :] for key in keys for i, v in enumerate(key) if v in coded}
    if not lowered <= set(keys):
        return None
    about = _at_centre(model)
    tests = dict(zip(unpadded(about.monomials), about.p_values(), strict=True))
    return tuple(tests.get(key, 1.0) for key in keys)


def _notes(model: Fitted, coded: bool, is_at_centre: bool) -> list[str]:
    notes = []
    if not model.scale.is_identity:
        notes.append(f"The coefficients are of {model.scale.written(model.target)}.")
    if coded:
        codings = list(map(_coding, _coded(model).values()))
        more = f" and {len(codings) - _MOST_CODINGS:,} more" * (len(codings) > _MOST_CODINGS)
        listing = ", ".join(codings[:_MOST_CODINGS])
        notes += [f"Coded from -1 to 1: {listing}{more}."] * bool(codings)
        notes += ["The shares of a mixture are not coded."] * bool(model.info.mixture)
    if is_at_centre:
        notes.append(
            "Zero lies outside the data, so a term under a higher one is a slope far from them. "
            "The coded coefficients test each term at the centre of the ranges."
        )
    if why := why_inexact(model):
        ignored = " The p-values ignore the choice of degree." * model.info.chosen_least_squares
        ignored += " The p-values are Wald's, for these terms." * model.info.maximum_likelihood
        notes.append(f"Approximate, because {why}.{ignored}")
    return notes


def _coding(variable: Variable) -> str:
    name, transform = variable.column.name, variable.transform
    evenly = "" if transform.power == 1 else f" (evenly in {transform.written(name)})"
    return f"{name} {span(variable, (variable.low, variable.high))}{evenly}"
