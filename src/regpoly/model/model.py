"""The fitted model that users hold."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from regpoly.columns import IDENTITY, Column, Power
from regpoly.export import Formula
from regpoly.inference.uncertainty import Uncertainty
from regpoly.model import display
from regpoly.model.info import Info
from regpoly.model.methods import explaining, predicting, solving
from regpoly.polynomial import Polynomial
from regpoly.support.lazy import lazy

_TERMS_IN_STR, _TERMS_IN_LATEX, _TERMS_IN_REPR = 200, 20, 12


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A polynomial in the user's columns, with the evidence for it. `fit` and `load` give one.

    It is immutable, and holds none of the training rows. Whatever it returns is in the target's
    and the inputs' own units, however they were transformed.

    Attributes
    ----------
    target : str
        The name of what it predicts.
    features : tuple of str
        The names of its inputs.
    info : Info
        How it was fitted and how well: `rows`, `degree`, `train_rmse`, `cv_rmse`, `r_squared`,
        `certificate`, `warnings` and more.

    Examples
    --------
    >>> import regpoly as rp
    >>> data = {"time": [0, 1, 2, 3, 4], "height": [0, 15, 20, 15, 0]}
    >>> model = rp.fit(data, "height", degree=2, alpha=0)
    >>> print(model)
    height = 20*time - 5*time^2
    >>> model.predict({"time": [0.5]}).round(6).tolist()
    [8.75]
    """

    target: str
    info: Info
    columns: tuple[Column, ...]
    polynomial: Polynomial
    uncertainty: Uncertainty
    target_transform: Power = IDENTITY
    """The polynomial and its uncertainty are of the target after this transform."""

    predict = predicting.predict
    interval = predicting.interval
    gradient = predicting.gradient
    score = predicting.score
    residuals = predicting.residuals

    invert = solving.invert
    detection_limits = solving.detection_limits
    optimize = solving.optimize
    stationary_point = solving.stationary_point

    equation = explaining.equation
    export = explaining.export
    shortened = explaining.shortened
    coefficients = explaining.coefficients
    sensitivity = explaining.sensitivity
    anova = explaining.anova
    summary = explaining.summary

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the inputs, in the order of an array's columns."""
        return tuple(column.name for column in self.columns)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, exactly, for `load` and the command to read.

        Parameters
        ----------
        path : str or path
            A file that is there is replaced only on success.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> import regpoly as rp
        >>> model = rp.fit([0, 1, 2], [1, 3, 5], degree=1, alpha=0)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(pathlib.Path(folder, "line.json"))
        """
        from regpoly.model.storage import write

        write(path, self)

    def __str__(self) -> str:
        return self.equation(_TERMS_IN_STR)

    def __repr__(self) -> str:
        return f"<Model {self.equation(_TERMS_IN_REPR)}>"

    def _repr_latex_(self) -> str:
        return display.latex(self, _TERMS_IN_LATEX)

    @lazy
    def formula(self) -> Formula:
        """What equations and exported code are made from."""
        info, transform = self.info, self.target_transform
        tolerance = _tolerance(info, transform)
        if info.huber and info.residual_sd:  # A wild row inflates every figure but this one.
            floor = 1e-13 * float(np.abs(self.polynomial.coef).max())
            tolerance = min(tolerance, max(1e-4 * info.residual_sd, floor))
        return Formula(
            self.polynomial, self.columns, self.target, tolerance,
            target_transform=transform, max_error=info.max_error,
            own_terms=info.term_source == "listed" or bool(info.mixture),
        )  # fmt: skip


def _tolerance(info: Info, transform: Power) -> float:
    """How far a printed polynomial may be off: far less than the fit is."""
    size = abs(info.target_mean) + info.target_deviation
    tolerance = max(min(1e-6 * info.target_deviation, info.train_rmse / 100), 1e-13 * size)
    if transform.power == 1:
        return tolerance
    # The least slope over the target's likely range, which stops short of the domain's end.
    middle, reach = info.target_mean + transform.shift, 3 * info.target_deviation
    ends = np.array([max(middle - reach, middle / 100), middle + reach])
    slope = float(np.abs(Power(transform.power).derivative(ends)).min())
    return tolerance * slope if 0 < slope < np.inf else tolerance


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` or `regpoly fit -o` wrote, in this or any earlier release.

    The file is data alone: loading it runs no code. A damaged one is refused.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Model or Models
        Whichever was saved.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import regpoly as rp
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "line.json")
    ...     rp.fit([0, 1, 2], [1, 3, 5], degree=1, alpha=0).save(path)
    ...     print(rp.load(path))
    y = 1 + 2*x
    """
    from regpoly.model.storage import read

    return read(path)
