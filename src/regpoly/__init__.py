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
    from regpoly.estimators import PolynomialRegressor, PolynomialRegressorCV
    from regpoly.fitting.api import expand, fit
    from regpoly.fitting.path import path
    from regpoly.model.model import Model, load

__version__ = "0.1.0"

__all__ = [
    "ExtrapolationWarning",
    "GradientDescent",
    "Model",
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
]

_HOMES = {
    "Model": "model.model",
    "PolynomialRegressor": "estimators",
    "PolynomialRegressorCV": "estimators",
    "Power": "columns",
    "expand": "fitting.api",
    "fit": "fitting.api",
    "load": "model.model",
    "path": "fitting.path",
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
