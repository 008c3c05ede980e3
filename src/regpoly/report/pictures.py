"""The report's pictures, as inline SVG.

Their text stays text, so the reader's browser supplies the fonts that the writer may lack.
Each panel is a picture of its own, so that the page can reflow them on a phone.
"""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from markupsafe import Markup, escape
from matplotlib import rc_context
from matplotlib import style as matplotlib_style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from regpoly import plots
from regpoly.analysis.sensitivity import Effect
from regpoly.fitted.wording import fitted_target
from regpoly.model.model import Model
from regpoly.plots import diagnostics
from regpoly.plots.curves import MOST_PANELS, draw_panels
from regpoly.plots.effects import MOST_BARS, draw_effects
from regpoly.plots.panel import Panel, Scene
from regpoly.plots.sample import Sample
from regpoly.plots.search import candidates_at, complete_search
from regpoly.plots.slices import interactions, most_influential
from regpoly.plots.style import dressed
from regpoly.plots.surface import draw_contours
from regpoly.plots.text import legend
from regpoly.support.names import printable

_SIZE, _SMALL_SIZE = (4.6, 3.3), (3.7, 2.8)
# A pair is drawn if this share of the model's variance comes from its interaction.
_INTERACTING, _MOST_PAIRS, _BRIEF_PANELS = 0.005, 4, 3
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))

Drawn = list[tuple[Axes, str]]
"""Pictures, each with what it shows."""


@contextmanager
def default_style() -> Iterator[None]:
    """The page looks the same whatever the user's Matplotlib settings."""
    with matplotlib_style.context(["default", {"svg.fonttype": "none"}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not")
        yield


def fit(sample: Sample, in_full: bool) -> Drawn:
    model = sample.model
    alone = len(model.features) == 1
    band = None if model.info.residual_sd is None else "prediction" if alone else "confidence"
    scene = Scene([("fit", model)], sample, band)
    inputs = most_influential(sample, MOST_PANELS if in_full else _BRIEF_PANELS)
    axes = [_axes(_SIZE if len(inputs) < 3 else _SMALL_SIZE) for _ in inputs]
    legend(axes[0], draw_panels([Panel(scene, along) for along in inputs], axes))
    names = (f"{model.target} against {along.column.name}" for along in inputs)
    return list(zip(axes, names, strict=True))


def rows(sample: Sample, in_full: bool) -> Drawn:
    kinds = [
        (diagnostics.draw_residuals, "Residuals against predicted"),
        (diagnostics.draw_order, "Residuals in the order of the rows"),
        (diagnostics.draw_quantiles, "Residuals against normal quantiles"),
        (diagnostics.draw_predictions, "Predicted against actual"),
    ]
    return [(draw(_axes(), sample), name) for draw, name in kinds[: None if in_full else 2]]


def sensitivity(model: Model, effects: Sequence[Effect]) -> Drawn:
    ax = _axes((4.8, 0.95 + 0.26 * min(len(effects), MOST_BARS)))
    return [(draw_effects(ax, effects, fitted_target(model)), "Sensitivity")]


def contours(sample: Sample) -> Drawn:
    return [
        (draw_contours(_axes(), sample, a, b), f"Contours over {a.column.name} and {b.column.name}")
        for share, a, b in interactions(sample)[:_MOST_PAIRS]
        if share >= _INTERACTING
    ]


def search(model: Model) -> Drawn:
    info, search, drawn = model.info, complete_search(model), []
    if search is not None and len(search.best_by_degree()) > 1:
        drawn.append((plots.error_by_degree(model, ax=_axes()), "Error by degree"))
    if search and info.has_degree and len(candidates_at(search, search.chosen.degree)) > 1:
        drawn.append((plots.error_by_alpha(model, ax=_axes()), "Error by alpha"))
    return drawn


def front(model: Model) -> Drawn:
    if len(model.info.front) < 2:
        return []
    return [(plots.error_by_terms(model, ax=_axes()), "Error by number of terms")]


def descent(model: Model) -> Drawn:
    return [(plots.cost(model, ax=_axes()), "The descent's cost")]


def _axes(size: tuple[float, float] = _SIZE) -> Axes:
    return dressed(Figure(size, layout="constrained").add_subplot())


def svg(ax: Axes, description: str, salt: str) -> Markup:
    """Matplotlib escapes the text. What is left to do is to make a document into an element.

    `salt` differs between the models of one page.
    """
    description, written = printable(description), io.StringIO()
    assert isinstance(ax.figure, Figure)
    # Ids are hashed with the salt: the same from run to run, and distinct between pictures.
    with rc_context({"svg.hashsalt": description + salt}):
        ax.figure.savefig(written, format="svg", dpi=130, metadata=_NO_METADATA)
    attributes, body = written.getvalue().split("<svg ", 1)[1].split(">", 1)
    view = attributes.split('viewBox="')[1].split('"')[0]
    body = re.sub(r'<g id="[^"]*"', "<g", body)
    body = re.sub(r"<style.*?</style>|(?<=\n) +", "", body, flags=re.DOTALL)
    return Markup(f'<svg role="img" aria-label="{escape(description)}" viewBox="{view}">{body}')
