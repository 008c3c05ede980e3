"""The first look at rows: how many, their weighted means and their ranges."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regpoly.polynomial import Basis
from regpoly.rows.batches import Batch
from regpoly.support.compiled import (
    FLOAT,
    INT,
    MATRIX_OUT,
    STRIDED_MATRIX,
    STRIDED_VECTOR,
    Floats,
    kernel,
    span,
)

_NO_WEIGHTS = np.zeros(0)
_TILE_ROWS = 512


@dataclass(frozen=True)
class Extent:
    """Each array has an entry for every variable and then one for each target."""

    rows: int
    weight: float
    mean: Floats
    low: Floats
    high: Floats
    targets: int = 1

    @classmethod
    def of(cls, batch: Batch) -> "Extent | None":
        """A column that holds a NaN or an infinity has a mean that is not finite."""
        return cls.of_vectors([batch.x], batch.targets, batch.weights)

    @classmethod
    def of_vectors(
        cls, variables: Sequence[Floats], targets: Sequence[Floats], weights: Floats | None
    ) -> "Extent | None":
        """Of columns where they lie; each of `variables` is a vector or a matrix."""
        if not (rows := len(targets[0])):
            return None
        parts = [part if part.ndim == 2 else part[:, None] for part in (*variables, *targets)]
        found, start = np.empty((3, sum(part.shape[1] for part in parts))), 0
        total = float(rows if weights is None else weights.sum())
        for part in parts:
            _look(part, _NO_WEIGHTS if weights is None else weights, total, found, start)
            start += part.shape[1]
        return cls(rows, total, found[0], found[1], found[2], len(targets))

    def only(self, target: int) -> "Extent":
        variables = len(self.mean) - self.targets
        kept = [*range(variables), variables + target]
        return Extent(self.rows, self.weight, self.mean[kept], self.low[kept], self.high[kept])

    def merge(self, other: "Extent") -> "Extent":
        weight = self.weight + other.weight
        with np.errstate(invalid="ignore", over="ignore"):
            mean = self.mean + (other.mean - self.mean) * (other.weight / weight)
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Extent(self.rows + other.rows, weight, mean, low, high, self.targets)

    def basis(self, centred: Floats) -> Basis:
        """About the mean for variables where `centred` is 1, and about zero where it is 0."""
        return self.basis_about(self.mean[: -self.targets] * centred)

    def basis_about(self, centre: Floats) -> Basis:
        return Basis.spanning(centre, self.low[: -self.targets], self.high[: -self.targets])


@kernel(STRIDED_MATRIX, STRIDED_VECTOR, FLOAT, MATRIX_OUT, INT)
def _look(x: Floats, weights: Floats, total: float, found: Floats, start: int) -> None:
    """Write each column's mean, least and greatest value into `found`, from column `start`."""
    for v in range(x.shape[1]):
        found[0, start + v], found[1, start + v], found[2, start + v] = 0.0, x[0, v], x[0, v]
    # A tile of rows stays in the cache while its columns are read, however they are laid out.
    for top in range(0, len(x), _TILE_ROWS):
        for v in range(x.shape[1]):
            # Summing differences from the first value keeps the mean of a constant column exact.
            first, offset, low, high = x[0, v], 0.0, found[1, start + v], found[2, start + v]
            for row in span(top, min(top + _TILE_ROWS, len(x))):
                value = x[row, v]
                offset += (value - first) * (weights[row] if len(weights) else 1.0)
                if not low <= value <= high:  # Rare, so that no row waits for the one before.
                    low, high = min(low, value), max(high, value)
            found[0, start + v] += offset
            found[1, start + v], found[2, start + v] = low, high
    for v in range(x.shape[1]):
        found[0, start + v] = x[0, v] + found[0, start + v] / total
