"""What was read and how it was fitted, in words and tables for the report."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from regpoly.columns import Column, Date, Factor
from regpoly.model.model import Model
from regpoly.plots.subjects import PENALTY_NAMES
from regpoly.support.errors import counted

MOST_TABLE_ROWS = 60
_LEVELS_NAMED = 8

_RULES = {
    "auto": "The choice is the lowest degree whose error is within one standard error of the "
    "best, at that degree's best alpha.",
    "min": "The choice is the one with the lowest error.",
    "1se": "The choice is the lowest degree whose error is within one standard error of the "
    "best, at the strongest alpha that stays so.",
}


@dataclass(frozen=True)
class Grid:
    """A table of text, with notes to go under it. It may be all notes, if there is no table."""

    head: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    numeric: bool = True
    """Whether the columns after the first hold numbers."""
    marked: int | None = None


class Score(NamedTuple):
    name: str
    value: str
    meaning: str


def number(value: Any, digits: int = 4) -> str:
    if isinstance(value, np.datetime64):
        if np.isnat(value):
            return "open"
        return str(value.astype("M8[s]")).removesuffix("T00:00:00").replace("T", " ")
    if value is None or math.isnan(value):
        return "–"
    if math.isinf(value):
        return "open"
    if 10**digits <= abs(value) < 1e9:
        return f"{value:.0f}"
    mantissa, _, exponent = f"{value + 0.0:.{digits}g}".partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa


def sentence(message: str) -> str:
    """Messages start in lower case, to follow "warning:". A column's name keeps its case."""
    first = message.split(" ", 1)[0]
    return message[0].upper() + message[1:] if first.isalpha() else message


def _penalty(penalty: str, alpha: float) -> str:
    return f"{PENALTY_NAMES[penalty]} with alpha {number(alpha, 3)}" if alpha else "least squares"


def method(model: Model) -> str:
    info = model.info
    parts = [f"Degree {info.degree}", _penalty(info.penalty, info.alpha)]
    if info.alpha and info.penalty == "elasticnet":
        parts.append(f"l1_ratio {info.l1_ratio:g}")
    if info.alpha and info.refit:
        parts.append("then refitted without the penalty")
    if not info.fit_intercept:
        parts.append("through the origin")
    if not info.standardize:
        parts.append("on unstandardised terms")
    return ", ".join(parts)


def rule(model: Model) -> str:
    search = model.info.search
    if search is None:
        return "The settings were given, and nothing was cross-validated."
    if len(search.candidates) == 1:
        return f"The settings were given, and scored by cross-validation ({search.description})."
    only_degree = len(search.best_by_degree()) == 1 and search.chosen.max_terms is None
    how = _RULES["min" if only_degree and search.rule == "auto" else search.rule]
    if search.chosen.max_terms and search.rule != "min":
        how = how.replace("lowest degree", "lowest degree, with the fewest terms,")
    return (
        f"{len(search.candidates):,} candidates were scored on rows that they had not seen "
        f"({search.description}). {how}"
    )


def scores(model: Model) -> list[Score]:
    info = model.info
    unseen, noise = "the error to expect on new rows", "the estimated scatter of one row"
    if info.cv_rmse is None:
        unseen = "not measured: there was no cross-validation"
    if info.residual_sd is None:
        noise = "unknown: no rows are left over to measure it"
    elif info.reading.weights:
        noise += " of weight 1"
    explained = "the share of variance explained" if info.fit_intercept else "about zero"
    nines = -math.log10(max(1 - info.r_squared, 1e-10))
    return [
        Score("Cross-validated RMSE", number(info.cv_rmse), unseen),
        Score("Training RMSE", number(info.train_rmse), "the error on the fitted rows"),
        Score("R²", f"{round(info.r_squared, 12) + 0.0:.{max(4, int(nines) + 2)}f}", explained),
        Score("Residual deviation", number(info.residual_sd), noise),
    ]


def certificate(model: Model) -> str:
    info, proof = model.info, model.info.certificate
    gap = "duality gap" if info.alpha and info.l1_ratio and not info.refit else "scaled residual"
    gap = gap if info.history is None else "excess cost"
    figures = f"the {gap} is {number(proof.gap, 2)}, where at most {number(proof.tolerance)}"
    if proof.optimal:
        return f"Certified: no other coefficients do better at these settings; {figures} is asked."
    return f"Not certified: the coefficients may be short of the best; {figures} is asked."


def inputs(model: Model) -> Grid:
    monomials, variables = model.polynomial.nonzero()[0], model.formula.variables
    used = {variables[v].position for v in np.unique(monomials) if v >= 0}
    rows = [
        [column.name, *_described(column), "yes" if position in used else "no"]
        for position, column in enumerate(model.columns)
    ]
    notes = []
    if len(rows) > MOST_TABLE_ROWS:
        rows.sort(key=lambda row: row[-1] == "no")
        notes.append(
            f"{counted(len(rows) - MOST_TABLE_ROWS, 'more input')} not listed. "
            f"The equation uses {len(used):,} of the {len(rows):,}."
        )
    return Grid(["input", "read as", "values", "used"], rows[:MOST_TABLE_ROWS], notes, False)


def _described(column: Column) -> tuple[str, str]:
    if isinstance(column, Factor):
        rest = len(column.levels) - _LEVELS_NAMED
        named = ", ".join(column.levels[:_LEVELS_NAMED])
        return "factor", named + (f" and {rest:,} more" if rest > 0 else "")
    if isinstance(column, Date):
        return "date", " to ".join(number(column.moment(end)) for end in (column.low, column.high))
    kind = "logarithm" if column.log else "number"
    return kind, f"{number(column.low, 8)} to {number(column.high, 8)}"


def degrees(model: Model) -> Grid:
    """The best candidate of each degree, and at the chosen degree the choice itself."""
    search = model.info.search
    if search is None or len(best := search.best_by_degree()) < 2:
        return Grid()
    best = [search.chosen if c.degree == search.chosen.degree else c for c in best]
    rows = [
        [
            f"{c.degree} (chosen)" if c is search.chosen else str(c.degree),
            PENALTY_NAMES[c.penalty] if c.alpha else "none",
            number(c.alpha, 3),
            number(math.sqrt(c.mean_mse)),
        ]
        for c in best
    ]
    return Grid(["degree", "penalty", "alpha", "RMSE"], rows, marked=best.index(search.chosen))
