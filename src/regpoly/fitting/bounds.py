"""The bounds that a target's rows respect, where a fit without a link would pass them."""

from dataclasses import replace

import numpy as np
from msgspec import structs
from scipy.special import ndtr

from regpoly.axes import Link
from regpoly.fitted.fitted import Fitted
from regpoly.learning.proposal import Learning
from regpoly.predict.points import Points, noise_at, variance_at

# Leverage costs terms² a row, and only the rows nearest a bound could cross it.
_NEAREST = 400
# Where three rows are expected to cross, none does once in twenty tables.
_CROSSINGS = 3.0
# A line through a blank may dip under 0 by this share of its range, and stays a plain line.
_DIP = 0.01
# A row with this chance of crossing has a 99% interval that does.
_NEAR = 0.005


def bounded(model: Fitted, learning: Learning) -> Fitted:
    """No row crossed a bound, so a like one does with a chance of 1/(n + 1), and intervals stop at
    any that is near. So do adaptive terms; a plain equation is changed only on strong evidence."""
    ends, pilot = learning.bounds, learning.pilot
    if model.link.name != "identity" or model.uncertainty.sigma is None or np.isinf(ends).all():
        return model
    points = Points.at(model.columns, settings := pilot.settings[~pilot.is_wild])
    fitted = model.polynomial(points.x)
    noise = noise_at(model, points, fitted) / pilot.precisions[~pilot.is_wild]
    held, support = [model.link.low, model.link.high], list(model.info.support)
    for at, (end, side) in enumerate(zip(ends, (1, -1), strict=True)):
        if np.isinf(end):
            continue
        room = side * (fitted - end)
        near = np.argsort(room / np.sqrt(noise + 1e-300))[:_NEAREST]
        variances = noise[near] + variance_at(model, Points.at(model.columns, settings[near]))
        chances = ndtr(-room[near] / np.sqrt(variances + 1e-300))
        support[at] = end if chances.max() > _NEAR else None
        is_shown = chances.sum() > _CROSSINGS or room.min() < -_DIP * np.ptp(fitted)
        if is_shown or (support[at] is not None and model.info.term_source == "adaptive"):
            held[at] = end
    info = structs.replace(model.info, support=(support[0], support[1]))
    return replace(model, link=Link("identity", held[0], held[1]), info=info)
