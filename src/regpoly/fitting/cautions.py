"""What a user must be told about a fit."""

from collections.abc import Sequence

import numpy as np

from regpoly.axes import Column, variables_of
from regpoly.export import term_names
from regpoly.fitted.finding import Finding, note
from regpoly.rows.batches import Rows
from regpoly.search.rules import Candidate
from regpoly.search.search import Outcome
from regpoly.solvers.fit import Fit
from regpoly.solvers.problem import Problem, Scaling
from regpoly.solvers.ridge import rank_of
from regpoly.spec import Spec
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import counted, listed
from regpoly.terms import Terms

_SHOWN_TWINS = 3
_SPLIT = "The equation's split between them is arbitrary: drop one, or measure where they differ."
_SAMPLED_ROWS, _MOST_EXAMINED = 2_000, 500


def about_fit(
    fit: Fit, columns: Sequence[Column], intercept: bool, rows: Rows | None = None
) -> list[Finding]:
    doubts = list(fit.warnings)
    if fit.certificate.violation:
        doubts.append(
            "the fit is not certified: it breaks a constraint by "
            f"{fit.certificate.violation:.1e}. Try a lower degree, or a penalty."
        )
    if not fit.certificate.optimal and not doubts:
        doubts.append(
            f"the fit is not certified: its gap is {fit.certificate.gap:.1e}, where "
            f"{fit.certificate.tolerance:g} is asked, so it may be short of the optimum. Double "
            "precision has run out: try a lower degree, a larger alpha, or centred and "
            "standardised terms."
        )
    found = [Finding("uncertified", doubt) for doubt in doubts]
    if fit.rank is not None and (message := _undetermined(fit, fit.rank, columns, intercept, rows)):
        found.append(Finding("undetermined", message))
    return found


def _undetermined(
    fit: Fit, rank: int, columns: Sequence[Column], intercept: bool, rows: Rows | None
) -> str:
    assert fit.scaling is not None
    problem, terms, variables = fit.problem, fit.scaling.terms, variables_of(columns)
    offered = fit.scaling.ids if problem is None else problem.scaling.ids
    if problem is not None and len(problem.constant_ids):
        # Levels of two factors that never meet make a term that is no fault of the data's.
        indicators = terms.total(np.array([int(v.is_indicator) for v in variables]))
        offered = np.append(offered, problem.constant_ids[indicators[problem.constant_ids] < 2])
    if rank == len(offered):
        return ""
    supported = 0
    while problem is not None and _supports(problem, offered, supported + 1):
        supported += 1
    if rows is not None and problem is not None and supported > 1:
        limit = _limit(terms, rows.sample(_SAMPLED_ROWS).x)
        if limit > supported:
            return (
                f"double precision resolves only {rank + intercept:,} of the "
                f"{counted(len(offered) + intercept, 'coefficient')} at degree {terms.degree}. The "
                f"data support degree {limit}, but powers past {supported} are too alike to tell "
                "apart. Lower the degree, add a penalty, or fit ranges, with knots."
            )
    support = f": they support degree {supported}" if problem is not None else ""
    fixed = [variable.column.name for variable in variables if variable.low == variable.high]
    cause = f" {listed(fixed)} never varies." if fixed else ""
    if problem is not None and (twins := _named(problem.twins(), terms, columns)):
        cause += f" {twins}."
    elif not supported and not fixed and problem is not None:
        cause = " Some inputs are combinations of others, or there are too few rows."
    return (
        f"the data determine only {rank + intercept:,} of the "
        f"{counted(len(offered) + intercept, 'coefficient')} at degree {terms.degree}"
        f"{support}.{cause} Of the many equally good fits this is the one with the smallest "
        "coefficients, and away from the data it is arbitrary. Lower the degree, add a penalty, "
        "or measure at more distinct values."
    )


def _limit(terms: Terms, x: Floats) -> int:
    """The highest degree that these rows determine, in a basis that is orthonormal on them.

    As in Arnoldi's method, each function is its parent's times a variable, less the earlier ones.
    """
    x = (x - x.mean(axis=0)) / np.maximum(np.ptp(x, axis=0), 1e-300)
    count = min(len(terms), _MOST_EXAMINED) if terms.closed else 1
    basis = np.full((count, len(x)), len(x) ** -0.5)
    for j in range(1, count):
        values = basis[terms.parent[j]] * x[:, terms.variable[j]]
        for _ in range(2):  # Once leaves too much rounding.
            values -= basis[:j] @ values @ basis[:j]
        if (size := np.linalg.norm(values)) < 1e-7:
            return int(terms.degrees[j]) - 1
        basis[j] = values / size
    return terms.degree if count == len(terms) else 0


def _supports(problem: Problem, offered: Ints, degree: int) -> bool:
    terms = problem.scaling.terms
    if degree >= terms.degree:
        return False
    end = terms.starts[degree + 1]
    lower = problem.select(np.flatnonzero(problem.scaling.ids < end))
    return rank_of(lower) == (offered < end).sum()


