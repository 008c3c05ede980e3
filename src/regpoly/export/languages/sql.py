"""One SQL expression for each target, in what SQLite, DuckDB and PostgreSQL have in common."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from regpoly.axes import Column, Factor
from regpoly.export.bundle import Bundle
from regpoly.export.formula import Table
from regpoly.export.languages import sql_cells as cells
from regpoly.export.nested import Nested, Notation, nested
from regpoly.export.steps import AnyStep, code_grammar
from regpoly.support.errors import RegpolyError, listed

# Databases take longer than in proportion to plan an expression.
MAX_SQL_TERMS = 10_000
# Some places, such as a generated column, take no subquery: one is used only if it saves much.
_LONGEST_FLAT, _LEAST_SAVING = 10_000, 4

# What has no value is NULL: DuckDB and PostgreSQL would end the whole query at LN(0) or EXP(800).
_HOLD = "CASE WHEN {x} < {0} THEN {0} WHEN {x} > {1} THEN {1} ELSE {x} END"
_SQL = code_grammar(
    lambda name, operand: f"{name.upper()}({operand})",
    "CASE WHEN {} THEN {} ELSE {} END", "{cell}", "NULL", cells.number, "=",
    hold=_HOLD, log="LN({x})", power="POWER({x}, {0})",
    exp="CASE WHEN {x} <= -708e0 THEN 0e0 WHEN {x} < 708e0 THEN EXP({x}) END",
    gaussian=f"EXP(-POWER({_HOLD.format('-26e0', '26e0', x='{x}')}, 2e0))",
    logistic=f"1e0 / (1e0 + EXP(-{_HOLD.format('-7e2', '7e2', x='{x}')}))",
)  # fmt: skip


def sql(bundle: Bundle) -> str:
    _check_size(bundle)
    forms = [nested(formula) for formula in bundle.formulas.values()]
    columns = [column for form in forms for column in form.columns.values()]
    _check_text([*columns, *filter(None, [bundle.groups])], bundle.targets)
    results = list(map(_expression, forms))
    if groups := bundle.groups:
        results = [_chosen(groups, bundle.numbers(target), results) for target in bundle.targets]
    if len(results) == 1:
        return results[0]
    named = zip(results, map(cells.identifier, bundle.targets), strict=True)
    return ",\n".join(f"{result} AS {name}" for result, name in named)


def _chosen(groups: Factor, numbers: list[int | None], expressions: list[str]) -> str:
    tests = [cells.is_among(groups, [level]) for level in groups.levels] + [cells.is_given(groups)]
    cases = (
        f"WHEN {test} THEN {expressions[k]}"
        for test, k in zip(tests, numbers, strict=True)
        if k is not None
    )
    return "(CASE\n" + "\n".join(cases) + "\nEND)"


def _expression(form: Nested) -> str:
    variables = {
        v: _SQL.factor(c.steps, cells.value_of(c.variable), cells.is_missing(c.variable.column))
        for v, c in form.variables.items()
    }
    steps: list[AnyStep] = [*form.result]
    if any(operation in ("reciprocal", "power") and numbers[0] < 0 for operation, numbers in steps):
        steps[0] = "over", (0.0,)  # In place of the floor: SQL has no infinity.
    notation = Notation(variables, _SQL, "POWER({}, {})")
    value = _SQL.whole(steps, notation.whole(form, partial(_effect, form)), loose=True)
    if len(value) > _LONGEST_FLAT:
        named = _with_names(form, notation, steps)
        value = named if len(value) > _LEAST_SAVING * len(named) else value
    # Each check adds 0 or NULL. Inside a CASE, DuckDB would compute every repeat of a variable.
    tests = filter(None, map(cells.is_readable, form.columns.values()))
    total = notation.added([value, *(f"CASE WHEN {test} THEN 0e0 END" for test in tests)])
    # PostgreSQL takes 1e0 for a NUMERIC, and only a column would make the sum a double.
    return f"CAST({total} AS DOUBLE PRECISION)"


def _effect(form: Nested, keys: Sequence[str], effects: Table) -> str:
    def test(v: int, key: str, setting: float) -> str:
        if isinstance(column := form.variables[v].variable.column, Factor):
            return f"({cells.is_among(column, [column.levels[int(setting)]])})"
        return f"{key} = {_SQL.signed(setting)}"

    cases = (
        f"WHEN {' AND '.join(map(test, form.keys, keys, settings))} THEN {_SQL.signed(effect)}"
        for settings, effect in effects.items()
    )
    return f"CASE {' '.join(cases)} ELSE 0e0 END"


def _with_names(form: Nested, notation: Notation, steps: list[AnyStep]) -> str:
    """A subquery that computes each variable once. LIMIT keeps a planner from undoing that."""
    prefix = "u"
    while any(re.fullmatch(rf"(?i){prefix}\d*", column.name) for column in form.columns.values()):
        prefix += "_"
    names = {v: f"{prefix}{v}" for v in notation.variables}
    variables = ", ".join(f"{notation.variables[v]} AS {name}" for v, name in names.items())
    polynomial = replace(notation, variables=names).whole(form, partial(_effect, form))
    inner = (
        f"SELECT {polynomial} AS {prefix} FROM (SELECT {variables} LIMIT 1) AS variables LIMIT 1"
    )
    return f"(SELECT {_SQL.whole(steps, prefix)} FROM ({inner}) AS polynomial)"


def _check_size(bundle: Bundle) -> None:
    count = sum(np.count_nonzero(formula.polynomial.coef) for formula in bundle.formulas.values())
    if count > MAX_SQL_TERMS:
        raise RegpolyError(
            f"{'The model has' if bundle.only else 'The models have'} {count:,} terms, and a SQL "
            f"expression may have {MAX_SQL_TERMS:,}. Fit a shorter one (a lower degree, or the "
            "lasso), or export to 'python' or 'c'."
        )


def _check_text(columns: list[Column], targets: list[str]) -> None:
    seen: dict[bytes, str] = {}
    named = [(c.name, c.levels if isinstance(c, Factor) else ()) for c in columns]
    for name, levels in named + [(target, ()) for target in targets if len(targets) > 1]:
        if not name or any("\0" in text for text in (name, *levels)):
            raise RegpolyError(
                f"SQL cannot spell the column {name!r}: its name is empty, or it or a level "
                "holds a NUL character. Rename it and fit again."
            )
        other = seen.setdefault(name.encode(errors="surrogatepass").lower(), name)
        if other != name:
            raise RegpolyError(
                f"SQL cannot tell apart the columns {listed([other, name])}, which differ "
                "only in case. Rename one and fit again."
            )
