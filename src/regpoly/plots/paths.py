"""Coefficients against alpha."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from regpoly.fitting.path import Path
from regpoly.plots import style, text
from regpoly.plots.manual import documented
from regpoly.support.errors import RegpolyError, counted

_NAMED, _DRAWN = len(style.COLOURS), 300


@documented
def coefficient_paths(path: Any, *, ax: Axes | None = None) -> Axes:
    """Each term's coefficient θ against alpha. The leading terms are named.

    Parameters
    ----------
    path : Path
        What `regpoly.path` returns.
    $ax

    $curve
    >>> rp.plots.coefficient_paths(rp.path(x, data["y"], degree=4)).get_xlabel()
    'alpha'
    """
    if not isinstance(path, Path):
        raise RegpolyError(
            f"coefficient_paths draws what regpoly.path returns, not a {type(path).__name__}."
        )
    ax, order = style.dressed(ax), np.argsort(path.alphas)
    used = np.flatnonzero(path.standardized_coef.any(axis=0))
    alphas, theta = path.alphas[order], path.standardized_coef[:, used][order]
    # A term leads if it is among the largest at many alphas, not if it is huge at the weakest.
    largest = np.abs(theta).max(axis=1, keepdims=True, initial=1e-300)
    ranked = np.argsort(-(np.abs(theta) / largest).sum(axis=0), kind="stable")
    style.log_x_from_zero(ax, alphas)
    ax.axhline(0, color=style.INK, linewidth=0.8)
    marker, entries = "." if len(alphas) < 12 else "", []
    for position, term in enumerate(ranked[:_NAMED]):
        look = style.line_style(position)
        (line,) = ax.plot(alphas, theta[:, term], marker=marker, zorder=3, **look)
        entries.append((line, text.shortened(path.terms[used[term]], 30)))
    if len(others := ranked[_NAMED:_DRAWN]):
        lines = ax.plot(alphas, theta[:, others], color=style.GREY, alpha=0.4, linewidth=0.7)
        entries.append((lines[0], counted(len(others), "other term")))
    if len(used) > _DRAWN:
        text.remarks(ax, [f"the leading {_DRAWN} of {len(used):,} terms"])
    text.label_axes(ax, "alpha", "coefficient θ")
    text.legend(ax, entries, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
