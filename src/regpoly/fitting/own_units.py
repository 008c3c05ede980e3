"""A model's training error as its user measures it, where the solver measured another."""

from functools import partial

import numpy as np

from regpoly.axes import Power
from regpoly.fitted.fitted import Fitted
from regpoly.fitting.assembly import with_info
from regpoly.polynomial import Polynomial
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.support.compiled import Floats


def in_own_units(model: Fitted, data: Dataset) -> Fitted:
    """Before any transform of the target, and for a mixture about the target's mean."""
    transform = model.target_transform
    if transform.is_identity and not model.info.mixture:
        return model
    middle = float(transform.inverse(data.extent.mean[-1]))
    work = partial(_sums, model.polynomial, transform, middle)
    sums = data.rows.reduce(work, lambda a, b: a + b, "Measuring")
    offset, square, error = sums / data.extent.weight
    total, error = max(float(square - offset**2), 0.0), float(np.fmin(error, 1e300))
    return with_info(
        model, train_rmse=error**0.5, r_squared=max(1 - error / total, -1e300) if total else 1.0,
        target_mean=middle + float(offset), target_deviation=total**0.5,
    )  # fmt: skip


def _sums(polynomial: Polynomial, transform: Power, middle: float, batch: Batch) -> Floats:
    y = transform.inverse(batch.y)
    with np.errstate(over="ignore", invalid="ignore"):
        misses = transform.inverse(polynomial(batch.x)) - y
        return np.array([y - middle, (y - middle) ** 2, misses**2]) @ batch.weights_or_ones()
