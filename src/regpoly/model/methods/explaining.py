"""What a model is, and how good."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from regpoly.document import display
from regpoly.export import export as exported
from regpoly.export import formula_of
from regpoly.fitted.fitted import AnyFitted, Fitted

if TYPE_CHECKING:
    from regpoly.analysis.coefficients import CoefficientTable, Covariance
    from regpoly.analysis.sensitivity import Effects
    from regpoly.support.records import Records


def equation(self: Fitted, max_terms: int | None = None) -> str:
    """The equation, with as many digits as it needs to stand for the model.

    Parameters
    ----------
    max_terms : int, optional
        A model with more terms than this, besides the constant, gives the whole equation of
        `shortened(max_terms)`, and a note of its error.

    Returns
    -------
    str
        The equation on one line, and then a line for each note.

    Examples
    --------
    >>> import regpoly as rp
    >>> rp.fit([0, 1, 2, 3, 4], [1, 6, 15, 28, 45], degree=2, alpha=0).equation()
    'y = 1 + 3*x + 2*x^2'
    """
    return display.equation(self, max_terms)


def export(
    self: Fitted, to: str, *, name: str = "predict", cells: Sequence[str] | None = None
) -> str:
    """The model at full precision, as code that does not need regpoly.

    Parameters
    ----------
    to : str
        "python", "c", "c-float", "javascript", "sql", "excel", "latex" or "sympy".
    name : str
        The function's name, in the formats that have one.
    cells : list of str, optional
        For "excel", the cell of each input, such as ["A2", "B2"].

    Returns
    -------
    str

    Examples
    --------
    >>> import regpoly as rp
    >>> model = rp.fit([0, 1, 2, 3, 4], [1, 2, 5, 10, 17], degree=2, alpha=0)
    >>> "double height(double x)" in model.export("c", name="height")
    True
    """
    return exported(formula_of(self), to, name=name, cells=cells)


def shortened(self: AnyFitted, max_terms: int) -> AnyFitted:
    """A model of fewer terms, refitted to come as near to this one as it can.

    It needs no data, so it works after `load` too.

    Parameters
    ----------
    max_terms : int
        The most terms, besides the constant. `info.front` shows what each length costs.

    Returns
    -------
    Model
        With its own errors in `info`. It is this model if that is short enough.

    Examples
    --------
    >>> import regpoly as rp
    >>> x = [-3, -2, -1, 0, 1, 2, 3]
    >>> model = rp.fit(x, [2 * u**2 + u / 100 for u in x], degree=2, alpha=0)
    >>> short = model.shortened(1)
    >>> short.equation(), round(short.info.train_rmse, 3)
    ('y = 2*x^2', 0.02)
    """
    from regpoly.analysis.shortening import shortened

    return shortened(self, max_terms)


def coefficients(
    self: Fitted, level: float = 0.95, *, plain: bool = False, coded: bool = False
) -> "CoefficientTable":
    """The equation's terms, with standard errors, intervals and tests.

    Parameters
    ----------
    level : float
        Of the intervals.
    plain : bool
        Give plain powers even where the equation is written about a centre.
    coded : bool
        Let each input run from -1 to 1 over its range. Effects can then be compared, and each
        is tested at the centre of the data.

    Returns
    -------
    table
        Rows of `term`, `value`, `std_error`, `low`, `high` and `p_value`, the constant first.
        Only least squares has p-values. Where those would test a slope at a zero that lies outside
        the data, the table says so, and `p_at_centre` has those of the coded table.

    Examples
    --------
    >>> import regpoly as rp
    >>> model = rp.fit([0, 1, 2, 3, 4], [0.1, 1.9, 4.1, 5.9, 8.0], degree=1, alpha=0)
    >>> [(row.term, round(row.value, 2)) for row in model.coefficients()]
    [('1', 0.04), ('x', 1.98)]
    >>> [(row.term, round(row.value, 2)) for row in model.coefficients(coded=True)]
    [('1', 4.0), ('x', 3.96)]
    """
    from regpoly.analysis.coefficients import coefficient_table

    return coefficient_table(self, level, plain, coded)


def covariance(self: Fitted, *, plain: bool = False, coded: bool = False) -> "Covariance":
    """The covariance of the coefficients, in the order of `coefficients`.

    Parameters
    ----------
    plain, coded : bool
        As for `coefficients`.

    Returns
    -------
    table
        A row and a column for each of its `terms`. `numpy.asarray` makes it a matrix.

    Examples
    --------
    >>> import numpy as np
    >>> import regpoly as rp
    >>> model = rp.fit([0, 1, 2, 3, 4], [0.1, 1.9, 4.1, 5.9, 8.0], degree=1, alpha=0)
    >>> np.asarray(model.covariance()).round(4).tolist()
    [[0.0072, -0.0024], [-0.0024, 0.0012]]
    """
    from regpoly.analysis.coefficients import covariance

    return covariance(self, plain, coded)


def sensitivity(self: Fitted, bounds: Mapping[str, Any] | None = None) -> "Effects":
    """Which inputs matter: Sobol's indices, exactly, from the coefficients.

    Inputs vary independently, each as it does in the training rows. The indices are of the
    polynomial, before a link or a transform is undone. It warns where inputs move together so
    closely that the rows cannot divide their shares.

    Parameters
    ----------
    bounds : mapping, optional
        From an input to (low, high) to let it vary uniformly there, or to a value to hold it at.
        For a factor, one level or several equally likely ones.

    Returns
    -------
    table
        For each `input`, the share of the model's variance that it causes alone (`first`), and
        the share in which it has any part (`total`).

    Examples
    --------
    >>> import regpoly as rp
    >>> a, b = [-1, 0, 1] * 3, [-1] * 3 + [0] * 3 + [1] * 3
    >>> y = [u + 3 * u * v for u, v in zip(a, b)]
    >>> model = rp.fit({"a": a, "b": b, "y": y}, "y", degree=2, alpha=0)
    >>> for row in model.sensitivity({"a": (-1, 1), "b": (-1, 1)}):
    ...     print(row.input, round(row.first, 3), round(row.total, 3))
    a 0.25 1.0
    b 0.0 0.75
    """
    from regpoly.analysis.sensitivity import sensitivity, warn_if_unsteady

    effects = sensitivity(self, bounds)
    warn_if_unsteady(self)
    return effects


def anova(self: Fitted) -> "Records[Any]":
    """The analysis of variance, by groups of terms.

    Returns
    -------
    table
        Rows of `source`, `df`, `sum_sq`, `mean_sq`, `f` and `p_value`. Where training rows repeat
        their inputs, "lack of fit" is tested against "pure error".

    Examples
    --------
    >>> import regpoly as rp
    >>> model = rp.fit([0, 0, 1, 1, 2, 2], [0.1, -0.1, 1.1, 0.9, 2.0, 2.2], degree=1, alpha=0)
    >>> {row.source: row.df for row in model.anova()}["pure error"] == 3
    True
    """
    from regpoly.analysis.anova import anova

    return anova(self)


def summary(self: Fitted) -> Any:
    """What the command prints: the data, the choice, the equation and the evidence for it.

    Returns
    -------
    Summary
        It prints as text, and displays as HTML in a notebook.

    Examples
    --------
    >>> import regpoly as rp
    >>> model = rp.fit([0, 1, 2, 3, 4], [0.1, 1.9, 4.1, 5.9, 8.0], degree=1, alpha=0)
    >>> "y = 0.04 + 1.98*x" in str(model.summary())
    True
    """
    from regpoly.document import summary

    return summary(self)
