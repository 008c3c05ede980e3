"""What was read and how it was fitted, in words and tables for the report."""

import math
from typing import NamedTuple

import numpy as np

from regpoly.axes import Column, Date, Factor
from regpoly.document.figures import share
from regpoly.export import formula_of
from regpoly.fitted import wording
from regpoly.fitted.adequacy import spelled_freedom
from regpoly.fitted.wording import PENALTY_NAMES, error_name, fitted_target, is_centred
from regpoly.model.model import Model
from regpoly.plots.search import complete_search
from regpoly.report.grid import MOST_TABLE_ROWS, Grid, number, sentence
from regpoly.support.errors import counted

_LEVELS_NAMED, _FRONT_ROWS = 8, 12

_RULES = {
    "auto": "The choice is the lowest degree whose error is within one standard error of the "
    "best: without a penalty if that was tried and is within it too, or else at the best alpha.",
    "min": "The choice is the one with the lowest error.",
    "1se": "The choice is the lowest degree whose error is within one standard error of the "
    "best, at the strongest alpha that stays so.",
}


class Score(NamedTuple):
    name: str
    value: str
    meaning: str


def method(model: Model) -> str:
    """With the settings that the summary leaves unsaid."""
    info = model.info
    details = {
        f"l1_ratio {info.l1_ratio:g}": info.alpha and info.penalty == "elasticnet",
        "as a mixture": info.mixture,
        "through the origin": not (info.fit_intercept or info.mixture),
        "on unstandardised terms": not info.standardize and info.term_source != "adaptive",
    }
    return sentence(", ".join([wording.method(model), *filter(details.get, details)]))


def rule(model: Model) -> str:
    search = model.info.search
    if model.info.term_source == "adaptive":
        learnt = "How smooth the target is along each input was learnt, and that chose the terms."
        rivals = " They did better on rows held out than the complete polynomials that were tried."
        return learnt + rivals * (complete_search(model) is not None)
    if search is None:
        return "The settings were given, and nothing was cross-validated."
    if not search.folds:
        return f"The choice is the simplest model within the tolerance ({search.description})."
    if len(search.candidates) == 1:
        return f"The settings were given, and scored by {search.description}."
    how = _RULES[search.rule]
    if search.chosen.max_terms and search.rule != "min":
        how = how.replace("lowest degree", "lowest degree, with the fewest terms,")
    return (
        f"{len(search.candidates):,} candidates were scored on rows that they had not seen "
        f"({search.description}). {how}"
    )


def scores(model: Model) -> list[Score]:
    info = model.info
    unseen, noise = "the error on rows held out of the fit", "the estimated scatter of one row"
    if info.cv_rmse is None:
        unseen = "not measured: there was no cross-validation"
    if info.residual_sd is None:
        noise = "unknown: no rows are left over to measure it"
    elif info.uncertainties:
        noise = "the scatter of the rows, as a multiple of their stated uncertainties"
    elif info.reading.weights:
        noise += " of weight 1"
    if info.residual_sd is not None and not model.target_transform.is_identity:
        noise += f", in {fitted_target(model)}"
    if info.residual_sd is not None and model.uncertainty.spread is not None:
        noise += f"; {spelled_freedom(model.uncertainty.freedom)} degrees of freedom"
    centred = is_centred(model)
    explained = "the share of variance explained" if centred else "of the squares about zero"
    if info.adjusted_r_squared is not None:
        explained += f"; adjusted, {share(info.adjusted_r_squared)}"
    in_full = ", with discounted rows in full" * bool(info.huber)
    found = [
        Score(f"Cross-validated {error_name(model)}", number(info.cv_rmse), unseen),
        Score("Training RMSE", number(info.train_rmse), f"the error on the fitted rows{in_full}"),
        Score("Residual deviation", number(info.residual_sd), noise),
        Score("R²" if centred else "Uncentred R²", share(info.r_squared), explained + in_full),
    ]
    if adequacy := info.adequacy:
        left_out = "with each row left out in turn" + ", from a sample" * adequacy.sampled
        if adequacy.predicted_r_squared is None:
            found.append(Score("Predicted R²", "–", "not known for this fit"))
        else:
            found.append(Score("Predicted R²", share(adequacy.predicted_r_squared), left_out))
        found.append(Score("Largest error", number(info.max_error), f"at {worst_row(model)}"))
    return found


