"""The first look at rows: how many, their weighted means and their ranges."""

from dataclasses import dataclass

import numpy as np

from regpoly.polynomial import Basis
from regpoly.rows.batches import Batch
from regpoly.support.compiled import (
    MATRIX_OUT,
    STRIDED_MATRIX,
    STRIDED_VECTOR,
    Floats,
    helper,
    kernel,
)


@dataclass(frozen=True)
class Extent:
    """Each array has an entry for every variable and then one for the target."""

    rows: int
    weight: float
    mean: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, batch: Batch) -> "Extent | None":
        """A column that holds a NaN or an infinity has a mean that is not finite."""
        if not len(batch):
            return None
        found = np.empty((3, batch.x.shape[1] + 1))
        weight = _look(batch.x, batch.y, batch.weights_or_ones(), found)
        return cls(len(batch), weight, found[0], found[1], found[2])

    def merge(self, other: "Extent") -> "Extent":
        weight = self.weight + other.weight
        with np.errstate(invalid="ignore", over="ignore"):
            mean = self.mean + (other.mean - self.mean) * (other.weight / weight)
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Extent(self.rows + other.rows, weight, mean, low, high)

    def basis(self, centred: Floats) -> Basis:
        """About the mean for variables where `centred` is 1, and about zero where it is 0."""
        return self.basis_about(self.mean[:-1] * centred)

    def basis_about(self, centre: Floats) -> Basis:
        return Basis.spanning(centre, self.low[:-1], self.high[:-1])


@helper
def _look_at(values: Floats, weights: Floats, total: float, found: Floats, column: int) -> None:
    # Summing differences from the first value keeps the mean of a constant column exact.
    first = low = high = values[0]
    offset = 0.0
    for row in range(len(values)):
        value = values[row]
        offset += weights[row] * (value - first)
        low = value if value < low else low
        high = value if value > high else high
    found[0, column], found[1, column], found[2, column] = first + offset / total, low, high


@kernel(STRIDED_MATRIX, STRIDED_VECTOR, STRIDED_VECTOR, MATRIX_OUT)
def _look(x: Floats, y: Floats, weights: Floats, found: Floats) -> float:
    total = 0.0
    for row in range(len(y)):
        total += weights[row]
    for v in range(x.shape[1]):
        _look_at(x[:, v], weights, total, found, v)
    _look_at(y, weights, total, found, x.shape[1])
    return total
