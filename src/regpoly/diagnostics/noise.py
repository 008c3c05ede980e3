"""From how firmly the rows hold a fit, to the model's uncertainty, in the polynomial's terms."""

import numpy as np
from scipy.sparse import diags_array

from regpoly.fitted.front import Front, Penalty
from regpoly.fitted.uncertainty import Spread, Uncertainty
from regpoly.solvers.fit import Fit
from regpoly.solvers.problem import Scaling
from regpoly.support.compiled import Floats

FEW_DEGREES = 5.0


def uncertainty_of(
    fit: Fit, rows: int, exact: bool, cv_error: float | None, is_refit: bool = False
) -> Uncertainty:
    """`cv_error` is the cross-validated mean squared error, if there is one on the fit's scale."""
    curvature, spread = fit.curvature, None
    assert curvature is not None
    variance, freedom, scaling = curvature.variance, curvature.freedom, curvature.scaling
    if scaling is not None and curvature.factor is not None:
        spread = _spread(scaling, curvature.factor)
        if cv_error is not None and fit.rank is None and freedom < FEW_DEGREES:
            # A fit that all but passes through its rows shows its noise only on rows held out.
            variance = max(variance or 0.0, cv_error * curvature.weight / (2 * rows))
            freedom = FEW_DEGREES
        elif cv_error is not None and is_refit:
            # Terms that were picked for fitting these rows, and then let free, fit some noise too.
            variance = max(variance or 0.0, cv_error * curvature.weight / (2 * rows - freedom))
    sigma = None if variance is None else float(np.sqrt(variance))
    return Uncertainty(
        exact, sigma, float(freedom), curvature.weight, spread, curvature.typical_leverage
    )


def _spread(scaling: Scaling, factor: Floats) -> Spread:
    if (powers := scaling.powers) is None:
        monomials = scaling.terms.monomials(scaling.ids)
        return Spread(
            scaling.basis, monomials, scaling.mean, scaling.deviation, factor, scaling.intercept
        )
    # A term that is constant on the rows was not solved for, and stays at zero.
    ids, count = scaling.ids - 1, len(scaling.terms) - 1
    unscaled, mean = np.eye(count) * 1e6, np.zeros(count)
    unscaled[np.ix_(ids, ids)], mean[ids] = np.triu(factor) * scaling.deviation, scaling.mean
    factor = (powers.in_terms[1:, 1:] @ unscaled.T).T
    mean, ones = powers.in_terms[1:] @ np.append(1.0, mean), np.ones(count)
    return Spread(powers.basis, powers.monomials[1:], mean, ones, np.triu(factor), True)


def front_of(fit: Fit, alpha: float) -> Front:
    """What shortening needs of the objective, where the fit's info does not tell it."""
    scaling = fit.scaling
    if scaling is None or (powers := scaling.powers) is None:
        return Front(error=fit.error)
    roots = np.bincount(
        scaling.ids - 1, scaling.factors * scaling.deviation, len(scaling.terms) - 1
    )
    root = diags_array(np.sqrt(alpha) * roots) @ powers.in_terms[1:, 1:].T
    return Front(penalty=Penalty.of(root), error=fit.error)
