"""One pass over the residuals, at about the cost of one prediction.

Leverage costs far more than that, so the pass keeps the rows that need one: all of them if they
are few, and else a sample, the worst residuals, and a row at each end of each variable's range.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regpoly.axes import Power
from regpoly.diagnostics.repeats import Pooled
from regpoly.polynomial import Polynomial
from regpoly.rows.batches import Batch, picks
from regpoly.rows.dataset import Dataset
from regpoly.support.compiled import INTS_OUT, STRIDED_MATRIX, STRIDED_VECTOR, Floats, Ints, kernel
from regpoly.support.simd import LANES, all_between, column, vectors

_WORST_ROWS, _MOST_ENDS = 32, 200
_filled = vectors(1).filled


class Kept(NamedTuple):
    """Some rows, with the target and the fit as the polynomial has them."""

    x: Floats
    y: Floats
    fitted: Floats
    weights: Floats
    positions: Ints

    def take(self, which: np.ndarray) -> "Kept":
        return Kept(*(field[which] for field in self))

    def joined(self, *others: "Kept") -> "Kept":
        return Kept(*map(np.concatenate, zip(self, *others, strict=True)))

    def residuals(self) -> Floats:
        """Scaled to the noise of a row of weight 1."""
        return (self.y - self.fitted) * np.sqrt(self.weights)

    def worst(self) -> "Kept":
        if len(self.y) <= _WORST_ROWS:
            return self
        rows = np.arange(_WORST_ROWS)
        _find_worst(self.y, self.fitted, self.weights, rows)
        return self.take(rows)


class Sums(NamedTuple):
    residual: float
    total: float
    own_residual: float
    """In the target's own units."""


@dataclass(frozen=True)
class Scanned:
    sums: Sums
    largest: tuple[float, int]
    """The largest error in the target's own units, and its position."""
    pooled: Pooled | None
    sample: Kept
    """All the rows, if there is no `worst`."""
    worst: Kept | None = None
    ends: Kept | None = None

    def kept(self) -> tuple[Kept, int]:
        """Each kept row once, and how many of them, at the front, were chosen by chance."""
        if self.worst is None or self.ends is None:
            return self.sample, len(self.sample.y)
        chosen = self.worst.joined(self.ends)
        positions, firsts = np.unique(chosen.positions, return_index=True)
        sample = self.sample.take((self.sample.positions != positions[:, None]).all(axis=0))
        return sample.joined(chosen.take(firsts)), len(sample.y)


def scanned(data: Dataset, polynomial: Polynomial, terms: int, centred: bool) -> Scanned:
    """`terms` is the number that leverage has to deal with."""
    count, extent, variables = data.rows.count, data.extent, len(data.variables)
    every, sampled = (5_000, 1_000) if terms <= 200 else (2_000, 400)
    scan = _Scan(
        polynomial,
        data.target_transform,
        float(extent.mean[-1]) * centred,
        1.0 if count <= every else sampled / count,
        np.concatenate([extent.low[:variables], extent.high[:variables]]),
    )
    return data.rows.reduce(scan.of, scan.merge, "Checking the residuals")


@dataclass
class _Scan:
    polynomial: Polynomial
    transform: Power
    centre: float
    share: float
    ends: Floats
    too_many_settings: bool = False
    """Once one batch has too many, so has the table, and later batches need not look."""

    def of(self, batch: Batch) -> Scanned | None:
        if not len(batch):
            return None
        y, weights = batch.y, batch.weights_or_ones()
        rows = Kept(batch.x, y, self.polynomial(batch.x), weights, batch.positions())
        errors = unscaled = y - rows.fitted
        if not self.transform.is_identity:
            unscaled = own_errors(self.transform, y, rows.fitted)
        sums = Sums(
            *(_squares(part, batch.weights) for part in (errors, y - self.centre, unscaled))
        )
        at = int(np.argmax(np.abs(unscaled)))
        largest = abs(float(unscaled[at])), int(rows.positions[at])
        pooled = None if self.too_many_settings else Pooled.of(batch.x, weights, y)
        self.too_many_settings |= pooled is None
        if self.share == 1:
            return Scanned(sums, largest, pooled, rows)
        sample = rows.take(picks(batch.numbers(), self.share))
        return Scanned(sums, largest, pooled, sample, rows.worst(), self._at_ends(rows))

    def merge(self, a: Scanned, b: Scanned) -> Scanned:
        sums = Sums(*np.add(a.sums, b.sums).tolist())
        largest = b.largest if b.largest[0] > a.largest[0] else a.largest
        pooled = a.pooled and b.pooled and a.pooled.merge(b.pooled)
        self.too_many_settings |= pooled is None
        sample = a.sample.joined(b.sample)
        if not (a.worst and b.worst and a.ends and b.ends):
            return Scanned(sums, largest, pooled, sample)
        worst, ends = a.worst.joined(b.worst).worst(), self._at_ends(a.ends.joined(b.ends))
        return Scanned(sums, largest, pooled, sample, worst, ends)

    def _at_ends(self, rows: Kept) -> Kept:
        firsts = np.full(len(self.ends), -1)
        if len(firsts) <= _MOST_ENDS:
            _find_ends(rows.x, self.ends, firsts)
        return rows.take(np.array(sorted(set(firsts.tolist()) - {-1}), dtype=np.int64))


def own_errors(transform: Power, y: Floats, fitted: Floats) -> Floats:
    """In the target's own units. A fit beyond the transform's reach is far off, yet finite."""
    return np.clip(transform.inverse(y) - transform.inverse(fitted), -1e120, 1e120)


def _squares(values: Floats, weights: Floats | None) -> float:
    return float(values @ (values if weights is None else values * weights))


@kernel(STRIDED_VECTOR, STRIDED_VECTOR, STRIDED_VECTOR, INTS_OUT)
def _find_worst(y: Floats, fitted: Floats, weights: Floats, rows: Ints) -> None:
    """The rows of the largest weighted errors. Few get in, so this is quicker than a partition."""
    sizes, least = np.full(len(rows), -1.0), 0
    for row in range(len(y)):
        size = abs(y[row] - fitted[row]) * np.sqrt(weights[row])
        if size > sizes[least]:
            sizes[least], rows[least] = size, row
            for other in range(len(rows)):
                if sizes[other] < sizes[least]:
                    least = other


@kernel(STRIDED_MATRIX, STRIDED_VECTOR, INTS_OUT)
def _find_ends(x: Floats, ends: Floats, firsts: Ints) -> None:
    """The first row at each of `ends`: the variables' lows, and then their highs."""
    variables = x.shape[1]
    for v in range(variables):
        low, high = ends[v], ends[variables + v]
        for start in range(0, len(x), LANES):
            if all_between(column(x, start, v), _filled(low), _filled(high)):
                continue
            for row in range(start, min(start + LANES, len(x))):
                if x[row, v] == low:
                    firsts[v], low = row, -np.inf
                if x[row, v] == high:
                    firsts[variables + v], high = row, np.inf
