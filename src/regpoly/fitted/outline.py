"""Which combinations of values the training rows avoid, though each value alone is common.

Two tests see them. Inputs that vary together leave the rows in a thin slab, which principal
directions find. Curves, clusters and holes leave empty patches in the plot of some pair of inputs.
Both are loose, so that a row which fails is clearly unlike any that the model has seen.
"""

import math

import numpy as np
from msgspec import Struct

from regpoly.support.compiled import (
    INT,
    INTS,
    INTS_OUT,
    MATRIX_OUT,
    STRIDED_MATRIX,
    VECTOR_OUT,
    Floats,
    Ints,
    kernel,
)
from regpoly.support.packed import floats, pack

MOST_WATCHED = 32
_MOST_SLABS, _MOST_PAIRED = 12, 12
# A side of a pair's plot, whose cells are then the bits of one number.
_CELLS, _FIRST_BITS = 8, 0x0101010101010101
# A patch is a cell and its neighbours. It must lack rows where independent inputs would put many.
_EXPECTED_ROWS = 12
# Beyond its rows a slab has room of half their reach, and at least a twentieth of a range.
_ROOM, _LEAST_ROOM = 1.5, 0.05
# A sample says nothing of rows that lie further than this beyond its own range.
_JUDGED = 0.1


class Outline(Struct, frozen=True, forbid_unknown_fields=True):
    """Lengths are shares of each watched variable's range among the `rows` that drew it."""

    rows: int
    watched: tuple[int, ...]
    ranges: bytes
    """The low ends, and then the widths."""
    slabs: bytes
    """For each, a direction and an offset. Rows have |direction·z − offset| ≤ 1."""
    gaps: tuple[tuple[int, int, int], ...]
    """Two watched variables, and a bit for each cell of their plot whose patch is empty."""
    correlation: float
    """The largest between two inputs, without its sign."""

    def __post_init__(self) -> None:
        count, ranges, slabs = len(self.watched), floats(self.ranges), floats(self.slabs)
        if not (
            self.rows > 0
            and min(self.watched, default=-1) >= 0
            and len(ranges) == 2 * count
            and len(slabs) % (count + 1) == 0
            and all(
                0 <= a < b < min(count, _MOST_PAIRED) and -(2**63) <= bits < 2**63
                for a, b, bits in self.gaps
            )
            and np.abs(np.append(ranges, slabs)).max() < 1e150
            and ranges[count:].min() > 1e-150
        ):
            raise ValueError("the outline of its rows is wrong")

    @property
    def excludes_any(self) -> bool:
        return bool(self.slabs or self.gaps)

    @property
    def has_fixed_sum(self) -> bool:
        """Whether the thinnest slab is as thin as any can be, and lies across a sum of inputs."""
        direction = floats(self.slabs)[: len(self.watched)]
        is_thin = np.linalg.norm(direction) > 0.8 / _LEAST_ROOM
        return bool(is_thin and abs(direction.sum()) > 0.95 * np.abs(direction).sum())

    def excludes(self, x: Floats) -> np.ndarray:
        """For each row of variables, whether it is far from the training rows."""
        low, width = floats(self.ranges).reshape(2, -1, 1)
        z = (x.T[list(self.watched)] - low) / width
        is_judged = (np.abs(z - 0.5) <= 0.5 + _JUDGED).all(axis=0)
        z[:, ~is_judged] = 0.0
        slabs = floats(self.slabs).reshape(-1, len(z) + 1)
        far = (np.abs(slabs[:, :-1] @ z - slabs[:, -1:]) > 1).any(axis=0)
        if self.gaps:
            cells = np.minimum((z[:_MOST_PAIRED] * _CELLS).astype(np.int64), _CELLS - 1)
            first, second, bits = np.array(self.gaps).T
            far |= (bits[:, None] >> (cells[first] * _CELLS + cells[second]) & 1).any(axis=0)
        return np.asarray(far & is_judged)


def outline_of(x: Floats, watched: Ints, inputs: Ints) -> tuple[Outline | None, Floats]:
    """From rows × variables, those to watch, the most telling first, and the input of each.

    With it comes how far each row lies from the middle, in squared deviations.
    """
    count, rows = len(watched), len(x)
    watched, inputs, distances = watched.copy(), inputs.copy(), np.zeros(rows)
    z, ranges, scatter = np.empty((count, rows)), np.empty((3, count)), np.empty((count, count))
    count, correlation = _measure(x, watched, inputs, z, ranges, scatter, distances)
    if correlation < 0:
        return None, distances
    paired = min(count, _MOST_PAIRED)
    empty = np.zeros((paired, paired), dtype=np.int64)
    _find_gaps(z[:paired], inputs, np.empty((paired, rows + _CELLS), dtype=np.int64), empty)
    gaps = tuple(
        (a, b, bits) for a, line in enumerate(empty.tolist()) for b, bits in enumerate(line) if bits
    )
    slabs = pack(_slabs(z[:count], scatter[:count, :count]))
    kept = tuple(watched[:count].tolist())
    return Outline(rows, kept, pack(ranges[:2, :count]), slabs, gaps, correlation), distances


