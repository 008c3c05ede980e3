"""What was read, and what was made of each input."""

import numpy as np

from regpoly.axes import Column, Date, Factor
from regpoly.document.blocks import MOST_TABLE_ROWS, Table
from regpoly.document.spelling import number
from regpoly.export import formula_of
from regpoly.export.comments import LEVELS_SHOWN, some, training
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.wording import fitted_target, stated_uncertainties
from regpoly.support.errors import counted

SHOWN_INPUTS = 20


def rows_read(model: Fitted) -> str:
    read = model.info.reading
    reasons = {"with a missing value": read.dropped_rows, "of weight zero": read.zero_weight_rows}
    left_out = " and ".join(f"{count:,} {why}" for why, count in reasons.items() if count)
    aside = f" (left out: {left_out})" if left_out else ""
    return f"Read {counted(model.info.rows, 'row')} from {read.source}{aside}."


def roles(model: Fitted) -> list[str]:
    """What the columns were taken for, and then the notes on reading them."""
    info, read = model.info, model.info.reading
    fitted_as = "" if model.target_transform.is_identity else f", fitted as {fitted_target(model)}"
    found = {
        "target": model.target + fitted_as,
        "inputs": some([_named(model, column) for column in model.columns], SHOWN_INPUTS),
        "mixture": ", ".join(info.mixture),
        "weights": read.weights,
        "uncertainties": stated_uncertainties(model),
        "groups": read.groups,
    }
    return [*(f"{role}: {names}" for role, names in found.items() if names), *read.notes]


def inputs(model: Fitted) -> Table:
    monomials, variables = model.polynomial.nonzero()[0], formula_of(model).variables
    used = {variables[v].position for v in np.unique(monomials) if v >= 0}
    rows = [
        [column.name, _kind(model, column), _values(column), "yes" if position in used else "no"]
        for position, column in enumerate(model.columns)
    ]
    notes = []
    if len(rows) > MOST_TABLE_ROWS:
        rows.sort(key=lambda row: row[-1] == "no")
        notes.append(f"The equation uses {len(used):,} of the {len(rows):,}.")
    return Table(["input", "read as", "values", "used"], rows, notes, words=3, noun="input")


def _named(model: Fitted, column: Column) -> str:
    if isinstance(column, Factor):
        noun = "block" if column.name in model.info.blocks else "level"
        return f"{column.name} ({counted(len(column.levels), noun)})"
    return column.transform.written(column.name) + " (date)" * isinstance(column, Date)


def _kind(model: Fitted, column: Column) -> str:
    if isinstance(column, Factor):
        return "block" if column.name in model.info.blocks else "factor"
    if isinstance(column, Date):
        return "date"
    plain = "share" if column.name in model.info.mixture else "number"
    return plain if column.transform.is_identity else column.transform.written(column.name)


def _values(column: Column) -> str:
    if isinstance(column, Factor):
        return "; ".join([some(column.levels, LEVELS_SHOWN), *training(column, str)])

    def spell(value: float) -> str:
        return number(column.moment(value) if isinstance(column, Date) else value, 8)

    return ", ".join(training(column, spell)).removeprefix("fitted on ")
