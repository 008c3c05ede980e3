"""What was chosen, among what, and by which rule."""

from regpoly.axes import Date, Factor, Wave
from regpoly.document.blocks import Table
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.front import Step
from regpoly.fitted.wording import error_name, penalty_name
from regpoly.support.errors import counted

CHOSEN = "* "
"""Marks a table's row."""
_SHOWN_DEGREES, _SHOWN_KNOTS, _SHOWN_SIZES = 12, 6, (1, 3, 5, 10, 20)
_RULES = {
    "auto": "The choice is the simplest whose error is within one standard error of the best.",
    "min": "The choice is the one with the lowest error.",
    "1se": "The choice is the lowest degree whose error is within one standard error of the "
    "best, at the strongest alpha that stays so.",
}


def rule(model: Fitted) -> str:
    search = model.info.search
    if search is None:
        return "The settings were given, and nothing was cross-validated."
    if not search.folds:
        return f"The choice is the simplest model within the tolerance ({search.description})."
    is_adaptive = model.info.term_source == "adaptive"
    learnt = "How smooth the target is along each input was learnt, and that chose the terms. "
    if len(search.candidates) == 1:
        start = f"{learnt}They were" if is_adaptive else "The settings were given, and"
        return f"{start} scored by {search.description}."
    return learnt * is_adaptive + (
        f"{len(search.candidates):,} candidates were scored on rows that they had not seen "
        f"({search.description}). {_RULES[search.rule]}"
    )


def parts(model: Fitted) -> list[str]:
    """What the model has besides powers of its inputs."""
    found = []
    for name, knots in model.info.knots.items():
        shown = ", ".join(f"{knot:.6g}" for knot in knots if isinstance(knot, float))
        listed = f" ({shown})" if shown and len(knots) <= _SHOWN_KNOTS else ""
        found.append(f"pieces: {name}, with {counted(len(knots), 'knot')}{listed}")
    for column in model.columns:
        waves = () if isinstance(column, Factor) else column.extras
        if periods := sorted({wave.period for wave in waves if isinstance(wave, Wave)}):
            unit = f" {column.unit}" if isinstance(column, Date) else ""
            listed = " and ".join(f"{period:g}" for period in periods)
            found.append(f"seasons: {column.name}, every {listed}{unit}")
    if (effects := model.effects) is not None:
        names = effects.column or ", ".join(model.features[at] for at in effects.inputs)
        found.append(f"subjects: {len(effects.values):,} with effects of their own, by {names}")
    return found


def search_table(model: Fitted) -> Table | None:
    """The rule's pick at each degree. A lone one is in the figures already."""
    if (search := (info := model.info).search) is None:
        return None
    picks, chosen = search.best_by_degree(), search.chosen
    is_adaptive = info.term_source == "adaptive"
    if len(picks) == 1 and not (is_adaptive and search.picks):
        return None
    at = next((row for row, pick in enumerate(picks) if pick.degree == chosen.degree), len(picks))
    start = max(min(at + 4, len(picks)) - _SHOWN_DEGREES, 0)
    shown, rows = picks[start : start + _SHOWN_DEGREES], []
    for pick in shown + [chosen] * is_adaptive:
        rmse = pick.mean_mse**0.5
        error = pick.se_mse / (2 * rmse) if rmse else 0.0
        is_chosen = pick is chosen if is_adaptive else pick.degree == chosen.degree
        mark, how = CHOSEN * is_chosen, penalty_name(pick.penalty, pick.alpha, info.loss)
        how = "adaptive terms" if is_adaptive and is_chosen else how
        how += f", {counted(pick.max_terms, 'term')}" if pick.max_terms else ""
        rows.append((f"{mark}{pick.degree}", f"{rmse:#.5g}", f"{float(f'{error:.2g}'):g}", how))
    cut = [f"Degrees {picks[0].degree} to {picks[-1].degree} were tried."] * (shown != picks)
    title = f"{search.description[:1].upper()}{search.description[1:]}:"
    heading = "degree", error_name(model), "s.e.", "fit"
    kept = [0, 1, 2, 3] if any(pick.se_mse for pick in shown) else [0, 1, 3]
    names, *cells = ([row[column] for column in kept] for row in (heading, *rows))
    return Table(title, names, cells, [len(kept) - 1], [*cut, *search.notes])


def front_table(model: Fitted, marked: Step) -> Table:
    """Some of the shorter models, and last the model itself."""
    front = list(model.info.front)
    steps = [step for step in front if step in (marked, front[-1]) or step.terms in _SHOWN_SIZES]
    rows = [
        (f"{CHOSEN * (step == marked)}{step.terms:,}", f"{step.cv_rmse:#.5g}") for step in steps
    ]
    return Table("Shorter models (--max-terms, or shortened):", ("terms", "held-out RMSE"), rows)
