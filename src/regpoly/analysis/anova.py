"""The analysis of variance, by groups of terms.

With UᵀU the Gram matrix of the standardised terms and φ their coefficients, Uφ is the fit in
orthonormal coordinates. A group's sum of squares is the part of it that the group adds to those
before it. So the table needs no rows, and a loaded model gives it too.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from regpoly.analysis.refusals import require_spread
from regpoly.axes import variables_of
from regpoly.diagnostics.repeats import MAX_SETTINGS
from regpoly.fitted.adequacy import FTest, spelled_freedom
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.uncertainty import Spread
from regpoly.fitted.wording import fitted_target
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import RegpolyError
from regpoly.support.parallel import linear_algebra
from regpoly.support.records import Records

# In a fit that the data do not determine, a term this near to those before it adds nothing.
_ALIASED = 1e-9


class Source(NamedTuple):
    source: str
    df: float
    sum_sq: float
    mean_sq: float | None
    f: float | None = None
    p_value: float | None = None


class Anova(Records[Source]):
    def cells(self, row: Source) -> list[str]:
        formats = ".6g", ".6g", ".4g", ".2g"
        numbers = ("" if v is None else format(v, f) for v, f in zip(row[2:], formats, strict=True))
        indent = "  " * (row.source in ("lack of fit", "pure error"))
        return [indent + row.source, spelled_freedom(row.df), *numbers]


def anova(model: Fitted) -> Anova:
    info, spread = model.info, require_spread(model, "its variance cannot be split among them")
    residual, total = _sums(model)
    freedom, obstacle = residual_freedom(model), why_no_projection(model)
    with linear_algebra(1):
        groups = _groups(model, spread)
    whole = info.rows - (info.fit_intercept or bool(info.mixture))
    if obstacle and (counted := sum(count for _, count, _ in groups)):
        # A penalty leaves each term less than one, and the fit knows only their sum.
        groups = [(name, n * (whole - freedom) / counted, squares) for name, n, squares in groups]
    rows = []
    for name, count, squares in groups:
        test = None if obstacle else FTest.of(squares, count, residual, freedom)
        rows.append(_row(name, count, squares, test))
    rows.append(_row("residual", freedom, residual))
    if info.adequacy and (repeats := info.adequacy.repeats):
        left = freedom - repeats.freedom
        squares = repeats.lack_of_fit if left > 0 or obstacle else 0.0
        rows.append(_row("lack of fit", left, squares, lack_of_fit(model)))
        rows.append(_row("pure error", repeats.freedom, repeats.pure_error))
    rows.append(Source("total", whole, total, None))
    return Anova(rows, _notes(model, obstacle, len(groups), rows[len(groups)].mean_sq))


def residual_freedom(model: Fitted) -> float:
    """That of Student's t is another where the noise was judged on held-out rows."""
    info, uncertainty = model.info, model.uncertainty
    freedom, is_learnt = uncertainty.freedom, info.reweighted or info.term_source == "adaptive"
    if uncertainty.spread is None or info.loss != "squared" or not why_no_projection(model):
        return freedom
    if uncertainty.sigma and info.adequacy and not is_learnt:
        implied = info.adequacy.residual_squares / uncertainty.sigma**2
        freedom = implied if implied < (1 - 1e-6) * freedom else freedom
    used = uncertainty.spread.intercept + len(uncertainty.spread.mean) + model.placed
    return max(freedom, info.rows - used)


def lack_of_fit(model: Fitted) -> FTest | None:
    """The test against pure error. Where there is none, `why_untested` says why."""
    adequacy = model.info.adequacy
    if adequacy is None or adequacy.repeats is None or why_untested(model):
        return None
    return adequacy.repeats.test(residual_freedom(model))


def why_no_projection(model: Fitted) -> str | None:
    """What keeps the fit from being the plain projection that F tests of its terms assume."""
    info = model.info
    if info.loss != "squared":
        return f"has the {info.loss} loss"
    if info.term_source == "adaptive" or (info.alpha and not info.refit):
        return "is penalised"
    if info.constraints:
        return "is constrained"
    if info.reweighted:
        return "reweighted its rows"
    return None if info.certificate.optimal else "is short of its optimum"


def _row(name: str, freedom: float, squares: float, test: FTest | None = None) -> Source:
    freedom = max(freedom, 0)
    count = int(freedom) if freedom == int(freedom) else freedom
    tested = (test.f, test.p_value) if test else ()
    return Source(name, count, squares, squares / freedom if freedom > 1e-6 else None, *tested)


def _sums(model: Fitted) -> tuple[float, float]:
    """The residual and total sums of squares."""
    info, weight = model.info, model.uncertainty.weight
    if info.adequacy is not None:
        return info.adequacy.residual_squares, info.adequacy.total_squares
    if not model.scale.is_identity or info.mixture:
        raise RegpolyError(
            "this model does not hold its sums of squares. Fit its terms with regpoly.fit."
        )
    return weight * info.train_rmse**2, weight * info.target_deviation**2


