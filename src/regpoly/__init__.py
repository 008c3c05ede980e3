"""Exact, fast regularised polynomial regression.

Names are imported when first used, so that `regpoly --help` loads no numerical library and
`regpoly.fit` does not load scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from regpoly.options import GradientDescent, StochasticGradientDescent, Structure
from regpoly.support.errors import ExtrapolationWarning, RegpolyError, RegpolyWarning

if TYPE_CHECKING:
    from regpoly.analysis.optimizing.desirability import Goal
    from regpoly.axes import Power
    from regpoly.estimators import AdaptiveRegressor, PolynomialRegressor, PolynomialRegressorCV
    from regpoly.fitted.finding import AdequacyWarning
    from regpoly.fitting.api import fit
    from regpoly.fitting.expansion import expand, term_names
    from regpoly.fitting.path import path
    from regpoly.model.loading import load
    from regpoly.model.model import Model
    from regpoly.model.models import Models

__version__ = "0.3.0"

__all__ = [
    "AdaptiveRegressor",
    "AdequacyWarning",
    "ExtrapolationWarning",
    "Goal",
    "GradientDescent",
    "Model",
    "Models",
    "PolynomialRegressor",
    "PolynomialRegressorCV",
    "Power",
    "RegpolyError",
    "RegpolyWarning",
    "StochasticGradientDescent",
    "Structure",
    "expand",
    "fit",
    "load",
    "path",
    "term_names",
]

_HOMES = {
    "AdaptiveRegressor": "estimators",
    "AdequacyWarning": "fitted.finding",
    "Goal": "analysis.optimizing.desirability",
    "Model": "model.model",
    "Models": "model.models",
    "PolynomialRegressor": "estimators",
    "PolynomialRegressorCV": "estimators",
    "Power": "axes",
    "expand": "fitting.expansion",
    "fit": "fitting.api",
    "load": "model.loading",
    "path": "fitting.path",
    "term_names": "fitting.expansion",
}


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module("regpoly.plots")
    if name not in _HOMES:
        raise AttributeError(f"module 'regpoly' has no attribute {name!r}")
    found = globals()[name] = getattr(import_module(f"regpoly.{_HOMES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return [*__all__, "plots"]
