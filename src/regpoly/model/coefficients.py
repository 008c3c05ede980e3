"""The table of coefficients."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from regpoly.export import Formula, printed_scale, term_names, written
from regpoly.inference.uncertainty import Uncertainty
from regpoly.polynomial import Basis
from regpoly.support.errors import RegpolyError


class Coefficient(NamedTuple):
    term: str
    value: float
    std_error: float
    low: float
    high: float
    p_value: float | None
    """Two-sided, for the true coefficient being zero. None unless the table is exact."""


@dataclass(frozen=True)
class CoefficientTable:
    """Iterates over its rows, the constant first. `exact` is for unselected least squares."""

    rows: tuple[Coefficient, ...]
    level: float
    exact: bool

    def __iter__(self) -> Iterator[Coefficient]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Coefficient:
        return self.rows[index]

    def __str__(self) -> str:
        share = f"{100 * self.level:g}%"
        lines = [["term", "coefficient", "std. error", f"{share} from", "to", "p" * self.exact]]
        for row in self.rows:
            p_value = "" if row.p_value is None else f"{row.p_value:.2g}"
            numbers = (
                f"{row.value:.7g}",
                f"{row.std_error:.3g}",
                f"{row.low:.5g}",
                f"{row.high:.5g}",
            )
            lines.append([row.term, *numbers, p_value])
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        text = [
            "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]).rstrip()
            for line in lines
        ]
        note = "Approximate, because the model is penalised or was chosen on these data."
        return "\n".join(text if self.exact else [*text, note])


def coefficient_table(
    formula: Formula, uncertainty: Uncertainty, level: float, plain: bool
) -> CoefficientTable:
    reach, spread = uncertainty.quantile(level), uncertainty.spread
    if spread is None:
        raise RegpolyError(
            "this model has far more coefficients than rows, so they have no standard errors. "
            "Use the lasso, or max_terms, for a model with fewer."
        )
    assert uncertainty.sigma is not None
    own = formula.polynomial
    polynomial = own.about(np.zeros(own.terms.variables)) if plain else written(formula)
    basis = polynomial.basis
    # A term of the model stays in the table even if its coefficient came out as exactly zero.
    offered = {tuple(v for v in monomial if v >= 0) for monomial in spread.monomials.tolist()}
    monomials = polynomial.terms.monomials()
    offered |= {()} if spread.intercept else set()
    is_offered = [
        tuple(v for v in monomial if v >= 0) in offered for monomial in monomials.tolist()
    ]
    shown = np.flatnonzero((polynomial.coef != 0) | np.array(is_offered))
    scale = printed_scale(formula, polynomial)
    exponents = (Basis(basis.centre, scale).exponents(polynomial.terms)
                 - basis.exponents(polynomial.terms))[shown]  # fmt: skip
    root = np.sqrt(spread.of_coefficients(basis, monomials[shown]) / uncertainty.weight)
    with np.errstate(all="ignore"):
        values, root = np.ldexp(polynomial.coef[shown], exponents), np.ldexp(root, exponents)
        errors = uncertainty.sigma * root
        p_values = 2 * stdtr(uncertainty.freedom, -np.abs(values / errors))
        numbers = np.array([values, errors, values - reach * root, values + reach * root]).T
    names = term_names(monomials[shown], formula.columns, basis.centre, scale)
    rows = (
        Coefficient(name, value, error, low, high, float(p) if uncertainty.exact else None)
        for name, (value, error, low, high), p in zip(
            names, numbers.tolist(), p_values, strict=True
        )
    )
    return CoefficientTable(tuple(rows), level, uncertainty.exact)
