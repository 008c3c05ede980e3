"""What the command prints about a model: what was read, what was chosen, and how well it fits."""

from itertools import islice

from regpoly.analysis.many import overview
from regpoly.analysis.shortening import length, shortened
from regpoly.document.blocks import Block, Equation, Figures, Lines, Listing, Summary
from regpoly.document.choice import front_table, parts, search_table
from regpoly.document.display import equation
from regpoly.document.figures import effects, figures
from regpoly.document.reading import SHOWN_INPUTS, roles, rows_read
from regpoly.document.spelling import share
from regpoly.export import formula_of, term_count
from regpoly.export.comments import some
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.members import Members
from regpoly.fitted.wording import method
from regpoly.support.errors import RegpolyError, counted

# An equation is short, or can still be read, or else is left to `regpoly show`.
_SHORT_TERMS, _SHOWN_TERMS = 15, 30
_UNMEASURED_TERMS, _LEADING_INPUTS = 10, 5
_SHOWN_MODELS, _WRITTEN_MODELS = 12, 6


def summary(model: Fitted, whole: bool = False) -> Summary:
    """With `whole`, the equation is written out however long it is."""
    info, terms = model.info, _term_count(model)
    is_long = terms > (_SHORT_TERMS if len(info.front) else _SHOWN_TERMS)
    is_written = whole or terms <= _SHOWN_TERMS
    labelled = [(label, f"{value}  {remark}".strip()) for label, value, remark, _ in figures(model)]
    of_search = Lines(info.search.notes) if info.search and info.search.notes else None
    blocks: list[Block | None] = [
        Lines([rows_read(model), *(f"  {line}" for line in roles(model))]),
        search_table(model) or of_search,
        Lines(_decision(model, terms, is_written)),
        Equation(equation(model)) if is_written else None,
        Figures([*labelled, *_leading_inputs(model)]),
        *(_shorter(model) if is_long else ()),
        Lines([f"Note: {note}" for note in info.notes]) if info.notes else None,
    ]
    return Summary([block for block in blocks if block is not None], info.warnings)


def summary_of_many(models: Members, whole: bool = False) -> Summary:
    """A row for each model, and the equations of the first few, or with `whole` of all."""
    count, most = len(models.pairs), None if whole else _SHOWN_MODELS
    named = {"targets": models.targets, "by": [models.by or ""], "inputs": models.features}
    head = [f"  {role}: {some(names, SHOWN_INPUTS)}" for role, names in named.items() if any(names)]
    failed = [f"  {key!r}: {why}" for key, why in islice(models.failures.items(), most)]
    blocks: list[Block] = [
        Lines([f"Fitted {counted(count, 'model')}.", *head]),
        Listing(overview(models), most),
    ]
    for level, _, model in islice(models.entries(), None if whole else _WRITTEN_MODELS):
        blocks.append(_briefly(model, "" if level is None else f"{models.by} = {level}: ", whole))
    if not whole and count > _WRITTEN_MODELS:
        blocks.append(Lines(["For the other equations, use regpoly show or coefficients()."]))
    if failed:
        blocks.append(Lines([f"{len(models.failures):,} could not be fitted:", *failed]))
    if models.notes:
        blocks.append(Lines([f"Note: {note}" for note in models.notes]))
    return Summary(blocks, models.warnings)


def _briefly(model: Fitted, scope: str, whole: bool) -> Block:
    terms, title = _term_count(model), f"{scope}{model.target}, {method(model)}:"
    if terms > _SHOWN_TERMS and not whole:
        return Lines([title, f"  {terms:,} terms, which regpoly show or equation() writes out."])
    return Equation(equation(model), title)


def _term_count(model: Fitted) -> int:
    """Besides the constant. Terms that cancel in plain powers can leave a short equation."""
    printed = term_count(formula_of(model))
    return printed if printed <= _SHOWN_TERMS else length(model)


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
    rows = sorted(effects(model) or (), key=lambda row: -row.total)[:_LEADING_INPUTS]
    leading = [f"{row.input} {row.total:.0%}" for row in rows if row.total >= 0.005]
    return [("Leading inputs", f"{', '.join(leading)}  (total effects)")] if leading else []


def _shorter(model: Fitted) -> list[Block | None]:
    """The held-out error of shorter models, where it is known, and one of them in full."""
    short = [step for step in list(model.info.front)[:-1] if step.terms <= _SHORT_TERMS]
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
    return [front_table(model, chosen) if chosen else None, Equation(equation(shorter), title)]
