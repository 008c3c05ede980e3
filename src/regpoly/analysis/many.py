"""Tables with rows from each of many models."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from regpoly.analysis.coefficients import coefficient_table
from regpoly.export import term_names
from regpoly.fitted.exactness import has_tests
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.members import Members
from regpoly.fitted.stack import CV_ERROR, ERROR, ROWS, TOTAL, Stack
from regpoly.support.errors import counted
from regpoly.support.records import Records

_MOST_NOTES = 4


class TargetFit(NamedTuple):
    target: str
    rows: int
    degree: int
    train_rmse: float
    cv_rmse: float | None
    r_squared: float


class TargetCoefficient(NamedTuple):
    target: str
    term: str
    value: float
    std_error: float | None
    low: float | None
    high: float | None
    p_value: float | None


def _with_group(name: str, row: Any) -> Any:
    return NamedTuple(name, [("group", str), *row.__annotations__.items()])


GroupFit = _with_group("GroupFit", TargetFit)
GroupCoefficient = _with_group("GroupCoefficient", TargetCoefficient)


def overview(models: Members) -> Records[Any]:
    facts = {target: stack.facts.tolist() for target, stack in models.stacks.items()}
    rows = []
    for level, target in models.pairs:
        if (stack := models.stack_of(level, target)) is None:
            info = models.model(level, target).info
            figures = info.rows, info.degree, info.train_rmse, info.cv_rmse, info.r_squared
        else:
            figures = _fit_of(stack, facts[target][models.numbers[level]])
        rows.append(
            TargetFit(target, *figures) if level is None else GroupFit(level, target, *figures)
        )
    return Records(rows)


def _fit_of(stack: Stack, facts: list[float]) -> tuple[int, int, float, float | None, float]:
    info, error = stack.template.info, facts[ERROR]
    cv_rmse = None if info.cv_rmse is None else facts[CV_ERROR] ** 0.5
    r_squared = 1 - error / facts[TOTAL]
    return int(facts[ROWS]), info.degree, error**0.5, cv_rmse, r_squared


def coefficients(models: Members, level: float, plain: bool, coded: bool) -> Records[Any]:
    stacked = {target: _of_stack(stack, level) for target, stack in models.stacks.items() if plain}
    rows: list[Any] = []
    notes: dict[str, None] = {}
    for stack in models.stacks.values():
        notes |= dict.fromkeys(coefficient_table(stack.template, level, plain, coded).notes)
    for group, target in models.pairs:
        if plain and models.stack_of(group, target) is not None:
            found: Iterable[Any] = next(stacked[target])
        elif _has_errors(model := models.quick(group, target)):
            found = table = coefficient_table(model, level, plain, coded)
            notes |= dict.fromkeys(table.notes)
        else:
            found = _bare(model)
            notes["Some models have too few rows for errors; they are in plain powers."] = None
        start = (target,) if group is None else (group, target)
        kind = TargetCoefficient if group is None else GroupCoefficient
        rows += [kind(*start, *row) for row in found]
    shown = list(notes)
    more = [f"And {counted(len(shown) - _MOST_NOTES, 'more note')} in the models' own tables."]
    return Records(rows, shown[:_MOST_NOTES] + more * (len(shown) > _MOST_NOTES))


def _has_errors(model: Fitted) -> bool:
    return model.uncertainty.sigma is not None and model.uncertainty.spread is not None


def _bare(model: Fitted) -> Iterator[Any]:
    origin = np.zeros(model.polynomial.terms.variables)
    plain = model.polynomial.about(origin)
    kept = np.flatnonzero(plain.coef)
    names = term_names(plain.terms.monomials(kept), model.columns, origin)
    return zip(names, plain.unscaled()[kept].tolist(), *[repeat(None)] * 4, strict=False)


def _of_stack(stack: Stack, level: float) -> Iterator[Iterable[Any]]:
    """The rows of each solved group in turn."""
    like = stack.template
    names = term_names(stack.terms.monomials(), like.columns, np.zeros(stack.terms.variables))
    tested = has_tests(like)
    numbers = stack.coefficients(np.flatnonzero(stack.solved), level)
    for *estimates, tests in numbers.transpose(1, 0, 2).tolist():
        yield zip(names, *estimates, tests if tested else repeat(None), strict=False)