def _slabs(z: Floats, scatter: Floats) -> Floats:
    """The thinnest of those that cut a corner off the box of the ranges."""
    count, rows = z.shape
    if rows < 2 * count + 2:
        return np.zeros(0)
    directions = np.linalg.eigh(scatter)[1].T[:_MOST_SLABS]
    along = directions @ z
    least, most = along.min(axis=1), along.max(axis=1)
    middle, reach = (least + most) / 2, (most - least) / 2
    # By Marchenko and Pastur's law, few rows look this much thinner than their population.
    limit = np.maximum(reach * _ROOM / (1 - math.sqrt(count / rows)), reach + _LEAST_ROOM)
    corner = np.abs(directions.sum(axis=1) / 2 - middle) + np.abs(directions).sum(axis=1) / 2
    return (np.column_stack([directions, middle]) / limit[:, None])[corner > limit]


@kernel(STRIDED_MATRIX, INTS_OUT, INTS_OUT, MATRIX_OUT, MATRIX_OUT, MATRIX_OUT, VECTOR_OUT)
def _measure(
    x: Floats, watched: Ints, inputs: Ints,
    z: Floats, ranges: Floats, scatter: Floats, distances: Floats,
) -> tuple[int, float]:  # fmt: skip
    """Moves the variables that vary to the front, and returns their count and their largest
    correlation, or -1 if they are all of one input. `ranges` gets lows, widths and z's means."""
    rows, a, correlation = len(x), 0, -1.0
    for place in range(len(watched)):
        v, first = watched[place], z[a]
        low = high = x[0, v]
        for row in range(rows):
            value = first[row] = x[row, v]
            low = value if value < low else low
            high = value if value > high else high
        if not high - low > 1e-150:
            continue
        mean, inverse = 0.0, 1 / (high - low)
        for row in range(rows):
            first[row] = (first[row] - low) * inverse
            mean += first[row]
        mean /= rows
        watched[a], inputs[a] = v, inputs[place]
        ranges[0, a], ranges[1, a], ranges[2, a] = low, high - low, mean
        for b in range(a, -1, -1):
            total, other, middle = 0.0, z[b], ranges[2, b]
            for row in range(rows):
                total += (first[row] - mean) * (other[row] - middle)
            scatter[a, b] = scatter[b, a] = total
            size = abs(total) / np.sqrt(scatter[a, a] * scatter[b, b])
            if inputs[a] != inputs[b] and size > correlation:
                correlation = size
        inverse = rows / scatter[a, a]
        for row in range(rows):
            distances[row] += (first[row] - mean) ** 2 * inverse
        a += 1
    return a, correlation


@kernel(MATRIX_OUT, INTS, INT[:, ::1], INT[:, ::1])
def _find_gaps(z: Floats, inputs: Ints, cells: Ints, empty: Ints) -> None:
    """`cells` is room for each row's cell, and then for the count of rows around each cell."""
    count, rows = z.shape
    for b in range(count):
        for row in range(rows):
            cell = int(z[b, row] * _CELLS)
            cells[b, row] = cell if cell < _CELLS else _CELLS - 1
        for cell in range(_CELLS):
            around = 0
            for row in range(rows):
                around += abs(cells[b, row] - cell) <= 1
            cells[b, rows + cell] = around
        for a in range(b):
            seen = 0
            for row in range(rows):
                seen |= 1 << (cells[a, row] * _CELLS + cells[b, row])
            # Spread each bit to its neighbours: sideways within its byte, then to the next bytes.
            seen |= (seen << 1 & ~_FIRST_BITS) | (seen >> 1 & ~(_FIRST_BITS << 7))
            seen |= seen << 8 | (seen >> 8 & (1 << 56) - 1)
            for bit in range(_CELLS**2 if inputs[a] != inputs[b] else 0):
                expected = cells[a, rows + bit // _CELLS] * cells[b, rows + bit % _CELLS]
                if expected >= _EXPECTED_ROWS * rows:
                    empty[a, b] |= ~seen & 1 << bit


def spread_over(count: int, most: int) -> Ints | slice:
    """At most `most` positions, one from each of equal stretches, locked to no period."""
    if count <= most:
        return slice(None)
    steps = np.arange(most)
    turns = steps * 0.6180339887498949
    return ((steps + turns - np.floor(turns)) * (count / most)).astype(np.int64)
