"""A fit's training error as its user measures it, where the solver measured another."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from regpoly.fitted.fitted import Fitted
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.rows.keys import numbers_in
from regpoly.solvers.fit import Discounted
from regpoly.support.compiled import Floats
from regpoly.support.limits import MAX_DISCOUNTED, PLACED_ROWS


class Imbalance(NamedTuple):
    """The total of the residuals."""

    share: float = 0.0
    """Of that of the targets' sizes."""
    score: float = 0.0
    """In standard errors."""


@dataclass(frozen=True)
class Measured:
    info: dict[str, Any]
    """Fields of the fit's info."""
    largest: tuple[float, int]
    """The largest error, and its position."""
    wild: Discounted | None
    imbalance: Imbalance


def own_units(model: Fitted, batch: Batch) -> tuple[Floats, Floats]:
    """The target of working rows, and their weights, as the user gave them. A wild row has none."""
    y, weights = batch.measured[:2] or (batch.y, batch.weights_or_ones())
    return model.target_transform.inverse(y), weights


def squared_errors(model: Fitted, fitted: Floats, y: Floats) -> Floats:
    """From the polynomial's values. One that overflows is merely huge."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.fmin(np.square(model.scale.inverse(fitted) - y), 1e240)


def measured(model: Fitted, data: Dataset, wild: int = 0) -> Measured:
    """In the target's own units and about its mean, with the effects of subjects.

    `wild` counts the rows that were discounted.
    """
    middle = float(model.scale.inverse(data.extent.mean[-1]))
    parts = data.rows.reduce(
        partial(_Part.of, model, _known(model, data), middle), _Part.merge, "Measuring"
    )
    offset, square, error, missed, size = parts.sums[1:] / parts.sums[0]
    total = max(float(square - offset**2), 0.0)
    info = {
        "train_rmse": float(error) ** 0.5, "target_mean": middle + float(offset),
        "r_squared": max(1 - float(error) / total, -1e300) if total else 1.0,
        "target_deviation": total**0.5,
    }  # fmt: skip
    scales = np.maximum([size, (error / data.rows.count) ** 0.5], 1e-300)
    imbalance = Imbalance(*(abs(missed) / scales).tolist())
    if not wild:
        return Measured(info, parts.largest, None, imbalance)
    rows, residuals = parts.wild[0].astype(np.int64).tolist(), parts.wild[1]
    places = tuple(map(data.place, rows[:PLACED_ROWS]))
    discounted = Discounted(
        float(np.abs(residuals).min()),
        wild,
        tuple(rows),
        tuple(residuals.tolist()),
        (0.0,) * len(rows),
        places,
    )
    return Measured(info | {"wild": discounted}, parts.largest, discounted, imbalance)


def _known(model: Fitted, data: Dataset) -> Floats | None:
    """The key of each subject that has an effect."""
    return None if model.effects is None or data.groups is None else data.groups.keys


@dataclass(frozen=True)
class _Part:
    sums: Floats
    largest: tuple[float, int]
    wild: Floats
    """The positions and the residuals of the worst."""

    @classmethod
    def of(cls, model: Fitted, keys: Floats | None, middle: float, batch: Batch) -> "_Part":
        (y, weights), fitted = own_units(model, batch), model.polynomial(batch.x)
        if model.effects is not None and keys is not None and batch.groups is not None:
            fitted += model.effects(numbers_in(keys, batch.groups))
        squares, is_wild = squared_errors(model, fitted, y) * (weights > 0), weights == 0
        y, positions, at = np.where(is_wild, middle, y), batch.positions(), int(squares.argmax())
        missed = np.copysign(np.sqrt(squares), y - model.scale.inverse(fitted))
        parts = np.ones(len(y)), y - middle, (y - middle) ** 2, squares, missed, np.abs(y)
        sums = np.array(parts) @ weights
        misses = own_units(model, batch)[0][is_wild] - model.scale.inverse(fitted[is_wild])
        return cls(
            sums,
            (float(squares[at]) ** 0.5, int(positions[at])),
            _worst(np.array([positions[is_wild], misses])),
        )

    def merge(self, other: "_Part") -> "_Part":
        largest = other.largest if other.largest[0] > self.largest[0] else self.largest
        return _Part(self.sums + other.sums, largest, _worst(np.hstack([self.wild, other.wild])))


def _worst(wild: Floats) -> Floats:
    return wild[:, np.argsort(-np.abs(wild[1]), kind="stable")[:MAX_DISCOUNTED]]
