"""What the command prints about a model: what was read, what was chosen, and how well it fits."""

from collections.abc import Sequence
from itertools import islice

from regpoly.analysis.many import overview
from regpoly.analysis.sensitivity import sensitivity
from regpoly.analysis.shortening import length, shortened
from regpoly.axes import Column, Date, Factor
from regpoly.document.blocks import Block, Equation, Figures, Lines, Listing, Summary
from regpoly.document.choice import front_table, parts, search_table
from regpoly.document.display import equation
from regpoly.document.figures import figures, share
from regpoly.export import formula_of, term_count
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.info import Info
from regpoly.fitted.members import Members
from regpoly.fitted.wording import (
    fitted_target,
    method,
    stated_uncertainties,
)
from regpoly.support.errors import RegpolyError, counted

# An equation is short, or can still be read, or else is left to `regpoly show`.
_SHORT_TERMS, _SHOWN_TERMS = 15, 30
_UNMEASURED_TERMS = 10
_SHOWN_INPUTS, _LEADING_INPUTS = 20, 5
_SHOWN_MODELS, _WRITTEN_MODELS = 12, 6


def summary(model: Fitted, whole: bool = False) -> Summary:
    """With `whole`, the equation is written out however long it is."""
    info, terms = model.info, _term_count(model)
    is_long = terms > (_SHORT_TERMS if len(info.front) else _SHOWN_TERMS)
    labelled = [(own.label, f"{own.value}  {own.remark}".strip()) for own in figures(model)]
    of_search = Lines(info.search.notes) if info.search and info.search.notes else None
    blocks: list[Block | None] = [
        Lines(_reading(model)),
        search_table(model) or of_search,
        Lines(_decision(model, terms, whole or terms <= _SHOWN_TERMS)),
        Equation(equation(model, None)) if whole or terms <= _SHOWN_TERMS else None,
        Figures([*labelled, *_leading_inputs(model)]),
        *(_shorter(model) if is_long else ()),
        Lines([f"Note: {note}" for note in info.notes]) if info.notes else None,
    ]
    return Summary([block for block in blocks if block is not None], info.warnings)


def summary_of_many(models: Members, whole: bool = False) -> Summary:
    """A row for each model, and the equations of the first few, or with `whole` of all."""
    count, most = len(models.pairs), None if whole else _SHOWN_MODELS
    roles = {"targets": models.targets, "by": [models.by or ""], "inputs": models.features}
    head = [f"  {role}: {_some(names)}" for role, names in roles.items() if any(names)]
    failed = [f"  {key!r}: {why}" for key, why in islice(models.failures.items(), most)]
    blocks: list[Block] = [
        Lines([f"Fitted {counted(count, 'model')}.", *head]),
        Listing(overview(models), most),
    ]
    for level, _, model in islice(models.entries(), None if whole else _WRITTEN_MODELS):
        blocks += _briefly(model, "" if level is None else f"{models.by} = {level}: ", whole)
    if not whole and count > _WRITTEN_MODELS:
        blocks.append(Lines(["For the other equations, use regpoly show or coefficients()."]))
    if failed:
        blocks.append(Lines([f"{len(models.failures):,} could not be fitted:", *failed]))
    if models.notes:
        blocks.append(Lines([f"Note: {note}" for note in models.notes]))
    return Summary(blocks, models.warnings)


def _briefly(model: Fitted, title: str, whole: bool) -> list[Block]:
    terms = _term_count(model)
    lines = [f"{title}{model.target}, {method(model)}:"]
    if terms > _SHOWN_TERMS and not whole:
        return [Lines([*lines, f"  {terms:,} terms, which regpoly show or equation() writes out."])]
    return [Equation(equation(model, None), lines[0])]


def _term_count(model: Fitted) -> int:
    """Besides the constant. Terms that cancel in plain powers can leave a short equation."""
    printed = term_count(formula_of(model))
    return printed if printed <= _SHOWN_TERMS else length(model)


def _reading(model: Fitted) -> list[str]:
    info, read = model.info, model.info.reading
    left_out = [
        f"{count:,} {why}"
        for count, why in (
            (read.dropped_rows, "with a missing value"),
            (read.zero_weight_rows, "of weight zero"),
        )
        if count
    ]
    aside = f" (left out: {' and '.join(left_out)})" if left_out else ""
    fitted_as = "" if model.target_transform.is_identity else f", fitted as {fitted_target(model)}"
    roles = {
        "target": model.target + fitted_as,
        "inputs": _some([_described(column, info) for column in model.columns]),
        "mixture": ", ".join(info.mixture),
        "weights": read.weights,
        "uncertainties": stated_uncertainties(model),
        "groups": read.groups,
    }
    return [
        f"Read {counted(info.rows, 'row')} from {read.source}{aside}.",
        *(f"  {role}: {names}" for role, names in roles.items() if names),
        *(f"  {note}" for note in read.notes),
    ]


def _some(names: Sequence[str]) -> str:
    more = len(names) - _SHOWN_INPUTS
    return ", ".join(names[:_SHOWN_INPUTS]) + (f" and {more:,} more" if more > 0 else "")


def _described(column: Column, info: Info) -> str:
    if isinstance(column, Factor):
        noun = "block" if column.name in info.blocks else "level"
        return f"{column.name} ({counted(len(column.levels), noun)})"
    if isinstance(column, Date):
        return f"{column.name} (date)"
    return column.transform.written(column.name)


def _decision(model: Fitted, terms: int, is_written: bool) -> list[str]:
    info = model.info
    several = info.search is not None and len(info.search.candidates) > 1
    lines = [f"{'Chose' if several else 'Fitted'} {method(model)}."]
    lines += [f"  {part}" for part in parts(model)]
    lines += [f"  subject to: {constraint}" for constraint in info.constraints]
    if not is_written:
        lines.append(f"Its equation has {terms:,} terms: regpoly show or equation() writes it out.")
    return lines


def _leading_inputs(model: Fitted) -> list[tuple[str, str]]:
    if len(model.columns) < 2:
        return []
    try:
        rows = sorted(sensitivity(model, None), key=lambda row: -row.total)
    except RegpolyError:  # Such as the shares of a mixture, which cannot vary one at a time.
        return []
    leading = [
        f"{row.input} {row.total:.0%}" for row in rows[:_LEADING_INPUTS] if row.total >= 0.005
    ]
    return [("Leading inputs", f"{', '.join(leading)}  (total effects)")] if leading else []


def _shorter(model: Fitted) -> list[Block]:
    """The held-out error of shorter models, where it is known, and one of them in full."""
    front = list(model.info.front)
    short = [step for step in front[:-1] if step.terms <= _SHORT_TERMS]
    good = 1.05 * min((step.cv_rmse for step in short), default=0)
    chosen = min((step for step in short if step.cv_rmse <= good), default=None)
    try:
        shorter = shortened(model, chosen.terms if chosen else _UNMEASURED_TERMS)
    except RegpolyError:  # Such as one that would not stay monotone.
        return []
    info = shorter.info
    error = f"training RMSE {info.train_rmse:#.5g}, R^2 {share(info.r_squared)}"
    error = f"held-out RMSE {chosen.cv_rmse:#.5g}, {error}" if chosen else error
    title = f"A shorter model, of {counted(length(shorter), 'term')} ({error}):"
    written = Equation(equation(shorter, None), title)
    if chosen is None:
        return [written]
    return [front_table(model, chosen), written]