def worst_row(model: Model) -> str:
    """Where the largest error is. The page has named the source already."""
    assert model.info.adequacy is not None
    return model.info.adequacy.max_error_row.removesuffix(f" of {model.info.reading.source}")


def certificate(model: Model) -> str:
    info, proof = model.info, model.info.certificate
    gap = "duality gap" if info.alpha and info.l1_ratio and not info.refit else "scaled residual"
    gap = gap if info.loss == "squared" and not info.constraints else "gap to the optimum"
    gap = gap if info.history is None else "excess cost"
    figures = f"the {gap} is {number(proof.gap, 2)}, where at most {number(proof.tolerance)}"
    if proof.violation and not proof.optimal:
        return f"The solver could not hold a constraint: it is off by {number(proof.violation, 3)}."
    if proof.optimal:
        return f"The solver reached the optimum, and certifies it: {figures} is asked."
    return f"The solver cannot certify that it reached the optimum: {figures} is asked."


def inputs(model: Model) -> Grid:
    monomials, variables = model.polynomial.nonzero()[0], formula_of(model).variables
    used = {variables[v].position for v in np.unique(monomials) if v >= 0}
    rows = [
        [column.name, *_described(model, column), "yes" if position in used else "no"]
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


def _described(model: Model, column: Column) -> tuple[str, str]:
    if isinstance(column, Factor):
        rest = len(column.levels) - _LEVELS_NAMED
        named = ", ".join(column.levels[:_LEVELS_NAMED]) + f" and {rest:,} more" * (rest > 0)
        kind = "block" if column.name in model.info.blocks else "factor"
        return kind, named + f"; {column.fill} if missing" * (column.fill is not None)

    def value(own: float) -> str:
        return number(column.moment(own) if isinstance(column, Date) else own, 8)

    values = f"{value(column.low)} to {value(column.high)}"
    if column.held is not None:
        is_range = column.held == (column.low, column.high)
        values += (
            "; held there" if is_range else f"; held within {' to '.join(map(value, column.held))}"
        )
    if column.fill is not None:
        values += f"; {value(column.fill)} if missing"
    if isinstance(column, Date):
        return "date", values
    plain = "share" if column.name in model.info.mixture else "number"
    return plain if column.transform.is_identity else column.transform.written(column.name), values


def degrees(model: Model) -> Grid:
    """The best candidate of each degree, and at the chosen degree the choice itself."""
    search = complete_search(model)
    if search is None or len(best := search.best_by_degree()) < 2:
        return Grid()
    won = model.info.term_source != "adaptive"
    best = [search.chosen if c.degree == search.chosen.degree else c for c in best]
    rows = [
        [
            f"{c.degree} (chosen)" if c is search.chosen and won else str(c.degree),
            PENALTY_NAMES[c.penalty] if c.alpha else "none",
            number(c.alpha, 3),
            number(math.sqrt(c.mean_mse)),
        ]
        for c in best
    ]
    head = ["degree", "penalty", "alpha", error_name(model)]
    return Grid(head, rows, marked=[at for at, c in enumerate(best) if won and c is search.chosen])


def front(model: Model) -> Grid:
    """Some of the shorter models, and last the model itself."""
    steps = list(model.info.front)
    if len(steps) < 2:
        return Grid()
    shown = np.unique(np.linspace(0, len(steps) - 1, _FRONT_ROWS).round().astype(int))
    rows = [[f"{steps[at].terms:,}", number(steps[at].cv_rmse)] for at in shown]
    return Grid(["terms", "RMSE"], rows, marked=[len(rows) - 1])
