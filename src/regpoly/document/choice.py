"""What was chosen, among what, and by which rule."""

from regpoly.axes import Date, Factor, Wave
from regpoly.document.blocks import Table
from regpoly.document.spelling import capitalised, number
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.front import Step
from regpoly.fitted.wording import error_name, method, penalty_name, terms_name
from regpoly.support.errors import counted

_SHOWN_DEGREES, _SHOWN_KNOTS, _SHOWN_SIZES = 12, 6, (1, 3, 5, 10, 20)
_RULES = {
    "auto": "The choice is the simplest whose error is within one standard error of the best.",
    "min": "The choice is the one with the lowest error, unless that strays between the rows.",
    "1se": "The choice is the lowest degree whose error is within one standard error of the "
    "best, at the strongest alpha that stays so.",
}


def settings(model: Fitted) -> str:
    """The method, with the settings that the summary leaves unsaid."""
    info = model.info
    details = {
        f"l1_ratio {info.l1_ratio:g}": info.alpha and info.penalty == "elasticnet",
        "as a mixture": info.mixture,
        "through the origin": not (info.fit_intercept or info.mixture),
        "on unstandardised terms": not info.standardize and info.term_source != "adaptive",
    }
    return ", ".join([method(model), *filter(details.get, details)])


def certificate(model: Fitted) -> str:
    """The figure that the solver's verdict rests on."""
    info, proof = model.info, model.info.certificate
    gap = "duality gap" if info.alpha and info.l1_ratio and not info.refit else "scaled residual"
    gap = gap if info.loss == "squared" and not info.constraints else "gap to the optimum"
    gap = gap if info.history is None else "excess cost"
    asked = number(proof.tolerance)
    return f"The solver's {gap} is {number(proof.gap, 2)}, where at most {asked} is asked."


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
    is_apart = not info.has_degree
    if len(picks) == 1 and not (is_apart and search.picks):
        return None
    alike = (row for row, pick in enumerate(picks) if pick.degree == chosen.degree)
    at = len(picks) if chosen.source == "plateau" else next(alike, len(picks))
    start = max(min(at + 4, len(picks)) - _SHOWN_DEGREES, 0)
    shown, rows, marked = picks[start : start + _SHOWN_DEGREES], [], []
    has_errors = any(pick.se_mse for pick in shown)
    for row, pick in enumerate(shown + [chosen] * is_apart):
        rmse, how = pick.mean_mse**0.5, penalty_name(pick.penalty, pick.alpha, info.loss)
        error = float(f"{pick.se_mse / (2 * rmse):.2g}") if rmse else 0.0
        if pick is chosen if is_apart else pick.degree == chosen.degree:
            marked, how = [row], terms_name(model) if is_apart else how
        how += f", {counted(pick.max_terms, 'term')}" if pick.max_terms else ""
        degree = "" if pick.source == "plateau" else str(pick.degree)
        rows.append([degree, f"{rmse:#.5g}", *[f"{error:g}"] * has_errors, how])
    cut = [f"Degrees {picks[0].degree} to {picks[-1].degree} were tried."] * (shown != picks)
    head = ["degree", error_name(model.info.loss), *["s.e."] * has_errors, "fit"]
    title = capitalised(search.description)
    return Table(head, rows, [*cut, *search.notes], title=title, words=1, marked=marked)


def front_table(model: Fitted, chosen: Step | None = None) -> Table | None:
    """Some of the shorter models, and last the model itself, which is the default choice."""
    if len(front := list(model.info.front)) < 2:
        return None
    chosen = chosen or front[-1]
    steps = [step for step in front if step in (chosen, front[-1]) or step.terms in _SHOWN_SIZES]
    rows = [(f"{step.terms:,}", f"{step.cv_rmse:#.5g}") for step in steps]
    is_new = model.effects is not None and model.info.new_rmse == front[-1].cv_rmse
    title = "Shorter models (--max-terms, or shortened)"
    head = "terms", "held-out RMSE" + " for a new subject" * is_new
    return Table(head, rows, title=title, marked=[steps.index(chosen)])
