"""What a user must be told about a fit."""

from collections.abc import Sequence

import numpy as np

from regpoly.columns import Variable
from regpoly.fitting.final import Fit
from regpoly.options import Settings
from regpoly.selection.rules import Candidate
from regpoly.selection.search import Outcome
from regpoly.solvers.problem import Problem
from regpoly.solvers.ridge import least_squares
from regpoly.support.errors import counted, listed


def about_fit(fit: Fit, variables: Sequence[Variable], settings: Settings) -> list[str]:
    doubts = list(fit.warnings)
    if not fit.certificate.optimal and fit.history is None:
        doubts.append(
            f"the fit is not certified: its gap is {fit.certificate.gap:.1e}, where "
            f"{fit.certificate.tolerance:g} is asked, so it may be short of the optimum. "
            "Try a larger alpha, a lower degree, or centred and standardised terms."
        )
    if fit.rank is not None and (message := _undetermined(fit, fit.rank, variables, settings)):
        doubts.append(message)
    return doubts


def _undetermined(fit: Fit, rank: int, variables: Sequence[Variable], settings: Settings) -> str:
    scaling, constant = fit.scaling, int(settings.fit_intercept)
    terms = scaling.terms
    offered = np.zeros(len(terms), dtype=bool)
    offered[scaling.ids] = True
    chosen = settings.structure.unpenalised or settings.structure.max_terms
    if not chosen and len(scaling.ids) < len(terms) - 1:
        # Levels of two factors that never meet make a term that is no fault of the data's.
        indicators = terms.total(np.array([int(v.level is not None) for v in variables]))
        offered[1:] |= indicators[1:] < 2
    if rank == offered.sum():
        return ""
    supported = 0
    while fit.problem is not None and _supports(fit.problem, offered, supported + 1):
        supported += 1
    support = f": they support degree {supported}" if fit.problem is not None else ""
    fixed = [variable.column.name for variable in variables if variable.low == variable.high]
    cause = f" {listed(fixed)} never varies." if fixed else ""
    if not supported and not fixed and fit.problem is not None:
        cause = " Some inputs are combinations of others, or there are too few rows."
    return (
        f"the data determine only {rank + constant:,} of the "
        f"{counted(int(offered.sum()) + constant, 'coefficient')} at degree {terms.degree}"
        f"{support}.{cause} Of the many equally good fits this is the one with the smallest "
        "coefficients, and away from the data it is arbitrary. Lower the degree, add a penalty, "
        "or measure at more distinct values."
    )


def _supports(problem: Problem, offered: np.ndarray, degree: int) -> bool:
    terms = problem.scaling.terms
    if degree >= terms.degree:
        return False
    end = terms.starts[degree + 1]
    lower = problem.select(np.flatnonzero(problem.scaling.ids < end))
    return least_squares(lower).rank == offered[:end].sum()


def about_search(
    outcome: Outcome, chosen: Candidate, settings: Settings
) -> tuple[list[str], list[str]]:
    """Warnings, and milder notes on the edges of grids that the user gave."""
    warnings, notes = [], []
    highest = max(candidate.degree for candidate in outcome.candidates)
    if outcome.cut_short and chosen.degree == highest:
        warnings.append(
            f"the error was still falling at degree {highest}, but {outcome.cut_short}. "
            "Give the degree yourself to go higher."
        )
    elif outcome.cut_short:
        notes.append(f"The search ended at degree {highest}: {outcome.cut_short}.")
    if len(settings.degrees or ()) > 1 and chosen.degree == highest:
        notes.append(f"Degree {highest} is the highest that was given; a higher one may do better.")

    lane = [
        c.alpha
        for c in outcome.candidates
        if (c.degree, c.penalty, c.center, c.max_terms)
        == (chosen.degree, chosen.penalty, chosen.center, chosen.max_terms)
    ]
    if len(set(lane)) > 1 and chosen.alpha and chosen.alpha in (min(lane), max(lane)):
        side = "smallest" if chosen.alpha == min(lane) else "largest"
        notes.append(f"Alpha {chosen.alpha:.3g} is the {side} that was tried, at the grid's edge.")

    # On our own grids, only the far ends of paths are ever in doubt, and only the choice matters.
    watched = outcome.candidates if settings.alphas is not None else [chosen]
    if doubtful := [candidate for candidate in watched if not candidate.certified]:
        warnings.append(
            f"{counted(len(doubtful), 'candidate')} could not be certified in every fold, the "
            f"first at degree {doubtful[0].degree} and alpha {doubtful[0].alpha:.3g}, so its "
            "cross-validated error may be off. Try larger alphas, or a lower degree."
        )
    return warnings, notes
