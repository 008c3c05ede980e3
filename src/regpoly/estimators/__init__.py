"""scikit-learn estimators: thin adapters over the same engine as `regpoly.fit`."""

from regpoly.estimators.adaptive import AdaptiveRegressor
from regpoly.estimators.fixed import PolynomialRegressor
from regpoly.estimators.searched import PolynomialRegressorCV

__all__ = ["AdaptiveRegressor", "PolynomialRegressor", "PolynomialRegressorCV"]
