"""The parts of their documentation that the pictures share."""

from collections.abc import Callable
from inspect import cleandoc
from string import Template
from typing import Any, TypeVar

Picture = TypeVar("Picture", bound=Callable[..., Any])

_PARTS = {
    "model": "model : Model or a fitted estimator",
    "models": """
        models : Model, fitted estimator, list or mapping
            One, several, or a mapping from labels to them, such as the `Models` of `by=`.""",
    "rows": """
        data : path, data frame, mapping or array
            The rows to draw, usually those of the fit. Of very many, a uniform sample is drawn.
        y : array or str, optional
            The target's values, if `data` holds the inputs alone; or the name of its column.""",
    "ax": """
        ax : Axes, optional
            Where to draw; by default on a new figure.

        Returns
        -------
        Axes""",
    "curve": """
        Examples
        --------
        >>> import numpy as np
        >>> import regpoly as rp
        >>> x = np.linspace(0, 4, 40)
        >>> data = {"x": x, "y": (x - 1) ** 2 + np.random.default_rng(0).normal(0, 0.3, 40)}""",
    "surface": """
        Examples
        --------
        >>> import numpy as np
        >>> import regpoly as rp
        >>> a, b, noise = np.random.default_rng(0).uniform(-1, 1, (3, 100))
        >>> data = {"a": a, "b": b, "y": np.sin(3 * a) + a * b + noise / 20}""",
}
_OF_ROWS = """
    Parameters
    ----------
    $model
    $rows
    $ax

    $curve
    >>> model = rp.fit(data, "y", degree=2, alpha=0)"""


def documented(picture: Picture) -> Picture:
    """Fills in each `$part` of a docstring."""
    if picture.__doc__:  # There is none under python -OO.
        parts = {name: cleandoc(text) for name, text in _PARTS.items()}
        parts["of_rows"] = Template(cleandoc(_OF_ROWS)).substitute(parts)
        picture.__doc__ = Template(cleandoc(picture.__doc__)).substitute(parts)
    return picture
