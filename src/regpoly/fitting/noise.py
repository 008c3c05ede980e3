"""The noise that a fit leaves, and from it the model's uncertainty."""

import numpy as np

from regpoly.fitting.final import Fit
from regpoly.inference.uncertainty import Spread, Uncertainty
from regpoly.solvers.ridge import upper_factor
from regpoly.solvers.wide import WideDesign
from regpoly.support import lapack


def uncertainty_of(
    fit: Fit, intercept: bool, selected: bool, cv_error: float | None
) -> Uncertainty:
    """`cv_error` is the cross-validated mean squared error, if there is one."""
    problem = fit.problem
    if problem is None:
        assert isinstance(fit.design, WideDesign)
        return _of_wide_ridge(fit, fit.design, intercept)
    if fit.rank is None and not fit.phi.all():
        problem = problem.select(np.flatnonzero(fit.phi))
    scaling, count = problem.scaling, len(problem)
    ridge = fit.ridge * scaling.penalty**2
    factor = upper_factor(problem, ridge) if count else np.zeros((0, 0))
    used = float(count if fit.rank is None else fit.rank)
    if fit.ridge and count:
        inverse = np.array(factor, order="C")
        lapack.call("dtrtri", "L", "N", count, inverse, count)
        used -= float(np.square(inverse * np.sqrt(ridge)[:, None]).sum())
    freedom = problem.rows - max(used, 0.0) - intercept
    exact = fit.rank is not None and not selected and fit.certificate.optimal
    variance = fit.error * problem.weight / freedom if freedom > 1e-6 else None
    if cv_error is not None and fit.rank is None and freedom < 5:
        # A fit that all but passes through its rows shows its noise only on rows held out.
        variance = max(variance or 0.0, cv_error * problem.weight / (2 * problem.rows))
        freedom = max(freedom, 5.0)
    monomials = scaling.terms.monomials(scaling.ids)
    spread = Spread(scaling.basis, monomials, scaling.mean, scaling.deviation, factor, intercept)
    sigma = None if variance is None else float(np.sqrt(variance))
    return Uncertainty(exact, sigma, max(freedom, 0.0), problem.weight, spread, 0.0)


def _of_wide_ridge(fit: Fit, design: WideDesign, intercept: bool) -> Uncertainty:
    """One width everywhere: that of the leave-one-out errors."""
    columns = design.columns
    left = 1 - design.leverages(fit.ridge) - intercept * columns.shares
    if left.min() < 1e-9:
        return Uncertainty(False, None, 0.0, columns.weight, None, 0.0)
    squares = columns.weight * np.square(columns.residual(fit.polynomial))
    total = float(np.mean(squares / left**2))
    variance = min(float(squares.sum() / left.sum()), total)
    leverage = columns.rows * (total / variance - 1) if variance else 0.0
    return Uncertainty(
        False, float(np.sqrt(variance)), float(columns.rows), columns.weight, None, leverage
    )
