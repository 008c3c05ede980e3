"""Exact, fast regularised polynomial regression.

Names are imported when first used, so that `regpoly --help` loads no numerical library and
`regpoly.fit` does not load scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from regpoly.options import GradientDescent, StochasticGradientDescent, Structure
from regpoly.support.errors import ExtrapolationWarning, RegpolyError, RegpolyWarning

if TYPE_CHECKING:
    from regpoly.columns import Power
    from regpoly.estimators import AdaptiveRegressor, PolynomialRegressor, PolynomialRegressorCV
    from regpoly.fitting.api import fit
    from regpoly.fitting.expansion import expand, term_names
    from regpoly.fitting.path import path
    from regpoly.inference.adequacy import AdequacyWarning
    from regpoly.model.model import Model, load
    from regpoly.model.models import Models
    from regpoly.model.optimizing.desirability import Goal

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
    "AdequacyWarning": "inference.adequacy",
    "Goal": "model.optimizing.desirability",
    "Model": "model.model",
    "Models": "model.models",
    "PolynomialRegressor": "estimators",
    "PolynomialRegressorCV": "estimators",
    "Power": "columns",
    "expand": "fitting.expansion",
    "fit": "fitting.api",
    "load": "model.model",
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
