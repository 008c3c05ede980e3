"""The table of coefficients."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np
from scipy.special import stdtr

from regpoly.analysis.anova import unpadded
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
    """Two-sided, for this coefficient being zero. None unless the fit is plain least squares."""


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


class _Estimates(NamedTuple):
    """In the units of the polynomial's own basis."""

    shown: Ints
    monomials: Ints
    values: Floats
    roots: Floats
    """Times its own transpose and σ², the covariance of the values."""


class _Table(NamedTuple):
    polynomial: Polynomial
    estimates: _Estimates
    names: list[str]
    factors: Floats
    exponents: Ints
    """With `factors`, the powers of two that give each coefficient its units."""


def _table(model: Fitted, plain: bool, coded: bool) -> _Table:
    uncertainty, own = model.uncertainty, model.polynomial
    if uncertainty.spread is None:
        raise RegpolyError(
            "this model has far more coefficients than rows, so they have no standard errors. "
            "Use the lasso, or max_terms, for a model with fewer."
        )
    if plain and coded:
        raise RegpolyError("plain and coded are two different tables. Ask for one of them.")
    if coded:
        polynomial = own.about(_centre(model))
    else:
        polynomial = (
            own.about(np.zeros(own.terms.variables)) if plain else written(formula_of(model))
        )
    found = _estimates(model, polynomial)
    return _Table(polynomial, found, *(_coded if coded else _printed)(model, polynomial, found))


def covariance(model: Fitted, plain: bool, coded: bool) -> Covariance:
    sigma, (_, found, names, factors, exponents) = (
        model.uncertainty.deviation,
        _table(model, plain, coded),
    )
    with np.errstate(all="ignore"):
        root = sigma * np.ldexp(found.roots * factors[:, None], exponents[:, None])
        return Covariance(names, root @ root.T, _notes(model, coded, False))


def coefficient_table(model: Fitted, level: float, plain: bool, coded: bool) -> CoefficientTable:
    uncertainty, reach = model.uncertainty, model.uncertainty.quantile(level)
    polynomial, found, names, factors, exponents = _table(model, plain, coded)
    with np.errstate(all="ignore"):
        values = np.ldexp(found.values * factors, exponents)
        roots = np.ldexp(np.linalg.norm(found.roots, axis=1) * np.abs(factors), exponents)
        ends = values - reach * roots, values + reach * roots
        numbers = np.array([values, uncertainty.sigma * roots, *ends]).tolist()
    tests = _tests(model, found).tolist() if has_tests(model) else [None] * len(names)
    at_centre = (
        _tests_at_centre(model, polynomial, found) if has_tests(model) and not plain else None
    )
    notes = _notes(model, coded, at_centre is not None)
    rows = map(Coefficient, names, *numbers, tests)
    return CoefficientTable(rows, level, uncertainty.exact, notes, at_centre)


def _estimates(model: Fitted, polynomial: Polynomial) -> _Estimates:
    spread = model.uncertainty.spread
    assert spread is not None
    # A term of the model stays in the table even if its coefficient came out as exactly zero.
    offered = set(_keys(spread.monomials)) | ({()} if spread.intercept else set())
    monomials = polynomial.terms.monomials()
    is_offered = np.array([key in offered for key in _keys(monomials)])
    shown = np.flatnonzero((polynomial.coef != 0) | is_offered)
    roots = (
        spread.of_coefficients(polynomial.basis, monomials[shown]) / model.uncertainty.weight**0.5
    )
    return _Estimates(shown, monomials[shown], polynomial.coef[shown], roots)


def _keys(monomials: Ints) -> list[tuple[int, ...]]:
    return list(map(unpadded, monomials.tolist()))


def _tests(model: Fitted, found: _Estimates) -> Floats:
    assert model.uncertainty.sigma is not None
    with np.errstate(all="ignore"):
        t = found.values / (model.uncertainty.sigma * np.linalg.norm(found.roots, axis=1))
    return 2 * stdtr(model.uncertainty.noise_freedom, -np.abs(t))


