"""The way that a descent took."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from regpoly.export import term_names
from regpoly.model.model import Model
from regpoly.options import names_of
from regpoly.plots import style, text
from regpoly.plots.manual import documented
from regpoly.plots.subjects import labelled_models
from regpoly.solvers.history import LANDSCAPE_TERMS, History
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, listed

_MESH = 161


def history_of(model: Model) -> History:
    if model.info.history is None:
        raise RegpolyError(
            "this model has no descent to draw: it was solved directly. "
            "Fit it with solver='gd' or solver='sgd'."
        )
    return model.info.history


def step_name(model: Model) -> str:
    return "epoch" if model.info.solver == "sgd" else "step"


@documented
def cost(models: Any, *, ax: Axes | None = None) -> Axes:
    """The cost J against the step (for SGD, the epoch), of one descent or several.

    Parameters
    ----------
    $models
        Each must have been fitted by a descent.
    $ax

    $curve
    >>> model = rp.fit(data, "y", degree=2, alpha=0, solver="gd")
    >>> rp.plots.cost(model).get_xlabel()
    'step'
    """
    labelled = labelled_models(models)
    histories, ax = [history_of(model) for _, model in labelled], style.dressed(ax)
    costs = np.concatenate([history.costs for history in histories])
    floor = max(costs.min(), 1e-16 * costs.max())
    style.log_x_from_zero(ax, np.concatenate([history.iterations for history in histories]))
    style.positive_y(ax, floor, costs.max())
    lines = [
        ax.plot(history.iterations, np.maximum(history.costs, floor), **style.line_style(i))[0]
        for i, history in enumerate(histories)
    ]
    units = dict.fromkeys(step_name(model) for _, model in labelled)
    text.label_axes(ax, " or ".join(units), "cost J")
    if len(lines) > 1:
        labels = [label for label, _ in labelled]
        text.legend(ax, list(zip(lines, labels, strict=True)))
    return ax


@documented
def cost_contours(
    models: Any, *, terms: Sequence[str] | None = None, ax: Axes | None = None
) -> Axes:
    """The track of one descent or several, on the contours of the first one's cost.

    Parameters
    ----------
    $models
        Each must have been fitted by a descent.
    terms : two str, optional
        The coefficients across and up, with "1" for the constant; by default the two that ended
        largest. The contours hold any others at their final values.
    $ax

    $curve
    >>> model = rp.fit(data, "y", degree=2, alpha=0, solver="gd")
    >>> rp.plots.cost_contours(model, terms=["1", "x"]).get_ylabel()
    'θ of x'
    """
    labelled = labelled_models(models)
    histories = [history_of(model) for _, model in labelled]
    first = histories[0]
    _check_same_plane(histories)
    columns = labelled[0][1].columns
    names = ["1", *term_names(first.monomials, columns, np.zeros(len(first.centre)))]
    pair, ax = _pair(first, names, terms), style.dressed(ax)
    tracks = [history.coefficients[:, pair] for history in histories]
    _draw_contours(ax, first, pair, np.vstack(tracks))
    entries = []
    for position, (track, (label, _)) in enumerate(zip(tracks, labelled, strict=True)):
        look = style.line_style(position)
        look["linewidth"] = 1.5
        entries.append((ax.plot(*track.T, marker=".", markersize=5, **look)[0], label))
        ax.plot(*track[-1], "*", color=look["color"], markersize=14, mec="white", mew=0.7, zorder=4)
    start = ax.plot(*tracks[0][0], "s", color=style.INK, markersize=6)[0]
    text.legend(ax, [*entries, (start, "start")])
    labels = [f"θ of {text.shortened(names[j], 30)}" if j else "constant" for j in pair]
    text.label_axes(ax, *labels)
    return ax


def _check_same_plane(histories: Sequence[History]) -> None:
    first = histories[0]
    if not first.root:
        raise RegpolyError(
            f"the cost's contours are kept for up to {LANDSCAPE_TERMS} terms, and this model has "
            f"{len(first.monomials):,}. Lower the degree, or draw the cost against the step."
        )
    if len({(history.packed_monomials, history.centre, history.gain) for history in histories}) > 1:
        raise RegpolyError(
            "these descents have different terms or scaling, so their coefficients do not share "
            "a plane. Draw each on its own Axes."
        )


def _pair(history: History, names: list[str], wanted: Sequence[str] | None) -> list[int]:
    if len(names) < 2:
        raise RegpolyError("contours need two coefficients, and this model is only a constant.")
    if wanted is None:
        largest = 1 + np.argsort(-np.abs(history.coefficients[-1, 1:]), kind="stable")[:2]
        return sorted(largest.tolist()) if len(names) > 2 else [0, 1]
    given = names_of(wanted, "terms")
    if len(given) != 2 or len(set(given) & set(names)) != 2:
        raise RegpolyError(f"terms must be two of {listed(names)}, not {wanted!r}.")
    return [names.index(name) for name in given]


def _draw_contours(ax: Axes, history: History, pair: list[int], visited: Floats) -> None:
    """Both axes have one scale: otherwise a narrow valley would look like a round bowl."""
    low, high = visited.min(axis=0), visited.max(axis=0)
    reach = 0.75 * (high - low).max() or 1.0
    across, up = (middle + np.linspace(-reach, reach, _MESH) for middle in (low + high) / 2)
    points = np.tile(history.coefficients[-1], (_MESH, _MESH, 1))
    points[..., pair] = np.stack(np.meshgrid(across, up), axis=-1)
    costs = history.cost_at(points)
    assert costs is not None
    # Heights that grow as cubes put rings near the bottom too, where the track ends.
    levels = np.unique(costs.min() + np.ptp(costs) * np.linspace(0.06, 1, 16) ** 3)
    if len(levels) > 1:
        ax.contour(across, up, costs, levels, colors=style.GREY, linewidths=0.7, alpha=0.7)
    ax.grid(False)
    ax.set_aspect("equal")
