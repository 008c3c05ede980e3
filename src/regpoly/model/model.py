"""The fitted model that users hold."""

import os
from dataclasses import fields

from regpoly.document import display
from regpoly.fitted.fitted import Fitted
from regpoly.model.methods import explaining, predicting, solving

_TERMS_IN_STR, _TERMS_IN_LATEX, _TERMS_IN_REPR = 200, 20, 12


class Model(Fitted):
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
        How it was fitted and how well. It is immutable, and saved with the model.

        - The data: `rows`, `dropped_rows`, and `discounted`, the rows that counted for less.
        - The choice: `term_source`, `degree`, `penalty`, `alpha`, `loss`, `knots`, `constraints`,
          the `search` among candidates, and the `front` of shorter models' errors.
        - Errors on the training rows: `train_rmse`, `max_error`, `residual_sd`, `r_squared`,
          `adjusted_r_squared`, `predicted_r_squared`, and with known uncertainties `chi_squared`.
        - Errors on held-out rows: `cv_rmse`, and where rows go together `known_rmse` and
          `new_rmse`, for a known subject or setting and for a new one.
        - The solver: `certificate` (`optimal`, `gap`, `tolerance`), and a descent's `history`.
        - In words: `warnings` and `notes`.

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

    @classmethod
    def of(cls, fitted: Fitted) -> "Model":
        return cls(**{field.name: getattr(fitted, field.name) for field in fields(Fitted)})

    predict = predicting.predict
    interval = predicting.interval
    gradient = predicting.gradient
    score = predicting.score
    verify = predicting.verify
    residuals = predicting.residuals

    invert = solving.invert
    detection_limits = solving.detection_limits
    optimize = solving.optimize
    stationary_point = solving.stationary_point
    next_runs = solving.next_runs

    equation = explaining.equation
    export = explaining.export
    shortened = explaining.shortened
    coefficients = explaining.coefficients
    covariance = explaining.covariance
    sensitivity = explaining.sensitivity
    anova = explaining.anova
    summary = explaining.summary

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
        from regpoly.storage.files import write

        write(path, self)

    def __str__(self) -> str:
        return self.equation(_TERMS_IN_STR)

    def __repr__(self) -> str:
        return f"<Model {self.equation(_TERMS_IN_REPR)}>"

    def _repr_latex_(self) -> str:
        return display.latex(self, _TERMS_IN_LATEX)