def _groups(model: Fitted, spread: Spread) -> list[tuple[str, float, float]]:
    """Each group's name, degrees of freedom and sequential sum of squares."""
    info, uncertainty, count = model.info, model.uncertainty, len(spread.mean)
    names = _group_of_each_term(model, spread)
    # In one memory order, so that a loaded model rounds as the fitted one did.
    factor = np.ascontiguousarray(spread.factor)
    fit = factor @ (_coefficients(model, spread) * spread.deviation)
    is_aliased = round(info.rows - residual_freedom(model)) - spread.intercept < count
    least = _ALIASED if is_aliased and not why_no_projection(model) else 0.0
    spanned, found = np.zeros((count, 0)), list[tuple[str, float, float]]()
    for group in sorted(set(names)):
        columns = factor[:, [name == group for name in names]]
        for _ in range(2):  # Once leaves rounding errors as large as what is new in a high power.
            columns = columns - spanned @ (spanned.T @ columns)
        directions, triangle, _ = qr(columns, mode="economic", pivoting=True)
        directions = directions[:, np.abs(triangle.diagonal()) >= least]
        spanned = np.hstack([spanned, directions])
        squares = uncertainty.weight * float(np.square(fit @ directions).sum())
        found.append((group[-1], directions.shape[1] + model.placed, squares))
    if info.mixture and not spread.intercept and info.adequacy and found:
        # The shares add up to a constant, whose part belongs to no term.
        name, freedom, squares = found[0]
        found[0] = name, freedom - 1, max(squares - uncertainty.weight * info.adequacy.mean**2, 0.0)
    return found


def _coefficients(model: Fitted, spread: Spread) -> Floats:
    """Of the spread's terms, in its order."""
    monomials, values = model.polynomial.in_basis(spread.basis).nonzero()
    known = dict(zip(unpadded(monomials), values.tolist(), strict=True))
    return np.array([known.get(monomial, 0.0) for monomial in unpadded(spread.monomials)])


def unpadded(monomials: Ints) -> list[tuple[int, ...]]:
    return [tuple(v for v in monomial if v >= 0) for monomial in monomials.tolist()]


def _group_of_each_term(model: Fitted, spread: Spread) -> list[tuple[int, int, str]]:
    """Keys that sort the groups into their order, and end in their names."""
    info, variables = model.info, variables_of(model.columns)

    def group(monomial: tuple[int, ...]) -> tuple[int, int, str]:
        degree, first = len(monomial), variables[monomial[0]]
        members = [variables[v] for v in monomial]
        is_alone = all(member.position == first.position for member in members)
        if is_alone and not all(member.is_own or member.is_indicator for member in members):
            return 5, first.position, f"shape of {first.column.name}"
        if degree > 3 and len(model.columns) > 1:
            return 4, 0, "higher degrees"
        if degree > 2:
            return degree, 0, f"degree {degree}"
        if degree == 2:
            return (2, 1, "squares") if monomial[0] == monomial[1] else (2, 0, "interactions")
        if first.column.name in info.mixture:
            return 0, 0, "linear blending"
        if first.column.name in info.blocks:
            return 1, 0, "blocks"
        return (1, 1, "factors") if first.is_indicator else (1, 2, "linear")

    return list(map(group, unpadded(spread.monomials)))


def _notes(
    model: Fitted, obstacle: str | None, groups: int, mean_square: float | None
) -> list[str]:
    info, notes = model.info, []
    if groups > 1:
        notes.append("Each group's sum of squares is what it adds to those above it.")
    if not model.scale.is_identity:
        notes.append(f"The sums of squares are of {fitted_target(model)}.")
    sigma = info.residual_sd
    differs = sigma and mean_square and abs(mean_square / sigma / sigma - 1) > 1e-3
    if differs and info.loss == "squared":
        notes.append(
            f"The noise, {sigma:.4g}, is judged on held-out rows, and not from this table."
        )
    if not (info.fit_intercept or info.mixture):
        notes.append("The total is about zero, not the mean, as the model has no constant.")
    if obstacle:
        notes.append(
            f"Approximate, because the fit {obstacle}: the sums need not add up to the total, "
            "and the groups of terms are not tested."
        )
    elif info.chosen_least_squares:
        notes.append("The p-values ignore that the degree was chosen on these data.")
    elif not model.uncertainty.exact:
        notes.append("Approximate, because the model was chosen on these data.")
    if reason := why_untested(model):
        notes.append(f"Lack of fit is not tested: {reason}.")
    return notes


def why_untested(model: Fitted) -> str | None:
    """Why there is no test of lack of fit, if there is none."""
    adequacy, freedom = model.info.adequacy, residual_freedom(model)
    if adequacy is None:
        return "this model does not hold its pure error. Fit it again with regpoly.fit"
    if adequacy.too_many_settings:
        return f"the inputs have more than {MAX_SETTINGS:,} distinct settings"
    if adequacy.repeats is None:
        return "no row repeats the inputs of another"
    if model.info.loss != "squared":
        return f"the test does not hold for the {model.info.loss} loss"
    if model.effects is not None:
        return "the test does not hold where subjects have effects"
    if not adequacy.repeats.pure_error:
        return "repeated rows agree exactly, and so do not measure the noise"
    if adequacy.repeats.test(freedom) is None:
        return "the model has a coefficient for every distinct setting"
    return None
