"""From how firmly the rows hold a fit, to the model's uncertainty."""

import numpy as np

from regpoly.fitted.uncertainty import Spread, Uncertainty
from regpoly.solvers.fit import Fit

_FEW_DEGREES = 5.0


def uncertainty_of(fit: Fit, rows: int, exact: bool, cv_error: float | None) -> Uncertainty:
    """`cv_error` is the cross-validated mean squared error, if there is one on the fit's scale."""
    curvature, spread = fit.curvature, None
    assert curvature is not None
    variance, freedom, scaling = curvature.variance, curvature.freedom, curvature.scaling
    if scaling is not None and curvature.factor is not None:
        spread = Spread(
            scaling.basis, scaling.terms.monomials(scaling.ids), scaling.mean, scaling.deviation,
            curvature.factor, scaling.intercept,
        )  # fmt: skip
        if cv_error is not None and fit.rank is None and freedom < _FEW_DEGREES:
            # A fit that all but passes through its rows shows its noise only on rows held out.
            variance = max(variance or 0.0, cv_error * curvature.weight / (2 * rows))
            freedom = _FEW_DEGREES
    sigma = None if variance is None else float(np.sqrt(variance))
    return Uncertainty(
        exact, sigma, float(freedom), curvature.weight, spread, curvature.typical_leverage
    )
