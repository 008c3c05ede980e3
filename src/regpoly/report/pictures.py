"""The report's pictures, as inline SVG.

Their text stays text, so the reader's browser supplies the fonts that the writer may lack.
Each panel is a picture of its own, so that the page can reflow them on a phone.
"""

import io
import re
import warnings
from dataclasses import dataclass, field

from markupsafe import Markup, escape
from matplotlib import rc_context
from matplotlib import style as matplotlib_style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from regpoly import plots
from regpoly.model.model import Model
from regpoly.plots.curves import MOST_PANELS, draw_panels
from regpoly.plots.diagnostics import draw_predictions, draw_residuals
from regpoly.plots.panel import Panel, Scene
from regpoly.plots.search import candidates_at
from regpoly.plots.slices import most_influential
from regpoly.plots.style import dressed
from regpoly.plots.text import legend
from regpoly.rows.batches import Batch
from regpoly.support.names import printable

_SIZE, _SMALL_SIZE = (4.6, 3.3), (3.7, 2.8)
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


@dataclass
class Pictures:
    fit: list[Markup] = field(default_factory=list)
    rows: list[Markup] = field(default_factory=list)
    search: list[Markup] = field(default_factory=list)
    descent: list[Markup] = field(default_factory=list)


def of(model: Model, rows: Batch) -> Pictures:
    # The page looks the same whatever the user's own Matplotlib settings.
    with matplotlib_style.context(["default", {"svg.fonttype": "none"}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not")
        return _drawn(model, rows)


def _drawn(model: Model, rows: Batch) -> Pictures:
    found, info = Pictures(fit=_fit(model, rows)), model.info
    found.rows = [
        _svg(draw_predictions(_axes(), model, rows), "Predicted against actual"),
        _svg(draw_residuals(_axes(), model, rows), "Residuals against predicted"),
    ]
    if info.search is not None and len(info.search.best_by_degree()) > 1:
        found.search.append(_svg(plots.error_by_degree(model, ax=_axes()), "Error by degree"))
    if info.search is not None and len(candidates_at(info.search, info.degree)) > 1:
        found.search.append(_svg(plots.error_by_alpha(model, ax=_axes()), "Error by alpha"))
    if info.history is not None:
        found.descent.append(_svg(plots.cost(model, ax=_axes()), "The descent's cost"))
    return found


def _fit(model: Model, rows: Batch) -> list[Markup]:
    alone = len(model.features) == 1
    band = None if model.info.residual_sd is None else "prediction" if alone else "confidence"
    scene = Scene([("fit", model)], rows, band)
    inputs = most_influential(model, rows.x, MOST_PANELS)
    axes = [_axes(_SIZE if len(inputs) < 3 else _SMALL_SIZE) for _ in inputs]
    entries = draw_panels([Panel(scene, along) for along in inputs], axes)
    legend(axes[0], entries, loc="best")
    return [
        _svg(ax, f"{model.target} against {along.column.name}")
        for ax, along in zip(axes, inputs, strict=True)
    ]


def _axes(size: tuple[float, float] = _SIZE) -> Axes:
    return dressed(Figure(size, layout="constrained").add_subplot())


def _svg(ax: Axes, description: str) -> Markup:
    """Matplotlib escapes the text. What is left to do is to make a document into an element."""
    description, written = printable(description), io.StringIO()
    assert isinstance(ax.figure, Figure)
    # Ids are hashed with the salt: the same from run to run, and distinct between pictures.
    with rc_context({"svg.hashsalt": description}):
        ax.figure.savefig(written, format="svg", dpi=130, metadata=_NO_METADATA)
    attributes, body = written.getvalue().split("<svg ", 1)[1].split(">", 1)
    view = attributes.split('viewBox="')[1].split('"')[0]
    body = re.sub(r'<g id="[^"]*"', "<g", body)
    body = re.sub(r"<style.*?</style>|(?<=\n) +", "", body, flags=re.DOTALL)
    return Markup(f'<svg role="img" aria-label="{escape(description)}" viewBox="{view}">{body}')
