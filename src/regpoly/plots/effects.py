"""Which inputs matter."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from regpoly.analysis.sensitivity import Effect
from regpoly.fitted.wording import fitted_target
from regpoly.plots import style, text
from regpoly.plots.manual import documented
from regpoly.plots.subjects import model_of

MOST_BARS = 15


@documented
def sensitivity(
    model: Any, *, bounds: Mapping[str, Any] | None = None, ax: Axes | None = None
) -> Axes:
    """Each input's share of the model's variance, alone and with its interactions.

    Parameters
    ----------
    $model
    bounds : mapping, optional
        Where inputs vary, as for `Model.sensitivity`.
    $ax

    $surface
    >>> model = rp.fit(data, "y", degree=3, alpha=0)
    >>> [label.get_text() for label in rp.plots.sensitivity(model).get_yticklabels()]
    ['a', 'b']
    """
    model = model_of(model)
    effects = model.sensitivity(bounds)
    return draw_effects(style.dressed(ax), effects, fitted_target(model))


def draw_effects(ax: Axes, effects: Sequence[Effect], of: str) -> Axes:
    shown = sorted(effects, key=lambda effect: -effect.total)[:MOST_BARS]
    first, total = np.array([effect[1:] for effect in shown]).reshape(-1, 2).T
    at = np.arange(len(shown))
    alone = ax.barh(at, first, 0.65, color=style.BLUE, edgecolor=style.BLUE, linewidth=0.8)
    together = ax.barh(
        at, total - first, 0.65, left=first, color="#cfe6f5", edgecolor=style.BLUE, linewidth=0.8
    )
    ax.bar_label(together, [f"{share:.1%}" for share in total], padding=3, fontsize="x-small")
    names = [text.shortened(effect.input, 24) for effect in shown]
    text.name_ticks(ax.yaxis, at, names)
    ax.set(xlim=(0, 1.18 * total.max(initial=0) or 1), ylim=(len(shown) + 0.3, -0.6))
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.grid(False, axis="y")
    text.label_axes(ax, f"share of the variance of {text.shortened(of, 24)}", "")
    entries = [(alone, "alone"), (together, "through interactions")]
    text.legend(ax, entries, loc="lower right", ncols=2, borderaxespad=0.1)
    more = [f"the leading {len(shown)} of {len(effects):,} inputs"] * (len(shown) < len(effects))
    text.remarks(ax, more)
    return ax
