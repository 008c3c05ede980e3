"""What the command prints about a model: what was read, what was chosen, and how well it fits."""

from typing import TYPE_CHECKING

import numpy as np

from regpoly.columns import Column, Date, Factor
from regpoly.export import written
from regpoly.model.info import Info, Search
from regpoly.model.summary_figures import figures, share
from regpoly.model.summary_page import Block, Equation, Figures, Lines, Summary, Table
from regpoly.support.errors import RegpolyError, counted

if TYPE_CHECKING:
    from regpoly.model.model import Model

# An equation is short, or can still be read, or else is left to `regpoly show`.
_SHORT_TERMS, _SHOWN_TERMS = 15, 30
_SHOWN_INPUTS, _SHOWN_DEGREES, _SHOWN_STEPS, _LEADING_INPUTS = 20, 12, 8, 5
_PENALTY_NAMES = {"elasticnet": "elastic net"}
_LOSS_NAMES = {"huber": "the Huber loss", "max": "the least largest error"}
_SOLVER_NAMES = {"gd": "by gradient descent", "sgd": "by stochastic gradient descent"}


def summary(model: "Model", whole: bool = False) -> Summary:
    """With `whole`, the equation is written out however long it is."""
    info, terms = model.info, term_count(model)
    blocks: list[Block | None] = [
        Lines(reading(model)),
        info.search and _search(info, info.search),
        Lines(_choice(model, terms, whole or terms <= _SHOWN_TERMS)),
        Equation(model.equation()) if whole or terms <= _SHOWN_TERMS else None,
        Figures([*figures(model), *_leading_inputs(model)]),
        *(_shorter(model) if terms > _SHORT_TERMS else ()),
        Lines([f"Note: {note}" for note in info.notes]) if info.notes else None,
    ]
    return Summary([block for block in blocks if block is not None], info.warnings)


def term_count(model: "Model") -> int:
    """In the equation, besides the constant."""
    return int(np.count_nonzero(written(model.formula).coef[1:]))


def reading(model: "Model") -> list[str]:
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
    transform = model.target_transform
    fitted_as = "" if transform.is_identity else f", fitted as {transform.written(model.target)}"
    roles = {
        "target": model.target + fitted_as,
        "inputs": inputs(model),
        "mixture": ", ".join(info.mixture),
        "weights": read.weights,
        "groups": read.groups,
    }
    return [
        f"Read {counted(info.rows, 'row')} from {read.source}{aside}.",
        *(f"  {role}: {names}" for role, names in roles.items() if names),
        *(f"  {note}" for note in read.notes),
    ]


def inputs(model: "Model") -> str:
    shown = [_described(own, model.info) for own in model.columns[:_SHOWN_INPUTS]]
    more = len(model.columns) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def _described(column: Column, info: Info) -> str:
    if isinstance(column, Factor):
        noun = "block" if column.name in info.blocks else "level"
        return f"{column.name} ({counted(len(column.levels), noun)})"
    if isinstance(column, Date):
        return f"{column.name} (date)"
    return column.transform.written(column.name)


def penalty(name: str, alpha: float, loss: str = "squared") -> str:
    if not alpha:
        return "least squares" if loss == "squared" else "no penalty"
    return f"{_PENALTY_NAMES.get(name, name)}, alpha {alpha:.3g}"


def _search(info: Info, search: Search) -> Block | None:
    """The rule's pick at each degree. A lone one is in the figures already."""
    picks, chosen = search.best_by_degree(), search.chosen
    if len(picks) == 1 and info.term_source != "adaptive":
        return Lines(search.notes) if search.notes else None
    at = next((row for row, pick in enumerate(picks) if pick.degree == chosen.degree), 0)
    start = max(min(at + 4, len(picks)) - _SHOWN_DEGREES, 0)
    shown, rows = picks[start : start + _SHOWN_DEGREES], []
    for pick in shown:
        rmse = pick.mean_mse**0.5
        error = pick.se_mse / (2 * rmse) if rmse else 0.0
        mark = "* " * (pick.degree == chosen.degree and info.term_source != "adaptive")
        how = penalty(pick.penalty, pick.alpha, info.loss)
        how += f", {counted(pick.max_terms, 'term')}" if pick.max_terms else ""
        rows.append((f"{mark}{pick.degree}", f"{rmse:#.5g}", f"{error:.2g}", how))
    cut = [f"Degrees {picks[0].degree} to {picks[-1].degree} were tried."] * (shown != picks)
    title = f"{search.description[:1].upper()}{search.description[1:]}:"
    return Table(title, ("degree", "RMSE", "s.e.", "fit"), rows, [3], [*cut, *search.notes])


def choice(model: "Model") -> str:
    """The terms and how they were fitted, in a phrase."""
    info = model.info
    how = [penalty(info.penalty, info.alpha, info.loss)]
    how += ["refitted without the penalty"] * bool(info.refit and info.alpha)
    terms = f"degree {info.degree}" if info.term_source == "complete" else "the listed terms"
    if info.term_source == "adaptive":
        terms, how = "adaptive terms", [f"up to degree {info.degree}, each with its own penalty"]
    parts = terms, *how, _LOSS_NAMES.get(info.loss), _SOLVER_NAMES.get(info.solver)
    return ", ".join(filter(None, parts))


def _choice(model: "Model", terms: int, is_written: bool) -> list[str]:
    info = model.info
    several = info.search is not None and len(info.search.candidates) > 1
    lines = [f"{'Chose' if several else 'Fitted'} {choice(model)}."]
    lines += [f"  subject to: {constraint}" for constraint in info.constraints]
    if not is_written:
        lines.append(f"Its equation has {terms:,} terms: regpoly show or equation() writes it out.")
    return lines


def _leading_inputs(model: "Model") -> list[tuple[str, str]]:
    if len(model.columns) < 2:
        return []
    try:
        rows = sorted(model.sensitivity(), key=lambda row: -row.total)
    except RegpolyError:  # Such as the shares of a mixture, which cannot vary one at a time.
        return []
    leading = [f"{own.input} {own.total:.0%}" for own in rows[:_LEADING_INPUTS] if own.total >= 0.005]
    return [("Leading inputs", f"{', '.join(leading)}  (total effects)")] if leading else []


def _shorter(model: "Model") -> list[Block]:
    """The held-out error of shorter models, and one of them in full."""
    front = list(model.info.front)
    short = [step for step in front if step.terms <= _SHORT_TERMS]
    if not short:
        return []
    good = 1.05 * min(step.cv_rmse for step in short)
    chosen = min(step for step in short if step.cv_rmse <= good)
    try:
        shortened = model.shortened(chosen.terms)
    except RegpolyError:
        return []
    spaced = np.linspace(0, len(front) - 1, _SHOWN_STEPS - 1).round().astype(int)
    steps = sorted({chosen, *(front[at] for at in spaced)})
    rows = [(f"{'* ' * (own == chosen)}{own.terms:,}", f"{own.cv_rmse:#.5g}") for own in steps]
    info = shortened.info
    held_out = "" if info.cv_rmse is None else f"cross-validated RMSE {info.cv_rmse:#.5g}, "
    return [
        Table("Shorter models (--max-terms, or shortened):", ("terms", "held-out RMSE"), rows),
        Lines([f"With {counted(chosen.terms, 'term')}: {held_out}R^2 {share(info.r_squared)}."]),
        Equation(shortened.equation()),
    ]
