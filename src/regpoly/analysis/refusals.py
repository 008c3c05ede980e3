"""What several analyses cannot do without."""

import numpy as np

from regpoly.fitted.fitted import Fitted
from regpoly.fitted.uncertainty import Spread
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError


def require_spread(model: Fitted, consequence: str) -> Spread:
    if model.uncertainty.spread is None:
        raise RegpolyError(
            f"this model has far more coefficients than rows, so {consequence}. "
            "Use the lasso, or max_terms, for a model with fewer."
        )
    return model.uncertainty.spread


def refuse_overflow(*results: Floats) -> None:
    if not all(np.isfinite(values).all() for values in results):
        raise RegpolyError("the model overflows within these bounds. Narrow them.")
