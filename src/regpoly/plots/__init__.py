"""Pictures of a fit.

Every function takes a Model or a fitted estimator, draws on `ax` or else on a new figure, and
returns what it drew. None of them shows the figure or changes Matplotlib's settings.
"""

from regpoly.plots.curves import fit
from regpoly.plots.descent import cost, cost_contours
from regpoly.plots.diagnostics import predicted_vs_actual, qq, residuals, run_order
from regpoly.plots.effects import sensitivity
from regpoly.plots.film import animation
from regpoly.plots.paths import coefficient_paths
from regpoly.plots.search import error_by_alpha, error_by_degree, error_by_terms
from regpoly.plots.surface import contours

__all__ = [
    "animation",
    "coefficient_paths",
    "contours",
    "cost",
    "cost_contours",
    "error_by_alpha",
    "error_by_degree",
    "error_by_terms",
    "fit",
    "predicted_vs_actual",
    "qq",
    "residuals",
    "run_order",
    "sensitivity",
]