def about_twins(
    twins: list[tuple[int, int]], scaling: Scaling, phi: Floats, columns: Sequence[Column]
) -> list[Finding]:
    """A penalty shares an effect out between terms that are alike on every row, or picks one."""
    used = set(scaling.ids[phi != 0].tolist())
    named = _named([pair for pair in twins if used.intersection(pair)], scaling.terms, columns)
    return [Finding("twins", f"{named} on these rows. {_SPLIT}")] if named else []


def about_aliases(
    aliases: Sequence[Sequence[int]], columns: Sequence[Column], used: set[int]
) -> list[Finding]:
    """Each is a variable and those that it follows from. `used` are the inputs in the equation."""
    variables, found = variables_of(columns), list[Finding]()
    told = [alias for alias in aliases if used & {variables[v].position for v in alias}]
    for alias in sorted(told, key=len)[:_SHOWN_TWINS]:
        first, *others = term_names(np.array(alias)[:, None], columns, np.zeros(len(variables)))
        if len(others) == 1:
            pair = f"{others[0]} and {first} cannot be told apart on these rows."
            found.append(Finding("twins", f"{pair} {_SPLIT}"))
            continue
        # Shares or indicators that add up to a constant are usual, and no cause for doubt.
        more = f" and {len(others) - _SHOWN_TWINS} more" * (len(others) > _SHOWN_TWINS)
        cause = f"{first} follows from {', '.join(others[:_SHOWN_TWINS])}{more} on these rows"
        found.append(note("aliases", f"{cause}, so the equation may give its effect to them."))
    return found


def _named(twins: list[tuple[int, int]], terms: Terms, columns: Sequence[Column]) -> str:
    """The pairs of lowest degree, whose products the others mostly are."""
    lowest = [pair for pair in twins if terms.degrees[pair[1]] == terms.degrees[twins[0][1]]]
    names = [
        term_names(terms.monomials(np.array(pair)), columns, np.zeros(terms.variables))
        for pair in lowest[:_SHOWN_TWINS]
    ]
    if not names:
        return ""
    others = "".join(f", nor {a} and {b}" for a, b in names[1:])
    more = f", nor {len(lowest) - len(names):,} more pairs" * (len(lowest) > len(names))
    return f"{names[0][0]} and {names[0][1]} cannot be told apart{others}{more}"


def about_saturation(fit: Fit, rows: int) -> list[Finding]:
    if fit.rank is None or fit.curvature is None or fit.curvature.variance is not None:
        return []
    text = (
        f"the fit passes through all {counted(rows, 'row')} whatever they are, so nothing checks "
        "it and its error is unknown. Measure more points, or lower the degree."
    )
    return [Finding("saturated", text)]


def unmet(tolerance: float, reached: float, max_terms: int | None = None) -> Finding:
    limit = f" with max_terms={max_terms}" if max_terms else ""
    return Finding(
        "tolerance",
        f"no model meets the tolerance of {tolerance:g}{limit}: this one, the best found, "
        f"reaches {reached:.3g}. Loosen it, or try a transform.",
    )


def about_search(
    outcome: Outcome, chosen: Candidate, spec: Spec
) -> tuple[list[Finding], list[str]]:
    """Warnings, and milder notes on the edges of grids that the user gave."""
    warnings, notes = [], []
    highest = max(candidate.degree for candidate in outcome.scores)
    if outcome.cut_short and chosen.degree == highest:
        text = (
            f"the error was still falling at degree {highest}, but {outcome.cut_short}. "
            "Give the degree yourself to go higher."
        )
        warnings.append(Finding("cut short", text))
    elif outcome.cut_short:
        notes.append(f"The search ended at degree {highest}: {outcome.cut_short}.")
    if len(spec.degrees or ()) > 1 and chosen.degree == highest:
        notes.append(f"Degree {highest} is the highest that was given; a higher one may do better.")
    if spec.tolerance is not None and chosen.mean_mse > spec.tolerance**2:
        warnings.append(unmet(spec.tolerance, chosen.mean_mse**0.5))

    lane = [
        c.alpha
        for c in outcome.scores
        if (c.degree, c.penalty, c.center, c.max_terms)
        == (chosen.degree, chosen.penalty, chosen.center, chosen.max_terms)
    ]
    if len(set(lane)) > 1 and chosen.alpha and chosen.alpha in (min(lane), max(lane)):
        side = "smallest" if chosen.alpha == min(lane) else "largest"
        notes.append(f"Alpha {chosen.alpha:.3g} is the {side} that was tried, at the grid's edge.")

    # On our own grids, only the far ends of paths are ever in doubt, and only the choice matters.
    watched = list(outcome.scores) if spec.alphas is not None else [chosen]
    if doubtful := [candidate for candidate in watched if not candidate.certified]:
        text = (
            f"{counted(len(doubtful), 'candidate')} could not be certified in every fold, the "
            f"first at degree {doubtful[0].degree} and alpha {doubtful[0].alpha:.3g}, so its "
            "cross-validated error may be off. Try larger alphas, or a lower degree."
        )
        warnings.append(Finding("uncertified folds", text))
    return warnings, notes