def _printed(
    model: Fitted, polynomial: Polynomial, found: _Estimates
) -> tuple[list[str], Floats, Ints]:
    """The terms' names, and a factor and a power of two that give each coefficient its units."""
    basis, terms = polynomial.basis, polynomial.terms
    scale = printed_scale(formula_of(model), polynomial)
    exponents = Basis(basis.centre, scale).exponents(terms) - basis.exponents(terms)
    names = term_names(found.monomials, model.columns, basis.centre, scale)
    return names, np.ones(len(names)), exponents[found.shown]


def _coded(
    model: Fitted, polynomial: Polynomial, found: _Estimates
) -> tuple[list[str], Floats, Ints]:
    """As `_printed`. A coded variable goes by its input's bare name."""
    variables = variables_of(model.columns)
    halves = np.array(
        [_half(variable) if _is_coded(model, variable) else 1.0 for variable in variables]
    )
    factors = np.append(halves / polynomial.basis.scale, 1.0)[found.monomials].prod(axis=1)
    bare = [
        msgspec.structs.replace(column, transform=IDENTITY, held=None)
        if isinstance(column, Number) and _is_coded(model, Variable(position, column))
        else column
        for position, column in enumerate(model.columns)
    ]
    names = term_names(found.monomials, bare, np.zeros(len(variables)))
    return names, factors, np.zeros(len(names), dtype=np.int64)


def _half(variable: Variable) -> float:
    """Signed so that the coded variable rises with its input."""
    half = (variable.high - variable.low) / 2 or 1.0
    return -half if variable.transform.power < 0 else half


def _is_coded(model: Fitted, variable: Variable) -> bool:
    """A knot or a period is in its input's own units, so such an input keeps them."""
    is_free = variable.is_own and variable.column.name not in model.info.mixture
    return is_free and not shapes_of(model, variable.position)


def _centre(model: Fitted) -> Floats:
    variables = variables_of(model.columns)
    return np.array(
        [(variable.low + variable.high) / 2 * _is_coded(model, variable) for variable in variables]
    )


def _tests_at_centre(
    model: Fitted, polynomial: Polynomial, found: _Estimates
) -> tuple[float, ...] | None:
    """A term under a higher one is a slope at the point that the equation is written about.

    None if that point is among the data, if no such slope depends on it, or if the model has other
    terms about another point: then each term's own test, of leaving it out, is the one to show.
    """
    variables, centre = variables_of(model.columns), polynomial.basis.centre
    coded = {v for v, variable in enumerate(variables) if _is_coded(model, variable)}
    remote = {v for v in coded if not variables[v].low <= centre[v] <= variables[v].high}
    keys = _keys(found.monomials)
    if not any(len(key) > 1 and remote.intersection(key) for key in keys):
        return None
    lowered = {key[:i] + key[i + 1 :] for key in keys for i, v in enumerate(key) if v in coded}
    if not lowered <= set(keys):
        return None
    about = _estimates(model, model.polynomial.about(_centre(model)))
    tests = dict(zip(_keys(about.monomials), _tests(model, about).tolist(), strict=True))
    return tuple(tests.get(key, 1.0) for key in keys)


def _notes(model: Fitted, coded: bool, is_at_centre: bool) -> list[str]:
    notes = []
    if not model.scale.is_identity:
        notes.append(f"The coefficients are of {model.scale.written(model.target)}.")
    if coded:
        codings = [_coding(own) for own in variables_of(model.columns) if _is_coded(model, own)]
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
        ignored = " The p-values ignore the choice of degree." * has_tests(model)
        notes.append(f"Approximate, because {why}.{ignored}")
    return notes


def _coding(variable: Variable) -> str:
    name, transform = variable.column.name, variable.transform
    evenly = "" if transform.power == 1 else f" (evenly in {transform.written(name)})"
    return f"{name} {span(variable, (variable.low, variable.high))}{evenly}"
