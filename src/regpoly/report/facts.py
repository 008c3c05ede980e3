"""What was read and how it was fitted, in words and tables for the report."""

import numpy as np

from regpoly.axes import Column, Date, Factor
from regpoly.document.choice import CHOSEN, front_table, search_table
from regpoly.export import formula_of
from regpoly.fitted import wording
from regpoly.model.model import Model
from regpoly.report.grid import MOST_TABLE_ROWS, Grid, number, sentence
from regpoly.support.errors import counted

_LEVELS_NAMED = 8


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


def choices(model: Model) -> list[Grid]:
    """The summary's tables of degrees and of shorter models. The page gives their notes itself."""
    front, grids = list(model.info.front), []
    tables = search_table(model), front_table(model, front[-1]) if len(front) > 1 else None
    for table in filter(None, tables):
        rows = [[first.removeprefix(CHOSEN), *others] for first, *others in table]
        marked = [at for at, row in enumerate(table) if row[0].startswith(CHOSEN)]
        grids.append(Grid(table.heading(), rows, marked=marked))
    return grids
