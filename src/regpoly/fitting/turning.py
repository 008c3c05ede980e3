"""A warning for a curve that turns back where its data go only one way."""

import numpy as np

from regpoly.axes import Factor
from regpoly.fitted.finding import Finding
from regpoly.fitted.fitted import Fitted
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset

_SHARES = (1 - np.cos(np.linspace(0, np.pi, 129))) / 2
# A turn that undoes less of the target's range than this shows in no plot.
_VISIBLE = 1e-3
_DEVIATIONS = 0.25
_GLANCE, _LOOK = 64, 20_000
# Fewer values are in order by chance too often.
_FEWEST = 5


def about_turning(model: Fitted, data: Dataset) -> list[Finding]:
    """The rows are looked at only if the curve does turn, and at first only a few of them."""
    if len(data.variables) > 1 or isinstance(column := data.columns[0], Factor):
        return []
    if model.polynomial.terms.degree < 2 or model.info.reweighted:
        return []
    low, high = data.extent.low, data.extent.high
    x = low[0] + (high[0] - low[0]) * _SHARES
    curve = model.polynomial(x[:, None])
    # Noise alone can move a true vertex at the end of the range just inside it.
    noise = (
        _DEVIATIONS * (model.uncertainty.sigma or 0) * (data.rows.count / data.extent.weight) ** 0.5
    )
    falls = {way: np.maximum.accumulate(way * curve) - way * curve for way in (1, -1)}
    if min(fall.max() for fall in falls.values()) <= max(_VISIBLE * (high[-1] - low[-1]), noise):
        return []
    if data.rows.in_memory and not _ways(data.rows.sample(_GLANCE), 0):
        return []
    if len(ways := _ways(data.rows.sample(_LOOK), _FEWEST)) != 1:
        return []
    (way,), variable, transform = ways, data.variables[0], model.target_transform
    end = int(falls[way].argmax())
    start = int((way * curve[: end + 1]).argmax())
    back = float(np.ptp(transform.inverse(curve[[start, end]])))
    ends = sorted(variable.transform.inverse(x[[start, end]]).tolist())
    shown = [str(column.moment(end)) if hasattr(column, "moment") else f"{end:.4g}" for end in ends]
    is_rising = (way > 0) == ((variable.transform.power < 0) == (transform.power < 0))
    word = "increasing" if is_rising else "decreasing"
    text = (
        f"{model.target} is {word} in {column.name} throughout the data, but the curve turns back "
        f"by {back:.3g} between {column.name} = {shown[0]} and {shown[1]}. Try a transform, or "
        f"--monotone {column.name}={word} (Structure(monotone=...))."
    )
    return [Finding("turning", text, "adequacy")]


def _ways(batch: Batch, fewest: int) -> set[int]:
    """Which of 1 and −1 the mean target at each value of the input always follows."""
    _, which, counts = np.unique(batch.x[:, 0], return_inverse=True, return_counts=True)
    steps = np.diff(np.bincount(which, batch.y) / counts)
    slack = 1e-12 * np.abs(batch.y).max()
    return {way for way in (1, -1) if len(counts) >= fewest and (way * steps >= -slack).all()}
